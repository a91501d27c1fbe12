import numpy as np
import pytest
import tensorflow as tf

from t2t_keras.config import ModelConfig
from t2t_keras.layers import Dropout
from t2t_keras.layers.dropout import fold
from t2t_keras.models import Transformer

ONES = np.ones((4, 100, 101), "float32")
KEY = tf.constant([7, 0])


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_it_drops_its_rate_and_keeps_the_mean(rate):
    dropped = Dropout(rate)(ONES, key=KEY, training=True).numpy()
    assert np.mean(dropped == 0) == pytest.approx(rate, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_the_key_alone_decides_the_mask():
    first, again, other = (
        Dropout(0.5)(ONES, key=k, training=True) for k in (KEY, KEY, fold(KEY, 0))
    )
    assert np.array_equal(first, again)
    assert np.mean(first == other) == pytest.approx(0.5, abs=0.02)


def test_without_a_key_each_call_draws_a_new_mask_and_inference_none():
    layer = Dropout(0.5)
    assert not np.array_equal(layer(ONES, training=True), layer(ONES, training=True))
    assert np.array_equal(layer(ONES), ONES)


def test_every_place_in_every_shard_has_its_own_key(monkeypatch):
    keys = []
    monkeypatch.setattr(
        Dropout, "call", lambda _, x, key=None, training=False: (keys.append(key), x)[1]
    )
    model = Transformer(ModelConfig(d_model=8, d_ff=8, heads=1), vocab_size=4)
    model.build()
    ids = np.ones((1, 2), "int32")
    for shard in range(4):
        model.features(ids, ids > 0, ids, key=tf.constant([7, shard]), training=True)
    assert len({int(key[1]) for key in keys}) == len(keys) == 4 * (2 + 6 * 2 + 6 * 3)


@pytest.mark.parametrize("key", [[7, 0], [-(2**31) + 5, 2**31 - 1]])
def test_a_mask_is_tensorflows_stateless_draw_as_resumed_runs_expect(key):
    words = tf.random.stateless_uniform([4, 100, 51], key, -(2**31), 2**31 - 1, tf.int32)
    kept = words.numpy().view(np.int16)[..., :101] >= 0
    assert np.array_equal(Dropout(0.5)(ONES, key=tf.constant(key), training=True) > 0, kept)
