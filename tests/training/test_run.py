import errno
import json
import os
import re
import shutil
import signal
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import t2t_keras
from t2t_keras import Corpus, UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import read_arrays
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.models.weights import values_of
from t2t_keras.training import resume_checks
from t2t_keras.training.checkpoint_list import as_table
from t2t_keras.training.cluster import Cluster
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs
from t2t_keras.training.step import StepOutOfMemoryError, TrainStep
from t2t_keras.training.validation import ValidationResult
from tests.support import PAIRS, SMALL, command, same_weights, stored_weights, succeeds, write_pairs

SETTINGS = {
    **SMALL,
    "model.dropout": 0.2,
    "training.validate_every": 10,
    "training.average_last": 3,
}


def train(folder, data=PAIRS[5:100], valid=PAIRS[:5], steps=30, overrides=None, **options):
    overrides = {**SETTINGS, **(overrides or {})}
    t2t_keras.train("demo", folder, data, valid, steps=steps, overrides=overrides, **options)


def at_step(monkeypatch, number, action):
    original = TrainStep.__call__

    def call(self, batches, rates, first_step, loss_scale):
        if first_step == number:
            action(self)
        return original(self, batches, rates, first_step, loss_scale)

    monkeypatch.setattr(TrainStep, "__call__", call)


def scripted_bleu(monkeypatch, *scores):
    results = (ValidationResult(1.0, {"bleu": bleu}, []) for bleu in scores)
    monkeypatch.setattr("t2t_keras.training.loop.validator_of", lambda *_: lambda _: next(results))


def pretend_gpu(monkeypatch):
    def init(self, *arguments):
        original(self, *arguments)
        self.has_accelerator = True

    original = Cluster.__init__
    monkeypatch.setattr(Cluster, "__init__", init)


def kept(folder, step):
    return read_arrays(f"{folder}/checkpoints/weights-{step:08d}.npz")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(folder)
    return folder


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "copy")


def test_an_interrupted_run_saves_and_ends_as_an_unbroken_one(
    unbroken, tmp_path, monkeypatch, capsys
):
    with monkeypatch.context() as patch:
        at_step(patch, 13, lambda _: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path)
    assert "Saved step 13" in capsys.readouterr().err
    assert not same_weights(tmp_path, unbroken)

    monkeypatch.setattr(Cluster, "best_precision", lambda _: "bfloat16")  # Another machine.
    augmented = {"training.stand_in_share": 0.5, "training.augmentation": 0.5}
    train(tmp_path, overrides={"training.precision": "auto", **augmented})
    said = capsys.readouterr().err
    assert "Resuming after step 13" in said
    assert "keeps training.augmentation=0.0" in said
    assert "Settings changed" not in said
    assert "warm up" not in said
    assert re.search(r"step 30  epoch \d.\d\d  loss \S+  lr \S+  \S+ tokens/s  0:00:00 left", said)
    assert same_weights(tmp_path, unbroken)


def test_a_damaged_newest_checkpoint_is_named_and_the_one_before_is_used(
    finished, unbroken, capsys
):
    newest = finished / "checkpoints/state-00000030.npz"
    content = bytearray(newest.read_bytes())
    content[2000] ^= 1
    newest.write_bytes(content)
    train(finished)
    said = capsys.readouterr().err
    assert f"{newest} is damaged" in said
    assert "Resuming after step 20" in said
    assert same_weights(finished, unbroken)


def test_a_finished_run_is_left_as_it_is(finished, capsys):
    before = contents(finished)
    train(finished, steps=20, overrides={"training.learning_rate": 1})
    said = capsys.readouterr().err
    assert "already trained" in said
    assert "no effect until then: training.steps from 30 to 20, training.learning_rate" in said
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"overrides": {"model.d_ff": 64}}, "trained with model.d_ff=32, not 64"),
        ({"overrides": {"training.batch_tokens": 64}}, "batch_tokens=128, not 64"),
        ({"seed": 2}, "trained with training.seed=1, not 2"),
        ({"data": PAIRS[6:100]}, "trained on other data"),
    ],
)
def test_another_model_or_corpus_is_refused_and_changes_nothing(finished, changes, message):
    before = contents(finished)
    with pytest.raises(UserError, match=message):
        train(finished, **changes)
    assert contents(finished) == before


def test_a_model_without_checkpoints_and_a_foreign_folder_are_refused(finished, tmp_path):
    shutil.rmtree(finished / "checkpoints")
    with pytest.raises(UserError, match="holds a model but no checkpoint"):
        train(finished)
    with pytest.raises(UserError, match="holds copy but no run to resume"):
        train(tmp_path)


def test_a_damaged_store_is_named(finished):
    (finished / "data/tokens.bin").write_bytes(b"cut")
    with pytest.raises(UserError, match=r"tokens\.bin is damaged"):
        train(finished)


