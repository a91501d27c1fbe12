"""Translates through a SavedModel's signatures, in this process or in TensorFlow Serving."""

import dataclasses
import functools
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from t2t_keras.backends.predict import OLD_EXPORT, OLD_TAGGED_EXPORT, NoSignatureError, Predict
from t2t_keras.errors import UserError
from t2t_keras.text.directions import UNKNOWN_TAG, Languages
from t2t_keras.translation.capabilities import SEARCH_OPTIONS, TEXT_OPTIONS, Capabilities
from t2t_keras.translation.inference.batching import BATCH_SIZE, batches_at_once, run_batches
from t2t_keras.translation.options import Request
from t2t_keras.translation.results import Omission, Translation, TranslationResult

_POOLED_TEXTS = 256
_MIN_SHARE = 1000  # Fewer characters than this are not worth sharing among workers.


@dataclasses.dataclass(frozen=True)
class SavedModelEngine:
    """Sends batches of texts to `predict`, which calls a local or a served SavedModel."""

    predict: Predict
    batch_size: int
    workers: int = 1

    @classmethod
    def in_process(cls, predict: Predict, batch_size: int, threads: int | None) -> Self:
        """Returns the engine for a local export, which makes its own batches of `BATCH_SIZE`.

        The export retries a call's doubtful sentences together, so larger calls take fewer steps.
        """
        size = batch_size if batch_size < BATCH_SIZE else max(batch_size, _POOLED_TEXTS)
        return cls(predict, size, batches_at_once(threads))

    @functools.cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities("a SavedModel", languages=functools.cache(self._ask_for_languages))

    def _ask_for_languages(self) -> Languages:
        """Calls the `languages` signature, since a server does not show its model's manifest."""
        try:
            return Languages.from_json(
                json.loads(self.predict("languages", {"text": [""]})["languages"][0])
            )
        except NoSignatureError:  # The export is from before format 4.
            [error] = self.predict("serving_default", {"text": [UNKNOWN_TAG]})["error"]
            if "language tag" in error:
                raise UserError(OLD_TAGGED_EXPORT) from None
            return Languages()

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]:
        names = (SEARCH_OPTIONS | TEXT_OPTIONS) - {"glossary"}
        options: dict[str, Any] = {k: -1 if x is None else x for k, x in request if k in names}
        options["length_penalty"] = float(options["length_penalty"])
        glossary = request.glossary
        has_rules = bool(glossary.terms) or not request.protect or request.format != "text"
        # An older export lacks the later signatures, so the first that will do is called.
        signature = "translate_with_rules" if has_rules else "translate_with_options"
        codes = request.source_lang, request.target_lang
        if any(codes) and (languages := self.capabilities.languages()):
            signature, has_rules = "translate_with_languages", True
            options["source_lang"], options["target_lang"] = languages.named(*codes)
        if not has_rules:
            del options["protect"], options["format"]

        def translated(rows: Sequence[int]) -> list[TranslationResult]:
            inputs = {name: [value] * len(rows) for name, value in options.items()}
            inputs["text"] = [texts[row] for row in rows]
            if has_rules:
                inputs["glossary"] = list(map(glossary.for_request, inputs["text"]))
            outputs = self.predict(signature, inputs)
            if "review" not in outputs:
                warnings.warn(OLD_EXPORT, stacklevel=1)
            return [
                _result_of({name: outputs[name][index] for name in outputs}, texts[row])
                for index, row in enumerate(rows)
            ]

        return run_batches(translated, list(self._requests(texts)), self.workers)

    def _requests(self, texts: list[str]) -> Iterator[list[int]]:
        """Yields the rows of each request, longest texts first, so that workers finish together.

        A request has at most `batch_size` texts, and about one worker's share of the characters.
        """
        share = max(_MIN_SHARE, sum(map(len, texts)) / self.workers)
        rows: list[int] = []
        characters = 0
        for row in sorted(range(len(texts)), key=lambda row: len(texts[row]), reverse=True):
            if len(rows) == self.batch_size or characters > share:
                yield rows
                rows, characters = [], 0
            rows.append(row)
            characters += len(texts[row])
        if rows:
            yield rows


def _result_of(output: Mapping[str, Any], text: str) -> TranslationResult:
    """Converts one row of a signature's outputs to a result, or raises that row's error."""
    if output["error"]:
        raise UserError(f"cannot translate {text[:40]!r}: {output['error']}")
    hypotheses = list(map(Translation, output["translations"], output["scores"]))[: output["count"]]
    # Exports before format 3 have no `review`, and flag only a sentence that was too long.
    reasons = output.get("review", "in_pieces" * output.get("was_cut", 0)).split(",")
    words = output.get("omitted", "")  # Exports before format 4 do not look for omissions.
    return TranslationResult(hypotheses, set(filter(None, reasons)), Omission(words, len(words)))
