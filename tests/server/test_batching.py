"""Shared batches give the Python API's results, and a large request holds up no other."""

import contextlib
import dataclasses
import threading

import pytest

from t2t_keras import Translator
from t2t_keras.server.batching import Batching
from t2t_keras.translation.options import Request
from tests.documents.doubles import rewriting, through
from tests.support import SOURCES

SENTENCES = " ".join(SOURCES * 6)
STOPLESS = " ".join(SOURCES * 6).lower().replace(".", "")
PRE = "<p>The <b>dog</b> runs.</p><pre>The cat sleeps.</pre>"


@contextlib.contextmanager
def sharing(engine):
    """Yields a function that starts work on a translator with the shared `engine`."""
    with contextlib.closing(Batching()) as batching:
        translator = Translator(batching.share(engine))
        yield lambda work, size: batching.submit(lambda: work(translator), size)


def served(engine, work):
    with sharing(engine) as submit:
        return submit(work, 10**6).result(120)


def with_search(translator, before):
    """Returns an engine with one worker and small batches, which calls `before` with each batch."""
    own = translator.engine.searcher

    def search(source_ids, *others, **named):
        before(source_ids)
        return own.search(source_ids, *others, **named)

    searcher = dataclasses.replace(own, search=search, workers=1, batch_tokens=200)
    return dataclasses.replace(translator.engine, searcher=searcher)


@pytest.mark.parametrize(
    ("text", "format"),
    [(SENTENCES, "text"), (STOPLESS, "text"), (PRE * 30, "html")],
    ids=["sentences", "stopless", "html"],
)
def test_bounded_batches_give_the_result_of_the_whole_text(translator, text, format):
    def work(own):
        return own.review([text, "", SOURCES[0]], format=format)

    shapes = []
    engine = with_search(translator, lambda ids: shapes.append(ids.shape))
    assert served(engine, work) == work(translator)
    assert len(shapes) > 2
    assert all(rows == 1 or rows * length <= 200 for rows, length in shapes)


@pytest.mark.parametrize(
    "work",
    [
        lambda own: own.translate([STOPLESS * 5]),
        lambda own: own.translate([PRE * 200], format="html"),
        lambda own: through(own, "a.txt", STOPLESS * 5),
    ],
    ids=["stopless", "html", "file"],
)
def test_a_large_request_holds_up_no_other_and_stops_when_it_is_cancelled(translator, work):
    begun, may_end, ended, batches = threading.Event(), threading.Event(), threading.Event(), []

    def hold_the_first(source_ids):
        batches.append(source_ids)
        if not begun.is_set():
            begun.set()
            assert may_end.wait(60)

    def noting_its_end(own):
        try:
            work(own)
        finally:
            ended.set()

    with sharing(with_search(translator, hold_the_first)) as submit:
        large = submit(noting_its_end, 10**6)
        assert begun.wait(60)
        short = submit(lambda own: own.translate(SOURCES[:1]), 20)
        assert short.result(60) == translator.translate(SOURCES[:1])
        assert large.cancel()
        count = len(batches)
        may_end.set()
        assert ended.wait(60)
        assert len(batches) == count


def test_masking_a_huge_request_holds_up_no_smaller_one():
    begun, may_end = threading.Event(), threading.Event()
    with sharing(rewriting(str.upper).engine) as submit:
        huge = submit(lambda _: (begun.set(), may_end.wait(60)), 10**6)
        assert begun.wait(60)
        assert submit(lambda own: own.translate(["a"]), 5000).result(30) == ["A"]
        assert not huge.done()
        may_end.set()


def test_an_export_gets_a_long_text_in_runs_of_whole_sentences():
    text, seen = "The dog runs home. " * 500, []
    engine = rewriting(str.upper, seen).engine
    assert served(engine, lambda own: own.translate([text, "a"])) == [text.upper(), "A"]
    assert max(map(len, seen)) < 450


@pytest.mark.parametrize("padding", range(0, 60, 6))
def test_an_export_gets_no_part_that_starts_inside_untranslatable_content(translator, padding):
    text, seen = f"<p>{'a' * padding}</p>{PRE * 12}", []

    def export(texts, request):
        seen.extend(texts)
        return translator.run(texts, request)

    export.capabilities = translator.engine.capabilities
    [found] = served(export, lambda own: own.run([text], Request(format="html")))
    assert len(seen) > 1
    assert found.to_reviewed(text) == Translator(export).review([text], format="html")[0]
