"""Normalises plain text, and splits it into sentences without losing the text between them."""

import unicodedata

from t2t_keras.text.patterns import BLOCK, CJK, CUT, SPACES, SPAN, TAG, compiled, contains, rewrite
from t2t_keras.text.punctuation import (
    CJK_CLOSERS,
    CJK_STOPS,
    CLOSERS,
    OPENERS,
    QUOTES,
    STRONG_STOPS,
    WEAK_STOPS,
    WIDE_FULL_STOPS,
)

WHITE_SPACE = f"[{SPACES}]+"
LETTER_OR_DIGIT = r"[\p{L}\p{N}]"

# These need no translation at a sentence's edges: white space, tags, bullets and emoji.
_AROUND = rf"{SPACES}{TAG}{BLOCK}\p{{So}}\p{{Cf}}•\x{{FE0F}}\x{{1F3FB}}-\x{{1F3FF}}"
LEAD, TRAIL = f"^[{_AROUND}]+", f"[{_AROUND}]+$"

_BREAK = rf"\t-\r\x1c-\x1f\x85\p{{Zl}}\p{{Zp}}{BLOCK}"
_GAP = f"[{SPACES}][{_AROUND}]*"
_CLOSER = rf"[{CLOSERS}{TAG}\x{{200E}}\x{{200F}}\x{{61C}}]"
# French sets a space inside its quotation marks. Dialogue may begin with a dash.
_CLOSED = rf'{_CLOSER}{{0,6}}(?:\p{{Zs}}[»›”"]{_CLOSER}{{0,3}})?'
_OPENED = rf"(?:[-–—]\p{{Zs}}?)?(?:[«‹]\p{{Zs}})?[{OPENERS}{TAG}]{{0,6}}"
# Georgian's letters are lower case in Unicode, but its sentences begin with them too.
_FIRST_LETTER = rf"[\p{{Lu}}\p{{Lt}}\p{{Lo}}\p{{Georgian}}{SPAN}]"
# Greek asks with a semicolon, and Tibetan leaves its stop out after two of its letters.
_WEAK_STOP = rf"[{WEAK_STOPS}]|\p{{Greek}}{_CLOSER}{{0,3}};|[ཀག][\x{{F71}}-\x{{F7D}}]?"
# Keyboards lack some stops. People type two word spaces or colons in Ethiopic, a bar for the danda,
# and a colon in Armenian, where it may follow a number or a foreign name.
_STRONG_STOP = (
    rf"[{STRONG_STOPS}]|፡፡|\p{{Ethiopic}}{_CLOSER}{{0,3}} ?::|\p{{Armenian}}:|"
    r"[\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}]\|"
)
_DISTANT_COLON = rf"\p{{Armenian}}[^\p{{Armenian}}:{_BREAK}]{{1,24}}:"
# No abbreviation has a quotation mark at its stop, or ends in Hangul or in a long caseless word.
_BEFORE_NUMBER = (
    rf"[{WEAK_STOPS}][{QUOTES}]+|(?:[{QUOTES}]|\p{{Hangul}}|[\p{{Lo}}\p{{M}}]{{6}})[{WEAK_STOPS}]"
)
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|Capt|Hon|Pres|Messrs|Fig|"
    "Inc|Ltd|Co|Corp|Bros|Dept|Univ|Ave|vs|cf|approx|incl|excl|resp|para|"
    "Hr|Fr|Nr|Str|Mio|Mrd|Abs|Abb|Dipl|Ing|med|bzw|ca|vgl|ggf|evtl|inkl|sog|zzgl|geb|"
    "Mme|Mlle|MM|Sra|Srta|Dra|Ud|Sig|Dott|EE|[Dd]hr|dr|prof|[Ss]v|[Śś]w|tzv|tzw|např|np|"
    "[Сс]в|ул|вул|проф|მაგ|डॉ|प्रो|ডা|মো|திரு|திருமதி"
)
# A caseless initial has no vowel sign, since one Hindi syllable, "है", ends most sentences.
_INITIAL = r"[^\P{Lo}\p{Hangul}\p{Ethiopic}" + CJK + "]"
_INDIC_INITIALS = r"[\x{900}-\x{DFF}]\.[\x{900}-\x{DFF}]{1,3}"  # "U.S." is spelt out as "यू.एस."
_ARMENIAN_OR_THAI = r"[\p{Armenian}\p{Thai}]"
_THAI_OR_LAO = r"[^\P{Thai}\p{N}ๆฯ]|[^\P{Lao}\p{N}ໆຯ]"  # Those four marks are spaced in a phrase.
# These particles attach a quotation to its verb, in Japanese, Burmese, Korean and Tamil.
_QUOTATIVE = r"と[^てこに]|って|\p{Zs}?(?:ဟု|ဟူ|လို[့႔]|이?라고|하고 |என்று|என )"
_IN_SENTENCE = f"[^{CUT}{_BREAK}]"
_CUT_BETWEEN = f"\\1{CUT}\\2"
# Each rule adds or removes a CUT. Models drop what follows a sentence, so a doubtful case is split.
SPLITTING_RULES = (
    # Split after a stop and a space, before a non-lowercase letter, a placeholder or a bracket.
    (
        rf"((?:{_WEAK_STOP}){_CLOSED})({_GAP}(?:{_OPENED}{_FIRST_LETTER}|[(\[]\p{{L}}))",
        _CUT_BETWEEN,
    ),
    # Split before a lowercase word or a number too, if the stop cannot end an abbreviation.
    (rf"([{SPACES}]\p{{Ll}}{{4,}}[.!?]|\p{{Ll}}\?)({_GAP}[\p{{Ll}}0-9])", _CUT_BETWEEN),
    (rf"({_BEFORE_NUMBER})({_GAP}[{OPENERS}]?\p{{Nd}})", _CUT_BETWEEN),
    # Split after a stop whose following space is missing.
    (rf"(\p{{Ll}}{{2}}[.!?])(\p{{Lu}}(?:\p{{Ll}}|['’{SPACES}]))", _CUT_BETWEEN),
    # Split after a remark in brackets that comes before a sentence.
    (
        rf"((?:^|{CUT})[{_AROUND}]*[(\[]\p{{L}}{{3}}[^()\[\]{CUT}]*[)\]])({_GAP}\p{{Lu}})",
        _CUT_BETWEEN,
    ),
    # Undo a split after an abbreviation, an initial (J. Doe, U.S.) or an ordinal (am 3. Mai).
    (
        rf"((?:^|[{SPACES}{TAG}{CUT}(\"“„.-])(?:{_ABBREVIATIONS}|[\p{{Lu}}\p{{Ll}}]\p{{M}}?)\.{TAG}*){CUT}",
        "\\1",
    ),
    (
        rf"((?:(?:^|[{SPACES}{TAG}])(?:[0-9]{{1,2}}|{_INITIAL})|{_INDIC_INITIALS})\.{TAG}*){CUT}",
        "\\1",
    ),
    # Undo a split at a dot in Armenian or Thai, where a dot ends no sentence.
    (rf"({_ARMENIAN_OR_THAI}\.){CUT}(\p{{Zs}}{_OPENED}{_ARMENIAN_OR_THAI})", "\\1\\2"),
    # Split after a strong stop, whatever follows its space, and before a word without a space.
    (rf"((?:{_STRONG_STOP}|{_DISTANT_COLON})[{WEAK_STOPS}]?{_CLOSED})([{SPACES}])", _CUT_BETWEEN),
    (rf"((?:{_STRONG_STOP}|[{CJK}][!?{WIDE_FULL_STOPS}]+){TAG}*)([\p{{L}}{SPAN}])", _CUT_BETWEEN),
    # Chinese and Japanese stops need no space. A straight quotation mark may close the sentence.
    (f"([{CJK_STOPS}][{CJK_STOPS}!?]*[{CJK_CLOSERS})]{{0,3}})", f"\\1{CUT}"),
    (f'("[^"{CUT}{_BREAK}]*)({CUT}?)(")', "\\1\\3\\2"),
    # Undo a split after a quotation that its sentence goes on from.
    (f"([{CLOSERS}]){CUT}([，、；：,]|{_QUOTATIVE})", "\\1\\2"),
    # Undo a split inside Khmer's "etc." or Tibetan's double stop, or before a last quotation mark.
    (f"{CUT}(ល។| [།༎]| [{QUOTES}]$)", "\\1"),
    # Thai has no stop, and Lao often has none, so cut a long line at a space between phrases.
    (
        f"({_IN_SENTENCE}{{150}}(?:{_THAI_OR_LAO}))( +(?:{_THAI_OR_LAO}){_IN_SENTENCE}{{50}})",
        _CUT_BETWEEN,
    ),
)
# Line breaks, tabs and block tags split a text even when sentence splitting is off. White space
# stays with the sentence before it.
BREAKING_RULES = (
    (f"{CUT}+([{SPACES}{BLOCK}]*)", f"\\1{CUT}"),
    (f"([{_BREAK}][{SPACES}{BLOCK}]*){CUT}?", f"\\1{CUT}"),
    (f"{CUT}+$", ""),
)
_CJK_LETTER = f"[{CJK}]"
# No space follows full-width punctuation, a Tibetan syllable's dot, or Chinese or Japanese text. A
# name in Han characters does not make a text Chinese, since a lost space is worse than a spare one.
TIGHT_END = "|".join(
    (
        f"[{CJK_STOPS}{WIDE_FULL_STOPS}，、；：་][{CLOSERS}]{{0,3}}$",
        f"(?:^[^ ]*{_CJK_LETTER}|{_CJK_LETTER}{{5}})[^ ]*$",
        rf"^\P{{L}}*{_CJK_LETTER}(?:[^\p{{Ll}}\p{{Lo}}]|{_CJK_LETTER})*$",
    )
)
SEPARATOR = f"[{SPACES}{BLOCK}]"


