"""Translates Word's DOCX and PowerPoint's PPTX, which are ZIP archives of Office Open XML."""

import collections
import functools
import re
import unicodedata
from collections.abc import Iterator

import langcodes
from translate.lang.data import is_rtl

from t2t_keras.documents import xml_spans
from t2t_keras.documents.archive import Archive
from t2t_keras.documents.office_paragraphs import (
    RANGE,
    bibliography,
    empty_links,
    markup_of,
    pieces_of,
)
from t2t_keras.documents.office_runs import RUNS, SOURCE_ONLY, TEXTS, has_words
from t2t_keras.documents.segments import Mark, Part, Piece, joined, partners, plain_text
from t2t_keras.documents.source import Source, Writer
from t2t_keras.documents.xml_spans import Element
from t2t_keras.text.languages import declared_tag, likely_script

_PREFIXES = {
    "http://schemas.openxmlformats.org/markup-compatibility/2006": "mc",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://www.w3.org/XML/1998/namespace": "xml",
} | {
    namespace: prefix
    for prefix, kind, name in (
        ("w", "wordprocessingml", "main"),
        ("p", "presentationml", "main"),
        ("a", "drawingml", "main"),
        ("wp", "drawingml", "wordprocessingDrawing"),
        ("m", "officeDocument", "math"),
    )
    for namespace in (  # The transitional standard's, and the strict one's.
        f"http://schemas.openxmlformats.org/{kind}/2006/{name}",
        f"http://purl.oclc.org/ooxml/{kind}/{name}",
    )
}
_BODY = re.compile("word/document|ppt/slides/")
_PARTS = re.compile(r"(word|ppt)/(?!theme/|media/|embeddings/).+\.xml|docProps/core\.xml")
# Most of a small file's XML defines styles, which need not be parsed. A NUL is a sign of UTF-16.
_SIGNS_OF_TEXT = re.compile(rb"[:<](?:body|t|text|title|subject|description|docPr|cNvPr)[\s>]|\0")
_STYLES = "word/styles.xml"
_PARAGRAPHS = ("w:p", "a:p")
# Word refills a cover page's title from the document's properties, so those are translated too.
_PLAIN = ("dc:title", "dc:subject", "dc:description", "p:text")
_WITH_ALT_TEXT = ("wp:docPr", "p:cNvPr")
# Word declares one language for East Asian scripts, one for complex scripts, and one for the rest.
_LANGUAGE_ATTRIBUTES = {
    **dict.fromkeys(("Hans", "Hant", "Jpan", "Kore"), "eastAsia"),
    **dict.fromkeys(("Arab", "Hebr", "Thaa", "Thai", "Deva", "Beng", "Taml", "Telu"), "bidi"),
}


def read(source: Source) -> Writer:
    archive, language = Archive(source), source.choose_target() or ""
    members = [_Member(each) for each in _members(archive)]
    styles = archive.member(_STYLES).content if _STYLES in archive.members else b""
    if any(each.includes_a_file for each in members):
        source.warn(f"{source.name} includes a file that is not translated; save it in Word first")
    if language and source.segments and is_rtl(language) != _is_right_to_left(source):
        source.warn(f"{source.name} keeps its paragraphs' direction; change it in the translation")

    def written() -> bytes:
        declared = language * source.is_translated
        contents = {each.name: each.written(declared) for each in members}
        if styles:  # Latin-1 keeps every byte, whatever the file's encoding.
            contents[_STYLES] = _in_language(styles.decode("latin-1"), declared).encode("latin-1")
        return archive.packed(contents)

    return written


def structure(source: Source) -> list[object]:
    """Describes each member's elements apart from runs, whose number a translation may change."""
    return [_structure(xml_spans.parse(each, _PREFIXES)) for each in _members(Archive(source))]


def _structure(root: Element) -> object:
    """Counts the elements, and the ends of ranges and fields that come before their starts."""
    counts, started, depth = collections.Counter[str](), set(), 0
    for element in root.walk(skipping=("w:rPr", "a:rPr", "w:rubyPr", *SOURCE_ONLY)):
        if element.name not in (*RUNS, *TEXTS, "w:ruby", "w:rubyBase"):
            counts[element.name] += 1
        if found := RANGE.fullmatch(element.name):
            key = found[1], element.attributes.get("w:id")
            counts["early end"] += found[2] == "End" and key not in started
            started.add(key)
        depth += {"begin": 1, "end": -1}.get(element.attributes.get("w:fldCharType", ""), 0)
        counts["early end"] += depth < 0 and element.name == "w:fldChar"
    return counts


def _members(archive: Archive) -> list[Source]:
    """Returns the members that may have text, in natural order with the document's body first."""
    names = [name for name in archive.members if _PARTS.fullmatch(name)]
    if all(name.startswith("docProps/") for name in names):
        raise archive.damaged("it holds no Word document and no PowerPoint presentation")
    names.sort(key=lambda x: (not _BODY.match(x), x.rstrip("0123456789.xml"), len(x), x))
    return [x for x in map(archive.member, names) if _SIGNS_OF_TEXT.search(x.content)]


