"""Imports Marian models, such as those of OPUS-MT (Tiedemann and Thottingal, 2020)."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.config.schema import Count
from t2t_keras.config.validation import validated
from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays
from t2t_keras.layers import Sinusoids
from t2t_keras.pretrained.description import ACTIVATIONS, Description, chosen, unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.tensors import Tensors, under
from t2t_keras.text.directions import LANGUAGE_TAG, Language, Languages
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.model import WORD_MARK, SubwordModel
from t2t_keras.text.tokenizer import Tokenizer

_PROJECTIONS = ["q_proj", "k_proj", "v_proj", "out_proj"]
_TABLES = [f"model.{x}.weight" for x in ("shared", "encoder.embed_tokens", "decoder.embed_tokens")]
_OUTPUT = "lm_head.weight"
# Valid models lack a few rare pieces, so this share of the commonest may be missing.
_COMMONEST, _MOST_MISSING = 2000, 0.2


class _Marian(Description):
    eos_token_id: int = 0
    encoder_layers: Count = 12
    decoder_layers: Count = 12
    encoder_ffn_dim: Count = 4096
    decoder_ffn_dim: Count = 4096
    encoder_attention_heads: Count = 16
    decoder_attention_heads: Count = 16
    max_position_embeddings: Count = 1024
    activation_function: str = "gelu"
    dropout: float = 0.1
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: Literal[True] = True
    tie_word_embeddings: Literal[True] = True
    # OPUS-MT's files spell these out, always with these values.
    static_position_embeddings: Literal[True] = True
    normalize_before: Literal[False] = False
    normalize_embedding: Literal[False] = False
    add_final_layer_norm: Literal[False] = False


def read_marian(files: Files) -> tuple[ModelConfig, Tokenizer, Arrays]:
    marian = _Marian.of(files)
    for name in ("ffn_dim", "attention_heads"):
        if getattr(marian, f"encoder_{name}") != getattr(marian, f"decoder_{name}"):
            raise unsupported(files, f"a decoder_{name} that differs from encoder_{name}")
    settings = {
        "encoder_layers": marian.encoder_layers,
        "decoder_layers": marian.decoder_layers,
        "d_model": marian.d_model,
        "d_ff": marian.encoder_ffn_dim,
        "heads": marian.encoder_attention_heads,
        "norm_epsilon": 1e-5,
        "dropout": marian.dropout,
        "max_length": marian.max_position_embeddings,
        "positions": "sinusoid_halves",
        "activation": chosen(files, "activation_function", marian.activation_function, ACTIVATIONS),
        "scale_embeddings": marian.scale_embedding,
        "output": "tied_with_bias",
    }
    shape = validated(ModelConfig, settings, origin=files.name)
    tokenizer, tensors = _tokenizer(files, marian), Tensors(files)
    if any(name in tensors for name in _TABLES):
        tensors.discard(_OUTPUT)  # In some tc-big models it is stale: transformers' issue 26216.
    weights = {
        "embedding/table": tensors.take_tied([*_TABLES, _OUTPUT], marian.vocab_size, shape.d_model),
        "embedding/output_bias": tensors.take("final_logits_bias", 1, marian.vocab_size)[0],
    }
    for stack in ("encoder", "decoder"):
        _check_sinusoids(files, tensors, f"model.{stack}.embed_positions.weight", shape)
        for n in range(getattr(shape, f"{stack}_layers")):
            weights |= under(f"{stack}/block_{n}", _block(tensors, stack, n, shape))
    tensors.check_all_taken()
    return shape, tokenizer, weights


def _check_sinusoids(files: Files, tensors: Tensors, name: str, shape: ModelConfig) -> None:
    """Checks a stored position table, maybe rounded to 16 bits, against the computed sinusoids."""
    if name in tensors:
        computed = Sinusoids(shape.d_model, halves=True)(np.arange(shape.max_length))
        if not np.allclose(tensors.take(name, *computed.shape), computed, atol=0.01):
            raise unsupported(files, f"a {name} that is not the sinusoids")


def _block(tensors: Tensors, stack: str, n: int, shape: ModelConfig) -> Arrays:
    at, narrow, wide = f"model.{stack}.layers.{n}", (shape.d_model,), (shape.d_ff,)
    weights = under("feed_forward/inner", tensors.take_linear(f"{at}.fc1", narrow, wide, True))
    weights |= under("feed_forward/outer", tensors.take_linear(f"{at}.fc2", wide, narrow, True))
    attentions = {"self_attention": "self_attn"}
    if stack == "decoder":
        attentions["cross_attention"] = "encoder_attn"
    for ours, theirs in attentions.items():
        own = tensors.take_attention(f"{at}.{theirs}.{{}}", _PROJECTIONS, shape, bias=True)
        weights |= under(ours, own)
    for ours, theirs in {**attentions, "feed_forward": "final"}.items():
        for name, part in (("gamma", "weight"), ("beta", "bias")):
            tensor = tensors.take(f"{at}.{theirs}_layer_norm.{part}", *narrow)
            weights[f"around_{ours}/norm/{name}"] = tensor
    return weights


def _tokenizer(files: Files, marian: _Marian) -> Tokenizer:
    if files.json("tokenizer_config.json", optional=True).get("separate_vocabs"):
        raise unsupported(files, "separate_vocabs=True")
    vocabulary = files.json("vocab.json")
    if "<unk>" not in vocabulary or not all(isinstance(n, int) for n in vocabulary.values()):
        raise files.damaged("vocab.json")
    if not all(0 <= n < marian.vocab_size for n in vocabulary.values()):
        raise unsupported(files, "a vocab.json with ids beyond vocab_size")
    tags = sorted(token for token in vocabulary if re.fullmatch(LANGUAGE_TAG, token))
    banned = [vocabulary[token] for token in ("<unk>", *tags)]
    source, target = (_covered(files, name, vocabulary) for name in ("source.spm", "target.spm"))
    return Tokenizer(
        _side(source, vocabulary, tags),
        _side(target, vocabulary, tags=()),
        languages=Languages(targets=tuple(Language(x.strip("<>"), (vocabulary[x],)) for x in tags)),
        **marian.special_ids(files, banned),
    )


def _covered(files: Files, name: str, vocabulary: Mapping[str, int]) -> bytes:
    """Reads a SentencePiece model, refusing one whose common pieces are missing from vocab.json."""
    proto = files.sentencepiece(name)
    ordinary = (
        each for each in model_proto.parse_model(proto).pieces if each.type == model_proto.NORMAL
    )
    common = sorted(ordinary, key=lambda each: -each.score)[:_COMMONEST]
    missing = sum(each.piece not in vocabulary for each in common) / max(1, len(common))
    if missing > _MOST_MISSING:
        raise UserError(
            f"{files.name}: vocab.json lacks {missing:.0%} of the commonest pieces of {name}, so "
            "most text would be <unk>; the files are of different models, so fetch another copy"
        )
    return proto


def _side(proto: bytes, vocabulary: Mapping[str, int], tags: Iterable[str]) -> SubwordModel:
    """Extends a SentencePiece model to the whole shared vocabulary, keeping its segmentation.

    The model can write the other language's pieces, as when it copies a name, so they are added
    as pieces that are only decoded. A lone character is read too, in place of `<unk>`.
    """
    model = model_proto.parse_model(proto)
    known = {"", "</s>", "<pad>", "<unk>", *(piece.piece for piece in model.pieces)}
    lowest = min(piece.score for piece in model.pieces)
    for token in (token for token in vocabulary if token not in known):
        kind = model_proto.NORMAL if len(token) == 1 else model_proto.UNUSED
        model.pieces.add(piece=token, score=lowest - 1, type=kind)
    ids = [vocabulary.get(piece.piece, vocabulary["<unk>"]) for piece in model.pieces]
    for tag in tags:  # A tag is encoded alone, and so after the mark of a word's start.
        model.pieces.add(piece=WORD_MARK + tag, type=model_proto.USER_DEFINED)
        ids.append(vocabulary[tag])
    return SubwordModel(model.SerializeToString(), tuple(ids))
