import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from t2t_keras.search.top_k import top_k


@given(st.integers(1, 700), st.integers(1, 70), st.sampled_from([1, 2, 10**6]), st.integers(0, 99))
def test_it_finds_what_sorting_finds_even_among_ties_and_zeros(size, k, levels, seed):
    probs = np.random.default_rng(seed).integers(levels, size=(6, size)).astype("float32")
    values, indices = top_k(tf.constant(probs), min(k, size))
    assert np.array_equal(values, -np.sort(-probs)[:, :k])
    assert np.array_equal(
        np.take_along_axis(probs, indices.numpy(), 1)[values > 0], values[values > 0]
    )
    assert np.max(indices) < size
