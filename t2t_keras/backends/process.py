"""Applies process-wide settings, but only in the processes that t2t-keras itself starts."""

import contextlib
import ctypes
import logging
import os
import platform
import signal
import sys
import threading
from collections.abc import Iterator

from t2t_keras.errors import UserError

_MAX_THREADS = 1024
# M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD, by their numbers in malloc.h.
_MALLOC_SETTINGS = {-1: 1 << 30, -2: 1 << 26, -3: 1 << 30}
_PR_SET_PDEATHSIG = 1
_redirecting = threading.RLock()
_is_own_process = threading.Event()


def claim_process() -> None:
    """Marks this process as a t2t-keras command or worker, and tunes its logging and malloc.

    Call this before TensorFlow is imported. The library never calls it in a user's program, and the
    user's own environment variables override every setting.
    """
    _is_own_process.set()
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "0":
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
    _keep_freed_memory()


def is_own_process() -> bool:
    """Returns whether this process is a t2t-keras command or worker (see `claim_process`)."""
    return _is_own_process.is_set()


def exit_with_parent() -> None:
    """Ends this worker when its parent ends. The parent must hold its standard input open."""

    def wait_for_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    if sys.platform == "linux":  # The kernel acts even while native code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    threading.Thread(target=wait_for_parent, daemon=True).start()


def cores() -> int:
    """Returns how many cores this process may use, given its affinity and container quota."""
    import loky  # Imported late, so that `--help` does not wait for it.

    return int(loky.cpu_count())


def check_threads(threads: int | None) -> None:
    if threads is not None and not 1 <= threads <= _MAX_THREADS:
        raise UserError(f"threads={threads} should be from 1 to {_MAX_THREADS}")


def _keep_freed_memory() -> None:
    """Stops glibc from returning memory that the next step would fault in again, page by page."""
    chosen = any(name.startswith("MALLOC_") for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not chosen:
        for setting, size in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, size)


def return_freed_memory() -> None:
    """Gives glibc's free memory back to the system, before work that could not reuse it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def native_logs_hidden() -> Iterator[None]:
    """Hides what C++ libraries print at any log level, in t2t-keras's own processes only."""
    if not is_own_process() or os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0":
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
