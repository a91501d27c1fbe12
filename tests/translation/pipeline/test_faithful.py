"""What must survive translation, whatever the model writes."""

import dataclasses
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from t2t_keras import Translator
from t2t_keras.config import DecodingConfig
from t2t_keras.translation.engines.keras_model import keras_pipeline
from t2t_keras.translation.inference.batching import BatchedSearch, pad_batch
from t2t_keras.translation.markup.alignment import Aligner
from t2t_keras.translation.pipeline.stages import Pipeline
from tests.support import (
    ANY_TEXT,
    LITERALS,
    REAL_LIFE,
    SOURCES,
    as_search_result,
    random_model_dir,
    unreliable,
    without_lengths,
)

WORDS = st.sampled_from(["the dog", "sees", "A cat.", "KING", "now,", "Why?", "7"])
TEXT = st.lists(WORDS | st.sampled_from([" ", "&amp;", "&lt;", "%s", "😀", "\n"]), max_size=4).map(
    " ".join
)
TAGS = st.sampled_from(["b", 'a href="x?a=1&amp;b=>"', "p", "code", 'i translate="no"'])
FRAGMENTS = st.recursive(
    TEXT | st.just('<x id="1"/>'),
    lambda inner: (
        st.lists(inner, max_size=4).map("".join)
        | st.builds(lambda tag, text: f"<{tag}>{text}</{tag.split()[0]}>", TAGS, inner)
    ),
    max_leaves=12,
)


def around(tokenizer, search, aligner=None):
    searcher = BatchedSearch(search, tokenizer.pad_id)
    return Translator(Pipeline(tokenizer, searcher, DecodingConfig(), 200, aligner))


@pytest.fixture(scope="module")
def scripted(trained):
    """Makes a translator that answers from a table, and copies what that lacks."""
    tokenizer = trained.tokenizer

    def make(table):
        def search(source_ids, options):
            texts = [
                table.get(text, text) for text in map(tokenizer.source.decode, source_ids.tolist())
            ]
            rows = [[*ids, tokenizer.end_id] for ids in tokenizer.target.encode(texts)]
            return as_search_result(pad_batch(rows, tokenizer.pad_id))

        return around(tokenizer, search)

    return make


@pytest.fixture(scope="module", params=["untrained", "unreliable"])
def careless(request, model_dir, tmp_path_factory, translator):
    untrained = random_model_dir(tmp_path_factory.mktemp("untrained"), model_dir, {}).load()
    tokenizer, aligner = untrained.tokenizer, translator.engine.aligner
    if request.param == "untrained":
        return Translator(dataclasses.replace(keras_pipeline(untrained), aligner=aligner))
    return around(
        tokenizer,
        lambda ids, own: without_lengths(*unreliable(tokenizer, ids, own.n_best)),
        aligner,
    )


@settings(max_examples=40)
@given(st.lists(WORDS | st.sampled_from(LITERALS), max_size=8))
def test_each_literal_comes_out_once_in_every_translation(careless, parts):
    [hypotheses] = careless.translate_n_best([" ".join(parts)], 2)
    for each in hypotheses:
        assert [each.translation.count(x) for x in LITERALS] == list(map(parts.count, LITERALS))


@settings(max_examples=40)
@given(REAL_LIFE | ANY_TEXT, st.sampled_from(["text", "html"]))
def test_edges_tabs_and_line_breaks_stay(careless, text, format):
    [translation] = careless.translate([text], format=format)
    if format == "html":  # An entity may come back as its character.
        text, translation = (each.replace("&nbsp;", "\xa0") for each in (text, translation))
    for pattern in (r"^\s+", r"\s+\Z", r"[\t\n\r\u2028]"):
        assert re.findall(pattern, translation) == re.findall(pattern, text)


@settings(max_examples=60)
@given(FRAGMENTS)
def test_every_element_comes_back_well_nested(careless, fragment):
    def elements(text):
        for element in etree.fromstring(f"<all>{text}</all>").iter():
            is_kept = element.tag == "code" or element.get("translate")
            kept = etree.tostring(element, with_tail=False) if is_kept else b""
            yield element.tag, element.items(), kept

    [translation] = careless.translate([fragment], format="xml")
    assert sorted(elements(translation)) == sorted(elements(fragment))


def test_a_pair_of_tags_around_a_span_stays_around_it(careless):
    link = '<a href="x"><code>a. B</code></a>'
    assert link in careless.translate([f"The dog sees {link} in the garden."], format="html")[0]


