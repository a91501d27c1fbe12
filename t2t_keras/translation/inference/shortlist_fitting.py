"""Fits a vocabulary `Shortlist` to decoder features that the model samples, with no corpus."""

import itertools
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.models.ensemble import ensemble_members
from t2t_keras.models.incremental_decoding import CachedDecoder
from t2t_keras.models.scoring import score_targets
from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.shortlist import SHORTLIST_SIZE, Shortlist
from t2t_keras.text.sentences import has_letter_or_digit
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.inference.batching import pad_batch
from t2t_keras.translation.inference.decoding import mask_through_end

_SMALLEST_VOCABULARY = 16_000  # With fewer tokens, picking a shortlist costs as much as it saves.
_RANK = 3 / 8  # The draft's rank, as a fraction of d_model.
_SENTENCES, _WORDS, _MARKS, _STEPS = 256, 5, 2, 16
_MAX_MISS_RATE = 0.05  # The largest share of held-out best tokens that a shortlist may miss.


def fit_shortlists(trained: Trained) -> list[Shortlist]:
    """Returns a shortlist for each ensemble member, or an empty list unless all have one."""
    found = list(map(fit_shortlist, ensemble_members(trained)))
    return [each for each in found if each and all(found)]


def fit_shortlist(trained: Trained) -> Shortlist | None:
    """Fits one model's shortlist, or returns None if a shortlist should not be used.

    That is so if the search is exact, the vocabulary is small, or the shortlist misses too many of
    the best tokens.
    """
    config, tokenizer, model = trained
    if config.decoding.beam_margin is None or tokenizer.vocab_size < _SMALLEST_VOCABULARY:
        return None
    features, shares = _typical_features(trained)
    held_out, fitted = np.split(features, [len(features) // 10])
    table, bias = model.embedding.output_projection()
    table, bias = table.value, None if bias is None else bias.value
    offsets = 0.0 if bias is None else bias.numpy().astype(np.float32)
    draft = low_rank(table.numpy().astype(np.float32), offsets, fitted, shares)

    guesses = held_out @ draft[0] @ draft[1] + draft[2]
    logits = np.array(model.embedding.logits(tf.cast(held_out, model.compute_dtype)))
    others = guesses < np.partition(guesses, -SHORTLIST_SIZE)[:, -SHORTLIST_SIZE, None]
    if np.take_along_axis(others, logits.argmax(1)[:, None], 1).mean() > _MAX_MISS_RATE:
        return None
    totals = tf.reduce_logsumexp(logits, axis=1, keepdims=True).numpy()
    true, drafted = (np.exp(each - totals)[others].sum() for each in (logits, guesses))
    basis, draft_table, draft_bias = (tf.constant(each, tf.float32) for each in draft)
    return Shortlist(table, bias, basis, draft_table, draft_bias, float(true / drafted))


def low_rank(table: Any, bias: Any, features: Any, shares: Any) -> tuple[Any, Any, Any]:
    """Returns the low-rank basis, table and bias that best fit the logits of `features` [N, D].

    The fit is least squares, weighted towards the tokens with larger `shares` [V]. A plain SVD of
    the table misses half of the best tokens, since features vary far more in some directions.
    """
    mean = features.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(features.T))
    # The added term keeps every spread above 0.
    spreads = np.sqrt(np.maximum(variances, 0) + 1e-2 * variances.mean())
    whitened = table @ (axes * spreads).astype(np.float32)
    # Any power from 0.25 to 0.5 misses as few of t5-small's tokens on newstest2012.
    weighted = whitened * (shares + 0.1 / len(shares))[:, None] ** 0.35
    rank = round(_RANK * table.shape[1])
    strongest = np.linalg.eigh(weighted.T @ weighted)[1][:, -rank:]
    basis, draft_table = (axes / spreads) @ strongest, (whitened @ strongest).T
    return basis, draft_table, table @ mean + bias - mean @ basis @ draft_table


def _typical_features(trained: Trained) -> tuple[Any, Any]:
    """Returns decoder features [N, D] for random sources, and the mean output distribution [V]."""
    sources = _random_sources(trained.tokenizer)
    mask = mask_through_end(sources, trained.tokenizer.end_id).numpy()
    targets, features, shares = _sampled_targets(trained, sources, mask), [], []
    for rows in np.split(np.arange(_SENTENCES), 8):  # All the distributions would take gigabytes.
        scored = score_targets(trained, targets[rows], (sources[rows], mask[rows]))
        features.extend(scored.features.numpy().astype(np.float32))
        shares.append(np.exp(scored.distributions).mean(axis=(0, 1)))
    return np.concatenate(features), np.mean(shares, axis=0)


def _sampled_targets(trained: Trained, sources: Any, mask: Any) -> Any:
    """Samples the first tokens of each source's translation, with the end token suppressed."""
    config, tokenizer, model = trained
    forced = int(tokenizer.forces_first_token)
    state = CachedDecoder.start(model, sources[:, forced:], mask[:, forced:])
    going_on = 1 - tf.one_hot(tokenizer.end_id, tokenizer.vocab_size)
    ids = np.full((_SENTENCES, 1, 1), tokenizer.start_id, np.int32)
    for position in range(min(_STEPS, config.model.max_length)):
        newest = tf.constant(ids[:, :, -1])
        beams = ActiveBeams(ids[:, :, 1:], newest, tf.constant(position), alive=mask[:, :1])
        candidates, state = state.candidates(beams)
        log_probs = tf.math.log(candidates.weighted(going_on).probs)
        drawn = tf.random.stateless_categorical(log_probs, 1, [0, position], dtype=tf.int32)
        drawn = sources[:, :1] if position < forced else drawn
        ids = np.concatenate([ids, drawn[:, :, None]], axis=2)
    return ids[:, 0, 1 + forced :]


def _random_sources(tokenizer: Tokenizer) -> Any:
    """Returns source ids made of random pieces and some punctuation, for every target language.

    Without punctuation, closing quotation marks would miss the shortlist.
    """
    random, subwords = np.random.RandomState(0), tokenizer.source
    special = {*tokenizer.banned_ids, tokenizer.end_id}
    known = [
        token
        for token, piece in sorted(subwords.piece_of_id.items())
        if token not in special and not subwords.processor.is_byte(piece)
    ]
    marks = [token for token in known if not has_letter_or_digit(subwords.decode([token]))]

    def drawn(pieces: Any, count: int) -> Any:
        """Samples `count` pieces a sentence, mostly from the first pieces, which are common."""
        return np.take(pieces, (random.rand(_SENTENCES, count) ** 3 * len(pieces)).astype(int))

    rows = np.concatenate([drawn(known, _WORDS), drawn(marks or known, _MARKS)], axis=1)
    shuffled = (random.permutation(row).tolist() for row in rows)
    sources = map(tokenizer.source_ids, shuffled, itertools.cycle(tokenizer.languages.examples))
    return pad_batch(list(sources), tokenizer.pad_id)
