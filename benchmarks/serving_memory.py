"""Memory over 10,000 requests of varied shapes: python -m benchmarks.serving_memory VERSION_DIR

Eight threads call one session, as in Serving, with good, empty and bad rows mixed. The lines are
those of the synthetic corpus, so the export should be the one that `make demo` makes.
"""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import synthetic
from benchmarks.processes import memory_mb
from benchmarks.race import processor
from t2t_keras.backends import startup


def main(path: str) -> None:
    startup.import_tensorflow()
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    words = " ".join(english for english, _ in synthetic.pairs(2000)).split()
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def[
            "serving_default"
        ]

        def request(number: int) -> None:
            draw = random.Random(number)
            starts = [draw.randrange(len(words)) for _ in range(draw.randint(1, 4))]
            rows = [" ".join(words[at : at + draw.randint(0, 16)]).encode() for at in starts]
            rows += [b"\xff"] * (number % 10 == 0)
            session.run(
                signature.outputs["translation"].name, {signature.inputs["text"].name: rows}
            )

        print(processor())
        with ThreadPoolExecutor(8) as pool:
            for done in range(1000, 10_001, 1000):
                list(pool.map(request, range(done - 1000, done)))
                print(f"{done:6,} requests: {memory_mb('VmRSS'):,.0f} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
