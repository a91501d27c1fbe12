import keras
import numpy as np
import pytest
import tensorflow as tf

from t2t_keras.models.weights import named_weights, values_of
from t2t_keras.training.loss import label_smoothed_cross_entropy
from t2t_keras.training.optimizer import Optimizer
from tests.training.rig import Rig, assert_close, mirrored


@pytest.mark.parametrize("output", ["tied", "tied_with_bias", "untied"])
def test_the_loss_and_its_gradient_are_those_of_keras_with_one_hot_targets(output):
    rig = Rig(overrides={"model.output": output})
    shard = tf.nest.map_structure(lambda array: array[0], rig.feed.batch(0).shards)
    with tf.GradientTape() as tape:
        logits = rig.model(dict(zip(shard._fields[:3], shard[:3], strict=True)))
        one_hot = tf.one_hot(shard.labels, logits.shape[-1])
        smoothed, plain = (
            keras.losses.categorical_crossentropy(one_hot, logits, True, smoothing)[
                shard.label_mask
            ]
            for smoothing in (0.1, 0.0)
        )
        loss = tf.reduce_mean(smoothed)
    expected = map(tf.convert_to_tensor, tape.gradient(loss, rig.model.weights))
    assert_close(rig.gradients(), [loss, *expected])
    any_shape = [shard._make(tf.TensorSpec([None, None], array.dtype) for array in shard)]
    unpadded = tf.function(
        lambda shard: label_smoothed_cross_entropy(rig.model, shard, 0.0), any_shape
    )
    assert_close([unpadded(shard)], [np.sum(plain)])


@pytest.mark.parametrize("shape", [None, [None, None]])
def test_consistency_adds_the_gradient_of_each_passs_divergence_from_the_other(shape):
    rig, key = Rig(overrides={"model.dropout": 0.3}), tf.constant([1, 2])
    shard = tf.nest.map_structure(lambda array: array[0], rig.feed.batch(0).shards)
    twice = shard._make(np.concatenate([array, array]) for array in shard)
    with tf.GradientTape() as tape:
        logits = rig.model.embedding.logits(rig.model.features(*twice[:3], key, training=True))
        one_hot = tf.one_hot(twice.labels, logits.shape[-1])
        plain = keras.losses.categorical_crossentropy(one_hot, logits, True, 0.1)
        other = tf.stop_gradient(tf.roll(tf.nn.softmax(logits), len(shard.labels), axis=0))
        divergence = tf.reduce_sum(other * (tf.math.log(other) - tf.nn.log_softmax(logits)), -1)
        loss = tf.reduce_sum((plain + 1.5 * divergence)[twice.label_mask]) / 2
    expected = map(tf.convert_to_tensor, tape.gradient(loss, rig.model.weights))

    @tf.function(
        input_signature=shape and [shard._make(tf.TensorSpec(shape, x.dtype) for x in shard)]
    )
    def ours(shard):
        total = label_smoothed_cross_entropy(rig.model, shard, 0.1, key, consistency=1.5)
        gradients = tf.gradients(total, [weight.value for weight in rig.model.weights])
        return [total, *map(tf.convert_to_tensor, gradients)]

    assert np.mean(divergence) > 0.01
    assert_close(ours(shard), [np.sum(plain[twice.label_mask]) / 2, *expected], atol=1e-3)


@pytest.mark.parametrize(("replicas", "micro_batches"), [(2, 1), (1, 2), (2, 2)])
def test_replicas_and_accumulation_give_the_whole_batchs_gradient(replicas, micro_batches):
    split = Rig(mirrored() if replicas == 2 else None, micro_batches)
    assert len(set(split.feed.batch(0).shards.label_mask.sum(axis=(1, 2)))) > 1
    assert_close(split.gradients(), Rig().gradients())


@pytest.mark.parametrize(("replicas", "micro_batches"), [(2, 1), (1, 2)])
def test_each_shard_and_each_step_draws_its_own_dropout_masks(replicas, micro_batches):
    rig = Rig(mirrored() if replicas == 2 else None, micro_batches, {"model.dropout": 0.3})
    batch = rig.feed.batch(0)

    def loss(shard, step):
        """The same pairs, counted in one shard alone."""
        same = tf.nest.map_structure(lambda array: array[[0, 0]], batch.shards)
        same.label_mask[1 - shard] = False
        return rig.gradients(batch._replace(shards=same), step)[0]

    assert loss(0, step=1) == loss(0, step=1)
    assert len({loss(0, step=1), loss(1, step=1), loss(0, step=2)}) == 3


