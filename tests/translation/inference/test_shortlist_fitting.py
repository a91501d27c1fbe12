"""The shortlist, on a model whose output layer has the low rank that it relies on."""

import numpy as np
import pytest
import tensorflow as tf

import t2t_keras
from t2t_keras.search.shortlist import Shortlist
from t2t_keras.translation.inference import shortlist_fitting
from tests.export.serving_ops import SERVING_OPS
from tests.support import SOURCES, random_model_dir, stored_weights

PRUNING = {"decoding.beam_margin": 2.0, "model.output": "tied_with_bias"}


@pytest.fixture
def _for_any_vocabulary(monkeypatch):
    monkeypatch.setattr(shortlist_fitting, "_SMALLEST_VOCABULARY", 0)


@pytest.fixture
def flat_model(model_dir, tmp_path):
    """Its table has rank 8, of 48."""
    directory = random_model_dir(tmp_path / "flat", model_dir, PRUNING)
    weights = stored_weights(directory.path)
    table = weights["embedding/table"]
    weights["embedding/table"] = table[:, :8] @ table[:8] * 1.5
    np.savez(directory / "weights.npz", **weights)
    return directory


def test_the_fit_is_close_for_features_of_low_rank_where_a_plain_svd_is_not():
    random = np.random.default_rng(0)
    table, bias = random.normal(size=(200, 16)).astype("f"), random.normal(size=200)
    features = random.normal(size=(500, 5)) @ random.normal(size=(5, 16)) + 3
    basis, draft, offset = shortlist_fitting.low_rank(table, bias, features, np.full(200, 0.005))
    assert basis.shape == (16, 6)
    true = features @ table.T + bias
    np.testing.assert_allclose(features @ basis @ draft + offset, true, atol=0.1)
    strongest = np.linalg.svd(table)[2][:6]
    assert np.abs(features @ strongest.T @ strongest @ table.T + bias - true).mean() > 1


def test_shortlisted_tokens_have_their_true_logits_and_the_rest_their_draft():
    random = np.random.default_rng(0)
    shapes = [(300, 8), (300,), (8, 3), (3, 300), (300,), (5, 8)]
    *parts, x = (random.normal(0, 0.7, shape).astype("f") for shape in shapes)
    probs, tokens, _ = Shortlist(*map(tf.constant, parts), shortfall=1.5)(x)
    true, draft = x @ parts[0].T + parts[1], x @ parts[2] @ parts[3] + parts[4]
    for row, chosen in enumerate(tokens.numpy()):
        assert set(chosen) == set(np.argsort(draft[row])[-32:])
        weights = 1.5 * np.exp(draft[row])
        weights[chosen] = np.exp(true[row, chosen])
        np.testing.assert_allclose(probs[row], weights[chosen] / weights.sum(), rtol=1e-3)


def test_there_is_none_when_it_is_off_would_not_pay_or_would_miss(flat_model, monkeypatch):
    assert shortlist_fitting.fit_shortlist(flat_model.load()) is None
    monkeypatch.setattr(shortlist_fitting, "_SMALLEST_VOCABULARY", 0)
    assert shortlist_fitting.fit_shortlist(flat_model.load(exact=True)) is None
    assert shortlist_fitting.fit_shortlist(flat_model.load()).shortfall == pytest.approx(
        1, abs=0.01
    )
    monkeypatch.setattr(shortlist_fitting, "low_rank", lambda table, *_: (np.eye(48), -table.T, 0))
    assert shortlist_fitting.fit_shortlist(flat_model.load()) is None


@pytest.mark.slow
@pytest.mark.usefixtures("_for_any_vocabulary")
def test_exports_with_a_shortlist_translate_as_the_model_does(flat_model, tmp_path):
    expected = t2t_keras.load(flat_model.path).translate(SOURCES)
    paths = [
        t2t_keras.export_model(flat_model.path, tmp_path / kind, format=kind)
        for kind in ("saved_model", "tflite")
    ]
    for path in paths:
        assert t2t_keras.load(path, batch_size=7).translate(SOURCES) == expected
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], paths[0]).graph_def
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    assert {node.op for node in nodes} <= SERVING_OPS
    rank = [18, flat_model.read_tokenizer().vocab_size]
    assert rank in [
        shape for _, shape in tf.train.list_variables(f"{paths[0]}/variables/variables")
    ]
    # A sparse read would make TensorFlow copy the whole table at every later read.
    assert "ResourceGather" not in {node.op for node in nodes}

    path = t2t_keras.export_model(
        flat_model.path, tmp_path / "8", format="tflite", precision="int8"
    )
    rounded = [t2t_keras.load(path, batch_size=size).translate(SOURCES) for size in (1, 64)]
    assert rounded[0] == rounded[1]
    halved = t2t_keras.export_model(flat_model.path, tmp_path / "16", precision="bfloat16")
    # Two tokens, since one near tie in random weights changes all that follows it.
    full, half = (
        [best.score for [best] in t2t_keras.load(each).translate_n_best(SOURCES, 1, max_length=2)]
        for each in (paths[0], halved)
    )
    assert half != full
    # One rounding of such a score to bfloat16 is already a tenth of the scores' spread.
    assert np.median(np.abs(np.subtract(half, full))) < 0.3 * np.std(full)
