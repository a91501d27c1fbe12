"""Implements the rules of `table` in TFLite ops, for one vector of code points at a time."""

from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.text import casing
from t2t_keras.text.lite import accelerators, case_mapping, masked, review, sentences
from t2t_keras.text.lite.patterns import contains, ends, is_in, matches, rewrite
from t2t_keras.text.lite.vectors import joined, kept, some, when
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.literals import TRAILING_HASHTAGS
from t2t_keras.text.patterns import BLOCK, DIRECTION_MARK, MARKERS, TAG
from t2t_keras.translation.pipeline.lite.status import flags
from t2t_keras.translation.pipeline.rules.table import SPANS_AND_TAGS, Rule, Runtime

LITE = Runtime("lite", globals())


class MaskedSentence(NamedTuple):
    text: tf.Tensor
    is_all_caps: tf.Tensor = None
    accelerator: tf.Tensor = None
    accelerator_offset: tf.Tensor = None


def apply_rewrites(text: tf.Tensor, rule: Rule, source: tf.Tensor, **_: Any) -> Any:
    return when(contains(source, rule.if_source), lambda: rewrite(text, rule.rewrites), text)


def mask_markup(text: tf.Tensor, **_: Any) -> Any:
    return when(some(is_in(text, "[<&]")), lambda: masked.mask_markup(text), text)


def mask_direction_marks(text: tf.Tensor, **_: Any) -> Any:
    return tf.where(is_in(text, DIRECTION_MARK), masked.marker(1, ord(TAG)), text)


def mask_trailing_hashtags(text: tf.Tensor, **_: Any) -> Any:
    def hidden() -> Any:
        return masked.mask_matches(text, *matches(text, TRAILING_HASHTAGS), ord(BLOCK))

    return when(some(is_in(text, "#")), hidden, text)


def mask_literals(text: tf.Tensor, **_: Any) -> Any:
    return masked.mask_literals(text)


def extract_accelerator(sentence: MaskedSentence, **_: Any) -> MaskedSentence:
    text, accelerator, offset = accelerators.extract(sentence.text)
    return sentence._replace(text=text, accelerator=accelerator, accelerator_offset=offset)


def detect_all_caps(sentence: MaskedSentence, **_: Any) -> MaskedSentence:
    may_be = ~contains(sentence.text, casing.NOT_ALL_CAPS)
    is_all_caps = when(may_be, lambda: contains(sentence.text, casing.FOUR_CAPITALS), may_be)
    return sentence._replace(is_all_caps=is_all_caps)


def mask_unknown_words(sentence: MaskedSentence, alphabet: Alphabet, **_: Any) -> MaskedSentence:
    return sentence._replace(text=masked.mask_unknown_words(alphabet, *sentence[:2]))


def merge_adjacent_spans(sentence: MaskedSentence, **_: Any) -> MaskedSentence:
    old = sentence.text
    new = when(some(old < 0), lambda: masked.mask_matches(old, *matches(old, SPANS_AND_TAGS)), old)
    return sentence._replace(text=new)


def simplify_characters(text: tf.Tensor, alphabet: Alphabet, **_: Any) -> Any:
    return masked.simplify(alphabet, text)


def lowercase_all_caps(
    text: tf.Tensor, is_all_caps: tf.Tensor, has_turkic_source: tf.Tensor, **_: Any
) -> Any:
    def to_sentence_case() -> tf.Tensor:
        end = ends(text, casing.THROUGH_FIRST_CAPITAL)[0]
        return joined(text[:end], case_mapping.lower(text, has_turkic_source)[end:])

    return when(is_all_caps, to_sentence_case, text)


def restore_unknown_capitals(text: tf.Tensor, subwords: Any, **_: Any) -> Any:
    suspects = casing.UNKNOWN.strip() + "".join(dict(subwords.spellings))
    is_needed = some(is_in(text, f"[{suspects}]"))
    return when(is_needed, lambda: rewrite(text, casing.capital_rewrites(subwords)), text)


def remove_markers(text: tf.Tensor, **_: Any) -> Any:
    return kept(text, ~is_in(text, f"[{MARKERS}]"))


def normalize_output(text: tf.Tensor, **_: Any) -> Any:
    return sentences.normalize(text)


def flag_changed_numbers_and_repeats(status: Any, source: Any, best: Any, **_: Any) -> Any:
    changed = review.has_changed_numbers(source, best)
    return status | flags(NUMBER_CHANGED=changed, REPEATS=review.has_repeats(source, best))


def restore_all_caps(
    text: tf.Tensor, is_all_caps: tf.Tensor, has_turkic_target: tf.Tensor, **_: Any
) -> Any:
    return when(is_all_caps, lambda: case_mapping.upper(text, has_turkic_target), text)


def insert_accelerator(text: tf.Tensor, accelerator: tf.Tensor, **_: Any) -> Any:
    return accelerators.insert(text, accelerator)
