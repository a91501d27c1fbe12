"""Says where each weight is in a checkpoint of `transformers`, for imports and exports alike."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.files.arrays import Arrays

OUTPUT, OUTPUT_BIAS = "lm_head.weight", "final_logits_bias"
Shape: TypeAlias = tuple[int, ...]
_Value = TypeVar("_Value")


class Place(NamedTuple):
    """Describes the tensor that holds a weight. Weights that name one tensor lie side by side."""

    tensor: str  # "" stands for a bias that the architecture lacks, which is zeros here.
    shape: Shape  # The weight's shape in this package.
    flat: Shape = ()  # The shape with the heads' axes merged, if that differs.
    is_transposed: bool = False
    aliases: tuple[str, ...] = ()  # A file may hold a tied tensor under any of these names too.
    unused_rows: int = 0  # The tensor begins with these.
    scale: float = 1.0  # The weight is the tensor times this factor.


WeightMap: TypeAlias = dict[str, Place]


def under(prefix: str, named: Mapping[str, _Value]) -> dict[str, _Value]:
    return {f"{prefix}/{name}": each for name, each in named.items()}


def linear(
    name: str, inputs: Shape, outputs: Shape, bias: bool = True, is_transposed: bool = True
) -> WeightMap:
    """Maps a Keras dense layer to an `nn.Linear`, or without `is_transposed` to a `Conv1D`."""
    flat = math.prod(inputs), math.prod(outputs)
    return {
        "kernel": Place(f"{name}.weight", (*inputs, *outputs), flat, is_transposed),
        "bias": Place(f"{name}.bias" if bias else "", outputs, flat[1:]),
    }


def attention(names: Sequence[str], shape: ModelConfig, **options: bool) -> WeightMap:
    """Maps the query, key, value and output projections to the layers with these `names`."""
    heads, whole = (shape.heads, shape.key_width), (shape.d_model,)
    places = under("attention_output", linear(names[3], heads, whole, **options))
    for part, name in zip(("query", "key", "value"), names[:3], strict=True):
        places |= under(part, linear(name, whole, heads, **options))
    return places


def feed_forward(inner: str, outer: str, shape: ModelConfig, **options: bool) -> WeightMap:
    narrow, wide = (shape.d_model,), (shape.d_ff,)
    places = under("inner", linear(inner, narrow, wide, **options))
    return places | under("outer", linear(outer, wide, narrow, **options))


def norm(name: str, shape: ModelConfig) -> WeightMap:
    parts = {"gamma": "weight"} | ({"beta": "bias"} if shape.norm_kind == "layer" else {})
    return {ours: Place(f"{name}.{theirs}", (shape.d_model,)) for ours, theirs in parts.items()}


def by_tensor(places: WeightMap) -> dict[str, list[str]]:
    """Returns the names of the weights that each tensor holds, in their order there."""
    groups: dict[str, list[str]] = {}
    for name, place in places.items():
        if place.tensor:
            groups.setdefault(place.tensor, []).append(name)
    return groups


def to_tensors(weights: Arrays, places: WeightMap, prefix: str) -> Arrays:
    """Returns the checkpoint's tensors. Those below the output layer get `prefix` before theirs."""
    tensors = {}
    for tensor, names in by_tensor(places).items():
        place = places[names[0]]
        whole = np.concatenate([weights[x].reshape(place.flat or place.shape) for x in names], -1)
        if place.unused_rows:
            whole = np.pad(whole, [(place.unused_rows, 0), (0, 0)])
        whole = (whole.T if place.is_transposed else whole) / np.float32(place.scale)
        name = tensor if tensor in (OUTPUT, OUTPUT_BIAS) else prefix + tensor
        tensors[name] = np.ascontiguousarray(whole)
    return tensors
