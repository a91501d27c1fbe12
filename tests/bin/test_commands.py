"""The commands as people run them. Most use the TFLite export, which starts in under a second."""

import json
import lzma
import os
import pty
import resource
import signal
import subprocess
import time

import pytest

import t2t_keras
from tests.data.test_corpus import nested_entities
from tests.support import PAIRS, SMALL_FLAGS, SOURCES, command, run, succeeds, write_pairs

COMMANDS = ["train", "translate", "evaluate", "export", "generate", "attention", "plot"]


@pytest.fixture
def translate(tflite):
    return lambda *flags: command("translate", f"--model={tflite['float32']}", *flags)


def assert_one_line(result, message):
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line


@pytest.mark.parametrize(
    "name", [*COMMANDS, "import_model", "distill", "serve", "score", "clean", "checkpoints"]
)
def test_help_needs_no_tensorflow(name, tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    assert "--model" in succeeds(command(name, "--help"), cwd=tmp_path)


@pytest.mark.slow
def test_from_a_file_of_pairs_to_n_best_lists_with_nothing_else_on_either_stream(tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"{de}\t{en}\n" for en, de in PAIRS[:200]), "utf-8")
    corpus = ["--corpus=/dev/stdin", "--source_column=2", "--target_column=1"]
    flags = [*SMALL_FLAGS, "--model_dir=m", *corpus, "--steps=3", "--threads=1"]
    trained = run(
        command("train", *flags), input=(tmp_path / "pairs.tsv").read_text("utf-8"), cwd=tmp_path
    )
    assert (trained.returncode, trained.stdout) == (0, "")
    lines = dict.fromkeys(trained.stderr.splitlines())  # A heartbeat may repeat the training line.
    starts = [line.split()[0] for line in lines]
    assert starts == [
        "Learnt",
        "/dev/stdin:",
        "tokens",
        *["read"] * 3,
        "Held",
        "Training:",
        *["step"] * 3,
        "Finished:",
    ]

    result = run(command("translate", "--model=m", "--n_best=3"), input="A dog.\n\n", cwd=tmp_path)
    first, second = map(json.loads, result.stdout.splitlines())
    assert [list(record) for record in first] == [["translation", "score"]] * 3
    assert second == [{"translation": "", "score": 0}]
    said = result.stderr.splitlines()
    assert said[0] == "Translating in float32, with TensorFlow"
    assert all("was cut" in line or "to check" in line for line in said[1:])  # It is untrained.


