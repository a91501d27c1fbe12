"""Writes an export of several files into a new or empty folder, completely or not at all."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.formats import is_ignorable


def check_unused(output: str) -> None:
    is_file = storage.exists(output) and not storage.is_folder(output)
    if is_file or not all(map(is_ignorable, storage.names_in(output))):
        raise UserError(f"{output} is in use; give a new or empty folder as --output")


@contextlib.contextmanager
def new_folder(output: str) -> Iterator[Path]:
    """Yields a local folder, whose entries move into `output` if the block succeeds.

    `output` itself is never replaced, since it may be a mount or a clone of a repository.
    """
    if storage.is_remote(output):
        with tempfile.TemporaryDirectory() as local, storage.writes_explained(output):
            yield Path(local)
            for file in filter(Path.is_file, Path(local).rglob("*")):
                with storage.writing(os.path.join(output, file.relative_to(local))) as copy:
                    shutil.copyfile(file, copy)
        return
    with storage.draft_folder(os.path.join(output, "export")) as draft:
        with storage.writes_explained(output):
            yield Path(draft)
        # No library opens the folder without its config.json, so that file comes last.
        for name in sorted(os.listdir(draft), key="config.json".__eq__):
            storage.rename(os.path.join(draft, name), os.path.join(output, name))


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False, indent=indent) + "\n", "utf-8")
