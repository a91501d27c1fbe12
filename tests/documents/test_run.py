import json
import sys

import pytest

import t2t_keras
from t2t_keras import UserError
from tests.documents.doubles import SHOUTING, around, rewriting, through
from tests.support import SOURCES, command, run


def test_the_command_takes_a_glossary_and_a_memory_and_names_the_lines_to_check(tflite, tmp_path):
    page = f"# {SOURCES[0]}\n\nThe dog sees `ls` a **cat**.\n\n- Our motto\n- {'the cat ' * 30}\n"
    (tmp_path / "a.md").write_text(page)
    (tmp_path / "terms.tsv").write_text("dog\tKöter\n", "utf-8")
    (tmp_path / "own.tsv").write_text("Our motto\tUnser *Motto*\n")
    flags = ["--document=a.md", "--output=b.md", "--glossary=terms.tsv", "--memory=own.tsv"]
    result = run(
        command("translate", f"--model={tflite['float32']}", *flags, "--review=r"), cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    lines = (tmp_path / "b.md").read_text("utf-8").splitlines()
    heading = t2t_keras.load(tflite["float32"]).translate(SOURCES[:1], glossary={"dog": "Köter"})
    assert lines[0] == f"# {heading[0]}"
    assert all(part in lines[2] for part in ("Köter", "`ls`"))
    assert lines[4] == r"- Unser \*Motto\*"
    doubts = list(map(json.loads, (tmp_path / "r").read_text("utf-8").splitlines()))
    assert (doubts[-1]["line"], "in_pieces" in doubts[-1]["reasons"]) == (6, True)
    assert "own.tsv answered 1 exact" in result.stderr


def test_the_output_appears_whole_or_not_at_all(tmp_path):
    def interrupted(texts, request):
        raise KeyboardInterrupt

    source, output = tmp_path / "a.txt", tmp_path / "b.txt"
    source.write_text("one\n\ntwo\n")
    output.write_text("kept")
    with pytest.raises(KeyboardInterrupt):
        t2t_keras.translate_document(around(interrupted), source, output)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()}.keys() == {"a.txt", "b.txt"}
    assert output.read_text() == "kept"
    assert t2t_keras.translate_document(SHOUTING, source, output) == []
    assert output.read_text() == "ONE\n\nTWO\n"
    with pytest.raises(UserError, match="both document and output"):
        t2t_keras.translate_document(SHOUTING, source, source)


def test_a_repeated_text_is_translated_once():
    seen = []
    assert through(rewriting(str.upper, seen), "a.html", "<p>ab<p>cd<p>ab") == "<p>AB<p>CD<p>AB"
    assert seen == ["ab", "cd"]


def test_an_unknown_format_and_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(UserError, match=r"a\.pages is in no format.* \.po "):
        through(SHOUTING, "a.pages", "")
    for name in ("markdown", "markdown_blocks"):
        monkeypatch.delitem(sys.modules, f"t2t_keras.documents.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "markdown_it", None)
    with pytest.raises(UserError, match=r"needs markdown_it.*t2t-keras\[documents\]"):
        through(SHOUTING, "a.md", "")
