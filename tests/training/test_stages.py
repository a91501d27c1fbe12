"""Training on both directions first, and hiding tokens."""

import types

import numpy as np
import pytest
import tensorflow as tf

import t2t_keras
from t2t_keras import UserError
from t2t_keras.training import loss
from t2t_keras.training.stages import Stages
from tests.support import PAIRS, SMALL
from tests.training.rig import Rig


def pairs_in(batch):
    source, source_mask, target, labels, mask = (
        np.reshape(x, (-1, x.shape[-1])) for x in batch.shards
    )
    assert np.array_equal(target[:, 1:], labels[:, :-1])
    rows = zip(source, source_mask, labels, mask, strict=True)
    return {(tuple(a[real]), tuple(b[own])) for a, real, b, own in rows if own.any()}


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_half_of_a_batch_is_turned_round(fixed_shapes):
    feed = Rig(micro_batches=2, overrides={"training.fixed_shapes": fixed_shapes}).feed
    plain, both = pairs_in(feed.batch(0)), pairs_in(feed.batch(0, both_ways=True))
    assert {pair[::-1] for pair in both - plain} == plain - both
    assert len(both - plain) == (len(plain) + 1) // 2
    assert feed.batch(0, both_ways=True).tokens == sum(len(target) for _, target in both)


def test_the_second_stage_goes_on_one_way_with_the_consistency_loss():
    rig, losses = Rig(overrides={"training.both_ways": 0.5, "training.consistency": 2}), []
    step = types.SimpleNamespace(pursue=lambda each: losses.append(each.config.consistency))
    stages = Stages(rig.model, rig.config.training, rig.feed, step)
    for n in range(4):
        taken = tf.nest.map_structure(np.asarray, next(stages.batches(n, progress=n / 4)))
        assert pairs_in(taken) == pairs_in(rig.feed.batch(n, both_ways=n < 2))
    assert losses == [None, 2]


def test_each_pass_hides_its_own_tokens_and_no_label(monkeypatch):
    rig, seen = Rig(overrides={"training.token_dropout": 0.2, "training.consistency": 1}), []
    monkeypatch.setattr(loss, "summed_loss", lambda _, shard, *rest: seen.append(shard) or 0)
    ids = np.full((100, 50), 7, "int32")
    shard = loss.Shard(ids, ids > 0, ids, ids, ids > 0)
    loss.CrossEntropy(rig.model, rig.config.training, blank_id=3)(shard, tf.constant([1, 2]))
    hidden = np.concatenate([seen[0].source_ids, seen[0].target_ids]).reshape(4, -1) == 3
    np.testing.assert_allclose(hidden.mean(axis=1), 0.2, atol=0.02)
    np.testing.assert_allclose(np.corrcoef(hidden), np.eye(4), atol=0.05)
    assert np.all(seen[0].labels == 7)


def test_a_language_model_has_no_other_way(tmp_path):
    with pytest.raises(UserError, match="both_ways does not go with a language model"):
        t2t_keras.train("lm_tiny", tmp_path, ["a"], overrides={"training.both_ways": 0.5})


@pytest.mark.slow
def test_a_run_resumed_across_the_stages_equals_an_unbroken_one(tmp_path):
    changes = {"both_ways": 0.5, "consistency": 1, "token_dropout": 0.1, "schedule": "inverse_sqrt"}

    def train(name, steps, **more):
        overrides = {**SMALL, "model.dropout": 0.1, "training": changes | more}
        t2t_keras.train(
            "demo", tmp_path / name, PAIRS[:99], PAIRS[:2], steps=steps, overrides=overrides
        )
        return np.load(tmp_path / name / f"checkpoints/state-{steps:08d}.npz")["embedding/table"]

    train("broken", 3, both_ways=0.99)
    assert np.array_equal(train("broken", 8), train("whole", 8))
