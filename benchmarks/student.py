"""A student of t5-small against its teacher in CTranslate2: python -m benchmarks.student FOLDER [N]

FOLDER/student is what t2t-distill has made of FOLDER/ours. FOLDER and N are as for
`benchmarks.speed`.
"""

import functools
import os
import sys
import tempfile
from pathlib import Path

import t2t_keras
from benchmarks import speed
from benchmarks.versus import Versus, ours


def main(folder: Path, thinning: int) -> None:
    speed.prepare(folder)
    versus, student = Versus(folder, thinning=thinning), folder / "student"
    t2t_keras.load(student)  # So that its conversion is cached.
    peers = {
        "beam 4": versus.best_peer("int8", (16, 32, 64), every=8),
        "greedy": versus.best_peer("int8", (32, 64, 128), every=4, beam_size=1),
    }
    for search, peer in peers.items():
        own = functools.partial(
            ours,
            student,
        )
        versus(f"The student, and its teacher with {search}", own, peer)
    greedy = functools.partial(ours, student, beam_size=1)
    versus("The student greedy, and its teacher with beam 4", greedy, peers["beam 4"])
    for format in ("tflite", "tflite_text"):
        with tempfile.TemporaryDirectory() as name:
            file = t2t_keras.export_model(student, name, format=format, precision="int8")
            print(f"As {format} in int8: {os.path.getsize(file) / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
