"""Learns which words translate each other, and measures how well a pair's words are translated.

The model is IBM Model 1 with a prior that favours the diagonal (Dyer et al., 2013). Both directions
share one table, and are trained to agree (Liang et al., 2006).
"""

import collections
import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import regex
import scipy.sparse
from numpy.typing import NDArray

from t2t_keras.cleaning.language_id import Floats
from t2t_keras.cleaning.rules import without_code
from t2t_keras.data.corpus import Pair
from t2t_keras.text.numbers import TO_ASCII
from t2t_keras.text.patterns import CJK, SOUTHEAST_ASIAN, UNSPACED

Ints: TypeAlias = NDArray[np.integer]

_STEM_LENGTH = 4
_MAX_WORDS = 250
_LINKS_AT_ONCE = 1 << 18
_ROUNDS = 4
_SMOOTHING = 1.0
_DIAGONAL_TENSION, _DIAGONAL_SHARE = 6.0, 0.6
_SAME_STEM = 0.5
_MIN_COUNT = 0.02

_SYLLABLE = rf"[{SOUTHEAST_ASIAN}]\p{{M}}*"
# A word is a run of letters or of digits, a Chinese character, a question or exclamation mark, or
# in scripts such as Thai each letter with the next.
_WORD = regex.compile(
    rf"(?V1)(?|([[\p{{L}}\p{{M}}]--[{UNSPACED}]]+|\d+|[{CJK}?!？！:])|(?=((?:{_SYLLABLE}){{2}})){_SYLLABLE})"
)
_ACCENTS_AND_DIGITS = {**dict.fromkeys(range(0x300, 0x370)), **str.maketrans(TO_ASCII)}


def words_of(text: str) -> list[str]:
    # Splitting at spaces and looking each part up is several times faster than the pattern.
    parts = without_code(text).split(maxsplit=_MAX_WORDS)[:_MAX_WORDS]
    return list(itertools.chain.from_iterable(map(_words_in, parts)))[:_MAX_WORDS] or [""]


def _words_in(part: str) -> Sequence[str]:
    return (part,) if part.isascii() and part.isalpha() else _WORD.findall(part)


@functools.lru_cache(1 << 16)
def _stem(word: str) -> str:
    """Returns the start of a word, without case or accents, which most of its forms share."""
    plain = unicodedata.normalize("NFKD", word.casefold()).translate(_ACCENTS_AND_DIGITS)
    return plain if plain.isdigit() else plain[:_STEM_LENGTH]


class Words(NamedTuple):
    """Holds the words of one side of many pairs, end to end."""

    stems: Ints
    is_capitalised: NDArray[np.bool_]
    is_number: NDArray[np.bool_]
    pair: Ints  # The index of each word's pair.
    place: Floats  # Each word's position in its sentence, from 0 to 1.
    lengths: Ints  # The number of words in each pair.


class Links(NamedTuple):
    """Lists every combination of a source word and a target word within a pair."""

    source: Ints
    target: Ints
    prior: Floats

    def end(self, side: int) -> Ints:
        return self.target if side else self.source


class Evidence(NamedTuple):
    """Holds how well each word of one side is explained by the other side."""

    words: Words
    lift: Floats  # How many times likelier the other side makes the word.
    reliability: Floats  # How often the word has a translation that the lexicon can find.


