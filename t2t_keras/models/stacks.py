"""Implements the encoder and decoder stacks of the paper's figure 1, over embedded tokens."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import keras
from keras import ops

from t2t_keras.config import ModelConfig
from t2t_keras.errors import UserError
from t2t_keras.layers import DecoderBlock, Dropout, EncoderBlock
from t2t_keras.layers.base import Configured, Shape, Tensor, serializable, xla_ops
from t2t_keras.layers.cache import BlockCache, KeyValues, empty_cache, write_cache
from t2t_keras.layers.dropout import fold_in
from t2t_keras.layers.layouts import WHOLE, Layout, LocalAttention, TimeMajor
from t2t_keras.layers.linear import Linear
from t2t_keras.layers.masks import padding_bias, same_segment, visibility_bias
from t2t_keras.layers.norm import norm_of
from t2t_keras.layers.positions import positions_of


class Segments(NamedTuple):
    """Gives each token of a packed row the number of its sentence pair, or 0 for padding."""

    source: Tensor  # [B, S]
    target: Tensor  # [B, T]


def _whole_rows() -> Layout:
    return TimeMajor() if xla_ops() else WHOLE


class _Stack(Configured, keras.Model):
    """Applies positions, any embedding norm and dropout, the blocks, and pre-norm's final norm."""

    _masked: bool  # Whether a position sees only itself and those before it.

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        dtype = self.dtype_policy
        self.positions = positions_of(self.config, self._masked, dtype=dtype, name="positions")
        self.dropout = Dropout(self.config.dropout, dtype=dtype, name="dropout")
        self.norm = self._norm_if(self.config.norm == "pre", name="norm")
        self.embedding_norm = self._norm_if(self.config.embedding_norm, name="embedding_norm")

    def build(self, input_shape: Shape) -> None:
        for layer in (*self.blocks, self.norm, self.positions, self.embedding_norm):
            layer.build(self.activation_shape)

    def _norm_if(self, is_wanted: bool, name: str) -> keras.layers.Layer:
        options = {"dtype": self.dtype_policy, "name": name}
        return norm_of(self.config, **options) if is_wanted else keras.layers.Identity(**options)

    def _blocks(self, kind: type[Configured], count: int) -> list[Any]:
        return [kind(self.config, dtype=self.dtype_policy, name=f"block_{n}") for n in range(count)]

    def _prepare(
        self,
        x: Tensor,
        mask: Tensor | None,
        segments: Tensor | None,
        key: Tensor | None,
        training: bool,
    ) -> tuple[Tensor, Layout, Tensor]:
        """Returns the first block's input, and the layout and the bias of self-attention."""
        if segments is None:
            self._check_length(x.shape[1])
            layout, bias = self._layout_and_bias(x, mask)
            x = self.positions.added_to(x, ops.arange(ops.shape(x)[1], dtype="int32"))
        else:
            x, layout, bias = self._prepare_packed(x, segments)
        x = self.embedding_norm(layout.arranged(x))
        # Folded as often as the blocks' keys are, which keeps it apart from all of them.
        x = self.dropout(x, key=fold_in(fold_in(key, 0), 0), training=training)
        return x, layout, bias

    def _check_length(self, length: int | None) -> None:
        if self.config.positions == "learned" and (length or 0) > self.config.max_length:
            raise UserError(
                f"{length} tokens are over the {self.config.max_length} learned positions; "
                "shorten the input, or train with a larger model.max_length or with sinusoids"
            )

    def _prepare_packed(self, x: Tensor, segments: Tensor) -> tuple[Tensor, Layout, Tensor]:
        """Does `_prepare`'s work for packed rows, before dropout.

        Each sentence attends only to itself, and counts its positions from 0.
        """
        distances = WHOLE.distances(ops.shape(x)[1])
        together = same_segment(segments, segments)
        earlier = ops.sum(ops.cast(ops.logical_and(together, distances < 0), "int32"), axis=2)
        positions, layout = ops.where(segments > 0, earlier, 0), _whole_rows()
        visible = ops.logical_and(together, distances <= 0) if self._masked else together
        bias = self._bias(ops.cast(visible, "float32"), distances)
        one_row = ops.reshape(x, (1, -1, x.shape[-1]))
        one_row = self.positions.added_to(one_row, ops.reshape(positions, (-1,)))
        layout = self._placing(layout, ops.reshape(layout.arranged(positions), (-1,)))
        return ops.reshape(one_row, ops.shape(x)), layout, bias

    def _layout_and_bias(self, x: Tensor, mask: Tensor | None) -> tuple[Layout, Tensor]:
        """Returns how self-attention groups `x`, and the bias that hides what it may not see."""
        radius = self.config.attention_radius
        layout = LocalAttention(x, radius, self._masked) if radius else _whole_rows()
        distances = layout.distances(ops.shape(x)[1])
        visible = ops.cast(distances <= 0, "float32") if self._masked else 1.0
        if mask is not None or radius:  # A neighbourhood's keys run over both ends of a sentence.
            real = ops.ones(ops.shape(x)[:2]) if mask is None else ops.cast(mask, "float32")
            near = layout.keys(ops.reshape(layout.arranged(real), (-1, 1, 1)), layout.arranged(x))
            visible *= ops.reshape(near, (-1, 1, ops.shape(near)[2]))
        positions = ops.tile(ops.arange(ops.shape(x)[1], dtype="int32")[None], [ops.shape(x)[0], 1])
        return self._placing(layout, ops.reshape(layout.arranged(positions), (-1,))), self._bias(
            visible, distances
        )

    def _placing(self, layout: Layout, positions: Tensor) -> Layout:
        return layout.placing(lambda heads: self.positions.applied_to_heads(heads, positions))

    def _bias(self, visible: Tensor, distances: Tensor) -> Tensor:
        if radius := self.config.attention_radius:
            visible *= ops.cast(ops.abs(distances) <= radius, "float32")
        bias = visibility_bias(visible, self.compute_dtype)
        return self.positions.added_to_bias(bias, distances)


