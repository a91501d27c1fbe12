import json

import pytest

import t2t_keras
from t2t_keras import UserError
from t2t_keras.bin import model_flags, translate
from tests.documents.doubles import SHOUTING, answering, rewriting


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {
        x.relative_to(folder).as_posix(): x.read_text() for x in folder.rglob("*") if x.is_file()
    }


def test_documents_are_translated_and_other_files_are_copied(tmp_path):
    copied = {"a/logo.svg": "a", "robots.txt": "allow", ".github/notes.md": "b", "empty.md": ""}
    make(tmp_path, {"a/b.md": "one", "c.txt": "two", ".git/HEAD": "c", **copied})
    (tmp_path / "a/up").symlink_to(tmp_path)
    for _ in range(2):  # The second run must not read the first one's output.
        assert t2t_keras.translate_document(SHOUTING, tmp_path, tmp_path / "de") == []
    assert contents(tmp_path / "de") == {"a/b.md": "ONE", "c.txt": "TWO", **copied}


@pytest.mark.parametrize(
    ("index", "heading"), [("index.md", '# <a id="use"></a>Usi'), ("_index.md", "# Usi {#use}")]
)
def test_a_link_from_another_page_keeps_its_heading(tmp_path, index, heading):
    make(tmp_path / "en", {index: "[a](b.md#use)", "b.md": "# Use"})
    changing = rewriting(lambda text: text.replace("e", "i"))
    t2t_keras.translate_document(changing, tmp_path / "en", tmp_path / "de")
    assert contents(tmp_path / "de")["b.md"] == heading


def test_a_fault_is_named_before_anything_is_written(tmp_path):
    folder = make(tmp_path / "en", {"a.md": "one", "b.vtt": "two"})
    with pytest.raises(UserError, match=r"b\.vtt, line 1"):
        t2t_keras.translate_document(SHOUTING, folder, tmp_path / "de")
    for output in (folder, tmp_path):
        with pytest.raises(UserError, match="write to another folder"):
            t2t_keras.translate_document(SHOUTING, folder, output)
    assert contents(tmp_path) == {"en/a.md": "one", "en/b.vtt": "two"}


def test_the_command_loads_the_model_once_and_names_each_flag_s_file(tmp_path, monkeypatch):
    make(tmp_path / "en", {"a.md": "one", "b/c.md": "\n*two*"})
    loads = []
    monkeypatch.setattr(model_flags, "load", lambda _: loads.append(1) or answering("eins", "zwei"))
    monkeypatch.chdir(tmp_path)
    translate.FLAGS(["t2t", "--model=m", "--document=en", "--output=de", "--review=de/r.jsonl"])
    try:
        translate._translate()
    finally:
        translate.FLAGS.unparse_flags()
    written = contents(tmp_path / "de")
    assert (loads, written["a.md"], written["b/c.md"]) == ([1], "eins", "\n*two*")
    record = json.loads(written["r.jsonl"])
    assert (record["file"], record["line"], record["reasons"]) == ("b/c.md", 2, ["untranslated"])


def test_json_is_translated_only_where_catalogues_are_kept(tmp_path):
    files = dict.fromkeys(("data/theme.json", "locales/en/app.json"), '{"a": "dark"}')
    site = make(tmp_path / "site", files)
    t2t_keras.translate_document(SHOUTING, site, tmp_path / "de")
    assert contents(tmp_path / "de") == files | {"locales/en/app.json": '{"a": "DARK"}'}
    t2t_keras.translate_document(SHOUTING, site / "locales/en", site / "locales/de")
    assert contents(site / "locales/de") == {"app.json": '{"a": "DARK"}'}
