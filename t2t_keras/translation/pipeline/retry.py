"""Retries a suspect translation: first without its outer punctuation, then clause by clause.

A model that hallucinates or copies its source often does so for just one spelling of the source.
t5-small turns "We stayed home." into a hotel review, but translates "We stayed home".
"""

from collections.abc import Sequence

from t2t_keras.config.schema import MAX_LENGTH
from t2t_keras.text import review
from t2t_keras.text.patterns import CUT, contains
from t2t_keras.text.punctuation import STOPS
from t2t_keras.text.sentences import split_edges
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.rules.python import PYTHON
from t2t_keras.translation.pipeline.sentence_translator import SentenceTranslator, join_pieces
from t2t_keras.translation.results import Translation, TranslationResult

OUTER_MARKS = '^["“„«]+', '[."”“»]+$'
HAS_STOP = rf"(?:[{STOPS}]|፡፡|\p{{Armenian}}:|\p{{Greek}};)$"
# Translating by clause costs fluency, so it is kept for an omission of at least this size.
LARGE_OMISSION = 14


def translate_with_retry(
    translate: SentenceTranslator, sentences: Sequence[str], options: SearchOptions
) -> list[TranslationResult]:
    """Translates `sentences`, and retries each that was copied or raised a review flag."""
    results = translate(sentences, options)
    suspects = [n for n, sentence in enumerate(sentences) if _is_suspect(sentence, results[n])]
    if not suspects:
        return results

    edges = {n: split_edges(sentences[n], *OUTER_MARKS) for n in suspects}
    cores = {n: core for n, (_, core, _) in edges.items() if core != sentences[n]}
    again = translate(list(cores.values()), options)
    for n, result in zip(cores, again, strict=True):
        if not _is_suspect(cores[n], result):
            results[n] = _restore_outer_marks(edges[n][0], result, edges[n][2])

    clauses = {
        n: own
        for n in suspects
        if options.max_length == MAX_LENGTH  # A caller's limit is for the whole sentence.
        and (results[n].omission.size >= LARGE_OMISSION or _repeats(sentences[n], results[n]))
        and (own := PYTHON.apply("clauses", sentences[n], source="").split(CUT))[1:]
    }
    texts = [clause for own in clauses.values() for clause in own]
    found = iter(translate(texts, options))
    for n, own in clauses.items():
        pieces = [_as_fragment(clause, next(found)) for clause in own]
        is_copy = any(x.hypotheses[0].translation == y for x, y in zip(pieces, own, strict=True))
        whole = join_pieces(pieces)
        covers_more = 2 * whole.omission.size <= results[n].omission.size
        if covers_more and not (is_copy or _repeats(sentences[n], whole)):
            results[n] = whole
    return results


def _is_suspect(sentence: str, result: TranslationResult) -> bool:
    best = result.hypotheses[0].translation
    is_suspect = bool(result.reasons) or best == sentence
    return PYTHON.apply("retry", is_suspect, source=sentence, best=best)


def _repeats(sentence: str, result: TranslationResult) -> bool:
    return review.has_repeats(sentence, result.hypotheses[0].translation)


def _restore_outer_marks(before: str, result: TranslationResult, after: str) -> TranslationResult:
    def marked(found: Translation) -> Translation:
        end = after.replace(".", "") if contains(found.translation, HAS_STOP) else after
        return Translation(before + found.translation + end, found.score)

    return TranslationResult(list(map(marked, result.hypotheses)))


def _as_fragment(clause: str, result: TranslationResult) -> TranslationResult:
    return result._replace(
        hypotheses=[
            Translation(PYTHON.apply("fragment", each.translation, source=clause), each.score)
            for each in result.hypotheses
        ]
    )
