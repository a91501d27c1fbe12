"""Reads the members of a document that is a ZIP archive, and packs them again."""

import copy
import dataclasses
import io
import zipfile
import zlib
from collections.abc import Mapping

from t2t_keras.documents.source import Source
from t2t_keras.errors import UserError, one_line

MAX_UNPACKED_BYTES, MAX_MEMBERS = 500_000_000, 20_000
# The members that are parsed take many times their size in memory.
MAX_PARSED_BYTES, MAX_TAGS = 50_000_000, 2_000_000
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # Office's container for encrypted files and its old formats.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


class Archive:
    """Gives a `Source` for each member that holds text, within limits on their unpacked size."""

    def __init__(self, source: Source) -> None:
        self._source, self._parsed_bytes, self._tags = source, 0, 0
        self._originals: dict[str, bytes] = {}
        if source.content.startswith(_COMPOUND_FILE):
            raise UserError(
                f"{source.name} has a password, or is in the format of Office 2003; "
                "save it again in the current format, without a password"
            )
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(source.content), metadata_encoding="utf-8")
        except _DAMAGE as error:
            raise self.damaged(one_line(error)) from None
        self.members = {each.filename: each for each in self._zip.infolist()}
        self._check(len(self.members), MAX_MEMBERS, "files")
        self._check(sum(x.file_size for x in self.members.values()), MAX_UNPACKED_BYTES, "bytes")
        if any(x.flag_bits & 1 or x.compress_type not in _METHODS for x in self.members.values()):
            raise self.damaged("it is encrypted, or packed by a method other than Deflate")

    def member(self, name: str) -> Source:
        """Unpacks a member that is to be parsed."""
        if name not in self.members:
            raise self.damaged(f"it has no {name:.100}")
        self._parsed_bytes += self.members[name].file_size
        self._check(self._parsed_bytes, MAX_PARSED_BYTES, "bytes of XML")
        self._originals[name] = content = self._unpacked(name)
        self._tags += content.count(b"<")
        self._check(self._tags, MAX_TAGS, "tags")
        member = self._source.member(f"{self._source.name}/{name}", content)
        return dataclasses.replace(member, member_name=name)

    def packed(self, contents: Mapping[str, bytes]) -> bytes:
        """Returns the archive with new `contents`. Members keep their order, dates and methods."""
        if all(content == self._originals[name] for name, content in contents.items()):
            return self._source.content
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            archive.comment = self._zip.comment
            for name, info in self.members.items():
                content = contents[name] if name in contents else self._unpacked(name)
                archive.writestr(copy.copy(info), content)
        return output.getvalue()

    def damaged(self, cause: str) -> UserError:
        kind = self._source.name.rpartition(".")[2].upper()
        return UserError(f"{self._source.name} is not a valid {kind} file ({cause}); save it again")

    def _unpacked(self, name: str) -> bytes:
        try:
            with self._zip.open(name) as file:
                # Without a size, a member that understates its own would be unpacked whole.
                return file.read(self.members[name].file_size)
        except _DAMAGE as error:
            raise self.damaged(one_line(error)) from None

    def _check(self, amount: int, limit: int, unit: str) -> None:
        if amount > limit:
            raise UserError(
                f"{self._source.name} unpacks to over the limit of {limit:,} {unit}; split it"
            )
