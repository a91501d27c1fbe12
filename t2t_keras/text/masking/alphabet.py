"""Simplifies or masks the characters that are outside a model's vocabulary."""

import functools
import itertools
import unicodedata

from t2t_keras.text.case_mapping import lower
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.patterns import IN_WORD, MARKERS, SPACES, UNSPACED, contains, rewrite
from t2t_keras.text.sentences import normalize
from t2t_keras.text.subwords.model import SubwordModel

# These plain equivalents replace typographic characters that a model lacks.
_PLAIN = {
    "’‘‚ʼ": "'",
    "“”„«»": '"',
    "‐‑‒–—―−": "-",
    "…": "...",
    "ﬀ": "ff",
    "ﬁ": "fi",
    "ﬂ": "fl",
    "ﬃ": "ffi",
    "ﬄ": "ffl",
}
# These invisible characters are removed even if the vocabulary has them.
_NEVER_READ = set("\xad\u200b\u200e\u200f\u2060\ufeff")
# NFKC loses only a glyph's shape with these tags, and a letter or a mark of punctuation loses
# nothing with <compat>. Other tags change the meaning, as for ½, m² and ™.
_SHAPES = (
    "<wide>",
    "<narrow>",
    "<small>",
    "<vertical>",
    "<isolated>",
    "<initial>",
    "<medial>",
    "<final>",
)
_BLOCKS_WITH_VARIANTS = range(0xA0, 0x1000), range(0x2010, 0x2060), range(0xFB00, 0xFFEF)
_WITH_BASE = {"ﾞ": "ｶﾞ", "ﾟ": "ﾊﾟ"}  # Half-width voicing marks compose with the kana before them.
_NON_JOINER = "\u200c"


class Alphabet:
    """Holds the characters that a subword model can encode, and patterns for all the others."""

    def __init__(self, subwords: SubwordModel) -> None:
        own = subwords.characters - _NEVER_READ
        unknown = {"".join(sorted(set(fancy) - own)): plain for fancy, plain in _PLAIN.items()}
        plainer = {fancy: plain for fancy, plain in unknown.items() if fancy and set(plain) <= own}
        self._known = own.union(*plainer, _normalized_by(subwords), MARKERS, " ")
        self._class = "".join(f"\\x{{{ord(char):X}}}" for char in sorted(self._known)) + SPACES
        if subwords.reads_any_text:
            plainer, self._class = {}, r"\x{0}-\x{10FFFF}"
        # Soft hyphens, direction marks and the like would break a word up.
        invisible = rf"[^{self._class}\P{{Cf}}]", ""
        self.cleaning_rules = [invisible, *((f"[{fancy}]", to) for fancy, to in plainer.items())]
        self.unknown = f"[^{self._class}]"

    @functools.cached_property
    def unknown_word(self) -> str:
        """Returns a pattern for a word with an unknown letter, or unknown symbols and digits.

        In a script without spaces, the pattern matches only the unknown characters.
        """
        known = self._class
        in_word = rf"(?:[^{known}\P{{L}}{UNSPACED}]|[^{known}\P{{M}}]|[^{known}\P{{Cf}}])"
        scripts = UNSPACED.replace("\\p", " \\P").split()
        other = "|".join(f"[^{known}{rest}]" for rest in (r"\p{L}", *scripts))
        word = rf"(?:{IN_WORD}*|\p{{L}}){in_word}{IN_WORD}*"
        return f"{word}|(?:[0-9]+[.,]?)*(?:{other})(?:{other}|[.,]?[0-9])*"

    def simplify(self, text: str) -> str:
        """Normalises `text`, and replaces or drops the typography that the model lacks."""
        return normalize(text if text.isascii() else rewrite(text, self.cleaning_rules))

    def mask_unknown_words(self, masked: MaskedText, in_lower_case: bool) -> MaskedText:
        """Masks the words that still have an unknown character after `simplify`."""

        def is_readable(word: str) -> bool:
            return not contains(self.simplify(lower(word) if in_lower_case else word), self.unknown)

        if self._known.issuperset(masked.text):
            return masked
        return masked.mask_matches(self.unknown_word, unless=is_readable)


def _normalized_by(subwords: SubwordModel) -> set[str]:
    """Returns the characters that the subword model itself turns into known ones, without loss.

    SentencePiece's default normalisation does so for full-width forms, and for Thai's vowel "ำ". It
    also reads Persian's zero-width non-joiner as a space.
    """
    variants = filter(_is_variant, map(chr, itertools.chain(*_BLOCKS_WITH_VARIANTS)))
    samples = {char: _WITH_BASE.get(char, char) for char in variants}
    wanted = {char: unicodedata.normalize("NFKC", sample) for char, sample in samples.items()}
    samples[_NON_JOINER], wanted[_NON_JOINER] = f"1{_NON_JOINER}1", "1 1"
    known = subwords.characters | {" "}
    return {
        char
        for char, plain in wanted.items()
        if known.issuperset(plain) and subwords.decode(*subwords.encode([samples[char]])) == plain
    }


def _is_variant(char: str) -> bool:
    tag = unicodedata.decomposition(char)
    is_compatible = tag.startswith("<compat>") and unicodedata.category(char)[0] in "LP"
    return is_compatible or tag.startswith(_SHAPES)
