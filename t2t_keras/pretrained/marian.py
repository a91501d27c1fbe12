"""Imports Marian models, such as those of OPUS-MT (Tiedemann and Thottingal, 2020)."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from t2t_keras.config import ModelConfig
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.bart_layers import TABLES, BartLike, read_tensors, take_weights
from t2t_keras.pretrained.description import unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.languages import single_language
from t2t_keras.pretrained.vocabularies import UNKNOWN, read_separate_ids, read_with_ids
from t2t_keras.pretrained.weight_map import OUTPUT
from t2t_keras.text.directions import LANGUAGE_TAG, Direction, Language, Languages
from t2t_keras.text.languages import best_match
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.model import WORD_MARK, SubwordModel
from t2t_keras.text.tokenizer import Tokenizer


class _Marian(BartLike):
    pad_token_id: int = 58_100
    eos_token_id: int = 0
    share_encoder_decoder_embeddings: Literal[True] = True
    # OPUS-MT's files spell these out, always with these values.
    static_position_embeddings: Literal[True] = True
    normalize_before: Literal[False] = False
    normalize_embedding: Literal[False] = False
    add_final_layer_norm: Literal[False] = False


def read_network(files: Files) -> tuple[ModelConfig, Arrays]:
    marian = _Marian.of(files)
    shape, tensors = marian.shape(files, positions="sinusoid_halves"), read_tensors(files)
    if any(name in tensors for name in TABLES):
        tensors.discard(OUTPUT)  # In some tc-big models it is stale: transformers' issue 26216.
    return shape, take_weights(files, tensors, shape, marian.vocab_size)


def read_tokenizer(files: Files, prefix: str) -> Tokenizer:
    marian, settings = _Marian.of(files), files.json("tokenizer_config.json", optional=True)
    if settings.get("separate_vocabs"):
        raise unsupported(files, "separate_vocabs=True")
    vocabulary = read_separate_ids(files, marian.vocab_size)
    tags = sorted(token for token in vocabulary if re.fullmatch(LANGUAGE_TAG, token))
    sources, targets = (single_language(settings.get(f"{x}_lang")) for x in ("source", "target"))
    tagged = tuple(Language(tag.strip("<>"), (vocabulary[tag],)) for tag in tags)
    # A model into one language may have tags for its varieties, and then has a usual one.
    usual = best_match(targets[0].name, [each.name for each in tagged]) if targets else None
    return Tokenizer(
        _side(files, "source.spm", vocabulary, tags),
        _side(files, "target.spm", vocabulary, tags=()),
        source_prefix=prefix,
        languages=Languages(sources, tagged or targets, default=Direction("", usual or "")),
        **marian.special_ids(files, [vocabulary[token] for token in (UNKNOWN, *tags)]),
    )


def _side(
    files: Files, name: str, vocabulary: Mapping[str, int], tags: Iterable[str]
) -> SubwordModel:
    model, ids = read_with_ids(files, name, vocabulary)
    for tag in tags:  # A tag is encoded alone, and so after the mark of a word's start.
        model.pieces.add(piece=WORD_MARK + tag, type=model_proto.USER_DEFINED)
        ids.append(vocabulary[tag])
    return SubwordModel(model.SerializeToString(), tuple(ids))
