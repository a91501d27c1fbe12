"""BLEU and chrF, by sacreBLEU."""

import dataclasses
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import regex
from sacrebleu.metrics import BLEU, CHRF

from t2t_keras.data.corpus import Pairs, read_pairs
from t2t_keras.errors import UserError
from t2t_keras.translator import Translator


@dataclasses.dataclass(frozen=True)
class Scores:
    """Cased, detokenised scores from 0 to 100. `signature` is BLEU's, to quote beside it."""

    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    sentences: int


def evaluate(translator: Translator | Sequence[str], data: Pairs, **options: Any) -> Scores:
    """Scores a translator on `data`, leaving out pairs with a blank side.

    `options` go to `translate`. In place of a translator, give any system's line for each pair.
    """
    pairs = list(read_pairs(data))
    kept = [index for index, pair in enumerate(pairs) if all(side.strip() for side in pair)]
    if not kept:
        raise UserError("no pair has text on both sides, so there is nothing to score")
    if len(kept) < len(pairs):
        warnings.warn(
            f"left out {len(pairs) - len(kept):,} pair(s) with a blank side", stacklevel=2
        )
    if isinstance(translator, Translator):
        hypotheses = translator.translate([pairs[index][0] for index in kept], **options)
    elif len(translator) < len(pairs) or any(line.strip() for line in translator[len(pairs) :]):
        raise UserError(
            f"there are {len(translator)} hypotheses for the {len(pairs)} pairs; "
            "give one line for each pair"
        )
    else:
        hypotheses = [translator[index] for index in kept]
    return score(hypotheses, [pairs[index][1] for index in kept])


def score(hypotheses: Sequence[str], references: Sequence[str]) -> Scores:
    """Accents are composed first (NFC), so that it does not matter how a file spells them."""
    hypotheses, references = (
        [unicodedata.normalize("NFC", text) for text in texts] for texts in (hypotheses, references)
    )
    bleu, chrf = BLEU(tokenize=_tokenizer_for(references), force=True), CHRF()
    return Scores(
        bleu=bleu.corpus_score(hypotheses, [references]).score,
        chrf=chrf.corpus_score(hypotheses, [references]).score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        sentences=len(references),
    )


def _tokenizer_for(references: Sequence[str]) -> str:
    """The default splits at spaces, which Chinese, Japanese and Thai do not write."""
    text = "".join(references)
    letters = len(regex.findall(r"\p{L}", text))
    if len(regex.findall(r"[\p{Hiragana}\p{Katakana}\p{Thai}]", text)) > letters / 5:
        return "char"
    return "zh" if len(regex.findall(r"\p{Han}", text)) > letters / 3 else "13a"
