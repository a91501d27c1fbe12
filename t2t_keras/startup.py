"""What must be settled before TensorFlow is imported."""

import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Iterator

_redirecting = threading.RLock()


def set_environment() -> None:
    """Defaults that the user's own environment overrides."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow leaves oneDNN off without AVX-512, where it still decodes up to 4 times as fast.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def import_tensorflow() -> None:
    if "tensorflow" not in sys.modules:
        with native_logs_hidden():
            importlib.import_module("tensorflow").get_logger().setLevel("ERROR")


@contextlib.contextmanager
def native_logs_hidden() -> Iterator[None]:
    """Hides what C++ libraries print whatever the log level. TF_CPP_MIN_LOG_LEVEL=0 shows it."""
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0":
        yield
        return
    with _redirecting:
        sys.stderr.flush()
        stderr = os.dup(2)
        try:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
