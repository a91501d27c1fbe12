"""Translates Markdown and MDX, by replacing each paragraph, heading and cell where it stands."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from t2t_keras.documents.html_text import Fragment
from t2t_keras.documents.html_tokens import ends_of, tokens_of
from t2t_keras.documents.markdown_anchors import fragments_in, lost_anchors
from t2t_keras.documents.markdown_blocks import DIRECTIVE, MAX_DEPTH, block_parser
from t2t_keras.documents.markdown_inline import Inline, Place
from t2t_keras.documents.markdown_masks import UnclosedError, blanked, masked
from t2t_keras.documents.markdown_pieces import Context
from t2t_keras.documents.segments import Edit, spliced
from t2t_keras.documents.source import Source, Writer

_Span = tuple[int, int]
# Front matter in YAML, TOML or JSON, or MultiMarkdown's, which has no delimiters.
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*$|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+[ \t]*$"
    r'|\{\n[ \t]*"(?:.*\n)*?\}$'
    r"|(?i:title|summary|description|authors?|date|template|tags|slug|toc_depth):.*"
    r"(?:\n(?:[\w-]+:|    ).*)*+(?=\n\n|\n?\Z)",
    re.MULTILINE,
)
# The start of a paragraph that stays as it is: a task's box, or a callout's kind.
_LEAD = re.compile(
    r"\[[ xX]\][ \t]+|(?:[?!] )?"
    r"(?:NOTE|TIP|INFO|HINT|NEW|EXAMPLE|WARNING|CAUTION|DANGER|IMPORTANT|BUG|QUESTION|TODO):\s+"
)
# CommonMark reads such a line as more of the paragraph, but in other dialects it starts a block.
_MARKER = re.compile(r"(?:[-*+:]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\][ \t]+)?")
_CELL = re.compile(r"(?:[^|\\]|\\\|?)++")
_CONTAINERS = ("blockquote", "list_item", "admonition", "definition", "footnote_reference")


def read(source: Source) -> Writer:
    page = _Page(source)
    return lambda: source.spliced([*page.anchors(), *page.edits])


def structure(source: Source) -> list[tuple[str, str]]:
    _, tokens = _parsed(source, {})
    return [(token.type, token.tag) for token in tokens]


def _is_mdx(source: Source) -> bool:
    return source.name.lower().endswith(".mdx")


def _parsed(source: Source, links: dict[str, Any]) -> tuple[str, list[Any]]:
    """Returns the masked text and its block tokens, and collects the link definitions."""
    text, parser = source.text, block_parser(_is_mdx(source))
    if front := _FRONT_MATTER.match(text):
        text = blanked(front[0]) + text[front.end() :]
    starts = [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens = parser.parse(text, {}) if "```" in text or "~~~" in text else []
    fences = [
        (starts[x.map[0]], starts[x.map[1]] - 1) for x in tokens if x.type == "fence" and x.map
    ]
    try:
        text = masked(text, _is_mdx(source), fences)
    except UnclosedError as error:
        problem = "a tag or a brace is never closed; close it, or put a backslash before it"
        raise source.fault(source.line_at(error.args[0]), problem) from None
    tokens, depth, line = parser.parse(text, links), 0, 1
    for token in tokens:
        depth += token.nesting * token.type.startswith(_CONTAINERS)
        line = token.map[0] + 1 if token.map else line
        if depth > MAX_DEPTH:
            problem = f"lists or quotations are nested over {MAX_DEPTH} deep; flatten them"
            raise source.fault(line, problem)
    return text, tokens


class _Page:
    """Holds the edits that translate a page."""

    def __init__(self, source: Source) -> None:
        self._source, self._context = source, Context(source, _is_mdx(source), {})
        self._text, tokens = _parsed(source, self._context.links)
        self._headings: list[tuple[_Span, Inline]] = []
        self.edits: list[Edit] = []
        kept = self._kept_spans([x.meta["rows"] for x in tokens if x.type == "html_block"])
        for at, token in enumerate(tokens):
            rows = token.meta.get("rows")
            if not rows or bisect.bisect_left(kept, rows[0][0]) % 2:
                continue
            if token.type == "html_block":
                self._add_html(rows)
            elif token.type == "table_open":
                self._add_cells([rows[0], *rows[2:]])
            elif token.type == "heading_open":
                self._add_heading(rows, tokens[at + 1].content)
            elif token.type == "paragraph_open":
                following = (tokens[n] for n in range(at + 3, len(tokens)))
                self._add_paragraph(rows, next((x for x in following if x.nesting >= 0), None))
            else:
                self._add(rows, "title")

    def anchors(self) -> Iterator[Edit]:
        """Yields the edits that give each translated heading the anchors that links to it use."""
        before, after = ([x.title(new) for _, x in self._headings] for new in (False, True))
        lost = lost_anchors(before, after, self._fragments)
        for ((start, end), heading), anchors in zip(self._headings, lost, strict=True):
            if heading.has_id:
                continue
            if len(anchors) == 1 and self._takes_ids and not heading.has_attributes:
                yield Edit(end, end, f" {{#{anchors[0]}}}")
            elif anchors:
                yield Edit(start, start, "".join(f'<a id="{each}"></a>' for each in anchors))

    @functools.cached_property
    def _fragments(self) -> set[str]:
        return fragments_in(self._source.text) | self._source.site.fragments

    @functools.cached_property
    def _takes_ids(self) -> bool:
        """Whether the page is for a tool that reads `{#id}`. Hugo needs that, as it drops HTML."""
        is_hugo = self._source.site.is_hugo or self._source.text.startswith("+++")
        return not self._context.is_mdx and (is_hugo or any(x.has_id for _, x in self._headings))

    def _kept_spans(self, blocks: list[list[_Span]]) -> list[int]:
        """Lists where Markdown between HTML tags such as `<div translate="no">` starts and ends."""
        placed = [
            (rows[0][0], token)
            for rows in blocks
            for token in tokens_of(self._source.text[rows[0][0] : rows[-1][1]], 1)
        ]
        edges = [-1]
        for first, end in sorted(ends_of([token for _, token in placed]).items()):
            (start, opening), (stop, closing) = placed[first], placed[end - 1]
            if (
                opening.keeps_content
                and closing.closes == opening.opens
                and edges[-1] <= start < stop
            ):
                edges += [start, stop]
        return edges[1:]

    def _add_heading(self, rows: list[_Span], content: str) -> None:
        if len(rows) > 1:
            rows = rows[:-1]
        else:
            after_hashes = rows[0][1] - len(self._text[slice(*rows[0])].lstrip("#"))
            start = self._text.index(content, after_hashes)
            rows = [(start, start + len(content))]
        if added := self._add(rows, "heading"):
            self._headings.append(added)

    def _add_cells(self, rows: list[_Span]) -> None:
        for row in rows:
            for cell in _CELL.finditer(self._text, *row):
                self._add([cell.span()], "cell")

    def _add_paragraph(self, rows: list[_Span], following: Any) -> None:
        """Adds a paragraph, in which each line that has a meaning of its own stays a line."""
        text, group = self._text, list[_Span]()
        is_defined = following is not None and following.type == "definition_open"
        term_column = self._column(following.meta["start"]) if is_defined else -1
        for start, end in rows:
            is_row = text.startswith("|", start) and text[start + 1 : end].rstrip().endswith("|")
            is_directive = DIRECTIVE.fullmatch(text, start, end)
            marker = _MARKER.match(text, start, end) if start != rows[0][0] else None
            if is_row or is_directive or marker or self._column(start) <= term_column:
                self._add(group, "paragraph")
                group = []
            if is_row:
                self._add_cells([(start, end)])
            elif not is_directive:
                lead = marker or (None if group else _LEAD.match(text, start, end + 1))
                start = lead.end() if lead else start
                group += [(start, end)] * (start < end)
        self._add(group, "paragraph")

    def _column(self, offset: int) -> int:
        return offset - self._text.rfind("\n", 0, offset) - 1

    def _add(self, rows: list[_Span], block: str) -> tuple[_Span, Inline] | None:
        whole = "\n".join(self._text[start:end] for start, end in rows)
        if not (content := whole.strip(" \t")):
            return None
        start = rows[0][0] + len(whole) - len(whole.lstrip(" \t"))
        end = rows[-1][1] - len(whole) + len(whole.rstrip(" \t"))
        margin = self._text[rows[0][1] + 1 : rows[1][0]] if rows[1:] else ""
        place = Place(block, self._source.line_at(start), self._source.text[start:end], margin)
        inline = Inline(content, place, self._context)
        self.edits.append(Edit(start, end, inline.written))
        return (start, end), inline

    def _add_html(self, rows: list[_Span]) -> None:
        text, start, end = self._source.text, rows[0][0], rows[-1][1]
        margins = [text[last + 1 : first] for (_, last), (first, _) in itertools.pairwise(rows)]
        # A quotation's markers are taken out for the HTML parser, and put back afterwards.
        shared = itertools.takewhile(lambda x: len(set(x)) == 1, zip(*margins, strict=False))
        newline = "\n" + "".join(column[0] for column in shared).rstrip()
        content = text[start:end].replace(newline, "\n")
        edits = Fragment(tokens_of(content, self._source.line_at(start)), self._source, "").edits
        self.edits.append(Edit(start, end, lambda: spliced(content, edits).replace("\n", newline)))
