"""Translates EPUB 2 and 3: each XHTML chapter, the table of contents, and the book's title."""

import functools
import posixpath
from collections.abc import Iterator
from urllib.parse import unquote
from xml.parsers import expat

from t2t_keras.documents import html, xml_spans
from t2t_keras.documents.archive import Archive
from t2t_keras.documents.segments import Part, joined
from t2t_keras.documents.source import ANY_SPACE, Source, Writer
from t2t_keras.documents.xml_spans import Element
from t2t_keras.errors import UserError

_PREFIXES = {
    "urn:oasis:names:tc:opendocument:xmlns:container": "ocf",
    "http://www.idpf.org/2007/opf": "opf",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://www.daisy.org/z3986/2005/ncx/": "ncx",
    "http://www.w3.org/2001/04/xmlenc#": "enc",
}
_CHAPTERS, _CONTENTS = ("application/xhtml+xml", "text/html"), "application/x-dtbncx+xml"
_TEXTS = ("dc:title", "dc:description", "ncx:text")
_ENCRYPTION = "META-INF/encryption.xml"


def read(source: Source) -> Writer:
    archive = Archive(source)
    writers = {
        name: (html.read if is_chapter else _read_metadata)(archive.member(name))
        for name, is_chapter in _members(archive, source).items()
    }
    return lambda: archive.packed({name: written() for name, written in writers.items()})


def structure(source: Source) -> list[object]:
    """Describes each chapter as HTML, and says whether each member is the XML that readers need."""
    archive, found = Archive(source), list[object]()
    for name, is_chapter in _members(archive, source).items():
        member = archive.member(name)
        found += [_is_xml(member.content), is_chapter and html.structure(member)]
    return found


def _members(archive: Archive, source: Source) -> dict[str, bool]:
    """Maps each member that has text to whether it is a chapter."""
    found: dict[str, bool] = {}
    for package in _elements(archive, "META-INF/container.xml", "ocf:rootfile"):
        if not (path := package.attributes.get("full-path", "")).endswith(".opf"):
            continue
        found[path] = False
        for item in _elements(archive, path, "opf:item"):
            kind, address = (item.attributes.get(x, "") for x in ("media-type", "href"))
            if kind in (*_CHAPTERS, _CONTENTS):
                name = posixpath.join(posixpath.dirname(path), unquote(address))
                found[posixpath.normpath(name)] = kind in _CHAPTERS
    if not any(found.values()):
        raise archive.damaged("it lists no chapter")
    if _ENCRYPTION in archive.members:  # Many books only obfuscate their fonts.
        locked = _elements(archive, _ENCRYPTION, "enc:CipherReference")
        if any(unquote(each.attributes.get("URI", "")) in found for each in locked):
            raise UserError(f"{source.name} is locked with DRM; give a copy that is not")
    return found


def _elements(archive: Archive, member: str, name: str) -> Iterator[Element]:
    return (x for x in xml_spans.parse(archive.member(member), _PREFIXES).walk() if x.name == name)


def _read_metadata(source: Source) -> Writer:
    """Reads the package document, or EPUB 2's table of contents."""
    root = xml_spans.parse(source, _PREFIXES)
    language = next((x for x in root.walk() if x.name == "dc:language" and x.text), None)
    edits: list[tuple[int, int, Part]] = []
    for element in root.walk(skipping=["ncx:docAuthor", "ncx:pageList"]):
        if element is language:
            edits.append((*element.inside, functools.partial(_language, element, source)))
        elif element.name in _TEXTS and not element.children:
            segment = source.segment([element.text], element.line, ANY_SPACE)
            edits.append(xml_spans.text_edit(element, segment))
    parts = xml_spans.file_parts(root, edits)
    return lambda: joined(parts).encode()


def _language(element: Element, source: Source) -> str:
    return (source.is_translated and source.choose_target()) or element.between(*element.inside)


def _is_xml(content: bytes) -> bool:
    try:
        expat.ParserCreate().Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError):
        return False
    return True
