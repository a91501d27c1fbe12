"""Locks between processes. One goes when its process does."""

import contextlib
from collections.abc import Iterator


class LockedError(Exception):
    """Another holds the lock."""


@contextlib.contextmanager
def locked(path: str, wait: bool) -> Iterator[None]:
    """Holds the lock file `path`, which is made if need be."""
    import filelock  # Here, since it brings asyncio, and most commands take no lock.

    lock = filelock.FileLock(path, blocking=wait)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise LockedError(path) from None
    try:
        yield
    finally:
        lock.release()
