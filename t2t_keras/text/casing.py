"""Lowercases all-caps input, and restores the capital letters that a vocabulary lacks."""

import functools
import itertools

from t2t_keras.text.case_mapping import LOOKS_TURKIC, lower
from t2t_keras.text.patterns import Rewrites, compiled, contains, split_by_pattern
from t2t_keras.text.subwords.model import Spellings, SubwordModel

# Short words in capitals that are listed together are acronyms. A model may still take one for a
# word, and then writes a long word in capitals: "SAT and ACT" becomes "SAT und ACHTUNG".
ACRONYM, LONG_IN_CAPITALS = r"\b[A-Z]{2,3}\b", r"\p{Lu}{5}"
_BETWEEN_ACRONYMS = r", |[/、，和与與或とや]|,? (?:&|and|or|vs\.?|und|oder|et|ou|[eiouyи]) "
ACRONYM_LIST = f"{ACRONYM}(?:(?:{_BETWEEN_ACRONYMS}){ACRONYM})+"
_CASELESS = r"[^\P{Lo}ªº]"  # The ordinal signs of "Nº 1" and "2ª" have no capitals.
# A sentence in all caps has more capitals than an acronym, and no caseless letter. A small letter
# may only follow a capital or a digit, as in McDONALD, STRAßE, DVDs and 1990s, and not as in "In".
NOT_ALL_CAPS = "|".join(
    (
        _CASELESS,
        r"(?:^|[^\p{Lu}\p{M}\p{Nd}])\p{Ll}",
        r"(?:^|[^\p{L}\p{M}])\p{Lu}\p{Ll}(?:\P{L}|$)",
        f"^{ACRONYM_LIST}$",
    )
)
FOUR_CAPITALS = r"(?s)\p{Lu}{2}.*\p{Lu}{2}"
THROUGH_FIRST_CAPITAL = r"^\P{L}*[^\P{L}\p{Georgian}]?"  # Georgian begins with no capital.
# In other sentences, capitals count as emphasis only if this many ordinary words have them. Fewer
# may be acronyms, and so is any Latin word in a sentence of another script.
EMPHASISED_WORDS, IN_CAPITALS = 2, r"\p{Lu}{3,}\p{L}*"
LATIN, NOT_LATIN = r"^\p{Latin}", rf"{_CASELESS}|[^\P{{Ll}}\p{{Latin}}]{{2}}"

UNKNOWN = " ⁇ "  # How SentencePiece writes `<unk>`.
# For each capital, these patterns match the letters that follow it in the languages that T5 writes.
# T5 has `<unk>` for these capitals, and pieces such as `sterreich` for the rest of the word.
# Neither its vocabulary nor its scores identify the letter reliably.
_FOLLOWED_BY = {
    "Ö": "l(?:[^pt]|p[aeiru]|t[ar]|$) k f st[^eh] ster d[eniö] s[eo] rt resu tz[it] z nol "
    "[BGKLPSV]",
    "Ä": "n[dg] h[nr] r[agmrz] re g[äiy] pf q t[hnz] u[ßsg] m[pt] l[pt] bt ch st[eh] on",
    "Ș": r"i\b ti ef ed co an[st] apte ase te om oc",
    "Ț": "[aă]r in el ig",
    "Ç": r"a\b",
    "Ê": "tre tes",
    "Â": r"g[eé] me",
}
_SPELLINGS = [(capital, rest) for capital, rests in _FOLLOWED_BY.items() for rest in rests.split()]


def is_all_caps(sentence: str) -> bool:
    return not contains(sentence, NOT_ALL_CAPS) and contains(sentence, FOUR_CAPITALS)


def to_sentence_case(sentence: str, is_turkic: bool) -> str:
    """Lowercases everything after the first letter of `sentence`."""
    end = compiled(THROUGH_FIRST_CAPITAL).match(sentence).end()
    return sentence[:end] + lower(sentence, is_turkic)[end:]


def lowercase_emphasis(sentence: str, subwords: SubwordModel, is_turkic: bool) -> str:
    """Lowercases words that are in capitals for emphasis, which models leave untranslated.

    A word counts as emphasis, and not as an acronym, if it is a single token only in lower case.
    """
    parts = split_by_pattern(sentence, IN_CAPITALS)
    if len(parts) // 2 < EMPHASISED_WORDS:
        return sentence
    is_turkic = is_turkic or contains(sentence, LOOKS_TURKIC)
    is_other_script = contains(sentence, NOT_LATIN)

    def is_emphasis(word: str) -> bool:
        small, capitals = map(len, subwords.encode([lower(word, is_turkic), word]))
        return small == 1 < capitals and not (is_other_script and contains(word, LATIN))

    emphasised = [n for n in range(1, len(parts), 2) if is_emphasis(parts[n])]
    for n in emphasised if len(emphasised) >= EMPHASISED_WORDS else ():
        parts[n] = (to_sentence_case if n == 1 and not parts[0] else lower)(parts[n], is_turkic)
    return "".join(parts)


def capital_spellings(subwords: SubwordModel) -> Spellings:
    """Returns each capital that the vocabulary lacks or gained in fine-tuning, with its contexts.

    A context is a pattern for the letters after the capital. The first one that matches wins.
    """
    lacking = {x for x in _FOLLOWED_BY if subwords.lacks(x) and not subwords.lacks(x.lower())}
    return subwords.spellings or tuple(each for each in _SPELLINGS if each[0] in lacking)


@functools.lru_cache(4)
def capital_rewrites(subwords: SubwordModel) -> Rewrites:
    """Returns rewrites that turn a word-initial `<unk>` into the capital that the model lacks.

    Capitals that fine-tuning added are chosen again too, since a short run mixes them up.
    """
    grouped = itertools.groupby(capital_spellings(subwords), key=lambda each: each[0])
    rests = {capital: "|".join(rest for _, rest in own) for capital, own in grouped}
    rules = [(rf"(^|\P{{L}}){UNKNOWN}({rest})", f"\\1{x}\\2") for x, rest in rests.items()]
    added = "".join(capital for capital in rests if not subwords.lacks(capital))
    again = [(rf"(^|\P{{L}})[{added}]({rest})", f"\\1{x}\\2") for x, rest in rests.items()]
    return again[::-1] + rules if added else rules  # Backwards, so that the first still wins.
