"""Chooses each text's row of a `DirectionTable`, in TensorFlow ops."""

from collections.abc import Sequence

import tensorflow as tf

from t2t_keras.text.direction_table import DirectionTable
from t2t_keras.text.directions import NOT_BLANK, TAG_AT_START
from t2t_keras.text.graph.patterns import at, contains, index_in
from t2t_keras.text.graph.row_errors import RowError
from t2t_keras.text.languages import best_match, code_of, common_spellings


def choose_directions(
    table: DirectionTable, texts: tf.Tensor, source_lang: tf.Tensor, target_lang: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, list[RowError]]:
    """Returns each text's row of `table`, the text without its language tag, and any errors."""
    sides = (table.sources, source_lang), (table.targets, target_lang)
    chosen = [_index_of_code(names, codes) for names, codes in sides]
    errors = [
        (tf.equal(index, len(names)), f"{flag} should be one of {_listed(names)}")
        for flag, index, (names, _) in zip(
            ("source_lang", "target_lang"), chosen, sides, strict=True
        )
    ]
    for n, names in enumerate(table.in_tags if table.reads_tags else ()):
        tagged = tf.strings.regex_replace(texts, f"(?s)(?:{TAG_AT_START}|^).*", f"\\{n + 1}")
        index = index_in(names, tagged)
        message = f"the model has no such language tag; it has {' '.join(names[1:])}"
        errors.append((tf.equal(index, len(names)), message))
        chosen[n] = tf.where(index > 0, index, chosen[n])
    has_text = contains(texts, NOT_BLANK)
    if table.reads_tags:
        texts = tf.strings.regex_replace(texts, TAG_AT_START, "")
    rows = table.row(chosen[0] % len(table.sources), chosen[1] % len(table.targets))
    message = "give a source_lang and a target_lang that the `languages` signature lists together"
    return rows, texts, [*errors, (has_text & ~tf.gather(table.is_valid, rows), message)]


def _index_of_code(names: list[str], codes: tf.Tensor) -> tf.Tensor:
    """Returns each code's index in `names`, or their count for a language that is not there.

    The common spellings of each language are matched at export time, since a graph has no CLDR.
    """
    if not names[1:]:
        return tf.zeros(tf.shape(codes), tf.int32)
    spellings = {x for name in names[1:] for x in common_spellings(name)}
    found = {x: best_match(x, names[1:]) or "" for x in (*sorted(spellings), *names[1:])}
    indices = {x.lower().replace("_", "-"): names.index(name) for x, name in found.items() if name}
    keys = tf.strings.regex_replace(tf.strings.lower(codes), "_", "-")
    return at([0, *indices.values()], index_in(["", *indices], keys), len(names))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(sorted(set(map(code_of, names[1:]))))