@pytest.mark.slow
def test_a_longer_run_goes_on_in_float16_with_a_loss_scale(finished, capsys):
    train(finished, steps=35, overrides={"training.precision": "float16"})
    assert "Resuming after step 30" in capsys.readouterr().err
    state = json.loads(str(read_arrays(f"{finished}/checkpoints/state-00000035.npz")["run_state"]))
    assert state["good_steps"] > 0
    assert state["loss_scale"] > 1


@pytest.mark.slow
def test_a_gpu_packs_and_compiles_by_default_and_resumes_exactly(tmp_path, monkeypatch, capsys):
    settings = {"training.steps_per_call": 4, "training.schedule": "inverse_sqrt"}
    settings["training.validate_every"] = 100
    scripted_bleu(monkeypatch, *range(9))
    with monkeypatch.context() as patch:
        pretend_gpu(patch)
        for name, steps in (("whole", 13), ("parts", 6), ("parts", 13)):
            train(tmp_path / name, steps=steps, overrides=settings)
    assert capsys.readouterr().err.count("compiled by XLA") == 3
    last = "checkpoints/state-00000013.npz"
    whole, parts = (read_arrays(f"{tmp_path}/{name}/{last}") for name in ("whole", "parts"))
    assert {np.array_equal(whole[name], parts[name]) for name in whole if "/" in name} == {True}

    train(tmp_path / "parts", steps=15, overrides=settings)  # On a CPU, with the same batches.
    training = ModelDirectory(tmp_path / "parts").read_config().training
    assert (training.packing, training.fixed_shapes) == (True, False)


@pytest.mark.slow
def test_a_run_that_began_unpacked_keeps_its_batches_on_a_gpu(
    finished, unbroken, monkeypatch, capsys
):
    (finished / "checkpoints/state-00000030.npz").unlink()
    pretend_gpu(monkeypatch)
    train(finished)
    assert "training.packing=true is faster" in capsys.readouterr().err
    assert same_weights(finished, unbroken)


@pytest.mark.slow
def test_running_out_of_memory_halves_the_micro_batches_and_says_so(tmp_path, monkeypatch, capsys):
    def traced(self, inputs):
        if inputs.first_step >= 3 and len(inputs.batches.shards.labels[0]) < needed:
            failed.append(self)
            raise tf.errors.ResourceExhaustedError(None, None, "OOM")
        return original(self, inputs)

    original, needed, exact = TrainStep.traced, 2, {"training.micro_batch_tokens": 64}
    failed = []
    monkeypatch.setattr(TrainStep, "traced", traced)
    scripted_bleu(monkeypatch, *range(9))
    train(tmp_path / "retried", steps=5)
    assert "with micro-batches of 64 tokens" in capsys.readouterr().err
    assert {array.size for array in values_of(failed[0].variables).values()} == {0}
    train(tmp_path / "told", steps=5, overrides=exact)
    assert same_weights(tmp_path / "retried", tmp_path / "told")

    needed = 99
    with pytest.raises(StepOutOfMemoryError, match="choose a smaller model"):
        train(tmp_path / "retried", steps=6)
    assert "of 64 tokens" not in capsys.readouterr().err  # The resumed run began there.


@pytest.mark.parametrize(("visible", "is_told"), [("0", True), ("", False)])
def test_a_gpu_that_tensorflow_cannot_see_is_named(
    finished, tmp_path, monkeypatch, capsys, visible, is_told
):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr("t2t_keras.training.cluster._NVIDIA_FILES", [f"{tmp_path}/nvidia[0-9]"])
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    train(finished)
    assert ("pip install '.[gpu]'" in capsys.readouterr().err) == is_told


def test_a_second_trainer_is_refused(finished):
    with (
        resume_checks.lock_directory(ModelDirectory(finished)),
        pytest.raises(UserError, match="another trainer"),
    ):
        train(finished)


def test_a_bad_corpus_leaves_no_folder(tmp_path):
    with pytest.raises(UserError, match="no pair has text on both sides"):
        train(tmp_path / "model", data=[("a", "")])
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_a_run_cut_short_in_set_up_starts_again(finished, unbroken):
    shutil.rmtree(finished / "checkpoints")
    for name in ("weights.npz", "data/fingerprint", "data/index.npz"):
        (finished / name).unlink()
    (finished / "tokenizer.model").rename(finished / "tokenizer.model.partial")
    train(finished)
    assert same_weights(finished, unbroken)


@pytest.mark.slow
def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    def poison(step):
        table = step.variables["embedding/table"]
        table.assign(table * np.nan)

    scripted_bleu(monkeypatch, 1)
    at_step(monkeypatch, 15, poison)
    with pytest.raises(UserError, match="NaN or infinite by step 15"):
        train(tmp_path)
    assert sorted(os.listdir(tmp_path / "checkpoints")) == [
        "state-00000010.npz",
        "weights-00000010.npz",
    ]
    assert all(np.isfinite(array).all() for array in stored_weights(tmp_path).values())


