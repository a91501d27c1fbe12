"""Word alignments, from a model whose right links are known: it reverses a sentence's words."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.synthetic import NOUNS
from t2t_keras import Translator, UserError
from t2t_keras.bin import streaming
from t2t_keras.config import DecodingConfig
from t2t_keras.translation.capabilities import PIPELINE_OPTIONS, Capabilities
from t2t_keras.translation.inference.batching import BatchedSearch, pad_batch
from t2t_keras.translation.markup.alignment import Aligner
from t2t_keras.translation.pipeline.stages import Pipeline
from tests.support import ANY_TEXT, SOURCES, as_search_result

GERMAN = dict(entry.split(":")[:2] for entry in NOUNS.split())
SPANS = ["%(name)s", "{0}", "https://a.org/b?c=1", "me@a.org"]
# Spans side by side would move as one, so a sentence has at most one.
SENTENCES = st.lists(
    st.sampled_from(["dog", "cat", "king", "cow", "sees", *SPANS]),
    max_size=5,
    unique_by=lambda word: word in SPANS or word,
).map(lambda words: " ".join(["The", *words, "garden"]) + ".")


@pytest.fixture(scope="module")
def reversing(trained):
    """Returns a translator that reverses the inner words, and attends to each token's original."""
    tokenizer = trained.tokenizer

    def search(source_ids, options):
        texts = (tokenizer.source.decode(row).split() for row in source_ids.tolist())
        turned = [" ".join(x[:1] + x[-2:0:-1] + x[1:][-1:]) for x in texts]
        rows = [[*ids, tokenizer.end_id] for ids in tokenizer.target.encode(turned)]
        return as_search_result(pad_batch(rows, tokenizer.pad_id))

    searcher = BatchedSearch(search, tokenizer.pad_id)
    aligner = Aligner(tokenizer, lambda x, y: np.float32(y[:, None] == x)[None], searcher, 40)
    capabilities = Capabilities("a test double", PIPELINE_OPTIONS | {"alignments"})
    return Translator(Pipeline(tokenizer, searcher, DecodingConfig(), 40, aligner, capabilities))


@settings(max_examples=25)
@given(sentences=st.lists(SENTENCES, max_size=3), gap=st.sampled_from([" ", "  ", "\t", "\u3000"]))
def test_each_word_is_linked_within_its_own_sentence(reversing, sentences, gap):
    expected, start = [], 0
    for size in (len(sentence.split()) for sentence in sentences):
        places = [0, *range(size - 2, 0, -1), size - 1]
        expected += [(start + n, start + place) for n, place in enumerate(places)]
        start += size
    [found] = reversing.align([gap + gap.join(sentences)])
    assert list(found.links) == expected


@pytest.mark.parametrize(
    ("text", "options", "translation", "links"),
    [
        ("", {}, "", ""),
        ("* * *", {}, "* * *", "0-0 1-1 2-2"),
        ("THE DOG CAT KING", {}, "THE CAT DOG KING", "0-0 1-2 2-1 3-3"),
        ("The `ls -l` dog king", {}, "The dog `ls -l` king", "0-0 1-2 2-3 3-1 4-4"),
        (
            'The <a href="x">dog cat</a> king',
            {"format": "html"},
            'The <a href="x">cat dog</a> king',
            "0-0 1-1 2-3 3-2 4-4",
        ),
        (
            "The&#32;d&#111;g cat king. &#32; The cow",
            {"format": "xml"},
            "The cat dog king.   The cow",
            "0-0 0-2 1-1 2-3 4-4 5-5",
        ),
        (
            "The dog cat king. The cow sees. The cat",
            {"memory": {"The cow sees.": "sees The cow."}},
            "The cat dog king. sees The cow. The cat",
            "0-0 1-2 2-1 3-3 4-5 5-6 6-4 7-7 8-8",
        ),
    ],
)
def test_spans_tags_entities_and_memories_keep_the_count(
    reversing, text, options, translation, links
):
    [found] = reversing.align([text], **options)
    assert (found.translation, found.pharaoh) == (translation, links)


def test_a_sentence_past_the_models_limit_is_aligned_to_its_end(reversing):
    text = " ".join(list(GERMAN) * 6)
    [found] = reversing.align([text])
    source, target = text.split(), found.translation.split()
    assert all(source[x] == target[y] for x, y in found.links)
    assert len({y for _, y in found.links if y > 80}) > 15


@settings(max_examples=40)
@given(text=ANY_TEXT, format=st.sampled_from(["text", "html", "xml"]), protect=st.booleans())
def test_any_text_gets_links_within_its_words_and_its_usual_translation(
    reversing, text, format, protect
):
    [found] = reversing.align([text], format=format, protect=protect)
    assert [found.translation] == reversing.translate([text], format=format, protect=protect)
    sizes = len(text.split()), len(found.translation.split())
    assert all(0 <= x < sizes[0] and 0 <= y < sizes[1] for x, y in found.links)


def test_the_file_has_a_line_for_each_line_however_long(reversing, tmp_path, monkeypatch):
    lines = ["The dog cat king.", "", "The dog cat king. The cow sees garden. " * 3]
    (tmp_path / "in").write_text("\n".join(lines))
    monkeypatch.setattr(streaming, "_LONG_LINE", 30)
    paths = [str(tmp_path / name) for name in ("in", "out", "review", "links")]
    options = {"split_sentences": True, "protect": True, "format": "text"}
    streaming.translate_lines(lambda: reversing, streaming.Files(*paths, "utf-8"), None, **options)
    written = (tmp_path / "links").read_text().splitlines()
    assert written == [each.pharaoh for each in reversing.align(lines)]
    assert written[2].endswith("20-20 21-22 22-21 23-23")


def test_a_summariser_refuses(reversing):
    engine = dataclasses.replace(reversing.engine, decoding=DecodingConfig(task="summarization"))
    with pytest.raises(UserError, match="does not align"):
        Translator(engine).align(["The dog."])


def test_a_trained_model_links_nouns_to_their_translations(translator):
    right = []
    for text, found in zip(SOURCES, translator.align(SOURCES), strict=True):
        source, target = (x.rstrip(".").split() for x in (text, found.translation))
        right += [
            any(GERMAN.get(source[x]) == word for x, y in found.links if y == n)
            for n, word in enumerate(target)
            if word in GERMAN.values()
        ]
    assert len(right) > 60
    assert np.mean(right) > 0.8
