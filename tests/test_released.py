"""What an earlier release stored opens, translates and resumes. Its code comes from git."""

import os
import sys

import pytest

import t2t_keras
from tests.support import PAIRS, ROOT, SMALL, SOURCES, run, succeeds

FORMAT_1 = "215da7e"
_WRITE = """
import t2t_keras
from tests.support import PAIRS, SMALL, SOURCES
t2t_keras.train("demo", "model", PAIRS[100:], PAIRS[:5], steps=60, overrides=SMALL)
t2t_keras.export_model("model", "served")
t2t_keras.export_model("model", "phone", format="tflite")
print(*t2t_keras.load("model").translate(SOURCES), sep="\\n")
"""


@pytest.mark.slow
def test_format_1(tmp_path, capsys):
    archive = run(["git", "-C", ROOT, "archive", FORMAT_1], text=False)
    if archive.returncode:
        pytest.skip("this clone lacks the project's history")
    succeeds(["tar", "-x", "-C", tmp_path], input=archive.stdout, text=False)
    os.rename(tmp_path / "configs", tmp_path / "t2t_keras/configs")
    expected = succeeds([sys.executable, "-c", _WRITE], cwd=tmp_path).splitlines()
    assert "format_version: 1" in (tmp_path / "model/config.yaml").read_text()

    for name in ("model", "served", "phone"):
        assert t2t_keras.load(tmp_path / name).translate(SOURCES) == expected
    t2t_keras.train("demo", tmp_path / "model", PAIRS[100:], PAIRS[:5], steps=62, overrides=SMALL)
    assert "Resuming after step 60" in capsys.readouterr().err
