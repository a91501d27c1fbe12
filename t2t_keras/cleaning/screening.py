"""Screens a training corpus by a sample, to drop what is certainly harmful and notice the rest."""

import collections
from collections.abc import Sequence

from t2t_keras.cleaning import rules
from t2t_keras.cleaning.judge import Judge
from t2t_keras.cleaning.language_checks import language_fault
from t2t_keras.cleaning.rules import Reason
from t2t_keras.data.corpus import Pair
from t2t_keras.text.directions import UNSPECIFIED, Direction

_FEWEST_JUDGED, _MOST_JUDGED, _JUDGED_SHARE = 1000, 5000, 0.1
_LINKS_PER_PAIR = 600
_MIN_NOISY_SHARE, _MIN_NOISY_PAIRS = 0.05, 10
_MIN_CLEAN_SHARE = 0.1
_HARMFUL_LENGTH_RATIO = 9  # The limit of Moses's clean-corpus-n.perl.


class Screening:
    """Holds the verdicts on the start of a corpus's shuffled sample."""

    def __init__(self, sample: Sequence[Pair], direction: Direction) -> None:
        size = min(max(_FEWEST_JUDGED, int(len(sample) * _JUDGED_SHARE)), _MOST_JUDGED)
        self._judged = sample[:size]
        self._judge = Judge(self._judged, direction)
        self._fault = language_fault(self._judge.languages, direction)
        self._is_monolingual = self._judge.is_monolingual
        if self._fault:
            self._judge = Judge(self._judged, UNSPECIFIED)
        if self._is_monolingual:  # The sides of a summary or a dialogue need not match.
            self._reasons = [Reason.MOJIBAKE if self.harm(x) else Reason.KEPT for x in self._judged]
        else:
            self._judge.learn_matching(self._judged, _LINKS_PER_PAIR * size, max_folds=3)
            self._reasons = list(map(Reason, self._judge(self._judged).reasons))

    def harm(self, pair: Pair) -> str | None:
        """Returns why a pair is certainly harmful, as the corpus report words it, or else None."""
        if any(map(rules.is_mojibake, pair)):
            return "with mojibake"
        if self._is_monolingual:
            return None
        mismatch = rules.length_mismatch(*pair, self._judge.length_ratio)
        if mismatch > _HARMFUL_LENGTH_RATIO:
            return "with one side far too long for the other"
        return "that copy their source" if rules.is_copied_sentence(*pair) else None

    def clean_pairs(self) -> set[Pair]:
        """Returns the judged pairs that are fit to validate on."""
        verdicts = zip(self._judged, self._reasons, strict=True)
        clean = [pair for pair, reason in verdicts if reason == Reason.KEPT]
        if len(clean) < _MIN_CLEAN_SHARE * len(self._judged):  # Such as a task on digits or code.
            clean = list(self._judged)
        return {pair for pair in clean if not self.harm(pair)}

    def warnings(self, name: str, drops_harmful: bool) -> list[str]:
        """Returns what to tell the user about the corpus called `name`."""
        found = [f"{name}: {self._fault}"] if self._fault else []
        noise = collections.Counter(
            reason.name.lower()
            for pair, reason in zip(self._judged, self._reasons, strict=True)
            if reason != Reason.KEPT and not (drops_harmful and self.harm(pair))
        )
        size = len(self._judged)
        if noise.total() >= max(_MIN_NOISY_PAIRS, _MIN_NOISY_SHARE * size):
            kinds = ", ".join(f"{count:,} {why}" for why, count in noise.most_common())
            found.append(
                f"{name} looks noisy: of {size:,} sampled pairs, {noise.total() / size:.0%} are "
                f"doubtful but will be trained on ({kinds}); clean it with t2t-clean first"
            )
        return found
