"""Runs a summariser, which needs its text whole and is right to leave most of it out."""

from t2t_keras.errors import UserError
from t2t_keras.text.sentences import has_letter_or_digit, normalize
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.pipeline.sentence_translator import SentenceTranslator
from t2t_keras.translation.results import Translation, TranslationResult

SUMMARY_FLAGS = frozenset({"cut", "in_pieces"})  # The other flags compare a text with its source.
NEEDS_PLAIN_TEXT = "a summariser reads plain text; leave out the format and the glossary"


def check_plain_text(request: Request) -> None:
    if request.format != "text" or request.glossary.terms:
        raise UserError(NEEDS_PLAIN_TEXT)
    if request.alignments:
        raise UserError("a summary does not align word by word; leave out the alignments")


def summarize(
    translator: SentenceTranslator, texts: list[str], options: SearchOptions
) -> list[TranslationResult]:
    """Searches once for each text, with no sentence splitting, masking or retry."""
    texts = list(map(normalize, texts))
    wanted = {n: text for n, text in enumerate(texts) if has_letter_or_digit(text)}
    results = [TranslationResult([Translation(text, 0.0)]) for text in texts]
    for n, found in zip(wanted, translator(list(wanted.values()), options), strict=True):
        results[n] = TranslationResult.concatenate([found])  # This drops unused n-best entries.
    return results
