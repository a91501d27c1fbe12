"""Links the words of a text to those of its translation, as Pharaoh's format counts them.

A word is what white space separates. Each sentence is aligned with its own translation: masked
spans and tags by their copies, and everything else by the model's cross-attention.
"""

import bisect
import collections
import dataclasses
import html
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from t2t_keras.errors import UserError
from t2t_keras.text import case_mapping, casing, words
from t2t_keras.text.directions import Direction
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.markup import ENTITY
from t2t_keras.text.masking.masked import HIDDEN
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES
from t2t_keras.text.patterns import SPAN
from t2t_keras.text.sentences import has_letter_or_digit
from t2t_keras.translation.markup.alignment import Aligner
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.segmentation import mask_text
from t2t_keras.translation.results import Link, SentencePair, TranslationResult

# A word links to the source word that it attends to most, and to any other with this share of that
# attention. That links a compound to each of its parts.
_SHARE_OF_MOST = 0.5
_WORD = re.compile(r"\S+")
_NO_WORD = -1  # The number of an entity that stands for a space.


class _Unit(NamedTuple):
    """Holds a word, a punctuation mark, or a word of a span or a tag, and its offset."""

    start: int
    text: str
    shown: str  # What the model reads: the text, a placeholder token, or nothing for a tag.
    copy: int | None = None  # A span or a tag shares this number with its copy on the other side.


@dataclasses.dataclass(frozen=True)
class WordLinker:
    """Computes the word alignment of a text and its best translation."""

    aligner: Aligner
    alphabet: Alphabet

    def __call__(self, text: str, result: TranslationResult) -> tuple[Link, ...]:
        """Returns the sorted links, for a result that was made with `Request.alignments`."""
        translation, pairs = result.hypotheses[0].translation, result.sentences
        sources = _word_numbers(text, [each.source for each in pairs])
        targets = _word_numbers(translation, [each.translation for each in pairs])
        links = set()
        for pair, source, target in zip(pairs, sources, targets, strict=True):
            starts = _word_starts(pair.source), _word_starts(pair.translation)
            for x, y in self._linked_offsets(pair):
                x, y = (
                    source[bisect.bisect(starts[0], x) - 1],
                    target[bisect.bisect(starts[1], y) - 1],
                )
                links.add((x, y))
        return tuple(sorted(link for link in links if _NO_WORD not in link))

    def _linked_offsets(self, pair: SentencePair) -> Iterator[Link]:
        """Yields the offsets of linked characters in a sentence and its translation."""
        text, translation, direction = pair
        if text.split() == translation.split():
            yield from zip(_word_starts(text), _word_starts(translation), strict=True)
            return
        source, target = self._units(text, translation)
        in_source, in_target = _counting(source, text), _counting(target, translation)
        originals = {unit.copy: unit.start for unit in source if unit in in_source}
        for unit in in_target:
            if unit.copy is not None and unit.copy in originals:
                yield originals[unit.copy], unit.start
        for own, candidates, attention in self._attention(source, target, direction):
            attention *= [unit in in_source and unit.copy is None for unit in candidates]
            for unit, weights in zip(own, attention, strict=True):
                if unit in in_target and unit.copy is None and weights.any():
                    chosen = np.flatnonzero(weights >= _SHARE_OF_MOST * weights.max())
                    yield from ((candidates[n].start, unit.start) for n in chosen)

    def _units(self, text: str, translation: str) -> tuple[list[_Unit], list[_Unit]]:
        """Splits both sides into units, and pairs each span and tag with its copy, in order."""
        is_all_caps = casing.is_all_caps((masked := mask_text(text, Request())).text)
        masked = self.alphabet.mask_unknown_words(masked, is_all_caps)
        parts = masked.split_into(re.split(f"({HIDDEN})", masked.text))
        starts = itertools.accumulate((len(part.unmask()) for part in parts), initial=0)
        waiting = collections.defaultdict[str, list[tuple[int, bool]]](list)
        for part, start in list(zip(parts, starts, strict=False))[1::2]:
            if span := part.spans[0].strip():
                waiting[span].append((text.index(span, start), part.text == SPAN))

        source: list[_Unit] = []
        target: list[_Unit] = []
        pattern = "|".join(map(re.escape, sorted(waiting, key=len, reverse=True)))
        for found in re.finditer(pattern, translation) if waiting else ():
            if waiting[found[0]]:
                (start, is_span), number = waiting[found[0]].pop(0), len(source)
                shown = PLACEHOLDER_STYLES[0].token(number % 9 + 1) * is_span
                for n, word in enumerate(_WORD.finditer(found[0]), start=number):
                    source.append(_Unit(start + word.start(), word[0], shown, n))
                    target.append(_Unit(found.start() + word.start(), word[0], shown, n))
                    shown = ""  # One placeholder token stands for all the words of a span.
        return (
            _with_words(text, sorted(source), is_all_caps),
            _with_words(translation, target, is_all_caps),
        )

    def _attention(
        self, source: list[_Unit], target: list[_Unit], asked: Direction
    ) -> Iterator[tuple[list[_Unit], list[_Unit], Any]]:
        """Yields runs of target units, each with source units and the weights [target, source].

        A sentence that the model cannot read at once was translated in pieces, in order. Each run
        then attends to the source around the same relative place.
        """
        source, target = ([unit for unit in side if unit.shown] for side in (source, target))
        if not (source and target):
            return
        tokenizer, direction = self.aligner.tokenizer, self._resolved(asked)
        room = tokenizer.max_sentence_tokens(self.aligner.max_length)
        sizes = [
            np.cumsum([len(ids) or 1 for ids in subwords.encode([unit.shown for unit in side])])
            for side, subwords in ((source, tokenizer.source), (target, tokenizer.target))
        ]
        longest = max(each[-1] for each in sizes)
        count = 1 if longest <= room else int(3 * longest / room) + 1
        source_places, target_places = (each * count / each[-1] for each in sizes)
        for n in range(count):
            own = target[slice(*np.searchsorted(target_places, [n, n + 1], "right"))]
            near = source[slice(*np.searchsorted(source_places, [n - 0.75, n + 1.75], "right"))]
            if own and near:
                read = _spaced(near)
                weights = self.aligner("".join(read), _spaced(own), direction)
                starts = [0, *itertools.accumulate(map(len, read))][:-1]
                yield own, near, np.add.reduceat(weights, starts, axis=1)

    def _resolved(self, asked: Direction) -> Direction:
        languages = self.aligner.tokenizer.languages
        try:
            return languages.resolve(*asked)
        except UserError:  # A translation memory answers without settling the languages.
            return languages.examples[0]


