"""Implements `translate_document`, and the same steps for a document that is in memory."""

import functools
import importlib
import os
import warnings
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from t2t_keras.console import counter
from t2t_keras.data.glossaries import read_glossary
from t2t_keras.data.readers.archives import open_binary
from t2t_keras.data.translation_memory import read_memory
from t2t_keras.documents.folders import FileDoubt, Files
from t2t_keras.documents.segments import Segment, checked, plain_text
from t2t_keras.documents.source import Site, Source, Writer
from t2t_keras.errors import UserError, extra_needed
from t2t_keras.files.outputs import check_outputs, open_outputs
from t2t_keras.text.inputs import MAX_LINE_BYTES, TOO_MANY_MARKS, has_too_many_marks
from t2t_keras.text.languages import declared_tag, same_language, standard_tag
from t2t_keras.translation.api import Translator
from t2t_keras.translation.results import Reviewed
from t2t_keras.translation.review_log import Doubt
from t2t_keras.translation.review_messages import describe

# Maps each suffix to its module in this package. A format may be text or binary.
FORMATS = {
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".xlf", ".xliff"), "xliff"),
    **dict.fromkeys((".srt", ".vtt"), "subtitles"),
    **dict.fromkeys((".html", ".htm"), "html"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    ".txt": "plain",
    **dict.fromkeys((".docx", ".pptx"), "office"),
    ".epub": "epub",
    **dict.fromkeys((".json", ".arb"), "json_catalogues"),
}
ARCHIVES = (".docx", ".pptx", ".epub")
MAX_BYTES = 100_000_000
_WINDOW = 512  # Segments that are sorted by length together, between two reports of progress.


