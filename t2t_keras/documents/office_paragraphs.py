"""Turns a paragraph of Word or PowerPoint into a segment's pieces, and the pieces back into runs.

A link, a tracked insertion or a field with prose becomes a pair of marks around its text.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from t2t_keras.documents import office_runs as runs
from t2t_keras.documents.office_formatting import Code, Text, with_formatting
from t2t_keras.documents.office_runs import RUNS, SOURCE_ONLY, TEXTS
from t2t_keras.documents.segments import Mark, Part, Piece, joined
from t2t_keras.documents.xml_spans import Element

_BREAKS = ("w:br", "w:cr", "w:tab", "w:ptab", "a:br")
_WORDS = ("w:sym", "w:object", "w:fldSimple", "w:sdt", "a:fld", "m:oMath", "mc:AlternateContent")
RANGE = re.compile(r"w:(\w+)(Start|End)")  # A bookmark, or the text that a comment is about.
# The result of any other field, such as a page number or a citation, is not prose.
_FIELD_WITH_PROSE = re.compile(r"\s*(HYPERLINK|TOC|REF|FORMTEXT)\b", re.IGNORECASE)
_BIBLIOGRAPHY = re.compile(
    r"\s*(BIBLIOGRAPHY|ADDIN (ZOTERO_BIBL|EN\.REFLIST|Mendeley Bibliography))"
)

Copy: TypeAlias = Callable[[Element], list[Part]]


class _Item(NamedTuple):
    """Holds a child of a paragraph or of a link, or else a child of one of their runs."""

    element: Element
    run: Element | None


def pieces_of(element: Element, copy: Copy) -> list[Piece]:
    """Returns a paragraph or a link with text as an opening mark, its content and a closing mark.

    `copy` gives the markup of an element that is not text, with any text boxes in it translated.
    """
    base, pieces = with_formatting(list(_texts_and_marks(element, copy)))
    head, tail = runs.edges_of(element)
    return [
        Mark(Code([head], base or next(runs.runs_in(element))), opens="link"),
        *pieces,
        Mark(Code([tail], ends_run=True), closes="link"),
    ]


def markup_of(pieces: Iterable[Piece], in_language: Callable[[str], str]) -> str:
    """Returns the markup of `pieces`. `in_language` sets the language in a run's properties."""
    parts: list[Part] = []
    open_runs: list[Element] = []
    for piece in pieces:
        code = Code(texts=[Text(piece, open_runs[-1])]) if isinstance(piece, str) else piece.content
        parts += code.parts
        for text, run, _ in code.texts:
            head, rest = runs.with_text(run, text)
            parts += [in_language(head), rest]
        if code.run:
            open_runs.append(code.run)
        elif code.ends_run:
            open_runs.pop()
    return joined(parts)


def empty_links(pieces: list[Piece]) -> int:
    """Counts the links and fields that have no text, and so cannot be seen."""
    marks = itertools.pairwise(x if isinstance(x, Mark) else Mark(None) for x in pieces)
    return sum(x.opens.startswith(("link", "field")) and x.opens == y.closes for x, y in marks)


def bibliography(root: Element) -> set[Element]:
    """Returns the paragraphs that a citation manager has filled with the titles of sources."""
    found, paragraph, depth, own_depth = set(), root, 0, 0
    for element in root.walk():
        depth += {"begin": 1, "end": -1}.get(element.attributes.get("w:fldCharType", ""), 0)
        if element.name == "w:p":
            paragraph = element
        elif element.name == "w:instrText" and _BIBLIOGRAPHY.match(element.text):
            own_depth = depth
        elif depth < own_depth:
            own_depth = 0
        elif element.name == "w:t" and own_depth:
            found.add(paragraph)
    return found


def _items(elements: Iterable[Element]) -> Iterator[_Item]:
    for element in (x for x in elements if x.name not in SOURCE_ONLY):
        if element.name not in RUNS:
            yield _Item(element, None)
            continue
        for child in runs.content_of(element):
            if child.name == "w:ruby":  # The base text is translated, without its furigana.
                yield from _items(x for x in child.walk(SOURCE_ONLY) if x.name in RUNS)
            else:
                yield _Item(child, element)


def _texts_and_marks(parent: Element, copy: Copy) -> Iterator[Text | Piece]:
    items = list(_items(runs.content_of(parent)))
    at, fields = 0, _fields(items)
    while at < len(items):
        (element, run), stop = items[at], at + 1
        if run and (element.name in TEXTS or element.name in SOURCE_ONLY):
            if text := runs.text_of(element):
                yield Text(text, run, runs.formatting_of(run))
        elif not run and _holds_prose(element):
            yield from pieces_of(element, copy)
        elif at in fields:
            separator, end = fields[at]
            instruction = "".join(x.element.text for x in items[at:separator])
            # A field that ends in a later paragraph, such as a table of contents, is a break.
            is_open = separator and (not end or _FIELD_WITH_PROSE.match(instruction))
            stop = (separator if is_open else end or len(items)) + 1
            code = Code([part for item in items[at:stop] for part in _copied(item, copy)])
            if is_open and end:
                yield Mark(code, opens=f"field in {parent.start}")
            else:
                yield Mark(code, _word_or_note(items[at:stop]) if end else "break")
        else:
            yield _mark(items[at], parent, copy)
        at = stop


def _fields(items: list[_Item]) -> dict[int, list[int]]:
    """Maps the index at which a field begins to those of its separator and end, or 0 for none."""
    found: dict[int, list[int]] = {}
    begun: list[int] = []
    for at, (element, _) in enumerate(items):
        kind = element.attributes.get("w:fldCharType")
        if kind == "begin":
            begun.append(at)
            found[at] = [0, 0]
        elif kind == "separate" and begun:
            found[begun[-1]][0] = at
        elif kind == "end" and begun:
            found[begun.pop()][1] = at
    return found


def _holds_prose(element: Element) -> bool:
    """Returns whether an element wraps text to translate, as a link or a content control does."""
    if element.name in ("w:hyperlink", "w:sdt", "w:fldSimple"):
        instruction = element.attributes.get("w:instr", "HYPERLINK")
        return bool(_FIELD_WITH_PROSE.match(instruction)) and runs.has_words(element)
    return element.name.startswith("w:") and any(runs.runs_in(element))


def _word_or_note(items: list[_Item]) -> Any:
    """Returns the kind of mark for text that is kept. A raised citation is not a word."""
    own = [run for x in items for run in runs.runs_in(x.run or x.element)]
    return "tag" if own and all(runs.is_script(runs.formatting_of(x)) for x in own) else "word"


def _mark(item: _Item, parent: Element, copy: Copy) -> Mark:
    """Returns the mark for content that is not text. Only the children of one parent pair up."""
    element, code = item.element, Code(_copied(item, copy))
    if found := RANGE.fullmatch(element.name):
        name = f"{found[1]} {element.attributes.get('w:id')} in {parent.start}"
        return Mark(code, opens=name) if found[2] == "Start" else Mark(code, closes=name)
    if element.attributes.get("w:fldCharType") == "end":
        return Mark(code, closes=f"field in {parent.start}")
    if element.name in _BREAKS:
        return Mark(code, "break")
    names = {x.name for x in element.walk(["w:txbxContent", "w:moveFrom"])}
    is_word = (element.name in _WORDS or "w:t" in names) and "w:drawing" not in names
    return Mark(code, _word_or_note([item]) if is_word else "tag")


def _copied(item: _Item, copy: Copy) -> list[Part]:
    head, tail = runs.edges_of(item.run) if item.run else ("", "")
    return [head, *copy(item.element), tail]
