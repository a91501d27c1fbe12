"""Implements the rules of `table` in Python, for one text at a time."""

import re
from typing import Any

from t2t_keras.text import accelerators, case_mapping, casing, numbers, repetition, review
from t2t_keras.text.masking import literals, markup
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.masked import HIDDEN, MaskedText
from t2t_keras.text.masking.sentence import MaskedSentence
from t2t_keras.text.patterns import BLOCK, DIRECTION_MARK, MARKERS, TAG, contains, rewrite
from t2t_keras.text.sentences import normalize
from t2t_keras.text.subwords.model import SubwordModel
from t2t_keras.translation.markup import tag_placement
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.rules.table import SPANS, SPANS_AND_TAGS, Rule, Runtime

PYTHON = Runtime("python", globals())


def apply_rewrites(text: str, rule: Rule, source: str, **_: Any) -> str:
    return rewrite(text, rule.rewrites) if contains(source, rule.if_source) else text


def mask_markup(masked: MaskedText, request: Request, **_: Any) -> MaskedText:
    is_wanted = request.protect or request.format != "text"
    return markup.mask_markup(masked, request.format) if is_wanted else masked


def mask_direction_marks(masked: MaskedText, **_: Any) -> MaskedText:
    """Masks each paired direction mark as an inline tag, so that none is lost."""
    return masked if masked.text.isascii() else masked.mask_matches(DIRECTION_MARK, marker=TAG)


def mask_trailing_hashtags(masked: MaskedText, request: Request, **_: Any) -> MaskedText:
    is_wanted = request.protect and "#" in masked.text
    return masked.mask_matches(literals.TRAILING_HASHTAGS, marker=BLOCK) if is_wanted else masked


def mask_literals(masked: MaskedText, request: Request, **_: Any) -> MaskedText:
    return literals.mask_literals(masked) if request.protect else masked


def extract_accelerator(sentence: MaskedSentence, request: Request, **_: Any) -> MaskedSentence:
    if not request.protect:
        return sentence
    text, accelerator = accelerators.extract(sentence.masked.text)
    return sentence._replace(masked=sentence.masked._replace(text=text), accelerator=accelerator)


def detect_all_caps(sentence: MaskedSentence, **_: Any) -> MaskedSentence:
    return sentence._replace(is_all_caps=casing.is_all_caps(sentence.masked.text))


def mark_glossary_terms(sentence: MaskedSentence, request: Request, **_: Any) -> MaskedSentence:
    text, terms = request.glossary.mark_terms(sentence.masked.text)
    return sentence._replace(masked=sentence.masked._replace(text=text), terms=terms)


def mask_unknown_words(
    sentence: MaskedSentence, request: Request, alphabet: Alphabet, **_: Any
) -> MaskedSentence:
    if not request.protect:
        return sentence
    masked = alphabet.mask_unknown_words(sentence.masked, in_lower_case=sentence.is_all_caps)
    return sentence._replace(masked=masked)


def merge_adjacent_spans(sentence: MaskedSentence, request: Request, **_: Any) -> MaskedSentence:
    """Merges neighbouring spans, so that they share one placeholder token.

    A target prefix may end between two spans, so with a prefix each span keeps its own token.
    """
    masked, merged = sentence.masked, SPANS if sentence.aligns_tags else SPANS_AND_TAGS
    pattern = HIDDEN if request.target_prefix else merged
    return sentence._replace(masked=masked.mask_matches(pattern)) if masked.spans else sentence


def simplify_characters(text: str, alphabet: Alphabet, **_: Any) -> str:
    return alphabet.simplify(text)


def lowercase_all_caps(text: str, is_all_caps: bool, has_turkic_source: bool, **_: Any) -> str:
    return casing.to_sentence_case(text, has_turkic_source) if is_all_caps else text


def lowercase_emphasis(
    text: str, is_all_caps: bool, subwords: SubwordModel, has_turkic_source: bool, **_: Any
) -> str:
    return text if is_all_caps else casing.lowercase_emphasis(text, subwords, has_turkic_source)


def restore_unknown_capitals(text: str, subwords: SubwordModel, **_: Any) -> str:
    is_needed = subwords.spellings or casing.UNKNOWN in text
    return rewrite(text, casing.capital_rewrites(subwords)) if is_needed else text


def remove_markers(text: str, **_: Any) -> str:
    return re.sub(f"[{MARKERS}]", "", text)


def normalize_output(text: str, **_: Any) -> str:
    return normalize(text)


def trim_repetition(text: str, source: str, is_cut: bool, **_: Any) -> str:
    return repetition.trim_repetition(text, source) if is_cut else text


def flag_changed_numbers_and_repeats(is_suspect: bool, source: str, best: str, **_: Any) -> bool:
    return is_suspect or any(review.text_flags(source, best))


def mask_expanded_acronyms(masked: MaskedText, best: str, **_: Any) -> MaskedText:
    if not contains(best, casing.LONG_IN_CAPITALS) or contains(
        masked.text, casing.LONG_IN_CAPITALS
    ):
        return masked
    is_listed = contains(masked.text, casing.ACRONYM_LIST)
    return masked.mask_matches(casing.ACRONYM) if is_listed else masked


def mask_changed_numbers(masked: MaskedText, best: str, is_changed: bool, **_: Any) -> MaskedText:
    if not is_changed:
        return masked
    is_at_risk = numbers.is_at_risk(masked.text, best)
    return masked.mask_matches(numbers.AMOUNT, lambda x: not is_at_risk(x)).mask_matches(SPANS)


def place_tags(parts: list[MaskedText], sentence: MaskedSentence, aligner: Any, **_: Any) -> Any:
    has_tags = TAG in sentence.masked.text
    return tag_placement.place_tags(parts, sentence, aligner) if has_tags else parts


def restore_all_caps(
    parts: list[MaskedText], sentence: MaskedSentence, has_turkic_target: bool, **_: Any
) -> Any:
    """Uppercases the translation of an all-caps sentence, except for its lead and its trail."""
    if not sentence.is_all_caps:
        return parts
    core = sentence.masked.concatenate(parts[1:-1])
    upper = core._replace(text=case_mapping.upper(core.text, has_turkic_target))
    return [parts[0], upper, parts[-1]]


def insert_accelerator(parts: list[MaskedText], sentence: MaskedSentence, **_: Any) -> Any:
    if not sentence.accelerator:
        return parts
    core = sentence.masked.concatenate(parts[1:-1])
    marked = core._replace(text=accelerators.insert(core.text, sentence.accelerator))
    return [parts[0], marked, parts[-1]]
