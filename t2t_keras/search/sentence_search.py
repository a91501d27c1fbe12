"""Implements beam search and greedy search for one sentence, in plain Python and step by step.

A driver that batches continuously needs each sentence's search to stand alone. `BeamSearch` defines
the result, and a property test holds the two equal.
"""

import bisect
import math
from collections.abc import Sequence, Set
from typing import NamedTuple, TypeAlias

Ids: TypeAlias = tuple[int, ...]
SHARED_TOKENS = 2  # Beam pruning drops a beam that ends in as many of a better beam's tokens.


class SearchRules(NamedTuple):
    """Holds the settings that all sentences of one call share. See `DecodingConfig` for most."""

    end_id: int
    beam_size: int
    n_best: int
    alpha: float
    margin: float | None = None
    suppressed: Set[int] = frozenset()
    min_length: int = 1
    no_repeat_ngram_size: int = 0
    length_normalization: str = "gnmt"
    early_stopping: str = "never"

    def penalty(self, length: int, alpha: float) -> float:
        base = (5 + length) / 6 if self.length_normalization == "gnmt" else max(length, 1)
        return float(base**alpha)

    def blocked_after(self, ids: Ids) -> Set[int]:
        """Returns the tokens that may not follow `ids`."""
        blocked = self.suppressed | {self.end_id} if len(ids) < self.min_length else self.suppressed
        if size := self.no_repeat_ngram_size:
            last, starts = ids[len(ids) - size + 1 :], range(len(ids) - size + 1)
            return blocked | {ids[n + size - 1] for n in starts if ids[n : n + size - 1] == last}
        return blocked


class Finished(NamedTuple):
    score: float
    ids: Ids  # With the end token, unless the limit came first.


class SentenceSearch:
    """Keeps one sentence's live beams and finished hypotheses, each best first."""

    def __init__(self, rules: SearchRules, limit: int, forced: int | None = None) -> None:
        self._rules, self._limit, self._forced = rules, limit, forced
        self._pool_size = rules.n_best if rules.early_stopping == "never" else rules.beam_size
        self._largest_penalty = rules.penalty(limit, rules.alpha)
        self.beams: list[tuple[float, Ids]] = [(0.0, ())]  # Each has its log-probability.
        self.finished: list[Finished] = []
        self.winner: int | None = None  # The beam that ended in a new best hypothesis, this step.

    def advance(
        self, log_probs: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]
    ) -> list[int]:
        """Extends the beams by their candidate tokens, and returns each new beam's parent."""
        rules, beams, length = self._rules, self.beams, len(self.beams[0][1]) + 1
        if length == 1 and self._forced is not None:
            self.beams = [(0.0, (self._forced,))]
            return [0]
        # Costs are negative log-probabilities, so that a plain sort puts the best first.
        ranked = []
        for parent, (total, ids) in enumerate(beams):
            blocked = rules.blocked_after(ids)
            offers = zip(log_probs[parent], tokens[parent], strict=True)
            ranked += [(-total - x, parent, token) for x, token in offers if token not in blocked]
        ranked.sort()

        live: list[tuple[float, int, int]] = []
        self.winner = None
        for rank, (cost, parent, token) in enumerate(ranked):
            if cost == math.inf or len(live) == rules.beam_size:
                break
            if token != rules.end_id and length < self._limit:
                live.append((-cost, parent, token))
            elif rank < rules.beam_size:  # Letting every beam finish would favour short output.
                self._finish(-cost, parent, token)
        live = self._survivors(live, length)
        self.beams = [(total, (*beams[parent][1], token)) for total, parent, token in live]
        return [parent for _, parent, _ in live]

    def _finish(self, log_prob: float, parent: int, token: int) -> None:
        ids = (*self.beams[parent][1], token)
        score = log_prob / self._rules.penalty(len(ids), self._rules.alpha)
        place = bisect.bisect_right(self.finished, -score, key=lambda each: -each.score)
        self.finished.insert(place, Finished(score, ids))
        del self.finished[self._pool_size :]
        if place == 0:
            self.winner = parent

    def _survivors(
        self, live: list[tuple[float, int, int]], length: int
    ) -> list[tuple[float, int, int]]:
        """Returns the new beams that may still enter the n-best list and survive beam pruning."""
        rules, is_full = self._rules, len(self.finished) == self._pool_size
        to_beat = self.finished[-1].score if is_full else -math.inf
        if not live or (is_full and (rules.beam_size == 1 or rules.early_stopping == "full_beam")):
            return []
        tie = to_beat * rules.penalty(length, rules.alpha) if is_full else -math.inf
        if rules.early_stopping != "never":
            return live if live[0][0] > tie else []
        least = to_beat * self._largest_penalty
        if rules.margin is None or rules.n_best > 1:
            return [each for each in live if each[0] > least]
        closest, endings, kept = max(live[0][0], tie) - rules.margin, set(), []
        for each in live:
            total, parent, token = each
            if total < closest or total <= least:
                break
            if (ending := (self.beams[parent][1][1 - SHARED_TOKENS :], token)) not in endings:
                endings.add(ending)
                kept.append(each)
        return kept


class GreedySearch:
    """Takes the likeliest allowed token at each step, with none of beam search's bookkeeping."""

    def __init__(self, rules: SearchRules, limit: int, forced: int | None = None) -> None:
        self._rules, self._limit, self._forced = rules, limit, forced
        self._log_prob = 0.0
        self.ids: Ids = ()
        self.finished: list[Finished] = []

    def advance(self, log_probs: Sequence[float], tokens: Sequence[int]) -> int | None:
        """Returns the next token, or None once the hypothesis is finished."""
        rules = self._rules
        if self._forced is not None and not self.ids:
            self.ids = (self._forced,)
            return self._forced
        blocked, best = rules.blocked_after(self.ids), 0
        while tokens[best] in blocked:
            if (best := best + 1) == len(tokens):
                return None
        self._log_prob += log_probs[best]
        self.ids += (token := tokens[best],)
        if token != rules.end_id and len(self.ids) < self._limit:
            return token
        self.finished = [
            Finished(self._log_prob / rules.penalty(len(self.ids), rules.alpha), self.ids)
        ]
        return None
