"""Checks that a translation keeps the value, count and currency of its source's numbers."""

import collections
import re
from collections.abc import Callable

from t2t_keras.text.patterns import contains, rewrite, split_by_pattern

DIGITS = "[0-9]+"
# Each script's ten digits follow its zero in Unicode. Shan's are left out, since Burmese in the
# Zawgyi encoding uses them for letters.
_ZEROS = (
    "\u0660\u06f0\u07c0\u0966\u09e6\u0a66\u0ae6\u0b66\u0be6\u0c66\u0ce6\u0d66\u0de6\u0e50\u0ed0"
    "\u0f20\u1040\u17e0\u1810\u1946\u19d0\u1a80\u1a90\u1b50\u1bb0\u1c40\u1c50\ua620\ua8d0"
    "\ua900\ua9d0\ua9f0\uaa50\uabf0\uff10\U00011136\U0001e950"
)
# Numbers are compared in ASCII, whatever script writes their digits and separators.
TO_ASCII = {chr(ord(zero) + n): str(n) for zero in _ZEROS for n in range(10)}
TO_ASCII |= {"٫": ".", "٬": ",", "．": ".", "：": ":", "／": "/"}
# These run first. Burmese typists write the letters ဝ and ၎ with the digits that look like them.
SCRIPT_RULES = (
    ("(^|[^၀-၉.,])၀([က-ဿ])", "\\1ဝ\\2"),
    ("([က-ဿ])၀([^၀-၉.,]|$)", "\\1ဝ\\2"),
    ("၄(င)", "၎\\1"),
    ("([０-９])，([０-９]{3})", "\\1,\\2"),
)
_JOIN_TWO, _JOIN_THREE, _SEPARATOR = "\\1\\2", "\\1\\2\\3", r"[.,'’\p{Zs}]"
# These rewrites make each language's way of writing a number give the same runs of digits.
CANONICAL_RULES = (
    # These must come back as they are: 12/01/2014 and 12.01.2014 may be different days.
    ("([0-9])/([0-9]{1,2})/([0-9])", _JOIN_THREE),
    # India groups the digits above a thousand in twos: 1,00,00,000.
    *[("([0-9]),((?:[0-9]{2},)+[0-9]{3})", _JOIN_TWO)] * 2,
    # No convention has one mark for both thousands and decimals.
    (r"([0-9]),([0-9]{3}),([0-9]{1,2})\b", _JOIN_THREE),
    (r"([0-9])\.([0-9]{3})\.([0-9]{1,2})\b", _JOIN_THREE),
    # Thousands lose their separators, but a year and its neighbour stay two numbers.
    (r"([0-9]{4})\p{Zs}([0-9])", "\\1;\\2"),
    (f"([0-9]){_SEPARATOR}([0-9]{{4}})", "\\1;\\2"),
    *[(f"([0-9]){_SEPARATOR}([0-9]{{3}})", _JOIN_TWO)] * 2,
    # 09:00, 9 h 00 and 9 are alike. A fraction keeps its leading zeros.
    ("([0-9])(?::|h| h )([0-9]{2})", "\\1.\\2"),
    ("([0-9])[.,]00([^0-9]|$)", _JOIN_TWO),
    ("(^|[^0-9.,])0+([0-9])", _JOIN_TWO),
)
# If the source or the translation matches a pattern here, both also get that pattern's rewrites.
CONTEXT_RULES = {
    # A 12-hour clock may become a 24-hour one.
    r"[0-9]\p{Zs}?[AaPp]\.? ?[Mm]\b": [
        (f"(^|[^0-9.,]){hour + 12}([^0-9]|$)", f"\\1{hour}\\2") for hour in range(1, 13)
    ],
    # Counting in myriads or lakhs keeps only the significant digits: 1.5 billion is 15亿.
    "[0-9] ?(?:[万萬亿億만억]|lakh|crore|लाख|करोड|লাখ|লক্ষ|কোটি|لاکھ|کروڑ|லட்ச|கோடி|သိန်း)": [
        ("([0-9])[.,]([0-9])", _JOIN_TWO),
        ("([1-9])0+([^0-9]|$)", _JOIN_TWO),
        ("(^|[^0-9])0+([0-9])", _JOIN_TWO),
    ],
}

