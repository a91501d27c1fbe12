"""Translates HTML.

The page is split into tags and text, not parsed into a tree, so that everything untranslated is
written back exactly.
"""

import functools
import html
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from t2t_keras.documents.html_tokens import INLINE, Token, ends_of, tokens_of
from t2t_keras.documents.segments import Mark, Part, Piece, Segment, joined, plain_text
from t2t_keras.documents.source import ANY_SPACE, Source, Writer

_TEXT_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")


def read(source: Source) -> Writer:
    parts = parts_of(source.text, 1, source)
    return lambda: joined(parts).encode()


def structure(source: Source) -> list[str]:
    """Lists the tags that are not inline, since only those keep their order in a translation."""
    return [x.name for x in tokens_of(source.text, 1) if x.name and x.name not in INLINE]


def parts_of(text: str, line: int, source: Source) -> list[Part]:
    """Splits an HTML page or fragment, which starts on `line`, into the parts to write back."""
    parts: list[Part] = []
    run: list[tuple[Token, Piece]] = []
    for token, piece in _pieces(tokens_of(text, line), source):
        is_block = bool(token.name) and token.name not in INLINE
        # A menu of links is not a sentence.
        if is_block or (token.opens == "a" and _is_one_link(run)):
            parts.append(_run(run, source))
            run = []
        if is_block and isinstance(piece, Mark):
            parts.append(piece.content)
        else:
            run.append((token, piece))
    return [*parts, _run(run, source)]


def tag(token: Token, source: Source) -> Part:
    """Returns a function that writes the tag with its text attributes translated."""
    own = token.attributes
    names = (
        set() if token.is_untranslated or token.opens in ("link", "style") else {*_TEXT_ATTRIBUTES}
    )
    if token.opens == "meta" and own.get("name") == "description":
        names.add("content")
    if token.opens == "input" and own.get("type") in ("submit", "button", "reset"):
        names.add("value")
    texts = {
        k: source.segment([v], token.line, ANY_SPACE) for k, v in own.items() if v and k in names
    }
    changes = _language_and_charset(token, source)

    def written() -> str:
        now = own | changes | {name: plain_text(each.translated) for name, each in texts.items()}
        if now == own:
            return token.raw
        listed = (f" {k}" if v is None else f' {k}="{html.escape(v)}"' for k, v in now.items())
        return f"<{token.opens}{''.join(listed)}{' /' * token.raw.endswith('/>')}>"

    return written


def _language_and_charset(token: Token, source: Source) -> dict[str, str]:
    own, changes = token.attributes, {}
    if token.opens == "html" and not source.choose_target():
        warnings.warn(f"{source.name} is left with no lang; give --target_lang", stacklevel=1)
    for name in ("lang", "xml:lang"):
        is_wanted = (token.opens, name) == ("html", "lang") and source.choose_target()
        if (name in own or is_wanted) and not token.keeps_content:
            changes[name] = source.choose_target() or ""
    if token.opens == "meta" and (own.get("charset") or "utf-8").lower() != "utf-8":
        changes["charset"] = "utf-8"
    if token.opens == "meta" and (own.get("http-equiv") or "").lower() == "content-type":
        changes["content"] = "text/html; charset=utf-8"
    return changes


def _pieces(tokens: list[Token], source: Source) -> Iterator[tuple[Token, Piece]]:
    """Pairs tokens with pieces.

    An element that is kept, or is in another language, is one piece.
    """
    page = next((x.attributes.get("lang") for x in tokens if x.opens == "html"), None)
    ends, at = ends_of(tokens), 0
    while at < len(tokens):
        token, end = tokens[at], at + 1
        own = token.attributes.get("lang")
        is_foreign = page and own and _base_language(own) != _base_language(page)
        if token.text is not None:
            yield token, token.text
        elif token.keeps_content or is_foreign:
            end = ends.get(at, end)
            first = token.raw if is_foreign else tag(token, source)
            whole = functools.partial(joined, [first, *(x.raw for x in tokens[at + 1 : end])])
            yield token, Mark(whole, "tag" if token.is_void or token.opens == "svg" else "word")
        else:
            kind: Any = "break" if token.name == "br" else "tag"
            opens = "" if token.is_void else token.opens
            yield token, Mark(tag(token, source), kind, opens, token.closes)
        at = end


def _is_one_link(run: list[tuple[Token, Piece]]) -> bool:
    def outermost(pairs: Iterable[tuple[Token, Piece]]) -> Token:
        real = (x for x, _ in pairs if x.name or any(map(str.isalnum, x.text or "")))
        return next(real, Token(0))

    return outermost(run).opens == outermost(reversed(run)).closes == "a"


def _run(run: list[tuple[Token, Piece]], source: Source) -> Part:
    if not run:
        return ""
    first = next((token for token, _ in run if (token.text or "").strip()), run[0][0])
    blank = first.raw[: len(first.raw) - len(first.raw.lstrip())]
    segment = source.segment([x for _, x in run], first.line + blank.count("\n"), ANY_SPACE)
    as_read = [token.raw if isinstance(piece, str) else piece.content for token, piece in run]
    return lambda: joined(_parts(segment) if segment.is_changed else as_read)


def _parts(segment: Segment) -> Iterator[Part]:
    for piece in segment.translated:
        yield html.escape(piece, quote=False) if isinstance(piece, str) else piece.content


def _base_language(tag: str) -> str:
    """Returns the language of a language tag, without its script and region."""
    return tag.lower().replace("_", "-").partition("-")[0]
