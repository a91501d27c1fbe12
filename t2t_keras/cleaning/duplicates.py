"""Applies the rules that compare pairs with each other, from a few hashes for each pair."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from t2t_keras.cleaning.judge import Verdicts
from t2t_keras.cleaning.rules import Reason, fuzzy_key
from t2t_keras.data.corpus import Pair

Hashes: TypeAlias = NDArray[np.uint64]

HASHES_PER_PAIR = 4
MAX_TRANSLATIONS = 8


def hash_pairs(pairs: Sequence[Pair]) -> Hashes:
    """Hashes each source, target, exact pair and fuzzy pair, giving the shape [4, pairs]."""
    found: list[int] = []
    for source, target in pairs:
        keys = fuzzy_key(source), fuzzy_key(target)
        fuzzy = b"\t".join(keys).translate(None, b"0123456789")
        found += map(xxh3_64_intdigest, (*keys, f"{source}\0{target}".encode(), fuzzy))
    return np.array(found, np.uint64).reshape(-1, HASHES_PER_PAIR).T


def hash_sentences(pairs: Iterable[Pair]) -> Hashes:
    """Hashes the sentences of both sides, as `hash_pairs` does."""
    keys = (fuzzy_key(text) for pair in pairs for text in pair)
    return np.fromiter(map(xxh3_64_intdigest, filter(None, keys)), np.uint64)


def reject_repeats(verdicts: Verdicts, hashes: Hashes, held_out: Hashes) -> None:
    """Rejects the kept pairs that repeat a `held_out` sentence or an earlier pair, in place."""
    reasons, (sources, targets, exact, fuzzy) = verdicts.reasons, hashes

    def kept() -> NDArray[np.intp]:
        return np.flatnonzero(reasons == Reason.KEPT)

    for side in (sources, targets) if len(held_out) else ():
        rows, unseen = kept(), np.sort(held_out)
        is_found = unseen[np.searchsorted(unseen, side[rows]) % len(unseen)] == side[rows]
        reasons[rows[is_found]] = Reason.TEST_OVERLAP
    for reason, keys in ((Reason.DUPLICATE, exact), (Reason.NEAR_DUPLICATE, fuzzy)):
        reasons[_surplus(kept(), keys, 1)] = reason
    # A sentence that is paired with very many others is a site's banner or error message.
    best_first = np.argsort(-verdicts.scores, kind="stable")
    for side in (sources, targets):
        rows = best_first[reasons[best_first] == Reason.KEPT]
        reasons[_surplus(rows, side, MAX_TRANSLATIONS)] = Reason.BOILERPLATE


def _surplus(rows: NDArray[np.intp], keys: Hashes, allowed: int) -> NDArray[np.intp]:
    """Returns the `rows` that come after the first `allowed` ones with the same key."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    keys = keys[rows]
    return np.extract(keys[allowed:] == keys[:-allowed], rows[allowed:])
