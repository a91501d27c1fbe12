"""Summarises what cleaning kept and rejected."""

import dataclasses
from typing import NamedTuple

from t2t_keras.cleaning.duplicates import MAX_TRANSLATIONS
from t2t_keras.cleaning.rules import Reason

_MEANINGS = {
    Reason.EMPTY: "a side is blank",
    Reason.MOJIBAKE: "a side was decoded in the wrong encoding",
    Reason.COPY: "the target copies the source",
    Reason.BOILERPLATE: (
        f"a menu, a notice, no words, or a sentence with over {MAX_TRANSLATIONS} translations"
    ),
    Reason.LANGUAGE: "a side is in the wrong language",
    Reason.LENGTH: "one side is far too long for the other",
    Reason.NUMBERS: "the sides have different numbers",
    Reason.MISMATCH: "the sides do not translate each other, or only in part",
    Reason.TEST_OVERLAP: "a side is in the validation or test data",
    Reason.DUPLICATE: "the same as an earlier pair",
    Reason.NEAR_DUPLICATE: "an earlier pair differs only in case, punctuation or numbers",
}


class Example(NamedTuple):
    """Holds a rejected pair, and its number in the corpus, counted from 1."""

    number: int
    source: str
    target: str


@dataclasses.dataclass(frozen=True)
class CleaningReport:
    """Holds the counts of a cleaned corpus, with examples for each reason of rejection."""

    read: int
    kept: int
    rejected: dict[str, int]
    examples: dict[str, list[Example]]

    def __str__(self) -> str:
        lines = [f"{self.read:,} pairs read, {self.kept:,} kept ({self.kept / self.read:.1%})"]
        for name, count in self.rejected.items():
            meaning = _MEANINGS[Reason[name.upper()]]
            lines.append(f"{count:>11,} {count / self.read:6.1%}  {name}: {meaning}")
            lines += (
                f"{'':22}pair {number:,}: {_shortened(source)} → {_shortened(target)}"
                for number, source, target in self.examples[name]
            )
        return "\n".join(lines)


def _shortened(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}")
