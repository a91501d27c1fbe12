from concurrent.futures import ThreadPoolExecutor

import t2t_keras
from t2t_keras.backends import litert
from tests.support import SOURCES


def test_many_callers_share_a_few_interpreters(tflite, translator, monkeypatch):
    made, real = [], litert.Interpreter
    monkeypatch.setattr(litert, "Interpreter", lambda **given: made.append(1) or real(**given))
    lite = t2t_keras.load(tflite["float32"], threads=2)
    with ThreadPoolExecutor(32) as pool:
        found = list(pool.map(lambda text: lite.translate([text])[0], SOURCES * 4))
    assert found == translator.translate(SOURCES) * 4
    assert len(made) <= 3  # One for each thread, and one with both.
