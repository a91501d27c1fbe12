"""One file from text to text. Converting it takes a minute, so all of these are slow."""

import os
import shutil
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import t2t_keras
from benchmarks import runtimes
from benchmarks.lite import converted, points
from t2t_keras import UserError
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.direction_table import DirectionTable
from t2t_keras.text.directions import UNSPECIFIED
from t2t_keras.text.lite.directions import choose_direction
from t2t_keras.translation.engines.tflite_text import REVIEW_FLAGS, Status
from t2t_keras.translation.pipeline.lite import sentence_translator
from t2t_keras.translation.pipeline.lite.status import flags
from t2t_keras.translation.pipeline.rules import lite as lite_rules
from t2t_keras.translation.pipeline.rules import table
from tests.pretrained import peers
from tests.support import (
    AWKWARD,
    LITERALS,
    REAL_LIFE,
    ROOT,
    SOURCES,
    TEXT_EXPORT_BYTES,
    command,
    run,
    succeeds,
)

pytestmark = pytest.mark.slow
ROOM = TEXT_EXPORT_BYTES
TEXTS = [SOURCES[0], " ".join(SOURCES[1:4]), "", " 😀 {name}\t" + SOURCES[4], SOURCES[5]]


@pytest.fixture(scope="module")
def file(tflite_text):
    return tflite_text


@pytest.fixture(scope="module")
def lite(file):
    return t2t_keras.load(file.parent)


def caller(file, **options):
    runner = Interpreter(str(file), **options).get_signature_runner("translate_text")

    def call(values, length=None):
        padded = np.array([*values, *[-7] * (ROOM - len(values))], np.int32)
        found = runner(text=padded, length=np.int32([len(values) if length is None else length]))
        written = found["translation"][: found["translation_length"][0]]
        return bytes(written.tolist()).decode(), Status(int(found["status"][0]))

    return call


@pytest.fixture(scope="module")
def call(file):
    return caller(file)


def test_it_gives_pythons_translations(lite, translator):
    texts = [*SOURCES, *TEXTS, SOURCES[0].upper(), f"<p>{SOURCES[0]}</p>{SOURCES[1]}"]
    assert lite.translate(texts) == translator.translate(texts)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    REAL_LIFE.filter(lambda text: not any(word in text for word in ("code", "translate", "plural")))
    | st.sampled_from(AWKWARD)
)
def test_any_text_gives_what_python_gives_by_the_same_rules(
    call, translator, only_lite_rules, text
):
    (found, status), [expected] = call(text.encode()), translator.review([text])
    assert (Status.CUT in status) == ("cut" in expected.reasons)
    assert (Status.OMISSION in status) == ("omission" in expected.reasons)
    assert found == expected.translation or (
        Status.DID_NOT_FIT in status and expected.translation.startswith(found)
    )


@given(st.lists(st.sampled_from([*LITERALS, "the dog", "sees", "A cat.", "\n"]), max_size=8))
def test_each_literal_comes_out_once(call, parts):
    found, _ = call(" ".join(parts).encode())
    assert [found.count(each) for each in LITERALS] == list(map(parts.count, LITERALS))


@pytest.mark.parametrize(
    ("values", "length", "status"),
    [
        (b"caf\xe9", None, Status.NOT_UTF8),
        ("é".encode(), 1, Status.NOT_UTF8),
        ([65, 256], None, Status.NOT_UTF8),
        ([65, -61], None, Status.NOT_UTF8),
        ([2**31 - 1, -(2**31)], None, Status.NOT_UTF8),
        (b"a", -1, Status.BAD_LENGTH),
        (b"a", ROOM + 1, Status.BAD_LENGTH),
        (b"a", -(2**31), Status.BAD_LENGTH),
    ],
)
def test_bad_input_gets_a_status_and_no_text(call, values, length, status):
    assert call(values, length) == ("", status)
    assert call(SOURCES[0].encode())[1] == 0


