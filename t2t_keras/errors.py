"""Defines the errors and warnings that bad input causes, and helpers that word their messages."""

import contextlib
import difflib
from collections.abc import Collection, Iterator

_LEAST_SIMILARITY = 0.75  # One wrong letter in four.


class UserError(ValueError):
    """Reports a problem that the user can fix, in one line: the place, the cause and the remedy."""


class DamagedFileError(UserError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is damaged; restore it from a copy")


class NoPairsError(UserError):
    def __init__(self, corpus: str) -> None:
        super().__init__(f"{corpus}: no pair has text on both sides; check the corpus")


class NoSuchLanguageError(UserError):
    """Reports that a model lacks a language, a direction or a language tag that was asked for."""


class ServerError(UserError):
    """Reports that TensorFlow Serving failed to answer, for a reason other than the text."""


class LongSentenceWarning(UserWarning):
    """Warns that a sentence pair is too long for the model to score."""


def near_spelling(word: str, choices: Collection[str]) -> str | None:
    """Returns the choice that `word` is probably a misspelling of, or None if none is near."""
    word = word.lower().replace("-", "_")
    # A short word with two letters swapped has little left in common with its right spelling.
    swapped = [choice for choice in choices if sorted(choice) == sorted(word)]
    near = difflib.get_close_matches(word, choices, n=1, cutoff=_LEAST_SIMILARITY)
    return next(iter(swapped or near), None)


def hint(word: str, choices: Collection[str], prefix: str = "") -> str:
    """Suggests a near spelling of `word`, or else lists the choices, each after `prefix`."""
    if guess := near_spelling(word, choices):
        return f"did you mean {prefix}{guess}?"
    return f"choose from {', '.join(prefix + choice for choice in choices)}"


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        guess = near_spelling(str(value), choices)
        remedy = f"; did you mean {guess}?" if guess else ""
        raise UserError(f"{name} should be one of {', '.join(choices)}, not {value!r}{remedy}")


def one_line(cause: object) -> str:
    """Shortens another library's message to one line that can be quoted in a UserError."""
    return " ".join(str(cause).split())[:300]


@contextlib.contextmanager
def extra_needed(extra: str, purpose: str) -> Iterator[None]:
    """Turns a missing import in the block into a UserError that names the pip extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{purpose} needs {error.name}, which is in the extra {extra}; "
            f"run pip install 't2t-keras[{extra}]'"
        ) from None
