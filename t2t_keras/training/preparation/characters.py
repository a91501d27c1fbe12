"""Extends a pretrained vocabulary with the characters of a corpus that it cannot encode."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from t2t_keras.console import log
from t2t_keras.data.corpus import Pair
from t2t_keras.files.arrays import Arrays
from t2t_keras.text import casing
from t2t_keras.text.patterns import contains, rewrite
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.model import Spellings, SubwordModel
from t2t_keras.text.tokenizer import Tokenizer

# A rarer character would stay untrained, and masking would no longer copy it past the model.
_FEWEST = 5
_OTHER_CASE_SHARE = 0.4


def add_missing_characters(
    tokenizer: Tokenizer, pairs: Sequence[Pair], replaces_bytes: bool = False
) -> Tokenizer:
    """Adds the characters that each side of `pairs` needs. New ids come after the old ones.

    With `replaces_bytes`, so are those that byte fallback spells, as a new script would need.
    """
    sources, targets = (
        [x for x, _ in pairs],
        [x for _, x in pairs],
    )
    lacking = (
        _missing_characters(tokenizer.source, sources, replaces_bytes),
        _missing_characters(tokenizer.target, targets, replaces_bytes),
    )
    ids = {char: n for n, char in enumerate(sorted(set().union(*lacking)), tokenizer.vocab_size)}
    if not (ids or tokenizer.target.spellings):
        return tokenizer
    if ids:
        log.info(f"Adding {len(ids):,} characters that the vocabulary lacks: {' '.join(ids):.200}")
    source, target = (
        _extended(side, {char: ids[char] for char in sorted(own)})
        for side, own in zip((tokenizer.source, tokenizer.target), lacking, strict=True)
    )
    # A capital that the source has may be a name's, copied from there.
    guessed = casing.capital_spellings(tokenizer.target)
    target = _with_spellings(target, tuple(x for x in guessed if source.lacks(x[0])), targets)
    size = tokenizer.vocab_size + len(ids)
    return dataclasses.replace(tokenizer, source=source, target=target, vocab_size=size)


def _missing_characters(side: SubwordModel, texts: Iterable[str], or_in_bytes: bool) -> set[str]:
    """Returns the frequent characters of `texts` that `side` lacks after its normalisation."""
    counts, in_bytes = collections.Counter[str](), set()
    for char, count in collections.Counter("".join(texts)).items():
        if (
            or_in_bytes
            and count >= _FEWEST
            and any(map(side.processor.is_byte, side.processor.encode(char)))
        ):
            in_bytes.add(char)
        for piece in side.processor.encode(char, out_type=str):
            if side.ids[side.processor.piece_to_id(piece)] == side.unknown_id:
                counts.update(dict.fromkeys(piece.strip("▁"), count))
    return in_bytes | {
        char for char, count in counts.items() if count >= _FEWEST and side.lacks(char)
    }


def _with_spellings(side: SubwordModel, spellings: Spellings, texts: Iterable[str]) -> SubwordModel:
    """Gives `side` those rules for restoring capitals that change no word of `texts`.

    For example, a corpus that writes Örebro keeps that spelling.
    """
    added = {capital for capital in dict(spellings) if not side.lacks(capital)}
    side = dataclasses.replace(side, spellings=spellings if added else ())
    words = {word for text in texts for word in re.findall(r"\w+", text) if word[0] in added}
    for word in sorted(words):
        if rewrite(word, casing.capital_rewrites(side)) != word:
            kept = tuple(
                (capital, rest)
                for capital, rest in side.spellings
                if capital == word[0] or not contains(word[1:], f"^(?:{rest})")
            )
            side = dataclasses.replace(side, spellings=kept)
    return side


def _extended(side: SubwordModel, new: dict[str, int]) -> SubwordModel:
    if not new:
        return side
    model, ids = model_proto.parse_model(side.proto), list(side.ids)
    lowest = min(piece.score for piece in model.pieces)
    for char, token in new.items():
        if side.processor.is_unknown(place := side.processor.piece_to_id(char)):
            model.pieces.add(piece=char, score=lowest, type=model_proto.NORMAL)
            ids.append(token)
        else:  # Marian has pieces that its vocab.json leaves out.
            ids[place] = token
    return SubwordModel(model.SerializeToString(), tuple(ids))


def extend_embeddings(arrays: Arrays, old: Tokenizer, new: Tokenizer) -> Arrays:
    """Adds an embedding for each new character or language tag, near that of `<unk>`.

    A letter also gets a share of the embedding of the same letter in the other case. That tells Ä
    from Ö, which a short training run cannot learn.
    """
    sides, unknown = (new.source, new.target), old.target.unknown_id
    chars = {n: x for side in sides for x, n in side.ordinary_ids.items() if n >= old.vocab_size}
    known = old.source.ordinary_ids | old.target.ordinary_ids
    twins = [
        known.get(chars.get(n, "").swapcase(), unknown)
        for n in range(old.vocab_size, new.vocab_size)
    ]

    def longer(rows: Any) -> Any:
        return np.concatenate(
            [rows, rows[unknown] + _OTHER_CASE_SHARE * (rows[twins] - rows[unknown])]
        )

    return {name: longer(x) if name.startswith("embedding/") else x for name, x in arrays.items()}
