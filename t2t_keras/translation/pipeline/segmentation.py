"""Splits a text at its sentences for separate translation, and joins the results."""

from collections.abc import Sequence

from t2t_keras.text import sentences
from t2t_keras.text.directions import split_language_tag
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.rules.python import PYTHON
from t2t_keras.translation.results import Translation, TranslationResult


def split_sentences(text: str, request: Request) -> list[MaskedText]:
    """Splits `text` into masked sentences, which add up to `text` when unmasked.

    A text that starts with a language tag stays whole.
    """
    if split_language_tag(text)[0].target:
        return [MaskedText.of(text)]
    masked = mask_text(text, request)
    return masked.split_into(sentences.split(masked.text, request.split_sentences))


def mask_text(text: str, request: Request) -> MaskedText:
    """Masks the text's tags, placeholders, addresses and code, as far as `request` asks."""
    return PYTHON.apply("text", MaskedText.of(text), bool(request.target_prefix), request=request)


def split_long_text(text: str, request: Request, size: int) -> list[str]:
    """Splits `text` into runs of whole sentences, each of about `size` characters."""
    if len(text) <= size:
        return [text]
    parts = [""]
    for sentence in split_sentences(text, request):
        parts += [""] * (len(parts[-1]) >= size)
        parts[-1] += sentence.unmask()
    return parts


def join_results(results: Sequence[TranslationResult]) -> TranslationResult:
    """Joins the results for the parts of a text, spaced as the target's script needs."""

    def with_separator(found: Translation) -> Translation:
        text = found.translation.rstrip()
        trail = found.translation[len(text) :]
        trail = trail if text.endswith(">") else sentences.separator_after(text, trail)
        return Translation(text + trail, found.score)

    inner = [
        each._replace(hypotheses=list(map(with_separator, each.hypotheses)))
        for each in results[:-1]
    ]
    return TranslationResult.concatenate([*inner, results[-1]])