def test_a_full_disk_gets_a_clear_line_and_harms_nothing_saved(finished, monkeypatch):
    def full(file, **arrays):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(finished / "checkpoints"), (finished / "weights.npz").read_bytes()
    scripted_bleu(monkeypatch, 99)
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(UserError, match=r"cannot write .* No space left on device"):
        train(finished, steps=40)
    assert (contents(finished / "checkpoints"), (finished / "weights.npz").read_bytes()) == before


@pytest.mark.parametrize(("average_bleu", "steps"), [(8, [10]), (10, [30, 40, 50])])
def test_a_run_stops_early_and_leaves_the_best_or_the_average(
    tmp_path, monkeypatch, average_bleu, steps
):
    scripted_bleu(monkeypatch, 9, 2, 3, 4, 5, average_bleu)
    train(tmp_path, steps=1000, overrides={"training.patience": 4})
    assert (tmp_path / "checkpoints/state-00000050.npz").exists()
    chosen = [kept(tmp_path, step) for step in steps]
    for name, array in stored_weights(tmp_path).items():
        np.testing.assert_allclose(array, np.mean([each[name] for each in chosen], 0), atol=1e-6)


def test_checkpoints_are_listed_with_the_scores_that_tensorboard_got(unbroken):
    listed = t2t_keras.list_checkpoints(unbroken)
    events = EventAccumulator(str(unbroken / "logs")).Reload().Tensors("valid/loss")
    assert [(each.step, each.loss) for each in listed] == [
        (event.step, pytest.approx(tf.make_ndarray(event.tensor_proto))) for event in events
    ]
    assert [each.is_best for each in listed] == [False, False, True]
    assert as_table(listed).splitlines()[-1].endswith("best, in weights.npz")


@pytest.mark.parametrize(
    ("choice", "steps"),
    [
        (10, [10]),
        ("last", [30]),
        ("last:2", [20, 30]),
        (["10, 30", 20], [10, 20, 30]),
        ("run/checkpoints/state-00000020.npz", [20]),
    ],
)
def test_a_checkpoint_or_an_average_becomes_a_model(unbroken, tmp_path, choice, steps):
    t2t_keras.extract_checkpoint(unbroken, choice, tmp_path)
    chosen = [kept(unbroken, step) for step in steps]
    for name, array in ModelDirectory(tmp_path).read_arrays().items():
        np.testing.assert_allclose(array, np.mean([each[name] for each in chosen], 0), atol=1e-6)
    with pytest.raises(UserError, match="already exists"):
        t2t_keras.extract_checkpoint(unbroken, choice, tmp_path)


@pytest.mark.parametrize("choice", [0, 15, "", [], "10,x", "last:0", "last:4", -10, 10.5])
def test_a_checkpoint_that_is_not_stored_is_refused_with_those_that_are(unbroken, choice):
    with pytest.raises(UserError, match=r"has no checkpoint .* steps 10,20,30, or last"):
        t2t_keras.load(unbroken, checkpoint=choice)


@pytest.mark.slow
def test_every_engine_and_an_export_use_the_chosen_checkpoint(unbroken, tmp_path):
    def best_score(model, **options):
        return t2t_keras.load(model, **options).translate_n_best(["A dog"], 1)[0][0].score

    t2t_keras.extract_checkpoint(unbroken, "10,20", tmp_path / "mean")
    expected = best_score(tmp_path / "mean")
    assert best_score(unbroken, checkpoint=[10, 20]) == expected
    assert abs(best_score(unbroken) - expected) > 1
    in_int8 = best_score(unbroken, checkpoint=[10, 20], precision="int8")
    assert in_int8 == best_score(tmp_path / "mean", precision="int8")
    t2t_keras.export_model(unbroken, tmp_path / "phone", format="tflite", checkpoint="10,20")
    assert best_score(tmp_path / "phone") == pytest.approx(expected, abs=1e-2)
    with pytest.raises(UserError, match="is an export, which has no checkpoints"):
        t2t_keras.load(tmp_path / "phone", checkpoint=10)


@pytest.mark.slow
def test_the_commands_list_checkpoints_and_score_one_as_its_validation_did(unbroken, tmp_path):
    listed = json.loads(succeeds(command("checkpoints", f"--model={unbroken}", "--json")))
    flags = [f"--model={unbroken}", "--checkpoint=20", "--json", *write_pairs(tmp_path, PAIRS[:5])]
    scores = json.loads(succeeds(command("evaluate", *flags)))
    assert (listed[1]["step"], listed[1]["bleu"]) == (20, pytest.approx(scores["bleu"]))
    lines = (unbroken / "data/translations/step-20.txt").read_text("utf-8").splitlines()
    assert scores["chrf"] == pytest.approx(t2t_keras.evaluate(lines, PAIRS[:5]).chrf)


