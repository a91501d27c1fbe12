"""Limits forgetting in fine-tuning by replaying the original model's general translations."""

import contextlib
import dataclasses
import functools
import itertools
import math
from typing import Any

from t2t_keras.config import Config
from t2t_keras.console import log
from t2t_keras.data.corpus import DirectedCorpus, Pair, direction_of, read_pairs
from t2t_keras.errors import NoSuchLanguageError, UserError
from t2t_keras.files import storage
from t2t_keras.files.formats import REHEARSAL
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.runtimes.loading import load
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.training import resume_checks
from t2t_keras.training.new_language import Probe, shares_common_words
from t2t_keras.training.preparation.stored import Inputs
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs, validation_pairs
from t2t_keras.training.teacher import FEWEST_PAIRS, TeacherTranslation, checked_text, sentences_in
from t2t_keras.translation.api import Translator
from t2t_keras.translation.evaluation import score

_SHARE = 0.5  # Characters of general text for each source character of the user's corpora.
_TEACHER_TIME_SHARE = 0.25  # Translating may add this share to the minutes of training.
_HELD_OUT = 200


class Replay:
    """Mixes general data into fine-tuning, and reports how general quality changed.

    The `text` is general source text to replay, and `valid` holds general pairs to score. Either
    may be None.
    """

    def __init__(
        self, config: Config, origin: ModelDirectory | None, text: Any, valid: Any
    ) -> None:
        if origin is None or config.model.is_language_model:
            raise UserError("general text goes with fine-tuning a translator; give --init_from")
        self._config, self._origin = config, origin
        self._text = None if text is None else checked_text(text)
        self._valid = [] if valid is None else validation_pairs(valid)
        self._held_out: list[str] = []
        self._direction = UNSPECIFIED

    def mix_into(self, inputs: Inputs, directory: ModelDirectory) -> Inputs:
        """Returns `inputs` plus a corpus of the original model's translations of the text."""
        self._direction = self._replayed_direction(inputs)
        if self._text is None:
            return inputs
        if storage.is_remote(directory.path):
            raise UserError(f"{directory.path} is not on this machine, as --general_text needs")
        texts = sentences_in(self._text, self._origin.read_tokenizer())
        if not (directory.has(REHEARSAL) or self._direction.target) and self._would_mix_languages(
            inputs, texts
        ):
            log.warning(
                f"--general_text is not replayed: {self._origin.path} translates it into another "
                "language than your targets', and the model would learn to mix the two"
            )
            return inputs
        if not directory.has(REHEARSAL) and resume_checks.stored_run_config(directory):
            raise UserError(f"{directory.path} began without --general_text; leave it out")
        translated = TeacherTranslation.of(
            self._origin, self._text, ModelDirectory(directory / REHEARSAL), self._direction
        )
        self._held_out = texts[: min(_HELD_OUT, len(texts) // 10)]
        if not translated.progress.is_finished:
            # The config marks the folder as belonging to a run.
            directory.write_config(self._config)
            wanted = _SHARE * sum(len(x) for each in inputs.train for x, _ in read_pairs(each))
            texts = texts[len(self._held_out) :]
            count = sum(size <= wanted for size in itertools.accumulate(map(len, texts)))
            seconds = 60 * _TEACHER_TIME_SHARE * (self._config.training.minutes or math.inf)
            translated.run(
                texts[: max(count, 2 * FEWEST_PAIRS)],
                functools.partial(load(self._origin.path).review, **self._direction.options),
                seconds,
            )
        replayed = DirectedCorpus(translated.corpus, self._direction)
        return dataclasses.replace(inputs, train=[*inputs.train, replayed])

    def _replayed_direction(self, inputs: Inputs) -> Direction:
        """Returns the first corpus's direction if the original has it, and else its default one.

        The result is unspecified unless both the corpus and the original name their languages.
        """
        known, first = self._origin.read_tokenizer().languages, direction_of(inputs.train[0])
        if not (known.targets and first.target):
            return UNSPECIFIED
        try:
            return known.resolve(*first)
        except NoSuchLanguageError:
            return known.examples[0]

    def _would_mix_languages(self, inputs: Inputs, texts: list[str]) -> bool:
        """Returns whether a corpus has a new target language that nothing in its sources selects.

        Sources that all begin alike have a language tag or a task prefix, which does select it.
        """
        probe = Probe(self._origin)
        return any(
            len({source[:2] for source, _ in pairs}) > 1
            and not shares_common_words(probe.translate(texts), [target for _, target in pairs])
            for pairs in probe.unknown_samples(inputs.train)
        )

    def report(self, directory: ModelDirectory) -> None:
        """Logs BLEU before and after fine-tuning, on the validation pairs and on general data."""
        models = [load(each.path, precision="float32") for each in (self._origin, directory)]
        sets: dict[tuple[str, Direction], list[Pair]] = {}
        for source, target in read_valid_pairs(directory):
            direction, text = models[1].languages.direction_of(source, UNSPECIFIED)
            name = "your validation pairs" + f" ({direction})" * models[1].languages.reads_tags
            sets.setdefault((name, direction), []).append((text, target))
        sets |= {("general pairs", self._direction): self._valid} if self._valid else {}
        for (name, direction), pairs in sets.items():
            with contextlib.suppress(NoSuchLanguageError):  # A new direction has no earlier score.
                old, new = (_bleu(each, pairs, direction) for each in models)
                log.info(f"BLEU on {name}: {old:.2f} before, {new:.2f} after ({new - old:+.2f})")
        if self._held_out and not self._valid:
            before = models[0].translate(self._held_out, **self._direction.options)
            pairs = list(zip(self._held_out, before, strict=True))
            alike = _bleu(models[1], pairs, self._direction)
            log.info(
                f"On general text it agrees with the original at {alike:.2f} BLEU, where 100 is "
                "identical. To measure quality, give --general_source and --general_target"
            )


def _bleu(translator: Translator, pairs: list[Pair], direction: Direction) -> float:
    sources, references = zip(*pairs, strict=True)
    translations = translator.translate(sources, **direction.options)
    return score(translations, references, direction.target).bleu
