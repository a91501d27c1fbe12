"""Implements positional encoding (section 3.5 of the paper) and T5's relative positions."""

from typing import Any, cast

import keras
import numpy as np
from keras import ops

from t2t_keras.config import ModelConfig
from t2t_keras.layers.base import Shape, Tensor, serializable
from t2t_keras.layers.registering import custom_class

FAIRSEQ_OFFSET = 2


class Positions(keras.layers.Layer):
    """Encodes token positions for a stack. A subclass overrides any of the three hooks below."""

    @classmethod
    def of(cls, config: ModelConfig, **options: Any) -> "Positions":
        """Creates the layer for a stack. A registered subclass overrides this to read `config`."""
        return cls(**options)

    def added_to(self, x: Tensor, positions: Tensor) -> Tensor:
        """Adds positional encodings to embeddings `x` [B, L, D] at `positions` [L].

        During search, `x` is [N, D] and all of its rows are at one position.
        """
        return x

    def added_to_bias(self, bias: Tensor, distances: Tensor) -> Tensor:
        """Adds a relative position bias to self-attention's `bias` [B, 1, Q, L].

        The `distances` [B, Q, L] say how far each key comes after each query.
        """
        return bias

    def applied_to_heads(self, heads: Tensor, positions: Tensor) -> Tensor:
        """Transforms self-attention's queries or keys [N, H, d], as rotary embeddings do.

        The `positions` are [N], or [1] if all rows are at one position.
        """
        return heads


class _Encoding(Positions):
    def added_to(self, x: Tensor, positions: Tensor) -> Tensor:
        return x + self(positions)


@serializable
class Sinusoids(_Encoding):
    """Maps positions [...] to sinusoidal encodings [..., D].

    Dimensions 2i and 2i + 1 hold the sine and the cosine of pos/10000^(2i/D). With `halves`, as in
    Marian, the sines come first and then the cosines.
    """

    def __init__(self, d_model: int, halves: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.d_model, self.halves = d_model, halves
        self.built = True

    def call(self, positions: Tensor) -> Tensor:
        dimensions = np.arange(self.d_model)
        if self.halves:
            dimensions = np.concatenate([dimensions[::2], dimensions[1::2]])
        frequencies = (10_000.0 ** -self._exponents(dimensions // 2)).astype("float32")
        angles = ops.expand_dims(ops.cast(positions, "float32"), -1) * frequencies
        encoding = ops.where(dimensions % 2 == 0, ops.sin(angles), ops.cos(angles))
        return ops.cast(encoding, self.compute_dtype)

    def _exponents(self, i: Any) -> Any:
        return 2 * i / self.d_model

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.d_model)


@serializable
class FairseqSinusoids(Sinusoids):
    """Computes fairseq's sinusoids, whose last wavelength is exactly 10000·2π.

    Positions have an offset of 2, since fairseq counts them from after its padding id.
    """

    def __init__(self, d_model: int, halves: bool = True, **kwargs: Any) -> None:
        super().__init__(d_model, halves, **kwargs)

    def call(self, positions: Tensor) -> Tensor:
        return super().call(positions + FAIRSEQ_OFFSET)

    def _exponents(self, i: Any) -> Any:
        return i / max(1, self.d_model // 2 - 1)


@serializable
class LearnedPositions(_Encoding):
    """Looks up positions [...], each below `max_length`, in a learned table Wₚ, giving [..., D]."""

    def __init__(self, max_length: int, d_model: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_length, self.d_model = max_length, d_model

    def build(self, input_shape: Shape) -> None:
        self.table = self.add_weight(
            shape=(self.max_length, self.d_model),
            initializer=keras.initializers.RandomNormal(stddev=self.d_model**-0.5),
            name="table",
        )

    def call(self, positions: Tensor) -> Tensor:
        return ops.take(self.table, ops.cast(positions, "int32"), axis=0)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.d_model)


@serializable
class RelativePositions(Positions):
    """Maps distances [B, Q, L] to each head's learned bias [B, H, Q, L] (Raffel et al., 2020).

    Near distances have a bucket each, and far ones share buckets of logarithmic width.
    """

    def __init__(self, heads: int, buckets: int, farthest: int, masked: bool, **kwargs: Any):
        super().__init__(**kwargs)
        self.heads, self.buckets, self.farthest, self.masked = heads, buckets, farthest, masked

    def build(self, input_shape: Shape) -> None:
        self.table = self.add_weight(
            shape=(self.buckets, self.heads), initializer="zeros", name="table"
        )

    def call(self, distances: Tensor) -> Tensor:
        by_distance = ops.take(self.table, self._bucket_of_each_distance(), axis=0)
        places = ops.clip(ops.cast(distances, "int32"), -self.farthest, self.farthest)
        return ops.transpose(ops.take(by_distance, places + self.farthest, axis=0), (0, 3, 1, 2))

    def _bucket_of_each_distance(self) -> Any:
        distances = np.arange(-self.farthest, self.farthest + 1)
        side = self.buckets if self.masked else self.buckets // 2
        gaps, exact = np.maximum(-distances, 0) if self.masked else np.abs(distances), side // 2
        share = np.log(np.maximum(gaps, exact) / exact) / np.log(self.farthest / exact)
        far = np.minimum(exact + np.floor(share * (side - exact) + 1e-6), side - 1)
        ahead = (distances > 0) & (not self.masked)
        return (np.where(gaps < exact, gaps, far) + side * ahead).astype("int32")

    def added_to_bias(self, bias: Tensor, distances: Tensor) -> Tensor:
        return bias + self(distances)


def positions_of(config: ModelConfig, masked: bool, **options: Any) -> Positions:
    if own := custom_class(config, "positions", Positions):
        return cast(Positions, own.of(config, **options))
    if config.positions == "learned":
        return LearnedPositions(config.max_length, config.d_model, **options)
    if config.positions == "relative":
        return RelativePositions(
            config.heads, config.relative_buckets, config.relative_distance, masked, **options
        )
    if config.positions == "fairseq_sinusoids":
        return FairseqSinusoids(config.d_model, **options)
    return Sinusoids(config.d_model, halves=config.positions == "sinusoid_halves", **options)
