"""Standardises language codes, and matches the code that a user types to those that are on offer.

Two codes match if CLDR gives them the same language and the same script. Regions may differ.
"""

import contextlib
import functools
import re
from collections.abc import Sequence

from t2t_keras.errors import UserError

# `langcodes` is imported when it is needed, since most translations name no language.

# These are not BCP 47: LibreTranslate has the first two, OPUS-MT the third and M2M-100 the last.
_ALIASES = {"pb": "pt-BR", "zt": "zh-Hant", "pob": "pt-BR", "ns": "nso"}
_LOCALE_SCRIPTS = {"@latin": "-Latn", "@cyrillic": "-Cyrl"}
_MAX_TAG_LENGTH = 35
# In their Latin alphabets, the capital of i is İ, and the small letter of I is ı.
_TURKIC = re.compile(r"(?i)(tr|tur|az|aze|azj|crh|gag)(?![a-z]|[-_](Cyrl|Arab))")


@functools.lru_cache(4096)
def declared_tag(declared: str) -> str:
    """Converts a language code or a locale such as `sr@latin` to BCP 47, or else returns ""."""
    import langcodes

    locale, at, modifier = re.sub(r"\.[\w-]+", "", declared.strip()).partition("@")
    locale = _ALIASES.get(locale.lower(), locale).removesuffix("_XX")  # mBART's "any region".
    tag = re.sub("^[a-zA-Z]+", rf"\g<0>{_LOCALE_SCRIPTS.get(at + modifier.lower(), '')}", locale)
    is_valid = 0 < len(tag) <= _MAX_TAG_LENGTH and langcodes.tag_is_valid(tag)
    return langcodes.standardize_tag(tag, macro=True) if is_valid else ""


def standard_tag(name: str) -> str:
    """Returns the standard BCP 47 form of a code: `pt-BR` for `pt_br`, and `de` for `deu_Latn`."""
    if not (tag := declared_tag(name)):
        raise UserError(f"{name!r:.40} is no language's code; give one such as de or pt-BR")
    return tag


def code_of(name: str) -> str:
    """Returns the BCP 47 code for a model's name of a language, or the name if it has none."""
    return declared_tag(name) or name


def same_language(wanted: str, names: Sequence[str]) -> list[str]:
    """Returns the `names` that mean the code `wanted`, or else those that differ only in region."""
    tag, known = standard_tag(wanted), list(filter(declared_tag, names))
    exact = [name for name in known if declared_tag(name) == tag]
    return exact or [x for x in known if _written_form(declared_tag(x)) == _written_form(tag)]


def best_match(wanted: str, names: Sequence[str]) -> str | None:
    """Returns the one of `names` that is nearest to `wanted`, or None if none is its language."""
    if wanted in names:
        return wanted
    import langcodes

    def distance(name: str) -> tuple[int, bool]:
        """Of two names that are equally near, one that names no region comes first."""
        tag = declared_tag(name)
        has_region = bool(langcodes.get(tag).territory)
        return langcodes.tag_distance(standard_tag(wanted), tag), has_region

    return min(
        same_language(wanted, names) if declared_tag(wanted) else (), key=distance, default=None
    )


def common_spellings(name: str) -> set[str]:
    """Returns the codes that people commonly type for a language, and the known aliases."""
    import langcodes

    if not (tag := declared_tag(name)):
        return {name}
    full = langcodes.get(tag).maximize()
    bases = {str(full.language), *["no", "nb"] * (full.language in ("no", "nb"))}
    with contextlib.suppress(LookupError):
        bases.add(full.to_alpha3())
    ends = ("", f"-{full.script}", f"-{full.territory}", f"-{full.script}-{full.territory}")
    return {name, tag, *_ALIASES, "tl", *(base + end for base in bases for end in ends)}


def likely_script(name: str) -> str | None:
    """Returns the ISO 15924 code of a language's script, or None if `name` is no language's."""
    return _written_form(tag)[1] if name and (tag := declared_tag(name)) else None


def is_turkic(name: str) -> bool:
    """Returns whether a language has a dotted and a dotless i in both cases, as Turkish does."""
    return bool(_TURKIC.match(name))


@functools.lru_cache(4096)
def _written_form(tag: str) -> tuple[str | None, str | None]:
    """Returns the language and the likely script of a standard tag. Norwegian means Bokmål."""
    import langcodes

    given = langcodes.get(tag)
    return "nb" if given.language == "no" else given.language, given.maximize().script