def test_output_that_does_not_fit_is_a_whole_start_with_a_status(call, lite, translator):
    text = "a\n" * (ROOM // 2)
    found, status = call(text.encode())
    assert Status.DID_NOT_FIT in status
    assert 2 * ROOM - 4 < len(found.encode()) <= 2 * ROOM
    with pytest.raises(UserError, match="larger --max_bytes"):
        lite.translate([text])


@pytest.mark.parametrize(
    "unit", ["x", " ", "\0", "%s", "\u0301", "{", "<a ", "😀x", "a.A ", "\ufdd4", "ﷺ"]
)
def test_a_full_buffer_of_anything_ends(call, unit):
    text = unit * (ROOM // len(unit.encode()))
    found, status = call(text.encode())
    assert found
    assert not status & ~(REVIEW_FLAGS | Status.DID_NOT_FIT)


@pytest.mark.parametrize("text", ["", " ", "a", ".", "%s", "é", "\u0301", "<b>", "A. B"])
def test_the_first_call_is_like_any_other(file, call, text):
    assert caller(file)(text.encode()) == call(text.encode())


def test_its_edges_are_fixed_and_its_ops_built_in(file, call):
    model = schema.ModelT.InitFromPackedBuf(file.read_bytes(), 0)
    assert schema.BuiltinOperator.CUSTOM not in {code.builtinCode for code in model.operatorCodes}
    runner = Interpreter(str(file)).get_signature_runner("translate_text")
    details = runner.get_input_details() | runner.get_output_details()
    assert {name: list(each["shape_signature"]) for name, each in details.items()} == {
        "text": [ROOM],
        "length": [1],
        "translation": [2 * ROOM],
        "translation_length": [1],
        "status": [1],
    }
    plain = caller(
        file, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    assert plain(TEXTS[1].encode()) == call(TEXTS[1].encode())


def test_the_file_alone_serves_the_command_and_the_example(file, lite, tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    moved, expected = shutil.copy(file, tmp_path / "other.tflite"), lite.translate(TEXTS)
    translate = command("translate", f"--model={moved}")
    assert succeeds(translate, input="\n".join(TEXTS), cwd=tmp_path).splitlines() == expected
    example = ROOT / "export/mobile/translate_text.py"
    assert succeeds([sys.executable, example, moved, *TEXTS]).splitlines() == expected


def test_from_c_each_call_has_its_own_length(file, lite, tmp_path):
    program = runtimes.built_in_c(tmp_path)
    assert succeeds([program, file, *TEXTS]).splitlines() == lite.translate(TEXTS)
    too_long = run([program, file, "a" * (ROOM + 1)])
    assert too_long.returncode == 1
    assert "status 1" in too_long.stderr


@pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("npm")), reason="needs both")
def test_the_page_shows_progress_and_then_translates_offline(file, lite, tmp_path):
    with runtimes.in_chromium(file, tmp_path) as page:
        page.wait_for_selector("button:enabled")
        assert page.get_attribute("progress", "value") == "1"
        page.context.set_offline(True)
        texts = [*TEXTS, "<img src=x>"]
        assert [runtimes.typed(page, text) for text in texts] == [
            (x, "") for x in lite.translate(texts)
        ]
        assert runtimes.typed(page, "é" * ROOM) == ("", f"This model takes {ROOM} bytes at most.")


def test_what_it_cannot_do_is_explained(file, lite, model_dir, lm_dir, tmp_path):
    for options, message in [
        ({"beam_size": 2}, "search is fixed"),
        ({"format": "html"}, "does not support format"),
    ]:
        with pytest.raises(UserError, match=message):
            lite.translate(["A dog."], **options)
    with pytest.raises(UserError, match=f"over this export's {ROOM} bytes"):
        lite.translate(["é" * ROOM])
    for model, output, options, message in [
        (model_dir, file.parent, {}, "already holds"),
        (model_dir, tmp_path, {"max_bytes": 10**6}, "from 1 to 16384"),
        (model_dir, tmp_path, {"glossary": {"a": "b"}}, "only a translator's SavedModel"),
        (lm_dir, tmp_path, {}, "is for translators"),
    ]:
        with pytest.raises(UserError, match=message):
            t2t_keras.export_model(model, output, format="tflite_text", **options)
    (tmp_path / "model.tflite").write_bytes(file.read_bytes()[:100_000])
    with pytest.raises(UserError, match="damaged"):
        t2t_keras.load(tmp_path)


def test_an_export_that_differs_from_its_model_is_not_published(model_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(lite_rules, "normalize_output", lambda text, **_: text[2:])
    with pytest.raises(UserError, match="not published"):
        t2t_keras.export_model(model_dir, tmp_path, format="tflite_text")
    assert os.listdir(tmp_path) == []


def test_an_export_that_retries_wrongly_is_not_published(model_dir, tmp_path, monkeypatch):
    """This one retries every sentence with a full stop, and then reads only its last word."""
    monkeypatch.setattr("t2t_keras.export.tflite_text._SAMPLES", ())
    monkeypatch.setattr(sentence_translator, "OUTER_MARKS", ("^.* ", "[.]$"))
    monkeypatch.setattr(
        lite_rules, "doubt", lambda _, source, **__: flags(REPEATS=source[-1] == 46), raising=False
    )
    monkeypatch.setattr(table, "RULES", [*table.RULES, table.Rule("retry", "doubt", ("lite",))])
    with pytest.raises(UserError, match=r"\.' the export gives.*not published"):
        t2t_keras.export_model(model_dir, tmp_path, format="tflite_text")


def test_marians_id_map_and_language_tags_in_int8(tmp_path):
    peers.marian(tmp_path / "theirs")
    t2t_keras.import_model(tmp_path / "theirs", tmp_path / "ours", source_prefix=">>deu<<")
    options = {"format": "tflite_text", "precision": "int8", "max_bytes": ROOM}
    call = caller(t2t_keras.export_model(tmp_path / "ours", tmp_path / "lite", **options))
    assert call(b"A dog") == call(b">>deu<< A dog")
    assert call(b"A dog")[0]
    assert call(b">>xyz<< A dog") == ("", Status.UNKNOWN_TAG)


def test_a_language_tag_takes_the_place_of_the_prefix(tmp_path):
    peers.marian(tmp_path / "theirs")
    t2t_keras.import_model(tmp_path / "theirs", tmp_path / "ours", source_prefix=">>deu<<")
    trained = ModelDirectory(tmp_path / "ours").load()
    table = DirectionTable.of(trained.tokenizer, None)

    def chosen(text):
        row, rest, _ = choose_direction(table, text)
        return {"row": row[None], "rest": rest}

    run = converted(chosen)
    for text in ("A dog", " >>fra<< A dog", ">>deu<<", "A >>fra<<", "<2fra> A", ""):
        direction, rest = trained.tokenizer.languages.direction_of(text, UNSPECIFIED)
        found = run(points(text))
        assert table.prefix_ids[found["row"][0], :-1].tolist() == trained.tokenizer.prefix_for(
            direction
        )
        assert found["rest"] == points(rest)