@settings(max_examples=30)
@given(st.lists(WORDS, max_size=4).map(" ".join))
def test_a_term_is_always_used(careless, text):
    [translation] = careless.translate([f"{text} Toy box {text}"], glossary={"toy box": "Truhe"})
    assert "truhe" in translation.lower()


def test_tags_change_nothing_in_the_text(translator):
    marked = [re.sub(r" (\w+)", r" <b>\1</b>", text, count=1) for text in SOURCES]
    tagged = translator.translate(marked, format="html")
    assert [re.sub("</?b>", "", each) for each in tagged] == translator.translate(SOURCES)


def test_tags_follow_their_words_by_the_one_head_that_aligns(trained):
    """Which heads of a toy model align is luck. This one reverses words, as head 5 shows."""
    tokenizer, random = trained.tokenizer, np.random.default_rng(0)

    def order(ids):
        ids = ids[: list(ids).index(tokenizer.end_id)]
        word_of = np.cumsum([token in tokenizer.source.word_starts for token in ids])
        return [*np.argsort(-word_of, kind="stable"), len(ids)]

    def search(source_ids, options):
        rows = [row[order(row)] for row in source_ids]
        return as_search_result(pad_batch(rows, tokenizer.pad_id))

    def attend(source_ids, target_ids):
        weights = random.dirichlet([0.3] * len(source_ids), (8, len(target_ids)))
        weights[5] = np.eye(len(source_ids))[order(source_ids)]
        return weights

    aligner = Aligner(tokenizer, attend, BatchedSearch(search, tokenizer.pad_id), 200)
    texts = ["the <b>dog</b> sees a <i>small cat</i> now", "<b>a king</b> hears the mouse"]
    assert around(tokenizer, search, aligner).translate(texts, format="html") == [
        "now <i>cat small</i> a sees <b>dog</b> the",
        "mouse the hears <b>king a</b>",
    ]


@pytest.mark.parametrize(
    ("text", "table", "options", "expected", "reasons"),
    [
        ("{a} sees {b}", {"X1 sees X2": "X2 sieht X1"}, {}, "{b} sieht {a}", ()),
        ("%s sees %d", {"X1 sees X2": "X2 X1", "[1] sees [2]": "[1] sah [2]"}, {}, "%s sah %d", ()),
        (
            "X1 <x/> sees",
            {"X1 [1] sees": "[1] X1 sieht"},
            {"protect": False, "format": "xml"},
            "<x/> X1 sieht",
            (),
        ),
        (
            "sees {a}",
            {"sees X1": "a", "sees [1]": "[1] [1]", "sees Z1": "Z2", "sees": "sieht."},
            {},
            "sieht {a}",
            ("fallback",),
        ),
        ("sees {a}", {"sees {a}": "sieht"}, {"protect": False}, "sieht", ("too_short",)),
        ("  THE DOG SEES {a} ", {"The dog sees X1": "Er sieht X1"}, {}, "  ER SIEHT {a} ", ()),
        ("the d\xado\u061cg", {"the dog": "der Hund"}, {}, "der Hund", ()),
        ("dog", {"dog": "-Hund"}, {}, "Hund", ()),
        ("a &amp; b&#101;e", {"a X1 bee": "<X1>"}, {"format": "xml"}, "&lt;&amp;&gt;", ()),
        ("the dog", {"the dog": "des Hundes"}, {"glossary": {"dog": "Hund"}}, "des Hundes", ()),
        (
            "the dog",
            {"the dog": "der Hund", "the Kater": "der Kater"},
            {"glossary": {"dog": "Kater"}},
            "der Kater",
            (),
        ),
        ("the dog.", {"the dog.": "Hotel " * 20, "the dog": "der Hund"}, {}, "der Hund.", ()),
        ("the dog.", {"the dog": "der Hund"}, {"protect": False}, "the dog.", ("untranslated",)),
        ("the dog", {}, {}, "the dog", ("untranslated",)),
        ("dog", {"dog": "Katze " * 20}, {}, None, ("repeats", "too_long")),
        ("m² ½ 7", {"m² ½ X1": "X1 m² ½"}, {}, "7 m² ½", ()),
    ],
)
def test_what_becomes_of_a_text(scripted, text, table, options, expected, reasons):
    [found] = scripted(table).review([text], **options)
    assert found.reasons == reasons
    assert expected in (None, found.translation)