def test_tensorboard_gets_every_figure(unbroken):
    events = EventAccumulator(str(unbroken / "logs")).Reload()
    assert set(events.Tags()["tensors"]) == {
        *(
            f"train/{name}"
            for name in ("loss", "learning_rate", "gradient_norm", "tokens_per_second")
        ),
        *(f"valid/{name}" for name in ("loss", "bleu")),
    }
    assert [event.step for event in events.Tensors("valid/bleu")] == [10, 20, 30]


def test_only_the_data_folder_quotes_the_corpus(unbroken):
    sentences = [side.encode() for pair in PAIRS[:100] for side in pair]
    files = (path for path in unbroken.rglob("*") if path.is_file())
    quoting = [path for path in files if any(map(path.read_bytes().__contains__, sentences))]
    assert {path.relative_to(unbroken).parts[0] for path in quoting} == {"data"}
    events = EventAccumulator(str(unbroken / "data/samples")).Reload()
    assert [event.step for event in events.Tensors("valid/samples")] == [10, 20, 30]


def validation_corpora(folder):
    for name, pairs in {"a": PAIRS[:2], "b": PAIRS[2:5]}.items():
        write_pairs(folder, pairs, name)
        yield Corpus(source=folder / f"{name}.en", target=folder / f"{name}.de")


@pytest.mark.slow
def test_every_validation_corpus_is_used(tmp_path):
    first, second = validation_corpora(tmp_path)
    train(tmp_path / "model", valid=[first, second], steps=1)
    assert read_valid_pairs(ModelDirectory(tmp_path / "model")) == PAIRS[:5]
    with pytest.raises(UserError, match="other data"):
        train(tmp_path / "model", valid=[first, first], steps=2)


def test_a_run_that_began_with_the_first_validation_corpus_resumes_with_it(tmp_path, capsys):
    first, second = validation_corpora(tmp_path)
    train(tmp_path / "model", valid=first, steps=1)
    train(tmp_path / "model", valid=[first, second], steps=1)
    assert "began with only the first validation corpus" in capsys.readouterr().err


def test_weighted_corpora_a_borrowed_vocabulary_and_a_url_for_the_directory(
    unbroken, tmp_path, capsys
):
    corpora = []
    for name, pairs, weight in (("real", PAIRS[:100], 2), ("back", PAIRS[100:400], 0.5)):
        write_pairs(tmp_path, pairs, name)
        corpora.append(
            Corpus(source=tmp_path / f"{name}.en", target=tmp_path / f"{name}.de", weight=weight)
        )
    url = "ram://runs/mixed"  # A file system that only tf.io.gfile can reach.
    train(url, corpora, valid=None, steps=None, minutes=0.001, tokenizer_from=unbroken)
    assert "100 pairs read, 98 kept; dropped: 2 held out" in capsys.readouterr().err
    assert (
        storage.read_bytes(f"{url}/tokenizer.model") == (unbroken / "tokenizer.model").read_bytes()
    )
    assert [each.weight for each in ModelDirectory(url).load().config.data.train] == [2, 0.5]


@pytest.mark.parametrize(
    ("options", "cluster", "message"),
    [
        ({"strategy": "mirored"}, "", "did you mean mirrored"),
        ({"strategy": "multi_worker"}, "", "set TF_CONFIG"),
        ({}, '{"cluster": {"worker": []}}', "TF_CONFIG is not JSON with a cluster and a task"),
    ],
)
def test_a_wrong_strategy_is_explained(tmp_path, monkeypatch, options, cluster, message):
    monkeypatch.setenv("TF_CONFIG", cluster)
    with pytest.raises(UserError, match=message):
        train(tmp_path, **options)


@pytest.mark.parametrize(
    ("changes", "tuned", "expected"),
    [
        ({}, False, "float16"),
        ({"model.attention": "dot_product"}, False, "float32"),
        ({}, True, "float32"),
    ],
)
def test_auto_is_float16_only_where_it_cannot_overflow(
    model_dir, tmp_path, monkeypatch, changes, tuned, expected
):
    monkeypatch.setattr(Cluster, "best_precision", lambda _: "float16")  # As on a T4.
    monkeypatch.setattr("t2t_keras.training.run.Loop", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        t2t_keras.train(
            "finetune" if tuned else "demo",
            tmp_path,
            PAIRS[:50],
            overrides=changes,
            init_from=model_dir if tuned else None,
        )
    assert t2t_keras.load_config(tmp_path / "config.yaml").training.precision == expected
