"""What needs neither library: exporting and importing again, refusals, and the model card."""

import dataclasses
import json
import os
import shutil
import sys

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
import yaml

import t2t_keras
from t2t_keras import UserError
from t2t_keras.config.presets import preset_names
from t2t_keras.export.libraries import transformers_folder
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.pretrained.architectures import architecture_of
from tests.export.libraries import variants
from tests.support import PAIRS, SOURCES, stored_weights


def exported(folder, settings=(), own=None, **options):
    trained = variants.write(folder / "ours", dict(settings), own)
    t2t_keras.export_model(folder / "ours", folder / "hub", format="transformers", **options)
    return trained


@pytest.mark.parametrize("name", variants.VARIANTS)
def test_importing_an_export_gives_the_same_model_without_pytorch(name, tmp_path, monkeypatch):
    for library in ("torch", "transformers", "tokenizers"):
        monkeypatch.setitem(sys.modules, library, None)
    config, tokenizer, _ = exported(tmp_path, variants.VARIANTS[name][1])
    t2t_keras.import_model(tmp_path / "hub", tmp_path / "back")
    back = ModelDirectory(tmp_path / "back")
    assert (back.read_config(), back.read_tokenizer()) == (config, tokenizer)
    before, after = (stored_weights(tmp_path / each) for each in ("ours", "back"))
    assert before.keys() == after.keys()
    for key in before:  # Rescaling a weight and scaling it back may round its last bit.
        np.testing.assert_array_max_ulp(before[key], after[key], maxulp=1)


def test_every_preset_has_an_architecture_but_post_norm_with_learned_positions():
    refused = []
    for name in preset_names():
        try:
            architecture_of(t2t_keras.load_config(name), variants.tokenizer())
        except UserError:
            refused.append(name)
    assert refused == ["table3_learned_positions"]


def test_positions_that_were_trained_elsewhere_come_back_as_learned_ones(tmp_path):
    exported(tmp_path)
    tensors = safetensors.numpy.load_file(path := tmp_path / "hub/model.safetensors")
    tensors["model.encoder.embed_positions.weight"][3] += 0.01
    safetensors.numpy.save_file(tensors, path)
    t2t_keras.import_model(tmp_path / "hub", tmp_path / "back")
    model = ModelDirectory(tmp_path / "back").load().model
    assert (model.config.positions, model.config.output) == ("learned", "tied")
    for stack in ("encoder", "decoder"):
        table = getattr(model, stack).positions.table
        assert np.array_equal(table, tensors[f"model.{stack}.embed_positions.weight"])


def test_an_export_that_was_changed_in_more_than_its_weights_is_refused(tmp_path):
    exported(tmp_path, variants.STUDENT)
    hub = tmp_path / "hub"

    def refused(message):
        with pytest.raises(UserError, match=message):
            t2t_keras.import_model(hub, tmp_path / "back")

    tensors = safetensors.numpy.load_file(hub / "model.safetensors")
    tensors["model.decoder.layers.0.self_attn.v_proj.weight"][-1] = 1
    safetensors.numpy.save_file(tensors, hub / "model.safetensors")
    refused("uses heads or units that the exported model did not have")
    (hub / "tokenizer.json").write_text('{"added_tokens": [{"id": 9999, "content": "wug"}]}')
    refused("the new token 'wug'")
    (hub / "config.json").write_text((hub / "config.json").read_text().replace("relu", "gelu"))
    refused("activation_function='gelu' in place of 'relu'")
    shutil.rmtree(hub / "original")
    refused("copy the folder original")


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        ("ctranslate2", {"attention": "additive"}),
        ("ctranslate2", {"attention_radius": 3}),
        ("transformers", {"attention": "additive"}),
        ("transformers", {"attention_radius": 3}),
        ("transformers", {"gated": True}),
        ("transformers", {"norm_kind": "rms"}),
        ("transformers", {"d_v": 8}),
        ("transformers", {"norm_epsilon": 0.01}),
        ("transformers", {"output": "untied"}),
    ],
)
def test_a_variant_that_cannot_be_expressed_is_refused_by_name(format, settings, tmp_path):
    variants.write(tmp_path / "ours", settings)
    [(name, value)] = settings.items()
    with pytest.raises(UserError, match=f"model.{name}={value}"):
        t2t_keras.export_model(tmp_path / "ours", tmp_path / "out", format=format)
    assert not (tmp_path / "out").exists()


