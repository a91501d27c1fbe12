"""Defines `Translator`, which `t2t_keras.load` returns with the same methods for every engine."""

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, cast

from t2t_keras.backends.pickling import PicklableByPath
from t2t_keras.config import Corpus
from t2t_keras.config.validation import validated
from t2t_keras.console import log
from t2t_keras.data.corpus import Pair, direction_of, read_pairs
from t2t_keras.data.glossaries import Terms, read_glossary
from t2t_keras.data.translation_memory import Translations, read_memory
from t2t_keras.errors import UserError
from t2t_keras.text.directions import Languages
from t2t_keras.text.inputs import check_texts
from t2t_keras.translation.auto_source import AUTO, translate_auto
from t2t_keras.translation.capabilities import Engine
from t2t_keras.translation.icu_messages import translate_messages
from t2t_keras.translation.memory import MemoryLookup
from t2t_keras.translation.options import Request, SamplingOptions
from t2t_keras.translation.pipeline.stages import Pipeline
from t2t_keras.translation.pipeline.word_links import WordLinker
from t2t_keras.translation.results import (
    Aligned,
    PairScore,
    Reviewed,
    Translation,
    TranslationResult,
)
from t2t_keras.translation.review_log import ReviewSummary

if TYPE_CHECKING:
    from t2t_keras.translation.engines.keras_model import KerasEngine
    from t2t_keras.translation.markup.alignment import Aligner