def translate_document(
    translator: Translator,
    document: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    target_lang: str | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> list[Doubt]:
    """Translates a file or a folder, keeps its structure, and returns the places to review.

    Args:
        translator: A translator from `load`.
        document: The file to translate: PO, XLIFF, SRT, WebVTT, HTML, Markdown, MDX, plain text,
            DOCX, PPTX, EPUB or a JSON catalogue, as its suffix says. It may also be a folder.
        output: The file to write, in UTF-8. It appears complete or not at all. For a folder, the
            folder to write, which also gets a copy of each file that is no document.
        target_lang: The target language, such as `de` or `pt-BR`. It sets the file's declared
            language and its plural forms. The default is the file's, or else the model's.
        encoding: The document's encoding. PO and XLIFF declare their own.
        options: The options of `Translator.translate`, such as `glossary` and `memory`.
    """
    if os.path.isdir(document):
        paths = os.fspath(document), os.fspath(output)
        folder = Folder(*paths, encoding, target_lang, lambda: translator)
        with counter(len(folder.segments), "segments") as show:
            return folder.translate(translator, show, **options)
    check_outputs({"document": os.fspath(document)}, {"output": os.fspath(output)})
    read = Document.from_file(os.fspath(document), encoding, target_lang, lambda: translator)
    with (
        open_outputs(os.fspath(output)) as (file,),
        counter(len(read.segments), "segments") as show,
    ):
        doubts = read.translate(translator, show, **options)
        file.write(read.written())
    return doubts


class Document:
    """Parses a document into segments, translates them, and writes the document back."""

    def __init__(
        self,
        name: str,
        content: bytes,
        encoding: str,
        target_lang: str | None,
        load: Callable[[], Translator] | None = None,
        site: Site | None = None,
    ) -> None:
        """Parses `content`. `load` gives the translator, if only that can tell the language."""
        suffix = PurePath(name).suffix.lower()
        if suffix not in FORMATS:
            raise UserError(
                f"{name} is in no format that can be translated; give one of {' '.join(FORMATS)}"
            )
        with extra_needed("documents", name):
            reader = importlib.import_module(f"{__package__}.{FORMATS[suffix]}")
        asked = None if target_lang is None else standard_tag(target_lang)
        usual = functools.cache(lambda: load and _usual_target(load()))
        source = Source(name, content, encoding, asked, usual, site=site or Site())
        self._name, self._reader = name, reader
        self._writer: Writer = reader.read(source)
        declared = sorted(source.declared)
        if not asked and any(not same_language(declared[0], [each]) for each in declared):
            raise UserError(f"{name} is for {', '.join(declared)}; keep one language in each file")
        self.target_lang = asked or next(iter(declared), None)
        self.segments = [each for each in source.segments if each.has_words]
        for each in self.segments:
            if len(each.text.encode()) > MAX_LINE_BYTES:
                raise source.fault(each.line, f"a text is over {MAX_LINE_BYTES:,} bytes; split it")
            if has_too_many_marks(each.text):
                raise source.fault(each.line, f"a text {TOO_MANY_MARKS}")
        if not self.segments and site is None:
            source.warn(f"{name} has no text that is still to be translated")
        self.warnings = source.warnings

    @classmethod
    def from_file(
        cls,
        path: str,
        encoding: str,
        target_lang: str | None,
        load: Callable[[], Translator],
        site: Site | None = None,
    ) -> "Document":
        with open_binary(path) as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes; split it")
        return cls(path, content, encoding, target_lang, load, site)

    def translate(
        self, translator: Translator, show: Callable[[int], None], **options: Any
    ) -> list[Doubt]:
        """Translates the segments and returns those to review, telling `show` how many are done."""
        if "format" in options:
            raise UserError("a document's suffix gives its format; leave out format")
        options = _for_language(options, self.target_lang)
        reviews: dict[Segment, Reviewed] = {}
        for format in ("text", "xml"):
            alike: dict[str, list[Segment]] = {}
            for segment in (each for each in self.segments if each.format == format):
                alike.setdefault(segment.text, []).append(segment)
            texts = list(alike)
            for window in (texts[at : at + _WINDOW] for at in range(0, len(texts), _WINDOW)):
                found = translator.review(window, format=format, **options)
                for text, reviewed in zip(window, found, strict=True):
                    for each in alike[text]:
                        each.accept(reviewed.translation)
                        reviews[each] = reviewed
                show(len(reviews))
        self._output = checked(self.segments, self._writer, self._structure)
        doubts = [x for each, reviewed in reviews.items() for x in _doubts(each, reviewed)]
        members = {name: n for n, name in enumerate(dict.fromkeys(x.member for x in self.segments))}
        return sorted(doubts, key=lambda doubt: (members[doubt.member], doubt.line))

    def written(self) -> bytes:
        """Returns the output file's content, once `translate` has run."""
        return self._output

    def _structure(self, content: bytes) -> object:
        try:
            return self._reader.structure(Source(self._name, content))
        except UserError:  # The output is not even readable.
            return None


class Folder:
    """Translates each document in a folder, and copies its other files."""

    def __init__(
        self,
        path: str,
        output: str | None,
        encoding: str,
        target_lang: str | None,
        load: Callable[[], Translator],
    ) -> None:
        """Parses every document, so that a faulty one is named before anything is written."""
        self._files = files = Files(path, output, FORMATS)
        site = files.site()
        self._documents = {
            each: Document.from_file(str(files.folder / each), encoding, target_lang, load, site)
            for each in files.documents
        }
        self.segments = [x for document in self._documents.values() for x in document.segments]
        if not self.segments:
            warnings.warn(f"{path} has no text that is still to be translated", stacklevel=1)
        files.create_output()

    def translate(
        self, translator: Translator, show: Callable[[int], None], **options: Any
    ) -> list[Doubt]:
        """Writes the output folder, and returns the segments to review, each with its `file`."""
        for path in self._files.others:
            self._files.write(path)
        doubts: list[Doubt] = []
        done, options_for = 0, functools.cache(functools.partial(_for_language, options))
        for path, document in self._documents.items():
            report = functools.partial(lambda before, now: show(before + now), done)
            found = document.translate(translator, report, **options_for(document.target_lang))
            doubts += [FileDoubt(**vars(each), file=path.as_posix()) for each in found]
            self._files.write(path, document.written())
            done += len(document.segments)
        return doubts


def _for_language(options: dict[str, Any], target_lang: str | None) -> dict[str, Any]:
    """Returns `options` with the glossary and the memory read, in the given language."""
    return options | {
        "glossary": read_glossary(options.get("glossary"), target_lang),
        "memory": read_memory(options.get("memory"), target_lang),
        "target_lang": target_lang,
    }


def _usual_target(translator: Translator) -> str | None:
    """Returns the code of the language that `translator` writes unasked, if it knows one."""
    try:
        name = translator.languages.resolve().target
    except UserError:
        return None
    return (name and declared_tag(name)) or None


def _doubts(segment: Segment, reviewed: Reviewed) -> list[Doubt]:
    """Returns a translated segment's review record, if it needs one."""
    source, translation = (plain_text(x).strip() for x in (segment.pieces, segment.translated))
    reasons, messages = reviewed.reasons, reviewed.messages
    if segment.is_rejected:
        reasons, messages = ("untranslated",), (describe("untranslated", source, translation),)
    doubt = Doubt(segment.line, reasons, source, translation, messages, member=segment.member)
    return [doubt] if reasons else []