def _word_starts(text: str) -> list[int]:
    return [word.start() for word in _WORD.finditer(text)]


def _word_numbers(text: str, sentences: Sequence[str]) -> list[list[int]]:
    """Returns, for each word of each sentence, the number of the word of `text` that holds it.

    The sentences make up the text after any language tag, but may have other spaces between them,
    and other spellings of entities. So places are counted in visible characters, from the end.
    """

    def size(word: str) -> int:
        read = re.sub(ENTITY, lambda found: html.unescape(found[0]), word)
        return sum(map(len, read.split()))

    ends = list(itertools.accumulate(map(size, text.split())))
    sizes = [list(map(size, sentence.split())) for sentence in sentences]
    flat = list(itertools.chain(*sizes))
    places = itertools.accumulate(flat, initial=sum(ends[-1:]) - sum(flat))
    numbers = (
        bisect.bisect(ends, at) if n else _NO_WORD for n, at in zip(flat, places, strict=False)
    )
    return [list(itertools.islice(numbers, len(own))) for own in sizes]


def _with_words(text: str, copies: list[_Unit], is_all_caps: bool) -> list[_Unit]:
    """Returns all the units of `text`: the `copies`, and the words and marks between them."""
    units, end = [], 0
    for copy in (*copies, None):
        for unit in words.split_words(text[end : copy.start if copy else None]):
            end, word = end + len(unit), unit.lstrip()
            shown = case_mapping.lower(word) if is_all_caps else word
            units.append(_Unit(end - len(word), word, words.cased_key(shown)))
        if copy:
            units.append(copy)
            end = copy.start + len(copy.text)
    return units


def _counting(units: list[_Unit], text: str) -> set[_Unit]:
    """Returns the units that count for their word. A mark or a tag does not, beside letters.

    Otherwise the last words of two sentences would always be linked, through their full stops.
    """
    starts = _word_starts(text)
    content = {unit for unit in units if has_letter_or_digit(unit.shown)}
    taken = {bisect.bisect(starts, unit.start) for unit in content}
    return content | {unit for unit in units if bisect.bisect(starts, unit.start) not in taken}


def _spaced(units: list[_Unit]) -> list[str]:
    """Returns what the model reads for each unit, with a space wherever the text has a gap."""
    return [units[0].shown] + [
        " " * (unit.start > before.start + len(before.text) or unit.copy != before.copy)
        + unit.shown
        for before, unit in itertools.pairwise(units)
    ]
