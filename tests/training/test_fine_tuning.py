"""A fine-tuning run's log and verdict, what it leaves on disk, and how it is extended."""

import os
import re
import shutil

import pytest

import t2t_keras
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.step import TrainStep
from tests.support import PAIRS, VERSE
from tests.training.test_run import at_step

QUICK = {"training.batch_tokens": 256, "training.precision": "float32"}
GENERAL = [source for source, _ in PAIRS[100:400]]


def tune(origin, folder, pairs=PAIRS[100:200], steps=9, overrides=None, **options):
    options |= {"steps": steps, "overrides": QUICK | (overrides or {}), "init_from": origin}
    t2t_keras.train("finetune", folder, pairs, PAIRS[:30], **options)


def test_the_verdict_on_a_ruined_model_is_that_of_compare_and_only_finished_follows_it(
    model_dir, translator, tmp_path, capsys
):
    narrow = [(source, "Hund Hund.") for source, _ in PAIRS[100:200]]
    overrides = {"training.learning_rate": 0.02, "training.original_share": 0}
    tune(model_dir, tmp_path, narrow, overrides=overrides)
    *_, verdict, warning, last = capsys.readouterr().err.splitlines()
    found = t2t_keras.compare(t2t_keras.load(tmp_path), translator, PAIRS[:30])
    assert verdict.startswith(
        f"Verdict: BLEU on your 30 validation pairs is {found.baseline.bleu:.2f} for the original "
        f"and {found.scores.bleu:.2f} after"
    )
    assert verdict.endswith(f"significantly worse: p = {found.p_value:.3f}")
    assert warning.startswith("warning: fine-tuning made the model worse")
    assert last.startswith(f"Finished: {tmp_path}/weights.npz holds the weights of step 9")
    large = [x.name for x in tmp_path.rglob("*.npz") if x.name != "index.npz"]
    assert sorted(large) == ["state-00000009.npz", "weights.npz"]
    size = os.path.getsize(tmp_path / "weights.npz")
    assert os.path.getsize(tmp_path / "checkpoints/state-00000009.npz") < 1.1 * size


@pytest.mark.slow
def test_a_longer_run_warms_up_again_and_keeps_the_earlier_checkpoint(
    model_dir, tmp_path, monkeypatch, capsys
):
    def call(self, batches, own_rates, *more):
        rates.extend(own_rates)
        return original(self, batches, own_rates, *more)

    original, rates = TrainStep.__call__, []
    monkeypatch.setattr(TrainStep, "__call__", call)
    origin, folder = shutil.copytree(model_dir, tmp_path / "origin"), tmp_path / "tuned"
    tune(origin, folder, steps=30)
    first = capsys.readouterr().err
    (origin / "weights.npz").unlink()  # The run has all that it needs of the original.
    tune(origin, folder, steps=90, overrides={"training.learning_rate": 0.002})
    second = capsys.readouterr().err
    assert "training.steps from 30 to 90, training.learning_rate from 0.0004 to 0.002\n" in second
    assert "it will warm up again" in second
    assert rates[30] < 0.0002
    assert max(rates) == rates[49] > 0.001
    before = re.compile(r"is ([\d.]+) for the original")
    assert before.search(first)[1] == before.search(second)[1]
    assert [(x.step, x.is_stored) for x in t2t_keras.list_checkpoints(folder)] == [
        (30, True),
        (90, True),
    ]


@pytest.mark.slow
def test_the_original_is_loaded_once_even_with_general_text(model_dir, tmp_path, monkeypatch):
    def load(self, *arguments):
        loaded.append(self.path)
        return original(self, *arguments)

    original, loaded = ModelDirectory.load, []
    monkeypatch.setattr(ModelDirectory, "load", load)
    # The teacher of replay is the fastest engine that there is, which is int8 for a real model.
    monkeypatch.setattr("t2t_keras.training.replay.load", lambda *_, **__: teacher)
    teacher = t2t_keras.load(model_dir)
    loaded.clear()
    tune(model_dir, tmp_path, steps=2, general_text=GENERAL)
    assert loaded == [str(model_dir)]


@pytest.mark.slow
def test_an_original_that_changes_before_it_is_scored_gives_no_verdict(
    model_dir, tmp_path, monkeypatch, capsys
):
    origin = shutil.copytree(model_dir, tmp_path / "origin")
    at_step(monkeypatch, 2, lambda _: shutil.rmtree(origin))
    tune(origin, tmp_path / "tuned", steps=2)
    assert "warning: there is no verdict, since the original" in capsys.readouterr().err
    assert (tmp_path / "tuned/weights.npz").exists()


@pytest.mark.slow
def test_a_language_models_verdict_is_in_bits_per_byte(lm_dir, generator, tmp_path, capsys):
    text, overrides = VERSE[::-1], QUICK | {"training.lora_rank": 2}
    t2t_keras.train(
        "finetune", tmp_path, [text * 60], [text], steps=9, overrides=overrides, init_from=lm_dir
    )
    old, new = (
        x.score(text).bits_per_byte for x in (generator, t2t_keras.load_generator(tmp_path))
    )
    said = capsys.readouterr().err
    assert f"{old:.3f} bits per byte with the original and {new:.3f} after" in said
    assert new < old
