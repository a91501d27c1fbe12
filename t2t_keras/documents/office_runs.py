"""Reads and writes runs, the stretches of text with one formatting in Word and PowerPoint."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias
from xml.sax import saxutils

from t2t_keras.documents.xml_spans import Element

RUNS, TEXTS = ("w:r", "a:r"), ("w:t", "a:t")
# These elements belong to the source's wording, so a translation has only the text given here.
SOURCE_ONLY = {
    **dict.fromkeys(("w:proofErr", "w:lastRenderedPageBreak", "w:softHyphen", "w:rt"), ""),
    "w:noBreakHyphen": "-",
}
_NOT_OWN_TEXT = ("w:txbxContent", "a:fld", "w:del", "w:moveFrom", "w:rt")
_PROOFING = {"w:lang", "w:noProof", "w:hint", "lang", "altLang", "dirty", "err", "smtClean"}
_WITHOUT_EFFECT = {("w:rFonts",), ("baseline", "0"), ("w:vertAlign", ("w:val", "baseline"))}

Formatting: TypeAlias = tuple[Any, ...]


def content_of(element: Element) -> list[Element]:
    """Returns an element's children without its properties."""
    children = [x for x in element.children if not x.name.endswith("Pr")]
    return content_of(children[0]) if element.name == "w:sdt" and children else children


def edges_of(element: Element) -> tuple[str, str]:
    """Returns the markup before an element's content, which has its properties, and after it."""
    content = content_of(element)
    head = element.between(element.start, content[0].start)
    return head, element.between(content[-1].end, element.end)


def text_of(element: Element) -> str:
    """Returns the text that a child of a run shows. Word shows a line end in text as a space."""
    if element.name in SOURCE_ONLY:
        return SOURCE_ONLY[element.name]
    return re.sub("[\r\n]", " ", element.text) if element.name == "w:t" else element.text


def runs_in(element: Element) -> Iterator[Element]:
    """Yields an element's runs that have text, outside text boxes and deleted text."""
    for run in (x for x in element.walk(_NOT_OWN_TEXT) if x.name in RUNS):
        if any(x.name in TEXTS and x.text for x in run.children):
            yield run


def has_words(element: Element) -> bool:
    texts = (x.text for run in runs_in(element) for x in run.children if x.name in TEXTS)
    return any(letter.isalpha() for text in texts for letter in text)


def formatting_of(run: Element) -> Formatting:
    """Lists a run's properties, without those that only serve spell checking."""
    first = run.children[0]
    return _properties(first) if first.name.endswith("rPr") else ()


def _properties(element: Element) -> Formatting:
    attributes = sorted(x for x in element.attributes.items() if x[0] not in _PROOFING)
    children = [(x.name, *_properties(x)) for x in element.children if x.name not in _PROOFING]
    return tuple(x for x in (*attributes, *children) if x not in _WITHOUT_EFFECT)


def is_script(formatting: Formatting) -> bool:
    """Returns whether text is a superscript or a subscript."""
    return any(name in ("w:vertAlign", "baseline") for name, *_ in formatting)


def with_text(run: Element, text: str) -> tuple[str, str]:
    """Returns the start of `run` with its properties, and a rest that has `text` as content."""
    head, tail = edges_of(run)
    name = re.split(r"[<>\s]", head)[1].removesuffix("r") + "t"
    has_spaces = text != text.strip() or any("xml:space" in x.attributes for x in run.children)
    space = ' xml:space="preserve"' * (run.name == "w:r" and has_spaces)
    return head, f"<{name}{space}>{saxutils.escape(text)}</{name}>{tail}"
