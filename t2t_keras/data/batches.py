"""Pads pairs into arrays, and feeds them through `tf.data`."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from t2t_keras.data.plan import Plan
from t2t_keras.data.store import Store
from t2t_keras.data.windows import Windows
from t2t_keras.text.tokenizer import Tokenizer


class Shard(NamedTuple):
    """Padded pairs. A row that only fills up the shape has no true in its masks."""

    source_ids: Any  # [B, S]
    source_mask: Any
    target_ids: Any  # [B, T]: the start token, then every label but the last.
    labels: Any
    label_mask: Any


class Batch(NamedTuple):
    """One step's pairs, dealt out to every micro-batch of every replica."""

    shards: Shard  # Each array has the shards as an extra first axis.
    bucket: Any
    tokens: Any  # The labels of all shards together.


def pad_pairs(
    pairs: Sequence[tuple[Any, Any]],
    tokenizer: Tokenizer,
    rows: int | None = None,
    length: int | None = None,
) -> Shard:
    """`pairs` of ids, which end with the end token, in `rows` rows of `length` or as they need."""

    def padded(side: list[Any]) -> tuple[Any, Any]:
        sizes = np.zeros(rows or len(side), np.int32)
        sizes[: len(side)] = [len(ids) for ids in side]
        mask = np.arange(length or sizes.max()) < sizes[:, None]
        ids = np.full(mask.shape, tokenizer.pad_id, np.int32)
        ids[mask] = np.concatenate(side)
        return ids, mask

    source_ids, source_mask = padded([source for source, _ in pairs])
    labels, label_mask = padded([target for _, target in pairs])
    target_ids = np.insert(labels[:, :-1], 0, tokenizer.start_id, axis=1)
    return Shard(source_ids, source_mask, target_ids, labels, label_mask)


class Feed:
    """A plan's batches. With `fixed_shapes` all have one shape, which holds every bucket's."""

    def __init__(
        self,
        store: Store | Windows,
        plan: Plan | Windows,
        tokenizer: Tokenizer,
        shards: int,
        fixed_shapes: bool,
    ) -> None:
        self._store, self._plan, self._tokenizer, self.shards = store, plan, tokenizer, shards
        shapes = [(-(-bucket.rows // shards), bucket.length) for bucket in plan.buckets]
        self.bucket_shapes = shapes if fixed_shapes else None
        self._rows = max(rows for rows, _ in shapes) if fixed_shapes else None
        self._length = plan.buckets[-1].length if fixed_shapes else None
        shape = (shards, self._rows, self._length)
        ids, mask = tf.TensorSpec(shape, tf.int32), tf.TensorSpec(shape, tf.bool)
        number = tf.TensorSpec((), tf.int32)
        self.spec = Batch(Shard(ids, mask, ids, ids, mask), number, number)

    def batch(self, n: int) -> Batch:
        bucket, indices = self._plan.batch(n)
        rows = self._rows or -(-len(indices) // self.shards)
        pairs = [self._store[index] for index in indices]
        whole = pad_pairs(pairs, self._tokenizer, rows * self.shards, self._length)
        # Dealt like cards, so that every shard gets its share and the filler rows come last.
        shards = Shard(*(array.reshape(rows, self.shards, -1).swapaxes(0, 1) for array in whole))
        return Batch(shards, np.int32(bucket), whole.label_mask.sum(dtype=np.int32))

    def dataset(self, first: int) -> tf.data.Dataset:
        """The batches from number `first` on, made ahead of the steps that use them."""
        batches = tf.data.Dataset.from_generator(
            lambda: map(self.batch, itertools.count(first)), output_signature=self.spec
        )
        return batches.prefetch(16)
