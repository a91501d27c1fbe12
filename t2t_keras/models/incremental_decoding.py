"""Wraps the decoder and its KV cache as the state that search advances, one token at a time."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self, TypeAlias

import tensorflow as tf

from t2t_keras.layers.attention import record_attention
from t2t_keras.layers.layouts import Layout
from t2t_keras.layers.linear import Linear
from t2t_keras.models.stacks import DecoderState
from t2t_keras.models.transformer import Transformer
from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.state import Candidates, select

OutputLayer: TypeAlias = Callable[[tf.Tensor], Candidates]  # It takes features [N, D].


def output_layer_of(model: Transformer) -> OutputLayer:
    """Returns the model's own output layer, which offers the whole vocabulary."""
    return lambda features: Candidates(tf.nn.softmax(model.embedding.logits(features)))


def squared_attention(heads: Sequence[tf.Tensor]) -> tf.Tensor:
    """Sums the squares of the blocks' cross-attention weights [B, H, K, S] to coverage [B, K, S].

    Squaring lets the heads that align outweigh the diffuse ones, with no choice of heads.
    """
    return tf.reduce_sum(tf.square(tf.cast(tf.concat(heads, 1), tf.float32)), axis=1)


class _LiveBeams(Layout):
    """Groups the tokens of the live beams by sentence, for attention during a decoding step.

    All blocks share two lists of indices, with which one gather also transposes the head axis.
    """

    def __init__(self, beams: ActiveBeams, heads: int) -> None:
        batch, width = tf.unstack(tf.shape(beams.newest))
        places = tf.range(batch * width * heads)
        self._to_groups = tf.transpose(beams.spread(tf.reshape(places, [-1, heads])), [0, 2, 1])
        grouped = tf.reshape(places, [batch, heads, width])
        self._to_flat = beams.packed(tf.transpose(grouped, [0, 2, 1]))

    def queries(self, flat: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(flat, [-1, flat.shape[-1]]), self._to_groups)

    def restored(self, grouped: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(grouped, [-1, grouped.shape[-1]]), self._to_flat)


@dataclasses.dataclass(frozen=True)
class _StepConstants:
    """Holds the values that are the same at every step, to keep them out of the loop variables."""

    model: Transformer
    fused: Sequence[Linear]
    output_layer: OutputLayer


class CachedDecoder(NamedTuple):
    """Decodes incrementally, with one KV cache that all of a sentence's beams append to.

    `ancestry` is 1 at the cached tokens that make up each beam. Search reorders only this mask, and
    never the cache.
    """

    constants: _StepConstants
    cache: DecoderState
    ancestry: tf.Tensor  # [B, K, L]

    @classmethod
    def start(
        cls,
        model: Transformer,
        source_ids: tf.Tensor,
        source_mask: tf.Tensor,
        output_layer: OutputLayer | None = None,
    ) -> Self:
        """Encodes the sources and returns the first state.

        If given, `output_layer` replaces the model's own output layer.
        """
        memory = model.encoder(model.embedding(source_ids), source_mask)
        batch = tf.shape(source_ids)[0]
        # Cache entry 0 is a dummy that belongs to no beam, since LiteRT cannot multiply empty
        # matrices.
        cache = model.decoder.start(memory, source_mask).settle(
            lambda x: tf.zeros([batch, x.shape[1], 1, x.shape[3]], x.dtype)
        )
        fused = model.decoder.fused_projections()
        constants = _StepConstants(model, fused, output_layer or output_layer_of(model))
        return cls(constants, cache, tf.zeros([batch, 1, 1]))

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        """Runs one decoding step, and returns the next-token candidates and the new state."""
        model, (batch, width) = self.constants.model, tf.unstack(tf.shape(beams.newest))
        own_token = tf.tile(tf.expand_dims(tf.one_hot(tf.range(width), width), 0), [batch, 1, 1])
        ancestry = tf.concat([self.ancestry, own_token], axis=2)
        x = model.embedding(beams.packed(beams.newest))
        layout = _LiveBeams(beams, model.decoder.config.heads)
        with record_attention(block.cross_attention for block in model.decoder.blocks) as heads:
            x, cache = model.decoder.step(
                x, beams.position, ancestry, self.cache, self.constants.fused, layout
            )
        candidates = self.constants.output_layer(x)._replace(attention=squared_attention(heads))
        return candidates, self._replace(cache=cache, ancestry=ancestry)

    def reordered(self, parents: tf.Tensor) -> Self:
        """Returns the state in which each beam continues the beam that `parents` names."""
        return self._replace(ancestry=select(self.ancestry, parents, axis=1))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        """Keeps only the sentences in `rows`, and drops cached tokens that no live beam uses.

        The kept tokens stay in order, and unused ones pad the rows to an equal length.
        """
        cache, ancestry = select((self.cache, self.ancestry), rows)
        of_live_beams = ancestry * tf.expand_dims(tf.cast(alive, tf.float32), 2)
        needed = tf.cast(tf.reduce_max(of_live_beams, axis=1), tf.int32)
        count = tf.maximum(1, tf.reduce_max(tf.reduce_sum(needed, axis=1)))
        kept = tf.math.top_k(needed * tf.range(tf.shape(needed)[1], 0, -1), count).indices

        def keep(tensor: tf.Tensor) -> tf.Tensor:
            return tf.gather(tensor, kept, axis=2, batch_dims=1)

        return self._replace(cache=cache.settle(keep), ancestry=keep(ancestry))
