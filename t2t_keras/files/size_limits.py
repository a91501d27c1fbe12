"""Refuses a model that is too large for an export or for int8, before its weights are read."""

import os
from collections.abc import Iterable

from t2t_keras.errors import UserError
from t2t_keras.files.formats import WEIGHTS

# A flatbuffer holds 2 GiB, and the graph and a shortlist need room too. The limit holds for int8
# as well, which is made from the float32 file.
_TFLITE_BYTES = 2_000_000_000
# An export's peak memory was at least this many times the size of the weights.
_PEAK_MEMORY = {"saved_model": 3, "tflite": 6}
# An int8 conversion's peak memory was up to this many times the size of the weights, for GPT-2.
_MOST_INT8_MEMORY = 15


def _weight_bytes(model_dirs: Iterable[str | os.PathLike[str]]) -> int:
    """Returns the size of the models' weights. A remote or missing file counts as empty."""
    files = (os.path.join(folder, WEIGHTS) for folder in model_dirs)
    return sum(map(os.path.getsize, filter(os.path.isfile, files)))


def check_size(model_dirs: Iterable[str | os.PathLike[str]], format: str) -> None:
    """Raises a UserError if the models cannot become an export of `format` on this machine."""
    size, kind = _weight_bytes(model_dirs), "tflite" if format.startswith("tflite") else format
    has = f"the model has {size / 1e9:.1f} GB of weights"
    directory = "use the model directory with --precision=float32 or bfloat16"
    if kind == "tflite" and size > _TFLITE_BYTES:
        raise UserError(
            f"{has}, but TFLite and int8 take at most 2 GB; {directory}, "
            "export it with --format=saved_model, or make a smaller one with t2t-distill"
        )
    if (needed := size * _PEAK_MEMORY.get(kind, 0)) > (memory := _memory_bytes()):
        raise UserError(
            f"{has}, and converting them needs over {needed / 1e9:.1f} GB of memory where this "
            f"machine has {memory / 1e9:.1f} GB; {directory}, or convert it on a larger machine"
        )


def has_memory_for_int8(weight_bytes: int) -> bool:
    """Returns whether an int8 conversion is sure to fit in this machine's memory."""
    return weight_bytes * _MOST_INT8_MEMORY <= _memory_bytes()


def _memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
