"""A model's weights as named arrays, and files of such arrays."""

import tokenize
import zipfile
from collections.abc import Mapping
from typing import Any, TypeAlias

import keras
import numpy as np

from t2t_keras import storage
from t2t_keras.errors import UserError

Arrays: TypeAlias = dict[str, Any]

# What reading a damaged `.npz` file can raise, depending on where the damage is.
DAMAGE = (zipfile.BadZipFile, tokenize.TokenError, EOFError, OSError, RuntimeError, ValueError)


class DamagedFileError(UserError):
    pass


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


def write_arrays(path: str, arrays: Arrays) -> None:
    with storage.writing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read_arrays(path: str) -> Arrays:
    """An `.npz` file is a zip, whose checksums show damage. Pickles in it are refused."""
    with storage.reading(path) as file:
        try:
            with np.load(file) as arrays:
                return {name: arrays[name] for name in arrays}
        except DAMAGE:
            raise DamagedFileError(f"{path} is damaged; restore it from a copy") from None
