"""Omissions are found from the attention that the search summed."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras.search.beam import Hypotheses
from t2t_keras.translation.inference import coverage, omissions
from tests.support import SOURCES

SENTENCE = "the king sees the mouse and the goat hears the cow"


@given(st.lists(st.integers(-6, 6), min_size=1, max_size=12))
def test_the_heaviest_run_is_that_of_exhaustive_search(gains):
    start, stop, size = (x.numpy().item() for x in coverage._heaviest_run(np.float32([gains])))
    best = max(sum(gains[a:b]) for a, b in itertools.combinations(range(len(gains) + 1), 2))
    assert max(size, 0) == pytest.approx(max(best, 0), abs=0.2)
    assert best <= 0 or sum(gains[start:stop]) == best


@pytest.mark.parametrize(
    ("unseen", "reported"),
    [("", False), ("cow", False), ("the goat hears the cow", True), ("king sees the mouse", True)],
)
def test_a_clause_without_attention_is_quoted_and_a_short_word_is_not(trained, unseen, reported):
    subwords, [ids] = trained.tokenizer.source, trained.tokenizer.encode_sources([SENTENCE])
    attention, before = np.ones((1, 1, len(ids)), np.float32), SENTENCE[: SENTENCE.rindex(unseen)]
    start, count = map(len, subwords.encode([before.strip(), unseen]))
    attention[..., start : start + count] = 0
    length = round(attention.sum() * (trained.config.decoding.length_ratio or 1))
    found = Hypotheses(None, tf.constant([[length]]), None, attention)
    mask = np.ones((1, len(ids)), bool)
    [(start, stop, _)] = coverage.find_omissions(
        trained.tokenizer, np.int32([ids]), mask, found, trained.config.decoding.length_ratio
    ).numpy()
    assert subwords.decode(ids[start:stop]) == unseen * reported


def test_a_translation_that_hardly_attends_to_the_text_omits_all_of_it(trained):
    [ids] = trained.tokenizer.encode_sources([SENTENCE])
    attention = np.float32([[[0.005] * (len(ids) - 1) + [1]]])
    found, mask = Hypotheses(None, tf.constant([[len(ids)]]), None, attention), [[True] * len(ids)]
    [(start, stop, _)] = coverage.find_omissions(
        trained.tokenizer,
        np.int32([ids]),
        tf.constant(mask),
        found,
        trained.config.decoding.length_ratio,
    )
    assert trained.tokenizer.source.decode(ids[start:stop]) == SENTENCE


def test_a_real_model_is_flagged_only_when_it_stops_early(translator):
    assert not any("omission" in each.reasons for each in translator.review(SOURCES))
    text = max(SOURCES, key=len)
    [short] = translator.review([text], max_length=2)
    message = short.messages[short.reasons.index("omission")]
    assert message.split("“")[1].split("”")[0] in text


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), size=st.integers(1, 30), length=st.integers(1, 40))
def test_python_and_the_graph_find_the_same_omission(trained, seed, size, length):
    tokenizer, random = trained.tokenizer, np.random.default_rng(seed)
    ids = [*random.integers(260, tokenizer.vocab_size, size).tolist(), tokenizer.end_id]
    attention = np.float32(random.random(size + 1) * (random.random(size + 1) < 0.6))
    attention[-1] *= 10 ** random.integers(3)
    found = Hypotheses(None, tf.constant([[length]]), None, attention[None, None])
    mask = np.ones((1, len(ids)), bool)
    [expected] = coverage.find_omissions(tokenizer, np.int32([ids]), mask, found, 1.25).numpy()
    assert omissions.find_omission(tokenizer, ids, attention.tolist(), length, 1.25) == (*expected,)
