"""Implements the rules of `table` in TensorFlow's string ops, for a vector of texts at a time."""

from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.text.casing import (
    ACRONYM,
    ACRONYM_LIST,
    FOUR_CAPITALS,
    LONG_IN_CAPITALS,
    NOT_ALL_CAPS,
    capital_rewrites,
)
from t2t_keras.text.graph import (
    accelerators,
    case_mapping,
    casing,
    glossary,
    markup,
    numbers,
    repetition,
    review,
)
from t2t_keras.text.graph.masked import MaskedText
from t2t_keras.text.graph.patterns import Parts, contains, rewrite, where_rows
from t2t_keras.text.graph.sentences import normalize
from t2t_keras.text.masking import literals
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.numbers import AMOUNT
from t2t_keras.text.patterns import BLOCK, DIRECTION_MARK, MARKERS, TAG
from t2t_keras.translation.pipeline.rules.table import SPANS, SPANS_AND_TAGS, Rule, Runtime

GRAPH = Runtime("graph", globals())


class Requests(NamedTuple):
    """Holds the `Request` fields of each text, except for the search options."""

    split_sentences: tf.Tensor
    protect: tf.Tensor
    format: tf.Tensor
    glossary: tf.Tensor  # Lines of a term, a tab and its target.


class MaskedSentences(NamedTuple):
    """Holds masked sentences, and the facts needed to check and restore their translations."""

    masked: MaskedText
    direction: tf.Tensor  # The row of the model's `DirectionTable`.
    terms: Any = None
    is_all_caps: tf.Tensor = None
    accelerator: tf.Tensor = None


def apply_rewrites(texts: tf.Tensor, rule: Rule, sources: tf.Tensor, **_: Any) -> tf.Tensor:
    return rewrite(texts, rule.rewrites, where=contains(sources, rule.if_source))


def mask_markup(masked: MaskedText, requests: Requests, **_: Any) -> MaskedText:
    is_wanted = requests.protect | tf.not_equal(requests.format, "text")
    return where_rows(is_wanted, markup.mask_markup(masked, requests.format), masked)


def mask_direction_marks(masked: MaskedText, **_: Any) -> MaskedText:
    return masked.mask_matches(DIRECTION_MARK, marker=TAG)


def mask_trailing_hashtags(masked: MaskedText, requests: Requests, **_: Any) -> MaskedText:
    new = masked.mask_matches(literals.TRAILING_HASHTAGS, marker=BLOCK)
    return where_rows(requests.protect, new, masked)


def mask_literals(masked: MaskedText, requests: Requests, **_: Any) -> MaskedText:
    has_percentages = contains(masked.text, literals.LIKE_PERCENTAGES)
    has_percentages &= ~contains(masked.text, literals.FIRST_ARGUMENT)

    def is_ordinary(found: Parts) -> tf.Tensor:
        is_percentage = tf.strings.regex_full_match(found.values, literals.QT_ARGUMENT)
        is_percentage &= found.spread(has_percentages)
        return is_percentage | tf.strings.regex_full_match(found.values, literals.ORDINARY)

    new = masked.mask_matches(literals.LITERAL, is_ordinary)
    return where_rows(requests.protect & ~contains(masked.text, literals.LABEL), new, masked)


def extract_accelerator(
    sentences: MaskedSentences, parts: Parts, requests: Requests, **_: Any
) -> MaskedSentences:
    text, marks = accelerators.extract(sentences.masked.text, parts.spread(requests.protect))
    return sentences._replace(masked=sentences.masked._replace(text=text), accelerator=marks)


def detect_all_caps(sentences: MaskedSentences, **_: Any) -> MaskedSentences:
    text = sentences.masked.text
    is_all_caps = ~contains(text, NOT_ALL_CAPS) & contains(text, FOUR_CAPITALS)
    return sentences._replace(is_all_caps=is_all_caps)


def mark_glossary_terms(
    sentences: MaskedSentences, parts: Parts, requests: Requests, built_in: Any, **_: Any
) -> MaskedSentences:
    cores = parts._replace(values=sentences.masked.text)
    text, terms = glossary.mark_terms(built_in, requests.glossary, cores)
    return sentences._replace(masked=sentences.masked._replace(text=text), terms=terms)


