"""Fine-tuning into a language that the original model does not write."""

import codecs

import numpy as np
import pytest

import t2t_keras
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.new_language import Probe
from t2t_keras.training.original import Original
from tests.support import PAIRS, VERSE, stored_weights

QUICK = {"training.batch_tokens": 256, "training.precision": "float32"}
KNOWN = PAIRS[:80]
NEW_TARGET = [(source, codecs.encode(target, "rot13")) for source, target in KNOWN]
NEW_SOURCE = [(codecs.encode(source, "rot13"), target) for source, target in KNOWN]
GENERAL = [source for source, _ in PAIRS[100:400]]


def tune(origin, folder, pairs, steps=2, overrides=None, **options):
    """Fine-tunes with the defaults, and returns the share of the original that the run chose."""
    overrides = {**QUICK, **(overrides or {})}
    t2t_keras.train(
        "finetune", folder, pairs, steps=steps, overrides=overrides, init_from=origin, **options
    )
    return ModelDirectory(folder).read_config().training.original_share


def test_a_new_language_is_neither_interpolated_nor_mixed_with_the_old(model_dir, tmp_path, capsys):
    assert tune(model_dir, tmp_path, NEW_TARGET, general_text=GENERAL) == 0
    assert "--general_text is not replayed" in capsys.readouterr().err
    assert not (tmp_path / "rehearsal").exists()
    trained = np.load(max(tmp_path.glob("checkpoints/state-*")))
    assert all(np.array_equal(x, trained[name]) for name, x in stored_weights(tmp_path).items())
    assert tune(model_dir, tmp_path, NEW_TARGET, steps=3, general_text=GENERAL) == 0


def test_a_known_language_is_interpolated_also_after_resuming(model_dir, tmp_path):
    assert [tune(model_dir, tmp_path, KNOWN, steps) for steps in (1, 2)] == [0.4, 0.4]


@pytest.mark.slow
def test_a_share_that_is_given_holds_for_a_new_language(model_dir, tmp_path):
    assert tune(model_dir, tmp_path, NEW_TARGET, overrides={"training.original_share": 0.4}) == 0.4


@pytest.mark.slow
@pytest.mark.parametrize("pairs", [NEW_SOURCE, [(f"Rot: {x}", y) for x, y in NEW_TARGET]])
def test_replay_stays_if_the_sources_show_the_language(model_dir, tmp_path, pairs):
    tune(model_dir, tmp_path, pairs, general_text=GENERAL)
    assert (tmp_path / "rehearsal").exists()


def test_a_language_model_knows_its_own_language_only(lm_dir):
    original, other = Original(ModelDirectory(lm_dir)), VERSE.replace("我", "")
    assert Probe(original, [[VERSE]]).knows_all()
    assert not Probe(original, [[VERSE], [codecs.encode(other, "rot13")]]).knows_all()
