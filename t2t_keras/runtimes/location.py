"""Tells which kind of model a user's `--model` names."""

import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

from t2t_keras.errors import UserError, check_choice
from t2t_keras.formats import (
    CONFIG,
    EXTRA_ASSETS,
    MANIFEST,
    TFLITE_MODEL,
    check_kind,
    newest_version,
    read_manifest,
)


class Location(NamedTuple):
    kind: Literal["url", "saved_model", "tflite", "directory"]
    name: str
    manifest: Any = None  # An export's.


def locate(
    model: str | os.PathLike[str], precision: str, language_model: bool, exact: bool = False
) -> Location:
    check_choice("precision", precision, ("auto", "float32", "bfloat16", "int8"))
    name = os.fspath(model)
    if name.startswith(("http://", "https://")):
        if precision != "auto" or exact:
            raise UserError(
                "a served model has the precision and the search of its export; "
                "leave out --precision and --exact"
            )
        return Location("url", name)
    path = Path(name)
    names = os.listdir(path) if path.is_dir() else []
    version = path / (newest_version(names) or "")
    if CONFIG in names:
        return Location("directory", name)
    if (version / "saved_model.pb").exists() or (version / EXTRA_ASSETS).exists():
        found = Location(
            "saved_model", str(version), read_manifest(version / EXTRA_ASSETS / MANIFEST)
        )
    elif TFLITE_MODEL in names or path.suffix == ".tflite":
        file = path / TFLITE_MODEL if names else path
        if not file.is_file():
            raise UserError(f"cannot read {file}; check the path, or copy the whole export again")
        found = Location("tflite", str(file), read_manifest(file.with_name(MANIFEST)))
    else:
        return Location("directory", name)
    check_kind(found.name, found.manifest.get("language_model", False), wanted=language_model)
    if precision not in ("auto", exported := found.manifest.get("precision")):
        raise UserError(
            f"{found.name} is {exported}, not {precision}; export again with that --precision"
        )
    if exact and found.manifest.get("decoding", {}).get("beam_margin"):
        raise UserError(f"{found.name} prunes its search; export again with --exact")
    return found
