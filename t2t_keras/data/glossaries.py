"""Reads a glossary, however it is given."""

import functools
import os
from collections.abc import Mapping
from typing import TypeAlias

from t2t_keras.config import Corpus
from t2t_keras.data.corpus import Pair, name_of, read_pairs
from t2t_keras.errors import UserError
from t2t_keras.text.glossary import Glossary

Terms: TypeAlias = Mapping[str, str] | Corpus | str | os.PathLike[str] | Glossary | None


def read_glossary(terms: Terms) -> Glossary:
    """From a mapping, a file of two columns, or a Corpus that says how to read one."""
    if terms is None or isinstance(terms, Glossary):
        return terms or Glossary()
    if isinstance(terms, Mapping):
        pairs = tuple(terms.items())
        if odd := [pair for pair in pairs if not all(isinstance(side, str) for side in pair)]:
            raise UserError(f"the glossary has {odd[0]!r:.80}; give strings")
        return _glossary(pairs, "the glossary")
    if not isinstance(terms, Corpus | str | os.PathLike):
        raise UserError(f"glossary={terms!r:.80} is neither a mapping nor a file; give a dict")
    corpus = terms if isinstance(terms, Corpus) else Corpus(path=(os.fspath(terms),))
    return _glossary(tuple(read_pairs(corpus)), name_of(corpus))


@functools.lru_cache(4)  # Callers give the same one with each call.
def _glossary(pairs: tuple[Pair, ...], origin: str) -> Glossary:
    return Glossary(pairs, origin)
