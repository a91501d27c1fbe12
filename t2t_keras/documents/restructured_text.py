"""Reads and writes the inline markup of reStructuredText, which Sphinx leaves in its messages."""

import re
from collections.abc import Iterator

from t2t_keras.documents.segments import Mark, Piece

_ROLE = r":(?:[\w.+-]{1,40}:){1,3}"
_MARKUP = re.compile(
    r"\\[\s\S]|(?<![^\s\-:/'\"<(\[{“‘«—–])(?:``(?:(?!``).)+``"
    rf"|(?P<role>{_ROLE})?`(?P<text>[^`]+)`(?P<link>_{{0,2}})"
    r"|(?P<stars>\*\*?+)(?P<stressed>[^\s*][^*]*+)(?<=\S)(?P=stars)"
    r"|\|[^\s|][^|]*+\|_{0,2}|\[[\w#*.-]+\]_|[^\W_][\w.-]{0,80}(?<=[^\W_])__?)(?![\w`*])"
)
_SURE_SIGN = re.compile(rf"``\S|{_ROLE}`|\S`_|[\w ]::\Z|\[[\w#*.-]+\]_")
# The roles whose title is prose. Any other role holds a name or a piece of code.
_TITLED = re.compile(r":(?:\w+:)?(?:ref|doc|term|numref|download|any|pep|rfc):")
_MAY_PRECEDE, _MAY_FOLLOW = "-:/'\"<([{„“‘«—–、。，：（", "-.,:;!?\\/'\")]}>“”’»—–…、。，：；！？）"


def is_in(message: str, comments: str) -> bool:
    """Returns whether a message is reStructuredText, by its own markup or by its source file."""
    return bool(_SURE_SIGN.search(message) or re.search(r"(?m)^#:.*\.rst\b", comments))


def pieces_of(message: str) -> list[Piece]:
    # The second colon only says that a literal block follows.
    message = re.sub(r" ::\Z|(?<=:):\Z", "", message)
    pieces: list[Piece] = []
    done = 0
    for found in _MARKUP.finditer(message):
        pieces += [message[done : found.start()], *_construct(found)]
        done = found.end()
    return [*pieces, message[done:]]


def text_of(pieces: list[Piece], original: str) -> str | None:
    """Writes a translation of `original`, or returns None if its markup cannot be written."""
    text, is_inside, after_markup = "", False, False
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        if isinstance(piece, str):
            part = re.sub(r"[\\`*|]|_(?!\w)", r"\\\g<0>", piece)
            if is_inside and (
                not (part := part.strip())
                or not isinstance(following, Mark)
                or not following.closes
            ):
                return None  # Inline markup can be neither empty nor nested.
            needs_gap = after_markup and not (part[:1].isspace() or part[:1] in _MAY_FOLLOW)
        elif is_inside and not (piece.closes and not after_markup):
            return None
        else:
            part, is_inside = piece.content, bool(piece.opens)
            is_apart = text[-1:].isspace() or text[-1:] in _MAY_PRECEDE
            needs_gap = not (piece.closes or is_apart or part[0] == "\\")
        text += "\\ " * needs_gap + part  # An escaped space separates markup, and is not shown.
        after_markup = isinstance(piece, Mark) and piece.content[0] != "\\"
        after_markup = after_markup and not (is_inside and isinstance(following, str))
    if original.endswith("::"):
        text = f"{text} ::" if original.endswith(" ::") else text.rstrip(" .:。：") + "::"
    return text


def _construct(found: re.Match[str]) -> Iterator[Piece]:
    role, text, link = found["role"] or "", found["text"] or "", found["link"]
    title, _, target = text.rpartition(" <") if text.endswith(">") else ("", "", "")
    if found["stars"]:
        opening, text, closing = found["stars"], found["stressed"], found["stars"]
    elif title and (link or _TITLED.fullmatch(role)):
        opening, text, closing = f"{role}`", title, f" <{target}`{link}"
    elif link and not text.endswith(">"):  # The text is the target's name, and is about to change.
        opening, closing = "`", "`__" if link == "__" else f" <{text}_>`_"
    else:
        yield Mark(found[0], "word")
        return
    yield from (Mark(opening, opens="markup"), text, Mark(closing, closes="markup"))
