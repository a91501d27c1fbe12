"""Uploads: the limits on archives, and errors that name fields instead of flags."""

import random

import pytest

from tests.documents.archives import BODY, docx, unzipped
from tests.server.doubles import client_of
from tests.translation.labelling import labelling


@pytest.fixture(scope="module")
def upload():
    def post(name, content):
        fields = {"source": "en", "target": "de", "review": "true"}
        return client.post("/translate_file", data=fields, files={"file": (name, content)})

    with client_of(labelling("en:de")) as client:
        post.fetch = client.get
        yield post


def test_an_archive_may_be_larger_than_a_text_but_not_hold_more_text(upload):
    def with_picture(text, size):
        picture = {"word/media/b.png": random.Random(0).randbytes(size)}
        return docx(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" * 2, picture)

    reply = upload("a.docx", with_picture("A dog", 1_500_000)).json()
    assert b"A dog en:de" in unzipped(upload.fetch(reply["translatedFileUrl"]).content)[BODY]
    assert upload("a.docx", with_picture("A dog", 3_000_000)).status_code == 413
    assert upload("a.docx", with_picture("dog " * 150_000, 0)).status_code == 413
    assert upload("a.txt", "dog\n" * 300_000).status_code == 413


def test_errors_and_warnings_reach_the_client_without_flags(upload):
    reply = upload("a.txt", "café".encode("cp1252")).json()
    assert reply["field"] == "encoding"
    assert "name its encoding (such as" in reply["error"]
    with pytest.warns(UserWarning, match="has no text"):
        reply = upload("a.json", "{}").json()
    assert reply["warnings"] == ["a.json has no text that is still to be translated"]
