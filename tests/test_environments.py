"""New virtual environments outside the checkout. These tests download packages."""

import json
import shutil
import sys

import pytest

from tests.export.serving_ops import SERVING_OPS
from tests.support import PAIRS, ROOT, SMALL_FLAGS, SOURCES, succeeds, write_pairs

pytestmark = pytest.mark.slow


@pytest.fixture
def environment(tmp_path):
    """Makes one with these requirements, and gives its bin folder. It is gigabytes, so it goes."""

    def make(*requirements):
        succeeds([sys.executable, "-m", "venv", tmp_path / "env"])
        succeeds([tmp_path / "env/bin/pip", "install", "--no-compile", *requirements], cwd=tmp_path)
        return tmp_path / "env/bin"

    yield make
    shutil.rmtree(tmp_path / "env", ignore_errors=True)


def assert_trains_and_translates(programs, folder, *flags):
    corpus = write_pairs(folder, PAIRS[:500])
    succeeds(
        [programs / "t2t-train", *SMALL_FLAGS, "--model_dir=m", *corpus, "--steps=100", *flags],
        cwd=folder,
    )
    lines = succeeds(
        [programs / "t2t-translate", "--model=m"], input="\n".join(SOURCES), cwd=folder
    )
    assert len(lines.splitlines()) == len(SOURCES)
    assert not set(lines.splitlines()) & {"", *SOURCES}


def test_a_git_url_installs_trains_and_translates(environment, tmp_path):
    assert_trains_and_translates(environment(f"git+{ROOT.as_uri()}"), tmp_path)


def test_a_wheel_trains_with_a_tpus_shapes_on_tensorflow_2_19(environment, tmp_path):
    succeeds([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT])
    [wheel] = tmp_path.glob("*.whl")
    programs = environment(wheel, "tensorflow==2.19.*", "tensorflow-text==2.19.*")
    assert_trains_and_translates(programs, tmp_path, "--set=training.fixed_shapes=true")


def test_the_export_runs_on_tensorflow_2_20_which_has_every_listed_op(
    environment, saved_model, translator
):
    python = environment("tensorflow==2.20.*", "tensorflow-text==2.20.*", "keras<3.16") / "python"
    client = [python, ROOT / "tests/export/session_client.py", saved_model]
    assert json.loads(succeeds(client, input=json.dumps(SOURCES))) == translator.translate(SOURCES)
    script = (
        "import sys, tensorflow_text; from tensorflow.python.framework import op_def_registry;"
        "print([op for op in sys.argv[1:] if not op_def_registry.get(op)])"
    )
    assert succeeds([python, "-c", script, *SERVING_OPS, "NoSuchOp"]) == "['NoSuchOp']\n"


def test_the_mobile_example_needs_only_litert_and_sentencepiece(environment, tflite, translator):
    python = environment("ai-edge-litert", "sentencepiece") / "python"
    lines = succeeds([python, ROOT / "export/mobile/translate.py", tflite["float32"], *SOURCES])
    assert lines.splitlines() == translator.translate(SOURCES)
