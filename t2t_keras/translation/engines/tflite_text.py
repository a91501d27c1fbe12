"""Translates with a `tflite_text` export, which contains the whole text pipeline."""

import enum
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from t2t_keras.backends.litert import MOST_INTERPRETERS, Interpreters
from t2t_keras.backends.predict import OLD_TAGGED_EXPORT
from t2t_keras.backends.process import cores
from t2t_keras.config import DecodingConfig
from t2t_keras.errors import UserError
from t2t_keras.text import review
from t2t_keras.text.directions import UNKNOWN_TAG, Direction, Languages
from t2t_keras.translation.capabilities import LANGUAGE_OPTIONS, SEARCH_OPTIONS, Capabilities
from t2t_keras.translation.inference.batching import run_batches
from t2t_keras.translation.options import Request
from t2t_keras.translation.results import Translation, TranslationResult

SIGNATURE = "translate_text"


class Status(enum.IntFlag):
    """Names the bits of the export's `status` output. A status of 0 means success."""

    BAD_LENGTH = 1
    NOT_UTF8 = 2
    UNKNOWN_TAG = 4
    DID_NOT_FIT = 8
    CUT = 16
    OMISSION = 32
    REPEATS = 64
    NUMBER_CHANGED = 128


REVIEW_FLAGS = Status.CUT | Status.OMISSION | Status.REPEATS | Status.NUMBER_CHANGED


class TfliteTextEngine:
    """Runs one text on each core, or a lone text on all cores. The export gives no scores."""

    def __init__(
        self, model: bytes, manifest: Mapping[str, Any], threads: int | None = None
    ) -> None:
        threads, self._max_bytes = threads or cores(), manifest["max_bytes"]
        self._workers = min(threads, MOST_INTERPRETERS)
        decoding, options = (
            DecodingConfig(**manifest["decoding"]),
            SEARCH_OPTIONS | LANGUAGE_OPTIONS,
        )
        languages = functools.cache(lambda: self._languages_in(manifest))
        self.capabilities = Capabilities("a tflite_text export", options, decoding, languages)
        self._listed = Languages.from_json(manifest.get("languages", {}))
        self._lone_text_pool = Interpreters(model, self._workers, size=1)
        self._per_core_pool = Interpreters(model, threads // self._workers, size=self._workers)
        self._lone_text_pool.signatures()

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]:
        if self._listed.reads_tags:
            asked = self._listed.named(request.source_lang, request.target_lang)
            texts = [self._tagged(text, asked) for text in texts]
        for text in texts:
            if len(text.encode()) > self._max_bytes:
                raise UserError(
                    f"{text[:40]!r} is over this export's {self._max_bytes:,} bytes; "
                    "send it in parts, or export with a larger --max_bytes"
                )
        is_alone = len(texts) == 1 and not self._lone_text_pool.are_busy
        pool = self._lone_text_pool if is_alone or self._workers == 1 else self._per_core_pool
        rows = [[row] for row in range(len(texts))]
        return run_batches(lambda one: [self._translate(texts[one[0]], pool)], rows, self._workers)

    def raw(self, text: str, pool: Interpreters | None = None) -> tuple[str, Status]:
        """Calls the export on one text, and returns the translation and the unchecked status."""
        data = np.frombuffer(text.encode(), np.uint8).astype(np.int32)
        inputs = np.pad(data, (0, self._max_bytes - len(data))), np.array([len(data)], np.int32)
        found = (pool or self._lone_text_pool).call(SIGNATURE, text=inputs[0], length=inputs[1])
        written = found["translation"][: found["translation_length"][0]]
        return written.astype(np.uint8).tobytes().decode(), Status(int(found["status"][0]))

    def _languages_in(self, manifest: Mapping[str, Any]) -> Languages:
        is_old = "languages" not in manifest  # Exports before format 4 do not list their tags.
        if is_old and Status.UNKNOWN_TAG in self.raw(UNKNOWN_TAG[: self._max_bytes])[1]:
            raise UserError(OLD_TAGGED_EXPORT)
        return self._listed

    def _tagged(self, text: str, asked: Direction) -> str:
        """Puts the language tag of the text's direction before it, which the export reads."""
        direction, rest = self._listed.direction_of(text, asked)
        if not direction.target or (rest == text and not any(asked)):
            return text
        return f"{direction.tag} {rest}"

    def _translate(self, text: str, pool: Interpreters) -> TranslationResult:
        translation, status = self.raw(text, pool)
        if Status.UNKNOWN_TAG in status:
            raise UserError(f"{text[:60]!r}: the model has no such language tag; correct the tag")
        if Status.DID_NOT_FIT in status:
            raise UserError(
                f"the translation of {text[:40]!r} is over this export's "
                f"{2 * self._max_bytes:,} bytes; export with a larger --max_bytes"
            )
        # Exports before format 4 have no status for numbers and repeats.
        reasons = {*review.text_flags(self._listed.split_tag(text)[1], translation)}
        reasons |= {str(bit.name).lower() for bit in status & REVIEW_FLAGS}
        return TranslationResult([Translation(translation, 0.0)], reasons)
