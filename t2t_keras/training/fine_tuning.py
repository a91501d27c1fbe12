"""Starts fine-tuning from the --init_from model, and compares the result with that model."""

import collections
from collections.abc import Iterable
from typing import Any

from t2t_keras.config import Config, ModelConfig, load_config
from t2t_keras.console import log
from t2t_keras.data.batches import AnyShard
from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import open_arrays, write_arrays
from t2t_keras.files.formats import ORIGINAL, model_digest
from t2t_keras.models.directory import ModelDirectory, build_model
from t2t_keras.models.weights import assign, lazy_values, named_weights
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training import verdict
from t2t_keras.training.checkpoint_averaging import Candidate
from t2t_keras.training.distillation_loss import DistillationLoss
from t2t_keras.training.lora import LoRA
from t2t_keras.training.loss import Objective
from t2t_keras.training.new_language import Probe
from t2t_keras.training.original import Original
from t2t_keras.training.preparation.characters import extend_embeddings
from t2t_keras.training.replay import Replay
from t2t_keras.training.state import RunState
from t2t_keras.training.structured_pruning import has_narrower_decoder, prune_decoder
from t2t_keras.training.validation_set import ValidationSet, read_translations, write_translations

_ORIGINAL_SHARE = 0.4


class FineTuning:
    """Holds the parts of a run that involve the original model.

    The original is run once, just before the first validation, so the first step does not wait.
    """

    def __init__(
        self,
        directory: ModelDirectory,
        original: Original,
        probe: Probe,
        replay: Replay | None,
        has_verdict: bool,
    ) -> None:
        self._directory, self._original, self._origin = directory, original, original.directory
        self._probe, self._replay, self._has_verdict = probe, replay, has_verdict

    def objective(self, model: Any, config: Config, policy: str) -> Objective | None:
        """Returns the distillation loss or LoRA, if the config asks for one of them."""
        if config.training.imitation:
            # Weights that never change can be stored as they are used, which spares a cast.
            teacher = self._origin.load(policy.replace("mixed_bfloat16", "bfloat16")).model
            return DistillationLoss(model, teacher, config.training.imitation)
        if config.training.lora_rank:
            new_tokens = model.embedding.vocab_size - self._origin.read_tokenizer().vocab_size
            return LoRA(model, config.training, new_tokens)
        return None

    def start(
        self,
        model: Any,
        config: Config,
        state: RunState,
        shards: Iterable[AnyShard],
        is_chief: bool,
    ) -> None:
        """Gives `model` the weights that its checkpoint, if it has one, does not hold."""
        training, path = config.training, self._directory / ORIGINAL
        if not state.step:
            state.original_digest = model_digest(self._origin.path)
            initialize_from(self._origin, model, self._directory.read_tokenizer(), shards)
            is_pruned = has_smaller_decoder(model.config, self._origin)  # No average has that.
            may_interpolate = training.original_share != 0 and not is_pruned
            if is_chief and (training.lora_rank or may_interpolate):
                write_arrays(path, lazy_values(named_weights(model)))
        elif training.lora_rank:
            with open_arrays(path) as frozen:
                assign(named_weights(model), frozen, origin=path)
        if is_chief and training.original_share is None:
            self._probe.sample()  # Now, since the corpus may have moved by the first validation.
        if is_chief and training.original_share and not self._directory.has(ORIGINAL):
            log.warning("training.original_share has no effect: this run stores no original")

    def check_teacher(self, objective: Objective | None) -> None:
        if isinstance(objective, DistillationLoss) and not objective.shares_frozen_weights():
            raise UserError(
                f"{self._origin.path} is not the teacher that this run began with: its weights "
                "have changed; restore that model, or train in a new --model_dir"
            )

    def run_original(self, state: RunState, valid: ValidationSet | str | None) -> None:
        """Settles the original's share and scores the original, unless that has been done."""
        is_unchanged = state.original_digest in (None, model_digest(self._origin.path))
        config = self._directory.read_config()
        if config.training.original_share is None:
            self._choose_share(config, is_unchanged)
        if self._has_verdict and valid and state.original_scores is None:
            state.original_scores = self._score_original(valid) if is_unchanged else {}
        if self._replay and is_unchanged:
            self._replay.translate_with_original()
        self._original.unload()

    def report(self, state: RunState, valid: ValidationSet | str | None, kept: Candidate) -> None:
        """Logs whether the `kept` weights are better than the original's on the validation data."""
        if not self._has_verdict:
            return
        before = read_translations(self._directory, "original", len(kept.translations))
        if not valid:
            log.info("There is no verdict without validation data; give some to get one")
        elif state.original_scores and (bits := kept.record.bits_per_byte):
            verdict.report_on_text(state.original_scores["bits_per_byte"], bits)
        elif isinstance(valid, ValidationSet) and state.original_scores and before:
            verdict.report_on_pairs(valid, before, kept.translations)
        else:
            log.warning(
                "there is no verdict, since the original has changed or some scores are missing; "
                "compare two models with t2t-evaluate --baseline"
            )

    def _choose_share(self, config: Config, is_unchanged: bool) -> None:
        """Stores `training.original_share`, which would pull a new language back to the old one."""
        share = _ORIGINAL_SHARE if is_unchanged and self._probe.knows_all() else 0.0
        self._directory.write_config(load_config(config, {"training.original_share": share}))
        if share:
            return
        cause = f"Your data is a new language or task for {self._origin.path}"
        log.info(
            f"{cause if is_unchanged else f'{self._origin.path} has changed during the run'}, "
            "so its weights will not be averaged into the result"
        )
        if not config.training.lora_rank:
            storage.remove(self._directory / ORIGINAL)

    def _score_original(self, valid: ValidationSet | str) -> dict[str, float]:
        if isinstance(valid, str):
            bits = self._original.generator.score(valid).bits_per_byte
            log.info(f"The original, {self._origin.path}, takes {bits:.3f} bits per byte")
            return {"bits_per_byte": bits}
        translations = [""] * len(valid.untagged)
        for direction, rows in valid.rows.items():
            found = self._original.translate([valid.untagged[n][0] for n in rows], direction)
            for row, translation in zip(rows, found, strict=True):
                translations[row] = translation
        write_translations(self._directory, "original", translations)
        scores = valid.scores(translations)
        log.info(f"The original, {self._origin.path}, has validation BLEU {scores['bleu']:.2f}")
        return scores


def has_smaller_decoder(config: ModelConfig, origin: ModelDirectory) -> bool:
    other = origin.read_config().model
    return config.decoder_layers < other.decoder_layers or has_narrower_decoder(config, other)


def initialize_from(
    origin: ModelDirectory, model: Any, tokenizer: Tokenizer, shards: Iterable[AnyShard]
) -> None:
    """Copies `origin`'s weights into `model`, adapting them to its vocabulary and decoder size.

    New characters get new embeddings, and a smaller decoder is pruned on the batches in `shards`.
    """
    is_pruned, before = has_smaller_decoder(model.config, origin), origin.read_tokenizer()
    whole = build_model(origin.read_config(), tokenizer) if is_pruned else model
    with origin.open_weights() as arrays:
        tables = {name: arrays[name] for name in arrays if name.startswith("embedding/")}
        if tokenizer.vocab_size > before.vocab_size:
            tables = extend_embeddings(tables, before, tokenizer)
        origin.assign_weights(whole, collections.ChainMap(tables, arrays))  # type: ignore[arg-type]
    if is_pruned:
        assign(named_weights(model), prune_decoder(whole, model.config, shards), origin.path)
