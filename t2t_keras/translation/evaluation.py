"""Computes BLEU and chrF with sacreBLEU, and tests differences in them for significance."""

import dataclasses
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest, Result

from t2t_keras.data.corpus import Pairs, direction_of, read_pairs
from t2t_keras.errors import UserError
from t2t_keras.text.inputs import check_texts
from t2t_keras.text.languages import likely_script
from t2t_keras.translation.api import Translator

System: TypeAlias = Translator | Sequence[str]
References: TypeAlias = Sequence[Sequence[str]]  # Each has one line for each source.
SIGNIFICANCE_LEVEL = 0.05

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
    """Holds two systems' scores, and the result of sacreBLEU's paired bootstrap test.

    Each BLEU is ± its `interval` with 95% confidence. `p_value` is how often chance alone would
    give a difference in BLEU this large. The fields with `chrf` say the same of chrF.
    """

    scores: Scores
    interval: float
    baseline: Scores
    baseline_interval: float
    p_value: float
    chrf_interval: float
    baseline_chrf_interval: float
    chrf_p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    @property
    def chrf_significant(self) -> bool:
        return self.chrf_p_value < SIGNIFICANCE_LEVEL


def evaluate(
    translator: System, data: Pairs, *, more_references: References = (), **options: Any
) -> Scores:
    """Scores a translator on `data`, leaving out pairs with a blank source or no reference.

    Args:
        translator: A Translator, or any system's line for each pair.
        data: The sources and their references.
        more_references: Further translations of the sources, each with one line for each pair.
        **options: The options of `Translator.translate`.
    """
    options = _with_languages(data, options)
    [hypotheses], references = _lines([translator], data, more_references, options)
    return _scores(hypotheses, references, options["target_lang"])


def compare(translator: System, baseline: System, data: Pairs, **options: Any) -> Comparison:
    """Tests whether two systems' scores differ significantly. The arguments are `evaluate`'s."""
    return compare_many([translator], baseline, data, **options)[0]


def compare_many(
    systems: Sequence[System],
    baseline: System,
    data: Pairs,
    *,
    more_references: References = (),
    **options: Any,
) -> list[Comparison]:
    """Compares each of several systems with one baseline, as `compare` does."""
    options = _with_languages(data, options)
    outputs, references = _lines([baseline, *systems], data, more_references, options)
    first, *others = (_scores(lines, references, options["target_lang"]) for lines in outputs)
    metrics = {"BLEU": _bleu(references[0], options["target_lang"]), "chrF": CHRF()}
    named = [(str(number), lines) for number, lines in enumerate(outputs)]
    _, results = PairedTest(named, metrics, references, test_type="bs")()
    bleu, chrf = results["BLEU"], results["chrF2"]
    return [
        Comparison(
            scores=scores,
            interval=float(bleu[n].ci),
            baseline=first,
            baseline_interval=float(bleu[0].ci),
            p_value=_p_value(bleu[n], bleu[0]),
            chrf_interval=float(chrf[n].ci),
            baseline_chrf_interval=float(chrf[0].ci),
            chrf_p_value=_p_value(chrf[n], chrf[0]),
        )
        for n, scores in enumerate(others, start=1)
    ]


def score(
    hypotheses: Sequence[str], references: Sequence[str], target_lang: str | None = None
) -> Scores:
    """Returns the corpus BLEU and chrF of `hypotheses`, which have one reference each."""
    return _scores(_to_nfc(hypotheses), [_to_nfc(references)], target_lang)


def _scores(hypotheses: Sequence[str], references: References, target_lang: str | None) -> Scores:
    bleu, chrf = _bleu(references[0], target_lang), CHRF()
    return Scores(
        bleu=bleu.corpus_score(hypotheses, references).score,
        chrf=chrf.corpus_score(hypotheses, references).score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        sentences=len(hypotheses),
    )


def _p_value(result: Result, baseline: Result) -> float:
    # sacreBLEU counts resamples that are strictly further apart, and so calls a tie significant.
    return 1.0 if result.score == baseline.score else float(result.p_value)


def _lines(
    systems: Sequence[System], data: Pairs, more_references: References, options: dict[str, Any]
) -> tuple[list[list[str]], list[list[str]]]:
    """Returns each system's lines and each reference's, in NFC, for the pairs that count."""
    pairs = list(read_pairs(data))
    references = [[target for _, target in pairs]]
    references += (check_line_count(x, len(pairs), "references") for x in more_references)
    kept = [
        index
        for index, (source, _) in enumerate(pairs)
        if source.strip() and any(lines[index].strip() for lines in references)
    ]
    if not kept:
        raise UserError("no pair has text on both sides, so there is nothing to score")
    if len(kept) < len(pairs):
        warnings.warn(
            f"left out {len(pairs) - len(kept):,} pair(s) with a blank side", stacklevel=3
        )

    def kept_of(lines: Sequence[str]) -> list[str]:
        return [lines[index] for index in kept]

    def output_of(system: System) -> list[str]:
        if isinstance(system, Translator):
            return system.translate(kept_of([source for source, _ in pairs]), **options)
        return kept_of(check_line_count(system, len(pairs), "hypotheses"))

    return [_to_nfc(output_of(x)) for x in systems], [_to_nfc(kept_of(x)) for x in references]


def check_line_count(lines: Iterable[str], pairs: int, kind: str) -> list[str]:
    """Returns `lines` if there is one for each pair, apart from blank ones at the end."""
    lines = check_texts(lines, most_bytes=None)
    if len(lines) < pairs or any(line.strip() for line in lines[pairs:]):
        raise UserError(
            f"there are {len(lines)} {kind} for the {pairs} pairs; give one line for each pair"
        )
    return lines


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
