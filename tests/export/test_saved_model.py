import dataclasses
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

import t2t_keras
from t2t_keras import Translator, UserError
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.rules import graph as graph_rules
from t2t_keras.translation.results import TranslationResult
from tests.export.serving_ops import SERVING_OPS
from tests.support import AWKWARD, REAL_LIFE, ROOT, SOURCES, succeeds

BAD = [b"caf\xe9", b"a" * 1_000_001]
UNSET = {
    "beam_size": -1,
    "n_best": -1,
    "length_penalty": -1.0,
    "max_length": -1,
    "split_sentences": True,
}


def call(signature, **inputs):
    specs = signature.structured_input_signature[1]
    outputs = signature(**{k: tf.constant(v, specs[k].dtype) for k, v in inputs.items()})
    return {name: tensor.numpy().tolist() for name, tensor in outputs.items()}


def decoded(texts):
    return [text.decode() for text in texts]


def test_it_gives_pythons_translations_and_scores(signatures, translator):
    texts = SOURCES + AWKWARD
    found = call(signatures["serving_default"], text=texts)
    expected = [best for [best] in translator.translate_n_best(texts, 1)]
    assert decoded(found["translation"]) == [best.translation for best in expected]
    assert found["score"] == pytest.approx([best.score for best in expected], abs=1e-3)
    assert set(found["error"]) == {b""}


def test_a_fresh_process_without_this_package_runs_it_in_a_session(saved_model, translator):
    script = [sys.executable, ROOT / "tests/export/session_client.py", saved_model]
    assert json.loads(succeeds(script, input=json.dumps(SOURCES))) == translator.translate(SOURCES)


def test_bad_rows_get_an_error_and_eight_threads_each_get_what_they_get_alone(signatures):
    def translate(texts):
        found = call(signatures["serving_default"], text=texts)
        return list(zip(found["translation"], found["error"], strict=True))

    texts = [*SOURCES[:10], *BAD, *AWKWARD[:6]]
    alone = {text: translate([text])[0] for text in texts}
    assert alone[BAD[0]] == (b"", b"text is not UTF-8; convert it")
    assert alone[BAD[1]] == (b"", b"text is over the limit of 1000000 bytes; send it in parts")
    assert alone[""] == (b"", b"")
    random = np.random.default_rng(0)
    batches = [[texts[n] for n in random.integers(len(texts), size=size % 9)] for size in range(64)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(translate, batches)) == [
            [alone[t] for t in batch] for batch in batches
        ]


def test_every_signature_can_be_batched_and_takes_an_empty_batch(signatures):
    for signature in signatures.values():
        inputs = signature.structured_input_signature[1]
        assert all(spec.shape[0] is None for spec in inputs.values())
        empty = {
            name: np.zeros([0] * spec.shape.rank, spec.dtype.as_numpy_dtype)
            for name, spec in inputs.items()
        }
        assert all(rows == [] for rows in call(signature, **empty).values())


def test_each_row_has_its_own_options(signatures, translator):
    paragraph = " ".join(SOURCES[:2])
    rows = [
        (paragraph, {}),
        (paragraph, {"split_sentences": False, "n_best": 2}),
        (SOURCES[3], {"beam_size": 7, "n_best": 6, "length_penalty": 0.0}),
        (paragraph, {"max_length": 2, "n_best": 3}),
        ("...", {"n_best": 3}),
        (SOURCES[4], {"beam_size": 1}),
    ]
    faults = [{"beam_size": 0}, {"n_best": 5}, {"length_penalty": np.nan}, {"max_length": -7}]
    everything = rows + [("A dog.", options) for options in faults]
    inputs = {
        name: [options.get(name, unset) for _, options in everything]
        for name, unset in UNSET.items()
    }
    found = call(
        signatures["translate_with_options"], text=[text for text, _ in everything], **inputs
    )
    for n, (text, options) in enumerate(rows):
        [expected] = translator.translate_n_best([text], **{"n_best": 1, **options})
        count = found["count"][n]
        assert decoded(found["translations"][n][:count]) == [each.translation for each in expected]
        assert found["scores"][n][:count] == pytest.approx(
            [each.score for each in expected], abs=1e-3
        )
    named = [error.partition(" ")[0] for error in decoded(found["error"])]
    assert named == [""] * len(rows) + [name for options in faults for name in options]


def test_each_row_has_its_own_rules(signatures, translator):
    text = "The dog sees <b>{name}</b> &amp; a cat."
    rows = [(True, "text", ""), (False, "text", ""), (True, "xml", "dog\tKöter\r\na cat\tMieze\n")]
    bad = [(True, "pdf", ""), (True, "text", "dog"), (True, "text", b"\xff")]
    inputs = dict(
        zip(("protect", "format", "glossary"), zip(*rows, *bad, strict=True), strict=True)
    )
    inputs |= {name: [value] * 6 for name, value in {"text": text, **UNSET}.items()}
    found = call(signatures["translate_with_rules"], **inputs)
    python = Translator(dataclasses.replace(translator.engine, aligner=None))
    for n, (protect, format, lines) in enumerate(rows):
        glossary = dict(line.split("\t") for line in lines.splitlines())
        [expected] = python.review([text], protect=protect, format=format, glossary=glossary)
        assert found["translations"][n][0].decode() == expected.translation
        assert found["review"][n].decode() == ",".join(expected.reasons)
    assert [error.partition(" ")[0] for error in decoded(found["error"])] == [
        *[""] * 3,
        *["format", "each", "glossary"],
    ]


