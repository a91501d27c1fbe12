"""Measures word alignments on marked terms: python -m benchmarks.alignments MODEL

`markup/dev-glossary` has tags around English terms and around their German translations. The tags
are removed, and a translation memory makes the model align each line with its reference.
"""

import re
import sys
from collections.abc import Iterable, Sequence

import t2t_keras
from benchmarks.race import corpora
from t2t_keras.data.readers.lines import read_lines

_TERM, _TAG = re.compile(r'<g id="(\d+)">(.*?)</g>'), re.compile("<[^<>]*>")


def terms(line: str) -> dict[str, set[int]]:
    """Returns the numbers of each marked term's words, in the line without its tags."""

    def last_word(end: int) -> int:
        return len(_TAG.sub("", line[:end]).split()) - 1

    return {
        found[1]: set(range(last_word(found.start(2) + 1), last_word(found.end(2)) + 1))
        for found in _TERM.finditer(line)
    }


def report(name: str, marked: Sequence[tuple[str, str]], links: Iterable[Sequence]) -> None:
    linked, right = [], []
    for pair, own in zip(marked, links, strict=True):
        source, target = map(terms, pair)
        for key in source.keys() & target.keys():
            touching = [(x in source[key], y in target[key]) for x, y in own]
            right += [all(ends) for ends in touching if any(ends)]
            linked.append((True, True) in touching)
    print(
        f"{name}: {sum(linked)} of {len(linked)} terms are linked to their translations; "
        f"{sum(right)} of the {len(right)} links that touch a term stay within it"
    )


def main(translator: t2t_keras.Translator) -> None:
    sides = (read_lines(str(corpora() / f"markup/dev-glossary.{x}")) for x in ("en", "de"))
    marked = list(zip(*sides, strict=True))
    pairs = [(_TAG.sub("", source), _TAG.sub("", target)) for source, target in marked]
    report("Attention", marked, (translator.align([x], memory={x: y})[0].links for x, y in pairs))
    sizes = [(len(source.split()), len(target.split())) for source, target in pairs]
    report("Diagonal", marked, ([(int((y + 0.5) * m / n), y) for y in range(n)] for m, n in sizes))


if __name__ == "__main__":
    main(t2t_keras.load(sys.argv[1]))
