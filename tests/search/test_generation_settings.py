"""The forced token, n-gram blocking, a minimum length and early stopping, on the toy decoder."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from t2t_keras.search.beam import BeamSearch, power_length_penalty
from t2t_keras.search.early_stopping import EarlyStoppingSearch
from t2t_keras.search.forced_token import ForcedFirstToken
from t2t_keras.search.ngram_blocking import NgramBlocking
from t2t_keras.search.state import TokenSuppression
from tests.search.test_beam import END, PAD, VOCAB, WORDS, Toy, logits_of

SENTENCES, LIMIT = 4, 4
EXHAUSTIVE = BeamSearch(PAD, PAD, END, 32, 1, 1.0, penalty=power_length_penalty)


def toy(min_length=1):
    return TokenSuppression.of(
        Toy.of(tf.range(SENTENCES)), VOCAB, [PAD], END, min_length=min_length
    )


def best_of(search, state):
    found = search(state, tf.fill([SENTENCES], LIMIT), VOCAB)
    return [tuple(ids[0, : n[0]].numpy()) for ids, n in zip(found.ids, found.lengths, strict=True)]


def by_enumeration(sentence, is_allowed, unscored=0):
    def score(ids):
        steps = range(unscored, len(ids))
        return sum(log_probs_of(sentence, ids[:n])[ids[n]] for n in steps) / len(ids)

    texts = (x for n in range(1, LIMIT + 1) for x in itertools.product(WORDS, repeat=n))
    return max(((*x, END)[:LIMIT] for x in texts if is_allowed(x)), key=score)


def log_probs_of(sentence, prefix):
    logits = logits_of(sentence, prefix)
    return logits - np.logaddexp.reduce(logits)


def test_each_sentence_starts_with_its_own_forced_token_at_no_cost():
    forced = [2, 3, 4, 3]
    found = best_of(EXHAUSTIVE, ForcedFirstToken(toy(), tf.constant(forced)[:, None]))
    assert found == [
        by_enumeration(n, lambda ids, first=first: ids[0] == first, unscored=1)
        for n, first in enumerate(forced)
    ]


@pytest.mark.parametrize("size", [1, 2])
def test_blocking_finds_the_best_long_output_that_repeats_no_ngram(size):
    def is_allowed(ids):
        ngrams = [ids[n : n + size] for n in range(len(ids) - size + 1)]
        return len(ids) >= 3 and len(set(ngrams)) == len(ngrams)

    found = best_of(EXHAUSTIVE, NgramBlocking(toy(min_length=3), size, VOCAB))
    assert found == [by_enumeration(n, is_allowed) for n in range(SENTENCES)]


@pytest.mark.parametrize("heuristic", [False, True])
def test_one_beam_is_greedy_whatever_the_length_penalty(heuristic):
    def greedy(sentence, ids=()):
        if len(ids) == LIMIT or END in ids:
            return ids
        allowed = [*WORDS, *[END] * bool(ids)]
        return greedy(sentence, (*ids, max(allowed, key=logits_of(sentence, ids).__getitem__)))

    settings = PAD, PAD, END, 1, 1, 5.0, None, power_length_penalty
    expected = list(map(greedy, range(SENTENCES)))
    assert best_of(EarlyStoppingSearch(*settings, heuristic), toy()) == expected
    assert best_of(BeamSearch(*settings), toy()) == expected
