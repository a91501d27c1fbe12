"""Translates gettext's PO and POT files, filling the empty entries and marking them fuzzy."""

import functools
import gettext
import re
from collections.abc import Iterator

import langcodes
from translate.lang.data import get_language

from t2t_keras.data.readers.localization import parse_po
from t2t_keras.documents import format_strings, restructured_text
from t2t_keras.documents.po_entries import Entry, entries_of, header_edits, quoted
from t2t_keras.documents.segments import Edit, Piece, Segment
from t2t_keras.documents.source import Source, Writer
from t2t_keras.text.languages import declared_tag
from t2t_keras.text.masking import literals
from t2t_keras.text.masking.masked import MaskedText

_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;]+)")
_CHARSET = re.compile(r'"Content-Type:[^"]*charset=\s*(?!CHARSET|ASCII)([\w.:-]+)', re.IGNORECASE)


def read(source: Source) -> Writer:
    header = parse_po(source.content, source.name).parseheader()
    source = source.in_declared_encoding(_CHARSET, is_trusted=True)
    entries = list(entries_of(source.text))
    messages = [entry for entry in entries if entry.sources[0]]
    empty = [entry for entry in messages if not any(entry.targets)]
    changes = {}
    says_utf8 = any(
        re.search(r"(?i)charset=\s*utf-?8", x.targets[0]) for x in entries if x.is_header
    )
    if not says_utf8 and (empty or not source.is_utf8):
        changes["Content-Type"] = "text/plain; charset=UTF-8"
    if len(empty) == len(messages) and _is_template(header.get("Language"), source):
        header = {}
    language = source.choose_target(header.get("Language"))
    if language and empty and not header.get("Language"):
        changes["Language"] = language.replace("-", "_")
    forms = header.get("Plural-Forms", "")
    if language and empty and not _PLURAL_FORMS.search(forms) and (rule := _plural_rule(language)):
        changes["Plural-Forms"] = forms = rule
    edits = list(header_edits(source.text, entries, changes))
    for entry in empty:
        edits += _filling(entry, _sources(entry, _PLURAL_FORMS.search(forms), source), source)
    return lambda: source.spliced(edits)


def structure(source: Source) -> list[tuple[list[str], int]]:
    return [(entry.sources, len(entry.targets)) for entry in entries_of(source.text)]


def _is_template(declared: str | None, source: Source) -> bool:
    """Returns whether the language of a file with no translations is to be replaced."""
    if declared == "en" and not source.target_lang:  # Django's template says English.
        return source.model_lang() not in (None, "en")
    # Another script of the same language is more likely a wrong flag than a template.
    bases = {declared_tag(x or "").partition("-")[0] for x in (declared, source.target_lang)}
    return source.is_for_another(declared) and len(bases) > 1


def _plural_rule(language: str) -> str | None:
    """Returns the Plural-Forms of a language's region, or else of the language itself."""
    if not (tag := declared_tag(language)):
        return None
    full = langcodes.get(tag).maximize()
    base = "nb" if full.language == "no" else str(full.language)
    # Chinese is listed by region only.
    known = next(filter(None, map(get_language, (tag, base, f"{base}_{full.territory}"))), None)
    known = known or (get_language("zh_CN") if base == "zh" else None)
    return f"nplurals={known[1]}; plural={known[2]};" if known else None


def _sources(entry: Entry, forms: re.Match[str] | None, source: Source) -> list[str]:
    """Lists the source text from which each of the target's plural forms is translated."""
    if len(entry.sources) == 1:
        return entry.sources
    if not forms:
        raise source.fault(
            source.line_at(entry.start),
            "this plural needs the language's rule; give a --target_lang such as de, "
            "or write Plural-Forms in the header",
        )
    try:
        chosen = _chosen_forms(forms[2].strip())
    except (ValueError, ArithmeticError):
        raise source.fault(
            1, "the header's Plural-Forms is not a valid formula; correct it"
        ) from None
    singular, plural = entry.sources
    # Where the form for 1 is also that for 21, it has to show the number.
    has_number = (
        literals.mask_literals(MaskedText.of(singular)).spans
        == literals.mask_literals(MaskedText.of(plural)).spans
    )
    is_singular = len(set(chosen)) > 1 and (has_number or chosen[1] not in chosen[2:])
    return [singular if n == chosen[1] and is_singular else plural for n in range(int(forms[1]))]


@functools.lru_cache(16)
def _chosen_forms(formula: str) -> list[int]:
    return list(map(gettext.c2py(formula), range(200)))


def _filling(entry: Entry, texts: list[str], source: Source) -> Iterator[Edit]:
    messages = [_Message(text, entry, source) for text in texts]

    def written() -> str:
        if len(entry.sources) == 1:
            return f"msgstr {quoted(messages[0].text())}"
        return "\n".join(f"msgstr[{n}] {quoted(x.text())}" for n, x in enumerate(messages))

    yield from entry.marking_fuzzy()
    yield Edit(*entry.target_span, written)


class _Message:
    """Holds one form of an entry, whose translation must keep its directives and its markup."""

    def __init__(self, original: str, entry: Entry, source: Source) -> None:
        self._original, self._flags = original, entry.flags
        self._is_java = "java-format" in entry.flags
        self._is_rst = not self._is_java and restructured_text.is_in(original, entry.comments)
        pieces: list[Piece] = [original]
        if self._is_java:
            pieces = format_strings.java_pieces(original)
        elif self._is_rst:
            pieces = restructured_text.pieces_of(original)
        self._segment: Segment = source.segment(pieces, source.line_at(entry.start))
        self._segment.is_valid = lambda pieces: self._written(pieces) is not None

    def text(self) -> str:
        translation = self._segment.is_changed and self._written(self._segment.translated)
        return translation or self._original

    def _written(self, pieces: list[Piece]) -> str | None:
        if self._is_rst:
            text = restructured_text.text_of(pieces, self._original)
        else:
            text = format_strings.java_text(pieces) if self._is_java else "".join(map(str, pieces))
        return text and format_strings.made_safe(text, self._original, self._flags)
