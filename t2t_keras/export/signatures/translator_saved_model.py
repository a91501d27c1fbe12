"""Defines a translator's SavedModel signatures, which check each row and run the graph pipeline."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.backends.signatures import TEXT, Methods, Run
from t2t_keras.config.schema import MAX_BEAM_SIZE, MAX_LENGTH, MAX_LENGTH_PENALTY
from t2t_keras.models.directory import Trained
from t2t_keras.text.graph import glossary as graph_glossary
from t2t_keras.text.graph import review
from t2t_keras.text.graph.directions import choose_directions
from t2t_keras.text.graph.patterns import where_rows
from t2t_keras.text.graph.row_errors import RowError, first_error, range_error, text_errors, within
from t2t_keras.text.inputs import MAX_LINE_BYTES, SAMPLES
from t2t_keras.text.masking.glossary import Glossary
from t2t_keras.translation.engines.keras_model import keras_pipeline
from t2t_keras.translation.inference.decoding import SOURCE_IDS, decoding_function, mask_through_end
from t2t_keras.translation.inference.shortlist_fitting import fit_shortlists
from t2t_keras.translation.options import FORMATS, Request, SearchOptions
from t2t_keras.translation.pipeline.graph.batching import search_in_batches
from t2t_keras.translation.pipeline.graph.stages import Pipeline
from t2t_keras.translation.pipeline.rules.graph import Requests
from t2t_keras.translation.pipeline.summaries import NEEDS_PLAIN_TEXT
from t2t_keras.translation.results import Translation

# These are the inputs besides the text, each with the value that selects the export's default.
_OPTIONS = {
    "beam_size": tf.constant(-1),
    "n_best": tf.constant(-1),
    "length_penalty": tf.constant(-1.0),
    "max_length": tf.constant(-1),
    "split_sentences": tf.constant(True),
}
_RULES = {"protect": tf.constant(True), "format": tf.constant("text"), "glossary": tf.constant("")}
_LANGUAGES = {"source_lang": tf.constant(""), "target_lang": tf.constant("")}
_UNSET = _OPTIONS | _RULES | _LANGUAGES


class Signatures:
    """Translates text or token ids. An invalid row gets an `error` and spares the other rows."""

    def __init__(self, trained: Trained, max_bytes: int, glossary: Glossary) -> None:
        self._trained, self._tokenizer, self._max_bytes = trained, trained.tokenizer, max_bytes
        self._max_source, self._glossary = trained.config.model.max_length, glossary
        self._defaults = SearchOptions.of(Request(), trained.config.decoding)
        # A constant would be held in memory several times for each signature, and a variable once.
        shortlists = [
            dataclasses.replace(each, draft_table=tf.Variable(each.draft_table))
            for each in fit_shortlists(trained)
        ]
        drafts = tf.Module()
        drafts.tables = [each.draft_table for each in shortlists]
        # All signatures share this one traced beam search.
        self._search = decoding_function(trained, shortlists)
        self._pipeline = Pipeline(trained, self._search, glossary)
        # The text signatures share this function, so that it is traced and stored only once.
        self._traced_translate = tf.function(self._translate_rows, autograph=False)
        self.resources = [*self._pipeline.subword_models, drafts]

    def methods(self) -> Methods:
        def specs(inputs: Mapping[str, Any]) -> list[tf.TensorSpec]:
            return [TEXT, *(tf.TensorSpec([None], x.dtype, name) for name, x in inputs.items())]

        return {
            "serving_default": (self._translate, [TEXT]),
            "translate_with_options": (self._translate_with, specs(_OPTIONS)),
            "translate_with_rules": (self._translate_with, specs(_OPTIONS | _RULES)),
            "translate_with_languages": (self._translate_with, specs(_UNSET)),
            "translate_to": (self._translate, specs(_LANGUAGES)),
            "languages": (self._languages, [TEXT]),
            "translate_ids": (self._translate_ids, [SOURCE_IDS]),
        }

    def warmup_requests(self) -> dict[str, Mapping[str, Any]]:
        text = {
            "text": np.array(
                [self._tokenizer.languages.tagged_in_turn(SAMPLES)[0].encode()], object
            )
        }
        unset = {name: value[None].numpy() for name, value in _UNSET.items()}
        [source_ids] = self._tokenizer.encode_sources(
            self._tokenizer.languages.tagged_in_turn(SAMPLES[:1])
        )
        return {
            "serving_default": text,
            "translate_with_options": text | {name: unset[name] for name in _OPTIONS},
            "translate_with_rules": text | {name: unset[name] for name in _OPTIONS | _RULES},
            "translate_with_languages": text | unset,
            "translate_to": text | {name: unset[name] for name in _LANGUAGES},
            "languages": text,
            "translate_ids": {"source_ids": np.array([source_ids], np.int32)},
        }

    def difference(self, run: Run, texts: list[str], tolerance: float) -> str | None:
        """Describes the first text that the export and the model translate differently, if any.

        Rounding may swap translations that nearly tie, so any of the model's n best is accepted.
        """
        texts = [
            x
            for x in self._tokenizer.languages.tagged_in_turn(texts)
            if len(x.encode()) <= self._max_bytes
        ]
        found = run("serving_default", {"text": texts})
        pipeline = keras_pipeline(self._trained, function=self._search)
        every_beam = pipeline(
            texts, Request(n_best=self._defaults.beam_size, glossary=self._glossary)
        )
        for row, best in enumerate(pipeline(texts, Request(glossary=self._glossary))):
            hypotheses = best.hypotheses + every_beam[row].hypotheses
            got = Translation(found["translation"][row].decode(), float(found["score"][row]))
            close = abs(got.score - hypotheses[0].score) <= tolerance * (1 + abs(got.score))
            if not close or got.translation not in [each.translation for each in hypotheses]:
                return (
                    f"for {texts[row]!r} the export gives {got!r:.120} "
                    f"but the model {hypotheses[0]!r:.120}"
                )
        return None

    def _languages(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """Answers each row with the model's languages as JSON, since Serving needs a batch."""
        listed = json.dumps(self._tokenizer.languages.to_json())
        return {"languages": tf.fill(tf.shape(text), listed), "error": tf.fill(tf.shape(text), "")}

    def _translate(self, text: tf.Tensor, *languages: tf.Tensor) -> dict[str, tf.Tensor]:
        unset = (tf.fill(tf.shape(text), value) for value in (_OPTIONS | _RULES).values())
        hypotheses = self._translate_with(text, *unset, *languages)
        best = {
            "translation": hypotheses["translations"][:, 0],
            "score": hypotheses["scores"][:, 0],
        }
        return best | {name: hypotheses[name] for name in ("review", "omitted", "error")}

    def _translate_with(self, text: tf.Tensor, *given: tf.Tensor) -> Any:
        unset = (tf.fill(tf.shape(text), value) for value in list(_UNSET.values())[len(given) :])
        return self._traced_translate(text, *given, *unset)

    def _translate_rows(self, text: tf.Tensor, *inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        options, requests = self._options_of(*inputs[:4]), Requests(*inputs[4:-2])
        error = self._error_of(text, requests, options)
        text, *codes = (tf.where(tf.equal(error, ""), x, "") for x in (text, *inputs[-2:]))
        directions, text, errors = choose_directions(self._pipeline.directions, text, *codes)
        error = tf.where(tf.equal(error, ""), first_error(errors), error)
        good = tf.equal(error, "")
        text, glossary = (tf.where(good, each, "") for each in (text, requests.glossary))
        options = where_rows(good, options, self._defaults_for(text))
        results = self._pipeline(text, directions, requests._replace(glossary=glossary), options)
        is_real = results.scores > -math.inf
        return {
            "translations": results.translations,
            "scores": tf.where(is_real, results.scores, 0.0),
            "count": tf.where(good, tf.reduce_sum(tf.cast(is_real, tf.int32), axis=1), 0),
            "review": review.join_names(results.reasons),
            "omitted": results.omitted,
            "error": error,
        }

    def _translate_ids(self, source_ids: tf.Tensor) -> dict[str, tf.Tensor]:
        tokenizer = self._tokenizer
        mask = mask_through_end(source_ids, tokenizer.end_id)
        ended = tf.reduce_any(tf.equal(source_ids, tokenizer.end_id), axis=1)
        unknown = tf.reduce_any(mask & ~within(source_ids, 0, tokenizer.vocab_size - 1), axis=1)
        too_long = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1) > self._max_source
        error = first_error(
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
        """Replaces each row's -1 options with the defaults, as `SearchOptions.of` does."""
        own = self._defaults_for(given[0])
        asked = dict(zip(own._fields, given, strict=False))
        options = own._replace(
            **{name: tf.where(tf.equal(x, -1), getattr(own, name), x) for name, x in asked.items()}
        )
        has_bonus = tf.equal(asked["length_penalty"], -1) & tf.equal(options.n_best, 1)
        return options._replace(length_bonus=tf.where(has_bonus, own.length_bonus, 0.0))

    def _error_of(self, text: tf.Tensor, requests: Requests, options: SearchOptions) -> tf.Tensor:
        is_format = tf.reduce_any(tf.equal(requests.format[:, None], FORMATS), axis=1)
        is_plain = tf.equal(requests.format, "text") & tf.equal(requests.glossary, "")
        summarizes = self._trained.config.decoding.task == "summarization"
        error = first_error(
            [
                *text_errors(text, self._max_bytes),
                *text_errors(requests.glossary, MAX_LINE_BYTES, "glossary"),
                (~is_format, f"format should be one of {', '.join(FORMATS)}"),
                (~is_plain & summarizes, NEEDS_PLAIN_TEXT),
                *_option_errors(options),
            ]
        )
        are_texts = tf.equal(error, "")
        glossary = tf.where(are_texts, requests.glossary, "")
        return tf.where(are_texts, first_error([graph_glossary.line_error(glossary)]), error)


def _option_errors(options: SearchOptions) -> list[RowError]:
    n_best = ~within(options.n_best, 1, options.beam_size)
    return [
        range_error("beam_size", options.beam_size, 1, MAX_BEAM_SIZE),
        range_error("length_penalty", options.length_penalty, 0, MAX_LENGTH_PENALTY),
        range_error("max_length", options.max_length, 1, MAX_LENGTH),
        (n_best, "n_best should be from 1 to the beam size; raise beam_size"),
    ]
