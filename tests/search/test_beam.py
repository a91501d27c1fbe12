"""Search on a toy whose logits are a random function of the sentence and the whole prefix."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras.search.beam import BeamSearch
from t2t_keras.search.ensemble import EnsembleState
from t2t_keras.search.prefix_constraint import PrefixConstraint
from t2t_keras.search.sampling import Sampling
from t2t_keras.search.state import Candidates, TokenSuppression, select

VOCAB, PAD, END, WORDS = 5, 0, 1, (2, 3, 4)  # The start token is the pad token.


def logits_of(sentence, prefix):
    return np.random.default_rng([sentence, *prefix]).normal(0, 2, VOCAB).astype("float32")


class Toy(NamedTuple):
    """It keeps its own copy of each beam, so a wrong `reordered` or `compacted` would show."""

    sentences: tf.Tensor
    seen: tf.Tensor  # [B, K, L]

    @classmethod
    def of(cls, sentences):
        return cls(sentences, tf.zeros([tf.size(sentences), 1, 0], tf.int32))

    def candidates(self, beams):
        def compute(sentences, seen):
            rows = zip(sentences, seen, strict=True)
            return np.array([[logits_of(n, own[1:]) for own in row] for n, row in rows])

        seen = tf.concat([self.seen, beams.newest[:, :, None]], axis=2)
        logits = tf.numpy_function(compute, [self.sentences, seen], tf.float32)
        live = beams.packed(tf.ensure_shape(logits, [None, None, VOCAB]))
        attention = tf.one_hot(beams.newest, VOCAB)  # So coverage counts the tokens that were read.
        return Candidates(tf.nn.softmax(live), attention=attention), self._replace(seen=seen)

    def reordered(self, parents):
        return self._replace(seen=select(self.seen, parents, axis=1))

    def compacted(self, rows, alive):
        return select(self, rows)


@functools.cache
def graph(margin):
    def run(sentences, limits, *options):
        state = TokenSuppression.of(Toy.of(sentences), VOCAB, [PAD], END)
        return BeamSearch(PAD, PAD, END, *options, margin)(state, limits, VOCAB)

    numbers = [tf.TensorSpec([], dtype) for dtype in (tf.int32, tf.int32, tf.float32)]
    return tf.function(run, [tf.TensorSpec([None], tf.int32)] * 2 + numbers, autograph=False)


def search(*arguments, margin=None):
    ids, lengths, scores, coverage = (x.numpy().tolist() for x in graph(margin)(*arguments))
    for row in zip(ids, lengths, scores, coverage, strict=True):
        for tokens, length, score, covered in zip(*row, strict=True):
            read = np.bincount([PAD, *tokens[: length - 1]], minlength=VOCAB).tolist()
            assert score == -np.inf or covered == read
    for row in zip(ids, lengths, strict=True):
        assert all(set(tokens[length:]) <= {PAD} for tokens, length in zip(*row, strict=True))
    return [
        [(score, tuple(t[:n])) for t, n, score in zip(*row, strict=True) if score > -np.inf]
        for row in zip(ids, lengths, scores, strict=True)
    ]


def log_prob(sentence, output):
    steps = (logits_of(sentence, output[:n]).astype(float) for n in range(len(output)))
    return sum(z[token] - np.log(np.exp(z).sum()) for z, token in zip(steps, output, strict=True))


def ranked(sentence, outputs, alpha):
    scored = ((log_prob(sentence, o) / ((5 + len(o)) / 6) ** alpha, o) for o in outputs)
    return sorted(scored, reverse=True)


def every_output(limit):
    for length in range(1, limit):
        yield from ((*words, END) for words in itertools.product(WORDS, repeat=length))
    yield from itertools.product(WORDS, repeat=limit)


def outputs_of_a_beam_that_never_stops_early(sentence, limit, beam_size):
    live = [()]
    for length in range(1, limit + 1):
        grown = [(*beam, token) for beam in live for token in (END, *WORDS) if beam or token != END]
        grown.sort(key=lambda output: -log_prob(sentence, output))
        yield from (o for o in grown[:beam_size] if o[-1] == END or length == limit)
        if beam_size == 1 and grown[0][-1] == END:  # One beam is greedy search.
            return
        live = [output for output in grown if output[-1] != END][:beam_size]


def assert_same(found, expected):
    assert [output for _, output in found] == [output for _, output in expected]
    assert [score for score, _ in found] == pytest.approx([s for s, _ in expected], abs=1e-4)


@pytest.mark.parametrize("alpha", [0.0, 0.6, 2.0])
def test_a_beam_wide_enough_equals_exhaustive_search(alpha):
    limits = [4, 1, 3, 4, 2, 4]
    for sentence, found in enumerate(search(list(range(6)), limits, 108, 5, alpha)):
        assert_same(found, ranked(sentence, every_output(limits[sentence]), alpha)[:5])


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(st.integers(0, 999), st.integers(1, 14)), min_size=1, max_size=4),
    sizes=st.tuples(st.integers(1, 4), st.integers(1, 4)).map(sorted),
    alpha=st.sampled_from([0.0, 0.6, 1.0, 3.0]),
)
def test_stopping_early_and_batching_lose_nothing(rows, sizes, alpha):
    (sentences, limits), (n_best, beam_size) = map(list, zip(*rows, strict=True)), sizes
    for row, found in zip(rows, search(sentences, limits, beam_size, n_best, alpha), strict=True):
        outputs = outputs_of_a_beam_that_never_stops_early(*row, beam_size)
        assert_same(found, ranked(row[0], outputs, alpha)[:n_best])


def outputs_of_a_pruned_beam(sentence, limit, beam_size, alpha, margin):
    live, finished = [()], []
    for length in range(1, limit + 1):
        grown = [(*beam, token) for beam in live for token in (END, *WORDS) if beam or token != END]
        grown.sort(key=lambda output: -log_prob(sentence, output))
        finished += [o for o in grown[:beam_size] if o[-1] == END or length == limit]
        live = [output for output in grown if output[-1] != END][:beam_size]
        ties = [s * ((5 + length) / 6) ** alpha for s, _ in ranked(sentence, finished, alpha)]
        floor = max(ties + [log_prob(sentence, beam) for beam in live], default=0) - margin
        live = [
            beam
            for rank, beam in enumerate(live)
            if log_prob(sentence, beam) >= floor and beam[-2:] not in [o[-2:] for o in live[:rank]]
        ]
    return finished


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(1, 14)), min_size=1, max_size=4))
def test_pruning_follows_its_rule_whatever_the_neighbours_and_spares_an_n_best_list(rows):
    sentences, limits = map(list, zip(*rows, strict=True))
    for row, found in zip(rows, search(sentences, limits, 4, 1, 1.5, margin=1.5), strict=True):
        assert_same(found, ranked(row[0], outputs_of_a_pruned_beam(*row, 4, 1.5, 1.5), 1.5)[:1])
    assert search(sentences, limits, 4, 2, 1.0, margin=1.5) == search(sentences, limits, 4, 2, 1.0)


def test_only_live_beams_are_computed_and_finished_sentences_are_dropped():
    computed, rows = [], []

    class Counting(Toy):
        def candidates(self, beams):
            computed.append(len(beams.packed(beams.newest)))
            rows.append(len(beams.newest))
            return super().candidates(beams)

    state = TokenSuppression.of(Counting.of(tf.range(3)), VOCAB, [PAD, END], END)
    BeamSearch(PAD, PAD, END, 3, 1, 0.6)(state, tf.constant([1, 40, 2]), VOCAB)
    assert computed == [3, 6] + [3] * 38
    assert (rows[0], rows[-1]) == (3, 1)


class Requiring(TokenSuppression):
    """No beam may end before it has token 4."""

    def candidates(self, beams):
        offered, state = super().candidates(beams)
        has_it = tf.reduce_any(tf.equal(beams.packed(beams.ids), 4), axis=1, keepdims=True)
        return Candidates(tf.where(has_it | (tf.range(VOCAB) != END), offered.probs, 0)), state


def best_output(state, limits, beam_size=108):
    best = tf.function(
        lambda: BeamSearch(PAD, PAD, END, beam_size, 1, 0.0)(state(), limits, VOCAB)
    )()
    return [tuple(ids[0, : n[0]].numpy()) for ids, n in zip(best.ids, best.lengths, strict=True)]


def test_an_ensemble_is_a_state_around_states():
    def state():
        members = tuple(Toy.of(tf.constant([n])) for n in (1, 2))
        return TokenSuppression.of(EnsembleState(members), VOCAB, [PAD], END)

    def mean_prob(output):
        steps = [[logits_of(n, output[:at]) for n in (1, 2)] for at in range(len(output))]
        return np.mean(tf.nn.softmax(np.array(steps)), axis=1)[range(len(output)), output].prod()

    assert best_output(state, tf.constant([4])) == [max(every_output(4), key=mean_prob)]


def test_a_required_token_is_a_state_around_a_state():
    allowed = [output for output in every_output(4) if 4 in output or END not in output]
    found = best_output(
        lambda: Requiring.of(Toy.of(tf.range(6)), VOCAB, [PAD], END), tf.fill([6], 4)
    )
    assert found == [ranked(n, allowed, 0.0)[0][1] for n in range(6)]
    assert found != [ranked(n, every_output(4), 0.0)[0][1] for n in range(6)]


def test_sampling_is_a_state_around_a_state():
    def state():
        inner = TokenSuppression.of(Toy.of(tf.fill([2000], 7)), VOCAB, [PAD], END)
        return Sampling(inner, tf.linspace([0.0], [1.0], 2000), (1.0, 0, 1.0))

    found = best_output(state, tf.fill([2000], 1), 1)
    expected = np.exp(logits_of(7, ())[list(WORDS)])
    shares = [found.count((word,)) / 2000 for word in WORDS]
    assert shares == pytest.approx(expected / expected.sum(), abs=0.03)


def test_following_an_automaton_finds_the_best_output_that_it_allows():
    moves = np.full((3, VOCAB), -1, np.int32)
    moves[0, 4], moves[1, 2:4], moves[2] = 1, 2, 2

    def state():
        inner = TokenSuppression.of(Toy.of(tf.range(6)), VOCAB, [PAD], END)
        return PrefixConstraint(inner, tf.constant(moves), tf.zeros([6, 1], tf.int32))

    allowed = [output for output in every_output(4) if output[:2] in ((4, 2), (4, 3))]
    assert best_output(state, tf.fill([6], 4)) == [ranked(n, allowed, 0.0)[0][1] for n in range(6)]


def test_an_ensemble_of_shortlists_sums_each_tokens_probability_once():
    class Fixed(NamedTuple):
        offered: Candidates

        def candidates(self, beams):
            return self.offered, self

    lists = ([[0.5, 0.25]], [[7, 3]]), ([[0.75, 0.125]], [[3, 9]])
    members = tuple(Fixed(Candidates(*map(tf.constant, each))) for each in lists)
    probs, tokens = EnsembleState(members).candidates(None)[0].likeliest(4)
    assert (probs.numpy().tolist(), tokens[0, :3].numpy().tolist()) == (
        [[0.5, 0.25, 0.0625, 0]],
        [3, 7, 9],
    )
