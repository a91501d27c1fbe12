"""Scores models on untidy text: python -m benchmarks.robustness SPLIT BASELINE MODEL...

SPLIT is Multi30k's `val` or `test_2016_flickr`. Each cell has the cased BLEU and its loss against
clean text. The noise is written separately from the package's augmentation, with a keyboard's
typos. A translation of text without a stop should have none, so that row is scored a second time
with the final stops taken off all translations and references.
"""

import random
import re
import string
import sys
from collections.abc import Sequence

from sacrebleu.metrics import BLEU

import t2t_keras
from benchmarks.race import corpora
from t2t_keras.data.readers.lines import read_lines

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def with_typo(line: str, draw: random.Random) -> str:
    """Drops, doubles, swaps or misses one key, in one word of four letters or more."""
    word = draw.choice(list(re.finditer("[a-z]{4,}", line)) or [re.search("[A-Za-z]{2,}", line)])
    place = draw.randrange(word.start(), word.end() - 1)
    one, two = line[place : place + 2]
    row = next(keys for keys in _KEYBOARD if one.lower() in keys)
    column = row.index(one.lower())
    beside = draw.choice(row[max(0, column - 1) : column] + row[column + 1 : column + 2])
    typed = draw.choice([two, one + one + two, beside + two, *[two + one] * (one != two)])
    return line[:place] + typed + line[place + 2 :]


def without_stops(lines: Sequence[str]) -> list[str]:
    return [line.rstrip(". ") for line in lines]


def scores(model: str, sources: list[str], references: list[str]) -> dict[str, tuple[float, float]]:
    """Returns the BLEU on each kind of text, and the BLEU on clean text to compare it with."""
    translator, draw = t2t_keras.load(model, precision="float32", threads=1), random.Random(0)
    inputs = {
        "Clean": sources,
        "Title case": list(map(string.capwords, sources)),
        "One typo a line": [with_typo(line, draw) for line in sources],
        "Upper case, scored without case": list(map(str.upper, sources)),
        "Lower case without stops": without_stops(list(map(str.lower, sources))),
    }
    outputs = {name: translator.translate(lines) for name, lines in inputs.items()}

    def bleu(name: str, prepared=list, lowercase: bool = False) -> tuple[float, float]:
        metric = BLEU(lowercase, references=[prepared(references)])
        return tuple(metric.corpus_score(prepared(outputs[x]), None).score for x in (name, "Clean"))

    found = {name: bleu(name, lowercase=name.startswith("Upper")) for name in inputs}
    found["The same, scored without stops"] = bleu("Lower case without stops", without_stops)
    return found


def main(split: str, *models: str) -> None:
    sources, references = (
        list(read_lines(str(corpora() / f"multi30k/{split}.{side}.gz"))) for side in ("en", "de")
    )
    columns = [scores(model, sources, references) for model in models]
    print("| Source text |", " | ".join(models), "|")
    for name in columns[0]:
        cells = (f"{own:.2f} ({own - clean:+.2f})" for own, clean in (x[name] for x in columns))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
