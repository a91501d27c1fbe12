"""Masks text that is meant for a program: placeholders, addresses, hashtags and code."""

import functools
import itertools

from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.patterns import DIRECTION_MARK, MARKERS, SPACES, contains

_FORMAT = r"[-+#0,']*(?:[0-9]+|\*)?(?:\.(?:[0-9]+|\*))?(?:(?:hh|ll|[hlqLzjtT])?[A-Za-z]|@)"
_BRACES = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*\})*\})*\}"
QT_ARGUMENT = "%[0-9]+"
# Turkish writes a percentage as Qt writes an argument: %34. A text has percentages if it has a long
# or decimal one, or Turkish letters, and lacks Qt's first argument.
LIKE_PERCENTAGES = r"%[1-9][0-9]+\b|%[0-9][.,][0-9]|[ıİğĞə]"
FIRST_ARGUMENT = "%1[.,]?(?:[^0-9.,]|$)|%1[.,]{2}"
_PLACEHOLDERS = (
    r"%%|%[A-Z][A-Z_]+%",
    r"%(?:[0-9]+\$)?#@\w+@",  # Apple's plural variables.
    # C, Python, Java and Apple. The space flag is left out, since "50% off" would have it.
    rf"%(?:[0-9]+\$|\([^(){SPACES}]+\)|<)?{_FORMAT}",
    QT_ARGUMENT,
    rf"[$%#]?{_BRACES}",
    r"\$[A-Za-z_]\w*|\$\(\w+\)",
    r"\[X[0-9]+X\]",  # Weblate.
)

