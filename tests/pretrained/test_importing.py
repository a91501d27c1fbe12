"""Bad input, on a T5 of one block a side that is written here without `transformers`."""

import json
import os

import numpy as np
import pytest
import safetensors.numpy

import t2t_keras
from t2t_keras import UserError
from t2t_keras.config import DecodingConfig
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.pretrained.languages import single_language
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


def test_tokenizer_json_alone_is_enough_and_its_added_tokens_can_be_written(write, tmp_path):
    pieces = ["<pad>", "</s>", "<unk>", "▁", "▁a", "b", "<extra_id_0>"]
    whole = {
        "added_tokens": [{"id": 6, "content": "<extra_id_0>"}, {"id": 7, "content": "{"}],
        "pre_tokenizer": {"type": "Metaspace"},
        "model": {"vocab": [[piece, -1.0] for piece in pieces]},
    }
    theirs = write(files={"spiece.model": None, "tokenizer.json": json.dumps(whole).encode()})
    for name, prefix in (("free", ""), ("translator", "translate English to German: ")):
        t2t_keras.import_model(theirs, tmp_path / name, source_prefix=prefix)
        tokenizer = ModelDirectory(tmp_path / name).read_tokenizer()
        assert tokenizer.source.encode(["ab{a"]) == [[4, 5, 7, 4]]
        assert tokenizer.target.decode([4, 7, 4, 1]) == "a { a"
        assert tokenizer.banned_ids[:3] == (0, 2, 6 if prefix else 8)


@pytest.mark.parametrize(
    ("options", "direction"),
    [
        ({"source_prefix": "translate English to Greek: "}, ("en", "el")),
        ({"source_prefix": "translate English to SQL: "}, ("en", "")),
        ({"source_prefix": "summarize: "}, ("", "")),
        ({"source_lang": "deu", "target_lang": "pt_br"}, ("de", "pt-BR")),
    ],
)
def test_its_languages_come_from_its_task_or_from_the_flags(write, tmp_path, options, direction):
    t2t_keras.import_model(write(), tmp_path / "ours", **options)
    assert ModelDirectory(tmp_path / "ours").read_tokenizer().languages.resolve() == direction


def test_an_opus_code_for_a_group_names_no_language():
    codes = ["de", "zho", "jap", "ROMANCE", "mul", "gem", "de+nl", "NORTH_EU", None]
    assert [each.name for code in codes for each in single_language(code)] == ["de", "zh", "ja"]


def test_generation_settings_are_applied_or_named(write, tmp_path, capsys):
    stated = {"num_beams": 6, "length_penalty": 2, "min_length": 30, "max_length": 200}
    stated |= {"no_repeat_ngram_size": 3, "repetition_penalty": 1.2, "do_sample": False}
    theirs = write(files={"generation_config.json": json.dumps(stated).encode()})
    t2t_keras.import_model(theirs, tmp_path / "ours")
    assert ModelDirectory(tmp_path / "ours").read_config().decoding == DecodingConfig(
        task="summarization",
        beam_size=6,
        length_penalty=2,
        length_normalization="power",
        early_stopping="heuristic",
        no_repeat_ngram_size=3,
        min_length=29,
        max_length=199,
        extra_length=199,
    )
    assert "generates with repetition_penalty=1.2, which is not applied" in capsys.readouterr().err


def test_a_translators_length_limit_is_named_and_not_applied(write, tmp_path, capsys):
    t2t_keras.import_model(write({"max_length": 200, "num_beams": 500}), tmp_path / "ours")
    assert ModelDirectory(tmp_path / "ours").read_config().decoding == DecodingConfig(beam_margin=1)
    said = capsys.readouterr().err
    assert "Not applying max_length=200" in said
    assert "generates with num_beams=500" in said


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"config": {"model_type": "bert"}}, "model_type='bert' .not one of bart, gpt2, m2m"),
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
        ({"files": {"tokenizer.json": b'{"model": 1}'}}, "splits text unlike SentencePiece"),
        ({"files": {"tokenizer.json": b'{"vocab": 1}'}}, "the tokenizer of .* is damaged"),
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
