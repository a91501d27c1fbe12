import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras import UserError
from t2t_keras.documents import archive
from tests.documents.archives import BODY, docx, epub, part, translated, zipped
from tests.documents.doubles import SHOUTING

DOG = "<w:p><w:r><w:t>A dog</w:t></w:r></w:p>"


def claiming(size):
    """Returns a DOCX file whose index says that its last member, of 1 MB, has `size` bytes."""
    content = bytearray(docx(DOG, {"word/last.xml": part("w:hdr", " " * 10**6)}))
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, size)
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", r"a\.docx is not a valid DOCX file \(File is not a zip file\)"),
        (docx(DOG)[:-30], "not a valid DOCX file"),
        (b"\xd0\xcf\x11\xe0\xa1", "has a password, or is in the format of Office 2003"),
        (zipped({"xl/workbook.xml": ""}), "no Word document"),
        (claiming(500_000_001), "over the limit of 500,000,000 bytes"),
        (claiming(50_000_001), "over the limit of 50,000,000 bytes of XML"),
        (claiming(10), "Bad CRC"),
        (docx("<a/>" * archive.MAX_TAGS), "over the limit of 2,000,000 tags"),
        (docx("<a>" * 200 + "</a>" * 200), "nested over 120 deep"),
        (docx("<w:p>"), r"a\.docx/word/document\.xml, line 2: not readable XML \(mismatched tag"),
        (zipped({BODY: '<!DOCTYPE t [<!ENTITY a "b">]><t>&a;</t>'}), "declares an entity"),
        (zipped({BODY: "<t>A dog</t>".encode("utf-16")}), "not in UTF-8"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_archive_is_refused_with_its_cause(content, message):
    with pytest.raises(UserError, match=message):
        translated(SHOUTING, "a.docx", content)


@settings(max_examples=150)
@given(st.sampled_from([("a.docx", docx(DOG)), ("a.epub", epub("<p>A dog</p>"))]), st.data())
def test_a_damaged_archive_never_crashes(file, data):
    name, content = file[0], bytearray(file[1])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        members, _ = translated(SHOUTING, name, bytes(content))
    except UserError as error:
        assert str(error).startswith(name)  # noqa: PT017  Either outcome is right.
    else:
        assert members