def mask_unknown_words(
    sentences: MaskedSentences, parts: Parts, requests: Requests, alphabet: Alphabet, **_: Any
) -> MaskedSentences:
    def is_readable(words: Parts) -> tf.Tensor:
        lower = case_mapping.lower(tf.where(words.is_match, words.values, ""))
        read = tf.where(words.spread(sentences.is_all_caps), lower, words.values)
        return ~contains(simplify_characters(read, alphabet), alphabet.unknown)

    masked = sentences.masked.mask_matches(alphabet.unknown_word, unless=is_readable)
    masked = where_rows(parts.spread(requests.protect), masked, sentences.masked)
    return sentences._replace(masked=masked)


def merge_adjacent_spans(sentences: MaskedSentences, **_: Any) -> MaskedSentences:
    return sentences._replace(masked=sentences.masked.mask_matches(SPANS_AND_TAGS))


def simplify_characters(texts: tf.Tensor, alphabet: Alphabet, **_: Any) -> tf.Tensor:
    return normalize(rewrite(texts, alphabet.cleaning_rules))


def lowercase_all_caps(
    texts: tf.Tensor, is_all_caps: tf.Tensor, has_turkic_source: tf.Tensor, **_: Any
) -> tf.Tensor:
    lowered = casing.to_sentence_case(tf.where(is_all_caps, texts, ""), has_turkic_source)
    return tf.where(is_all_caps, lowered, texts)


def lowercase_emphasis(
    texts: tf.Tensor, is_all_caps: tf.Tensor, subwords: Any, has_turkic_source: tf.Tensor, **_: Any
) -> tf.Tensor:
    lowered = casing.lowercase_emphasis(texts, subwords, has_turkic_source)
    return tf.where(is_all_caps, texts, lowered)


def restore_unknown_capitals(texts: tf.Tensor, subwords: Any, **_: Any) -> tf.Tensor:
    return rewrite(texts, capital_rewrites(subwords))


def remove_markers(texts: tf.Tensor, **_: Any) -> tf.Tensor:
    return tf.strings.regex_replace(texts, f"[{MARKERS}]", "")


def normalize_output(texts: tf.Tensor, **_: Any) -> tf.Tensor:
    return normalize(texts)


def trim_repetition(texts: tf.Tensor, sources: tf.Tensor, is_cut: tf.Tensor, **_: Any) -> tf.Tensor:
    trimmed = repetition.trim_repetition(*(tf.where(is_cut, x, "") for x in (texts, sources)))
    return tf.where(is_cut, trimmed, texts)


def flag_changed_numbers_and_repeats(is_suspect: Any, sources: Any, best: Any, **_: Any) -> Any:
    return is_suspect | tf.reduce_any(review.text_flags(sources, best) > 0, axis=1)


def mask_expanded_acronyms(masked: MaskedText, best: tf.Tensor, **_: Any) -> MaskedText:
    is_expanded = contains(best, LONG_IN_CAPITALS) & ~contains(masked.text, LONG_IN_CAPITALS)
    is_wanted = is_expanded & contains(masked.text, ACRONYM_LIST)
    return where_rows(is_wanted, masked.mask_matches(ACRONYM), masked)


def mask_changed_numbers(masked: MaskedText, best: Any, is_changed: Any, **_: Any) -> MaskedText:
    def repaired() -> MaskedText:
        new = masked.mask_matches(AMOUNT, lambda x: ~numbers.is_at_risk(x, masked.text, best))
        return where_rows(is_changed, new.mask_matches(SPANS), masked)

    return MaskedText(*tf.cond(tf.reduce_any(is_changed), repaired, lambda: masked))


def restore_all_caps(
    texts: tf.Tensor, is_all_caps: tf.Tensor, has_turkic_target: tf.Tensor, **_: Any
) -> tf.Tensor:
    upper = case_mapping.upper(tf.where(is_all_caps, texts, ""), has_turkic_target)
    return tf.where(is_all_caps, upper, texts)


def insert_accelerator(texts: tf.Tensor, marks: tf.Tensor, **_: Any) -> tf.Tensor:
    return accelerators.insert(texts, marks)
