"""One small trained model, and its exports, serve every test that needs real translations."""

import os
from pathlib import Path

import hypothesis
import pytest

import t2t_keras
from t2t_keras.backends import process, startup
from t2t_keras.translation.pipeline.rules import table
from tests.support import PAIRS, SMALL, SMALL_LM, TEXT_EXPORT_BYTES, VERSE, command, succeeds

# Test files run side by side, one on each core, and their models are too small to share out.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
process.claim_process()
startup.import_tensorflow()
import tensorflow as tf  # noqa: E402

# Two devices to mirror over. Everything else runs on the first.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _conversions_kept_apart(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_heartbeats():
    """Keeps the log from depending on how busy the machine is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("t2t_keras.console._SECONDS_OF_SILENCE", 3600.0)
        yield


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model"
    symbols = [("½ of a m² please.", "Bitte ½ m².")] * 30
    overrides = {**SMALL, "model.d_model": 48, "model.d_ff": 96, "training.batch_tokens": 512}
    t2t_keras.train("demo", path, PAIRS[100:] + symbols, PAIRS[:20], steps=400, overrides=overrides)
    return path


@pytest.fixture(scope="session")
def lm_dir(tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "model"
    t2t_keras.train("lm_tiny", path, [VERSE * 60], steps=250, overrides=SMALL_LM)
    return path


@pytest.fixture(scope="session")
def generator(lm_dir):
    return t2t_keras.load_generator(lm_dir)


@pytest.fixture(scope="session")
def trained(model_dir):
    from t2t_keras.models.directory import ModelDirectory

    return ModelDirectory(model_dir).load()


@pytest.fixture(scope="session")
def translator(model_dir):
    return t2t_keras.load(model_dir)


@pytest.fixture(scope="session")
def saved_model(model_dir, tmp_path_factory):
    return Path(t2t_keras.export_model(model_dir, tmp_path_factory.mktemp("served") / "translator"))


@pytest.fixture(scope="session")
def signatures(saved_model):
    import tensorflow_text  # noqa: F401

    loaded = tf.saved_model.load(str(saved_model))
    yield loaded.signatures  # noqa: PT022  The variables live only as long as `loaded` does.


@pytest.fixture(scope="session")
def tflite(model_dir, tmp_path_factory):
    """The folder of each precision's export."""
    folders = {name: tmp_path_factory.mktemp(name) for name in ("float32", "int8")}
    for precision, folder in folders.items():
        t2t_keras.export_model(model_dir, folder, format="tflite", precision=precision)
    return folders


@pytest.fixture(scope="session")
def tflite_text(model_dir, tmp_path_factory):
    """The file of a `tflite_text` export, made by the command."""
    folder = tmp_path_factory.mktemp("text")
    flags = f"--model={model_dir}", f"--output={folder}", f"--max_bytes={TEXT_EXPORT_BYTES}"
    succeeds(command("export", "--format=tflite_text", *flags))
    assert os.listdir(folder) == ["model.tflite"]
    return folder / "model.tflite"


@pytest.fixture
def only_lite_rules(monkeypatch):
    """Makes the Python pipeline apply only the rules that a `tflite_text` export has."""
    monkeypatch.setattr(table, "RULES", [rule for rule in table.RULES if "lite" in rule.runtimes])


@pytest.fixture(scope="session")
def corpora():
    if "T2T_DATA" not in os.environ:
        pytest.skip("T2T_DATA is not set")
    return Path(os.environ["T2T_DATA"])
