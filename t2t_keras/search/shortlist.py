"""A cheaper output layer: a draft of low rank picks the likely tokens, which alone get their true
logits. It weighs the whole vocabulary at every step, so rare names and numbers can still win."""

import dataclasses

import tensorflow as tf

from t2t_keras.search.state import Candidates
from t2t_keras.search.top_k import top_k

SHORTLISTED = 32


@dataclasses.dataclass(frozen=True)
class Shortlist:
    table: tf.Tensor  # [V, D]: the true logits are x·tableᵀ + bias.
    bias: tf.Tensor | None
    basis: tf.Tensor  # [D, R]: the draft is x·basis·draft_table + draft_bias.
    draft_table: tf.Tensor  # [R, V]
    draft_bias: tf.Tensor
    shortfall: float  # The other tokens' true probability over their draft's, which is too flat.

    def inlined(self) -> "Shortlist":
        """With arrays, which become constants where they are used. TFLite's converter leaves a
        tensor that enters an IF as an input there, which is then neither rounded nor packed."""
        names = "basis", "draft_table", "draft_bias"
        return dataclasses.replace(self, **{name: getattr(self, name).numpy() for name in names})

    def __call__(self, features: tf.Tensor) -> Candidates:
        """The SHORTLISTED likely tokens for each of `features` [N, D]."""
        width = self.table.shape[1]
        x = tf.cast(features, tf.float32)
        draft = x @ self.basis @ self.draft_table + self.draft_bias
        guesses, tokens = top_k(tf.nn.softmax(draft), SHORTLISTED)
        rows = tf.cast(tf.gather(self.table, tf.reshape(tokens, [-1])), tf.float32)
        logits = tf.reduce_sum(tf.reshape(rows, [-1, SHORTLISTED, width]) * tf.expand_dims(x, 1), 2)
        if self.bias is not None:
            logits += tf.cast(tf.gather(self.bias, tokens), tf.float32)
        # All other tokens enter the softmax as one, with the sum of their drafts.
        share = tf.maximum(1 - tf.reduce_sum(guesses, axis=1, keepdims=True), 1e-9)
        others = tf.reduce_max(draft, axis=1, keepdims=True) + tf.math.log(
            self.shortfall * share / guesses[:, :1]
        )
        probs = tf.nn.softmax(tf.concat([logits, others], axis=1))
        return Candidates(probs[:, :SHORTLISTED], tokens)