def normalize(text: str) -> str:
    """Composes accents (NFC) and collapses white space. Unlike NFKC, this keeps ½ and m²."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def has_letter_or_digit(text: str) -> bool:
    return contains(text, LETTER_OR_DIGIT)


def split(text: str, into_sentences: bool = True) -> list[str]:
    """Splits `text` into lines and cells, and those into sentences if `into_sentences` is set.

    The parts add up to `text`.
    """
    text = rewrite(text, SPLITTING_RULES) if into_sentences else text
    return rewrite(text, BREAKING_RULES).split(CUT)


def split_edges(sentence: str, leading: str = LEAD, trailing: str = TRAIL) -> tuple[str, str, str]:
    """Splits `sentence` into the match of `leading`, the core, and the match of `trailing`."""
    lead = found[0] if (found := compiled(leading).match(sentence)) else ""
    rest = sentence[len(lead) :]
    end = found.start() if (found := compiled(trailing).search(rest)) else len(rest)
    return lead, rest[:end], rest[end:]


def separator_after(translation: str, trail: str) -> str:
    """Returns `trail`, spaced as the target script needs between `translation` and what follows."""
    if contains(translation, TIGHT_END):
        return "" if trail == " " else trail
    return trail if contains(trail, SEPARATOR) else trail + " "
