"""Builds added tokens and language tags into a SentencePiece model, so every runtime has them."""

from collections.abc import Mapping, Sequence
from typing import Any

import sentencepiece

from t2t_keras.backends.process import native_logs_hidden
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.model import WORD_MARK, SubwordModel


def with_added_tokens(
    model: Any, ids: Sequence[int], words: Mapping[str, int], controls: Mapping[str, int]
) -> SubwordModel:
    """Returns the subword model for the parsed `model`, whose pieces have `ids`, and more tokens.

    Each of `words` is read and written as a word of its own, wherever it stands in a text. Each
    of `controls` is never read from a text, and decodes to nothing.
    """
    ids, places = list(ids), {token: place for place, token in enumerate(ids)}
    words = {text.strip(" " + WORD_MARK): token for text, token in words.items()}
    new = {token: (text, model_proto.CONTROL) for text, token in controls.items()}
    new |= {
        token: (WORD_MARK + text.replace(" ", WORD_MARK), model_proto.USER_DEFINED)
        for text, token in words.items()
        if text
    }
    taken = {text for text, _ in new.values()}
    for token, piece in zip(ids, model.pieces, strict=True):
        if piece.piece in taken and token not in new:  # It can still be written, but is not read.
            piece.piece, piece.type = WORD_MARK + piece.piece, model_proto.UNUSED
    for token, (text, kind) in sorted(new.items()):
        if token not in places:
            ids.append(token)
        piece = model.pieces[places[token]] if token in places else model.pieces.add()
        piece.piece, piece.type, piece.score = text, kind, 0
    if any(words):
        _set_apart(model, list(filter(None, words)))
    id_map = None if ids == list(range(len(ids))) else tuple(ids)
    return SubwordModel(model.SerializeToString(), id_map)


def _set_apart(model: Any, words: list[str]) -> None:
    """Adds normalisation rules that put spaces around `words`.

    `transformers` tokenises the text after an added token as the start of a word.
    """
    spec, rules = model.normalizer_spec, {}
    with native_logs_hidden():
        if spec.precompiled_charsmap:
            old = sentencepiece.SentencePieceNormalizer(model_proto=model.SerializeToString())
            rules = dict(old.Decompile())
        rules |= {word: f" {word} " for word in words}
        new = sentencepiece.SentencePieceNormalizer(norm_map=list(rules.items()))
    compiled = model_proto.parse_model(new.serialized_model_proto())
    spec.precompiled_charsmap = compiled.normalizer_spec.precompiled_charsmap


def unwritable_ids(subwords: SubwordModel, vocab_size: int) -> list[int]:
    """Returns the ids of `<unk>`, of control tokens, and of embeddings that have no token."""
    own, pieces = subwords.processor, subwords.piece_of_id
    return [
        token
        for token in range(vocab_size)
        if token not in pieces or own.is_control(pieces[token]) or own.is_unknown(pieces[token])
    ]
