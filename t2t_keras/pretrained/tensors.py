"""Reads a pretrained model's tensors. Each is taken once, so that none is missed or left over."""

import os
from collections.abc import Callable
from typing import Any

import ml_dtypes  # noqa: F401  This adds bfloat16 to NumPy.
import numpy as np
import safetensors.numpy

from t2t_keras.config import ModelConfig
from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.files import Files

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

    def take_attention(self, pattern: str, names: list[str], shape: ModelConfig, bias: bool) -> Any:
        """Takes the query, key, value and output projections, whose `names` fill in `pattern`."""
        heads, whole = (shape.heads, shape.key_width), (shape.d_model,)
        weights: Arrays = {}
        parts = ("query", "key", "value", "attention_output")
        for part, name in zip(parts, names, strict=True):
            inputs, outputs = (heads, whole) if part == parts[3] else (whole, heads)
            weights |= under(part, self.take_linear(pattern.format(name), inputs, outputs, bias))
        return weights

    def take_linear(
        self, name: str, inputs: tuple[int, ...], outputs: tuple[int, ...], bias: bool
    ) -> Arrays:
        """Takes an `nn.Linear` as a Keras layer's weights. Without `bias`, the bias is zeros."""
        rows, columns = int(np.prod(outputs)), int(np.prod(inputs))
        kernel = self.take(f"{name}.weight", rows, columns).T.reshape(*inputs, *outputs)
        offset = self.take(f"{name}.bias", rows) if bias else np.zeros(rows, "float32")
        return {"kernel": np.ascontiguousarray(kernel), "bias": offset.reshape(outputs)}

    def take_norm(self, name: str, width: int) -> Arrays:
        """Takes an `nn.LayerNorm` as the weights of `LayerNorm`."""
        parts = {"gamma": "weight", "beta": "bias"}
        return {ours: self.take(f"{name}.{theirs}", width) for ours, theirs in parts.items()}

    def discard(self, name: str) -> None:
        self._left.pop(name, None)

    def check_all_taken(self) -> None:
        if self._left:
            raise UserError(
                f"{self._origin} has the extra tensor {min(self._left)}, which its architecture "
                f"has no place for; {_REMEDY}"
            )


def under(prefix: str, weights: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in weights.items()}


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
