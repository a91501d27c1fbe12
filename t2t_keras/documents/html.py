"""Translates an HTML or XHTML page, and updates the language, direction and charset it declares."""

import re

from t2t_keras.documents import templates
from t2t_keras.documents.html_text import Fragment
from t2t_keras.documents.html_tokens import Token, tokens_of
from t2t_keras.documents.segments import Edit
from t2t_keras.documents.source import XML_ENCODING, Source, Writer
from t2t_keras.text.languages import likely_script

_RIGHT_TO_LEFT = ("Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa")
_CHARSET = re.compile(r"""(?i)<meta\b[^<>]*?charset\s*=\s*["']?([\w.:-]+)""")
_LANGUAGES = ("lang", "xml:lang")


def read(source: Source) -> Writer:
    source = source.in_declared_encoding(XML_ENCODING, _CHARSET)
    tokens = tokens_of(source.text, 1)
    if tokens and tokens[-1].kind == "other" and re.match(r"<(?!.*>\Z)", tokens[-1].raw, re.DOTALL):
        problem = "a tag or a comment is never closed, so the rest of the page is not translated"
        source.warn(str(source.fault(tokens[-1].line, problem)))
    root = next((token for token in tokens if token.opens == "html"), None)
    if root and not source.choose_target():
        source.warn(f"{source.name} is left with no lang; give --target_lang")
    own = root and (root.get("lang") or root.get("xml:lang"))
    fragment = Fragment(tokens, source, None if not own or _is_code(own) else own)
    languages = {x.start: found for x in fragment.open_tags if (found := _language(x, source))}

    def written() -> bytes:
        is_translated = source.is_translated
        fragment.attributes = languages if is_translated else {}
        output = source.spliced(fragment.edits)
        if output.isascii() or (not is_translated and source.is_utf8):
            return output
        return _declaring_utf8(source, output)

    return written


def structure(source: Source) -> tuple[list[str], list[str]]:
    """Lists the blocks in order, and sorts the inline tags and code, since those may move."""
    tokens = [x for x in tokens_of(source.text, 1) if x.kind != "text" and x.opens != "meta"]
    names = [(x.is_block, x.raw if x.kind == "code" else f"{x.opens}/{x.closes}") for x in tokens]
    blocks = [name for is_block, name in names if is_block and not name.startswith("<?xml")]
    return blocks, sorted(name for is_block, name in names if not is_block)


def _is_code(value: str) -> bool:
    return bool(re.search(templates.CODE, value))


def _language(token: Token, source: Source) -> dict[str, str]:
    """Returns the attributes that tell a translated element's language and direction."""
    names = [x for x in _LANGUAGES if x in token.attributes]
    is_root, direction = token.opens == "html", token.get("dir").lower()
    if not (names or is_root or direction) or any(_is_code(token.get(x)) for x in names):
        return {}
    target = source.choose_target() or ""
    changes = dict.fromkeys(names or ["lang"] * bool(is_root and target), target)
    wanted = "rtl" if likely_script(target) in _RIGHT_TO_LEFT else "ltr"
    has_direction = token.is_block and direction in ("ltr", "rtl")
    if target and (has_direction or (is_root and not direction and wanted == "rtl")):
        changes["dir"] = wanted
    return changes


def _declaring_utf8(source: Source, output: bytes) -> bytes:
    """Makes a page say that it is UTF-8, since a browser would otherwise garble its new letters."""
    page = Source(source.name, output)
    tokens = tokens_of(page.text, 1)
    declarations = [
        (token.start, found)
        for token in tokens
        if token.opens == "meta" or not token.start
        if (found := _CHARSET.match(token.raw) or XML_ENCODING.match(token.raw))
    ]
    edits = [
        Edit(start + found.start(1), start + found.end(1), "utf-8")
        for start, found in declarations
        if found[1].lower() != "utf-8"
    ]
    # A page that had other letters than ASCII's without saying so gets its charset from the server.
    is_known = (source.is_utf8 and not source.content.isascii()) or page.text.startswith("<?xml")
    if not declarations and not is_known:
        if head := next((x for x in tokens if x.opens == "head" and not x.is_void), None):
            edits.append(Edit(head.end, head.end, '<meta charset="utf-8"/>'))
        elif any(token.opens == "html" for token in tokens):
            problem = "has no <head> that could declare its charset; serve it as UTF-8"
            source.warn(f"{source.name} {problem}")
    return page.spliced(edits)
