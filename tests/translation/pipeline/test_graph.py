"""The graph's pipeline equals Python's, whatever a model writes."""

import dataclasses
import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from t2t_keras.config.schema import MAX_LENGTH
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.text.graph import review
from t2t_keras.text.masking.glossary import Glossary
from t2t_keras.text.patterns import DIRECTION_MARK, contains
from t2t_keras.translation.inference.batching import BatchedSearch
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import FORMATS, Request, SearchOptions
from t2t_keras.translation.pipeline.graph import stages as graph
from t2t_keras.translation.pipeline.graph.batching import search_in_batches
from t2t_keras.translation.pipeline.stages import Pipeline
from tests.support import ANY_TEXT, AWKWARD, REAL_LIFE, in_a_graph, unreliable, without_lengths

BUILT_IN = {"the dog": "der Köter", "dog": "Hund", "no no": "nein", "我": "ich", "cat": "<Katze>"}
BUILT_IN |= {"IT": "EDV", "us": "uns"}
CAPITALS = [{}, {"US": "USA", "ÉTÉ": "Sommer"}, {"it": "es"}, {"IT": "Informatik"}]
REQUESTS = st.fixed_dictionaries(
    {
        "n_best": st.integers(1, 3),
        "split_sentences": st.booleans(),
        "protect": st.sampled_from([True, True, False]),
        "format": st.sampled_from(FORMATS),
        "glossary": st.sampled_from([{}, {"cat": "cat", "sees the": "sieht", "U.S.": "USA"}]),
    }
)


@pytest.fixture(scope="module")
def assert_equal(trained, translator):
    tokenizer, config = trained.tokenizer, trained.config

    def search(ids, options):
        return in_a_graph(lambda *inputs: unreliable(tokenizer, *inputs), ids, options.n_best)

    searcher = BatchedSearch(
        lambda ids, own: without_lengths(*unreliable(tokenizer, ids, own.n_best)), tokenizer.pad_id
    )
    python = Pipeline(tokenizer, searcher, config.decoding, config.model.max_length)
    aligned = dataclasses.replace(python, aligner=translator.engine.aligner)
    pipeline = graph.Pipeline(trained, search, Glossary(BUILT_IN.items()))
    types = tf.string, tf.int32, tf.bool, tf.bool, tf.string, tf.string

    @tf.function(input_signature=[tf.TensorSpec([None], each) for each in types], autograph=False)
    def in_graph(texts, n_best, *requests):
        options = SearchOptions(*[n_best] * len(SearchOptions._fields))
        options = options._replace(max_length=tf.fill(tf.shape(n_best), MAX_LENGTH))
        answers = pipeline(
            texts, tf.zeros_like(texts, tf.int32), graph.Requests(*requests), options
        )
        return answers._replace(reasons=review.join_names(answers.reasons))

    def check(rows):
        texts, options = zip(*rows, strict=True)
        columns = [[each[name] for each in options] for name in asking()]
        columns[-1] = ["\n".join(map("\t".join, terms.items())) for terms in columns[-1]]
        found = [each.numpy() for each in in_graph(list(texts), *columns)]
        for (text, asked), texts, scores, reasons, omitted in zip(rows, *found, strict=True):
            glossary = Glossary((BUILT_IN | asked["glossary"]).items())
            request = Request(**asked | {"glossary": glossary})
            [result] = aligned([text], request)
            if asked["format"] != "text" and contains(text, f"<|{DIRECTION_MARK}"):
                # Only Python places tags by alignment. The graph must keep the same tags.
                assert tags_in(texts[0].decode()) == tags_in(result.hypotheses[0].translation)
                [result] = python([text], request)
            real = scores > -np.inf
            assert [x.decode() for x in texts[real]] == [x.translation for x in result.hypotheses]
            assert scores[real] == pytest.approx([x.score for x in result.hypotheses], rel=1e-5)
            assert reasons.decode() == ",".join(result.to_reviewed(text).reasons)
            assert omitted.decode() == result.omission.words

    return check


def tags_in(markup):
    return sorted(re.findall("<[^<>]*>", markup))


def asking(**changes):
    usual = {
        "n_best": 2,
        "split_sentences": True,
        "protect": True,
        "format": "text",
        "glossary": {},
    }
    return usual | changes


@settings(max_examples=150)
@given(st.lists(st.tuples(REAL_LIFE | ANY_TEXT, REQUESTS), min_size=1, max_size=6))
@example([(text, asking()) for text in AWKWARD])
@example([("</code><code>a<code>b</code>c<i></code>d<code>e", asking(format="html"))])
@example([("no no no no no, the dog dog. So THE KING sees THE CAT", asking())])
@example([("It is IT, it is US, Us, été or E\u0301TÉ.", asking(glossary=x)) for x in CAPITALS])
def test_any_text_with_any_options(assert_equal, rows):
    assert_equal(rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["newstest2012/newstest2012.de", "tatoeba/cmn.txt", "markup/dev-eurlex.en"]
)
def test_real_text(assert_equal, corpora, name):
    texts = list(read_lines(str(corpora / name)))[-1000:]
    assert_equal([(text, asking(format=FORMATS[n % 3])) for n, text in enumerate(texts)])


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [([9, 8, 7], [3]), ([90, 10], [2]), ([10] * 40 + [90, 80], [2, 40]), ([5] * 70, [64, 6])],
)
def test_a_few_long_sources_do_not_pad_many_short_ones(lengths, expected):
    sizes = []

    def copy(ids, options):
        sizes.append(len(ids))
        own = tf.math.count_nonzero(ids, 1, keepdims=True, dtype=tf.int32)
        return Decoded(ids[:, None], own, tf.zeros(own.shape), tf.zeros([len(ids), 3], tf.int32))

    sources = [[row + 1] * length for row, length in enumerate(lengths)]
    options = SearchOptions(*[tf.ones(len(lengths), tf.int32)] * len(SearchOptions._fields))
    found = search_in_batches(copy, tf.ragged.constant(sources), options, pad_id=0)
    assert (found.ids.to_list(), sizes) == (sources, expected)