@serializable
class Encoder(_Stack):
    """Encodes an embedded source [B, S, D] as memory [B, S, D].

    The `source_mask` [B, S] is true at real tokens.
    """

    _masked = False

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.blocks = self._blocks(EncoderBlock, self.config.encoder_layers)

    def call(
        self,
        x: Tensor,
        source_mask: Tensor,
        key: Tensor | None = None,
        training: bool = False,
        segments: Segments | None = None,
    ) -> Tensor:
        x, layout, bias = self._prepare(x, source_mask, segments and segments.source, key, training)
        for n, block in enumerate(self.blocks, start=1):
            x = block(x, bias, key=fold_in(key, n), training=training, layout=layout)
        return layout.arranged(self.norm(x))


class DecoderState(NamedTuple):
    """Holds the decoder's KV cache between steps. Every tensor has one row for each sentence."""

    memory: tuple[KeyValues, ...]  # For each block, the encoder's output, projected once.
    memory_bias: Tensor
    past: tuple[KeyValues, ...]  # For each block, all beams' tokens since the last `settle`.
    settled: tuple[KeyValues, ...] = ()  # Earlier tokens, which a step reads without copying.

    def settle(self, keep: Callable[[Tensor], Tensor]) -> Self:
        """Moves the whole KV cache into `settled`, applying `keep` to each [B, H, L, d] tensor."""
        whole = map(write_cache, self.settled, self.past) if self.settled else self.past
        settled = tuple(KeyValues(*map(keep, each)) for each in whole)
        return self._replace(settled=settled, past=(empty_cache(like=settled[0]),) * len(settled))


