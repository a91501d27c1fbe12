"""Connects a translation model to beam search, for Python, the SavedModel and TFLite alike."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from t2t_keras.layers.attention import record_attention
from t2t_keras.models.directory import Trained
from t2t_keras.models.ensemble import ensemble_members
from t2t_keras.models.incremental_decoding import CachedDecoder, OutputLayer
from t2t_keras.models.scoring import score_targets
from t2t_keras.search.beam import BeamSearch, Hypotheses, length_penalty, power_length_penalty
from t2t_keras.search.early_stopping import EarlyStoppingSearch
from t2t_keras.search.ensemble import EnsembleState
from t2t_keras.search.forced_token import ForcedFirstToken
from t2t_keras.search.ngram_blocking import NgramBlocking
from t2t_keras.search.state import State, TokenSuppression
from t2t_keras.text.casing import capital_rewrites
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.inference.coverage import find_omissions
from t2t_keras.translation.options import SearchOptions

SOURCE_IDS = tf.TensorSpec([None, None], tf.int32, name="source_ids")
OPTIONS = SearchOptions(
    beam_size=tf.TensorSpec([], tf.int32, name="beam_size"),
    n_best=tf.TensorSpec([], tf.int32, name="n_best"),
    length_penalty=tf.TensorSpec([], tf.float32, name="length_penalty"),
    max_length=tf.TensorSpec([], tf.int32, name="max_length"),
    length_bonus=tf.TensorSpec([], tf.float32, name="length_bonus"),
    may_write_unknown=tf.TensorSpec([], tf.int32, name="may_write_unknown"),
    length_ratio=tf.TensorSpec([], tf.float32, name="length_ratio"),
)
PAIR = [tf.TensorSpec([None], tf.int32, name=name) for name in ("source_ids", "target_ids")]


class Decoded(NamedTuple):
    """Holds each source's n-best list, and the source tokens that its best entry left out."""

    ids: tf.Tensor  # [B, N, T], with the end token unless the limit came first; then padding.
    lengths: tf.Tensor  # [B, N]
    scores: tf.Tensor  # [B, N]. Unused entries score minus infinity.
    uncovered: tf.Tensor  # [B, 3]: see `find_omissions`.


def mask_through_end(ids: tf.Tensor, end_id: int) -> tf.Tensor:
    """Returns a mask of each row's tokens up to and including its first end token."""
    ends = tf.cast(tf.equal(ids, end_id), tf.int32)
    return tf.equal(tf.cumsum(ends, axis=1, exclusive=True), 0)


def decode(
    trained: Trained,
    source_ids: tf.Tensor,
    options: SearchOptions,
    shortlists: Sequence[OutputLayer] = (),
    constrain: Callable[[State], State] = lambda state: state,
) -> Decoded:
    """Runs beam search with a KV cache on `source_ids` [B, S], and returns the n-best lists.

    `constrain` may wrap the decoder's state, for a target prefix or for sampling. The length bonus
    affects the ranking, and is taken out of the returned scores.
    """
    tokenizer, forced = trained.tokenizer, int(trained.tokenizer.forces_first_token)
    source_mask = mask_through_end(source_ids, tokenizer.end_id)
    read = source_ids[:, forced:], source_mask[:, forced:]
    decoders = tuple(
        CachedDecoder.start(member.model, *read, shortlist)
        for member, shortlist in itertools.zip_longest(ensemble_members(trained), shortlists)
    )
    decoder = EnsembleState(decoders) if decoders[1:] else decoders[0]
    state = constrain(_suppressed(trained, decoder, options))
    if forced:
        state = ForcedFirstToken(state, source_ids[:, :1])
    search = _search(trained, options)
    limits = tf.minimum(_limits(trained, source_mask), options.max_length)
    best = search(state, limits + forced, tf.shape(read[0])[1])
    scores = best.scores * search.penalty(best.lengths, options.length_bonus)
    if forced:  # Callers see the output without the forced token, and coverage of the whole row.
        coverage = tf.pad(best.coverage, [[0, 0], [0, 0], [1, 0]])
        best = Hypotheses(best.ids[:, :, 1:], tf.maximum(best.lengths - 1, 0), scores, coverage)
    uncovered = find_omissions(tokenizer, source_ids, source_mask, best, options.length_ratio)
    return Decoded(best.ids, best.lengths, scores, uncovered)


