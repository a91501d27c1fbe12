"""Finds every key of a table that starts at each byte."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from t2t_keras.text.lite.vectors import alike, joined, lookup, loop, places, vector

_DEAD, _ROOT, _PAST_THE_END = 0, 1, 256
_LONGEST_CHARACTER = 4


class Trie(NamedTuple):
    """The states' sparse rows share one array, each from its own base (Tarjan and Yao, 1979)."""

    bases: Any
    labels: Any  # Each slot's byte. No two rows have one base, so it tells whose the slot is.
    targets: Any  # Each slot's next state.
    values: Any  # Each state's, or -1.

    @classmethod
    def of(cls, table: Mapping[bytes, int]) -> Self:
        edges: list[dict[int, int]] = [{}, {}]
        values = [-1, -1]
        for key, value in table.items():
            state = _ROOT
            for byte in key:
                state = edges[state].setdefault(byte, len(edges))
                if state == len(edges):
                    edges.append({})
                    values.append(-1)
            values[state] = value
        return cls.packed(edges, values)

    @classmethod
    def of_darts(cls, content: bytes) -> Self:
        """From the double array of darts-clone, which SentencePiece keeps its normalisation in."""
        units = np.frombuffer(content, "<u4").astype(int)
        bases = np.arange(len(units)) ^ (units >> 10 << ((units >> 9 & 1) * 8))
        labels, has_value = units & (1 << 31 | 255), units >> 8 & 1
        children: dict[int, list[int]] = {}
        for unit in np.flatnonzero((labels > 0) & (labels < 256)).tolist():
            children.setdefault(unit ^ labels[unit], []).append(unit)
        edges: list[dict[int, int]] = [{}]
        waiting, states, values = [0], {bases[0]: _ROOT}, [-1]
        for unit in waiting:  # It grows as it is read.
            own = children.get(bases[unit], [])
            for child in own:
                if bases[child] not in states:
                    states[bases[child]] = len(states) + 1
                    waiting.append(child)
            edges.append({int(labels[child]): states[bases[child]] for child in own})
            values.append(units[bases[unit]] % (1 << 31) if has_value[unit] else -1)
        return cls.packed(edges, values)

    @classmethod
    def packed(cls, edges: Sequence[Mapping[int, int]], values: Sequence[int]) -> Self:
        bases, taken, slots = [0] * len(edges), {0}, dict[int, tuple[int, int]]()
        free = dict[tuple[int, ...], int]()  # A row cannot fit before the last of its shape did.
        for state in sorted(range(len(edges)), key=lambda state: -len(edges[state])):
            if shape := tuple(sorted(edges[state])):
                nearly_full = len(slots) - 2 * _PAST_THE_END if shape[1:] else 0
                base = max(free.get(shape, 0), nearly_full)
                while base in taken or any(base + byte in slots for byte in shape):
                    base += 1
                bases[state] = free[shape] = base
                taken.add(base)
                slots.update((base + byte, (byte, to)) for byte, to in edges[state].items())
        size = max(bases) + _PAST_THE_END + 1
        labels, targets = np.array([slots.get(slot, (0, _DEAD)) for slot in range(size)]).T
        return cls(np.array(bases), labels, targets, np.array(values))

    def prefixes(self, data: tf.Tensor) -> tf.Tensor:
        """[lengths from 1, bytes and one more]: the value of each key that is there, or -1."""
        data, last = joined(data, [_PAST_THE_END]), tf.size(data)

        def step(length: tf.Tensor, states: tf.Tensor, found: tf.Tensor) -> Any:
            following = tf.gather(data, tf.minimum(at + length, last))
            slots = lookup(self.bases, states) + following
            is_own = tf.equal(lookup(self.labels, slots), following)
            states = tf.where(is_own, lookup(self.targets, slots), _DEAD)
            return length + 1, states, joined(found, lookup(self.values, states))

        def goes_on(length: tf.Tensor, states: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
            return (length < _LONGEST_CHARACTER) | (tf.reduce_max(states) > _DEAD)

        at = places(data)
        length, _, found = loop(goes_on, step, 0, alike(at, _ROOT), vector([0]))
        return tf.reshape(found[1:], [length, last + 1])