@serializable
class Decoder(_Stack):
    """Decodes an embedded target [B, T, D] to features [B, T, D].

    The decoder attends to `memory` [B, S, D] under `source_mask` [B, S]. With `encoder_layers=0` it
    belongs to a language model, and takes the target alone.
    """

    _masked = True

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(ModelConfig.model_validate(config).for_decoder, **kwargs)
        self.blocks = self._blocks(DecoderBlock, self.config.decoder_layers)

    def call(
        self,
        x: Tensor,
        memory: Tensor | None = None,
        source_mask: Tensor | None = None,
        key: Tensor | None = None,
        training: bool = False,
        segments: Segments | None = None,
    ) -> Tensor:
        return self.prefill(x, memory, source_mask, key, training, segments)[0]

    def prefill(
        self,
        x: Tensor,
        memory: Tensor | None = None,
        source_mask: Tensor | None = None,
        key: Tensor | None = None,
        training: bool = False,
        segments: Segments | None = None,
    ) -> tuple[Tensor, tuple[KeyValues, ...]]:
        """Runs all positions at once, and returns the output and each block's KV cache."""
        x, layout, bias = self._prepare(x, None, segments and segments.target, key, training)
        if segments:
            visible = same_segment(segments.target, segments.source)
            memory_bias = visibility_bias(visible, self.compute_dtype)
        else:
            memory_bias = None if memory is None else padding_bias(source_mask, self.compute_dtype)
        past, over_memory = [], layout.over_memory()
        memory = None if memory is None else over_memory.arranged(memory)
        for n, block in enumerate(self.blocks, start=1):
            source = (
                None
                if memory is None
                else block.cross_attention.project_memory(memory, over_memory)
            )
            x, seen = block(
                x, bias, source, memory_bias, key=fold_in(key, n), training=training, layout=layout
            )
            past.append(KeyValues(*map(layout.restored_keys, seen)))
        return layout.arranged(self.norm(x)), tuple(past)

    def start(self, memory: Tensor, source_mask: Tensor) -> DecoderState:
        """Projects `memory` for cross-attention, and returns the state before the first step."""
        projected = tuple(block.cross_attention.project_memory(memory) for block in self.blocks)
        nothing = empty_cache(like=projected[0])
        memory_bias = padding_bias(source_mask, self.compute_dtype)
        return DecoderState(projected, memory_bias, past=(nothing,) * len(self.blocks))

    def fused_projections(self) -> list[Linear]:
        return [block.self_attention.fused_projection() for block in self.blocks]

    def step(
        self,
        x: Tensor,
        position: Tensor,
        ancestry: Tensor,
        state: DecoderState,
        fused: Sequence[Linear],
        layout: Layout = WHOLE,
    ) -> tuple[Tensor, DecoderState]:
        """Decodes each beam's newest token `x` [B, K, D], and returns its output and the new state.

        A sentence's beams stand where its positions do in `call`. They share one memory and one
        KV cache, which is never reordered: `ancestry` [B, K, L] marks each beam's tokens in it.
        """
        ancestry = ops.cast(ancestry, "float32")
        distances = ops.cumsum(ancestry, axis=2) - ops.sum(ancestry, axis=2, keepdims=True)
        bias = self._bias(ancestry, distances)
        x = self.embedding_norm(self.positions.added_to(x, position))
        layout = self._placing(layout, ops.reshape(position, (1,)))
        # This makes a copy that no optimiser removes. oneDNN fuses the bias into a product, and
        # then reads the first output of the bias's op, which for a loop variable is the wrong one.
        memory_bias = ops.minimum(state.memory_bias, 0) if state.memory else None
        present = []
        for n, block in enumerate(self.blocks):
            settled = state.settled[n] if state.settled else None
            cache = BlockCache(state.past[n], settled, fused[n])
            source = state.memory[n] if state.memory else None
            x, seen = block(x, bias, source, memory_bias, layout=layout, cache=cache)
            present.append(seen)
        return self.norm(x), state._replace(past=tuple(present))

    def step_in_place(
        self, x: Tensor, positions: Tensor, depths: Tensor, state: DecoderState, layout: Layout
    ) -> tuple[Tensor, list[KeyValues]]:
        """Decodes tokens `x` [N, D] at `positions` [N], and returns the keys and values to cache.

        The cache, `state.past`, has L slots in any order, and is only read. `depths` [B, K, 1 + L]
        counts from 1 the position of each beam's own token, and then of its token in each slot.
        """
        bias = self._bias(ops.cast(depths > 0, "float32"), depths - depths[:, :, :1])
        x = self.positions.added_to(ops.reshape(x, (1, -1, x.shape[1])), positions)
        x = self.embedding_norm(ops.reshape(x, (-1, x.shape[2])))
        layout, new = self._placing(layout, positions), []
        for block, memory, past in zip(self.blocks, state.memory, state.past, strict=True):
            cache = BlockCache(in_place=past)
            x, own = block(x, bias, memory, state.memory_bias, layout=layout, cache=cache)
            new.append(own)
        return self.norm(x), new
