"""Every part that the config can choose trains, decodes and exports."""

import pytest

import t2t_keras
from tests.support import PAIRS, SMALL, SOURCES, random_model_dir

VARIANTS = {
    "additive, restricted, learned": {
        "model.attention": "additive",
        "model.attention_radius": 2,
        "model.positions": "learned",
        "model.d_k": 3,
        "model.d_v": 5,
    },
    "like Flan-T5, with one head": {
        "model.heads": 1,
        "model.attention": "dot_product",
        "model.positions": "relative",
        "model.norm_kind": "rms",
        "model.activation": "gelu_tanh",
        "model.gated": True,
        "model.output": "untied",
    },
    "like Marian": {
        "model.positions": "sinusoid_halves",
        "model.norm": "post",
        "model.activation": "swish",
        "model.output": "tied_with_bias",
    },
}
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", VARIANTS)]


def test_it_learns(name, tmp_path, capsys):
    overrides = {**SMALL, **VARIANTS[name], "training.validate_every": 60}
    t2t_keras.train("demo", tmp_path, PAIRS[100:], PAIRS[:10], steps=120, overrides=overrides)
    lines = capsys.readouterr().err.splitlines()
    first, last = (float(line.split()[4]) for line in lines if "  validation loss" in line)
    assert last < first < 6


@pytest.mark.filterwarnings("ignore::t2t_keras.errors.LongSentenceWarning")
def test_both_exports_translate_as_python_does(name, model_dir, tmp_path):
    model = random_model_dir(tmp_path / "model", model_dir, VARIANTS[name]).path
    texts = [*SOURCES[:6], "the dog sees a cat and " * 6]  # The last reaches the position limit.
    expected = t2t_keras.load(model, precision="float32").translate(texts)
    for kind in ("saved_model", "tflite"):
        path = t2t_keras.export_model(model, tmp_path / kind, format=kind)
        assert t2t_keras.load(path).translate(texts) == expected