def test_one_line_out_for_each_line_in_whatever_the_locale(translate, tflite):
    lines = [
        "A king\rsees\u2028a\x85dog.",
        "",
        "  ",
        "* * *",
        "A cow\tsees\x0ca cat.",
        "",
        SOURCES[0],
    ]
    content = ("\ufeff" + "\r\n".join(lines)).encode()
    result = run(
        translate(), input=content, text=False, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    expected = t2t_keras.load(tflite["float32"]).translate(lines)
    assert result.stdout.decode() == "".join(f"{line}\n" for line in expected)


def test_a_glossary_tags_and_a_review(translate, tflite, tmp_path):
    (tmp_path / "terms.csv").write_text("en;de\nkitchen;Küche\ndog;Köter\n", encoding="cp1252")
    lines = ["", "The dog sees <b>{name}</b>.", SOURCES[0].replace("dog", "cat"), "the cat " * 30]
    flags = ["--glossary=terms.csv", "--encoding=cp1252", "--format=xml", "--review=doubts"]
    result = run(translate(*flags), input="\n".join(lines), cwd=tmp_path)
    terms = {"kitchen": "Küche", "dog": "Köter"}
    expected = t2t_keras.load(tflite["float32"]).review(lines, format="xml", glossary=terms)
    assert result.stdout.splitlines() == [each.translation for each in expected]
    assert "Köter" in expected[1].translation
    assert "<b>{name}</b>" in expected[1].translation
    records = list(map(json.loads, (tmp_path / "doubts").read_text("utf-8").splitlines()))
    doubts = {record["line"]: tuple(record["reasons"]) for record in records}
    assert doubts == {n: each.reasons for n, each in enumerate(expected, 1) if each.reasons}
    assert "in_pieces" in doubts[4]
    assert records[-1]["messages"] == list(expected[3].messages)
    assert 3 not in doubts
    assert result.stderr.splitlines()[-1].startswith(f"{len(doubts)} of 4 lines to check")


@pytest.mark.parametrize(
    "connect", [lambda: os.pipe()[::-1], pty.openpty], ids=["pipe", "terminal"]
)
def test_each_line_is_answered_while_the_input_stays_open(translate, translator, connect):
    ours, theirs = connect()
    with subprocess.Popen(
        ["timeout", "60", *translate()], stdin=theirs, stdout=subprocess.PIPE
    ) as process:
        for source, expected in zip(SOURCES, translator.translate(SOURCES[:2]), strict=False):
            os.write(ours, f"{source}\n".encode())
            assert process.stdout.readline().decode() == f"{expected}\n"
        process.terminate()
    os.close(ours)
    os.close(theirs)


def test_a_compressed_output_and_a_very_long_line(translate, translator, tmp_path):
    [expected] = translator.translate(SOURCES[:1])
    line = f"{SOURCES[0]}{' ' * 3000}" * 8
    result = run(translate("--output=out.xz"), input=line, cwd=tmp_path)
    assert "characters: 50%" in result.stderr
    written = lzma.decompress((tmp_path / "out.xz").read_bytes()).decode()
    assert written == line.replace(SOURCES[0], expected) + "\n"


def test_ctrl_c_is_quiet_from_the_start_and_keeps_an_old_output(translate, tmp_path):
    (tmp_path / "pydantic.py").write_text("raise KeyboardInterrupt")
    early = run(translate(), cwd=tmp_path)
    assert (early.returncode, early.stderr) == (-signal.SIGINT, "")
    (tmp_path / "out").write_text("kept")
    with subprocess.Popen(
        translate(f"--output={tmp_path}/out"),
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # Ignored in the background.
    ) as process:
        process.stdin.write(b"A dog.\n")
        process.stdin.flush()
        while not any(path.stat().st_size for path in tmp_path.glob(".*.partial")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert (tmp_path / "out").read_text() == "kept"
    assert not list(tmp_path.glob(".*.partial"))


def test_a_review_that_fails_on_closing_keeps_the_old_document(translate, tmp_path):
    (tmp_path / "a.txt").write_text("the cat " * 30)
    (tmp_path / "out").write_text("kept")
    result = run(translate("--document=a.txt", "--output=out", "--review=/dev/full"), cwd=tmp_path)
    assert (result.returncode, (tmp_path / "out").read_text()) == (1, "kept")
    assert result.stderr.splitlines()[-1].startswith("error: cannot write /dev/full: No space")


def test_it_ends_quietly_when_its_reader_goes_away(translate):
    result = run(
        ["bash", "-c", 'yes "A dog." | "$@" | head -n 1; exit ${PIPESTATUS[1]}', "-", *translate()]
    )
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input=kept", "--output=./kept"], "both input and output"),
        (["--input=kept", "--review=kept"], "both input and review"),
        (["--output=new", "--review=./new"], "both output and review"),
        (["--glossary=kept", "--output=kept"], "kept has 1 column"),
        (["--memory=kept", "--output=new"], "kept has 1 column"),
        (["--document=kept", "--output=new"], "kept is in no format"),
        (["--document=a.md", "--n_best=2"], "--n_best does not go with --document"),
        (["--output=kept", "--alignments=new"], "does not support alignments"),
        (["--input=kept", "--alignments=kept"], "both input and alignments"),
        (["--output=new.zip"], "end its name in .gz"),
        (["--output=kept", "--review=no/folder"], "cannot write no/folder"),
        (["--output=kept", "--format=pdf"], "format='pdf'"),
        (["--input=latin", "--output=kept"], "latin, line 2: not UTF-8"),
        (["--input=.", "--output=kept"], "cannot read .: Is a directory"),
        (["--input=absent", "--output=kept"], "cannot read absent"),
        (["--output=kept", "--beam_size=0"], "the nearest allowed is 1"),
        (["--output=kept", "--beam_size=2"], "search is fixed"),
        (["--output=kept", "--n_best=0"], "n_best=0"),
        (["--input=kept", "--output=no/folder"], "cannot write no/folder"),
        (["--bean_size=2"], "did you mean --beam_size"),
        (["--beam_size=four"], "--beam_size=four"),
        (["kept"], "kept belongs to no flag"),
    ],
)
def test_bad_input_to_translate_gets_one_line_and_loses_nothing(
    translate, tmp_path, flags, message
):
    (tmp_path / "kept").write_text("A dog.\n")
    (tmp_path / "latin").write_bytes(b"a\ncaf\xe9\n")
    assert_one_line(run(translate(*flags), input="A cat.\n", cwd=tmp_path), message)
    assert (tmp_path / "kept").read_text() == "A dog.\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--source=train.en"], "give one target file for each source file"),
        (["--source=train.en", "--target=valid.de"], "train.en has 9 lines but valid.de has 4"),
        (["--encoding=cp1252"], "--encoding goes with --corpus, --source or --text"),
        (["--text=train.en"], "for plain text, use a language model's"),
        (["--set=model.haeds=2"], "did you mean model.heads"),
    ],
)
def test_bad_input_to_train_gets_one_line_and_leaves_no_folder(tmp_path, flags, message):
    write_pairs(tmp_path, PAIRS[:9])
    write_pairs(tmp_path, PAIRS[:4], "valid")
    assert_one_line(
        run(command("train", "--config=demo", "--model_dir=m", *flags), cwd=tmp_path), message
    )
    assert not (tmp_path / "m").exists()


