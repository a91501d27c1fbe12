"""Restricted attention against full attention: python -m benchmarks.restricted

One encoder block of `tiny`'s shape takes one sequence, forwards and backwards. Each figure comes
from a fresh process. Memory is how far the peak rises above the process's size before the call.
"""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.processes import memory_mb
from benchmarks.race import processor
from t2t_keras import load_config
from t2t_keras.backends import process, startup

RADIUS = 32
LENGTHS = (64, 128, 256, 512, 2048, 16_384)
LONGEST_FULL = 2048  # At 16,384 tokens, one matrix of scores is 4 GB.


def cost(length: int, radii: list[int | None]) -> list[tuple[float, float]]:
    """The median milliseconds of each kind, which take turns, and the first one's megabytes."""
    tf = startup.import_tensorflow()
    from t2t_keras.models import Encoder

    def pass_of(radius: int | None):
        changes = {"model.encoder_layers": 1, "model.attention_radius": radius}
        encoder = Encoder(load_config("tiny", changes).model)
        encoder.build(None)

        @tf.function(input_signature=[tf.TensorSpec([1, None, 128])], autograph=False)
        def gradients(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(encoder(x, tf.ones(tf.shape(x)[:2], tf.bool)) ** 2)
            return tape.gradient(loss, encoder.trainable_weights)

        gradients(tf.zeros([1, 8, 128]))
        return gradients

    passes, x, found = list(map(pass_of, radii)), tf.random.normal([1, length, 128]), []
    for each in passes:
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = memory_mb("VmRSS")
        each(x)
        found.append(([], memory_mb("VmHWM") - before))
    process.claim_process()  # As t2t-train does.
    for _ in range(11 if length > 1000 else 51):
        for each, (times, _) in zip(passes, found, strict=True):
            started = time.perf_counter()
            each(x)
            times.append(1000 * (time.perf_counter() - started))
    return [(statistics.median(times), megabytes) for times, megabytes in found]


def main() -> None:
    print(f"{processor()}; radius {RADIUS}")
    found = {}
    for length in LENGTHS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            radii = [RADIUS, None] if length <= LONGEST_FULL else [RADIUS]
            found[length], *full = pool.submit(cost, length, radii).result()
        line = "{:6,} tokens: restricted {:6.1f} ms {:4.0f} MB".format(length, *found[length])
        print(line, *("  full {:6.1f} ms {:4.0f} MB".format(*each) for each in full), flush=True)
    slower, larger = (b / a for a, b in zip(found[2048], found[16_384], strict=True))
    print(f"From 2,048 to 16,384 tokens: {slower:.1f} times the time, {larger:.1f} the memory")


if __name__ == "__main__":
    main()
