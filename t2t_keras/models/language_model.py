"""Implements a decoder-only language model, as in GPT (Radford et al., 2018, equation 2)."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from t2t_keras.config import ModelConfig
from t2t_keras.errors import UserError
from t2t_keras.layers.base import Configured, Tensor, serializable
from t2t_keras.layers.cache import KeyValues
from t2t_keras.layers.dropout import fold_in
from t2t_keras.layers.embedding import embedding_of
from t2t_keras.layers.linear import Linear
from t2t_keras.models.stacks import Decoder, DecoderState

Past = tuple[KeyValues, ...]


@serializable
class LanguageModel(Configured, keras.Model):
    """Maps ids [B, T] to next-token logits [B, T, V], for softmax(Blocks(U·Wₑ + Wₚ)·Wₑᵀ)."""

    def __init__(self, config: ModelConfig, vocab_size: int, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        if not self.config.is_language_model:
            raise UserError("a language model has no encoder; set encoder_layers=0")
        dtype = self.dtype_policy
        self.embedding = embedding_of(self.config, vocab_size, dtype=dtype, name="embedding")
        self.decoder = Decoder(self.config, dtype=dtype, name="decoder")

    def build(self, input_shape: Any = None) -> None:
        self.embedding.build((None, None))
        self.decoder.build(self.activation_shape)

    def call(self, ids: Tensor, training: bool = False) -> Tensor:
        return self.embedding.logits(self.features(ids, training=training))

    def features(self, ids: Tensor, key: Tensor | None = None, training: bool = False) -> Tensor:
        """Returns the last block's output [B, T, D]. `key` decides the dropout masks."""
        return self.decoder(self.embedding(ids), key=fold_in(key, 1), training=training)

    def prefill(self, ids: Tensor) -> tuple[Tensor, Past]:
        """Reads a prompt [B, T], and returns its last features [B, 1, D] and the KV cache."""
        x, past = self.decoder.prefill(self.embedding(ids))
        return x[:, ops.shape(x)[1] - 1 :], past

    def decode_step(
        self, token: Tensor, position: Tensor, past: Past, fused: Sequence[Linear]
    ) -> tuple[Tensor, Past]:
        """Reads one more `token` [B, 1], and returns its features [B, 1, D] and the new cache."""
        if radius := self.config.attention_radius:
            first = ops.maximum(0, ops.shape(past[0].keys)[2] - radius)
            past = keras.tree.map_structure(lambda part: part[:, :, first:], past)
        everything = ops.ones((1, 1, ops.shape(past[0].keys)[2] + 1))
        state = DecoderState((), None, past)
        x, state = self.decoder.step(self.embedding(token), position, everything, state, fused)
        return x, state.past

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocab_size": self.embedding.vocab_size}
