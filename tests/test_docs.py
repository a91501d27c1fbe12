"""The manual's own commands and code, run on a toy corpus."""

import os
import re
import sys
from pathlib import Path

import pytest

from docs import config_reference
from tests.support import PAIRS, ROOT, succeeds, write_pairs

PAGES = [ROOT / "README.md", ROOT / "BUILD.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_settings_page_is_up_to_date():
    assert (ROOT / "docs/config.md").read_text(encoding="utf-8") == config_reference.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
def test_the_examples_of_translating_and_of_phones_run(model_dir, tmp_path):
    write_pairs(tmp_path, PAIRS[:20], "test")
    (tmp_path / "model").symlink_to(model_dir)
    (tmp_path / "export").symlink_to(ROOT / "export")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(blocks("translating.md", "sh") + blocks("mobile.md", "sh"))
    printed = succeeds(["bash", "-e", "-c", script], cwd=tmp_path, env={**os.environ, "PATH": path})
    assert re.search(r'"score".*"bleu".*BLEU \d.*model\.tflite', printed, re.DOTALL)

    code = "".join(blocks("translating.md", "python") + blocks("architecture.md", "python"))
    assert "loss" in succeeds([sys.executable, "-c", code], cwd=tmp_path)
    assert (tmp_path / "exports/translator/1/saved_model.pb").exists()
