"""Turns the formatting of a paragraph's runs into marks.

Editors split runs anywhere, even inside words, so neighbours with the same formatting are joined.
The paragraph's base formatting needs no marks, and each other formatting gets a pair.
"""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from t2t_keras.documents.office_runs import Formatting, is_script
from t2t_keras.documents.segments import Mark, Part, Piece
from t2t_keras.documents.xml_spans import Element
from t2t_keras.text.patterns import UNSPACED, contains

# People align text with spaces, and underline them as blanks.
_GAP = re.compile(r"([ \xa0]{4,}|\t+)")
_LEAST_BASE_SHARE = 0.2
# These patterns match the symbols that `_symbol` gives for the characters of a paragraph.
_WORD = re.compile(r"[a0^s][a0^s.]*")
_ORDINAL, _NOTE = re.compile(r"0+s{1,3}"), re.compile(r"(?:a{3,})?([\^s]+)(?:a{3,})?")


class Text(NamedTuple):
    text: str
    run: Element
    formatting: Formatting = ()


class Code(NamedTuple):
    """Holds what a mark writes. After a mark with a `run`, text looks like that until it ends."""

    parts: Sequence[Part] = ()
    run: Element | None = None
    ends_run: bool = False
    texts: Sequence[Text] = ()


def with_formatting(content: list[Text | Piece]) -> tuple[Element | None, list[Piece]]:
    """Returns a run that has the base formatting, and the pieces with marks for all other."""
    content = list(_joined(content))
    if len(content) > 1:
        content = list(_joined(_with_whole_words(content)))
    if not (base := _base([each for each in content if isinstance(each, Text)])):
        return None, [each for each in content if not isinstance(each, Text)]
    for at, each in enumerate(content):
        if isinstance(each, Text) and each.text == " ":  # A space's own formatting hardly shows.
            before, after = content[at - 1], content[(at + 1) % len(content)]
            is_inside = _formatting(before) == _formatting(after)
            like = before if isinstance(before, Text) and is_inside else base
            content[at] = like._replace(text=" ")
    return base.run, [piece for each in _joined(content) for piece in _pieces(each, base)]


def _formatting(each: Text | Piece) -> Formatting | None:
    return each.formatting if isinstance(each, Text) else None


def _joined(content: Iterable[Text | Piece]) -> Iterator[Text | Piece]:
    for formatting, group in itertools.groupby(content, _formatting):
        alike: list[Any] = list(group)
        if formatting is None:
            yield from alike
        else:
            yield alike[0]._replace(text="".join(each.text for each in alike))


def _base(texts: list[Text]) -> Text | None:
    """Returns a text in the plainest of the formattings that have a fair share of the text."""
    sizes = collections.Counter[Formatting]()
    for each in texts:
        sizes[each.formatting] += len(each.text)
    least = min(_LEAST_BASE_SHARE * sizes.total(), max(sizes.values(), default=0))
    common = (each for each in texts if sizes[each.formatting] >= least)
    return min(common, key=lambda x: (len(x.formatting), -sizes[x.formatting]), default=None)


def _pieces(each: Text | Piece, base: Text) -> list[Piece]:
    if not isinstance(each, Text):
        return [each]
    pieces = [
        Mark(Code(texts=[each._replace(text=part)]), "break") if n % 2 else part
        for n, part in enumerate(_GAP.split(each.text))
        if part
    ]
    if each.formatting == base.formatting:
        return pieces
    name = "link" if any(x[0] == "a:hlinkClick" for x in each.formatting) else "run"
    return [Mark(Code(run=each.run), opens=name), *pieces, Mark(Code(ends_run=True), closes=name)]


def _with_whole_words(content: list[Text | Piece]) -> list[Text | Piece]:
    """Rearranges each word that has a mark, a superscript or a subscript inside it.

    Word alignment places marks around whole words, so it would lower all of H₂O.
    """
    atoms: list[Any] = []
    for each in content:
        atoms += [Text(x, *each[1:]) for x in each.text] if isinstance(each, Text) else [each]
    symbols, result, done = "".join(map(_symbol, atoms)), [], 0
    for word in (x for x in _WORD.finditer(symbols) if x[0].strip("a0")):
        own = atoms[word.start() : word.end()]
        letters = _word([x for x in own if isinstance(x, Text)], word[0].replace(".", ""))
        result += [*atoms[done : word.start()], *letters, *(x for x in own if isinstance(x, Mark))]
        done = word.end()
    return result + atoms[done:]


def _word(letters: list[Text], symbols: str) -> list[Text | Piece]:
    def kept(texts: list[Text], kind: Any) -> Mark:
        return Mark(Code(texts=[x for x in _joined(texts) if isinstance(x, Text)]), kind)

    if not symbols.strip("a0") or "ssss" in symbols:
        return [*letters]
    if _ORDINAL.fullmatch(symbols):  # Each language writes the ending of 1ˢᵗ in its own way.
        return [letters[0]._replace(text=each.text) for each in letters]
    if note := _NOTE.fullmatch(symbols):  # The number of a note or of a citation.
        start, end = note.span(1)
        return [*letters[:start], kept(letters[start:end], "tag"), *letters[end:]]
    return [kept(letters, "word")]


def _symbol(atom: Text | Piece) -> str:
    """Classifies a character or a mark.

    A letter is `a` and a digit `0`. In a superscript or a subscript, a letter is `s` and any
    other sign `^`. A mark that may move to the end of a word is `.`, and all else is a space.
    """
    if isinstance(atom, Mark):
        return (
            "." if atom.kind == "tag" and not (atom.content.run or atom.content.ends_run) else " "
        )
    if isinstance(atom, str):  # The text of a link, which has been through this already.
        return " "
    character = atom.text
    if is_script(atom.formatting) and not character.isspace():
        return "s" if character.isalpha() else "^"
    return "a" if _is_spaced_letter(character) else "0" if character.isdigit() else " "


@functools.lru_cache(4096)
def _is_spaced_letter(character: str) -> bool:
    """Returns whether a character is a letter of a script that puts spaces between words."""
    return contains(character, r"[\pL\pM]") and not contains(character, f"[{UNSPACED}]")
