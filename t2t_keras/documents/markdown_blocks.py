"""Parses the blocks of Markdown, with those that MkDocs, Hugo, Jekyll and Docusaurus add.

A token that holds text has `meta["rows"]`, the span of each of its lines after the margin.
"""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

from t2t_keras.documents.markdown_masks import MASKED

MAX_DEPTH = 100
_WITH_ROWS = ("table", "html_block", "heading", "lheading", "paragraph")
# An admonition or a tab, whose content is indented: !!! note "Title".
_ADMONITION = re.compile(
    r"""(?:!!!|\?\?\?\+?)(?: ?[\w-]+(?: +[\w-]+)*+)? *(?:"(?P<title>.*)"|(?<=[\w ])[^"]*)[ \t]*"""
    r"""|===[+!]* +"(?P<tab>.*)"[ \t]*"""
)
_DEFINITION = re.compile(r":[ \t]+(?=\S)")
_IN_SENTENCE = "[\udd5b\udd21\udd2b]|\udd5c\udc28"  # A masked [[, ![[, ++ or \(.
# A line that is no part of a paragraph. Only its title is translated.
DIRECTIVE = re.compile(
    rf"(?:(?!{_IN_SENTENCE}){MASKED}[ \t]*)++"
    r"|(?:\[!\w+\][-+]?|:{3,}(?:[\w-]+|(?= ) +(?:tip|info|note|warning|danger|details)))"
    rf"(?:\[(?P<label>.*)\](?:{MASKED})?| +(?P<title>[^\udd00-\udd7f].*)|{MASKED})?[ \t]*"
    r"|/{3,} *(?!html)[\w-]+ *\| *(?P<heading>.*)"
    r"|:{3,}.*|/{3,}(?: .*)?|\[(?:TOC|toc)\] *|\*\[[^\]]+\] ?:.*|;?-+8<-+.*|\([\w.-]+\)= *"
    r"|<\w+ [^<>]*\bmarkdown\b[^<>]*>[ \t]*"
)
_OPTION = re.compile(r"[ \t]+[\w-]+:(?: .*)?|[ \t]+- .*|:[\w-]+:.*")
_SNIPPETS = re.compile(r"-+8<-+ *")


@functools.cache
def block_parser(is_mdx: bool) -> MarkdownIt:
    """Returns a parser of blocks alone. It must be given masked text."""
    markdown = MarkdownIt("js-default", {"html": True, "maxNesting": 2 * MAX_DEPTH + 10})
    markdown.use(footnote_plugin, inline=False, move_to_end=False)
    markdown.disable(["inline", *["code", "html_block"] * is_mdx])
    markdown.normalizeLink = str  # type: ignore[assignment]
    ruler = markdown.block.ruler
    for name, rule in list(zip(ruler.get_active_rules(), ruler.getRules(""), strict=True)):
        if name in _WITH_ROWS:
            chains = [
                x for x in ("paragraph", "reference", "blockquote") if rule in ruler.getRules(x)
            ]
            ruler.at(name, functools.partial(_recording_rows, rule), {"alt": chains})
    for rule in (_admonition, _definition, _directive):
        ruler.before("fence", rule.__name__, rule, {"alt": ["paragraph", "reference"]})
    return markdown


def _row(state: Any, line: int) -> tuple[int, int]:
    return state.bMarks[line] + state.tShift[line], state.eMarks[line]


def _recording_rows(rule: Any, state: Any, line: int, last: int, is_trial: bool) -> bool:
    count = len(state.tokens)
    if not rule(state, line, last, is_trial):
        return False
    if not is_trial:
        state.tokens[count].meta["rows"] = [_row(state, n) for n in range(line, state.line)]
    return True


def _push(state: Any, name: str, nesting: int, found: re.Match[str]) -> None:
    """Adds a token, whose row is the title that `found` has in a named group, if any."""
    rows = [found.span(group) for group, title in found.groupdict().items() if title]
    state.push(name, "", nesting).meta["rows"] = rows


def _directive(state: Any, line: int, last: int, is_trial: bool) -> bool:
    found = DIRECTIVE.fullmatch(state.src, *_row(state, line))
    if found and not is_trial:
        _push(state, "directive", 0, found)
        state.line = line + 1
        # The lines below may be options, or the files that a block of snippets includes.
        has_options, is_list = found[0].startswith((":::", "///")), _SNIPPETS.fullmatch(found[0])
        while state.line < last and (has_options or is_list) and not state.isEmpty(state.line):
            start, end = _row(state, state.line)
            is_indented = state.sCount[state.line] > state.sCount[line]
            if not (is_list or _OPTION.fullmatch(state.src, start - is_indented, end)):
                break
            state.line += 1
    return bool(found)


def _admonition(state: Any, line: int, last: int, is_trial: bool) -> bool:
    found = _ADMONITION.fullmatch(state.src, *_row(state, line))
    if found and not is_trial:
        _push(state, "admonition_open", 1, found)
        _content(state, line + 1, last, state.sCount[line] + 4)
        state.push("admonition_close", "", -1)
    return bool(found)


def _definition(state: Any, line: int, last: int, is_trial: bool) -> bool:
    found = _DEFINITION.match(state.src, *_row(state, line))
    if found and not is_trial:
        shift, column = state.tShift[line], state.sCount[line]
        state.push("definition_open", "", 1).meta["start"] = found.start()
        state.tShift[line] += len(found[0])
        state.sCount[line] += min(len(found[0].expandtabs(4)), 4)
        _content(state, line, last, state.sCount[line])
        state.tShift[line], state.sCount[line] = shift, column
        state.push("definition_close", "", -1)
    return bool(found)


def _content(state: Any, line: int, last: int, indent: int) -> None:
    """Parses the blocks from `line` on, as far as they are indented by `indent`."""
    outer, state.blkIndent, state.line = state.blkIndent, indent, line
    state.md.block.tokenize(state, line, last)
    state.blkIndent = outer
