"""Translates Markdown: CommonMark with tables, footnotes, formulas and front matter.

Each paragraph, heading and cell is replaced in place, so that everything else is written back
exactly.
"""

import functools
import itertools
import re
import warnings
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from t2t_keras.documents import html
from t2t_keras.documents.markdown_inline import Inline, Place, record_raw
from t2t_keras.documents.segments import Part, joined
from t2t_keras.documents.source import Source, Writer

# A line that opens an alert or an admonition, or is a template's statement.
_DIRECTIVE = re.compile(r"(?:\[!\w+\]|(?::::|!!!|\?\?\?).*|\{%.*%\}|\{\{[<%].*\}\})\s*")
_TOML_FRONT_MATTER = re.compile(r"\A\+\+\+(\n.*?\n)\+\+\+$", re.DOTALL | re.MULTILINE)
_TASK = re.compile(r"\[[ xX]\] +")


def read(source: Source) -> Writer:
    page, quotes = _Page(source), 0
    tokens = _parser().parse(_TOML_FRONT_MATTER.sub(r"---\1---", page.text), page.links)
    for at, token in enumerate(tokens):
        quotes += token.nesting * token.type.startswith("blockquote")
        if token.type == "html_block":
            page.add_html(token, is_quoted=quotes > 0)
        elif token.type == "inline" and token.content:
            page.add_inline(token, block=tokens[at - 1].tag)
    return lambda: page.written().encode()


def structure(source: Source) -> list[str]:
    return [token.type for token in _parser().parse(source.text)]


class _Page:
    """Replaces a page's blocks in place.

    The parser gives a block's lines but not its columns, so this class searches for them.
    """

    def __init__(self, source: Source) -> None:
        self._source, self.text = source, source.text
        self._starts = [0, *itertools.accumulate(len(x) + 1 for x in self.text.split("\n"))]
        self.links: dict[str, Any] = {}
        self._parts: list[Part] = []
        self._done = 0

    def add_inline(self, token: Any, block: str) -> None:
        text, starts, first = self.text, self._starts, token.map[0]
        task = _TASK.match(token.content) if block == "p" else None
        content = token.content[task.end() if task else 0 :]
        lines = [line.strip() for line in content.split("\n")]
        if block in ("td", "th"):
            lines = [content.replace("|", "\\|")]
            places = [text.index(lines[0], max(self._done, starts[first]))]
        else:
            places = [text.rindex(x, starts[n], starts[n + 1]) for n, x in enumerate(lines, first)]
        start, end = places[0], places[-1] + len(lines[-1])
        margin = text[starts[first + 1] : places[1]] if lines[1:] else ""
        place = Place(block, first + 1, text[start:end], margin)
        self._replace(
            start, end, Inline(content, place, _parser(), self.links, self._source).written
        )

    def add_html(self, token: Any, is_quoted: bool) -> None:
        first, last = token.map
        if is_quoted and last > first + 1:
            problem = "HTML of several lines inside a quotation is left untranslated"
            warnings.warn(str(self._source.fault(first + 1, problem)), stacklevel=1)
            return
        start, end = self.text.index("<", self._starts[first]), self._starts[last] - 1
        self._replace(start, end, *html.parts_of(self.text[start:end], first + 1, self._source))

    def _replace(self, start: int, end: int, *parts: Part) -> None:
        self._parts += [self.text[self._done : start], *parts]
        self._done = end

    def written(self) -> str:
        return joined([*self._parts, self.text[self._done :]])


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": True}).use(front_matter_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    parser.block.ruler.before("paragraph", "directive", _directive, {"alt": ["paragraph"]})
    record_raw(parser)
    return parser


def _directive(state: Any, line: int, last: int, is_trial: bool) -> bool:
    """Skips a line that matches `_DIRECTIVE`. This is a block rule for markdown-it."""
    if not _DIRECTIVE.fullmatch(
        state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line]
    ):
        return False
    if not is_trial:
        state.line = line + 1
    return True
