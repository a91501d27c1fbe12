import os
import shutil

import pytest

import t2t_keras
from t2t_keras import UserError
from t2t_keras.files import size_limits


@pytest.fixture
def of_size(model_dir, tmp_path):
    """Gives a model whose weights are a sparse file, so that reading them would fail."""

    def made(size):
        copy = shutil.copytree(model_dir, tmp_path / f"model{size}")
        os.truncate(copy / "weights.npz", size)
        return copy

    return made


@pytest.mark.parametrize("format", ["tflite", "tflite_text"])
def test_tflite_refuses_over_2_gb_and_says_what_works(of_size, tmp_path, format):
    with pytest.raises(UserError, match=r"2\.5 GB .* at most 2 GB; .*--format=saved_model"):
        t2t_keras.export_model(of_size(2_500_000_000), tmp_path / "out", format=format)
    assert not (tmp_path / "out").exists()


def test_int8_counts_a_whole_ensemble(of_size):
    one, other = of_size(1_200_000_000), of_size(1_300_000_000)
    with pytest.raises(UserError, match=r"2\.5 GB .* at most 2 GB; .*--precision=float32"):
        t2t_keras.load(one, precision="int8", ensemble=[other])


def test_a_saved_model_is_limited_only_by_memory(of_size, monkeypatch):
    monkeypatch.setattr(size_limits, "_memory_bytes", lambda: 8_000_000_000)
    size_limits.check_size([of_size(2_500_000_000)], "saved_model")
    with pytest.raises(UserError, match=r"needs over 9\.0 GB of memory where this machine has 8"):
        size_limits.check_size([of_size(3_000_000_000)], "saved_model")