def unknown_ids(tokenizer: Tokenizer) -> list[int]:
    """Returns the banned tokens that a search with `may_write_unknown` may write."""
    return [tokenizer.target.unknown_id] if capital_rewrites(tokenizer.target) else []


def position_limit(trained: Trained) -> int | None:
    """Returns the longest output that learned positions allow, or None for other positions."""
    is_bounded = any(each.config.model.positions == "learned" for each in ensemble_members(trained))
    positions = trained.config.model.max_length - trained.tokenizer.forces_first_token
    return positions if is_bounded else None


def _suppressed(trained: Trained, decoder: State, options: SearchOptions) -> State:
    """Wraps `decoder` so that it writes no banned token, early end or blocked n-gram."""
    config, tokenizer, _ = trained
    state = TokenSuppression.of(
        decoder,
        tokenizer.vocab_size,
        tokenizer.banned_ids,
        tokenizer.end_id,
        unknown_ids(tokenizer),
        options.may_write_unknown,
        config.decoding.min_length + tokenizer.forces_first_token,
    )
    size = config.decoding.no_repeat_ngram_size
    return NgramBlocking(state, size, tokenizer.vocab_size) if size else state


def _search(trained: Trained, options: SearchOptions) -> BeamSearch:
    tokenizer, own = trained.tokenizer, trained.config.decoding
    settings = (
        tokenizer.pad_id,
        tokenizer.start_id,
        tokenizer.end_id,
        options.beam_size,
        options.n_best,
        options.length_penalty + options.length_bonus,
        own.beam_margin,
        length_penalty if own.length_normalization == "gnmt" else power_length_penalty,
    )
    if own.early_stopping == "never":
        return BeamSearch(*settings)
    return EarlyStoppingSearch(*settings, heuristic=own.early_stopping == "heuristic")


def with_tagged_ratios(trained: Trained, source_ids: tf.Tensor, options: SearchOptions) -> Any:
    """Gives `options` the length ratio [B, 1] of the target language in each row's tag."""
    tokenizer = trained.tokenizer
    if not tokenizer.languages.length_ratios:
        return options
    ratios = np.full(tokenizer.vocab_size, options.length_ratio, np.float32)
    for each in sorted(tokenizer.languages.examples, key=tokenizer.languages.ids_of):
        ratio = tokenizer.languages.length_ratio(each._replace(source="")) or options.length_ratio
        ratios[tokenizer.prefix_for(each)[:1] or slice(None)] = ratio
    return options._replace(length_ratio=tf.gather(ratios, source_ids[:, :1]))


def _limits(trained: Trained, source_mask: tf.Tensor) -> tf.Tensor:
    """Returns the maximum output length [B] for each source, in tokens."""
    config, lengths = trained.config, tf.reduce_sum(tf.cast(source_mask, tf.float32), axis=1)
    limits = tf.cast(lengths * config.decoding.most_growth, tf.int32) + config.decoding.extra_length
    return tf.minimum(limits, most) if (most := position_limit(trained)) else limits


def cross_attention(trained: Trained, source_ids: tf.Tensor, target_ids: tf.Tensor) -> tf.Tensor:
    """Returns every head's cross-attention weights [layers · H, T, S] for one sentence pair."""
    trained, source = ensemble_members(trained)[0], tf.expand_dims(source_ids, 0)
    with record_attention(block.cross_attention for block in trained.model.decoder.blocks) as seen:
        score_targets(trained, tf.expand_dims(target_ids, 0), (source, source >= 0))
    forced = int(trained.tokenizer.forces_first_token)
    weights = tf.cast(tf.concat([each[0] for each in seen], 0), tf.float32)
    # A forced token is a step of the decoder's, but its place in the source gets no attention.
    return tf.pad(weights[:, forced:], [[0, 0], [0, 0], [forced, 0]])


def decoding_function(trained: Trained, shortlists: Sequence[OutputLayer] = ()) -> Any:
    """Returns `decode` as one `tf.function`, traced once for all shapes and options."""
    function = tf.function(
        lambda source_ids, options: decode(trained, source_ids, options, shortlists),
        input_signature=[SOURCE_IDS, OPTIONS],
        autograph=False,
    )
    function.get_concrete_function()  # Trace now, and not in whichever threads call first.
    return function
