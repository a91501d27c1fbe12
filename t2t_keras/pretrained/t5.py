"""Imports T5 (Raffel et al., 2020) and its descendants Flan-T5, mT5 and MADLAD-400."""

import re
from typing import Any, Literal

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.config.schema import Count
from t2t_keras.config.validation import validated
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.added_tokens import unwritable_ids, with_added_tokens
from t2t_keras.pretrained.description import ACTIVATIONS, Description, chosen, unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.languages import languages_of_task
from t2t_keras.pretrained.tensors import Tensors
from t2t_keras.pretrained.vocabularies import added_tokens, read_sentencepiece
from t2t_keras.pretrained.weight_map import (
    OUTPUT,
    Place,
    WeightMap,
    attention,
    feed_forward,
    linear,
    norm,
    under,
)
from t2t_keras.text.directions import Language, Languages
from t2t_keras.text.subwords.model import WORD_MARK
from t2t_keras.text.tokenizer import Tokenizer

_FEED_FORWARDS = {
    **ACTIVATIONS,
    **{f"gated-{theirs}": ours for theirs, ours in ACTIVATIONS.items()},
    "gated-gelu": "gelu_tanh",
}
_TABLES = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]
_SENTINEL = re.compile(rf"{WORD_MARK}?<extra_id_\d+>")
# Some of MADLAD's tags name a script, a region or a task, and no language.
_TAG = re.compile(r"<2[a-zA-Z]\w+>")
_LANGUAGE_TAG = re.compile(r"<2([a-z]{2,3}(?:_[A-Z][a-z]{3})?(?:_[A-Z]{2})?)>")


class _T5(Description):
    pad_token_id: int = 0
    eos_token_id: int = 1
    d_kv: Count = 64
    d_ff: Count = 2048
    num_layers: Count = 6
    num_decoder_layers: Count | None = None
    num_heads: Count = 8
    relative_attention_num_buckets: Count = 32
    relative_attention_max_distance: Count = 128
    dropout_rate: float = 0.1
    layer_norm_epsilon: float = 1e-6
    feed_forward_proj: str = "relu"
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None  # Older files say this with the setting above.


class _MT5(_T5):
    d_ff: Count = 1024
    num_layers: Count = 8
    num_heads: Count = 6
    feed_forward_proj: str = "gated-gelu"
    scale_decoder_outputs: Literal[False] = False


def read_network(files: Files) -> tuple[ModelConfig, Arrays]:
    t5 = (_MT5 if files.json("config.json")["model_type"] == "mt5" else _T5).of(files)
    settings = {
        "encoder_layers": t5.num_layers,
        "decoder_layers": t5.num_decoder_layers or t5.num_layers,
        "d_model": t5.d_model,
        "d_ff": t5.d_ff,
        "heads": t5.num_heads,
        "d_k": t5.d_kv,
        "d_v": t5.d_kv,
        "norm": "pre",
        "norm_kind": "rms",
        "norm_epsilon": t5.layer_norm_epsilon,
        "dropout": t5.dropout_rate,
        "max_length": 512,
        "attention": "dot_product",
        "positions": "relative",
        "relative_buckets": t5.relative_attention_num_buckets,
        "relative_distance": t5.relative_attention_max_distance,
        "activation": chosen(files, "feed_forward_proj", t5.feed_forward_proj, _FEED_FORWARDS),
        "gated": t5.feed_forward_proj.startswith("gated-"),
    }
    tensors, tied = Tensors(files), t5.tie_word_embeddings
    divided = tied if t5.scale_decoder_outputs is None else t5.scale_decoder_outputs
    settings["scale_embeddings"] = divided
    settings["output"] = "untied" if OUTPUT in tensors or not tied else "tied"
    shape = validated(ModelConfig, settings, origin=files.name)
    # The first T5s were saved with this table, which nothing reads.
    tensors.discard("decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight")
    weights = tensors.take_weights(weight_map(shape, t5.vocab_size))
    if np.array_equal(weights["embedding/table"], weights.get("embedding/output_table", ())):
        del weights["embedding/output_table"]
        shape = shape.model_copy(update={"output": "tied"})
    return shape, weights


