"""Reads inline Markdown as text and marks. A mark's content is its own Markdown, still masked."""

import dataclasses
import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.helpers import parseLinkLabel
from mdit_py_plugins.dollarmath import dollarmath_plugin

from t2t_keras.documents import templates
from t2t_keras.documents.html_text import attribute_edits
from t2t_keras.documents.html_tokens import INLINE, tokens_of
from t2t_keras.documents.markdown_masks import ATTRIBUTES, MASKED, NEWLINE, unmasked
from t2t_keras.documents.segments import Mark, Part, Piece, joined, partners, spliced
from t2t_keras.documents.source import Source

_RECORDED = ("backticks", "link", "image", "autolink", "math_inline", "footnote_ref")
# A link whose label is defined elsewhere, as by MkDocs' autorefs or in an included file.
# Python-Markdown also allows a space before the label.
_FULL_REFERENCE = re.compile(
    r"!?\[(?:[^\[\]]|\[[^\[\]]*+\])++\](?P<space>\s?)\[(?P<label>[^\[\]]*+)\](?![\[(])"
)
_IN_TEXT = re.compile(rf"({MASKED})|(==|\^\^)(\w[^=^\udd00-\udd7f]*+)(?<! )\2")
_FOOTNOTE = re.compile(r"\[\^[^\s\[\]]++\](?!\()")
_JSX_TAG = re.compile(r"<(/?)([\w.:-]*)[\s\S]*?(/?)>")


class Spelled(str):
    """Holds text that Markdown writes as `raw`: an escape, a character reference or a line end."""

    __slots__ = ("raw",)
    raw: str


@dataclasses.dataclass(frozen=True)
class Context:
    """Holds what reading a paragraph needs to know about its page."""

    source: Source
    is_mdx: bool
    links: dict[str, Any]


def pieces_of(content: str, line: int, context: Context, alt: Callable[[str], Part]) -> list[Piece]:
    """Splits masked inline Markdown. `alt` gives the part to write for an image's description."""
    tokens = _parser().parseInline(content, context.links)[0].children or ()
    has_pair = bool(re.search(r"\{\{[<%]\s*/", unmasked(content)))
    pieces = _with_code_whole(list(_pieces(tokens, line, context, alt, has_pair)))
    return list(_with_lines_kept(_with_attributes_joined(pieces, context.is_mdx)))


def as_read(pieces: Iterable[Piece]) -> str:
    """Writes pieces as the source had them."""
    return joined(x.content if isinstance(x, Mark) else getattr(x, "raw", x) for x in pieces)


def is_attribute_list(piece: Piece) -> bool:
    code = (
        unmasked(piece.content)
        if isinstance(piece, Mark) and isinstance(piece.content, str)
        else ""
    )
    return bool(re.fullmatch(rf"{ATTRIBUTES}|\{{/\* *#.*\*/\}}", code))


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": True, "maxNesting": 20}).disable("text_join")
    parser.inline.ruler.before("link", "footnote_ref", _footnote_ref)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    parser.normalizeLink = parser.normalizeLinkText = str  # type: ignore[assignment]
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    ruler = parser.inline.ruler
    for name, rule in list(zip(ruler.get_active_rules(), ruler.getRules(""), strict=True)):
        if name in (*_RECORDED, "newline", "escape"):
            linking = functools.partial(_linking, rule) if name in ("link", "image") else rule
            ruler.at(name, functools.partial(_recording, linking))
    return parser


def _footnote_ref(state: Any, is_trial: bool) -> bool:
    """Reads a footnote's reference. The plugin's own rule takes quadratic time."""
    if found := _FOOTNOTE.match(state.src, state.pos, state.posMax):
        if not is_trial:
            state.push("footnote_ref", "", 0)
        state.pos = found.end()
    return bool(found)


class _AnyLabel(dict[str, Any]):
    def get(self, *_: Any) -> Any:
        return {"href": "", "title": ""}


def _linking(rule: Any, state: Any, is_trial: bool) -> bool:
    """Runs the rule for links or images, and accepts `[text][label]` whatever the label is."""
    if rule(state, is_trial):
        return True
    if is_trial or not (found := _FULL_REFERENCE.match(state.src, state.pos, state.posMax)):
        return False
    text, env, at = state.src, state.env, found.start("space")
    if found["space"]:
        if normalizeReference(found["label"]) not in env.get("references", ()):
            return False
        state.src = f"{text[:at]}[ {text[at + 2 :]}"
    state.env = {**env, "references": _AnyLabel()}
    is_link: bool = rule(state, is_trial)
    state.src, state.env = text, env
    return is_link


def _recording(rule: Any, state: Any, is_trial: bool) -> bool:
    """Runs a rule, and records the token's original characters, or a link's closing part."""
    start, count = state.pos, len(state.tokens)
    if not rule(state, is_trial):
        return False
    if len(state.tokens) > count:
        token, raw = state.tokens[-1], state.src[start : state.pos]
        if token.type in ("link_close", "image") and raw[0] != "<":
            bracket = state.src.index("[", start)
            end = parseLinkLabel(state, bracket)
            raw = state.src[end : state.pos]
            if raw in ("]", "][]"):  # The text was its label, and is about to change.
                raw = f"][{state.src[bracket + 1 : end]}]"
        token.meta = {**token.meta, "raw": raw}
    return True


