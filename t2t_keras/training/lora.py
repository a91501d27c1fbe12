"""Implements low-rank adaptation (LoRA; Hu et al., 2021), which trains `W + (α/r)·A·B`."""

import keras
import tensorflow as tf

from t2t_keras.config import TrainingConfig
from t2t_keras.data.batches import AnyShard
from t2t_keras.layers.linear import LowRankUpdate, low_rank_updates
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.models.checkpoint_files import LORA_A, LORA_B, LORA_ROWS
from t2t_keras.models.weights import kernel_shapes, named_weights
from t2t_keras.training.loss import CrossEntropy


class LoRA:
    """Trains an adapter beside each dense kernel, and leaves the model's own weights frozen.

    This class is an Objective. It also trains the embeddings of the last `new_tokens` tokens, which
    fine-tuning has added to the vocabulary and which would otherwise mean nothing.
    """

    def __init__(
        self, model: Transformer | LanguageModel, config: TrainingConfig, new_tokens: int = 0
    ) -> None:
        self._loss, self._frozen = CrossEntropy(model, config), named_weights(model)
        self._kernels, self._scale = kernel_shapes(self._frozen), config.lora_scale
        self._tables = [x for x in self._frozen if new_tokens and x.startswith("embedding/")]
        self.weights: dict[str, keras.Variable] = {}
        for name, (inputs, outputs) in self._kernels.items():
            # A is random and B is zero, so training starts from the original model.
            uniform = keras.initializers.RandomUniform(-(inputs**-0.5), inputs**-0.5)
            self.weights[LORA_A + name] = _variable(uniform, inputs, config.lora_rank)
            self.weights[LORA_B + name] = _variable("zeros", config.lora_rank, outputs)
        for name in self._tables:
            width = self._frozen[name].shape[1:]
            self.weights[LORA_ROWS + name] = _variable("zeros", new_tokens, *width)

    def __call__(self, shard: AnyShard, key: tf.Tensor) -> tf.Tensor:
        updates = [(self._frozen[name], self._update(name)) for name in self._kernels]
        tables = [(self._frozen[name], self._with_new_rows(name)) for name in self._tables]
        with low_rank_updates(updates), keras.StatelessScope(tables, initialize_variables=False):
            return self._loss(shard, key)

    def _update(self, name: str) -> LowRankUpdate:
        a, b = (self.weights[factor + name].value for factor in (LORA_A, LORA_B))
        return LowRankUpdate(tf.convert_to_tensor(a), self._scale * b)

    def _with_new_rows(self, name: str) -> tf.Tensor:
        table, rows = self._frozen[name].value, self.weights[LORA_ROWS + name].value
        new_ids = tf.range(table.shape[0] - rows.shape[0], table.shape[0])
        return tf.tensor_scatter_nd_add(table, new_ids[:, None], rows)


def _variable(initializer: object, *shape: int | None) -> keras.Variable:
    return keras.Variable(initializer, shape, dtype="float32", autocast=False)
