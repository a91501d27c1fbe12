"""Trims a vocabulary to the pieces that a corpus needs.

The result can still encode any text that the full vocabulary could.
"""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Set

from t2t_keras.data.corpus import Pair
from t2t_keras.files.arrays import Arrays
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.model import SubwordModel
from t2t_keras.text.tokenizer import Tokenizer

_PAIRS_AT_ONCE = 8192
_LEAST_SHARE = 1.5e-6  # A piece under this share of all tokens is split into shorter ones.
_PLACEHOLDER_TOKENS = " ".join(
    style.token(number) for style in PLACEHOLDER_STYLES for number in range(1, 21)
)


def needed_ids(tokenizer: Tokenizer, pairs: Iterable[Pair]) -> list[int]:
    """Lists the ids to keep: the pieces that `pairs` use, placeholder tokens and special tokens."""
    counts, waiting = collections.Counter[int](), iter(pairs)
    while chunk := list(itertools.islice(waiting, _PAIRS_AT_ONCE)):
        sources, targets = zip(*chunk, strict=True)
        rows = tokenizer.encode_sources(sources) + tokenizer.target.encode(targets)
        counts.update(itertools.chain.from_iterable(rows))
    least, sides = _LEAST_SHARE * counts.total(), (tokenizer.source, tokenizer.target)
    used = {token for token, count in counts.items() if count >= least}
    used.update(*(side.encode([_PLACEHOLDER_TOKENS])[0] for side in sides))
    special = {tokenizer.pad_id, tokenizer.start_id, tokenizer.end_id, *tokenizer.prefix_ids}
    languages = (*tokenizer.languages.sources, *tokenizer.languages.targets)
    special.update(tokenizer.leading_ids, *(each.ids for each in languages))
    needed = special.union(*(_with_parts(side, used) for side in sides))
    return sorted(needed - {tokenizer.vocab_size})  # That id is byte-level BPE's word separator.


def _with_parts(side: SubwordModel, used: Set[int]) -> set[int]:
    """Returns `used` plus characters, bytes, special tokens and the parts of used BPE merges."""
    model = model_proto.parse_model(side.proto)
    by_id = list(zip(side.ids, model.pieces, strict=True))
    texts = {each.piece for token, each in by_id if token in used}
    if model.trainer_spec.model_type == model_proto.BPE:
        texts = {
            text[start:end]
            for text in texts
            for start, end in itertools.combinations(range(len(text) + 1), 2)
        }
    ordinary = (model_proto.NORMAL, model_proto.UNUSED)
    return {
        token
        for token, each in by_id
        if each.piece in texts or len(each.piece) == 1 or each.type not in ordinary
    }


def cut_tokenizer(tokenizer: Tokenizer, kept: list[int]) -> Tokenizer:
    """Returns a tokenizer with only the `kept` tokens, in which `kept[n]` has the id `n`."""
    new = {old: number for number, old in enumerate(kept)}
    with_separator = new | {tokenizer.vocab_size: len(kept)}
    sources, targets = (
        tuple(each._replace(ids=tuple(new[token] for token in each.ids)) for each in side)
        for side in (tokenizer.languages.sources, tokenizer.languages.targets)
    )
    return dataclasses.replace(
        tokenizer,
        source=_cut_side(tokenizer.source, with_separator),
        target=_cut_side(tokenizer.target, with_separator),
        vocab_size=len(kept),
        pad_id=new[tokenizer.pad_id],
        start_id=new[tokenizer.start_id],
        end_id=new[tokenizer.end_id],
        banned_ids=tuple(new[token] for token in tokenizer.banned_ids if token in new),
        leading_ids=tuple(new[token] for token in tokenizer.leading_ids),
        languages=dataclasses.replace(tokenizer.languages, sources=sources, targets=targets),
    )


def _cut_side(side: SubwordModel, new: Mapping[int, int]) -> SubwordModel:
    model = model_proto.parse_model(side.proto)
    stay = [each for token, each in zip(side.ids, model.pieces, strict=True) if token in new]
    cut = model_proto.parse_model(side.proto)
    del cut.pieces[:]
    cut.pieces.extend(stay)
    ids = tuple(new[token] for token in side.ids if token in new)
    id_map = None if ids == tuple(range(len(ids))) else ids
    return dataclasses.replace(side, proto=cut.SerializeToString(), id_map=id_map)


def cut_weights(arrays: Arrays, kept: list[int]) -> Arrays:
    """Keeps only the `kept` rows of the embedding and output weights."""
    return {name: x[kept] if name.startswith("embedding/") else x for name, x in arrays.items()}
