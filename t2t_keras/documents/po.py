"""Translates gettext's PO and POT files, filling the empty entries and marking them fuzzy."""

import gettext
import re
import warnings
from typing import Any

from translate.lang.data import get_language

from t2t_keras.data.readers.localization import messages, parse_po
from t2t_keras.documents.segments import Segment, plain_text
from t2t_keras.documents.source import Source, Writer
from t2t_keras.text.masking import literals
from t2t_keras.text.masking.masked import MaskedText

_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;]+)")
# For each kind of format string: the pattern of its directives, and their special characters.
_PERCENT = re.compile(r"%(?:\([^)]*\))?[-+ #'\d$.*]*[hlLqjzt]*.?", re.DOTALL), "%"
_BRACES = re.compile(r"\{\{|\}\}|\{[^{}]*\}|[{}]"), "{}"


def read(source: Source) -> Writer:
    catalogue = parse_po(source.content, source.name)
    empty = [x for x in catalogue.unit_iter() if x.source and not any(messages(x.target))]
    header = catalogue.parseheader()
    is_template = len(empty) == sum(bool(x.source) for x in catalogue.unit_iter())
    # Django's template says English.
    declared = header.get("Language")
    is_unset = (
        declared == "en" and not source.target_lang and source.model_lang() not in (None, "en")
    )
    if is_template and (is_unset or source.is_for_another(declared)):
        header = {}
    language = source.choose_target(header.get("Language"))
    changes = {"Content_Type": "text/plain; charset=UTF-8"}
    if language and not header.get("Language"):
        changes["Language"] = language.replace("-", "_")
    if not (forms := _PLURAL_FORMS.search(header.get("Plural-Forms", ""))):
        known = get_language(changes.get("Language") or header.get("Language") or "")
        if known:
            changes["Plural_Forms"] = f"nplurals={known[1]}; plural={known[2]};"
            forms = _PLURAL_FORMS.search(changes["Plural_Forms"])
    entries = [
        (unit, [source.segment([text], unit.line_number) for text in _sources(unit, forms, source)])
        for unit in empty
    ]

    def written() -> bytes:
        for unit, segments in entries:
            texts = [_message(each, unit, source) for each in segments]
            unit.target = texts if unit.hasplural() else texts[0]
            unit.markfuzzy()
        catalogue.updateheader(add=True, **changes)
        catalogue.encoding = "utf-8"
        return bytes(catalogue)

    return written


def structure(source: Source) -> list[str]:
    return [unit.getid() for unit in parse_po(source.content, source.name).unit_iter()]


def _sources(unit: Any, forms: re.Match[str] | None, source: Source) -> list[str]:
    """Lists the source text from which each of the target's plural forms is translated."""
    if not unit.hasplural():
        return messages(unit.source)
    if not forms:
        raise source.fault(
            unit.line_number,
            "this plural needs the language's rule; give a --target_lang such as de, "
            "or write Plural-Forms in the header",
        )
    try:
        chosen = list(map(gettext.c2py(forms[2].strip()), range(200)))
    except (ValueError, ArithmeticError):
        raise source.fault(
            1, "the header's Plural-Forms is not a valid formula; correct it"
        ) from None
    singular, plural = messages(unit.source)
    # Where the form for 1 is also that for 21, it has to show the number.
    has_number = (
        literals.mask_literals(MaskedText.of(singular)).spans
        == literals.mask_literals(MaskedText.of(plural)).spans
    )
    is_singular = len(set(chosen)) > 1 and (has_number or chosen[1] not in chosen[2:])
    return [singular if n == chosen[1] and is_singular else plural for n in range(int(forms[1]))]


def _message(segment: Segment, unit: Any, source: Source) -> str:
    """Returns a translation that is safe as a format string, or else the source.

    A % or a brace that the model added is doubled, so that it stays literal text.
    """
    original, text = plain_text(segment.pieces), plain_text(segment.translated)
    for flag in re.findall(r"(?<![\w-])(?!no-)([\w-]+)-format", "".join(unit.typecomments)):
        if not (kind := _kind(flag)):
            continue
        directives, special = kind
        wanted = _directives_in(directives, original)
        if _directives_in(directives, text) != wanted:
            masked = literals.mask_literals(MaskedText.of(text))
            doubled = re.sub(f"[{special}]", r"\g<0>\g<0>", masked.text)
            text = masked._replace(text=doubled).unmask()
        if _directives_in(directives, text) != wanted:
            problem = "the translation would break the format string, so the source is copied"
            warnings.warn(str(source.fault(segment.line, problem)), stacklevel=1)
            return original
    return text


def _kind(flag: str) -> tuple[re.Pattern[str], str] | None:
    if flag in ("python-brace", "csharp", "rust", "c++"):
        return _BRACES
    printf = (
        "c",
        "objc",
        "python",
        "php",
        "perl",
        "ruby",
        "javascript",
        "java-printf",
        "go",
        "lua",
    )
    return _PERCENT if flag in printf else None


def _directives_in(directives: re.Pattern[str], text: str) -> list[str]:
    return sorted(each for each in directives.findall(text) if each not in ("%%", "{{", "}}"))
