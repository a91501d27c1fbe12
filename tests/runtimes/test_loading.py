import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor

import pyarrow
import pytest

import t2t_keras
from t2t_keras import Corpus, UserError
from tests.support import SOURCES


def test_a_translator_travels_to_another_process_as_its_path(tflite, monkeypatch):
    monkeypatch.chdir(tflite["float32"])
    translator = t2t_keras.load(".", threads=1)
    monkeypatch.chdir("..")
    assert len(pickle.dumps(translator)) < 1000
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(translator.translate, SOURCES).result() == translator.translate(SOURCES)


def test_an_ensemble_given_as_an_iterator_travels_whole(model_dir, tmp_path):
    other = shutil.copytree(model_dir, tmp_path / "other")
    translator = t2t_keras.load(model_dir, ensemble=iter([other]), precision="float32")
    assert str(other).encode() in pickle.dumps(translator)


@pytest.mark.parametrize(
    "texts", [None, 3, {"en": ["a"]}, pyarrow.table({"en": ["a"]})], ids=range(4)
)
def test_what_is_no_list_of_texts_is_refused(translator, texts):
    with pytest.raises(UserError, match="expected a list of texts"):
        translator.translate(texts)


def test_a_corpus_explains_its_own_faults():
    with pytest.raises(UserError, match=r"^Corpus: give one target file for each source file$"):
        Corpus(source="a")
    with pytest.raises(UserError, match="did you mean source"):
        Corpus(sorce="a")
