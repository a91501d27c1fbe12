"""Identifies the languages of many lines at once, and finds those that are in the wrong one."""

import dataclasses
import functools
import unicodedata
from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse
import scipy.special
from numpy.typing import NDArray

from t2t_keras.text.languages import best_match

Floats: TypeAlias = NDArray[np.floating]

_MAX_BYTES = 400  # The start of a longer line is enough.
_LINES_AT_ONCE = 4096
_MIN_PRIOR = 0.001
_PRIOR_ROUNDS = 5
# The classifier confuses these languages in ordinary sentences, so each passes for the others.
_RELATIVES = (
    ("ar", "ary", "arz"),
    ("bs", "hr", "sr"),
    ("el", "grc"),
    ("en", "pcm"),
    ("he", "hbo"),
    ("id", "ms"),
    ("no", "nn"),
    ("zh", "wuu", "yue"),
)
_OTHER_SCRIPTS = {"zh-Hant": "zh", "sr-Latn": "sr", "uz-Cyrl": "uz"}


class BatchClassifier:
    """Runs py3langid's naive Bayes model on arrays, which is far faster than line by line."""

    def __init__(self) -> None:
        from py3langid import langid

        model = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE)
        self.labels: list[str] = model.nb_classes  # A language has one for each of its scripts.
        self._weights, self._bias = model.nb_ptc.astype(np.float32), model.nb_pc
        # An automaton finds the byte n-grams that are the model's features.
        self._transitions = np.asarray(model.tk_nextmove)
        self._row_of_state = np.asarray(model.tk_row, np.int32) << 8
        self._feature_of_state = np.asarray(model.tk_output, np.int32)

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Returns the probability of each label for each text, with the shape [texts, labels]."""
        found = np.empty((len(texts), len(self.labels)), np.float32)
        for start in range(0, len(texts), _LINES_AT_ONCE):
            rows = slice(start, start + _LINES_AT_ONCE)
            lines = [unicodedata.normalize("NFC", x).encode()[:_MAX_BYTES] for x in texts[rows]]
            lengths = np.array([len(line) for line in lines])
            counts = self._feature_counts(lines, lengths)
            logits = counts.log1p() @ self._weights + self._bias
            logits[np.diff(counts.indptr) == 0] = 0  # Without features, every label is as likely.
            # py3langid calibrates its probabilities with this temperature.
            logits /= np.sqrt(np.maximum(lengths, 1))[:, None]
            found[rows] = scipy.special.softmax(logits, axis=1)
        return found

    def _feature_counts(
        self, lines: list[bytes], lengths: NDArray[np.int_]
    ) -> scipy.sparse.csr_array:
        """Steps the automaton through all the lines together, a byte at a time."""
        order, width = np.argsort(-lengths), max(1, lengths.max())
        columns = np.array(lines, f"S{width}")[order].view(np.uint8).reshape(-1, width).T
        features = np.full(columns.shape, -1, np.int32)
        states = np.zeros(len(lines), np.int32)
        for place, live in enumerate(np.searchsorted(-lengths[order], -np.arange(width))):
            states = self._transitions[self._row_of_state[states[:live]] + columns[place, :live]]
            features[place, :live] = self._feature_of_state[states]
        features = np.sort(features.T[np.argsort(order)])
        is_found = features >= 0
        ends = np.append(0, is_found.sum(axis=1).cumsum())
        counts = scipy.sparse.csr_array(
            (np.ones(ends[-1], np.float32), features[is_found], ends),
            shape=(len(lines), len(self._weights)),
        )
        counts.sum_duplicates()
        return counts


@functools.cache
def classifier() -> BatchClassifier:
    return BatchClassifier()


def label_of(language: str) -> str | None:
    """Returns the classifier's label for a language code, or None if it lacks the language."""
    found = best_match(language, [*classifier().labels, *_OTHER_SCRIPTS])
    return found and _OTHER_SCRIPTS.get(found, found)


def relatives(label: str | None) -> tuple[str | None, ...]:
    """Returns `label` and the labels that the classifier cannot reliably tell from it."""
    return next((group for group in _RELATIVES if label in group), (label,))


def _is_related(label: str | None) -> NDArray[np.bool_]:
    group = relatives(label)
    return np.array([each in group for each in classifier().labels])


@dataclasses.dataclass(frozen=True)
class LanguageFilter:
    """Holds the language that one side of a corpus should have, and those that it does have."""

    label: str | None  # None if the language is unknown, in which case every line passes.
    shares: Floats  # The share of the lines that has each of the classifier's labels.

    @classmethod
    def learn(cls, texts: Sequence[str], language: str) -> Self:
        """Estimates the languages' shares by EM. With no `language`, a majority is expected."""
        likelihoods = classifier().probabilities(texts) + 1e-30
        shares = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1], np.float32)
        label = label_of(language) if language else None
        # The given language counts as one more line, so a few short lines cannot overrule it.
        given = np.array(classifier().labels) == label
        for _ in range(_PRIOR_ROUNDS):
            counts = shares * ((1 / (likelihoods @ shares)) @ likelihoods) + given
            shares = (counts / counts.sum()).astype(np.float32)
        if language:
            return cls(label, shares)
        found = cls(None, shares)
        return cls(found.commonest, shares) if found.share_of(found.commonest) > 0.5 else found

    @property
    def commonest(self) -> str:
        return classifier().labels[self.shares.argmax()]

    def share_of(self, label: str | None) -> float:
        return float(self.shares[_is_related(label)].sum())

    def log_odds(self, texts: Sequence[str]) -> Floats:
        """Returns the log-odds that each text is in the expected language.

        The shares are the priors, so a language that pollutes this corpus needs less evidence.
        """
        if self.label is None:
            return np.full(len(texts), np.inf)
        is_expected = _is_related(self.label)
        others = np.where(is_expected, 0, np.maximum(self.shares, _MIN_PRIOR))
        own = is_expected * max(self.share_of(self.label), 0.5)
        right, wrong = (classifier().probabilities(texts) @ np.stack([own, others], 1) + 1e-30).T
        return np.log(right / wrong)  # type: ignore[no-any-return]
