"""Defines the programs of an int8 conversion: the encoder, and single steps of the decoder.

A step reads no tensor's shape, so LiteRT plans it once and runs it until the driver in
`translation/continuous/` resizes its inputs. R is the number of rows, each of which holds one
sentence, N the number of live beams in all rows, and L the number of slots in a row's KV cache.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.backends.signatures import Methods
from t2t_keras.config.schema import MAX_BEAM_SIZE
from t2t_keras.layers.attention import record_attention
from t2t_keras.layers.cache import KeyValues
from t2t_keras.layers.layouts import Layout
from t2t_keras.layers.masks import padding_bias
from t2t_keras.layers.softmax import padding_invariant_softmax
from t2t_keras.models.directory import Trained
from t2t_keras.models.ensemble import ensemble_members
from t2t_keras.models.incremental_decoding import output_layer_of, squared_attention
from t2t_keras.models.stacks import DecoderState
from t2t_keras.search.ensemble import mean_candidates
from t2t_keras.translation.continuous.layout import (
    SPARE_CANDIDATES,
    DecoderShape,
    ProgramLayout,
    cache_name,
)
from t2t_keras.translation.inference.decoding import (
    PAIR,
    cross_attention,
    position_limit,
    unknown_ids,
)
from t2t_keras.translation.inference.shortlist_fitting import fit_shortlists

_USUAL_BEAM_SIZES = 8  # A step offers enough candidates for this, or for the model's own beam.


class _OneBeamInEachRow(Layout):
    """Groups the tokens of greedy search, for which a reshape is enough."""

    def queries(self, flat: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
        return tf.reshape(flat, [-1, flat.shape[1], 1, flat.shape[2]])

    def restored(self, grouped: tf.Tensor) -> tf.Tensor:
        return grouped


class _BeamsByRow(Layout):
    """Groups the N live beams by row. `beams` [R, K] and `places` [N] map each way."""

    def __init__(self, beams: tf.Tensor, places: tf.Tensor) -> None:
        self._beams, self._places = beams, places

    def queries(self, flat: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.gather(flat, self._beams), [0, 2, 1, 3])

    def restored(self, grouped: tf.Tensor) -> tf.Tensor:
        width = grouped.shape[1] * grouped.shape[3]
        return tf.gather(tf.reshape(tf.transpose(grouped, [0, 2, 1, 3]), [-1, width]), self._places)


class Programs:
    """Builds the signatures for a model or an ensemble, and the `layout` of their tensors."""

    def __init__(self, trained: Trained) -> None:
        self._trained, tokenizer = trained, trained.tokenizer
        self._models = [member.model for member in ensemble_members(trained)]
        shortlists = itertools.zip_longest(self._models, fit_shortlists(trained))
        self._output_layers = [own or output_layer_of(model) for model, own in shortlists]
        # The driver suppresses the unknown token itself, since a search may be allowed to write it.
        banned = set(tokenizer.banned_ids).difference(unknown_ids(tokenizer))
        self._allowed = 1 - np.isin(np.arange(tokenizer.vocab_size), list(banned)).astype("float32")
        self._counts = {
            "greedy": 1 + SPARE_CANDIDATES,
            "beams": max(_USUAL_BEAM_SIZES, trained.config.decoding.beam_size) + SPARE_CANDIDATES,
            "widest": MAX_BEAM_SIZE + SPARE_CANDIDATES,
        }
        features = [tf.zeros([1, model.config.d_model]) for model in self._models]
        configs = (model.decoder.config for model in self._models)
        self.layout = ProgramLayout(
            decoders=[
                DecoderShape(x.decoder_layers, x.heads, x.key_width, x.value_width, x.d_model)
                for x in configs
            ],
            candidates={x: self._best(features, x)["candidates"].shape[1] for x in self._counts},
            unknown_ids=unknown_ids(tokenizer),
            position_limit=position_limit(trained),
        )

    def methods(self) -> Methods:
        flat, by_row = ([None] * rank for rank in (1, 2))
        source = {"source_ids": (by_row, tf.int32), "source_mask": (by_row, tf.float32)}
        step: dict[str, Any] = {
            "tokens": (flat, tf.int32),
            "positions": (flat, tf.int32),
            "depths": ([None] * 3, tf.int32),
            "source_mask": (by_row, tf.float32),
        }
        features = {}
        for member, shape in enumerate(self.layout.decoders):
            features[f"features_{member}"] = [None, shape.d_model], tf.float32
            for kind, layer in itertools.product(shape.widths, range(shape.layers)):
                size = [None, shape.heads, None, shape.widths[kind]]
                step[cache_name(kind, member, layer)] = size, tf.float32
        greedy = step | {"depths": ([None, 1, None], tf.int32)}
        beams = step | {"beams": (by_row, tf.int32), "places": (flat, tf.int32)}

        def attend(source_ids: tf.Tensor, target_ids: tf.Tensor) -> dict[str, tf.Tensor]:
            return {"weights": cross_attention(self._trained, source_ids, target_ids)}

        return {
            "encode": _method(self._encode, source),
            "greedy": _method(lambda x: self._step(x, _OneBeamInEachRow(), "greedy"), greedy),
            "beams": _method(
                lambda x: self._step(x, _BeamsByRow(x["beams"], x["places"]), "beams"), beams
            ),
            "widest": _method(lambda x: self._best(list(x.values()), "widest"), features),
            "attend": (attend, PAIR),
        }

    @padding_invariant_softmax()
    def _encode(self, given: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Returns each decoder block's keys and values [B, H, S, d] for cross-attention."""
        outputs = {}
        for member, model in enumerate(self._models):
            memory = model.encoder(model.embedding(given["source_ids"]), given["source_mask"])
            for layer, block in enumerate(model.decoder.blocks):
                keys, values = block.cross_attention.project_memory(memory)
                outputs[cache_name("memory_keys", member, layer)] = keys
                outputs[cache_name("memory_values", member, layer)] = values
        return outputs

    @padding_invariant_softmax()
    def _step(self, given: dict[str, tf.Tensor], layout: Layout, name: str) -> dict[str, tf.Tensor]:
        """Reads each beam's newest token, and returns its keys and values and the candidates."""
        outputs, features = {}, []
        blocks = self._models[0].decoder.blocks
        with record_attention(block.cross_attention for block in blocks) as heads:
            for member, model in enumerate(self._models):
                memory, past = (
                    tuple(
                        KeyValues(*(given[cache_name(kind, member, layer)] for kind in kinds))
                        for layer in range(len(model.decoder.blocks))
                    )
                    for kinds in (("memory_keys", "memory_values"), ("keys", "values"))
                )
                state = DecoderState(memory, padding_bias(given["source_mask"], "float32"), past)
                x, new = model.decoder.step_in_place(
                    model.embedding(given["tokens"]),
                    given["positions"],
                    given["depths"],
                    state,
                    layout,
                )
                features.append(x)
                outputs[f"features_{member}"] = x
                for kind, layers in zip(("keys", "values"), zip(*new, strict=True), strict=True):
                    outputs[f"new_{kind}_{member}"] = tf.concat(layers, axis=1)
        return outputs | self._best(features, name) | {"attention": squared_attention(heads)}

    def _best(self, features: Sequence[tf.Tensor], name: str) -> dict[str, tf.Tensor]:
        offers = tuple(layer(x) for layer, x in zip(self._output_layers, features, strict=True))
        candidates = mean_candidates(offers) if offers[1:] else offers[0]
        probs, tokens = candidates.weighted(self._allowed).likeliest(self._counts[name])
        return {"candidates": tokens, "log_probs": tf.math.log(probs)}


def _method(function: Callable[[dict[str, tf.Tensor]], Any], inputs: dict[str, Any]) -> Any:
    """Returns a signature's function and specs, for a `function` that takes its inputs by name."""
    specs = [tf.TensorSpec(*spec, name=name) for name, spec in inputs.items()]
    return lambda *tensors: function(dict(zip(inputs, tensors, strict=True))), specs
