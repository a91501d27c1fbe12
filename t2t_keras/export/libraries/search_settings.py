"""Converts a model's decoding settings to those of CTranslate2 and of `transformers`."""

from typing import Any

from t2t_keras.config import Config, DecodingConfig
from t2t_keras.export.libraries.tokens import Tokens
from t2t_keras.pretrained.architectures import longest_output
from t2t_keras.translation.options import Request, SearchOptions

_USUAL_LENGTH = 20


def power_penalty(decoding: DecodingConfig) -> float:
    """Returns the exponent of the length itself, which both libraries divide a score by.

    For the paper's penalty, it is the exponent that grows as fast at a sentence's usual length.
    It includes any bonus with which a pruned search ranks its hypotheses.
    """
    own = SearchOptions.of(Request(), decoding)
    exponent = float(own.length_penalty + own.length_bonus)
    if decoding.length_normalization == "power":
        return exponent
    return round(exponent * _USUAL_LENGTH / (5 + _USUAL_LENGTH), 3)


def ctranslate2_options(config: Config, tokens: Tokens) -> dict[str, Any]:
    """Returns keyword arguments for `translate_batch`, or a language model's `generate_batch`."""
    decoding, forced = config.decoding, tokens.tokenizer.forces_first_token
    if config.model.is_language_model:
        return {"max_length": min(decoding.max_tokens, config.model.max_length), "sampling_topk": 0}
    return {
        "beam_size": decoding.beam_size,
        "length_penalty": power_penalty(decoding),
        "no_repeat_ngram_size": decoding.no_repeat_ngram_size,
        "min_decoding_length": decoding.min_length + forced,
        "max_decoding_length": longest_output(config, tokens.tokenizer),
        "max_input_length": 0,  # By default, a long source would lose its end without a word.
    }


def generation_config(config: Config, tokens: Tokens) -> dict[str, Any]:
    """Returns the entries of generation_config.json, apart from the special ids."""
    decoding, forced = config.decoding, tokens.tokenizer.forces_first_token
    banned, tags = set(tokens.tokenizer.banned_ids), set(tokens.forced_ids.values())
    settings: dict[str, Any] = {"suppress_tokens": sorted(banned - tags)}
    if banned & tags:  # A bad word can still be forced as the first token, unlike those above.
        settings["bad_words_ids"] = [[token] for token in sorted(banned & tags)]
    if config.model.is_language_model:
        window, count = config.model.max_length, decoding.max_tokens
        limit = {"max_new_tokens": count} if count < window else {"max_length": window}
        return {"do_sample": True, "top_k": 0, **limit, **settings}
    if len(tags) == 1:
        settings["forced_bos_token_id"] = min(tags)
    if decoding.beam_size > 1:  # `transformers` calls these invalid in greedy search.
        settings["length_penalty"] = power_penalty(decoding)
        # Its `never` would search on to the longest output of any source, not of this one.
        settings["early_stopping"] = decoding.early_stopping == "full_beam"
    return {  # Both lengths count the start token.
        "num_beams": decoding.beam_size,
        "no_repeat_ngram_size": decoding.no_repeat_ngram_size,
        "min_length": 1 + forced + decoding.min_length,
        "max_length": 1 + longest_output(config, tokens.tokenizer),
        **settings,
    }
