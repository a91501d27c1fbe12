"""What every layer and model must survive."""

import json

import keras
import numpy as np
import pytest

from t2t_keras import layers, models
from t2t_keras.config import ModelConfig
from t2t_keras.layers.cache import KeyValues
from t2t_keras.layers.norm import LayerNorm, RMSNorm
from t2t_keras.layers.positions import FairseqSinusoids
from t2t_keras.layers.residual import Residual
from tests.support import randomized

CONFIG = ModelConfig(encoder_layers=2, decoder_layers=1, d_model=8, d_ff=12, heads=2, norm="pre")
GPT_LIKE = CONFIG.model_copy(
    update={"encoder_layers": 0, "positions": "learned", "attention": "additive", "gated": True}
)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 3, 8)).astype("float32")
HEADS = RANDOM.normal(size=(2, 2, 3, 4)).astype("float32")
IDS, MASK, BIAS = np.array([[1, 2, 3], [4, 0, 5]]), np.ones((2, 3), bool), 0 * X[:, None, :, :3]
CASES = {
    layers.Attention: ((2, 4, 3), [X, X]),
    layers.DecoderBlock: ((CONFIG,), [X, BIAS, KeyValues(HEADS, HEADS), BIAS]),
    layers.Dropout: ((0.1,), [X]),
    layers.EncoderBlock: ((CONFIG,), [X, BIAS]),
    layers.FeedForward: ((8, 12), [X]),
    layers.LearnedPositions: ((6, 8), [IDS]),
    layers.Sinusoids: ((8,), [IDS]),
    layers.TiedEmbedding: ((6, 8), [IDS]),
    FairseqSinusoids: ((8,), [IDS]),
    LayerNorm: ((), [X]),
    RMSNorm: ((), [X]),
    Residual: ((CONFIG,), [X, X]),
    models.Encoder: ((CONFIG,), [X, MASK]),
    models.Decoder: ((CONFIG,), [X, X, MASK]),
    models.LanguageModel: ((GPT_LIKE, 6), [IDS]),
    models.Transformer: (
        (CONFIG, 6),
        [{"source_ids": IDS, "source_mask": MASK, "target_ids": IDS}],
    ),
}
every_kind = pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.__name__)


def made(kind, **options):
    arguments, inputs = CASES[kind]
    layer = kind(*arguments, **options)
    layer(*inputs)
    return randomized(layer), inputs


def output(layer, inputs):
    return keras.tree.flatten(layer(*inputs))[0]


def test_no_public_layer_or_model_is_left_out():
    public = {*layers.__all__, *models.__all__} - {"Positions", "register"}  # Those are to extend.
    assert public <= {kind.__name__ for kind in CASES}


@every_kind
def test_a_config_round_trip_gives_the_same_function(kind):
    layer, inputs = made(kind)
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))
    copy = keras.saving.deserialize_keras_object(config)
    copy.set_weights(layer.get_weights())
    assert np.array_equal(output(copy, inputs), output(layer, inputs))


@every_kind
def test_a_keras_file_gives_the_same_function(kind, tmp_path):
    saved, inputs = made(kind)
    if not isinstance(saved, keras.Model):
        placeholders = keras.tree.map_structure(
            lambda x: keras.Input(x.shape[1:], dtype=x.dtype), inputs
        )
        saved = keras.Model(keras.tree.flatten(placeholders), output(saved, placeholders))
        inputs = [keras.tree.flatten(inputs)]
    saved.save(tmp_path / "saved.keras")
    loaded = keras.saving.load_model(tmp_path / "saved.keras")
    assert np.array_equal(output(loaded, inputs), output(saved, inputs))


@every_kind
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_mixed_precision_keeps_float32_weights_and_nearly_the_result(kind, dtype):
    (full, inputs), (mixed, _) = made(kind), made(kind, dtype=f"mixed_{dtype}")
    assert {weight.dtype for weight in mixed.weights} <= {"float32"}
    result = output(mixed, inputs)
    assert result.dtype == (
        "float32" if kind in (models.Transformer, models.LanguageModel) else dtype
    )
    np.testing.assert_allclose(np.float32(result), output(full, inputs), atol=0.15, rtol=0.05)
