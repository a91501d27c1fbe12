"""Defines `MaskedSentence`, the unit that the pipeline translates."""

from collections.abc import Sequence
from typing import NamedTuple

from t2t_keras.text.directions import Direction
from t2t_keras.text.masking.glossary import Term
from t2t_keras.text.masking.masked import MaskedText


class MaskedSentence(NamedTuple):
    """Holds a masked sentence, and the facts needed to check and restore its translation."""

    masked: MaskedText
    direction: Direction
    aligns_tags: bool  # Whether its inline tags are placed by word alignment.
    terms: Sequence[Term] = ()
    is_all_caps: bool = False
    accelerator: str = ""  # The mark and its key, such as "&A", that were taken out of a label.
