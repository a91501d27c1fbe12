"""Writes the review log, which lists the translations to check, and summarises their flags."""

import collections
import dataclasses
import json
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True)
class Doubt:
    """Holds a translation that has review flags, and the line where its source begins."""

    line: int
    reasons: tuple[str, ...]
    source: str
    translation: str
    messages: tuple[str, ...] = ()  # For each reason, a sentence that quotes the words concerned.
    member: str = ""  # In a document that is an archive, the file that has the line.


def review_hint(path: str | None) -> str:
    """Returns where a command's user can find the flagged translations."""
    return f"see {path}" if path else "--review=FILE lists them"


def as_record(doubt: Doubt) -> dict[str, object]:
    """Returns a doubt's fields, with `member` only if the document is an archive."""
    return {k: v for k, v in dataclasses.asdict(doubt).items() if v or k != "member"}


def as_json_line(doubt: Doubt) -> bytes:
    return json.dumps(as_record(doubt), ensure_ascii=False).encode() + b"\n"


class ReviewSummary:
    """Counts the flagged translations and their reasons, for a one-line summary."""

    def __init__(self) -> None:
        self._reasons, self.flagged = collections.Counter[str](), 0

    def add(self, reasons: Sequence[str]) -> None:
        self.flagged += bool(reasons)
        self._reasons.update(reasons)

    def summary(self, total: int, unit: str, where: str) -> str:
        head = f"{self.flagged:,} of {total:,} {unit} to check"
        reasons = ", ".join(f"{why} {count:,}" for why, count in self._reasons.most_common())
        return f"{head} ({reasons}); {where}" if self.flagged else head