def read_tokenizer(files: Files, prefix: str) -> Tokenizer:
    t5, model = _T5.of(files), read_sentencepiece(files, "spiece.model")
    added = _added_tokens(files, model)
    if any(each.piece not in added for each in model.pieces[t5.vocab_size :]):
        raise unsupported(files, "a vocabulary with more pieces than vocab_size")
    del model.pieces[t5.vocab_size :]
    added = {token: n for token, n in added.items() if n < t5.vocab_size}
    pieces = {each.piece: n for n, each in enumerate(model.pieces)}
    tags = {token: n for token, n in (pieces | added).items() if _TAG.fullmatch(token)}
    languages = _tagged(tags, added, pieces) or languages_of_task(prefix)
    # A translator neither reads nor writes the sentinels of pre-training.
    sentinels = (pieces | added).items() if languages else ()
    controls = {token: n for token, n in sentinels if _SENTINEL.fullmatch(token)} | tags
    words = {token: n for token, n in added.items() if token not in controls}
    side = with_added_tokens(model, range(len(model.pieces)), words, controls)
    special = t5.special_ids(files, unwritable_ids(side, t5.vocab_size))
    return Tokenizer(side, side, source_prefix=prefix, languages=languages, **special)


def _added_tokens(files: Files, model: Any) -> dict[str, int]:
    """Returns the added tokens. Unless the files list them, the sentinels follow the pieces."""
    added = added_tokens(files)
    tokens = (*added, *(each.piece for each in model.pieces))
    if files.find("tokenizer.json") or any(map(_SENTINEL.fullmatch, tokens)):
        return added
    count = files.json("tokenizer_config.json", optional=True).get("extra_ids", 100)
    last = len(model.pieces) + count - 1
    free = (n for n in range(count) if last - n not in added.values())
    return {f"<extra_id_{n}>": last - n for n in free} | added


def _tagged(tags: dict[str, int], added: dict[str, int], pieces: dict[str, int]) -> Languages:
    """Returns the languages of MADLAD's tags, which name only the target."""
    targets = tuple(
        # SentencePiece puts the mark of a word's start before a tag that is one of its pieces.
        Language(found[1], (token,) if tag in added else (pieces[WORD_MARK], token))
        for tag, token in sorted(tags.items())
        if (found := _LANGUAGE_TAG.fullmatch(tag))
    )
    return Languages(tuple(Language(each.name) for each in targets), targets)


def weight_map(shape: ModelConfig, vocab_size: int) -> WeightMap:
    """Maps T5's weights, and converts its embeddings to the paper's scaling.

    T5 divides its logits by √D and does not scale its embeddings. That equals the paper's rule with
    a table that is √D times smaller.
    """
    size, scale = (vocab_size, shape.d_model), shape.d_model**-0.5 if shape.scale_embeddings else 1
    table, *aliases = _TABLES if shape.output == "untied" else [*_TABLES, OUTPUT]
    places = {"embedding/table": Place(table, size, aliases=(*aliases,), scale=scale)}
    if shape.output == "untied":
        places["embedding/output_table"] = Place(OUTPUT, size, scale=scale)
    for stack in ("encoder", "decoder"):
        places |= under(stack, _stack(stack, shape))
    return places


def _stack(stack: str, shape: ModelConfig) -> WeightMap:
    relative = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
    places = {"positions/table": Place(relative, (shape.relative_buckets, shape.heads))}
    places |= under("norm", norm(f"{stack}.final_layer_norm", shape))
    sublayers = {"self_attention": "SelfAttention", "cross_attention": "EncDecAttention"}
    sublayers["feed_forward"] = "DenseReluDense"
    if stack == "encoder":
        del sublayers["cross_attention"]
    for n in range(getattr(shape, f"{stack}_layers")):
        for number, (ours, theirs) in enumerate(sublayers.items()):
            at = f"{stack}.block.{n}.layer.{number}"
            places |= under(f"block_{n}/around_{ours}/norm", norm(f"{at}.layer_norm", shape))
            if ours == "feed_forward":
                own = _feed_forward(f"{at}.{theirs}", shape)
            else:
                own = attention([f"{at}.{theirs}.{x}" for x in "qkvo"], shape, bias=False)
            places |= under(f"block_{n}/{ours}", own)
    return places


def _feed_forward(at: str, shape: ModelConfig) -> WeightMap:
    if not shape.gated:
        return feed_forward(f"{at}.wi", f"{at}.wo", shape, bias=False)
    gate = linear(f"{at}.wi_1", (shape.d_model,), (shape.d_ff,), bias=False)
    return feed_forward(f"{at}.wi_0", f"{at}.wo", shape, bias=False) | under("gate", gate)
