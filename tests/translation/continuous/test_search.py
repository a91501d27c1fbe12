"""The fixed-shape programs and their driver, in float32, against the search in TensorFlow."""

import contextlib
import dataclasses
import functools
import random
import weakref

import numpy as np
import pytest

from t2t_keras import Translator
from t2t_keras.backends.compiled_model import pack_weights
from t2t_keras.export.manifest import build_manifest
from t2t_keras.export.signatures.translator_steps import Programs
from t2t_keras.export.tflite import convert
from t2t_keras.files.formats import PACKED_WEIGHTS, TFLITE_MODEL
from t2t_keras.models.ensemble import load_ensemble
from t2t_keras.server.batching import Batching
from t2t_keras.translation.continuous import kv_cache, search, shapes
from t2t_keras.translation.continuous.tensors import StepTensors
from t2t_keras.translation.engines.int8 import int8_pipeline
from t2t_keras.translation.engines.keras_model import keras_pipeline
from t2t_keras.translation.options import Request, SearchOptions
from tests.support import SOURCES, random_model_dir

# Sentences of many lengths, some of which the model gets wrong or cannot end.
TEXTS = [*SOURCES, *(" ".join(x.split()[:n]) for n, x in enumerate(SOURCES[:8], 1))]
TEXTS += [" ".join(SOURCES[n : n + 2]).lower().replace(".", "") for n in range(12)]


def converted(trained, folder, precision="float32"):
    """Returns a function that opens the engine for a conversion of `trained`."""
    programs, file = Programs(trained), folder / TFLITE_MODEL
    file.write_bytes(convert(trained, programs.methods(), precision))
    pack_weights(file, folder / PACKED_WEIGHTS)
    manifest = build_manifest(trained, precision) | {"programs": programs.layout._asdict()}
    opener = functools.partial(int8_pipeline, file, manifest, trained.tokenizer)
    opener.packed = folder / PACKED_WEIGHTS
    return opener


def searched(engine, texts=TEXTS, **options):
    own = SearchOptions.of(Request(**options), engine.decoding)
    found = engine.searcher(engine.tokenizer.encode_sources(texts), own)
    pad = engine.tokenizer.pad_id
    return [
        [
            ([x for x in ids if x != pad], score, tuple(gap))
            for ids, score, gap in row
            if score > -np.inf
        ]
        for row in found
    ]


def roughly(found):
    return [[(ids, pytest.approx(x, abs=1e-2), gap) for ids, x, gap in row] for row in found]


@pytest.fixture(scope="module")
def open_engine(trained, tmp_path_factory):
    return converted(trained, tmp_path_factory.mktemp("programs"))


@pytest.mark.parametrize(
    "options",
    [{}, {"beam_size": 1}, {"beam_size": 3, "n_best": 3}, {"beam_size": 11}, {"max_length": 3}],
    ids=str,
)
@pytest.mark.parametrize("batch_size", [1, 7])
def test_it_finds_the_hypotheses_and_omissions_of_keras(
    open_engine, translator, options, batch_size
):
    expected = searched(translator.engine, **options)
    assert any(row[0][2] != (0, 0, 0) for row in expected)
    assert searched(open_engine(batch_size, 2), **options) == roughly(expected)


@pytest.mark.parametrize("beam_size", [1, 4])
def test_a_finished_row_goes_to_the_next_sentence(open_engine, translator, monkeypatch, beam_size):
    monkeypatch.setattr(search, "_REFILL_SHARE", 1.0)
    monkeypatch.setattr(shapes, "_RESIZE_COST", 0)
    admitted, encode = [], StepTensors.encode
    monkeypatch.setattr(
        StepTensors, "encode", lambda self, *x: admitted.append(len(x[0])) or encode(self, *x)
    )
    found = searched(open_engine(8, 1), beam_size=beam_size)
    assert found == roughly(searched(translator.engine, beam_size=beam_size))
    assert admitted[0] == 8 > np.median(admitted)


