"""Builds small DOCX, PPTX and EPUB files, and translates them."""

import io
import re
import warnings
import zipfile

from t2t_keras.documents.run import Document
from tests.documents.doubles import rewriting

_OFFICE = "http://schemas.openxmlformats.org"
NAMESPACES = {
    "w": f"{_OFFICE}/wordprocessingml/2006/main",
    "p": f"{_OFFICE}/presentationml/2006/main",
    "a": f"{_OFFICE}/drawingml/2006/main",
    "wp": f"{_OFFICE}/drawingml/2006/wordprocessingDrawing",
}
BODY, SLIDE, CHAPTER = "word/document.xml", "ppt/slides/slide1.xml", "OPS/text/one two.xhtml"
PICTURE = bytes(range(256))
# It changes every text with an e, so that its segment is written anew, and it can be undone.
MARKING = rewriting(lambda text: re.sub("(?<![&#\\w])(\\w*)e", r"\1ə", text))


def zipped(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return output.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def part(root, inside):
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return f"<?xml version='1.0' encoding='UTF-8'?>\r\n<{root} {declared}>{inside}</{root}>"


def docx(body, members=None):
    own = {BODY: part("w:document", f"<w:body>{body}</w:body>"), "word/media/a.png": PICTURE}
    return zipped(own | (members or {}))


def pptx(body, members=None):
    own = {SLIDE: part("p:sld", f"<p:txBody>{body}</p:txBody>"), "ppt/media/a.png": PICTURE}
    return zipped(own | (members or {}))


def epub(body, members=None, title="The tree"):
    own = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": (
            '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
            '<rootfile full-path="OPS/book.opf"/></rootfiles></container>'
        ),
        "OPS/book.opf": (
            '<package xmlns="http://www.idpf.org/2007/opf">'
            '<metadata xmlns:dc="http://purl.org/dc/elements/1.1/">'
            f"<dc:title>{title}</dc:title><dc:creator>Mary Shelley</dc:creator>"
            "<dc:language>en</dc:language></metadata><manifest>"
            '<item href="text/one%20two.xhtml" media-type="application/xhtml+xml"/>'
            '<item href="../toc.ncx" media-type="application/x-dtbncx+xml"/>'
            '<item href="ä.png" media-type="image/png"/></manifest></package>'
        ),
        "toc.ncx": (
            '<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/">'
            "<docAuthor><text>Mary Shelley</text></docAuthor>"
            "<navMap><navLabel><text>Chapter one</text></navLabel></navMap></ncx>"
        ),
        CHAPTER: (
            '<?xml version="1.0" encoding="utf-8"?>\n<html xmlns="http://www.w3.org/1999/xhtml" '
            f'lang="en"><head><title/><script src="a.js"/></head><body>{body}</body></html>'
        ),
        "OPS/ä.png": PICTURE,
    }
    return zipped(own | (members or {}))


def translated(translator, name, content, target_lang="de"):
    """Returns the output's members, and the places to review."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*has no text that")
        document = Document(name, content, "utf-8", target_lang)
    doubts = document.translate(translator, lambda done: None)
    return unzipped(document.written()), doubts


def texts_of(name, content):
    """Returns the texts that a translator would be given."""
    return [each.text for each in Document(name, content, "utf-8", "de").segments]
