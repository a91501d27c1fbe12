"""The parts of a text export against the libraries that they stand in for."""

import io
import unicodedata
from unittest import mock

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.lite import converted, points
from t2t_keras.pretrained.marian import _side
from t2t_keras.text import sentences
from t2t_keras.text.lite import unicode, utf8
from t2t_keras.text.lite.automata import END, automaton_of
from t2t_keras.text.lite.syntax import parse_pattern
from t2t_keras.text.lite.tokenizer import LiteSubwordModel
from t2t_keras.text.masking import literals, markup
from t2t_keras.text.patterns import compiled
from t2t_keras.text.subwords.model import SubwordModel
from tests.support import ANY_TEXT, PAIRS, SOURCES

PATTERNS = [literals.LITERAL, markup.ANY_TAG, markup.BLOCK_TAG, r"a|ab|\bx*?y{2,3}$"]
PATTERNS += [pattern for pattern, _ in sentences.SPLITTING_RULES]
MARKS = st.text("aeoAu \u0301\u0308\u0323\u0304\u0344é\u212b\u1100\u1161\u11a8가\u09c7\u09be\u0958")
WORDS = st.lists(st.sampled_from([*SOURCES[0].split(), *"  ▁eeeﬁ½\t", "e\u0301", ">>fra<<"])).map(
    "".join
)


@pytest.mark.parametrize("pattern", PATTERNS, ids=range(len(PATTERNS)))
@given(ANY_TEXT | st.text("abxy <>/=\"'!-%{}.:@\\_1"))
def test_an_automaton_ends_each_match_where_re2_does(pattern, text):
    bounds, symbols, first_states, table = automaton_of(parse_pattern(pattern))
    read = symbols[np.searchsorted(bounds, [END, *points(text), END], "right")]
    for start in range(len(text)):
        state, end = first_states[read[start]], None
        for at in range(start, len(text) + 1):
            state, has_ended = divmod(table[state, read[at + 1]], 2)
            end = at if has_ended else end
        found = compiled(pattern).match(text, start)
        assert end == (found and found.end())


@pytest.fixture(scope="module")
def read():
    def function(data):
        text, is_valid = utf8.decode(data)
        composed = unicode.to_nfc(text)
        return {
            "is_valid": [tf.cast(is_valid, tf.int32)],
            "data": utf8.encode(text),
            "composed": composed,
        }

    return converted(function)


@settings(max_examples=500)
@given(st.binary(max_size=8) | (st.text() | MARKS).map(str.encode))
@example(b"\xed\xa0\x80")
@example(b"\xc0\x80")
@example(b"\xf4\x90\x80\x80")
@example(b"\xf8\x90\x80\x80")
def test_utf8_and_nfc_are_pythons(read, data):
    found, text = read(list(data)), data.decode(errors="ignore")
    assert found["is_valid"] == [text.encode() == data]
    if text.encode() == data:
        assert found["data"] == list(data)
        assert found["composed"] == points(unicodedata.normalize("NFC", text))


@pytest.fixture(scope="module", params=["bpe with bytes", "unigram, normalised and mapped"])
def sides(request, trained):
    side, size = trained.tokenizer.source, trained.tokenizer.vocab_size
    if "unigram" in request.param:
        model, lines = io.BytesIO(), (source for source, _ in PAIRS)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=lines, model_writer=model, vocab_size=70, minloglevel=2
        )
        pieces = SubwordModel(model.getvalue()).processor.id_to_piece(list(range(3, 69)))
        tokens = ["</s>", "<unk>", ">>fra<<", "ü", "▁Hund", *sorted(pieces)]
        files = mock.Mock(sentencepiece=lambda _: model.getvalue())
        side = _side(files, "source.spm", {token: n for n, token in enumerate(tokens)}, [">>fra<<"])
        size = len(tokens)
    lite = LiteSubwordModel(side, size)
    run = converted(lambda x: {"ids": lite.encode(x), "text": lite.decode(x % size)})
    return lambda: (side, size, run)  # Hypothesis would print the whole model.


@settings(max_examples=300)
@given(st.text() | ANY_TEXT | WORDS | st.sampled_from(SOURCES))
def test_the_ids_are_sentencepieces(sides, text):
    side, _, run = sides()
    assert run(points(text))["ids"] == side.encode([text])[0]


@given(st.lists(st.integers(0, 400) | st.integers(130, 250)))
def test_the_text_is_sentencepieces_but_for_spaces_at_its_start(sides, numbers):
    side, size, run = sides()
    expected = side.decode(number % size for number in numbers)
    assert "".join(map(chr, run(numbers)["text"])).lstrip(" ") == expected.lstrip(" ")
