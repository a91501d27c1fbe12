"""Logs statistics and warnings about a corpus before training starts."""

from collections.abc import Sequence

import numpy as np

from t2t_keras.console import log
from t2t_keras.data.corpus import Pair, name_of
from t2t_keras.data.encoding import MILESTONE, EncodedCorpus
from t2t_keras.data.store import Ids

_SHOWN = 3
_WINDOW = 200
_SHIFTS = (-3, -2, -1, 1, 2, 3)


def report(encoded: EncodedCorpus, lengths: Ids) -> None:
    """Logs a corpus's counts, lengths and likely problems, given its kept pairs' `lengths`."""
    name = name_of(encoded.corpus)
    dropped = ", ".join(f"{count:,} {why}" for why, count in encoded.dropped.items()) or "none"
    log.info(f"{name}: {encoded.read:,} pairs read, {len(lengths):,} kept; dropped: {dropped}")
    if len(lengths):
        source, target = (
            "/".join(f"{length:.0f}" for length in np.percentile(side, (50, 95, 99, 100)))
            for side in lengths.T
        )
        log.info(
            f"  tokens at the 50th/95th/99th/100th percentile: source {source}, target {target}"
        )
    for pair in encoded.head[:_SHOWN]:
        log.info("  read as: {!r:.70} → {!r:.70}".format(*pair))
    for sign in signs_of_misreading(encoded.head):
        log.warning(f"in most pairs of {name} {sign}; check the files and their columns")
    if (start := misaligned_from(lengths)) is not None:
        number = encoded.milestones[start // MILESTONE]  # This counts the dropped pairs too.
        log.warning(
            f"{name} may be misaligned: from about pair {number:,}, the lengths of the two "
            "sides do not go together; look there for a missing or extra line"
        )
    if encoded.unspellable:
        log.warning(
            f"{encoded.unspellable:,} targets in {name} have characters that this vocabulary "
            "lacks, so the model cannot learn them; --init_from adds any that occurs five times"
        )
    if encoded.leaked:
        log.warning(
            f"{len(encoded.leaked):,} validation pairs also occur in {name}, "
            "so validation scores will be too high; remove them from one of the two"
        )


def signs_of_misreading(pairs: Sequence[Pair]) -> list[str]:
    def is_digits(text: str) -> bool:
        return sum(map(str.isdigit, text)) > sum(map(str.isalpha, text))

    counts = {
        "the source is mostly digits": sum(is_digits(source) for source, _ in pairs),
        "the target is mostly digits": sum(is_digits(target) for _, target in pairs),
        "both sides are the same": sum(source == target for source, target in pairs),
    }
    return [sign for sign, count in counts.items() if 2 * count > len(pairs)]


def misaligned_from(lengths: Ids) -> int | None:
    """Returns the pair from which the sides' lengths stop correlating, or None if they never do.

    A corpus sorted by length correlates weakly within a window even when it is aligned. So a window
    counts as misaligned only if a shift of a few lines fits far better, and the whole corpus only
    if its overall correlation is near zero.
    """
    if len(lengths) < _WINDOW // 2:
        return None
    for start in range(0, len(lengths) - _WINDOW // 2 + 1, _WINDOW):
        source, target = lengths[start : start + _WINDOW].T
        fit = _correlation(source, target)
        if fit < 0.4:
            shifted = max(_correlation(source, np.roll(target, shift)) for shift in _SHIFTS)
            if shifted > max(0.5, fit + 0.4):
                return start
    source, target = lengths[:: len(lengths) // 100_000 + 1].T
    return 0 if min(source.std(), target.std()) > 2 and _correlation(source, target) < 0.2 else None


def _correlation(one: Ids, other: Ids) -> float:
    a, b = one - one.mean(), other - other.mean()
    return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9))
