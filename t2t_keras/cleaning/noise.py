"""Damages real pairs in the ways that crawling does, to give the classifier negative examples."""

import random
import string
from collections.abc import Callable, Sequence

import regex

from t2t_keras.data.corpus import Pair

_FINAL_PUNCTUATION = regex.compile(r"(?r)\p{P}*$")
_NAME = regex.compile(r"\p{Lu}[\p{LC}\p{M}]{2,}|\d+")
_LONGEST_WORD = 15


def _split(text: str, share: float) -> tuple[str, str]:
    """Cuts `text` after a `share` of its length, at a space if there is one nearby."""
    place = max(1, round(len(text) * share))
    space = text.rfind(" ", max(1, place - _LONGEST_WORD), place + 3)
    place = space if space > 0 else place
    return text[:place], text[place:]


def _misaligned(pair: Pair, other: Pair, draw: random.Random) -> Pair:
    return pair[0], other[1]


def _truncated(pair: Pair, other: Pair, draw: random.Random) -> Pair:
    return pair[0], _split(pair[1], draw.uniform(0.3, 0.75))[0]


def _omission(pair: Pair, other: Pair, draw: random.Random) -> Pair:
    """Leaves out the start or the end of the target, which still ends like a sentence."""
    kept = draw.uniform(0.3, 0.7)
    if draw.random() < 0.3:
        return pair[0], _split(pair[1], 1 - kept)[1].strip() or pair[1]
    stop = _FINAL_PUNCTUATION.search(pair[1])
    return pair[0], _split(pair[1], kept)[0].rstrip(",") + (stop[0] if stop else "")


def _partly_misaligned(pair: Pair, other: Pair, draw: random.Random) -> Pair:
    share = draw.uniform(0.35, 0.65)
    first, second = draw.sample([pair[1], other[1]], 2)
    return pair[0], _split(first, share)[0] + _split(second, share)[1]


def _partly_copied(pair: Pair, other: Pair, draw: random.Random) -> Pair:
    share = draw.uniform(0.35, 0.65)
    first, second = draw.sample(pair, 2)
    return pair[0], _split(first, share)[0] + _split(second, share)[1]


def _other_names(pair: Pair, other: Pair, draw: random.Random) -> Pair:
    """Changes the names and numbers, as when two pages from one template are aligned."""
    shared = set(_NAME.findall(pair[0])).intersection(_NAME.findall(pair[1]))

    def name(digits: bool = False) -> str:
        return "".join(
            draw.choices(string.digits if digits else string.ascii_lowercase, k=4)
        ).title()

    def renamed(text: str) -> str:
        if shared:
            return _NAME.sub(lambda x: name(x[0].isdigit()) if x[0] in shared else x[0], text)
        return f" {name()} {name()} ".join(_split(text, draw.random()))

    return pair[0] if shared else renamed(pair[0]), renamed(pair[1])


_Damage = Callable[[Pair, Pair, random.Random], Pair]


def _in_source(damage: _Damage) -> _Damage:
    return lambda pair, other, draw: damage(pair[::-1], other[::-1], draw)[::-1]


KINDS: dict[str, _Damage] = {
    "misaligned": _misaligned,
    "partly misaligned": _partly_misaligned,
    "truncated target": _truncated,
    "truncated source": _in_source(_truncated),
    "omission in the target": _omission,
    "omission in the source": _in_source(_omission),
    "other names": _other_names,
    "partly copied": _partly_copied,
}


def damaged(pairs: Sequence[Pair], kind: str) -> list[Pair]:
    """Returns each of the shuffled `pairs` with one kind of damage.

    Half are mixed with a pair of a similar length, since a sentence aligner goes by length.
    """
    draw = random.Random(kind)
    by_length = sorted(range(len(pairs)), key=lambda index: len(pairs[index][0]))
    similar = dict(zip(by_length, [*by_length[1:], *by_length[-2:-1]], strict=False))
    others = (similar.get(x, x) if x % 2 else x - 1 for x in range(len(pairs)))
    return [KINDS[kind](pair, pairs[x], draw) for pair, x in zip(pairs, others, strict=True)]
