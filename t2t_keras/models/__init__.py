"""The Encoder, the Decoder and the Transformer that joins them, as Keras models."""

from t2t_keras.models.stacks import Decoder, Encoder
from t2t_keras.models.transformer import Transformer

__all__ = ["Decoder", "Encoder", "Transformer"]
