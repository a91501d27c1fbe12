"""Converts a pretrained translator's generation settings to decoding settings."""

from typing import Any

from pydantic import ValidationError

from t2t_keras.config import DecodingConfig
from t2t_keras.console import log
from t2t_keras.pretrained.files import Files
from t2t_keras.text.tokenizer import Tokenizer

# Each setting that changes the output, with the value at which `transformers` leaves it off.
_NEUTRAL: dict[str, Any] = {
    "num_beams": 1,
    "length_penalty": 1.0,
    "early_stopping": False,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    "min_new_tokens": 0,
    "max_length": 20,
    "max_new_tokens": None,
    "forced_eos_token_id": None,
    "do_sample": False,
    "repetition_penalty": 1.0,
    "encoder_repetition_penalty": 1.0,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "penalty_alpha": 0,
    "guidance_scale": 1,
    "begin_suppress_tokens": [],
    "sequence_bias": [],
    "force_words_ids": [],
    "forced_decoder_ids": [],
    "exponential_decay_length_penalty": None,
    "stop_strings": [],
}
_LIMITS = "max_length", "max_new_tokens", "forced_eos_token_id"
_STOPPING = {True: "full_beam", False: "heuristic", "never": "never"}
# Settings that take the same value under another name here.
_RENAMED = {
    "num_beams": "beam_size",
    "length_penalty": "length_penalty",
    "no_repeat_ngram_size": "no_repeat_ngram_size",
}
_SHORTEST_SUMMARY = 3  # No translator has such a minimum, since it may have to write one word.


def read_decoding(files: Files, tokenizer: Tokenizer, may_prune: bool) -> DecodingConfig:
    """Returns the model's own search, and logs each of its settings that is not applied.

    With `may_prune`, a model that does not say how to rank hypotheses gets the pruned search.
    """
    stated = files.json("generation_config.json", optional=True) or files.json("config.json")
    theirs = {
        key: stated[key] for key, off in _NEUTRAL.items() if stated.get(key) not in (None, off)
    }
    settings: dict[str, Any] = {"beam_margin": 1.0}
    if not may_prune or theirs.keys() & {"length_penalty", "early_stopping"}:
        settings = {"length_normalization": "power", "length_penalty": 1.0}
        settings["early_stopping"] = "heuristic"
    for name, ours in _converted(theirs, int(tokenizer.forces_first_token)).items():
        try:
            DecodingConfig.model_validate(ours)
        except ValidationError:
            continue
        settings |= ours
        del theirs[name]

    if limits := [f"{name}={theirs.pop(name)}" for name in _LIMITS if name in theirs]:
        log.info(
            f"Not applying {', '.join(limits)}: the length limit is set under `decoding` in "
            "config.yaml, and an output that reaches it is flagged as cut"
        )
    if theirs:
        listed = ", ".join(f"{name}={value!r:.40}" for name, value in theirs.items())
        log.warning(
            f"{files.name} generates with {listed}, which is not applied here, "
            "so its output may differ from that of transformers"
        )
    return DecodingConfig.model_validate(settings)


def _converted(theirs: dict[str, Any], forced: int) -> dict[str, dict[str, Any]]:
    """Maps the name of each setting in `theirs` that has a counterpart here to that counterpart."""
    ours = {name: {own: theirs[name]} for name, own in _RENAMED.items() if name in theirs}
    if "early_stopping" in theirs:
        ours["early_stopping"] = {"early_stopping": _STOPPING.get(theirs["early_stopping"])}

    def lengths(bound: str) -> dict[str, int]:
        """Returns these limits without the start token and the forced token, which they count."""
        counted = {f"{bound}_length": 1 + forced, f"{bound}_new_tokens": forced}
        return {x: theirs[x] - n for x, n in counted.items() if isinstance(theirs.get(x), int)}

    ours |= {name: {"min_length": max(1, count)} for name, count in lengths("min").items()}
    # A limit is part of a summariser's task, but would only cut a translation short.
    if max(lengths("min").values(), default=0) >= _SHORTEST_SUMMARY:
        ours[next(iter(lengths("min")))]["task"] = "summarization"
        for name, count in lengths("max").items():
            most = count - ("forced_eos_token_id" in theirs)
            ours[name] = {"max_length": most, "extra_length": most}
    return ours
