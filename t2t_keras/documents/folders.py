"""Lists the files of a folder that is to be translated, and writes the files of its output."""

import contextlib
import dataclasses
import os
import re
import shutil
from collections.abc import Container, Iterator
from pathlib import Path

from t2t_keras.documents.markdown_anchors import fragments_in
from t2t_keras.documents.source import Site
from t2t_keras.errors import UserError
from t2t_keras.files.outputs import open_outputs
from t2t_keras.translation.review_log import Doubt

_SKIPPED = (".git", ".hg", ".svn", "node_modules")
# These have a document's suffix, but programs read them. So do most hidden files.
_FOR_PROGRAMS = re.compile(
    r"(?i)(?:robots|ads|cmakelists|constraints|.*requirements.*)\.txt|~\$.*"
    r"|(?:package|package-lock|composer|[jt]sconfig.*|manifest|_category_|.*\.schema)\.json"
)
# Any other JSON file may hold settings or data, whose values must not be translated.
_CATALOGUE_FOLDER = re.compile(r"(?i)_?(locales?|i18n|l10n|lang|languages|messages|translations)")
_WITH_LINKS = (".md", ".markdown", ".mdx", ".html", ".htm", ".yml", ".yaml", ".toml")


@dataclasses.dataclass(frozen=True)
class FileDoubt(Doubt):
    """Holds a flagged translation from one of a folder's files."""

    file: str = ""  # The path inside the folder.


class Files:
    """Holds a folder's `documents` and its `others`, as paths inside it."""

    def __init__(self, folder: str, output: str | None, suffixes: Container[str]) -> None:
        if output is None or os.path.isfile(output):
            raise UserError(f"{folder} is a folder; give another folder as the output")
        self.folder, self._output = Path(folder), Path(output)
        if self.folder.resolve().is_relative_to(self._output.resolve()):
            raise UserError(f"the output {output} holds {folder} itself; write to another folder")
        self.documents: list[Path] = []
        self.others: list[Path] = []
        with _as_user_errors():
            for path in self._walk(self.folder, {self._output.resolve()}):
                is_hidden = any(part.startswith(".") for part in path.parts)
                is_kept = is_hidden or _FOR_PROGRAMS.fullmatch(path.name) or self._is_data(path)
                is_document = path.suffix.lower() in suffixes and not is_kept
                (self.documents if is_document else self.others).append(path)
        if not self.documents:
            raise UserError(f"{folder} has no file that can be translated; check the folder")

    def site(self) -> Site:
        """Reads the links of all pages, since one page may link to another's heading."""
        fragments: set[str] = set()
        with _as_user_errors():
            for path in (
                x for x in self.documents + self.others if x.suffix.lower() in _WITH_LINKS
            ):
                fragments |= fragments_in((self.folder / path).read_text("utf-8", "replace"))
        return Site(frozenset(fragments), any(x.name == "_index.md" for x in self.documents))

    def create_output(self) -> None:
        with _as_user_errors():
            self._output.mkdir(parents=True, exist_ok=True)

    def write(self, path: Path, content: bytes | None = None) -> None:
        """Writes one file of the output, which is a copy of the input's if `content` is None."""
        with _as_user_errors():
            (self._output / path).parent.mkdir(parents=True, exist_ok=True)
            if (self._output / path).resolve() == (self.folder / path).resolve():
                raise UserError(f"{self._output / path} is a link to its own source; remove it")
            if content is None:
                shutil.copyfile(self.folder / path, self._output / path)
                return
        with open_outputs(str(self._output / path)) as (file,):
            file.write(content)

    def _is_data(self, path: Path) -> bool:
        """Returns whether a file is JSON outside a folder such as locales or locales/en."""
        above = (self.folder.resolve() / path).parent.parts[-3:]
        return path.suffix.lower() == ".json" and not any(map(_CATALOGUE_FOLDER.fullmatch, above))

    def _walk(self, folder: Path, excluded: set[Path]) -> Iterator[Path]:
        """Follows links too, except those to the output or to a folder further up."""
        excluded = excluded | {folder.resolve()}
        for path in sorted(folder.iterdir()):
            if path.is_dir() and path.name not in _SKIPPED and path.resolve() not in excluded:
                yield from self._walk(path, excluded)
            elif path.is_file():
                yield path.relative_to(self.folder)


@contextlib.contextmanager
def _as_user_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
        raise UserError(f"cannot use {cause}; check the path, its rights and free space") from None