class Translator(PicklableByPath):
    """Translates text. Make one with `t2t_keras.load`."""

    def __init__(self, engine: Engine, open_keras: Callable[[], Engine] | None = None) -> None:
        """Wraps `engine`. `open_keras` opens a slower engine for options that `engine` lacks."""
        self.engine, self._open_keras = engine, open_keras and functools.cache(open_keras)

    @property
    def languages(self) -> Languages:
        """Returns the model's languages. The result is false if the model does not know them."""
        return self.engine.capabilities.languages()

    def translate(
        self,
        texts: Iterable[str],
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        max_length: int | None = None,
        split_sentences: bool = True,
        protect: bool = True,
        format: str = "text",
        glossary: Terms = None,
        memory: Translations = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
        target_prefix: str | Iterable[str] = "",
        sample: bool = False,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> list[str]:
        """Returns the best translation of each text, and logs one line if any may be damaged.

        Args:
            texts: The texts to translate. Each may have many sentences and lines.
            beam_size: The width of the beam search. The default is the model's.
            length_penalty: The exponent of the length penalty. The default is the model's.
            max_length: The most tokens that each sentence's translation may have.
            split_sentences: Translate a line sentence by sentence.
            protect: Copy placeholders, addresses, code and unknown words, by placeholder masking,
                and retry a translation that looks wrong.
            format: How to read each text: as plain `text`, or as a fragment of `html` or `xml`.
            glossary: Terms and their translations: a mapping, a file of two columns, or a Corpus.
            memory: A translation memory, given as `glossary` is. An exact match skips the model.
            source_lang: The source language's code, such as `en`, or `auto` to detect each text's.
            target_lang: The target language's code, for a model or a memory that has several.
            target_prefix: The text that every translation must start with, or one for each text.
            sample: Sample each token in place of beam search. Any option below implies this.
            temperature: The sampling temperature, by default 1. Lower favours likely tokens.
            top_k: Sample from this many of the likeliest tokens.
            top_p: Sample from the fewest tokens whose probabilities sum to this (the nucleus).
            seed: The same seed and text give the same sample. By default each call has a new seed.
        """
        options = {name: x for name, x in locals().items() if name not in ("self", "texts")}
        results = _with_flags_logged(self.translate_batch(texts, **options))
        return [each.hypotheses[0].translation for each in results]

    def translate_n_best(
        self, texts: Iterable[str], n_best: int, **options: Any
    ) -> list[list[Translation]]:
        """Returns up to `n_best` translations of each text with their scores, best first.

        For a text of several sentences, the nth entry joins each sentence's nth best. The options
        are those of `translate`.
        """
        results = _with_flags_logged(self.translate_batch(texts, n_best=n_best, **options))
        return [each.hypotheses for each in results]

    def review(self, texts: Iterable[str], **options: Any) -> list[Reviewed]:
        """Returns each text's translation with its review flags. The options are `translate`'s."""
        texts = check_texts(texts)
        return list(
            map(TranslationResult.to_reviewed, self.translate_batch(texts, **options), texts)
        )

    def align(self, texts: Iterable[str], **options: Any) -> list[Aligned]:
        """Returns each text's translation with its word alignment. The options are `translate`'s.

        The words of both sides are those that `str.split` gives.
        """
        texts = check_texts(texts)
        results = _with_flags_logged(self.translate_batch(texts, alignments=True, **options))
        return list(map(self.to_aligned, texts, results))

    def to_aligned(self, text: str, result: TranslationResult) -> Aligned:
        """Aligns `text` with its result from `translate_batch(..., alignments=True)`."""
        pipeline = cast(Pipeline, self._engine_for(Request(alignments=True)))
        link = WordLinker(cast("Aligner", pipeline.aligner), pipeline.alphabet)
        return Aligned(result.hypotheses[0].translation, link(text, result))

    def score(
        self,
        pairs: Corpus | Iterable[Pair],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> list[PairScore]:
        """Returns the log-probability of each target given its source, by forced decoding.

        The languages default to those of a Corpus.
        """
        checked, own = list(read_pairs(pairs)), direction_of(pairs)
        engine = cast("KerasEngine", self._engine_for(Request(), "scoring"))
        asked = self.languages.named(source_lang or own.source, target_lang or own.target)
        return engine.score(checked, asked)

    def translate_batch(
        self,
        texts: Iterable[str],
        *,
        glossary: Terms = None,
        memory: Translations = None,
        target_prefix: str | Iterable[str] = "",
        **options: Any,
    ) -> list[TranslationResult]:
        """Returns each text's `hypotheses` and review `reasons`, for `translate`'s options."""
        texts, options = check_texts(texts), _group_sampling_options(options)
        request = validated(Request, options)
        request = request.model_copy(
            update={"glossary": read_glossary(glossary, request.target_lang)}
        )
        known = read_memory(memory, request.target_lang)
        results: dict[int, TranslationResult] = {}
        for prefix, rows in _rows_by_prefix(texts, target_prefix, request).items():
            run = MemoryLookup(self.run, known) if known and not prefix else self.run
            own = request.model_copy(update={"target_prefix": prefix})
            results |= dict(zip(rows, run([texts[row] for row in rows], own), strict=True))
        return [results[row] for row in range(len(texts))]

    def run(self, texts: list[str], request: Request) -> list[TranslationResult]:
        """Translates texts that are already checked, or refuses an option that no engine has."""
        if request.source_lang == AUTO:
            results = translate_auto(self.run, self.languages, texts, request)
        else:
            results = translate_messages(self._engine_for(request), texts, request)
        if not request.alignments:
            return results
        # No engine has split an ICU message, or a text that is in the target language already.
        return [
            result.as_one_sentence(self.languages.split_tag(text)[1], request)
            for text, result in zip(texts, results, strict=True)
        ]

    def _engine_for(self, request: Request, *features: str) -> Engine:
        is_lacking = features or self.engine.capabilities.unsupported(request)
        engine = self._open_keras() if self._open_keras and is_lacking else self.engine
        engine.capabilities.check(request, *features)
        return engine


def _group_sampling_options(options: dict[str, Any]) -> dict[str, Any]:
    """Replaces the keywords for sampling with the one field that `Request` has for them."""
    names = SamplingOptions.model_fields
    given = {name: options[name] for name in names if options.get(name) is not None}
    others = {name: value for name, value in options.items() if name not in names}
    if not (others.pop("sample", False) or given):
        return others
    if (others.get("beam_size") or 1) != 1 or others.get("n_best", 1) != 1:
        raise UserError(
            "sampling draws one translation and has no beam; "
            "leave out beam_size and n_best, and change the seed to get more samples"
        )
    return {**others, "beam_size": 1, "sampling": validated(SamplingOptions, given)}


def _rows_by_prefix(
    texts: list[str], given: str | Iterable[str], request: Request
) -> dict[str, list[int]]:
    """Groups the indices of the texts by their target prefix. A blank prefix counts as none."""
    prefixes = check_texts([given]) * len(texts) if isinstance(given, str) else check_texts(given)
    if len(prefixes) != len(texts):
        raise UserError(
            f"there are {len(prefixes)} target prefixes for {len(texts)} texts; "
            "give one prefix for each text"
        )
    rows: dict[str, list[int]] = {"": []}
    for row, (text, prefix) in enumerate(zip(texts, prefixes, strict=True)):
        if prefix.strip() and (request.format != "text" or len(text.splitlines()) > 1):
            raise UserError(
                f"{text[:40]!r}: a target prefix needs a single line of plain text; "
                "pass one line at a time, with format=text"
            )
        rows.setdefault(prefix if prefix.strip() else "", []).append(row)
    return rows


def _with_flags_logged(results: list[TranslationResult]) -> list[TranslationResult]:
    """Logs one warning for a call whose caller does not get the review flags."""
    tally = ReviewSummary()
    for result in results:
        tally.add(sorted(result.reasons))
    if tally.flagged:
        log.warning(tally.summary(len(results), "translations", "Translator.review says which"))
    return results
