"""Computes BLEU and chrF with sacreBLEU, and tests differences in BLEU for significance."""

import dataclasses
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from t2t_keras.data.corpus import Pairs, direction_of, read_pairs
from t2t_keras.errors import UserError
from t2t_keras.text.inputs import check_texts
from t2t_keras.text.languages import likely_script
from t2t_keras.translation.api import Translator

# sacreBLEU's tokenizer for each script that has no spaces between words. Its own for Japanese needs
# MeCab, so characters are compared there too.
_TOKENIZERS = {
    **dict.fromkeys(("Hans", "Hant"), "zh"),
    **dict.fromkeys(("Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"), "char"),
}
_UNSPACED_LETTER = r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"


@dataclasses.dataclass(frozen=True)
class Scores:
    """Holds cased, detokenised BLEU and chrF from 0 to 100. Quote `signature` beside the BLEU."""

    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    sentences: int


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Holds two systems' scores, and the result of sacreBLEU's paired bootstrap test on BLEU.

    Each BLEU is ± its `interval` with 95% confidence. `p_value` is how often chance alone would
    give a difference this large.
    """

    scores: Scores
    interval: float
    baseline: Scores
    baseline_interval: float
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < 0.05


def evaluate(translator: Translator | Sequence[str], data: Pairs, **options: Any) -> Scores:
    """Scores a translator on `data`, leaving out pairs with a blank side.

    `options` go to `translate`. In place of a translator, give any system's line for each pair.
    """
    options = _with_languages(data, options)
    hypotheses, references = _lines([translator], data, options)
    return score(hypotheses, references, options["target_lang"])


def compare(
    translator: Translator | Sequence[str],
    baseline: Translator | Sequence[str],
    data: Pairs,
    **options: Any,
) -> Comparison:
    """Tests whether two systems' BLEU differs significantly. Give each system as for `evaluate`."""
    options = _with_languages(data, options)
    own, other, references = _lines([translator, baseline], data, options)
    scores, baseline_scores = (score(x, references, options["target_lang"]) for x in (own, other))
    metrics = {"BLEU": _bleu(references, options["target_lang"])}
    systems = [("baseline", _to_nfc(other)), ("model", _to_nfc(own))]
    test = PairedTest(systems, metrics, [_to_nfc(references)], test_type="bs")
    before, after = test()[1]["BLEU"]
    # sacreBLEU counts resamples that are strictly further apart, and so calls a tie significant.
    p_value = 1.0 if scores.bleu == baseline_scores.bleu else float(after.p_value)
    return Comparison(scores, float(after.ci), baseline_scores, float(before.ci), p_value)


def score(
    hypotheses: Sequence[str], references: Sequence[str], target_lang: str | None = None
) -> Scores:
    """Returns the corpus BLEU and chrF of `hypotheses`, which have one reference each."""
    hypotheses, references = _to_nfc(hypotheses), _to_nfc(references)
    bleu, chrf = _bleu(references, target_lang), CHRF()
    return Scores(
        bleu=bleu.corpus_score(hypotheses, [references]).score,
        chrf=chrf.corpus_score(hypotheses, [references]).score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        sentences=len(references),
    )


def _lines(
    systems: list[Translator | Sequence[str]], data: Pairs, options: dict[str, Any]
) -> list[list[str]]:
    """Returns each system's translations and then the references, for pairs with both sides."""
    pairs = list(read_pairs(data))
    kept = [index for index, pair in enumerate(pairs) if all(side.strip() for side in pair)]
    if not kept:
        raise UserError("no pair has text on both sides, so there is nothing to score")
    if len(kept) < len(pairs):
        warnings.warn(
            f"left out {len(pairs) - len(kept):,} pair(s) with a blank side", stacklevel=3
        )

    def lines_of(system: Translator | Sequence[str]) -> list[str]:
        if isinstance(system, Translator):
            return system.translate([pairs[index][0] for index in kept], **options)
        system = check_texts(system, most_bytes=None)
        if len(system) < len(pairs) or any(line.strip() for line in system[len(pairs) :]):
            raise UserError(
                f"there are {len(system)} hypotheses for the {len(pairs)} pairs; "
                "give one line for each pair"
            )
        return [system[index] for index in kept]

    return [*map(lines_of, systems), [pairs[index][1] for index in kept]]


def _to_nfc(texts: Sequence[str]) -> list[str]:
    """Normalises texts to NFC, so that the encoding of accents does not affect a score."""
    return [unicodedata.normalize("NFC", text) for text in texts]


def _bleu(references: Sequence[str], target_lang: str | None) -> BLEU:
    """Returns BLEU with the tokenizer for the language's script, or else for the references'.

    The default, 13a, splits at spaces, which Chinese, Japanese and Thai do not write.
    """
    if script := likely_script(target_lang or ""):
        return BLEU(tokenize=_TOKENIZERS.get(script, "13a"), force=True)
    text = "".join(references)
    letters = len(regex.findall(r"\p{L}", text))
    if len(regex.findall(_UNSPACED_LETTER, text)) > letters / 5:
        return BLEU(tokenize="char", force=True)
    is_chinese = len(regex.findall(r"\p{Han}", text)) > letters / 3
    return BLEU(tokenize="zh" if is_chinese else "13a", force=True)


def _with_languages(data: Pairs, options: dict[str, Any]) -> dict[str, Any]:
    """Returns `options` with the corpus's languages in place of any that they lack."""
    own = zip(("source_lang", "target_lang"), direction_of(data), strict=True)
    return options | {name: options.get(name) or code or None for name, code in own}
