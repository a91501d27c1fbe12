"""Reads a pretrained model's tensors. Each is taken once, so that none is missed or left over."""

import os
from collections.abc import Callable
from typing import Any

import ml_dtypes  # noqa: F401  This adds bfloat16 to NumPy.
import numpy as np
import safetensors.numpy

from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.weight_map import WeightMap, by_tensor

_REMEDY = "check that config.json belongs to these weights"


class Tensors:
    """Hands out a checkpoint's tensors by name, once each, and checks their shapes.

    A name that begins with `prefix` is known without it.
    """

    def __init__(self, files: Files, prefix: str = "") -> None:
        self._origin = files.name
        self._left = {name.removeprefix(prefix): each for name, each in _read(files).items()}

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def take(self, name: str, *shape: int) -> Any:
        if name not in self._left:
            raise UserError(f"{self._origin} has no tensor {name}; {_REMEDY}")
        tensor = self._left.pop(name)
        if tensor.shape != shape:
            raise UserError(
                f"{self._origin}: {name} has the shape {tensor.shape}, not {shape}; {_REMEDY}"
            )
        if tensor.dtype.kind in "iub" or not np.isfinite(tensor := tensor.astype("float32")).all():
            raise UserError(
                f"{self._origin}: {name} is quantised or not finite; give the original weights"
            )
        return tensor

    def take_tied(self, names: list[str], *shape: int) -> Any:
        """Takes one tied tensor, which a file may hold under any or several of `names`."""
        first, *others = [name for name in names if name in self] or names[:1]
        tensor = self.take(first, *shape)
        for name in others:
            if not np.array_equal(self.take(name, *shape), tensor):
                raise UserError(f"{self._origin}: {name} should equal {first}; {_REMEDY}")
        return tensor

    def take_weights(self, places: WeightMap) -> Arrays:
        """Takes every tensor that is left, and returns the weights under this package's names."""
        weights = {name: np.zeros(x.shape, "float32") for name, x in places.items() if not x.tensor}
        for tensor, names in by_tensor(places).items():
            place = places[names[0]]
            size = list(place.flat or place.shape)
            size[0] += place.unused_rows
            size[-1] *= len(names)
            stored = size[::-1] if place.is_transposed else size
            whole = self.take_tied([tensor, *place.aliases], *stored) * np.float32(place.scale)
            whole = (whole.T if place.is_transposed else whole)[place.unused_rows :]
            for name, part in zip(names, np.split(whole, len(names), axis=-1), strict=True):
                weights[name] = np.ascontiguousarray(part).reshape(place.shape)
        if self._left:
            raise UserError(
                f"{self._origin} has the extra tensor {min(self._left)}, which its architecture "
                f"has no place for; {_REMEDY}"
            )
        return weights

    def discard(self, name: str) -> None:
        self._left.pop(name, None)


def _read(files: Files) -> Arrays:
    readers: dict[str, Callable[[str], Arrays]] = {
        "model.safetensors": safetensors.numpy.load_file,
        "pytorch_model.bin": _read_pytorch,
    }
    for whole, read in readers.items():
        if files.find(whole):
            parts = {whole}
        else:
            parts = {
                *files.json(f"{whole}.index.json", optional=True).get("weight_map", {}).values()
            }
        tensors: Arrays = {}
        for part in sorted(parts):
            try:
                tensors |= read(files.path(os.path.basename(part)))
            except (safetensors.SafetensorError, OSError):
                raise files.damaged(part) from None
        if parts:
            return tensors
    raise UserError(f"{files.name} has neither {' nor '.join(readers)}; fetch its weights too")


def _read_pytorch(path: str) -> Arrays:
    try:
        import torch
    except ImportError:
        raise UserError(
            f"reading {path} needs PyTorch; install t2t-keras with its `pytorch` extra, "
            "or run `pip install torch`"
        ) from None
    try:
        loaded = torch.load(path, map_location="cpu", weights_only=True)
        return {
            name: (tensor.float() if tensor.is_floating_point() else tensor).detach().numpy()
            for name, tensor in loaded.items()
        }
    except Exception:  # A pickle can fail in any way.
        raise UserError(
            f"{path} is damaged, or holds more than tensors and so is not safe to open; "
            "fetch it again, or use a safetensors copy"
        ) from None
