"""The text rules on NTREX's news in every language: python -m benchmarks.scripts

The checks use Unicode's data through the `regex` package, and none of the package's own patterns.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import regex

from benchmarks.race import corpora
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.text import casing
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.segmentation import mask_text, split_sentences

JOINED_WITHOUT_SPACES = ("jpn", "zho")
# The stops that people type beside Unicode's own, in the languages that have such.
TYPED_STOPS = {"amh": "፡:", "bod": "།", "dzo": "།", "ell": ";", "hye": ":", "tir": "፡:"}
# NTREX is news, so its only text for a program is an address or a handle.
REAL_LITERAL = regex.compile(r"(?a)@\w+|[\w.-]+\.[a-z]{2,3}")
NOT_A_CAPITAL = regex.compile(r"[\p{Ll}\p{Lo}]")


class Figures(NamedTuple):
    """Holds one language's results. A share is in percent, and any other figure is a count."""

    ends_at_stops: float  # The share of line ends that are found, among lines that end in a stop.
    all_ends: float
    inner_splits: int  # Some are right, since a line may have several sentences.
    false_capitals: int
    false_placeholders: float


def languages(folder: Path) -> dict[str, list[str]]:
    """Returns the lines of each language of NTREX, by its code."""
    paths = sorted((folder / "ntrex").glob("*.txt.gz"))
    return {x.name.split(".")[0]: [line.strip() for line in read_lines(str(x))] for x in paths}


def sentences_of(text: str) -> list[str]:
    return [each.unmask() for each in split_sentences(text, Request())]


def found_ends(lines: Sequence[str], separator: str) -> list[bool]:
    """Returns whether the joined text is split exactly at the end of each line but the last."""
    cuts = set(itertools.accumulate(map(len, sentences_of(separator.join(lines)))))
    return [end in cuts for end in itertools.accumulate(len(x + separator) for x in lines[:-1])]


def measure(language: str, lines: Sequence[str]) -> Figures:
    found = found_ends(lines, "" if language.startswith(JOINED_WITHOUT_SPACES) else " ")
    stop = rf"[\p{{Sentence_Terminal}}…{TYPED_STOPS.get(language, '')}][\s\p{{QMark}}\p{{Pe}}]*$"
    at_stops = [x for x, line in zip(found, lines, strict=False) if regex.search(stop, line)]
    split = [split_sentences(line, Request()) for line in lines]
    in_capitals = [[x.text for x in own if casing.is_all_caps(x.text)] for own in split]
    spans = [mask_text(line, Request()).spans for line in lines]
    return Figures(
        100 * sum(at_stops) / len(at_stops),
        100 * sum(found) / len(found),
        sum(len(own) - 1 for own in split),
        sum(any(map(NOT_A_CAPITAL.search, own)) for own in in_capitals),
        100 * sum(not all(map(REAL_LITERAL.fullmatch, own)) for own in spans) / len(lines),
    )


def main() -> None:
    print("| Language | Ends found at a stop | All ends found | Splits inside lines | ", end="")
    print("Lines taken for capitals | Lines with a false placeholder |\n" + "|---" * 6 + "|")
    for language, lines in languages(corpora()).items():
        row = "| `{}` | {:.1f}% | {:.1f}% | {} | {} | {:.1f}% |"
        print(row.format(language, *measure(language, lines)))


if __name__ == "__main__":
    main()
