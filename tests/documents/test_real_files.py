"""The pages and read-me files of the installed packages, which others wrote."""

import importlib.metadata
import re
import sysconfig
import warnings
from pathlib import Path

import lxml.html
import pytest
from markdown_it import MarkdownIt

from tests.documents.doubles import COPYING, rewriting, through

PACKAGES = Path(sysconfig.get_path("purelib"))
# It changes every segment, so that each is written anew, and can be undone.
MARKING = rewriting(lambda text: re.sub("(?<=[a-z])e(?=[a-z])", "ə", text))


def structure_and_text(page):
    page = re.sub(r'<a id="[^"]*"></a>| \{#[\w-]+\}', "", page)  # A linked heading gains these.
    root = lxml.html.document_fromstring(
        f"<!doctype html>{page.replace('ə', 'e')}<hr>".encode(),
        lxml.html.HTMLParser(encoding="utf-8"),
    )

    def plain(text):
        return " ".join((text or "").split())

    return [
        (
            x.tag,
            {k: plain(v) for k, v in x.items() if k not in ("lang", "xml:lang")},
            plain(x.text),
            plain(x.tail),
        )
        for x in root.iter()
        if x.tag != "meta"
    ]


def check(name, text, render):
    with warnings.catch_warnings(action="ignore"):
        copied, marked = (through(each, name, text, "en") for each in (COPYING, MARKING))
    for each in (copied, marked):
        assert structure_and_text(render(each)) == structure_and_text(render(text)), name
    return "ə" in marked


@pytest.mark.slow
def test_markdown_comes_back_with_the_same_structure_and_text():
    texts = {str(path): path.read_text("utf-8") for path in PACKAGES.rglob("*.md")}
    for package in importlib.metadata.distributions():
        if "markdown" in (package.metadata["Description-Content-Type"] or ""):
            texts[f"{package.name}.md"] = package.metadata.get_payload() or ""
    render = MarkdownIt("js-default", {"html": True}).render
    assert sum(check(name, text, render) for name, text in texts.items()) > 30


@pytest.mark.slow
def test_html_comes_back_with_the_same_structure_and_text():
    paths = [*PACKAGES.rglob("*.html"), *Path(sysconfig.get_path("stdlib")).glob("idlelib/*.html")]
    assert sum(check(str(path), path.read_text("utf-8"), str) for path in paths) > 3
