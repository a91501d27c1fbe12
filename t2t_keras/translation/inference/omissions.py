"""Finds the run of source tokens that a translation left out, in Python, from attention coverage.

`coverage.py` does the same in TensorFlow ops, and a property test holds the two equal.
"""

import functools
from collections.abc import Sequence

from t2t_keras.text.subwords.model import SubwordModel
from t2t_keras.text.tokenizer import Tokenizer

# These were chosen on t5-small's translations of newstest2012.
COVERED = 0.72  # A token is fully covered by this share of one expected target token's attention.
_MAX_TOKEN_BYTES = 6  # A longer token weighs no more.
MIN_OMITTED_BYTES = 9  # With this, 2% of those lines keep a flag.
# A hallucination covers nothing. In t5-small it gives the text under 5% of its attention, and a
# translation over 25%.
MIN_SHARE_ON_TEXT = 0.1
TOKEN_COST = 0.01  # So that a run does not begin or end with tokens that add nothing.


def find_omission(
    tokenizer: Tokenizer,
    source: Sequence[int],
    coverage: Sequence[float],
    length: int,
    ratio: float,
) -> tuple[int, int, int]:
    """Returns the start, the stop and the size of the omission, or zeros if there is none.

    The `source` ends with the end token, and `length` is the translation's number of tokens.
    """
    # Idle heads attend to the source prefix and the end token, so those are left out.
    first, weights = tokenizer.prefix_lengths.get(source[0], 0), token_weights(tokenizer.source)
    on_text = sum(coverage[first:-1])
    is_grounded = on_text >= MIN_SHARE_ON_TEXT * sum(coverage)
    # Scaling the total to the output's length makes models with sharp and soft attention alike.
    scale = is_grounded * length / ratio / (on_text + 1e-9) / COVERED
    size, start, stop, run, run_start = 0.0, 0, 0, 0.0, first
    for place in range(first, len(source) - 1):
        if run < 0:
            run, run_start = 0.0, place
        run += weights[source[place]][0] * max(-1.0, 1 - coverage[place] * scale) - TOKEN_COST
        if run > size:
            size, start, stop = run, run_start, place + 1
    if size < MIN_OMITTED_BYTES:
        return 0, 0, 0
    while start and weights[source[start]][1]:
        start -= 1
    while weights[source[stop]][1]:
        stop += 1
    return start, stop, int(size)


class _TokenWeights(dict[int, tuple[int, bool]]):
    """Works out each token when it is first seen, since a whole vocabulary would delay start-up."""

    def __init__(self, subwords: SubwordModel) -> None:
        self._subwords = subwords

    def __missing__(self, token: int) -> tuple[int, bool]:
        piece, mark = self._subwords.ordinary_piece(token), self._subwords.word_mark
        letters = "".join(filter(str.isalnum, piece.removeprefix(mark)))
        size = min(_MAX_TOKEN_BYTES, len(letters.encode()))
        self[token] = size, bool(size) and not piece.startswith(mark)
        return self[token]


@functools.lru_cache(4)
def token_weights(subwords: SubwordModel) -> dict[int, tuple[int, bool]]:
    """Maps a token to the bytes of its letters and digits, and to whether it continues a word."""
    return _TokenWeights(subwords)
