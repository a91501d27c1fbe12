import numpy as np
import pytest
import tensorflow as tf

from t2t_keras.generation.pipeline import DRAW_STEPS, integer_draws
from t2t_keras.search.sampling import sample, sample_tokens

PROBS = np.array([0.05, 0.5, 0.1, 0.2, 0.15])


def sampled(logits, draws, temperature=1.0, top_k=0, top_p=1.0):
    """Returns the token that each draw samples from the one row `logits`."""
    rows = tf.constant(np.tile(np.float32(logits), (len(draws), 1)))
    options = map(tf.constant, (temperature, top_k, top_p))
    return sample_tokens(rows, tf.constant(np.float32(draws)[:, None]), *options).numpy()[:, 0]


def draws_of(seed, count):
    return integer_draws(seed, np.arange(count)) / DRAW_STEPS


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "weights"),
    [
        (1.0, 0, 1.0, [1, 0, 2, 4, 3]),
        (0.5, 0, 1.0, [1, 0, 4, 16, 9]),
        (0.0, 0, 1.0, [0, 0, 0, 1, 0]),
        (1.0, 2, 1.0, [0, 0, 0, 4, 3]),
        (1.0, 99, 0.75, [0, 0, 2, 4, 3]),
        (1.0, 0, 0.01, [0, 0, 0, 1, 0]),
        (1.0, 2, 0.55, [0, 0, 0, 1, 0]),
    ],
)
def test_tokens_are_sampled_in_proportion(temperature, top_k, top_p, weights):
    logits = np.where(np.arange(5) == 1, -np.inf, np.log(PROBS))
    found = sampled(logits, draws_of(1, 40_000), temperature, top_k, top_p)
    counts = np.bincount(found, minlength=5)
    np.testing.assert_allclose(counts / 40_000, np.divide(weights, sum(weights)), atol=0.008)
    assert not counts[np.equal(weights, 0)].any()


def test_a_long_tail_is_sampled_in_proportion():
    probs = 1 / np.arange(1, 201)
    probs /= probs.sum()
    counts = np.bincount(sampled(np.log(probs), draws_of(2, 20_000)), minlength=200)
    expected = 20_000 * probs
    assert ((counts - expected) ** 2 / expected).sum() < 270  # χ² of 199 degrees.


@pytest.mark.parametrize("limits", [{}, {"top_k": 150}, {"top_p": 0.999}])
def test_rounding_among_near_ties_changes_no_sample(limits):
    logits, draws = np.where(np.arange(200) < 150, 0.0, -30.0), draws_of(3, 500)
    first, second = (
        sampled(logits + np.random.RandomState(seed).normal(0, 1e-6, 200), draws, **limits)
        for seed in (0, 1)
    )
    assert len(set(first)) > 100
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("draw", [0.0, 0.5, 1.0])
def test_a_banned_token_is_never_sampled(draw):
    options = map(tf.constant, (draw, 1.0, 0, 1.0))
    assert sample(np.float32([50, 50, -50, 50]), [0, 1, 3], *options).numpy().tolist() == [2]


def test_draws_are_even_and_unrelated_along_places_and_seeds():
    draws = integer_draws(np.arange(200)[:, None], np.arange(200)[None]) / DRAW_STEPS
    for first, second in ((draws[:, :-1], draws[:, 1:]), (draws[:-1], draws[1:])):
        cells, _, _ = np.histogram2d(first.ravel(), second.ravel(), bins=10, range=[[0, 1]] * 2)
        assert ((cells - cells.mean()) ** 2 / cells.mean()).sum() < 160  # χ² of 99 degrees.
