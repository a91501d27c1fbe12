from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from t2t_keras import UserError
from t2t_keras.documents.run import Document
from tests.documents.archives import CHAPTER, MARKING, epub, texts_of, translated, unzipped
from tests.documents.doubles import ATTACKING, COPYING, HOSTILE, SHOUTING

WORDS = st.text("eeab Ü我&<1.", min_size=1, max_size=8).map(lambda x: escape(" ".join(x.split())))
INLINE = (
    WORDS | WORDS.map("<em class='a'>{}</em>".format) | st.sampled_from(["<br/>", '<a id="b" />'])
)
BODIES = st.lists(
    st.lists(INLINE, max_size=4).map(lambda x: f"<p>{''.join(x)}</p>\r\n"), max_size=3
)


@settings(max_examples=30)
@given(BODIES.map("".join), WORDS)
def test_each_member_comes_back_byte_for_byte_outside_the_translated_text(body, title):
    content = epub(body, title=title)
    assert translated(COPYING, "a.epub", content) == (unzipped(content), [])
    marked, _ = translated(MARKING, "a.epub", content, "en")
    assert "Chaptər" in marked["toc.ncx"].decode()
    assert {k: v.replace("ə".encode(), b"e") for k, v in marked.items()} == unzipped(content)


def test_chapters_contents_and_title_are_translated_and_the_author_is_not():
    content = epub("<p>A <em>dog</em> runs.</p>")
    assert texts_of("a.epub", content) == ["The tree", "A <g1>dog</g1> runs.", "Chapter one"]
    document = Document("a.epub", content, "utf-8", "de")
    document.translate(SHOUTING, lambda done: None)
    assert document.written()[30:58] == b"mimetypeapplication/epub+zip"  # First, and not packed.
    members = unzipped(document.written())
    assert b"<dc:language>de<" in members["OPS/book.opf"]
    assert b"<p>A <em>DOG</em> RUNS.</p>" in members[CHAPTER]
    assert etree.fromstring(members[CHAPTER]).get("lang") == "de"


def test_text_stays_text():
    members, _ = translated(ATTACKING, "a.epub", epub("<p>A dog</p>"))
    for name, text in (
        (CHAPTER, "A dog"),
        ("toc.ncx", "Chapter one"),
        ("OPS/book.opf", "The tree"),
    ):
        assert f"{text} {HOSTILE}" in etree.fromstring(members[name]).itertext()


def test_a_locked_chapter_is_refused_and_an_obfuscated_font_is_not():
    def locking(address):
        entry = f'<CipherReference xmlns="http://www.w3.org/2001/04/xmlenc#" URI="{address}"/>'
        return epub("<p>A dog</p>", {"META-INF/encryption.xml": entry})

    assert "A dog" in texts_of("a.epub", locking("OPS/font.otf"))
    with pytest.raises(UserError, match="locked with DRM"):
        texts_of("a.epub", locking("OPS/text/one%20two.xhtml"))
