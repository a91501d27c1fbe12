"""Bad input, on a T5 of one block a side that is written here without `transformers`."""

import json
import os

import numpy as np
import pytest
import safetensors.numpy

import t2t_keras
from t2t_keras import UserError
from t2t_keras.models.directory import ModelDirectory
from tests.support import command, free_port, run

CONFIG = {"model_type": "t5", "d_model": 8, "d_kv": 2, "d_ff": 6, "num_layers": 1, "num_heads": 4}
QUERY = "encoder.block.0.layer.0.SelfAttention.q.weight"


def tensors(vocab_size):
    shapes = {"shared": (vocab_size, 8)}
    for stack, attentions in (("encoder", ["Self"]), ("decoder", ["Self", "EncDec"])):
        at = f"{stack}.block.0.layer"
        shapes[f"{stack}.final_layer_norm"] = (8,)
        shapes[f"{at}.0.SelfAttention.relative_attention_bias"] = (32, 4)
        for n, kind in enumerate(attentions):
            shapes |= {f"{at}.{n}.{kind}Attention.{part}": (8, 8) for part in "qkvo"}
        shapes |= {f"{at}.{n}.layer_norm": (8,) for n in range(len(attentions) + 1)}
        dense = f"{at}.{len(attentions)}.DenseReluDense"
        shapes |= {f"{dense}.wi": (6, 8), f"{dense}.wo": (8, 6)}
    return {f"{name}.weight": np.ones(shape, "float32") for name, shape in shapes.items()}


@pytest.fixture
def write(trained, tmp_path):
    def written(config=(), changes=(), files=()):
        folder, size = tmp_path / "theirs", trained.tokenizer.vocab_size
        weights = {k: v for k, v in (tensors(size) | dict(changes)).items() if v is not None}
        contents = {
            "config.json": json.dumps({**CONFIG, "vocab_size": size, **dict(config)}).encode(),
            "spiece.model": trained.tokenizer.source.proto,
            "model.safetensors": safetensors.numpy.save(weights),
        }
        folder.mkdir()
        for name, content in (contents | dict(files)).items():
            if content is not None:
                (folder / name).write_bytes(content)
        return folder

    return written


def test_it_becomes_an_ordinary_directory_that_keeps_its_prefix(write, tmp_path):
    theirs = write()
    t2t_keras.import_model(theirs, tmp_path / "ours", source_prefix="to German: ")
    assert ModelDirectory(tmp_path / "ours").load().tokenizer.source_prefix == "to German:"
    with pytest.raises(UserError, match="is in use"):
        t2t_keras.import_model(theirs, tmp_path / "ours")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"config": {"model_type": "bart"}}, "model_type='bart' .not one of gpt2, marian, t5"),
        ({"config": {"feed_forward_proj": "mish"}}, "feed_forward_proj='mish'"),
        ({"config": {"bad_words_ids": [[4, 5]]}}, "bad_words_ids=.* is not supported"),
        ({"config": {"tie_word_embeddings": False}}, "no tensor lm_head.weight"),
        ({"config": {"eos_token_id": 10**6}}, "beyond its vocab_size"),
        ({"changes": {QUERY: None}}, f"no tensor {QUERY}"),
        ({"changes": {QUERY: np.ones((8, 4))}}, r"shape \(8, 4\), not \(8, 8\)"),
        ({"changes": {QUERY: np.ones((8, 8), "int8")}}, "quantised"),
        ({"changes": {"adapter.weight": np.ones(1)}}, "extra tensor adapter.weight"),
        ({"files": {"model.safetensors": b"version https://git-lfs"}}, "Git LFS pointer"),
        ({"files": {"model.safetensors": None}}, "has neither model.safetensors"),
        ({"files": {"spiece.model": b""}}, "spiece.model of .* is damaged"),
        ({"files": {"config.json": b"[1"}}, "config.json of .* is damaged"),
        ({"files": {"config.json": None}}, "has no config.json"),
    ],
)
def test_a_fault_is_named_and_leaves_nothing(write, tmp_path, fault, message):
    with pytest.raises(UserError, match=message):
        t2t_keras.import_model(write(**fault), tmp_path / "ours")
    assert os.listdir(tmp_path) == ["theirs"]


@pytest.mark.parametrize("exists", [False, True])
def test_an_interrupted_import_leaves_nothing(write, tmp_path, monkeypatch, exists):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ModelDirectory, "write_config", interrupt)
    theirs, ours = write(), tmp_path / "ours"
    if exists:
        ours.mkdir()
    with pytest.raises(KeyboardInterrupt):
        t2t_keras.import_model(theirs, ours)
    assert set(tmp_path.rglob("*")) - {theirs, *theirs.iterdir()} == ({ours} if exists else set())


@pytest.mark.slow
def test_no_network_is_one_line(tmp_path):
    closed = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path / "cache")}
    flags = ["--pretrained=some/model", f"--model_dir={tmp_path / 'ours'}"]
    result = run(command("import_model", *flags), env=os.environ | closed)
    assert result.returncode == 1
    assert result.stderr.startswith("error: cannot download some/model")
    assert result.stderr.count("\n") == 1
