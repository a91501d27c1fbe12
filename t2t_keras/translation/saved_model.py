"""A translator's SavedModel signatures: they check each row, and hand it to `graph`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.backends.signatures import TEXT, Methods, Run
from t2t_keras.config.schema import MAX_BEAM_SIZE, MAX_LENGTH, MAX_LENGTH_PENALTY
from t2t_keras.models.directory import Trained
from t2t_keras.text.faults import Fault, first_fault, range_fault, text_faults, within
from t2t_keras.text.inputs import SAMPLES
from t2t_keras.translation.api import Translation
from t2t_keras.translation.calibration import shortlist_for
from t2t_keras.translation.decoding import SOURCE_IDS, decoding_function, local_pipeline, up_to_end
from t2t_keras.translation.graph import GraphPipeline
from t2t_keras.translation.graph_batches import search_in_batches
from t2t_keras.translation.options import Request, SearchOptions

_OPTIONS = [
    tf.TensorSpec([None], tf.int32, name="beam_size"),
    tf.TensorSpec([None], tf.int32, name="n_best"),
    tf.TensorSpec([None], tf.float32, name="length_penalty"),
    tf.TensorSpec([None], tf.int32, name="max_length"),
    tf.TensorSpec([None], tf.bool, name="split_sentences"),
]


class Signatures:
    def __init__(self, trained: Trained, max_bytes: int) -> None:
        self._trained, self._tokenizer, self._max_bytes = trained, trained.tokenizer, max_bytes
        self._max_source = trained.config.model.max_length
        self._defaults = SearchOptions.of(Request(), trained.config.decoding)
        self._search = decoding_function(trained, shortlist_for(trained))  # For all signatures.
        self._pipeline = GraphPipeline(trained, self._search)
        self.resources = self._pipeline.sides

    def methods(self) -> Methods:
        return {
            "serving_default": (self._translate, [TEXT]),
            "translate_with_options": (self._translate_with_options, [TEXT, *_OPTIONS]),
            "translate_ids": (self._translate_ids, [SOURCE_IDS]),
        }

    def warmup_requests(self) -> dict[str, Mapping[str, Any]]:
        text = {"text": np.array([SAMPLES[0].encode()], object)}
        unset = {spec.name: np.array([-1], spec.dtype.as_numpy_dtype) for spec in _OPTIONS}
        source_ids = self._tokenizer.source_ids(self._tokenizer.source.encode(SAMPLES[:1])[0])
        return {
            "serving_default": text,
            "translate_with_options": text | unset,
            "translate_ids": {"source_ids": np.array([source_ids], np.int32)},
        }

    def difference(self, run: Run, texts: list[str], tolerance: float) -> str | None:
        """Rounding may swap translations that nearly tie, so any of the n best will do."""
        found = run("serving_default", {"text": texts})
        pipeline = local_pipeline(self._trained, function=self._search)
        every_beam = pipeline(texts, Request(n_best=self._defaults.beam_size))
        for row, best in enumerate(pipeline(texts, Request())):
            ranked = best.ranked + every_beam[row].ranked
            got = Translation(found["translation"][row].decode(), float(found["score"][row]))
            close = abs(got.score - ranked[0].score) <= tolerance * (1 + abs(got.score))
            if not close or got.translation not in [each.translation for each in ranked]:
                return (
                    f"for {texts[row]!r} the export gives {got!r:.120} "
                    f"but the model {ranked[0]!r:.120}"
                )
        return None

    def _translate(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        unset = (tf.fill(tf.shape(text), tf.cast(-1, spec.dtype)) for spec in _OPTIONS)
        ranked = self._translate_with_options(text, *unset)
        best = {"translation": ranked["translations"][:, 0], "score": ranked["scores"][:, 0]}
        return {**best, "review": ranked["review"], "error": ranked["error"]}

    def _translate_with_options(
        self,
        text: tf.Tensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        length_penalty: tf.Tensor,
        max_length: tf.Tensor,
        split_sentences: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        """An option of -1 stands for the export's own."""
        options = self._options_of(beam_size, n_best, length_penalty, max_length)
        error = self._error_of(text, options)
        good = tf.equal(error, "")
        answers = self._pipeline(tf.where(good, text, ""), options, split_sentences)
        return {
            "translations": answers.translations,
            "scores": answers.scores,
            "count": tf.where(good, answers.count, 0),
            "was_cut": answers.in_pieces,
            "review": answers.reasons,
            "error": error,
        }

    def _translate_ids(self, source_ids: tf.Tensor) -> dict[str, tf.Tensor]:
        tokenizer = self._tokenizer
        mask = up_to_end(source_ids, tokenizer.end_id)
        ended = tf.reduce_any(tf.equal(source_ids, tokenizer.end_id), axis=1)
        unknown = tf.reduce_any(mask & ~within(source_ids, 0, tokenizer.vocab_size - 1), axis=1)
        too_long = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1) > self._max_source
        error = first_fault(
            [
                (~ended, f"source_ids has no end token; add id {tokenizer.end_id}"),
                (unknown, f"source_ids should be from 0 to {tokenizer.vocab_size - 1}"),
                (too_long, f"source_ids is over {self._max_source} tokens; send it in parts"),
            ]
        )
        rows = tf.cast(tf.where(tf.equal(error, ""))[:, 0], tf.int32)
        sources = tf.gather(tf.ragged.boolean_mask(source_ids, mask), rows)
        found = search_in_batches(self._search, sources, self._defaults_for(rows), tokenizer.pad_id)
        batch, owners = tf.size(error), tf.gather(rows, found.ids.value_rowids())
        ids = tf.RaggedTensor.from_value_rowids(found.ids.values, owners, batch, validate=False)
        return {
            "target_ids": ids.to_tensor(tokenizer.pad_id),
            "score": tf.math.unsorted_segment_sum(found.score, rows, batch),
            "error": error,
        }

    def _defaults_for(self, rows: tf.Tensor) -> SearchOptions:
        return SearchOptions(*(tf.fill(tf.shape(rows), value) for value in self._defaults))

    def _options_of(self, *given: tf.Tensor) -> SearchOptions:
        """`SearchOptions.of` for each row."""
        asked, own = SearchOptions(*given), self._defaults
        options = SearchOptions(
            *(tf.where(tf.equal(x, -1), default, x) for x, default in zip(given, own, strict=False))
        )
        has_bonus = tf.equal(asked.length_penalty, -1) & tf.equal(options.n_best, 1)
        return options._replace(length_bonus=tf.where(has_bonus, own.length_bonus, 0.0))

    def _error_of(self, text: tf.Tensor, options: SearchOptions) -> tf.Tensor:
        error = first_fault([*text_faults(text, self._max_bytes), *_option_faults(options)])
        is_text = tf.equal(error, "")
        tag_error = first_fault([self._pipeline.tag_fault(tf.where(is_text, text, ""))])
        return tf.where(is_text, tag_error, error)


def _option_faults(options: SearchOptions) -> list[Fault]:
    n_best = ~within(options.n_best, 1, options.beam_size)
    return [
        range_fault("beam_size", options.beam_size, 1, MAX_BEAM_SIZE),
        range_fault("length_penalty", options.length_penalty, 0, MAX_LENGTH_PENALTY),
        range_fault("max_length", options.max_length, 1, MAX_LENGTH),
        (n_best, "n_best should be from 1 to the beam size; raise beam_size"),
    ]