def _pieces(
    tokens: Iterable[Any], line: int, context: Context, alt: Callable[[str], Part], has_pair: bool
) -> Iterator[Piece]:
    waiting = iter(tokens)
    for token in waiting:
        raw = token.meta.get("raw", "")
        if token.type == "text":
            yield from filter(None, _text(token.content, context.is_mdx, has_pair))
        elif token.type in ("text_special", "softbreak"):
            spelled = Spelled(token.content or " ")
            spelled.raw = token.markup or "\n"
            yield spelled
        elif token.type == "hardbreak":
            yield Mark("\\\n" if raw[0] == "\\" else "  \n", "break")
        elif token.type == "image":
            yield Mark(functools.partial(joined, ["![", alt(token.content), raw]))
        elif token.markup == "autolink":
            _, closing = next(waiting), next(waiting)
            yield Mark(closing.meta["raw"], "word")
        elif token.type == "html_inline":
            yield _html(token.content, line, context.source)
        elif token.nesting > 0:
            yield Mark(token.markup or "[", opens=token.tag)
        elif token.nesting < 0:
            yield Mark(token.markup or raw, closes=token.tag)
        else:
            yield Mark(raw, "tag" if token.type == "footnote_ref" else "word")


def _text(text: str, is_mdx: bool, has_pair: bool) -> Iterator[Piece]:
    """Splits text at its masked code, and at ==highlighted== or ^^underlined^^ words."""
    done = 0
    for found in _IN_TEXT.finditer(text):
        yield text[done : found.start()]
        code, delimiter, words = found.groups()
        if code:
            yield _code(code, is_mdx, has_pair)
        else:
            yield from (Mark(delimiter, opens=delimiter), words, Mark(delimiter, closes=delimiter))
        done = found.end()
    yield text[done:]


def _code(code: str, is_mdx: bool, has_pair: bool) -> Mark:
    """Returns the mark for masked code. With `has_pair`, shortcodes enclose a part of the text."""
    raw = unmasked(code)
    if is_mdx and (tag := _JSX_TAG.fullmatch(raw)) and not re.search(r".</\w+>\Z", raw):
        is_closing, name, is_void = tag.groups()
        if name == "br" or (name.islower() and name not in INLINE):
            return Mark(code, "break")
        if is_void or raw.startswith("<!"):
            return Mark(code, "word" if name[:1].isupper() else "tag")
        return Mark(code, closes=f"<{name}") if is_closing else Mark(code, opens=f"<{name}")
    if not is_mdx and re.fullmatch(templates.CODE, raw):
        is_paired = has_pair and raw.startswith(("{{<", "{{%"))
        return Mark(code, "break" if is_paired else templates.kind_of(raw))
    return Mark(code, "word")


def _html(content: str, line: int, source: Source) -> Mark:
    tag = tokens_of(unmasked(content.replace("\n", " ").replace(NEWLINE, " ")), line)[0]
    is_kept = tag.keeps_content or bool(tag.get("lang"))
    edits = [] if tag.translate is False or tag.get("lang") else attribute_edits(tag, source)
    kind: Any = "word" if is_kept else "break" if tag.name == "br" or tag.is_block else "tag"
    names = ("" if tag.is_void or not name else f"<{name}" for name in (tag.opens, tag.closes))

    def written() -> str:
        return content if (new := spliced(tag.raw, edits)) == tag.raw else new

    return Mark(written, kind, *names)


def _with_code_whole(pieces: list[Piece]) -> Iterator[Piece]:
    """Merges each HTML element that is kept, such as `<code>`, or is empty, into one mark."""
    pairs, waiting = partners(pieces), zip(pieces, [*pieces[1:], None], strict=False)
    for piece, following in waiting:
        is_opening = isinstance(piece, Mark) and piece.opens and piece in pairs
        if (
            is_opening
            and isinstance(piece, Mark)
            and (piece.kind == "word" or following is pairs[piece])
        ):
            is_inside = functools.partial(operator.is_not, pairs[piece])
            inside = itertools.takewhile(is_inside, (each for each, _ in waiting))
            yield Mark(functools.partial(as_read, [piece, *inside, pairs[piece]]), piece.kind)
        else:
            yield piece


def _with_attributes_joined(pieces: Iterable[Piece], is_mdx: bool) -> list[Piece]:
    """Joins each attribute list to the link, image or emphasis that it follows."""
    result: list[Piece] = []
    for piece in pieces:
        last = result[-1] if result else ""
        if isinstance(last, Mark) and not last.opens and not is_mdx and is_attribute_list(piece):
            content = functools.partial(as_read, [last, piece])
            result[-1] = dataclasses.replace(last, content=content)
        else:
            result.append(piece)
    return result


def _with_lines_kept(pieces: list[Piece]) -> Iterator[Piece]:
    """Keeps each line end that is beside a break, or between two tags."""
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        marks = [each for each in (before, after) if isinstance(each, Mark)]
        is_between_tags = len(marks) == 2 and marks[0].closes[:1] == marks[1].opens[:1] == "<"
        is_kept = is_between_tags or any(mark.kind == "break" for mark in marks)
        yield Mark("\n", "break") if is_kept and getattr(piece, "raw", "") == "\n" else piece
