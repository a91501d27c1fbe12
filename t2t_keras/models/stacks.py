"""The two stacks of blocks: the halves of figure 1 of the paper. Both take embedded tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
from keras import ops

from t2t_keras.config import ModelConfig
from t2t_keras.layers import DecoderBlock, Dropout, EncoderBlock, Sinusoids
from t2t_keras.layers.base import Configured, Shape, Tensor, serializable
from t2t_keras.layers.cache import KeyValues, empty_cache
from t2t_keras.layers.dropout import fold
from t2t_keras.layers.linear import Linear
from t2t_keras.layers.masks import causal_bias, padding_bias, visibility_bias
from t2t_keras.layers.norm import LayerNorm


class _Stack(Configured, keras.Model):
    """Positions and dropout, then blocks, then the last norm that pre-norm blocks leave undone."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        dtype = self.dtype_policy
        self.positions = Sinusoids(self.config.d_model, dtype=dtype, name="positions")
        self.dropout = Dropout(self.config.dropout, dtype=dtype, name="dropout")
        last_norm = LayerNorm if self.config.norm == "pre" else keras.layers.Identity
        self.norm = last_norm(dtype=dtype, name="norm")

    def build(self, input_shape: Shape) -> None:
        for layer in (*self.blocks, self.norm):
            layer.build(self.activation_shape)

    def _blocks(self, kind: type[Configured], count: int) -> list[Any]:
        return [kind(self.config, dtype=self.dtype_policy, name=f"block_{n}") for n in range(count)]

    def _placed(self, x: Tensor, key: Tensor | None, training: bool) -> Tensor:
        x = x + self.positions(ops.arange(ops.shape(x)[1], dtype="int32"))
        # Folded as often as the blocks' keys are, which keeps it apart from all of them.
        return self.dropout(x, key=fold(fold(key, 0), 0), training=training)


@serializable
class Encoder(_Stack):
    """Embedded source [B, S, D] and its mask [B, S], true at real tokens, to memory [B, S, D]."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.blocks = self._blocks(EncoderBlock, self.config.encoder_layers)

    def call(
        self, x: Tensor, source_mask: Tensor, key: Tensor | None = None, training: bool = False
    ) -> Tensor:
        bias = padding_bias(source_mask, self.compute_dtype)
        x = self._placed(x, key, training)
        for n, block in enumerate(self.blocks, start=1):
            x = block(x, bias, key=fold(key, n), training=training)
        return self.norm(x)


class DecoderState(NamedTuple):
    """What the decoder carries from step to step. Every tensor has one row for each sentence."""

    memory: tuple[KeyValues, ...]  # For each block, the encoder's output, projected once.
    memory_bias: Tensor
    past: tuple[KeyValues, ...]  # For each block, every token of every beam so far.


@serializable
class Decoder(_Stack):
    """Embedded target [B, T, D], memory [B, S, D] and the source mask [B, S], to [B, T, D]."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.blocks = self._blocks(DecoderBlock, self.config.decoder_layers)

    def call(
        self,
        x: Tensor,
        memory: Tensor,
        source_mask: Tensor,
        key: Tensor | None = None,
        training: bool = False,
    ) -> Tensor:
        bias = causal_bias(ops.shape(x)[1], self.compute_dtype)
        memory_bias = padding_bias(source_mask, self.compute_dtype)
        x = self._placed(x, key, training)
        for n, block in enumerate(self.blocks, start=1):
            remembered = block.cross_attention.remember(memory)
            x, _ = block(x, bias, remembered, memory_bias, key=fold(key, n), training=training)
        return self.norm(x)

    def start(self, memory: Tensor, source_mask: Tensor) -> DecoderState:
        """The state before the first step."""
        remembered = tuple(block.cross_attention.remember(memory) for block in self.blocks)
        nothing = empty_cache(like=remembered[0])
        memory_bias = padding_bias(source_mask, self.compute_dtype)
        return DecoderState(remembered, memory_bias, past=(nothing,) * len(self.blocks))

    def fused_projections(self) -> list[Linear]:
        return [block.self_attention.fused_projection() for block in self.blocks]

    def step(
        self,
        x: Tensor,
        position: Tensor,
        ancestry: Tensor,
        state: DecoderState,
        fused: Sequence[Linear],
    ) -> tuple[Tensor, DecoderState]:
        """The output for the newest token of each beam, `x` [B, K, D], and the next state.

        A sentence's beams stand where its positions do in `call`. They share one memory and one
        cache, which is never reordered: `ancestry` [B, K, L] marks each beam's own tokens in it.
        """
        bias = visibility_bias(ancestry, self.compute_dtype)
        x = x + self.positions(position)
        present = []
        for n, block in enumerate(self.blocks):
            x, seen = block(
                x, bias, state.memory[n], state.memory_bias, past=state.past[n], fused=fused[n]
            )
            present.append(seen)
        return self.norm(x), state._replace(past=tuple(present))