_IN_URL = rf"{SPACES}{MARKERS}<>\"`()“”„«»。、，！？；：（）「」"
_URL_REST = rf"(?:[^{_IN_URL}]|\([^{_IN_URL}]*\))*(?:[^{_IN_URL}.,;:!?'’\]…]|\([^{_IN_URL}]*\))"
# Ranges, since each \p{L} adds a thousand states, and RE2 is slow with too many.
_LATIN = r"\w\x{C0}-\x{36F}"
# RE2's \w, \b and \B know ASCII alone. These are the other letters of scripts that space words.
_LETTERS = (
    r"\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{556}\x{561}-\x{587}\x{5D0}-\x{5EA}\x{620}-\x{669}"
    r"\x{671}-\x{6D3}\x{900}-\x{963}\x{966}-\x{DFF}\x{10A0}-\x{10FA}\x{1E00}-\x{1FFF}"
)
_W = rf"\w{_LETTERS}"
_IN_NAME = rf"{_LATIN}\x{{370}}-\x{{1FFF}}\x{{3040}}-\x{{D7FF}}~$%+@#*{{}}\-"
_NAME = rf"[{_IN_NAME}.]*[{_IN_NAME}]"
_ENDINGS = (
    "com|org|net|edu|gov|io|info|dev|app|eu|uk|de|fr|ch|ru|cn|jp|"
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|csv|tsv|json|ya?ml|toml|xml|html?|css|js|ts|py|java|cpp|sh|"
    "exe|dll|zip|gz|tar|png|jpe?g|gif|svg|mp[34]|log|ini|cfg|conf|po|pot|mo"
)
_ADDRESSES = (
    rf"\b(?:[A-Za-z][A-Za-z0-9+]*://|www\.|mailto:){_URL_REST}",
    rf"[{_LATIN}.+\-]+@[{_LATIN}\-]+(?:\.[{_LATIN}\-]+)+",
    rf"\b[A-Za-z]:[\\/](?:{_NAME}(?: {_NAME}){{0,2}}(?: \(x86\))?\\|{_NAME}/)*(?:{_NAME})?",
    rf"[{_W}%.]*(?:\\+{_NAME})+\\?",
    rf"\B(?:~\w*|\.\.?|\$\w+)?/[.]?[A-Za-z_](?:{_NAME})?(?:/{_NAME})*/?",
)
_FILE_NAMES = (
    rf"(?:[{_W}.\-]+/)+[{_W}.\-]*\.[a-z]{{1,5}}\b",
    rf"[{_W}\-][{_W}.\-]*\.(?:{_ENDINGS})\b(?:/{_URL_REST})?",
)
_IN_HASHTAG = rf"A-Za-z_{_LETTERS}\x{{E00}}-\x{{E7F}}\x{{200C}}\x{{3040}}-\x{{D7FF}}"
_HASHTAG = f"#[0-9]*[{_IN_HASHTAG}][0-9{_IN_HASHTAG}]*"
# Several hashtags that end a line are no part of its sentence.
TRAILING_HASHTAGS = rf" {_HASHTAG}(?: +{_HASHTAG})+ *(?:\r?\n|$)"
_SOCIAL = (
    rf"\B{_HASHTAG}",
    rf"\B@[{_W}]+(?:(?:[.@]|-\b)[{_W}]+)*",
    r"\B:(?:[a-z0-9][a-z0-9_+\-]*|[+\-]1):\B",  # An emoji's shortcode.
)
_QUOTED_CODE = r"(?s:```.+?```)|``[^\n]+?``|`[^` \n][^`\n]*`"
_NAMES = (
    rf"\b[a-z_][{_W}]+(?:\.[A-Za-z_][{_W}]+){{2,}}",  # a.dotted.name
    rf"[{_W}]*[A-Za-z0-9{_LETTERS}]_+[A-Za-z{_LETTERS}][{_W}]*",  # a_name
)
# Ordinary text is matched only to keep the other patterns off it, since RE2 has no look-around.
_OVERRIDING = (
    rf"[{_W}\-]+\.[a-z]+[{_LETTERS}][a-z{_LETTERS}]*",  # "gut.früh" is no French address.
)
_YIELDING = (
    # "50%off", "100%ig", Hungarian's "40%-a" and German's "5%-Hürde" hold no placeholder.
    "[0-9]%(?:[a-z]{2}|[-+,'][A-Za-z])[a-z]*",
    # After a letter, a backtick is an apostrophe or Armenian's comma, and opens no code.
    f"[A-Za-z{_LETTERS}]`[A-Za-z{_LETTERS}]",
    f"[{_LETTERS}][/#@:]",  # "café/restaurant" holds no path.
)
# In a whole text like "E_xit", the underscore is an accelerator mark, and no part of a name.
LABEL = r"^(?:[A-Za-z]+ )?[A-Z][a-z]*_[a-z]+(?: [A-Za-z]+){0,2}(?:\.\.\.|[…:])?$"
ORDINARY = "|".join((*_OVERRIDING, *_YIELDING))

LITERAL = "|".join(
    itertools.chain(
        [_QUOTED_CODE],
        _ADDRESSES,
        _OVERRIDING,
        _FILE_NAMES,
        _NAMES,
        _SOCIAL,
        _YIELDING,
        _PLACEHOLDERS,
    )
)
ADDRESS_AT_END = f"(?:{'|'.join(_ADDRESSES + _FILE_NAMES)})$"
# Tags, direction marks, and placeholders that are filled in by order must not change places.
ORDERED = rf"<[^<>]+>|{DIRECTION_MARK}|%{_FORMAT}|\{{(?:[:!][^{{}}]*)?\}}"


def mask_literals(masked: MaskedText) -> MaskedText:
    """Masks each format placeholder, address, hashtag and piece of code as one span."""
    if "_" in masked.text and contains(masked.text, LABEL):
        return masked

    def is_ordinary(found: str) -> bool:
        if contains(found, f"^{QT_ARGUMENT}$"):
            return has_percentages()
        return contains(found, f"^(?:{ORDINARY})$")

    @functools.cache
    def has_percentages() -> bool:
        return contains(masked.text, LIKE_PERCENTAGES) and not contains(masked.text, FIRST_ARGUMENT)

    return masked.mask_matches(LITERAL, unless=is_ordinary)
