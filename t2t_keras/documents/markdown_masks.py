"""Hides from the Markdown parser what is not Markdown: template code, wiki links, JSX and the like.

Each ASCII character of such code becomes a lone surrogate, which no decoded text contains. The
parser then sees one ordinary word, and every offset in the text stays valid.
"""

import bisect
import re
from collections.abc import Sequence

from t2t_keras.documents import templates

_INSIDE, _FIRST, _LAST = 0xDC00, 0xDD00, 0xDE00
_MASKING = {point: _INSIDE + point for point in range(128)}
_UNMASKING = {base + point: point for base in (_INSIDE, _FIRST, _LAST) for point in range(128)}
MASKED = "[\udd00-\udd7f][^\ude00-\ude7f]*+[\ude00-\ude7f]"
NEWLINE = chr(_MASKING[ord("\n")])

# An attribute list, as in kramdown's {: .warning } and Pandoc's {#intro width=5}.
ATTRIBUTES = r"\{(?::|[ \t]*+(?:[.#]\w|[\w-]++=))[^{}\n]*+\}"
_SPAN = r"(?P<ticks>`++)(?:(?:[^`\n]|\n(?![ \t>]*+\n)|(?!(?P=ticks)(?!`))`++)*+(?P=ticks))?"
_IN_BOTH = (
    r"!?\[\[[^\[\]\n]++\]\](?![(\[])"  # A wiki link, whose text names its page.
    r"|\+\+[\w-]++(?:\+[\w-]++)*+\+\+"  # Keys, such as ++ctrl+c++.
    r"|\\\((?=[^\n()]*[\\^_=][^)])(?:(?!\\\().)+?\\\)"  # Formulas, from here on.
    r"|\$\$(?:[ \t]*+\n(?:(?!\$\$|```)[\s\S])*+|(?:(?!\$\$|\n\n|`)[\s\S])++)\$\$"
    r"|\\\[\n(?:(?!\\[\[\]]|\n\n)[\s\S])*+\\\]"
    r"|\\begin\{(?:(?!\\begin\{|\\end\{|\n\n)[\s\S])*+\\end\{[\w*]+\}"
)
_IN_MARKDOWN = rf"{templates.CODE}|\{{[\w:-]+\}}`[^`\n]++`|{ATTRIBUTES}"
_JSX_CODE = "<(?:code|kbd|pre|script|style|Code|CodeBlock)[ >]"
_IN_MDX = (
    r"<!--(?:(?!<!--)[\s\S])*?-->"
    rf"|{_JSX_CODE}(?:(?!{_JSX_CODE}|/>)[\s\S])*?</(?:code|kbd|pre|script|style|Code|CodeBlock)>"
)
_MARKDOWN = re.compile(rf"(?P<code>{_IN_BOTH}|{_IN_MARKDOWN})|\\.|{_SPAN}")
_MDX = re.compile(
    rf"(?P<code>{_IN_BOTH}|{_IN_MDX})|\\.|{_SPAN}|(?P<script>\{{|<(?=[\w/>])(?!\d))"
    r"|(?<![^\n]\n)(?m:^)(?P<module>import|export)(?=[ {*])"
)
_JAVASCRIPT = re.compile(
    r"""(?<!\w)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|`(?:[^`\\]|\\[\s\S])*+`"""
    r"|/\*(?:(?!/\*)[\s\S])*?\*/|(?<!\S)//.*|[{}]|\n[ \t]*+(?=\n)|\Z"
)
_IN_JSX_TAG = re.compile(r""""[^"]*+"|'[^']*+'|[{>]""")


class UnclosedError(ValueError):
    """Says that the JSX tag or the expression at the offset `args[0]` has no end."""


def masked(text: str, is_mdx: bool, fences: Sequence[tuple[int, int]] = ()) -> str:
    """Masks the code in `text`, except in code spans and in the sorted spans `fences`."""
    parts, done, at = [], 0, 0
    while found := (_MDX if is_mdx else _MARKDOWN).search(text, at):
        start, at = found.span()
        fence = bisect.bisect_right(fences, start, key=lambda span: span[0]) - 1
        if fence >= 0 and start < fences[fence][1]:
            at = fences[fence][1]
            continue
        if found["code"]:
            new = _as_word(found[0])
        elif is_mdx and found["script"]:
            at = _end_of_tag(text, start) if found[0] == "<" else _end_of_script(text, start)
            new = _as_word(text[start:at])
        elif is_mdx and found["module"]:
            at = _end_of_script(text, start)
            new = blanked(text[start:at])
        else:  # Some dialects allow a bar in a table cell's code.
            is_one_line = found["ticks"] and "\n" not in found[0]
            new = found[0].replace("|", "|".translate(_MASKING)) if is_one_line else found[0]
        parts += [text[done:start], new]
        done = at
    return "".join([*parts, text[done:]])


def unmasked(text: str) -> str:
    return text.translate(_UNMASKING)


def blanked(text: str) -> str:
    return re.sub(".", " ", text)


def _as_word(code: str) -> str:
    first, last = chr(_FIRST + ord(code[0])), chr(_LAST + ord(code[-1]))
    return first + code[1:-1].translate(_MASKING) + last


def _end_of_script(text: str, start: int) -> int:
    """Returns the end of the expression in braces, or of the import or export, at `start`."""
    depth, is_expression = 0, text[start] == "{"
    for found in _JAVASCRIPT.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if depth <= 0 and (found[0] == "}" if is_expression else not found[0].strip()):
            return found.end()
    raise UnclosedError(start)


def _end_of_tag(text: str, start: int) -> int:
    at = start
    while found := _IN_JSX_TAG.search(text, at):
        if found[0] == ">":
            return found.end()
        at = _end_of_script(text, found.start()) if found[0] == "{" else found.end()
    raise UnclosedError(start)
