"""The text rules meet their targets on real news in every language of NTREX."""

import pytest

from benchmarks import scripts
from t2t_keras.text import review

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def languages(corpora):
    found = scripts.languages(corpora)
    assert {"eng", "hye", "mya", "tha", "zho-CN"} <= found.keys()
    return found


def test_sentence_ends_capitals_and_placeholders(languages):
    figures = {name: scripts.measure(name, lines) for name, lines in languages.items()}
    assert {name for name, x in figures.items() if x.ends_at_stops < 95} <= {"tha"}
    assert not {name for name, x in figures.items() if x.false_capitals}
    assert not {name for name, x in figures.items() if x.false_placeholders >= 0.5}


def test_a_thai_paragraph_is_cut_to_the_size_of_a_few_sentences(languages):
    assert max(map(len, scripts.sentences_of(" ".join(languages["tha"])))) < 600


def test_a_reference_translation_seldom_seems_to_repeat_itself(languages):
    for name, lines in languages.items():
        assert sum(map(review.has_repeats, languages["eng"], lines)) < 0.05 * len(lines), name
