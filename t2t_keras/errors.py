"""What bad input raises, and how such messages are worded."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator


class UserError(ValueError):
    """Something the user can mend. The message is one line: the place, the cause, the remedy."""


class DamagedFileError(UserError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is damaged; restore it from a copy")


class NoPairsError(UserError):
    def __init__(self, corpus: str) -> None:
        super().__init__(f"{corpus}: no pair has text on both sides; check the corpus")


class ServerError(UserError):
    """TensorFlow Serving gave no answer, through no fault of the text."""


class LongSentenceWarning(UserWarning):
    """A sentence is translated in pieces."""


class CutTranslationWarning(UserWarning):
    """A translation reached its length limit before its end."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that `word` is most likely a misspelling of."""
    return difflib.get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        listed, guess = ", ".join(choices), nearest(value, choices)
        raise UserError(f"{name} should be one of {listed}, not {value!r}; did you mean {guess}?")


def one_line(cause: object) -> str:
    """Another library's message, short enough to quote in ours."""
    return " ".join(str(cause).split())[:300]


@contextlib.contextmanager
def extra_needed(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of what only that extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{purpose} needs {error.name}, which is in the extra {extra}; "
            f"run pip install 't2t-keras[{extra}]'"
        ) from None
