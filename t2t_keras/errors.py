"""Defines the errors and warnings that bad input causes, and helpers that word their messages."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator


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


def nearest(word: str, choices: Iterable[str]) -> str:
    """Returns the choice that `word` is most likely a misspelling of."""
    return difflib.get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        listed, guess = ", ".join(choices), nearest(value, choices)
        raise UserError(f"{name} should be one of {listed}, not {value!r}; did you mean {guess}?")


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
