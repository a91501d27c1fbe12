"""Learns to tell true pairs from damaged ones, and how much of each damage a corpus has.

Each kind of damage gets a logistic regression of the corpus's own pairs against damaged copies, as
in Bicleaner (Sánchez-Cartagena et al., 2018). The corpus is noisy itself, so each round weights its
pairs by the last round's verdicts.
"""

from collections.abc import Sequence

import numpy as np
import scipy.optimize
import scipy.special

from t2t_keras.cleaning.language_id import Floats

_ROUNDS = 4
_L2 = 3.0
_NOMINAL_PRIOR = 0.1
_MIN_SHARE, _MIN_TRUE_SHARE = 0.002, 0.1


class NoiseClassifier:
    """Gives the log-odds that a pair is a true translation, so that 0 is the threshold."""

    def __init__(self, real: Floats, damaged: Sequence[Floats]) -> None:
        """Learns from the features of real pairs, and of their copies with each kind of damage."""
        self._mean = np.ma.masked_invalid(real).mean(axis=0).filled(0)
        self._scale = np.ma.masked_invalid(np.concatenate(damaged)).std(axis=0).filled(1) + 1e-3
        inputs, negatives = self._standardised(real), list(map(self._standardised, damaged))
        self._weights = np.zeros((len(damaged), inputs.shape[1]))
        trust = np.ones(len(real))
        for _ in range(_ROUNDS):
            for kind, examples in enumerate(negatives):
                self._weights[kind] = _regression(inputs, examples, trust, self._weights[kind])
            self.shares = self._estimated_shares(inputs, negatives, trust)
            trust = scipy.special.expit(self.log_odds(real))

    def log_odds(self, features: Floats) -> Floats:
        against = _log_prior_odds(self.shares) - self._standardised(features) @ self._weights.T
        return -np.logaddexp.reduce(against, axis=1)  # type: ignore[no-any-return]

    def _standardised(self, features: Floats) -> Floats:
        """Scales the features, gives a missing one (NaN) its mean, and adds a 1 for the bias."""
        scaled = np.nan_to_num((features - self._mean) / self._scale)
        return np.column_stack([scaled, np.ones(len(features))])

    def _estimated_shares(self, real: Floats, damaged: Sequence[Floats], trust: Floats) -> Floats:
        """Estimates each kind's share as the mixture that explains the mean verdict on the corpus.

        This holds even where the kinds are mistaken for each other (Lipton et al., 2018).
        """

        def verdicts(inputs: Floats) -> Floats:
            against = np.log(_NOMINAL_PRIOR) - inputs @ self._weights.T
            return scipy.special.softmax(np.pad(against, [(0, 0), (1, 0)]), axis=1)[:, 1:]  # type: ignore[no-any-return]

        confusion = np.stack([np.average(verdicts(x), 0, trust) for x in damaged], axis=1)
        shares: Floats = scipy.optimize.nnls(confusion, verdicts(real).mean(axis=0))[0]
        return shares * min(1, self._noise_share(real, damaged, trust) / (shares.sum() + 1e-9))

    def _noise_share(self, real: Floats, damaged: Sequence[Floats], trust: Floats) -> float:
        """Estimates the share of the corpus that is damaged.

        Half of a kind's examples score below their median, where true pairs are rare, so the real
        pairs there measure its share (Storey, 2002). The true pairs among them are taken to be as
        many as lie equally far on the other side of the typical pair. This keeps a weak classifier
        from finding noise in a small, clean corpus.
        """
        scores, negatives = real @ self._weights.T, [x @ self._weights.T for x in damaged]
        low = np.array([_median(x[:, kind], trust) for kind, x in enumerate(negatives)])
        typical = np.array([_median(column, trust) for column in scores.T])
        excess = (scores < low).mean(axis=0) - (scores > 2 * typical - low).mean(axis=0)
        # One kind's examples also score low for the others, so the shares are solved together.
        overlap = np.stack([np.average(x < low, axis=0, weights=trust) for x in negatives], axis=1)
        return float(scipy.optimize.nnls(overlap, np.maximum(excess, 0))[0].sum())


def _log_prior_odds(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, _MIN_SHARE) / max(1 - shares.sum(), _MIN_TRUE_SHARE))


def _regression(positives: Floats, negatives: Floats, trust: Floats, start: Floats) -> Floats:
    """Fits a logistic regression. Only the bias, which is last, may have a negative weight."""
    signed, weights = np.concatenate([positives, -negatives]), np.tile(trust, 2)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        margins = signed @ parameters
        loss = weights @ np.logaddexp(0, -margins) + _L2 / 2 * parameters @ parameters
        return float(loss), _L2 * parameters - (weights * scipy.special.expit(-margins)) @ signed

    bounds = [(0, None)] * (len(start) - 1) + [(None, None)]
    fit = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-4
    )
    return fit.x  # type: ignore[no-any-return]


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    return float(values[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]])
