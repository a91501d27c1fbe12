import keras
import numpy as np
import pytest
import tensorflow as tf

from t2t_keras.config import ModelConfig
from t2t_keras.layers.masks import visibility_bias
from t2t_keras.models import Decoder, Encoder
from tests.support import randomized


def stack_of(masked, radius):
    shape = {"encoder_layers": 0 if masked else 1, "decoder_layers": 1, "d_model": 8, "d_ff": 8}
    config = ModelConfig(**shape, heads=2, d_k=3, d_v=5, attention_radius=radius)
    stack = (Decoder if masked else Encoder)(config)
    stack.build(None)
    return randomized(stack)


def with_gradients(function, x, stack):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
        loss = tf.reduce_sum(tf.sin(y))
    return [y, *tape.gradient(loss, [x, *stack.trainable_weights])]


@pytest.mark.filterwarnings("ignore:You are using a softmax")
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("length", "radius"), [(1, 1), (7, 1), (12, 3), (13, 4), (5, 9)])
def test_blocks_equal_a_band_over_the_full_matrix_gradients_included(masked, length, radius):
    stack, places = stack_of(masked, radius), np.arange(length)
    x = tf.constant(np.random.default_rng(0).normal(size=(2, length, 8)), tf.float32)
    real = places < np.array([[length], [(length + 1) // 2]])
    ahead = places[None] - places[:, None]
    band = (abs(ahead) <= radius) & real[:, None] & (ahead <= 0 if masked else True)

    def reference(x):
        y = stack.blocks[0](x + stack.positions(places), visibility_bias(band, "float32"))
        return keras.tree.flatten(y)[0] * real[..., None]

    def in_blocks(x):
        return (stack(x) if masked else stack(x, real)) * real[..., None]

    expected = with_gradients(reference, x, stack)
    for got, wanted in zip(with_gradients(in_blocks, x, stack), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=2e-4)


@pytest.mark.parametrize("masked", [False, True])
def test_no_tensor_grows_faster_than_the_length(masked):
    def largest(length):
        stack, mask = stack_of(masked, radius=8), [] if masked else [np.ones((1, length), bool)]
        traced = tf.function(lambda x: stack(x, *mask)).get_concrete_function(
            tf.TensorSpec([1, length, 8])
        )
        shapes = [out.shape for op in traced.graph.get_operations() for out in op.outputs]
        return max(shape.num_elements() or 0 for shape in shapes)

    assert largest(4096) == 8 * largest(512)
