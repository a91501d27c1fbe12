"""Recognises the code of template languages, such as Jinja, Liquid, Hugo, Handlebars, ERB and PHP.

No pattern reads past the next opening delimiter of its kind, which keeps every search linear.
"""

import re
from typing import Literal


def _between(opening: str, closing: str, never: str = "(?!)") -> str:
    return rf"{opening}(?:(?!{opening}|{never})[\s\S])*?{closing}"


# The content of these paired tags and shortcodes is not prose.
_VERBATIM = (
    r"(?:highlight|code(?!tab|group)[\w-]*|[\w-]{1,20}code|comment|output|funcsig|mermaid|math|katex"
    r"|chart|javascript|schema|stylesheet)(?![\w-])"
)
_VERBATIM_BLOCK = _between(
    rf"(?:\{{%-?|\{{\{{[<%])\s*+{_VERBATIM}",
    rf"(?:\{{%-?\s*+end{_VERBATIM}\s*-?%\}}|\{{\{{[<%]\s*+/\s*{_VERBATIM}\s*[>%]\}}\}})",
    never=r"/[>%]\}\}",
)
# Prose about templates has delimiters that do not belong together.
_APART = r"\n[ \t]*+(?:\n|```)|</(?:code|pre|span|tt|kbd|samp)>"
_BRACES = r"\{(?:(?!</)[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*+\})*+\})*+\}"
_KINDS = (
    _VERBATIM_BLOCK,
    _between(r"\{\{-? ?/\*", r"\*/ ?-?\}\}"),
    _between(r"\{\{!--", r"--\}\}"),
    rf"\{{{_BRACES}\}}",
    _between(r"\{\{", r"\}\}", _APART),
    _between(r"\{%", r"%\}", _APART),
    _between(r"\{#(?![\w-]++[^#{}\n]*+\})", r"#\}"),
    _between("<%", "%>"),
    _between(r"<\?", r"\?>"),
    rf"\${_BRACES}",
)
CODE = f"(?=[{{<$])(?:{'|'.join(_KINDS)})"
_PRINTS = re.compile(
    r"\$\{|<%[=-]|<\?(?:=|php\s+(?:echo|print)\b)|\{%-?\s*(?:trans|translate|url|link|post_url|now)\s"
    r"|\{\{(?![-~<%]?\s*(?:[#/^!]|(?:if|else|end|range|with|define|block)\b|\$\w+\s*:?=))"
)


def kind_of(code: str) -> Literal["word", "break"]:
    """Returns `word` for code that prints a value, and `break` for a statement or a comment."""
    return "word" if _PRINTS.match(code) and not re.fullmatch(_VERBATIM_BLOCK, code) else "break"
