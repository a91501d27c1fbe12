"""Converts between a model's weights and named arrays."""

import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from t2t_keras.errors import UserError
from t2t_keras.files.arrays import ArrayMapping, Arrays, LazyArrays


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """Returns the weights by stored name, such as `encoder/block_0/feed_forward/inner/kernel`."""
    return {weight.path.partition("/")[2]: weight for weight in model.weights}


def kernel_shapes(weights: Mapping[str, keras.Variable]) -> dict[str, tuple[int, int]]:
    """Returns the [inputs, outputs] of each dense layer's kernel, which may have more axes."""
    shapes = {}
    for name, weight in weights.items():
        if name.endswith("/kernel"):
            bias = weights.get(name.removesuffix("kernel") + "bias")  # A user's may have none.
            outputs = weight.shape[-1] if bias is None else math.prod(bias.shape)
            shapes[name] = math.prod(weight.shape) // outputs, outputs
    return shapes


def check_storable(model: keras.Model, twin: keras.Model) -> None:
    """Refuses a custom layer whose weights are built late or have unstable or repeated names.

    Such weights would not be saved, or not be found on loading. `twin` is a second, unbuilt
    instance of the model.
    """
    ids = np.ones((1, 2), np.int32)
    pair = {"source_ids": ids, "source_mask": ids > 0, "target_ids": ids}
    twin.build()
    built = [weight.path.partition("/")[2] for weight in twin.weights]
    twin(ids if twin.config.is_language_model else pair)
    if len(twin.weights) > len(built):
        late = min(named_weights(twin).keys() - set(built))
        raise UserError(f"{late} is made only when it is called; build it in your layer's build()")
    if odd := [name for name in built if name not in named_weights(model) or built.count(name) > 1]:
        raise UserError(
            f"{odd[0]} has no stable, unique name; give each weight and sublayer its own name="
        )


def values_of(variables: Mapping[str, Any]) -> Arrays:
    return {name: variable.numpy() for name, variable in variables.items()}


def lazy_values(variables: Mapping[str, Any]) -> ArrayMapping:
    """Returns a view of the variables' current values, which copies only one at a time."""
    return LazyArrays(variables, lambda name: variables[name].numpy())


def assign(variables: Mapping[str, Any], arrays: ArrayMapping, origin: str) -> None:
    """Copies `arrays` into the variables of the same names. `origin` names the file in errors."""
    for name, variable in variables.items():
        if (array := arrays.get(name)) is None or array.shape != tuple(variable.shape):
            raise UserError(
                f"{origin} has no {name} of shape {tuple(variable.shape)}, which the config and "
                "tokenizer call for; restore the files that were saved together"
            )
        variable.assign(array)
