"""Implements `source_lang="auto"`: detects each text's language, and translates by language."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from t2t_keras.console import log
from t2t_keras.errors import UserError
from t2t_keras.text.detection import Detected, detect, undetectable
from t2t_keras.text.directions import Direction, Languages
from t2t_keras.text.languages import best_match, code_of
from t2t_keras.translation.capabilities import Translate
from t2t_keras.translation.options import Request
from t2t_keras.translation.results import Translation, TranslationResult

AUTO = "auto"
_LIKELY, _SURE = 0.5, 0.9
_PLAIN_ODDS = 5  # A text is plainly in a language that is this much likelier than any expected.
_CONTEXT_ODDS = 5  # The odds for the language that all the sure texts of a call have.
_MOST_LISTED = 10


class Source(NamedTuple):
    """Holds the source language that was chosen for a text."""

    language: str
    confidence: float = 1.0
    is_target: bool = False  # Whether the text is in the target language already.
    is_uncertain: bool = False


def translate_auto(
    translate: Translate, languages: Languages, texts: list[str], request: Request
) -> list[TranslationResult]:
    """Translates each text from the one of a model's `languages` that it is detected to be in."""
    if not languages.sources:
        raise UserError(
            "the model does not know its source languages, so it cannot detect one; "
            "leave out source_lang"
        )
    only = languages.targets[0].name if len(languages.targets) == 1 else ""
    usual = languages.named(None, request.target_lang).target or languages.default.target or only

    def translate_from(target: str, source: str, own: list[str]) -> list[TranslationResult]:
        update = {"source_lang": source, "target_lang": target or request.target_lang}
        return translate(own, request.model_copy(update=update))

    groups: dict[Direction, dict[int, str]] = {}
    for row, text in enumerate(texts):
        tagged, rest = languages.split_tag(text)
        groups.setdefault(tagged, {})[row] = rest
    results: dict[int, TranslationResult] = {}
    for tagged, rows in groups.items():
        own, target = list(rows.values()), tagged.target or usual
        names = [x for x in languages.source_names if not target or languages.has(x, target)]
        given = [Source(tagged.source)] * len(own)
        sources = given if tagged.source else detect_sources(own, names, target)
        found = translate_by_source(functools.partial(translate_from, target), own, sources)
        results |= zip(rows, found, strict=True)
    return [results[row] for row in range(len(texts))]


def detect_sources(texts: Sequence[str], names: Sequence[str], target: str) -> list[Source]:
    """Returns each text's language, and refuses a text that is plainly in none of those given.

    Args:
        texts: The texts of one call. Those whose language is sure help to settle the others.
        names: The languages that can be translated into `target`.
        target: The target language, or "" if it depends on the source.
    """
    if len(_undetectable(tuple(names))) == len(names) == 1:
        return [Source(names[0], 0.0, is_uncertain=True)] * len(texts)
    if all(best_match(name, [target]) for name in names):
        target = ""  # A model that rewrites one language, as en-US to en-GB, gets every text.
    among = list(dict.fromkeys([*names, target] if target else names))
    candidates = [detect(text, among) for text in texts]
    sure = {found[0].language for found in candidates if found and found[0].confidence >= _SURE}
    context = sure.pop() if len(sure) == 1 and sure <= set(among) else ""

    sources = []
    for text, found in zip(texts, candidates, strict=True):
        if not found:  # Any direction copies a text that has no words.
            language, confidence = context or best_match("en", names) or among[0], 0.0
        elif chosen := _best_of(_favouring(found, context), among):
            language, confidence = chosen
        else:
            raise UserError(
                f"{text[:60]!r} seems to be in {found[0].language}; give text in "
                f"{', '.join(sorted(set(map(code_of, names))))}, or name its source language"
            )
        is_target = bool(target and best_match(language, [target]))
        # A text that is left as it is gets no other check, so it needs more evidence.
        needed = _SURE if is_target else _LIKELY
        is_uncertain = bool(found) and (confidence < needed or found[0].language not in among)
        sources.append(Source(language, confidence, is_target, is_uncertain))
    return sources


def translate_by_source(
    translate: Callable[[str, list[str]], list[TranslationResult]],
    texts: list[str],
    sources: Sequence[Source],
) -> list[TranslationResult]:
    """Calls `translate` with each source language and its texts, except the target language."""
    results = [TranslationResult([Translation(text, 0.0)]) for text in texts]
    groups: dict[str, list[int]] = {}
    for row, source in enumerate(sources):
        if not source.is_target:
            groups.setdefault(source.language, []).append(row)
    for language, rows in groups.items():
        found = translate(language, [texts[row] for row in rows])
        for row, result in zip(rows, found, strict=True):
            results[row] = result
    return [
        result._replace(reasons={*result.reasons, "uncertain_language"})
        if source.is_uncertain
        else result
        for result, source in zip(results, sources, strict=True)
    ]


def _favouring(found: list[Detected], language: str) -> list[Detected]:
    """Applies the odds of the context's `language` to a text's candidates, and sorts them again."""
    gain = (_CONTEXT_ODDS - 1) * dict(found).get(language, 0.0)
    scaled = (Detected(x, (p + gain * (x == language)) / (1 + gain)) for x, p in found)
    return sorted(scaled, key=lambda each: each.confidence, reverse=True)


def _best_of(found: list[Detected], among: Sequence[str]) -> Detected | None:
    """Returns the likeliest language of `among`, or None if the text is plainly in another."""
    # Related languages share out a text's probability, so none of them need be likely by itself.
    least = found[0].confidence / (1 if found[0].confidence >= _LIKELY else _PLAIN_ODDS)
    return next((x for x in found if x.language in among and x.confidence >= least), None)


@functools.lru_cache(256)
def _undetectable(names: tuple[str, ...]) -> list[str]:
    """Returns the `names` that the detector does not know, and warns of them."""
    if missing := undetectable(names):
        _warn_once(tuple(sorted(map(code_of, missing))))
    return missing


@functools.lru_cache(256)
def _warn_once(codes: tuple[str, ...]) -> None:
    more = f" and {len(codes) - _MOST_LISTED} more" if len(codes) > _MOST_LISTED else ""
    log.warning(
        f"{', '.join(codes[:_MOST_LISTED])}{more} cannot be detected, and may be taken for a "
        "related language; name the source language of such text"
    )
