"""Keeps a language model's outlier features out of its int8 output layer (Dettmers et al., 2022).

A few of GPT-2's last features are hundreds of times as large as the rest. In int8 they would set
the scale of all the features, and magnify the rounding of their own weights.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from t2t_keras.export.quantization import WIDEST_FLOAT_MATRIX
from t2t_keras.layers.linear import as_rows
from t2t_keras.models.directory import Trained
from t2t_keras.models.scoring import score_targets
from t2t_keras.text.inputs import SAMPLES


def output_layer_with_outliers_apart(trained: Trained) -> Callable[[tf.Tensor], tf.Tensor]:
    """Returns the map from features [1, T, D] to logits [1, T, V], as the sum of two products.

    The largest features on a sample text get the second product, which is too narrow to quantise.
    """
    config, tokenizer, model = trained
    ids = tokenizer.target.encode([" ".join(SAMPLES)])[0][: config.model.max_length]
    sizes = np.abs(score_targets(trained, tf.constant([ids])).features[0]).max(axis=0)
    outliers = np.argsort(-sizes)[:WIDEST_FLOAT_MATRIX].astype(np.int32)
    is_outlier = np.isin(np.arange(len(sizes)), outliers)
    columns = model.embedding.output_projection()[0].numpy()[:, outliers].T

    def logits(features: tf.Tensor) -> tf.Tensor:
        x = as_rows(features, len(sizes))
        # The converter would fold a product with a mask into the table, and leave x as it was.
        ordinary = model.embedding.logits(tf.where(is_outlier, 0.0, x))
        return tf.expand_dims(ordinary + tf.gather(x, outliers, axis=1) @ columns, 0)

    return logits
