"""The cache of int8 conversions. Most tests replace the slow converter with a recorder."""

import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import t2t_keras
from t2t_keras import UserError, console
from t2t_keras.runtimes import int8_cache, loading
from tests.support import SOURCES, VERSE, random_model_dir, stored_weights, succeeds


@pytest.fixture
def model(model_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    ignored = shutil.ignore_patterns("checkpoints", "data", "logs")
    return shutil.copytree(model_dir, tmp_path / "model", ignore=ignored)


@pytest.fixture
def conversion_of(monkeypatch):
    """Gives the number of the conversion that a model gets."""
    made = []

    def convert(model_dir, folder, exact):
        folder.mkdir()
        made.append((folder / "model.tflite").write_text(str(len(made) + 1)))

    def number(model, exact=False):
        with int8_cache.cached_conversion([str(model)], exact) as file:
            return int(file.read_text())

    monkeypatch.setattr(int8_cache, "_convert", convert)
    return number


def test_it_is_made_once_and_again_when_the_model_changes(model, conversion_of, tmp_path):
    names = os.listdir(model)
    moved = shutil.copytree(model, tmp_path / "moved")
    assert [conversion_of(model), conversion_of(model), conversion_of(moved)] == [1, 1, 1]
    assert conversion_of(model, exact=True) == 2
    weights = stored_weights(model)
    weights["embedding/table"][5, 5] += 1
    np.savez(model / "weights.npz", **weights)
    assert [conversion_of(model), conversion_of(moved)] == [3, 1]
    config = model / "config.yaml"
    config.write_text(config.read_text().replace("beam_size: 4", "beam_size: 2"))
    assert conversion_of(model) == 4
    assert os.listdir(model) == names


def test_waiting_for_another_conversion_is_not_silent(model, conversion_of, monkeypatch, capsys):
    logged = threading.Event()
    monkeypatch.setattr(console, "_SECONDS_OF_SILENCE", 0.05)
    monkeypatch.setattr(console.log, "filters", [lambda record: logged.set() or True])
    with ThreadPoolExecutor() as pool, int8_cache.cached_conversion([str(model)], exact=False):
        logged.clear()
        second = pool.submit(conversion_of, model)
        assert logged.wait(60)
    assert second.result() == 1
    assert "Waiting for another process to convert" in capsys.readouterr().err


def test_a_damaged_one_is_made_again_and_old_ones_go(model, conversion_of, tmp_path):
    assert conversion_of(model) == 1
    next(tmp_path.glob("cache/*/*/*/model.tflite")).write_text("7")
    assert [conversion_of(model), conversion_of(model)] == [2, 2]
    for _ in range(10):
        with (model / "config.yaml").open("a") as config:
            config.write("\n")
        conversion_of(model)
    assert len(os.listdir(tmp_path / "cache/t2t-keras")) == 8


def test_without_a_place_to_keep_it_it_still_works(model, conversion_of, tmp_path, capsys):
    (tmp_path / "cache").write_text("")
    assert [conversion_of(model), conversion_of(model)] == [1, 2]
    assert "set XDG_CACHE_HOME" in capsys.readouterr().err


def test_workers_that_start_together_convert_once(model, conversion_of):
    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(conversion_of, [model] * 12)) == {1}


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="needs Linux")
def test_the_worker_ends_when_its_parent_is_killed(tmp_path):
    os.mkfifo(tmp_path / "started")
    stalls = f"import os, time\nprint(os.getpid(), file=open({str(tmp_path / 'started')!r}, 'w'))\n"
    (tmp_path / "tensorflow.py").write_text(stalls + "time.sleep(600)")
    code = "from t2t_keras.runtimes.int8_cache import _convert; _convert(['m'], 'out', False)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", code], env=environment) as parent:
        started = os.open(tmp_path / "started", os.O_RDONLY | os.O_NONBLOCK)
        select.select([started], [], [], 60)
        worker = int(os.read(started, 20))
        os.close(started)
        ended = os.pidfd_open(worker)
        parent.kill()
    has_ended = select.select([ended], [], [], 60)[0]
    os.close(ended)
    if not has_ended:
        os.kill(worker, signal.SIGKILL)
    assert has_ended


def test_auto_goes_on_in_float32_if_the_converter_dies(model, translator, monkeypatch, capsys):
    monkeypatch.setattr(loading, "_INT8_BYTES", range(10**9))
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    assert t2t_keras.load(model).translate(SOURCES) == translator.translate(SOURCES)
    assert "Translating in float32" in capsys.readouterr().err
    with pytest.raises(UserError, match="cannot convert"):
        t2t_keras.load(model, precision="int8")


def test_auto_starts_no_conversion_that_could_exhaust_the_memory(model, monkeypatch, capsys):
    monkeypatch.setattr(loading, "_INT8_BYTES", range(10**9))
    memory = 10 * (model / "weights.npz").stat().st_size
    monkeypatch.setattr("t2t_keras.files.size_limits._memory_bytes", lambda: memory)
    t2t_keras.load(model)
    said = capsys.readouterr().err
    assert "Translating in float32" in said
    assert "Converting" not in said


