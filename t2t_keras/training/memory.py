"""Frees the memory of variables that a traced graph would otherwise keep until the process ends."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import keras
import tensorflow as tf

from t2t_keras.backends.process import return_freed_memory
from t2t_keras.files.arrays import ArrayMapping


def release(variables: Iterable[Any]) -> None:
    """Empties Keras's or TensorFlow's variables, on every device that has a copy."""
    for variable in variables:
        own = variable.value if isinstance(variable, keras.Variable) else variable
        for copy in own.values if isinstance(own, tf.distribute.DistributedValues) else [own]:
            _replace(copy, tf.zeros([0], copy.dtype))
    return_freed_memory()


@contextlib.contextmanager
def filled(variables: Mapping[str, keras.Variable], arrays: ArrayMapping) -> Iterator[None]:
    """Gives `variables` their values for the length of the block, and then empties them."""
    return_freed_memory()
    try:
        for name, variable in variables.items():
            _replace(variable.value, tf.ensure_shape(arrays[name], variable.shape))
        yield
    finally:
        release(variables.values())


def _replace(variable: tf.Variable, value: tf.Tensor) -> None:
    """Assigns a value of any shape, which `assign` refuses to do."""
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)
