"""Finds the headings that links point to, so that their translations keep those anchors."""

import collections
import re
import unicodedata
import urllib.parse
from collections.abc import Container, Iterable

import regex

_FRAGMENT = re.compile(r"(?<![&{#])#([\w%-]++)")


def fragments_in(text: str) -> set[str]:
    """Returns whatever may be the part after # of a link, in Markdown, HTML or a configuration."""
    return {urllib.parse.unquote(each) for each in _FRAGMENT.findall(text)}


def lost_anchors(before: list[str], after: list[str], linked: Container[str]) -> list[list[str]]:
    """Lists, for each heading, the linked anchors that it had before translation and then lacks."""
    lost: list[dict[str, None]] = [{} for _ in before]
    for slug, separator in ((_github, "-"), (_python_markdown, "_"), (_collapsed, "_")):
        old, new = (_numbered(map(slug, titles), separator) for titles in (before, after))
        for anchors, was, now in zip(lost, old, new, strict=True):
            if was != now and was in linked:
                anchors[was] = None
    return list(map(list, lost))


def _github(title: str) -> str:
    """Returns the anchor that GitHub, Hugo, Jekyll and Docusaurus make of a heading."""
    return regex.sub(r"[^\w\- ]", "", title.strip().lower()).replace(" ", "-")


def _python_markdown(title: str) -> str:
    """Returns the anchor that MkDocs makes of a heading by default."""
    return _collapsed(unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode())


def _collapsed(title: str) -> str:
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", title).strip().lower())


def _numbered(slugs: Iterable[str], separator: str) -> list[str]:
    seen, numbered = collections.Counter[str](), []
    for slug in slugs:
        numbered.append(f"{slug}{separator}{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return numbered
