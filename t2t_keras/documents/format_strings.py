"""Keeps the translation of a format string valid, for the kinds that gettext's flags name."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from t2t_keras.documents.segments import Mark, Piece
from t2t_keras.text.masking import literals
from t2t_keras.text.masking.masked import MaskedText


class _Kind(NamedTuple):
    directives: str
    doubled: str = ""  # The characters that are literal text when they are written twice.
    ordered: str = "(?!)"  # The directives that take their arguments in turn.


_PRINTF = _Kind(r"(?s)%(?:\([^()]*\))?[-+ #'\d$.*]*[hlLqjzt]*.?", "%", r"%(?!\(|\d+\$)")
_BRACES = _Kind(r"\{\{|\}\}|\{[^{}]*\}|[{}]", "{}", r"\{[:!}]")
_PRINTF_FLAGS = (
    "awk boost c d elisp gcc-internal gfc-internal go java-printf javascript librep lua modula2 "
    "objc object-pascal ocaml perl php python ruby sh-printf tcl"
)
_KINDS = {
    **dict.fromkeys(_PRINTF_FLAGS.split(), _PRINTF),
    **dict.fromkeys(("c++", "csharp", "python-brace", "rust"), _BRACES),
    **dict.fromkeys(("kde", "kde-kuit", "qt", "qt-plural"), _Kind(r"%L?(?:\d+|n)")),
    **dict.fromkeys(("smalltalk", "ycp"), _Kind(r"%.?", "%")),
    **dict.fromkeys(("lisp", "scheme"), _Kind(r"~[-\d,:@#]*.?", "~", "~")),
    "java": _Kind(r"\{\d+(?:,\w+)?|[{}]"),
    "perl-brace": _Kind(r"\{\w+\}"),
    "sh": _Kind(r"\$(?:\w+|\{\w+\}|.?)"),
}
# Java's MessageFormat has literal braces between apostrophes, and writes an apostrophe twice.
_JAVA_CODE = re.compile(r"''|('[{}][^']*'|\{(?:[^{}]|\{[^{}]*\})*+\})")


def made_safe(text: str, original: str, flags: Iterable[str]) -> str | None:
    """Returns `text` with the directives of `original`, or None if it has others.

    A % or a brace that the model added is doubled, so that it stays literal text.
    """
    for flag in flags:
        if kind := flag.endswith("-format") and _KINDS.get(flag.removesuffix("-format")):
            wanted = _directives_in(original, kind)
            if kind.doubled and _directives_in(text, kind) != wanted:
                masked = literals.mask_literals(MaskedText.of(text))
                doubled = re.sub(f"[{kind.doubled}]", r"\g<0>\g<0>", masked.text)
                text = masked._replace(text=doubled).unmask()
            if _directives_in(text, kind) != wanted:
                return None
    return text


def java_pieces(message: str) -> list[Piece]:
    """Reads a MessageFormat pattern as text with single apostrophes, and marks for its code."""
    pieces: list[Piece] = [""]
    for n, part in enumerate(_JAVA_CODE.split(message)):
        if n % 2 and part and not re.fullmatch(r"\{\d+\}", part):
            pieces += [Mark(part, "word"), ""]
        else:
            pieces[-1] = str(pieces[-1]) + ("'" if part is None else part)
    return pieces


def java_text(pieces: Iterable[Piece]) -> str:
    """Writes a MessageFormat pattern, in which a single apostrophe would hide all that follows."""
    return "".join(x.replace("'", "''") if isinstance(x, str) else x.content for x in pieces)


def _directives_in(text: str, kind: _Kind) -> tuple[list[str], list[str]]:
    """Returns all directives sorted, and then those whose order matters."""
    found = [x for x in re.findall(kind.directives, text) if x not in ("%%", "{{", "}}", "~~")]
    return sorted(found), [each for each in found if re.match(kind.ordered, each)]