def test_evaluate_scores_a_model_or_another_systems_lines_alike(translate, tflite, tmp_path):
    files = write_pairs(tmp_path, PAIRS[:30])
    succeeds(translate("--input=train.en", "--output=out"), cwd=tmp_path)
    of_model, of_lines = (
        json.loads(succeeds(command("evaluate", "--json", *flags), cwd=tmp_path))
        for flags in ([f"--model={tflite['float32']}", *files], ["--hypotheses=out", files[1]])
    )
    assert of_model == of_lines
    assert {"bleu", "chrf", "signature"} <= of_model.keys()


@pytest.mark.parametrize("name", ["line.tsv", "line.csv", "line.jsonl", "line.tmx", "entities.tmx"])
def test_a_huge_line_and_nested_entities_are_refused_under_a_memory_cap(tmp_path, name):
    with (tmp_path / name).open("w") as file:
        file.write(nested_entities() if name == "entities.tmx" else "<tmx><tu>" + "a" * 100_000_000)
    flags = ["--hypotheses=x", f"--corpus={name}", "--source_column=en", "--target_column=de"]
    result = run(
        command("evaluate", *flags),
        cwd=tmp_path,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (150 << 20,) * 2),
    )
    (tmp_path / name).unlink()
    assert_one_line(result, f"{name}, line ")


@pytest.mark.slow
def test_tatoeba_trains_as_it_is_downloaded(corpora, tmp_path):
    corpus = [f"--corpus={corpora / 'tatoeba/cmn.txt'}", "--source_column=2", "--target_column=1"]
    result = run(command("train", *SMALL_FLAGS, f"--model_dir={tmp_path}", *corpus, "--steps=20"))
    assert result.returncode == 0
    assert "29,155 pairs read" in result.stderr
    assert "warning" not in result.stderr
    assert t2t_keras.load(tmp_path).translate(["我爱喝可乐"])[0].isascii()


def test_evaluate_says_whether_a_baseline_differs(tflite, tmp_path):
    (tmp_path / "out").write_text("Der Hund.\n" * 30)
    flags = ["--hypotheses=out", f"--baseline={tflite['int8']}", *write_pairs(tmp_path, PAIRS[:30])]
    found = json.loads(succeeds(command("evaluate", "--json", *flags), cwd=tmp_path))
    assert found["bleu"] < found["baseline"]["bleu"]
    assert found["significant"]