class Lexicon:
    """Holds each pair of stems' lift: how many times likelier one makes the other."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        ids = collections.defaultdict[str, int](itertools.count(1).__next__)
        blocks = [(sides, _links(*sides)) for sides in _blocks(pairs, ids)]
        self._ids, size = dict(ids), len(ids) + 1  # Unknown stems are looked up as 0.
        self._counts = np.zeros((2, size), np.float32)
        for sides, _ in blocks:
            self._counts += [np.bincount(side.stems, minlength=size) for side in sides]
        self._total = max(1.0, float(self._counts.sum()) / 2)
        self._learn(blocks)

    def _learn(self, blocks: list[tuple[tuple[Words, Words], Links]]) -> None:
        """Runs expectation maximisation, and keeps the entries that it leaves any weight."""
        size = self._counts.shape[1]
        found = [
            np.unique(one.stems[x.source] * size + other.stems[x.target], return_inverse=True)
            for (one, other), x in blocks
        ]
        keys = np.sort(np.concatenate([np.zeros(1, int), *(own for own, _ in found)]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        entries = [np.searchsorted(keys, own).astype(np.int32)[index] for own, index in found]
        del found
        rows, columns = np.divmod(keys, size)
        scale = self._total / (self._counts[0, rows] + _SMOOTHING)
        scale /= self._counts[1, columns] + _SMOOTHING
        same = np.where(rows == columns, self._same_stem_lift(rows), 0)
        lifts = np.ones(len(keys), np.float32)
        for _ in range(_ROUNDS):
            counts, aligned = np.zeros(len(keys), np.float32), np.zeros((2, size))
            for (sides, links), entry in zip(blocks, entries, strict=True):
                weights = lifts[entry] * links.prior
                agreed = weights
                for side, lift in enumerate(_word_lifts(sides, links, weights)):
                    words, others = sides[side], sides[1 - side].lengths[sides[side].pair]
                    agreed = (
                        agreed / np.sqrt((lift + 1) * others, dtype=np.float32)[links.end(side)]
                    )
                for side, words in enumerate(sides):
                    aligned[side] += np.bincount(words.stems[links.end(side)], agreed, size)
                np.add.at(counts, entry, agreed)
            lifts = counts * scale + same
        kept = counts > _MIN_COUNT
        self._lifts = scipy.sparse.csr_array(
            ((counts * scale)[kept], (rows[kept], columns[kept])), shape=(size, size)
        )
        self._reliability = np.minimum((aligned + 0.3) / (self._counts + 3), 0.9)

    def _same_stem_lift(self, stems: Ints) -> Floats:
        """Returns the lift of a stem for itself, which matches names, numbers and cognates."""
        return _SAME_STEM * self._total / (self._counts[:, stems].max(axis=0) + _SMOOTHING)  # type: ignore[no-any-return]

    def explain(self, pairs: Sequence[Pair]) -> Iterator[tuple[Evidence, Evidence]]:
        """Yields the evidence for the sources' and the targets' words, in blocks of pairs."""
        size = len(self._ids) + 1
        ids = collections.defaultdict(itertools.count(size).__next__, self._ids)
        for sides in _blocks(pairs, ids):
            links = _links(*sides)
            known = [np.where(side.stems < size, side.stems, 0) for side in sides]
            rows = known[0][links.source]
            weights = self._lifts[rows, known[1][links.target]]
            same = np.flatnonzero(sides[0].stems[links.source] == sides[1].stems[links.target])
            weights[same] += self._same_stem_lift(rows[same])
            lifts = _word_lifts(sides, links, weights * links.prior)
            source, target = (
                Evidence(sides[x], lifts[x], self._reliability[x, known[x]]) for x in (0, 1)
            )
            yield source, target


def _word_lifts(sides: tuple[Words, Words], links: Links, weights: Floats) -> list[Floats]:
    """Averages the weights of each word's links, for both sides."""
    return [
        np.bincount(links.end(side), weights) / sides[1 - side].lengths[sides[side].pair]
        for side in (0, 1)
    ]


def _blocks(pairs: Sequence[Pair], ids: dict[str, int]) -> Iterator[tuple[Words, Words]]:
    """Yields the words of `pairs` in blocks whose links fit in the processor's cache."""
    sources, targets, links = [], [], 0
    for number, (source, target) in enumerate(pairs, start=1):
        sources.append(words_of(source))
        targets.append(words_of(target))
        links += len(sources[-1]) * len(targets[-1])
        if links >= _LINKS_AT_ONCE or number == len(pairs):
            yield _words(sources, ids), _words(targets, ids)
            sources, targets, links = [], [], 0


def _words(sentences: list[list[str]], ids: dict[str, int]) -> Words:
    types = collections.defaultdict[str, int](itertools.count().__next__)
    tokens = np.fromiter(map(types.__getitem__, itertools.chain.from_iterable(sentences)), int)
    lengths = np.array([len(sentence) for sentence in sentences])
    pair, position = np.repeat(np.arange(len(lengths)), lengths), _positions(lengths)
    return Words(
        stems=np.array([ids[_stem(word)] for word in types])[tokens],
        is_capitalised=np.array([word[:1].isupper() for word in types])[tokens] & (position > 0),
        is_number=np.array([word.isdigit() for word in types])[tokens],
        pair=pair,
        place=((position + 0.5) / lengths[pair]).astype(np.float32),
        lengths=lengths,
    )


def _links(source: Words, target: Words) -> Links:
    fan_out = target.lengths[source.pair]
    first_target = (target.lengths.cumsum() - target.lengths)[source.pair]
    sources = np.repeat(np.arange(len(fan_out), dtype=np.int32), fan_out)
    targets = (np.repeat(first_target, fan_out) + _positions(fan_out)).astype(np.int32)
    distance = np.abs(source.place[sources] - target.place[targets])
    nearness = np.exp(-_DIAGONAL_TENSION * distance) * (_DIAGONAL_TENSION / 2)
    return Links(sources, targets, 1 - _DIAGONAL_SHARE + _DIAGONAL_SHARE * nearness)


def _positions(lengths: Ints) -> Ints:
    """Counts from 0 to each of `lengths` in turn."""
    starts: Ints = np.repeat(lengths.cumsum() - lengths, lengths)
    return np.arange(len(starts)) - starts
