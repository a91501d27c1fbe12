"""Removes a sentence's inline tags, and puts them around the aligned words of its translation."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from t2t_keras.text import words
from t2t_keras.text.masking import markup, placeholders
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.masking.sentence import MaskedSentence
from t2t_keras.text.patterns import CLOSING_MARKS, SPAN, TAG, contains
from t2t_keras.translation.markup.alignment import Aligner

_MIN_ATTENTION = 0.6  # This share of a word's attention puts the word inside a pair of tags.
_MAX_DEPTH = 64  # Tags nested deeper are placed as lone ones.
# Alignment is quadratic, so the tags of a sentence with more characters are masked as spans.
MAX_ALIGNED_CHARS = 2000


@dataclasses.dataclass
class _Element:
    """Holds a pair of tags, or a lone tag if `closing` is None. Offsets skip all tags."""

    opening: str
    start: int
    closing: str | None = None
    end: int = 0
    children: list["_Element"] = dataclasses.field(default_factory=list)


class _Placed(NamedTuple):
    boundary: int  # The tag comes before the unit with this index.
    is_after_space: bool
    tag: str


def remove_tags(masked: MaskedText) -> MaskedText:
    """Returns `masked` without its inline tags, which `place_tags` puts back after translation."""
    return _extract_tags(masked)[0] if TAG in masked.text else masked


def place_tags(
    parts: Sequence[MaskedText], sentence: MaskedSentence, aligner: Aligner
) -> list[MaskedText]:
    """Inserts the inline tags of `sentence` into its translation, by word alignment.

    `parts` are the translation's lead, core and trail. Tags in the lead or the trail that touch the
    core are placed too.
    """
    lead, output, trail = parts
    kept = lead.text.rstrip(TAG), trail.text.lstrip(TAG)
    lead, opening = lead.split_into([kept[0], lead.text[len(kept[0]) :]])
    closing, trail = trail.split_into([trail.text[: len(trail.text) - len(kept[1])], kept[1]])
    core = placeholders.insert_terms(sentence.masked, sentence.terms, "source")
    source, tags = _extract_tags(core.concatenate([opening, core, closing]))

    units = words.split_words(output.text)
    text = source.text.lower() if sentence.is_all_caps and source.text.isascii() else source.text
    shown = [unit.replace(SPAN, "X") for unit in units]
    attention = aligner(text.replace(SPAN, "X"), shown, sentence.direction)
    _align_spans(attention, source, output.split_into(units))
    whole = _Element("", 0, "", len(text), _elements(tags))
    at: dict[int, list[_Placed]] = {}
    for each in _place_children(whole, range(len(units)), attention, source.text):
        at.setdefault(each.boundary, []).append(each)
    pieces = [lead]
    for boundary, unit in enumerate(output.split_into([*units, ""])):
        space, here = unit.text[: len(unit.text) - len(unit.text.lstrip())], at.get(boundary, [])
        before = sum(1 for _ in itertools.takewhile(lambda each: not each.is_after_space, here))
        written = [MaskedText(TAG, (each.tag,)) for each in here]
        pieces += [*written[:before], MaskedText(space), *written[before:]]
        pieces.append(unit._replace(text=unit.text.lstrip()))
    return [*pieces, trail]


def _align_spans(attention: Any, source: MaskedText, units: Sequence[MaskedText]) -> None:
    """Aligns each masked span exactly with its copy in the output, overwriting `attention`."""
    offsets = collections.defaultdict[str, list[int]](list)
    for marker, span in zip(re.finditer(SPAN, source.text), source.spans, strict=True):
        offsets[span].append(marker.start())
        attention[:, marker.start()] = 0
    for row, unit in zip(attention, units, strict=True):
        if unit.spans and offsets[unit.spans[0]]:
            row[:] = np.arange(len(row)) == offsets[unit.spans[0]].pop(0)


def _extract_tags(masked: MaskedText) -> tuple[MaskedText, list[tuple[int, str]]]:
    """Returns the text without its tags, and each tag with its offset in that text."""
    parts = masked.split_into(re.split(f"({TAG}+)", masked.text))
    bare, tags, length = [parts[0]], [], len(parts[0].text)
    for run, after in zip(parts[1::2], parts[2::2], strict=True):
        # Only a single opening or closing tag can be inside a word. Other runs of tags, such as a
        # footnote's, separate two words.
        is_in_word = len(run.spans) == 1 and not run.spans[0].endswith("/>")
        touches = bare[-1].text[-1:].isalnum() and after.text[:1].isalnum()
        space = " " * (touches and not is_in_word)
        tags += [(length, tag) for tag in run.spans]
        bare.append(after._replace(text=space + after.text))
        length += len(bare[-1].text)
    return masked.concatenate(bare), tags


def _elements(tags: Sequence[tuple[int, str]]) -> list[_Element]:
    """Builds a tree of the tags. A tag with no partner in this sentence becomes a lone tag."""
    found: list[_Element] = []
    open_at: list[int] = []
    for offset, tag in tags:
        alike = (n for n in reversed(open_at[-_MAX_DEPTH:]) if _closes(tag, found[n].opening))
        if (index := next(alike, None)) is None or len(open_at) > _MAX_DEPTH:
            open_at += [len(found)] * (tag in CLOSING_MARKS or contains(tag, markup.OPENING))
            found.append(_Element(tag, offset))
        else:
            element = found[index]
            element.closing, element.end, element.children = tag, offset, found[index + 1 :]
            del found[index + 1 :], open_at[open_at.index(index) :]
    return found


def _closes(tag: str, opening: str) -> bool:
    if opening in CLOSING_MARKS:
        return tag == CLOSING_MARKS[opening]
    return contains(tag, markup.CLOSING) and markup.name_of(tag) == markup.name_of(opening)


def _place_children(
    parent: _Element, room: range, attention: Any, source: str
) -> Iterator[_Placed]:
    """Yields the positions of the tags within `parent`, in order, among the target units `room`."""
    shares = [attention[:, each.start : each.end].sum(axis=1) for each in parent.children]
    is_free = np.ones(len(attention), bool)
    runs: dict[int, range] = {}
    for n in sorted(range(len(shares)), key=lambda n: -shares[n].max(initial=0)):
        child = parent.children[n]
        if source[child.start : child.end].strip():
            is_all = not (
                source[parent.start : child.start] + source[child.end : parent.end]
            ).strip()
            run = room if is_all else _best_run(shares[n] - _MIN_ATTENTION, room, is_free)
            if run:
                runs[n], is_free[run] = run, False

    inner = {boundary for run in runs.values() for boundary in run[1:]}
    boundaries = [each for each in range(room.start, room.stop + 1) if each not in inner]
    for n, child in enumerate(parent.children):
        # Unaligned tags keep their order, which their partners in other sentences rely on.
        if n not in runs:
            boundary = _best_boundary(child.start, parent, boundaries, attention, source)
            runs[n], boundaries = (
                range(boundary, boundary),
                [b for b in boundaries if b >= boundary],
            )

    for n in sorted(runs, key=lambda n: (runs[n].start, runs[n].stop, n)):
        child, run = parent.children[n], runs[n]
        follows_space = source[: child.start][-1:].isspace()
        yield _Placed(run.start, bool(run) or follows_space, child.opening)
        if child.closing is not None:
            yield from _place_children(child, run, attention, source)
            yield _Placed(run.stop, False, child.closing)


def _best_run(gains: Any, room: range, is_free: Any) -> range:
    """Returns the run of free units with the largest sum of `gains`, or an empty range."""
    best, most, start, total = range(0), -np.inf, room.start, 0.0
    for unit in room:
        if total <= 0:
            start, total = unit, 0.0
        total = total + gains[unit] if is_free[unit] else -np.inf
        if total > most:
            best, most = range(start, unit + 1), total
    return best


def _best_boundary(
    offset: int, parent: _Element, boundaries: list[int], attention: Any, source: str
) -> int:
    """Returns the boundary that best splits the units aligned before and after `offset`."""
    if not source[parent.start : offset].strip():
        return boundaries[0]
    if not source[offset : parent.end].strip():
        return boundaries[-1]
    totals = np.concatenate([[0], np.cumsum(attention[:, :offset].sum(axis=1) - 0.5)])
    return max(boundaries, key=lambda boundary: totals[boundary])