def test_a_worker_frees_its_caches_now_and_then(open_engine, monkeypatch):
    monkeypatch.setattr(search, "_MAX_AGE", len(TEXTS) + 1)
    blocks, mapped_zeros = [], kv_cache.mapped_zeros

    def watched(count):
        block = mapped_zeros(count)
        blocks.append(weakref.ref(block))
        return block

    def held():
        return sum(block.nbytes for each in blocks if (block := each()) is not None)

    monkeypatch.setattr(kv_cache, "mapped_zeros", watched)
    engine = open_engine(8, 1)
    expected = searched(engine)
    assert held() > 0
    assert (searched(engine), held()) == (expected, 0)
    assert searched(engine) == expected


def test_tags_are_placed_by_the_same_attention(open_engine, translator):
    texts = [
        text.replace("the", "<b>the").replace(".", "</b>.", "the" in text) for text in SOURCES[:6]
    ]
    assert Translator(open_engine()).translate(texts, format="html") == translator.translate(
        texts, format="html"
    )


def test_words_are_aligned_by_the_same_attention(open_engine, translator):
    assert Translator(open_engine()).align(SOURCES[:6]) == translator.align(SOURCES[:6])


def test_weights_packed_for_another_processor_are_packed_again(open_engine):
    expected, packed = searched(open_engine()), open_engine.packed.read_bytes()
    assert len(packed) > 100_000
    try:
        open_engine.packed.write_bytes(foreign := b"x" * len(packed))
        assert searched(open_engine()) == expected
        assert open_engine.packed.read_bytes() == foreign
    finally:
        open_engine.packed.write_bytes(packed)


def test_concurrent_requests_get_their_own_results(open_engine):
    engine, texts = open_engine(4, 2), [*([text] for text in TEXTS), TEXTS * 3]
    with contextlib.closing(Batching()) as batching:
        shared = Translator(batching.share(engine))
        work = [
            functools.partial(shared.review, x, beam_size=1 + n % 2) for n, x in enumerate(texts)
        ]
        futures = [batching.submit(each, 20) for each in work]
        found = [each.result(60) for each in futures]
    assert found == [Translator(engine).review(*each.args, **each.keywords) for each in work]


@pytest.mark.slow
@pytest.mark.parametrize("beam_size", [1, 4])
def test_in_int8_a_line_does_not_depend_on_its_neighbours(model_dir, tmp_path, beam_size):
    trained = random_model_dir(tmp_path / "m", model_dir, {"model.max_length": 80}).load()
    opener, texts = converted(trained, tmp_path, "int8"), [*TEXTS, " ".join(TEXTS[:6])]
    alone = [searched(opener(1, 1), [text], beam_size=beam_size)[0] for text in texts]
    order = random.Random(0).sample(range(len(texts)), len(texts))
    together = searched(opener(16, 2), [texts[n] for n in order], beam_size=beam_size)
    assert together == [alone[n] for n in order]


VARIANTS = {
    "t5": {"positions": "relative", "attention": "dot_product", "norm_kind": "rms", "gated": True},
    "odd": {
        "attention": "additive",
        "positions": "learned",
        "norm": "post",
        "heads": 3,
        "d_k": 5,
        "d_v": 7,
    },
    "local": {
        "attention_radius": 2,
        "embedding_norm": True,
        "decoder_heads": 2,
        "decoder_layers": 2,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("names", [["t5"], ["odd"], ["local", "t5"]], ids="+".join)
def test_variants_and_ensembles_search_as_in_keras(model_dir, tmp_path, names):
    decoding = {
        "decoding.beam_margin": 2.0,
        "decoding.no_repeat_ngram_size": 2 * (names == ["odd"]),
    }
    paths = [
        random_model_dir(tmp_path / x, model_dir, {"model": VARIANTS[x], **decoding}).path
        for x in names
    ]
    trained = load_ensemble(paths)
    if names == ["odd"]:
        tokenizer = dataclasses.replace(
            trained.tokenizer, forces_first_token=True, leading_ids=(300, 301)
        )
        trained = trained._replace(tokenizer=tokenizer)
    engine, keras = converted(trained, tmp_path)(5, 1), keras_pipeline(trained)
    for beam_size in (1, 4):
        expected = searched(keras, TEXTS[::4], beam_size=beam_size)
        assert searched(engine, TEXTS[::4], beam_size=beam_size) == roughly(expected)