def test_a_t5_with_biases_is_refused_and_does_not_lose_them(tmp_path):
    variants.write(tmp_path / "ours", variants.T5, has_biases=True)
    with pytest.raises(UserError, match="biases were trained"):
        t2t_keras.export_model(tmp_path / "ours", tmp_path / "out", format="transformers")


def test_what_cannot_travel_a_used_folder_and_a_missing_extra_are_refused(tmp_path, monkeypatch):
    variants.write(ours := tmp_path / "ours", {})
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    cases = {
        "no --ensemble": {"ensemble": [ours]},
        "can hold a glossary": {"glossary": {"dog": "Hund"}},
        "should be one of float32, not": {"precision": "int8"},
        "is in use": {"output": ours},
        r"t2t-keras\[ctranslate2\]": {"format": "ctranslate2"},
    }
    usual = {"output": tmp_path / "out", "format": "transformers"}
    for message, options in cases.items():
        with pytest.raises(UserError, match=message):
            t2t_keras.export_model(ours, **usual | options)


def test_a_failed_export_leaves_nothing_and_a_clone_or_a_url_is_filled(tmp_path, monkeypatch):
    (tmp_path / "hub/.git").mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr(transformers_folder, "model_card", lambda *_: open(tmp_path))  # noqa: SIM115
        with pytest.raises(UserError, match=r"cannot write .*hub"):
            exported(tmp_path)
    assert os.listdir(tmp_path / "hub") == [".git"]
    for output in (tmp_path / "hub", f"file://{tmp_path}/remote"):
        t2t_keras.export_model(tmp_path / "ours", output, format="transformers")
    here, there = (
        {x.relative_to(tmp_path / name) for x in (tmp_path / name).rglob("[!.]*")}
        for name in ("hub", "remote")
    )
    assert here == there
    assert (tmp_path / "hub/.git").exists()


def test_the_card_has_the_languages_scores_and_settings_and_no_file_quotes_the_corpus(
    model_dir, translator, tmp_path
):
    shutil.copytree(model_dir, ours := tmp_path / "ours")
    directory, data = ModelDirectory(ours), {"data.train": [{"path": "/secret/pairs.tsv"}]}
    directory.write_config(t2t_keras.load_config(directory.read_config(), data))
    kept = max(x.step for x in t2t_keras.list_checkpoints(ours) if x.is_in_model)
    with tf.summary.create_file_writer(str(ours / "logs")).as_default(kept):
        tf.summary.scalar("valid/bleu", 200.0, step=7)  # A better score, of weights that are gone.
        tf.summary.scalar("valid/bleu/en→de", 12.345)
        tf.summary.text("valid/samples", PAIRS[0][0])  # Runs of format 3 logged these.
    languages = {"source_lang": "en", "target_lang": "de"}
    t2t_keras.export_model(ours, tmp_path / "hub", format="transformers", **languages)

    card = (tmp_path / "hub/README.md").read_text("utf-8")
    assert yaml.safe_load(card.split("---")[1])["language"] == ["de", "en"]
    assert f"| Step | {kept:,} |" in card
    assert "| BLEU, en→de | 12.35 |" in card
    assert "d_model: 48" in card
    content = b"".join(x.read_bytes() for x in (tmp_path / "hub").rglob("*") if x.is_file())
    private = ["/secret", str(tmp_path), *(text for pair in PAIRS[:200] for text in pair)]
    assert [text for text in private if text.encode() in content] == []
    with pytest.raises(UserError, match="t2t-import can make"):
        t2t_keras.load(tmp_path / "hub")
    t2t_keras.import_model(tmp_path / "hub", tmp_path / "back")
    assert t2t_keras.load(tmp_path / "back").translate(SOURCES) == translator.translate(SOURCES)


def test_the_search_settings_follow_the_flags(tmp_path):
    own = dataclasses.replace(variants.tokenizer(), banned_ids=(0, 7))
    exported(tmp_path, own=own, beam_size=3, length_penalty=1.0)
    found = json.loads((tmp_path / "hub/generation_config.json").read_text())
    assert (found["num_beams"], found["length_penalty"]) == (3, 0.8)
    assert (found["suppress_tokens"], found["max_length"]) == ([0, 7], 1 + 40 + 8)