def test_auto_remembers_a_failure_and_asking_for_int8_tries_again(model, monkeypatch, capsys):
    monkeypatch.setattr(loading, "_INT8_BYTES", range(10**9))
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    for _ in range(2):
        t2t_keras.load(model)
    said = capsys.readouterr().err
    assert (said.count("Converting"), said.count("cannot convert")) == (1, 2)
    with pytest.raises(UserError, match="cannot convert"):
        t2t_keras.load(model, precision="int8")
    assert "Converting" in capsys.readouterr().err


@pytest.mark.slow
def test_auto_is_int8_for_a_large_model_with_every_option_and_without_tensorflow(
    model, translator, monkeypatch, capsys
):
    monkeypatch.setattr(loading, "_INT8_BYTES", range(10**9))
    rounded = t2t_keras.load(model, threads=2)
    assert re.search("1 of 4.*4 of 4.*Translating in int8", capsys.readouterr().err, re.DOTALL)
    for options in ({}, {"beam_size": 2, "max_length": 3, "length_penalty": 0}):
        assert rounded.translate(SOURCES, **options) == translator.translate(SOURCES, **options)
    assert len(rounded.translate_n_best(SOURCES[:1], 3)[0]) == 3

    code = "import sys, t2t_keras; sys.modules['tensorflow'] = None\n"
    code += "print(*t2t_keras.load(sys.argv[1], precision='int8').translate(sys.argv[2:]))"
    printed = succeeds([sys.executable, "-c", code, model, SOURCES[0]])
    assert [printed.strip()] == translator.translate(SOURCES[:1])


@pytest.mark.slow
def test_auto_keeps_float32_where_rounding_would_ruin_the_model(model, monkeypatch, capsys):
    weights = stored_weights(model)
    for stack in ("encoder", "decoder"):  # One huge unit, which the next layer ignores.
        weights[f"{stack}/block_0/feed_forward/inner/bias"][0] = 1e6
        weights[f"{stack}/block_0/feed_forward/outer/kernel"][0] = 0
    np.savez(model / "weights.npz", **weights)
    monkeypatch.setattr(loading, "_INT8_BYTES", range(10**9))
    t2t_keras.load(model)
    assert "Translating in float32" in capsys.readouterr().err


@pytest.fixture
def language_model(lm_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(loading, "_INT8_BYTES", range(10**9))
    return shutil.copytree(lm_dir, tmp_path / "model")


@pytest.mark.slow
def test_auto_generates_in_int8_but_scores_and_follows_seeds_in_float32(
    language_model, generator, capsys
):
    rounded, hot = t2t_keras.load_generator(language_model), {"temperature": 3, "max_tokens": 2000}
    assert "Generating in int8" in capsys.readouterr().err
    assert rounded.generate(VERSE[:9]) == generator.generate(VERSE[:9])
    assert rounded.score(VERSE[::-1]) == generator.score(VERSE[::-1])
    assert rounded.generate(seed=1, **hot) == generator.generate(seed=1, **hot)


@pytest.mark.slow
def test_auto_generates_in_float32_where_rounding_would_ruin_the_model(language_model, capsys):
    weights = stored_weights(language_model)
    weights["decoder/block_0/feed_forward/inner/bias"][0] = 1e6
    weights["decoder/block_0/feed_forward/outer/kernel"][0] = 0
    np.savez(language_model / "weights.npz", **weights)
    t2t_keras.load_generator(language_model)
    assert re.search("drift too far.*in float32", capsys.readouterr().err, re.DOTALL)


@pytest.mark.slow
def test_int8_scores_survive_an_outlier_among_the_last_features(language_model):
    weights = stored_weights(language_model)
    # Feature 3 becomes huge and constant, and adds the same to every logit.
    weights["decoder/norm/gamma"][3], weights["decoder/norm/beta"][3] = 0, 2000
    weights["embedding/table"][:, 3] = 0.01
    np.savez(language_model / "weights.npz", **weights)
    exact, rounded = (
        t2t_keras.load_generator(language_model, precision=each).score(VERSE).bits_per_byte
        for each in ("float32", "int8")
    )
    assert rounded == pytest.approx(exact, abs=0.02)


@pytest.mark.slow
def test_the_converters_refusal_is_passed_on(model):
    (model / "weights.npz").write_bytes(b"x")
    with pytest.raises(UserError, match=r"weights\.npz is damaged"):
        t2t_keras.load(model, precision="int8")


@pytest.mark.slow
def test_pruning_is_in_the_exports_and_one_switch_turns_it_off(model_dir, tmp_path):
    plain = random_model_dir(tmp_path / "plain", model_dir, {}).path
    pruning = random_model_dir(tmp_path / "pruning", model_dir, {"decoding.beam_margin": 0.01}).path
    exact, pruned = (t2t_keras.load(each).translate(SOURCES) for each in (plain, pruning))
    assert t2t_keras.load(pruning, exact=True).translate(SOURCES) == exact != pruned
    for kind in ("saved_model", "tflite"):
        path = t2t_keras.export_model(pruning, tmp_path / kind, format=kind)
        assert t2t_keras.load(path, batch_size=7).translate(SOURCES) == pruned
        with pytest.raises(UserError, match="export again with --exact"):
            t2t_keras.load(path, exact=True)
