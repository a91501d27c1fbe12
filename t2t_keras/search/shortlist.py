"""Implements a vocabulary shortlist, which makes the output layer cheaper.

A low-rank draft of the output layer picks the likely tokens, and only those get their true logits.
The draft scores the whole vocabulary at every step, so rare names and numbers can still win.
"""

import dataclasses

import tensorflow as tf

from t2t_keras.search.state import Candidates
from t2t_keras.search.top_k import top_k

SHORTLIST_SIZE = 32


@dataclasses.dataclass(frozen=True)
class Shortlist:
    """Replaces the output layer with a low-rank draft, and exact logits for the draft's best."""

    table: tf.Tensor  # [V, D]: the true logits are x·tableᵀ + bias.
    bias: tf.Tensor | None
    basis: tf.Tensor  # [D, R]: the draft is x·basis·draft_table + draft_bias.
    draft_table: tf.Tensor  # [R, V]
    draft_bias: tf.Tensor
    # The ratio of true to draft probability outside the shortlist, since the draft is too flat.
    shortfall: float

    def inlined(self) -> "Shortlist":
        """Returns a copy whose draft is NumPy arrays, which become constants where they are used.

        TFLite's converter treats a tensor that enters an IF op as an input, and then the tensor is
        neither quantised nor packed.
        """
        names = "basis", "draft_table", "draft_bias"
        return dataclasses.replace(self, **{name: getattr(self, name).numpy() for name in names})

    def __call__(self, features: tf.Tensor) -> Candidates:
        """Returns the shortlisted tokens and their probabilities for `features` [N, D]."""
        width = self.table.shape[1]
        x = tf.cast(features, tf.float32)
        draft = x @ self.basis @ self.draft_table + self.draft_bias
        guesses, tokens = top_k(tf.nn.softmax(draft), SHORTLIST_SIZE)
        # After a gather from the variable itself, TensorFlow would copy the table at every read.
        table = tf.convert_to_tensor(self.table)
        rows = tf.cast(tf.gather(table, tf.reshape(tokens, [-1])), tf.float32)
        rows = tf.reshape(rows, [-1, SHORTLIST_SIZE, width])
        logits = tf.reduce_sum(rows * tf.expand_dims(x, 1), 2)
        if self.bias is not None:
            logits += tf.cast(tf.gather(tf.convert_to_tensor(self.bias), tokens), tf.float32)
        # All other tokens enter the softmax as one, with the sum of their drafts.
        share = tf.maximum(1 - tf.reduce_sum(guesses, axis=1, keepdims=True), 1e-9)
        others = tf.reduce_max(draft, axis=1, keepdims=True) + tf.math.log(
            self.shortfall * share / guesses[:, :1]
        )
        probs = tf.nn.softmax(tf.concat([logits, others], axis=1))
        return Candidates(probs[:, :SHORTLIST_SIZE], tokens)