# A currency's sign may become its name. A name that is not here makes the amount be masked.
_NAMES = {
    "$": "d[oó]ll?[aá]r|peso|долл?ар|دولار|美元|ドル|달러|usd|đô la|δολ[αά]ρ|דולר|دلار|ڈالر|डॉलर|"
    "ডলার|டாலர|ดอลลาร์|դոլար",
    "€": r"\beur(?:os?|i|a)?\b|евро(?:$|\P{L})|євро|يورو|欧元|歐元|ユーロ|유로|"
    "ευρώ|יורו|אירו|یورو|यूरो|ইউরো|யூரோ|ยูโร|եվրո",
    "£": "pound|pfund|livre|libra|lir[ea]|sterlin|фунт|جنيه|英镑|英鎊|ポンド|파운드|gbp|"
    r"funt|\blib(?:er|ry)\b|\bpond\b|bảng|λ[ιί]ρ|ליש|פאונד|پوند|پاؤنڈ|पाउंड|পাউন্ড|பவுண்|ปอนด์|ֆունտ",
    "¥": r"\byen|yuan|иен|юан|日元|円|人民币|jpy|cny",
    "₹": r"r[uo]{1,2}pi|rupee|рупи|रुप|\binr\b",
}
CURRENCIES = {f"[{sign}]": f"(?i)[{sign}]|{names}" for sign, names in _NAMES.items()}
SIGN = f"[{''.join(_NAMES)}]"
# Masking only the digits would let a model change the scale, or drop the half of the day.
_UNIT = r" ?(?:(?:[mb]illion|trillion|bn|[mk]|[AaPp]\.?[Mm])\b|[万萬亿億만억])"
_DIGIT_GROUPS = rf"[0-9]+(?:[.,:/'’][0-9]+|\p{{Zs}}[0-9]{{3}}\b)*(?:{_UNIT}|\b)"
_CURRENCY = rf"(?:(?:\b[A-Z]{{1,2}})?{SIGN}|\b(?:EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD))"
AMOUNT = rf"{_CURRENCY} ?{_DIGIT_GROUPS}|\b{_DIGIT_GROUPS}(?:\p{{Zs}}?{SIGN})?"

_DIGITS, _TO_ASCII = re.compile(DIGITS), str.maketrans(TO_ASCII)


def with_ascii_digits(text: str) -> str:
    return text if text.isascii() else rewrite(text, SCRIPT_RULES).translate(_TO_ASCII)


def changed_numbers(source: str, translation: str) -> set[str]:
    """Returns the source's canonical numbers that were lost or multiplied, and changed currencies.

    A translation may add a number, since it may write a number word in digits.
    """
    if not _DIGITS.search(source := with_ascii_digits(source)):
        return set()
    translation = with_ascii_digits(translation)
    runs_of = _digit_runs(source, translation)
    wanted, found = (collections.Counter(runs_of(text)) for text in (source, translation))
    changed = {run for run, n in wanted.items() if found[run] < n or found[run] > n > 1}
    for sign, name in CURRENCIES.items() if contains(source, SIGN) else ():
        has_name = contains(translation, name)
        if (not contains(source, name)) if has_name else contains(source, sign):
            changed.add(sign)
    return changed


def is_at_risk(source: str, translation: str) -> Callable[[str], bool]:
    """Returns a test of whether a match of `AMOUNT` in `source` was changed, or has a currency."""
    changed = changed_numbers(source, translation)
    runs_of = _digit_runs(with_ascii_digits(source), with_ascii_digits(translation))
    return lambda amount: contains(amount, SIGN) or not changed.isdisjoint(runs_of(amount))


def amounts_at_risk(source: str, translation: str) -> list[str]:
    return list(filter(is_at_risk(source, translation), split_by_pattern(source, AMOUNT)[1::2]))


def _digit_runs(source: str, translation: str) -> Callable[[str], list[str]]:
    """Returns a function that lists a text's canonical runs of digits, as this pair needs."""
    both = f"{source}\n{translation}"
    own = [rule for when, rules in CONTEXT_RULES.items() if contains(both, when) for rule in rules]
    return lambda text: _DIGITS.findall(rewrite(text, [*CANONICAL_RULES, *own]))
