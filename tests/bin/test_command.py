"""What every command shares: repeated flags, hints for mistyped ones, and the heartbeat."""

import sys
import threading

import pytest
from absl import flags

from t2t_keras import UserError, console, load
from t2t_keras.bin import command
from t2t_keras.errors import check_choice


@pytest.fixture
def run(monkeypatch):
    """Returns a function that runs a small command, and gives its exit status or its error."""
    values = flags.FlagValues()
    flags.DEFINE_string("input", None, "", values)
    flags.DEFINE_integer("beam_size", None, "", flag_values=values)
    flags.DEFINE_bool("protect", True, "", values)
    flags.DEFINE_list("hosts", [], "", values)
    flags.DEFINE_multi_string("source_lang", [], "", values)
    monkeypatch.setattr("warnings.showwarning", None)

    def run(*arguments, main=lambda: print(values.beam_size, values.source_lang), **options):
        monkeypatch.setattr(sys, "argv", ["t2t", *arguments])
        with pytest.raises(SystemExit) as ended:
            command.run(main, values, "", **options)
        return ended.value.code

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--input=a", "--input", "b"], "--input is given as 'a' and as 'b', but takes one value"),
        (["--hosts=a", "--hosts=b"], "give it once, with commas"),
        (["--beam-size=2"], "did you mean --beam_size?"),
        (["--inptu=a"], "did you mean --input?"),
        (["--checkpoint=3"], "choose from --beam_size, --hosts, --input, --protect, --source_lang"),
        (["--source=a"], "choose from"),
    ],
)
def test_a_dropped_value_or_an_unknown_flag_is_refused(run, arguments, message):
    assert message in run(*arguments)


def test_repeats_that_lose_nothing_pass_silently(run, capsys):
    assert run("--input=a", "--input=a", "--source_lang=x", "--source_lang=y") == 0
    assert capsys.readouterr() == ("None ['x', 'y']\n", "")


def test_a_repeated_number_or_switch_takes_its_last_value_and_says_so(run, capsys):
    assert run("--beam_size=2", "--noprotect", "--beam_size=5", "--protect") == 0
    printed, said = capsys.readouterr()
    assert printed == "5 []\n"
    assert said.splitlines() == [
        "warning: --beam_size is given as 2 and as 5; using the last",
        "warning: --protect is given as False and as True; using the last",
    ]


def test_a_silent_command_says_what_it_is_doing(run, monkeypatch, capsys):
    logged = threading.Event()
    monkeypatch.setattr(console, "_SECONDS_OF_SILENCE", 0.05)
    monkeypatch.setattr(console.log, "filters", [lambda record: logged.set() or True])
    assert run(main=lambda: logged.wait(60), activity="Exporting") == 0
    assert capsys.readouterr().err.startswith("Exporting (0:00:")


def test_a_choice_is_suggested_only_for_a_near_spelling():
    formats = ("saved_model", "tflite_text", "tflite")
    with pytest.raises(UserError, match=r"one of saved_model, tflite_text, tflite, not 'onnx'$"):
        check_choice("format", "onnx", formats)
    with pytest.raises(UserError, match=r"did you mean saved_model\?"):
        check_choice("format", "SavedModel", formats)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("checkpoints/weights-00000400.npz", r"of .*/run; .* --checkpoint=400$"),
        ("checkpoints", "--checkpoint=STEP$"),
        ("weights.npz", "is a file; give the model directory"),
    ],
)
def test_a_part_of_a_model_is_not_called_an_unfinished_model(tmp_path, part, message):
    (tmp_path / "run/checkpoints").mkdir(parents=True)
    (tmp_path / "run" / part).touch()
    with pytest.raises(UserError, match=message):
        load(tmp_path / "run" / part)
