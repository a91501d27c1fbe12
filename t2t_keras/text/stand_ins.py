"""Swaps each span for something that a model copies, and swaps it back afterwards."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from t2t_keras.text.glossary import Term
from t2t_keras.text.literals import ADDRESS_AT_END, ORDERED
from t2t_keras.text.masked import Masked
from t2t_keras.text.patterns import ALPHANUMERIC, SPAN, TERM, contains, parts_of, rewritten


class Style(NamedTuple):
    """What comes before and after a stand-in's number, and what matches any such stand-in."""

    before: str
    after: str
    pattern: str

    def written(self, number: int) -> str:
        return f"{self.before}{number}{self.after}"


STYLES = (Style("X", "", "X[0-9]+"), Style("[", "]", r"\[[0-9]+\]"), Style("Z", "", "Z[0-9]+"))

# A model copies a stand-in best when it is a word of its own.
_PAD_BEFORE = rf"([\p{{L}}\p{{M}}\p{{N}}{SPAN}]){SPAN}", f"\\1 {SPAN}"  # Twice, as matches overlap.
PADDING_RULES = (_PAD_BEFORE, _PAD_BEFORE, (rf"{SPAN}([\p{{L}}\p{{N}}])", f"{SPAN} \\1"))
# So a span that touched a word gets to touch one again, and one that did not never does.
_LETTER = rf"{ALPHANUMERIC}\p{{M}}*"
WORD_BEFORE, WORD_AFTER = f"{_LETTER}$", f"^{ALPHANUMERIC}"
BEFORE_RULES = {True: ((f"({_LETTER}) $", "\\1"),), False: ((f"({_LETTER})$", "\\1 "),)}
AFTER_RULES = {True: ((f"^ ({ALPHANUMERIC})", "\\1"),), False: ((f"^({ALPHANUMERIC})", " \\1"),)}
# A compound would make another address of an address.
AFTER_ADDRESS_RULES = ((r"^[-_](\p{L})", " \\1"),)


def with_terms(masked: Masked, terms: Sequence[Term], form: str) -> Masked:
    """With each term's marker replaced: by its `source`, its `target`, or a `span` of that."""
    runs = masked.divided(masked.text.split(TERM))
    written = (
        Masked(SPAN, (masked._replace(text=term.target).filled(),))
        if form == "span"
        else Masked(getattr(term, form))
        for term in terms
    )
    return masked.joining([*itertools.chain(*zip(runs, written, strict=False)), runs[-1]])


def swapped_in(source: Masked, style: Style) -> str | None:
    """What the model is to read, or None if the text has a look-alike of its own."""
    if not source.spans:
        return source.text
    if contains(source.text, style.pattern):
        return None
    first, *runs = rewritten(source.text, PADDING_RULES).split(SPAN)
    return first + "".join(style.written(n) + run for n, run in enumerate(runs, start=1))


def swapped_back(output: str, source: Masked, style: Style) -> Masked | None:
    """`output` with the spans of `source`, or None unless it has each stand-in once."""
    if not source.spans:
        return source._replace(text=output)
    parts, around = parts_of(output, style.pattern), source.text.split(SPAN)
    numbers = {style.written(n + 1): n for n in range(len(source.spans))}
    order = [numbers.get(found, -1) for found in parts[1::2]]
    ordered = [n for n in order if contains(source.spans[n], ORDERED)]
    if sorted(order) != list(numbers.values()) or ordered != sorted(ordered):
        return None
    runs = parts[::2]
    for place, n in enumerate(order):
        runs[place] = rewritten(runs[place], BEFORE_RULES[contains(around[n], WORD_BEFORE)])
        after = rewritten(runs[place + 1], AFTER_RULES[contains(around[n + 1], WORD_AFTER)])
        if after[:1] in "-_" and contains(source.spans[n], ADDRESS_AT_END):
            after = rewritten(after, AFTER_ADDRESS_RULES)
        runs[place + 1] = after
    return source._replace(text=SPAN.join(runs), spans=tuple(source.spans[n] for n in order))
