"""A Transformer's decoder, with its cache, as the state that search drives."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self, TypeAlias

import tensorflow as tf

from t2t_keras.layers.layouts import LiveBeams
from t2t_keras.layers.linear import Linear
from t2t_keras.models.stacks import DecoderState
from t2t_keras.models.transformer import Transformer
from t2t_keras.search.frontier import Frontier
from t2t_keras.search.state import Candidates, select

OutputLayer: TypeAlias = Callable[[tf.Tensor], Candidates]  # It takes features [1, N, D].


@dataclasses.dataclass(frozen=True)
class _Network:
    """What is the same at every step, and so stays out of the loop's variables."""

    model: Transformer
    fused: Sequence[Linear]
    output_layer: OutputLayer


class CachedDecoder(NamedTuple):
    """A sentence's beams share one cache, to which each appends its tokens.

    `ancestry` is 1 at the cached tokens that make up each beam, so only it is ever reordered.
    """

    network: _Network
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
        """Encodes the sources. `output_layer` takes the place of the model's own."""

        def whole_vocabulary(features: tf.Tensor) -> Candidates:
            logits = model.embedding.logits(features)
            return Candidates(tf.nn.softmax(tf.reshape(logits, [-1, logits.shape[-1]])))

        memory = model.encoder(model.embedding(source_ids), source_mask)
        batch = tf.shape(source_ids)[0]
        # Token 0 is a blank of no beam, since LiteRT cannot multiply empty matrices.
        cache = model.decoder.start(memory, source_mask).swept(
            lambda x: tf.zeros([batch, x.shape[1], 1, x.shape[3]], x.dtype)
        )
        fused = model.decoder.fused_projections()
        network = _Network(model, fused, output_layer or whole_vocabulary)
        return cls(network, cache, tf.zeros([batch, 1, 1]))

    def candidates(self, beams: Frontier) -> tuple[Candidates, Self]:
        model, (batch, width) = self.network.model, tf.unstack(tf.shape(beams.newest))
        own_token = tf.tile(tf.expand_dims(tf.one_hot(tf.range(width), width), 0), [batch, 1, 1])
        ancestry = tf.concat([self.ancestry, own_token], axis=2)
        x = model.embedding(tf.expand_dims(beams.packed(beams.newest), 0))
        x, cache = model.decoder.step(
            x, beams.position, ancestry, self.cache, self.network.fused, LiveBeams(beams)
        )
        return self.network.output_layer(x), self._replace(cache=cache, ancestry=ancestry)

    def reordered(self, parents: tf.Tensor) -> Self:
        return self._replace(ancestry=select(self.ancestry, parents, axis=1))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        """Keeps the live beams' tokens, in their order, and as many others as even the rows up."""
        cache, ancestry = select((self.cache, self.ancestry), rows)
        of_live_beams = ancestry * tf.expand_dims(tf.cast(alive, tf.float32), 2)
        needed = tf.cast(tf.reduce_max(of_live_beams, axis=1), tf.int32)
        count = tf.maximum(1, tf.reduce_max(tf.reduce_sum(needed, axis=1)))
        kept = tf.math.top_k(needed * tf.range(tf.shape(needed)[1], 0, -1), count).indices

        def keep(tensor: tf.Tensor) -> tf.Tensor:
            return tf.gather(tensor, kept, axis=2, batch_dims=1)

        return self._replace(cache=cache.swept(keep), ancestry=keep(ancestry))
