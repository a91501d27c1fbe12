"""What every kind of SavedModel has."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from t2t_keras.directory import Trained
from t2t_keras.export.text_graph import GraphSide

TEXT = tf.TensorSpec([None], tf.string, name="text")

Methods: TypeAlias = Mapping[str, tuple[Callable[..., Any], Sequence[tf.TensorSpec]]]
Run: TypeAlias = Callable[[str, Mapping[str, Any]], Any]  # Calls a signature of the saved model.


def root_of(trained: Trained) -> tf.Module:
    """Only plain variables are saved. A Keras model here can reload in Python, and yet leave a
    session unable to find its variables."""
    root = tf.Module()
    root.weights = [weight.value for weight in trained.model.weights]
    return root


def functions_of(methods: Methods) -> dict[str, Any]:
    return {
        name: tf.function(method, input_signature=inputs, autograph=False)
        for name, (method, inputs) in methods.items()
    }


class Servable(abc.ABC):
    """Every input and output of a signature has the batch as its first axis, as batching needs."""

    def __init__(self, trained: Trained, max_bytes: int) -> None:
        self._trained, self._tokenizer, self._max_bytes = trained, trained.tokenizer, max_bytes
        self._source, self._target = (
            GraphSide(side, self._tokenizer.vocab_size)
            for side in (self._tokenizer.source, self._tokenizer.target)
        )
        self.root = root_of(trained)
        self.root.sides = [self._source, self._target]

    @abc.abstractmethod
    def methods(self) -> Methods:
        """Each signature's function and inputs."""

    @abc.abstractmethod
    def warmup_requests(self) -> dict[str, Mapping[str, Any]]:
        """Inputs for each signature."""

    @abc.abstractmethod
    def difference(self, run: Run, texts: list[str], tolerance: float) -> str | None:
        """How the saved model differs from the model on `texts`, if it does."""
