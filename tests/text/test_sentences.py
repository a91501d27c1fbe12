import sys

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from t2t_keras.text.sentences import WHITE_SPACE, join_sentences, normalize, split_sentences
from tests.support import PARAGRAPHS


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Meyer paid 3.50 euros, e.g. in the U.S.",
        "A dog runs.|A cat sleeps!|Why?|Nobody knows…|The end",
        'He said "Stop."|"Why?" she asked.|(It was late.)|Über alles.',
        "J. R. R. Tolkien met Mrs. Smith of St. Louis.|They talked.",
        "Am 3. Mai kam z. B. Prof. Lang.|Es war 1990.|Dann ging er.",
        "See example.com. it is lower case.",
        "我爱喝可乐。|你呢？|“很好！”|再见",
        "Он пришёл.|Она ушла.",
    ],
)
def test_a_paragraph_splits_at_the_bars_and_joins_again(marked):
    sentences = marked.split("|")
    text = ("" if "。" in marked else " ").join(sentences)
    assert split_sentences(text) == sentences
    assert join_sentences(sentences) == text


@given(PARAGRAPHS)
def test_splitting_loses_nothing_but_spaces(text):
    text = normalize(text)
    sentences = split_sentences(text)
    assert "".join(sentences).replace(" ", "") == text.replace(" ", "")
    assert all(sentence == normalize(sentence) != "" for sentence in sentences)


@given(st.text())
def test_normalised_text_is_one_line(text):
    assert len(normalize(text).splitlines()) <= 1


def test_normalising_composes_accents_and_keeps_symbols():
    assert normalize(" cafe\u0301\t½\u00a0m² ") == "café ½ m²"


def test_the_white_space_pattern_is_pythons_white_space():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    assert "".join(regex.findall(WHITE_SPACE, everything)) == "".join(
        filter(str.isspace, everything)
    )
