"""Defines the file names and format version of models and exports. See docs/formats.md."""

import hashlib
import json
import mmap
import struct
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from t2t_keras.config import Config
from t2t_keras.config.presets import parse_yaml
from t2t_keras.config.validation import validated
from t2t_keras.errors import UserError

FORMAT_VERSION = 4

CONFIG = "config.yaml"
WEIGHTS = "weights.npz"
DATA = "data"
FINGERPRINT = f"{DATA}/fingerprint"
ORIGINAL = f"{DATA}/original.npz"
TRANSLATIONS = f"{DATA}/translations"
CHECKPOINTS = "checkpoints"
DISTILLATION = "distillation"
REHEARSAL = "rehearsal"
TFLITE_MODEL = "model.tflite"
PACKED_WEIGHTS = "weights.xnnpack"
MANIFEST = "model.json"
EXTRA_ASSETS = "assets.extra"
CONVERSION_REFUSED = 3  # The converting process's exit status when it has printed a UserError.


def newest_version(names: Iterable[str]) -> str | None:
    """Returns the SavedModel version that Serving would pick among a folder's entries, if any."""
    return max((name for name in names if name.isascii() and name.isdigit()), key=int, default=None)


def check_format(stored: Any, origin: str) -> None:
    """Refuses a parsed file that t2t-keras did not write, or that a later release wrote."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise UserError(f"{origin} has no format_version; give a model that t2t-keras wrote")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{origin} is in format {version}, newer than this release's format "
            f"{FORMAT_VERSION}; upgrade t2t-keras"
        )


def stored_config(content: bytes, origin: str) -> Config:
    settings = parse_yaml(content, origin)
    check_format(settings, origin)
    del settings["format_version"]
    return validated(Config, settings, origin)


def model_digest(model_dir: str) -> str | None:
    """Hashes a model's config, tokenizer and weights, or returns None if remote or damaged.

    The archive lists a checksum for each array, so the weights themselves need not be read.
    """
    folder = Path(model_dir)
    try:
        with zipfile.ZipFile(folder / WEIGHTS) as weights:
            listed = repr([(each.filename, each.CRC) for each in weights.filelist]).encode()
        files = [folder / CONFIG, folder / "tokenizer.json", *sorted(folder.glob("*.model"))]
        return hashlib.sha256(listed + b"".join(map(Path.read_bytes, files))).hexdigest()
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile):
        return None


def is_ignorable(name: str) -> bool:
    """Returns whether a folder with this entry still counts as empty.

    A file manager, a file system or a shell's redirection may leave such entries.
    """
    return name.startswith(".") or name.endswith((".log", ".out")) or name == "lost+found"


def read_manifest(path: Path) -> dict[str, Any]:
    """Reads an export's manifest, the JSON file that describes the export."""
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise UserError(f"{path} is missing or damaged; copy the whole export again") from None
    check_format(manifest, origin=str(path))
    return manifest


def embedded_manifest(file: Path) -> dict[str, Any] | None:
    """Returns the manifest in a `tflite_text` export, or None for another TFLite file."""
    from ai_edge_litert.schema_py_generated import Model  # Importing takes 0.1 seconds.

    try:
        with file.open("rb") as stream:
            model = Model.GetRootAs(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        entries = map(model.Metadata, range(model.MetadataLength()))
        own = [model.Buffers(x.Buffer()) for x in entries if x.Name() == MANIFEST.encode()]
        manifest: dict[str, Any] | None = json.loads(bytes(own[0].DataAsNumpy())) if own else None
    except (OSError, ValueError, TypeError, struct.error):
        raise UserError(f"{file} is unreadable or damaged; copy the export again") from None
    if own:
        check_format(manifest, origin=str(file))
    return manifest
