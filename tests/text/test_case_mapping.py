"""Case follows each language's spelling, and is the same in every runtime."""

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lite import converted, points
from t2t_keras.text import case_mapping
from t2t_keras.text.graph import case_mapping as graph
from t2t_keras.text.lite import case_mapping as lite

# Each case is a text, whether its language is known to be Turkic, and the text in the other case.
LOWER = [
    ("ΟΔΟΣ ΤΗΣ ΣΟΦΙΑΣ, Α.Σ.", False, "οδος της σοφιας, α.σ."),
    ("ILIK SU", True, "ılık su"),
    ("IŞIK İYİ", False, "ışık iyi"),
    ("VISIT İZMIR", False, "visit izmir"),
    ("ᲗᲑᲘᲚᲘᲡᲘ", False, "თბილისი"),
]
UPPER = [
    ("Έλα τον Μάιο ή όταν ήρθε η αρχή", False, "ΕΛΑ ΤΟΝ ΜΑΪΟ Ή ΟΤΑΝ ΗΡΘΕ Η ΑΡΧΗ"),
    ("άυλος, προϊόν, ταΐζω, ἀρχαῖος", False, "ΑΫΛΟΣ, ΠΡΟΪΟΝ, ΤΑΪΖΩ, ΑΡΧΑΙΟΣ"),
    ("bir kedi", True, "BİR KEDİ"),
    ("bir kırmızı kedi", False, "BİR KIRMIZI KEDİ"),
    ("visit Diyarbakır", False, "VISIT DIYARBAKIR"),
    ("große Straße, été", False, "GROSSE STRASSE, ÉTÉ"),
    ("თბილისი, nasa", False, "თბილისი, NASA"),
    ("բարև", False, "ԲԱՐԵՎ"),
]
TEXTS = st.text("ΣσΑάήΉιυΐᾷ Iiİıa.'\u0301ßაᲐև我", max_size=12)


@pytest.mark.parametrize(("text", "is_turkic", "expected"), LOWER)
def test_lowercasing(text, is_turkic, expected):
    assert case_mapping.lower(text, is_turkic) == expected


@pytest.mark.parametrize(("text", "is_turkic", "expected"), UPPER)
def test_uppercasing(text, is_turkic, expected):
    assert case_mapping.upper(text, is_turkic) == expected


@given(st.text() | TEXTS)
def test_lowercasing_keeps_each_character_in_its_place(text):
    assert len(case_mapping.lower(text)) == len(text)


@pytest.fixture(scope="module", params=["graph", pytest.param("lite", marks=pytest.mark.slow)])
def in_both_cases(request):
    if request.param == "graph":
        run = tf.function(lambda *inputs: (graph.lower(*inputs), graph.upper(*inputs)))
        return lambda *inputs: [
            x.numpy()[0].decode() for x in run(*(tf.constant([each]) for each in inputs))
        ]
    run = converted(lambda x: {f.__name__: f(x[1:], x[0] > 0) for f in (lite.lower, lite.upper)})
    return lambda text, is_turkic: [
        "".join(map(chr, run([is_turkic, *points(text)])[name])) for name in ("lower", "upper")
    ]


@given(TEXTS | st.sampled_from([text for text, *_ in LOWER + UPPER]), st.booleans())
def test_the_exports_map_case_as_python_does(in_both_cases, text, is_turkic):
    expected = [case_mapping.lower(text, is_turkic), case_mapping.upper(text, is_turkic)]
    assert in_both_cases(text, is_turkic) == expected
