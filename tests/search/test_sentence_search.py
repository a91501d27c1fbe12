"""The step-by-step search of one sentence gives what the search in TensorFlow ops does."""

import functools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras.search.beam import BeamSearch, length_penalty, power_length_penalty
from t2t_keras.search.early_stopping import EarlyStoppingSearch
from t2t_keras.search.forced_token import ForcedFirstToken
from t2t_keras.search.ngram_blocking import NgramBlocking
from t2t_keras.search.sentence_search import GreedySearch, SearchRules, SentenceSearch
from t2t_keras.search.state import TokenSuppression
from tests.search.test_beam import END, PAD, VOCAB, Toy, logits_of

FORCED = 3
VARIANTS = {
    "exact": {},
    "pruned": {"margin": 1.5},
    "blocking": {"no_repeat_ngram_size": 2, "min_length": 3, "length_normalization": "power"},
    "heuristic": {"early_stopping": "heuristic", "length_normalization": "power"},
    "forced": {"early_stopping": "full_beam", "min_length": 2},
}


@functools.cache
def graph(variant):
    own = SearchRules(END, 1, 1, 0.0, **VARIANTS[variant])

    def run(sentence, limit, *options):
        state = TokenSuppression.of(Toy.of(sentence), VOCAB, [PAD], END, min_length=own.min_length)
        if own.no_repeat_ngram_size:
            state = NgramBlocking(state, own.no_repeat_ngram_size, VOCAB)
        if variant == "forced":
            state = ForcedFirstToken(state, tf.fill([tf.size(sentence), 1], FORCED))
        penalty = length_penalty if own.length_normalization == "gnmt" else power_length_penalty
        search = BeamSearch(PAD, PAD, END, *options, own.margin, penalty)
        if own.early_stopping != "never":
            search = EarlyStoppingSearch(**vars(search), heuristic=variant == "heuristic")
        return search(state, limit, VOCAB)

    numbers = [tf.TensorSpec([], dtype) for dtype in (tf.int32, tf.int32, tf.float32)]
    return tf.function(run, [tf.TensorSpec([None], tf.int32)] * 2 + numbers, autograph=False)


def offer(sentence, ids):
    logits = logits_of(sentence, ids).astype(float)
    order = np.argsort(-logits)
    return (logits - np.logaddexp.reduce(logits))[order].tolist(), order.tolist()


@pytest.mark.parametrize("variant", VARIANTS)
@settings(max_examples=60)
@given(
    sentence=st.integers(0, 10**6),
    limit=st.integers(2, 9),
    sizes=st.tuples(st.integers(1, 5), st.integers(1, 5)).map(sorted),
    alpha=st.sampled_from([0.0, 0.6, 2.0]),
)
def test_both_searches_find_the_same_hypotheses(variant, sentence, limit, sizes, alpha):
    n_best, beam_size = sizes
    found = graph(variant)([sentence], [limit], beam_size, n_best, alpha)
    rows = zip(*(each[0].numpy().tolist() for each in found[:3]), strict=True)
    expected = [(pytest.approx(x, abs=1e-4), tuple(ids[:n])) for ids, n, x in rows if x > -np.inf]

    rules = SearchRules(END, beam_size, n_best, alpha, suppressed={PAD}, **VARIANTS[variant])
    forced = FORCED if variant == "forced" else None
    search = SentenceSearch(rules, limit, forced)
    while search.beams:
        search.advance(*zip(*(offer(sentence, ids) for _, ids in search.beams), strict=True))
    assert search.finished[:n_best] == expected
    if beam_size == 1:
        greedy = GreedySearch(rules, limit, forced)
        while greedy.advance(*offer(sentence, greedy.ids)) is not None:
            pass
        assert greedy.finished == expected