@pytest.mark.parametrize("decay", [0.0, 0.1])
def test_adam_is_that_of_keras(decay):
    rig, random = Rig(overrides={"training.weight_decay": decay}), np.random.default_rng(0)
    ours, theirs = (keras.Variable(np.ones(5, "float32")) for _ in range(2))
    adam = Optimizer({"kernel": ours}, rig.config.training)
    stock = keras.optimizers.Adam(0.01, beta_1=0.9, beta_2=0.98, epsilon=1e-9, weight_decay=decay)
    for step in range(1, 20):
        gradient = tf.constant(random.normal(size=5), tf.float32)
        adam.apply([gradient], tf.constant(0.01), tf.constant(step))
        stock.apply([gradient], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-5)


def test_muon_moves_each_matrix_along_its_momentum_with_the_singular_values_evened_out():
    rig = Rig(overrides={"training.optimizer": "muon"})
    weights, random = named_weights(rig.model), np.random.default_rng(0)
    optimizer, momentum = Optimizer(weights, rig.config.training), dict.fromkeys(weights, 0)
    for step in (1, 2, 3):
        before = values_of(weights)
        gradients = {name: random.normal(size=w.shape).astype("f") for name, w in weights.items()}
        optimizer.apply(list(gradients.values()), tf.constant(0.01), tf.constant(step))
        momentum = {name: 0.95 * momentum[name] + gradients[name] for name in weights}

    at = "decoder/block_0/"
    shapes = {"feed_forward/inner": (16, 32), "feed_forward/outer": (32, 16)}
    shapes |= {"self_attention/query": (16, 16), "cross_attention/attention_output": (16, 16)}
    for name, shape in ((f"{at}{name}/kernel", shape) for name, shape in shapes.items()):
        u, s, v = np.linalg.svd((0.95 * momentum[name] + gradients[name]).reshape(shape), False)
        s /= np.linalg.norm(s)
        for _ in range(5):
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        moved = (before[name] - weights[name].numpy()).reshape(shape)
        assert_close([moved], [0.01 * 0.2 * max(shape) ** 0.5 * (u * s) @ v])
    assert "adam_m/embedding/table" in optimizer.slots
    assert not [name for name in optimizer.slots if name.startswith("adam") and "kernel" in name]


def test_muon_takes_the_same_steps_on_two_replicas_as_on_one():
    rigs = [Rig(each, overrides={"training.optimizer": "muon"}) for each in (mirrored(), None)]
    assert rigs[0].take(3).loss == pytest.approx(rigs[1].take(3).loss, rel=1e-5)
    for weight in rigs[0].model.weights:
        assert np.array_equal(*rigs[0].strategy.experimental_local_results(weight.value))


def test_micro_batches_side_by_side_give_the_very_sums_of_one_after_another():
    abreast, in_turn = (
        Rig(None, 4, {"model.dropout": 0.3}, parallel_micro_batches)
        for parallel_micro_batches in (2, 1)
    )
    assert_close(abreast.gradients(), in_turn.gradients(), atol=0, rtol=0)


def test_clipping_acts_on_the_sum_over_replicas_and_leaves_them_equal():
    rig = Rig(mirrored(), overrides={"training.clip_norm": 0.01})
    _, *gradients = rig.gradients()
    norm = tf.linalg.global_norm(gradients).numpy()
    assert rig.take(1).gradient_norm == pytest.approx(norm, rel=1e-4)
    assert_close(rig.moments(), [0.1 * gradient * 0.01 / norm for gradient in gradients], atol=1e-9)
    for weight in rig.model.weights:
        assert np.array_equal(*rig.strategy.experimental_local_results(weight.value))


@pytest.mark.parametrize(("precision", "loss_scale"), [("bfloat16", 1.0), ("float16", 256.0)])
def test_mixed_precision_gives_nearly_the_same_update(precision, loss_scale):
    mixed, full = Rig(overrides={"training.precision": precision}), Rig()
    assert mixed.take(1, loss_scale).loss == pytest.approx(full.take(1).loss, rel=0.01)
    one, other = (np.concatenate(rig.moments(), axis=None) for rig in (mixed, full))
    assert np.linalg.norm(one - other) < 0.1 * np.linalg.norm(other)


def test_an_overflow_skips_the_step():
    rig = Rig(overrides={"training.precision": "float16"})
    before = values_of(rig.step.variables)
    assert rig.take(1, loss_scale=2.0**40).skipped == 1
    assert_close(values_of(rig.step.variables).values(), before.values(), atol=0, rtol=0)


def test_a_t5_keeps_its_biases_of_zeros_and_trains_any_that_it_already_has():
    t5 = {"model.norm_kind": "rms", "model.positions": "relative"}
    rig, name = Rig(overrides=t5), "encoder/block_0/feed_forward/inner/bias"
    weights = named_weights(rig.model)
    weights[name].assign(np.zeros(weights[name].shape))
    before = values_of(weights)
    rig.take(1)
    still = [x for x, after in values_of(weights).items() if np.array_equal(before[x], after)]
    assert [x for x in still if not x.endswith("key/bias")] == [name]  # A key's has no gradient.