@settings(max_examples=25)
@given(st.lists(REAL_LIFE, min_size=1, max_size=4))
def test_any_text_gives_what_python_gives(signatures, translator, texts):
    found = call(signatures["serving_default"], text=texts)
    expected = list(map(TranslationResult.to_reviewed, translator.engine(texts, Request()), texts))
    assert decoded(found["translation"]) == [each.translation for each in expected]
    assert decoded(found["review"]) == [",".join(each.reasons) for each in expected]


def test_token_ids_go_in_and_out(signatures, trained, translator):
    tokenizer = trained.tokenizer
    good = [tokenizer.source_ids(ids) for ids in tokenizer.source.encode(SOURCES[:2])]
    rows = [good[0], [300, 300], [99_999, 3], [-1, 3], [300] * 40 + [3], good[1]]
    found = call(signatures["translate_ids"], source_ids=tf.ragged.constant(rows).to_tensor(300))
    texts = list(map(tokenizer.target.decode, found["target_ids"]))
    assert [texts[0], texts[-1]] == translator.translate(SOURCES[:2])
    assert [bool(error) for error in found["error"]] == [False, True, True, True, True, False]
    assert texts[1:-1] == [""] * 4


def test_load_takes_the_folder_of_versions(saved_model, translator):
    exported = t2t_keras.load(saved_model.parent)
    assert exported.translate(AWKWARD) == translator.translate(AWKWARD)


def test_an_icu_message_is_flagged_by_the_graph_and_translated_by_load(
    signatures, saved_model, translator
):
    texts = ["The {n, select, other {dog}} sees the cat."]
    assert "untranslated" in decoded(call(signatures["serving_default"], text=texts)["review"])[0]
    [found] = t2t_keras.load(saved_model).translate(texts)
    assert [found] == translator.translate(texts)
    assert "Hund" in found


def test_an_n_best_list_cannot_be_longer_than_the_beam(saved_model):
    exported = t2t_keras.load(saved_model)
    with pytest.raises(UserError, match="n_best should be from 1 to the beam size"):
        exported.translate_n_best(["A dog."], 5)


def test_the_graph_holds_only_ops_that_serving_links(saved_model):
    graph = saved_model_pb2.SavedModel.FromString((saved_model / "saved_model.pb").read_bytes())
    graph = graph.meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    assert {node.op for node in nodes} - SERVING_OPS == set()
    assert not any(
        "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b for node in nodes
    )


def test_it_stores_the_weights_once_and_no_optimiser(saved_model, trained):
    stored = tf.train.list_variables(str(saved_model / "variables/variables"))
    assert sum(np.prod(shape) for _, shape in stored if shape) == trained.model.count_params()


def test_warm_up_requests_parse_and_run_for_every_signature(saved_model, signatures):
    records = tf.data.TFRecordDataset(str(saved_model / "assets.extra/tf_serving_warmup_requests"))
    logs = map(prediction_log_pb2.PredictionLog.FromString, records.as_numpy_iterator())
    requests = {
        log.predict_log.request.model_spec.signature_name: log.predict_log.request for log in logs
    }
    assert requests.keys() == set(signatures)
    for name, request in requests.items():
        inputs = {key: tf.constant(tf.make_ndarray(value)) for key, value in request.inputs.items()}
        assert signatures[name](**inputs)["error"].numpy().tolist() == [b""]


@pytest.mark.slow
def test_a_new_export_is_the_next_version_with_its_own_settings(model_dir, translator, tmp_path):
    for name in ("9", "10", "notes"):
        (tmp_path / name).mkdir()
    path = t2t_keras.export_model(
        model_dir,
        tmp_path,
        precision="bfloat16",
        beam_size=2,
        max_bytes=99,
        glossary={"toy": "Ball"},
    )
    assert path == str(tmp_path / "11")
    assert sorted(os.listdir(tmp_path)) == ["10", "11", "9", "notes"]
    exported = t2t_keras.load(tmp_path)
    assert exported.translate(SOURCES[:5]) == translator.translate(SOURCES[:5], beam_size=2)
    assert exported.translate(["toy"]) == ["Ball"]
    assert exported.translate(["toy"], glossary={"toy": "Puppe"}) == ["Puppe"]
    with pytest.raises(UserError, match="limit of 99 bytes"):
        exported.translate(["a" * 100])
    with pytest.raises(UserError, match="n_best"):
        exported.translate_n_best(["A dog."], 3)


@pytest.mark.slow
def test_an_export_that_differs_from_its_model_is_not_published(model_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_rules, "normalize", lambda texts: texts + "!")
    with pytest.raises(UserError, match="not published"):
        t2t_keras.export_model(model_dir, tmp_path)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", ["saved_model.pb", "variables/variables.data-00000-of-00001"])
@pytest.mark.parametrize("size", [0, 100])
def test_an_export_that_was_cut_short_is_refused(saved_model, tmp_path, name, size):
    os.truncate(shutil.copytree(saved_model, tmp_path / "1") / name, size)
    with pytest.raises(UserError, match="incomplete or damaged"):
        t2t_keras.load(tmp_path)
