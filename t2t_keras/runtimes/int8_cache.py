"""Converts a model directory to int8 once, and keeps the result in the user's cache folder."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from t2t_keras.config.parts import registered_code, registering_modules
from t2t_keras.console import heartbeat, log
from t2t_keras.errors import UserError
from t2t_keras.files.drafts import draft_of
from t2t_keras.files.formats import CONVERSION_REFUSED, TFLITE_MODEL, model_digest
from t2t_keras.files.locks import LockedError, locked
from t2t_keras.files.size_limits import check_size

_FAILURE = "failure"  # Why the last conversion failed.
_LOCK = "lock"
_CHECKSUM = "checksum"  # Written last, so that a conversion cut short is not trusted.
_KEPT = 8  # The number of conversions to keep. The least recently used is removed first.


class ConversionError(UserError):
    """Reports that the int8 conversion failed, although the model may be valid."""


@contextlib.contextmanager
def cached_conversion(model_dirs: Sequence[str], exact: bool, retry: bool = True) -> Iterator[Path]:
    """Yields the path of the int8 `.tflite` file, which is beside its tokenizer and manifest.

    Read the files inside the block. Without `retry`, a conversion that has failed before fails
    again at once.
    """
    key = _digest(model_dirs, exact)
    with contextlib.ExitStack() as held:
        kept = _locked_entry(key, held) if key else None
        entry = kept or Path(held.enter_context(tempfile.TemporaryDirectory()))
        folder = entry / "export"
        if not _is_whole(folder):
            if not retry and (entry / _FAILURE).exists():
                cause = (entry / _FAILURE).read_text("utf-8", "replace")
                raise ConversionError(f"{cause} (an earlier try; --precision=int8 tries again)")
            shutil.rmtree(folder, ignore_errors=True)
            try:
                _convert(model_dirs, folder, exact)
            except ConversionError as error:
                with contextlib.suppress(OSError):
                    (entry / _FAILURE).write_text(str(error), "utf-8")
                raise
            if kept and key == _digest(model_dirs, exact):  # Training may have saved since.
                with contextlib.suppress(OSError):
                    (entry / _FAILURE).unlink(missing_ok=True)
                    _flush(folder)
                    (folder / _CHECKSUM).write_bytes(_checksum(folder))
                    _remove_oldest(entry.parent)
        yield folder / TFLITE_MODEL


def _locked_entry(key: str, held: contextlib.ExitStack) -> Path | None:
    """Locks a cache entry, so that only the first of several workers converts the model."""
    cache = os.path.expanduser(Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "t2t-keras"))
    entry = Path(cache, key)
    try:
        if cache.startswith("~"):
            raise FileNotFoundError(0, "there is no home folder")
        entry.mkdir(parents=True, exist_ok=True)
        if os.access(entry, os.W_OK) or not _is_whole(entry / "export"):  # Read-only needs no lock.
            with heartbeat("Waiting for another process to convert the model to int8"):
                held.enter_context(locked(str(entry / _LOCK), wait=True))
            os.utime(entry)
    except OSError as error:
        log.warning(f"cannot keep a conversion in {cache}: {error.strerror}; set XDG_CACHE_HOME")
        return None
    return entry


def _remove_oldest(cache: Path) -> None:
    for entry in sorted(cache.iterdir(), key=os.path.getmtime)[:-_KEPT]:
        # An entry that is in use is kept.
        with contextlib.suppress(OSError, LockedError), locked(str(entry / _LOCK), wait=False):
            shutil.rmtree(entry)


def _convert(model_dirs: Sequence[str], folder: Path, exact: bool) -> None:
    """Converts in a subprocess, so that TensorFlow's and the converter's memory is freed after."""
    try:
        check_size(model_dirs, "tflite")
    except UserError as error:
        raise ConversionError(str(error)) from None
    name, job = " and ".join(model_dirs), [model_dirs, str(folder), exact, registering_modules()]
    log.info(f"Converting {name} to int8, which takes up to a minute and is done once")
    arguments = ["-m", "t2t_keras.runtimes.int8_worker", json.dumps(job)]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        # A worker that is killed cannot remove its own temporary files.
        draft_of(os.path.join(tempfile.gettempdir(), "int8"), is_folder=True) as scratch,
        subprocess.Popen(
            [sys.executable, "-P", *arguments],  # -P: nothing is imported from the working folder.
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
                "TMPDIR": scratch,
            },
            stdin=subprocess.PIPE,  # The worker exits when this pipe closes.
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as worker,
        heartbeat("  still converting"),
    ):
        try:
            for stage in worker.stdout or ():
                log.info(f"  {stage.strip()}")
            status = worker.wait()
        finally:
            worker.kill()
        errors.seek(0)
        cause = errors.read().strip().rpartition("\n")[2] or "it may have run out of memory"
    if status == CONVERSION_REFUSED:
        raise ConversionError(cause)
    if status:
        raise ConversionError(f"cannot convert {name} ({cause:.200}); use --precision=float32")


def _flush(folder: Path) -> None:
    """Puts the files on the disk, so that no checksum outlives them if the power fails."""
    for file in folder.iterdir():
        with file.open("rb") as stream:
            os.fsync(stream.fileno())


def _is_whole(folder: Path) -> bool:
    try:
        stamps, _, crcs = (folder / _CHECKSUM).read_bytes().partition(b"\n")
        # Files that have not been touched need not be read, which saves a third of the start-up.
        return stamps == _listed(_stamp, folder) or crcs == _listed(_crc, folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    return _listed(_stamp, folder) + b"\n" + _listed(_crc, folder)


def _listed(describe: Callable[[Path], object], folder: Path) -> bytes:
    files = sorted(set(folder.iterdir()) - {folder / _CHECKSUM})
    return repr(list(map(describe, files))).encode()


def _stamp(file: Path) -> tuple[int, int]:
    return (own := file.stat()).st_size, own.st_ctime_ns


def _crc(file: Path) -> int:
    """Computes a CRC-32 in blocks that fit the CPU's cache, which is several times as fast."""
    crc = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 18):
            crc = zlib.crc32(block, crc)
    return crc


def _digest(model_dirs: Sequence[str], exact: bool) -> str | None:
    """Hashes everything that a conversion depends on, including this package and custom layers."""
    if not all(models := list(map(model_digest, model_dirs))):
        return None  # If it is damaged, the converter will say how.
    files = [*sorted(Path(__file__).parents[1].rglob("*.py")), *registered_code()]
    code = b"".join(map(Path.read_bytes, files))
    return hashlib.sha256(f"{models} {exact}".encode() + code).hexdigest()[:32]
