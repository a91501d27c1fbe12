"""A model directory's int8 conversion, made once and kept in the user's cache folder."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from t2t_keras.console import log
from t2t_keras.errors import UserError
from t2t_keras.formats import CONFIG, CONVERSION_REFUSED, TFLITE_MODEL, WEIGHTS

_CHECKSUM = "checksum"
_KEPT = 8  # Conversions. The one used longest ago goes first.


@contextlib.contextmanager
def converted(model_dir: str, exact: bool) -> Iterator[Path]:
    """The model's `.tflite` file, beside its tokenizer and manifest. Read them while inside."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "t2t-keras"
    key = _digest(Path(model_dir), exact)
    if key and _is_whole(cache / key):
        with contextlib.suppress(OSError):
            os.utime(cache / key)
        yield cache / key / TFLITE_MODEL
        return
    try:
        cache.mkdir(parents=True, exist_ok=True)
        draft = tempfile.TemporaryDirectory(prefix=".", dir=cache)
    except OSError as error:
        log.warning(f"cannot keep a conversion in {cache}: {error.strerror}; set XDG_CACHE_HOME")
        key, draft = None, tempfile.TemporaryDirectory()
    with draft:
        folder = Path(draft.name, "export")
        _convert(model_dir, folder, exact)
        yield folder / TFLITE_MODEL
        if key and key == _digest(Path(model_dir), exact):  # Training may have saved meanwhile.
            _keep(folder, cache / key)


def _convert(model_dir: str, folder: Path, exact: bool) -> None:
    """In a process of its own, which takes TensorFlow and the converter's memory with it."""
    log.info(f"Converting {model_dir} to int8, which takes about a minute and is done once")
    arguments = ["-m", "t2t_keras.runtimes.converter", model_dir, str(folder), *["exact"] * exact]
    result = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode == CONVERSION_REFUSED:
        raise UserError(result.stdout.strip())
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or "it may have run out of memory"
        raise UserError(f"cannot convert {model_dir} ({cause:.200}); use --precision=float32")


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    files = sorted(set(folder.iterdir()) - {folder / _CHECKSUM})
    return repr([zlib.crc32(file.read_bytes()) for file in files]).encode()


def _keep(folder: Path, place: Path) -> None:
    with contextlib.suppress(OSError):  # Another process may have been first.
        (folder / _CHECKSUM).write_bytes(_checksum(folder))
        shutil.rmtree(place, ignore_errors=True)
        folder.rename(place)
        for old in sorted(place.parent.iterdir(), key=os.path.getmtime)[: -_KEPT - 1]:
            shutil.rmtree(old)


def _digest(model_dir: Path, exact: bool) -> str | None:
    """Of all that a conversion depends on, this package's code included. None if it is not local.

    The archive lists a checksum for each array, so the weights themselves need not be read.
    """
    digest = hashlib.sha256(bytes([exact]))
    try:
        with zipfile.ZipFile(model_dir / WEIGHTS) as weights:
            digest.update(repr([(each.filename, each.CRC) for each in weights.filelist]).encode())
        code = sorted(Path(__file__).parents[1].rglob("*.py"))
        tokenizer = [model_dir / "tokenizer.json", *sorted(model_dir.glob("*.model"))]
        for file in (model_dir / CONFIG, *tokenizer, *code):
            digest.update(file.read_bytes())
    except (OSError, zipfile.BadZipFile):
        return None
    return digest.hexdigest()[:32]
