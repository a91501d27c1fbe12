"""Replaces each masked span with a placeholder token that a model copies, and restores it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from t2t_keras.text.masking.glossary import Term
from t2t_keras.text.masking.literals import ADDRESS_AT_END, ORDERED
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.patterns import CASED, SPAN, TERM, contains, rewrite, split_by_pattern


class PlaceholderStyle(NamedTuple):
    """Holds the text around a placeholder token's number, and a pattern for such tokens."""

    before: str
    after: str
    pattern: str

    def token(self, number: int) -> str:
        return f"{self.before}{number}{self.after}"


PLACEHOLDER_STYLES = (
    PlaceholderStyle("X", "", "X[0-9]+"),
    PlaceholderStyle("[", "]", r"\[[0-9]+\]"),
    PlaceholderStyle("Z", "", "Z[0-9]+"),
)

# A model copies a placeholder token best when it is a word of its own.
# This rule is applied twice, since its matches can overlap.
_PAD_BEFORE = rf"([\p{{L}}\p{{M}}\p{{N}}{SPAN}])({SPAN})", "\\1 \\2"
PADDING_RULES = (_PAD_BEFORE, _PAD_BEFORE, (rf"({SPAN})([\p{{L}}\p{{N}}])", "\\1 \\2"))
# These rules undo the padding. A span that touched a word in the source touches one again, and any
# other span never does. The key is whether the span touched a word. Caseless scripts do not count:
# they have no spaces, or attach particles to a name, as Korean, Arabic and Hebrew do.
_ALPHANUMERIC = rf"(?:{CASED}|\p{{Nd}})"
_LETTER = rf"{_ALPHANUMERIC}\p{{M}}*"
WORD_BEFORE, WORD_AFTER = f"{_LETTER}$", f"^{_ALPHANUMERIC}"
BEFORE_RULES = {True: ((f"({_LETTER}) $", "\\1"),), False: ((f"({_LETTER})$", "\\1 "),)}
AFTER_RULES = {True: ((f"^ ({_ALPHANUMERIC})", "\\1"),), False: ((f"^({_ALPHANUMERIC})", " \\1"),)}
# A word that is hyphenated to an address would change the address, so a space separates them.
AFTER_ADDRESS_RULES = ((r"^[-_](\p{L})", " \\1"),)


def insert_terms(masked: MaskedText, terms: Sequence[Term], form: str) -> MaskedText:
    """Replaces each TERM marker with the term's `source` or `target`, as `form` says.

    The form `span` inserts the target as a masked span.
    """
    runs = masked.split_into(masked.text.split(TERM))
    written = (
        MaskedText(SPAN, (masked._replace(text=term.target).unmask(),))
        if form == "span"
        else MaskedText(getattr(term, form))
        for term in terms
    )
    return masked.concatenate([*itertools.chain(*zip(runs, written, strict=False)), runs[-1]])


def insert_placeholders(source: MaskedText, style: PlaceholderStyle) -> str | None:
    """Returns the model's input, with a numbered placeholder token in place of each span.

    Returns None if the text already contains something that looks like such a token.
    """
    if not source.spans:
        return source.text
    if contains(source.text, style.pattern):
        return None
    first, *runs = rewrite(source.text, PADDING_RULES).split(SPAN)
    return first + "".join(style.token(n) + run for n, run in enumerate(runs, start=1))


def restore_placeholders(
    output: str, source: MaskedText, style: PlaceholderStyle
) -> MaskedText | None:
    """Returns `output` with the spans of `source` in place of its placeholder tokens.

    Returns None unless each token occurs once, with tags and positional placeholders in their
    original order.
    """
    if not source.spans:
        return source._replace(text=output)
    parts, around = split_by_pattern(output, style.pattern), source.text.split(SPAN)
    numbers = {style.token(n + 1): n for n in range(len(source.spans))}
    order = [numbers.get(found, -1) for found in parts[1::2]]
    ordered = [n for n in order if contains(source.spans[n], ORDERED)]
    if sorted(order) != list(numbers.values()) or ordered != sorted(ordered):
        return None
    runs = parts[::2]
    for place, n in enumerate(order):
        runs[place] = rewrite(runs[place], BEFORE_RULES[contains(around[n], WORD_BEFORE)])
        after = rewrite(runs[place + 1], AFTER_RULES[contains(around[n + 1], WORD_AFTER)])
        if after[:1] in "-_" and contains(source.spans[n], ADDRESS_AT_END):
            after = rewrite(after, AFTER_ADDRESS_RULES)
        runs[place + 1] = after
    return source._replace(text=SPAN.join(runs), spans=tuple(source.spans[n] for n in order))
