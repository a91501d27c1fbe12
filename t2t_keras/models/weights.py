"""A model's weights as named arrays."""

from collections.abc import Mapping
from typing import Any

import keras

from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """The weights by their stored names, such as `encoder/block_0/feed_forward/inner/kernel`."""
    return {weight.path.partition("/")[2]: weight for weight in model.weights}


def values_of(variables: Mapping[str, Any]) -> Arrays:
    return {name: variable.numpy() for name, variable in variables.items()}


def assign(variables: Mapping[str, Any], arrays: Arrays, origin: str) -> None:
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise UserError(
                f"{origin} has no {name} of shape {tuple(variable.shape)}, which the config and "
                "tokenizer call for; restore the files that were saved together"
            )
        variable.assign(arrays[name])
