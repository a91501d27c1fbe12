"""One set of texts and options through every engine, which must match Keras or refuse."""

import pytest

import t2t_keras
from t2t_keras import UserError
from t2t_keras.translation.capabilities import Capabilities
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline import retry
from tests.runtimes.serving_double import double
from tests.support import SOURCES

ENGINES = ["tflite", "saved_model", "serving", pytest.param("tflite_text", marks=pytest.mark.slow)]
TEXTS = [
    *SOURCES[:4],
    " ".join(SOURCES[4:7]),
    SOURCES[7].upper(),
    f"“{SOURCES[8]}”",
    f" 😀 {{name}}\t{SOURCES[9]}\n",
    "The dog sees https://a.org/b?c=1 and %s.",
    "The king hears Иван Петров.",
    "Now 李明 sees the cat. 我爱喝可乐。你呢？",
    "The cow calls محمد.",
    "नमस्ते दुनिया। Γειά σου. สวัสดี",
    "dog.",
    "",
]
# Each option, with a value that changes the translations of `TEXTS`.
OPTIONS = {
    "split_sentences": False,
    "protect": False,
    "glossary": {"dog": "Köter"},
    "format": "xml",
    "max_length": 2,
    "sample": True,
    "target_prefix": "Hu",
}
REFUSED = {
    "tflite": {"max_length", "sample", "target_prefix"},
    "saved_model": {"sample", "target_prefix"},
    "serving": {"sample", "target_prefix"},
    "tflite_text": set(OPTIONS),
}


def open_engine(name, path_of):
    """Yields a translator for the export that `path_of` gives for a format."""
    if name == "serving":
        with double(path_of("saved_model")) as (url, _):
            yield t2t_keras.load(f"{url}/v1/models/translator")
    else:
        yield t2t_keras.load(path_of(name))


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    def path_of(format):
        found = request.getfixturevalue(format)
        return found["float32"] if format == "tflite" else found

    for each in open_engine(request.param, path_of):
        yield request.param, each


def test_some_of_the_texts_are_retried(translator, monkeypatch):
    retried, split_edges = [], retry.split_edges
    monkeypatch.setattr(retry, "split_edges", lambda *x: retried.append(x) or split_edges(*x))
    translator.translate(TEXTS)
    assert any(split_edges(*each)[1] != each[0] for each in retried)


def test_an_engine_translates_as_keras_does(engine, translator, request):
    if engine[0] == "tflite_text":
        request.getfixturevalue("only_lite_rules")
    assert engine[1].translate(TEXTS) == translator.translate(TEXTS)


@pytest.mark.parametrize("option", OPTIONS)
def test_an_option_is_honoured_or_refused(engine, translator, option):
    name, exported = engine
    texts, options = [*TEXTS[:7], *TEXTS[8:], "A dog &#101; & a cat"], {option: OPTIONS[option]}
    if option in REFUSED[name]:
        with pytest.raises(UserError, match=r"does not support|search is fixed"):
            exported.translate(texts, **options)
    else:
        found = exported.translate(texts, **options)
        assert found == translator.translate(texts, **options)
        assert found != exported.translate(texts)


def test_no_export_aligns_words(engine):
    with pytest.raises(UserError, match="does not support alignments"):
        engine[1].align(SOURCES[:1])


def test_a_model_that_does_not_know_its_languages_accepts_any_target_lang(engine):
    assert engine[1].translate(SOURCES[:2], target_lang="fr") == engine[1].translate(SOURCES[:2])


def test_an_option_that_no_engine_has_declared_is_refused():
    class Extended(Request):
        tone: str = "plain"

    Capabilities("this model").check(Extended())
    with pytest.raises(UserError, match="this model does not support tone"):
        Capabilities("this model").check(Extended(tone="formal"))
