"""Defines `MaskedText`, in which markers replace the spans that no rule or model may change."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

from t2t_keras.text.patterns import BLOCK, MARKERS, SPAN, TAG, rewrite, split_by_pattern

HIDDEN = f"[{SPAN}{TAG}{BLOCK}]"  # The markers that have an entry in `spans`.
ESCAPES = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"))

_HIDDEN, _MARKER = re.compile(HIDDEN), re.compile(f"[{MARKERS}]")


class MaskedText(NamedTuple):
    """Holds a text with marker characters, and the original span that each marker replaces."""

    text: str
    spans: tuple[str, ...] = ()  # Each marker's span, exactly as it is to be written out.
    is_markup: bool = False  # Whether `unmask` must escape &, < and > in `text`.

    @classmethod
    def of(cls, text: str) -> Self:
        """Wraps `text`, masking any marker character of the user's own as an ordinary span."""
        return cls(_MARKER.sub(SPAN, text), tuple(_MARKER.findall(text)))

    def unmask(self) -> str:
        """Returns the text with each marker replaced by its span."""
        text, spans = self.text, iter(self.spans)
        text = rewrite(text, ESCAPES) if self.is_markup else text
        return _HIDDEN.sub(lambda _: next(spans), text) if self.spans else text

    def split_into(self, parts: Iterable[str]) -> list["MaskedText"]:
        """Returns a MaskedText for each of the consecutive `parts`, with that part's spans."""
        if not self.spans:
            return [MaskedText(part, (), self.is_markup) for part in parts]
        spans = iter(self.spans)
        return [
            MaskedText(
                part, tuple(itertools.islice(spans, len(_HIDDEN.findall(part)))), self.is_markup
            )
            for part in parts
        ]

    def mask_parts(self, parts: Sequence[str], markers: Sequence[str]) -> "MaskedText":
        """Masks each of the text's `parts` with its entry in `markers`, unless that is empty."""
        pairs = zip(self.split_into(parts), markers, strict=True)
        return self.concatenate(
            MaskedText(marker, (part.unmask(),)) if marker and part.text else part
            for part, marker in pairs
        )

    def mask_matches(
        self, pattern: str, unless: Callable[[str], bool] = lambda _: False, marker: str = SPAN
    ) -> "MaskedText":
        """Masks each match of `pattern` as one span, except the matches that `unless` accepts."""
        parts = split_by_pattern(self.text, pattern)
        markers = [marker if n % 2 and not unless(part) else "" for n, part in enumerate(parts)]
        return self.mask_parts(parts, markers) if any(markers) else self

    def concatenate(self, parts: Iterable["MaskedText"]) -> "MaskedText":
        """Joins `parts` and their spans. Only `is_markup` is taken from this text."""
        parts = list(parts)
        spans = tuple(span for part in parts for span in part.spans)
        return MaskedText("".join(part.text for part in parts), spans, self.is_markup)
