"""Builds an automaton over token ids that accepts the tokenisations of a target prefix."""

import itertools
from typing import Any

import numpy as np

from t2t_keras.text.sentences import normalize
from t2t_keras.text.tokenizer import Tokenizer

_MAX_RESPELT_TOKENS = 6


def build_prefix_automaton(prefix: str, tokenizer: Tokenizer) -> Any:
    """Returns the transitions [states, V]: the next state for each token, or -1 if it is barred.

    The last state means that the prefix `prefix` is complete. The prefix's last word may be
    unfinished, and the tokens of "Hu" do not begin the tokens of "Hund". So for that word any
    pieces that spell the same characters are accepted, and the last piece may run past the prefix.
    """
    subwords, is_finished = tokenizer.target, prefix[-1:].isspace()
    fixed, tail = subwords.encode([normalize(prefix)])[0], subwords.word_mark * is_finished
    pieces = {
        x: token for x, token in subwords.ordinary_ids.items() if token not in tokenizer.banned_ids
    }
    for _ in range(min(len(fixed), _MAX_RESPELT_TOKENS)):
        piece = subwords.processor.id_to_piece(subwords.piece_of_id[fixed[-1]])
        if tail.startswith(subwords.word_mark) or piece not in pieces:
            break
        fixed, tail = fixed[:-1], piece + tail

    last = len(fixed) + len(tail)
    transitions = np.full((last + 1, tokenizer.vocab_size), -1, np.int32)
    transitions[range(len(fixed)), fixed], transitions[last] = range(1, len(fixed) + 1), last
    for place, rest in zip(itertools.count(len(fixed)), (tail[n:] for n in range(len(tail)))):
        for piece, token in pieces.items():
            if rest.startswith(piece) or piece.startswith(rest):
                transitions[place, token] = min(last, place + len(piece))
    if is_finished:
        transitions[len(fixed), tokenizer.end_id] = last
    return transitions
