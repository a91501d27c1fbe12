"""The KV cache keeps its contents through resizes, in memory that no other process can write."""

import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from t2t_keras.translation.continuous.kv_cache import KVCache
from t2t_keras.translation.continuous.layout import DecoderShape, ProgramLayout

LAYOUT = ProgramLayout([DecoderShape(2, 3, 5, 7, 8), DecoderShape(1, 2, 4, 4, 8)], {}, [], None)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 9), st.integers(0, 6)), max_size=8))
def test_the_kept_rows_survive_every_resize(sizes):
    cache, random = KVCache(LAYOUT, ["keys", "values"]), np.random.default_rng(0)
    written, used = {}, 0
    for rows, length, wanted in sizes:
        cache.resize(rows, length, kept := min(wanted, rows, used))
        layers, used = cache.inputs(rows), rows
        for name, before in written.items():
            found = layers[name][:kept, :, : before.shape[2]]
            np.testing.assert_array_equal(found, before[:kept, :, :length])
        for name, layer in layers.items():
            assert layer.flags.c_contiguous
            assert (layer.shape[0], layer.shape[2], layer.ctypes.data % 64) == (rows, length, 0)
            layer[:] = written[name] = random.random(layer.shape, np.float32)


def test_a_forked_process_writes_to_its_own_copy():
    code = """
import os
from t2t_keras.backends.compiled_model import mapped_zeros
array = mapped_zeros(8)
if not os.fork():
    array[:] = 1
    os._exit(0)
os.wait()
print(array.sum())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0.0\n"
