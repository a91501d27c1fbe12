"""Defines the input that each document format's reader is given."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TypeAlias

from t2t_keras.data.readers.lines import decode_text
from t2t_keras.documents.segments import Piece, Segment
from t2t_keras.errors import UserError
from t2t_keras.text.languages import declared_tag, same_language

Writer: TypeAlias = Callable[[], str]
ANY_SPACE = r"[ \t\r\n\f]+"


@dataclasses.dataclass(frozen=True)
class Source:
    """Holds a document's content and options, and collects the segments that its reader finds."""

    name: str
    content: bytes
    encoding: str = "utf-8"
    target_lang: str | None = None  # A BCP 47 tag.
    model_lang: Callable[[], str | None] = lambda: None  # This call may have to load the model.
    segments: list[Segment] = dataclasses.field(default_factory=list)
    declared: set[str] = dataclasses.field(default_factory=set)  # The file's own target languages.

    def text(self) -> str:
        return decode_text(self.content, self.name, self.encoding)

    def segment(self, pieces: Sequence[Piece], line: int, soft: str | None = None) -> Segment:
        """Creates a segment and adds it to the list of segments to translate."""
        self.segments.append(Segment(pieces, line, soft))
        return self.segments[-1]

    def fault(self, line: int, message: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {message}")

    def is_for_another(self, declared: str | None) -> bool:
        """Returns whether `declared` is another language, or script, than the one asked for."""
        wanted = self.target_lang
        return bool(declared and wanted and not same_language(wanted, [declared]))

    def choose_target(self, declared: str | None = None) -> str | None:
        """Returns the language to write: the file's, the one asked for, or else the model's own.

        A file whose `declared` language differs from the one asked for is refused.
        """
        if self.is_for_another(declared):
            raise UserError(
                f"{self.name} is for {declared}, not {self.target_lang}; "
                "check --target_lang, or start from a file without a language"
            )
        if declared and declared_tag(declared):
            self.declared.add(declared_tag(declared))
        return declared or self.target_lang or self.model_lang()