class _Member:
    """Finds the segments in one XML file of the archive, and writes that file."""

    def __init__(self, source: Source) -> None:
        self.name, self._source, self._language = source.member_name, source, ""
        root = xml_spans.parse(source, _PREFIXES)
        paragraphs, kept = (x for x in root.walk() if x.name in _PARAGRAPHS), bibliography(root)
        self._numbers = {x: n for n, x in enumerate(paragraphs, start=1) if x not in kept}
        self._has_prompts = root.name in ("p:sldLayout", "p:sldMaster", "p:notesMaster")
        # A text box is part of its paragraph both before and after that is translated.
        self._paragraph = functools.cache(self._new_paragraph)
        self._alt_text = functools.cache(self._new_alt_text)
        self._parts = xml_spans.file_parts(root, self._edits(root))
        self.includes_a_file = any(x.name == "w:altChunk" for x in root.walk())

    def written(self, language: str) -> bytes:
        """Returns the file's content. Unless `language` is empty, the translation declares it."""
        self._language = language
        return joined(self._parts).encode()

    def _edits(self, element: Element) -> Iterator[tuple[int, int, Part]]:
        if element in self._numbers and has_words(element):
            yield element.start, element.end, self._paragraph(element)
        elif element.name in _PLAIN and not element.children:
            yield xml_spans.text_edit(element, self._source.segment([element.text], 0))
        elif element.name in _WITH_ALT_TEXT:
            yield from self._alt_text(element)
        elif not (self._has_prompts and _is_placeholder(element)):
            yield from self._inner_edits(element)

    def _inner_edits(self, element: Element) -> Iterator[tuple[int, int, Part]]:
        for child in element.children:
            yield from self._edits(child)

    def _new_alt_text(self, element: Element) -> list[tuple[int, int, Part]]:
        return [
            xml_spans.text_edit(element, self._source.segment([text], 0), name)
            for name, text in element.attributes.items()
            if name in ("descr", "title")
        ]

    def _new_paragraph(self, element: Element) -> Part:
        pieces = pieces_of(element, lambda x: xml_spans.parts_of(x, self._edits(x)))
        start, end = _sentence_span(pieces)
        segment = self._source.segment(pieces[start:end], self._numbers[element])
        segment.is_valid = lambda found: empty_links(found) <= empty_links(segment.pieces)
        as_read = xml_spans.parts_of(element, self._inner_edits(element))

        def written() -> str:
            if not segment.is_changed:
                return joined(as_read)
            whole = [*pieces[:start], *segment.translated, *pieces[end:]]
            return markup_of(whole, lambda x: _in_language(x, self._language))

        return written


def _is_right_to_left(source: Source) -> bool:
    """Returns whether most letters of a document's text are written from right to left."""
    text = "".join(plain_text(each.pieces) for each in source.segments)
    directions = collections.Counter(map(unicodedata.bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]


def _in_language(markup: str, language: str) -> str:
    """Replaces the language for spell checking, wherever `markup` declares one."""
    if not language:
        return markup
    pattern, locale = _language_pattern(language)
    return pattern.sub(rf"\g<1>{locale}", markup)


@functools.lru_cache(64)
def _language_pattern(language: str) -> tuple[re.Pattern[str], str]:
    """Returns the pattern of the attributes that declare a language, and its name in Office."""
    full = langcodes.get(declared_tag(language)).maximize()
    usual = langcodes.get(f"{full.language}-{full.territory}")
    locale = usual if usual.maximize().script == full.script else full
    attribute = _LANGUAGE_ATTRIBUTES.get(likely_script(language) or "", "val")
    pattern = rf'((?:<w:lang\b[^<>]* w:{attribute}|<a:rPr\b[^<>]* lang)=")[^"<>]*'
    return re.compile(pattern), str(locale)


def _is_placeholder(element: Element) -> bool:
    """Returns whether a shape is a placeholder, whose text in a layout no slide shows."""
    return element.name == "p:sp" and any(x.name == "p:ph" for x in element.walk(["p:txBody"]))


def _sentence_span(pieces: list[Piece]) -> tuple[int, int]:
    """Returns the range of `pieces` without the marks at its edges that need no placing."""
    pairs, start, end = partners(pieces), 0, len(pieces)

    def is_loose(piece: Piece) -> bool:
        return isinstance(piece, Mark) and piece.kind != "word" and piece not in pairs

    while start < end:
        first, last = pieces[start], pieces[end - 1]
        is_pair = isinstance(first, Mark) and pairs.get(first) is last
        if not (is_pair or is_loose(first) or is_loose(last)):
            break
        start, end = start + (is_pair or is_loose(first)), end - (is_pair or is_loose(last))
    return start, max(start, end)
