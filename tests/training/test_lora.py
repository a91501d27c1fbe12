"""LoRA: its adapters act as the merged weights do, and its runs resume and end as usual ones."""

import os
import signal

import numpy as np
import pytest
import tensorflow as tf

import t2t_keras
from t2t_keras import UserError, load_config
from t2t_keras.data.batches import pad_pairs
from t2t_keras.files.arrays import write_arrays
from t2t_keras.models.checkpoint_files import CheckpointFiles
from t2t_keras.models.directory import build_model
from t2t_keras.models.weights import assign, named_weights, values_of
from t2t_keras.training.lora import LoRA
from t2t_keras.training.loss import CrossEntropy
from tests.support import PAIRS, SMALL, randomized, same_weights, stored_weights
from tests.training.rig import STORE, TOKENIZER, mirrored
from tests.training.test_run import at_step

LORA = {"training.lora_rank": 2, "training.batch_tokens": 256, "training.precision": "float32"}


def tune(origin, folder, pairs=PAIRS[100:200], steps=6, overrides=None, **options):
    options |= {"steps": steps, "overrides": LORA | (overrides or {}), "init_from": origin}
    t2t_keras.train("finetune", folder, pairs, pairs[:20], **options)


@pytest.mark.parametrize(
    ("changes", "is_compiled"),
    [
        ({"model.gated": True, "model.output": "tied_with_bias", "model.d_v": 6}, False),
        pytest.param({"model.output": "untied"}, True, marks=pytest.mark.slow),
        ({"model.encoder_layers": 0}, False),
    ],
)
def test_adapters_give_the_loss_and_the_gradient_of_the_merged_weights(
    tmp_path, changes, is_compiled
):
    config = load_config(
        "demo", SMALL | changes | {"training": {"lora_rank": 3, "lora_alpha": 1.5}}
    )
    model, shard = randomized(build_model(config, TOKENIZER)), pad_pairs(STORE[:8], TOKENIZER)
    lora, random = LoRA(model, config.training, new_tokens=4), np.random.default_rng(1)
    for weight in lora.weights.values():
        weight.assign(random.normal(0, 0.2, weight.shape))

    def gradients(objective):
        with tf.GradientTape() as tape:
            loss = objective(tf.nest.map_structure(tf.constant, shard), tf.constant([1, 2]))
        found = tape.gradient(loss, {name: x.value for name, x in objective.weights.items()})
        return loss, {name: tf.convert_to_tensor(x) for name, x in found.items()}

    run = tf.function(gradients, jit_compile=True, autograph=False) if is_compiled else gradients
    adapted_loss, of_adapters = run(lora)
    adapters = values_of(lora.weights)
    write_arrays(f"{tmp_path}/data/original.npz", values_of(named_weights(model)))
    with CheckpointFiles(str(tmp_path)).for_inference(adapters | {"lora_scale": 0.5}) as merged:
        assign(named_weights(model), merged, "the merged weights")
    loss, of_weights = run(CrossEntropy(model, config.training))

    assert float(adapted_loss) == pytest.approx(float(loss), rel=1e-5)
    for name, found in of_adapters.items():
        kind, _, own = name.partition("/")
        whole = of_weights[own].numpy()
        if kind == "lora_rows":
            expected = whole[-4:]
        else:
            a, b = adapters[f"lora_a/{own}"], adapters[f"lora_b/{own}"]
            whole = 0.5 * whole.reshape(len(a), -1)
            expected = whole @ b.T if kind == "lora_a" else a.T @ whole
        np.testing.assert_allclose(found, expected, atol=1e-3, rtol=1e-3, err_msg=name)


@pytest.mark.slow
def test_a_run_resumes_exactly_and_changes_each_kernel_by_its_rank_and_nothing_else(
    model_dir, tmp_path, monkeypatch
):
    tune(model_dir, tmp_path / "whole")
    with monkeypatch.context() as patch:
        at_step(patch, 3, lambda _: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            tune(model_dir, tmp_path / "parts")
    with pytest.raises(UserError, match="lora_rank=2, not 4"):
        tune(model_dir, tmp_path / "parts", overrides={"training.lora_rank": 4})
    tune(model_dir, tmp_path / "parts")
    assert same_weights(tmp_path / "whole", tmp_path / "parts")

    before, after = stored_weights(model_dir), stored_weights(tmp_path / "whole")
    assert before.keys() == after.keys()
    for name, weight in after.items():
        change = weight - before[name]
        if name.endswith("/kernel"):
            matrix = change.reshape((-1, 48) if "output" in name else (len(change), -1))
            assert np.linalg.matrix_rank(matrix, tol=1e-6) == 2, name
        else:
            assert not change.any(), name
    [checkpoint] = (tmp_path / "whole/checkpoints").iterdir()
    assert {x.partition("/")[0] for x in np.load(checkpoint) if "/" in x} == {"lora_a", "lora_b"}
    t2t_keras.extract_checkpoint(tmp_path / "whole", "last", tmp_path / "copy")
    assert same_weights(tmp_path / "whole", tmp_path / "copy")


@pytest.mark.slow
def test_it_learns_a_new_task_on_two_replicas(model_dir, tmp_path, capsys):
    pairs = [(source, "Der Hund sieht eine Katze nicht.") for source, _ in PAIRS[100:300]]
    overrides = {"training.learning_rate": 0.004, "training.original_share": 0}
    tune(model_dir, tmp_path, pairs, steps=60, overrides=overrides, strategy=mirrored())
    assert "which is significantly better" in capsys.readouterr().err


def test_it_needs_an_original_and_a_rank(tmp_path):
    with pytest.raises(UserError, match="needs a model to adapt"):
        t2t_keras.train("demo", tmp_path, PAIRS, overrides=LORA)
    with pytest.raises(UserError, match="lora_alpha needs lora_rank"):
        load_config("finetune", {"training.lora_alpha": 8})
