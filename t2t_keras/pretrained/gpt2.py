"""Imports GPT-2 (Radford et al., 2019)."""

from typing import Literal

from t2t_keras.config import ModelConfig
from t2t_keras.config.schema import Count
from t2t_keras.config.validation import validated
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.description import ACTIVATIONS, Settings, chosen, unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.tensors import Tensors
from t2t_keras.pretrained.vocabularies import read_byte_pairs
from t2t_keras.pretrained.weight_map import (
    OUTPUT,
    Place,
    WeightMap,
    attention,
    feed_forward,
    norm,
    under,
)
from t2t_keras.text.tokenizer import Tokenizer


class _GPT2(Settings):
    vocab_size: Count = 50_257
    n_positions: Count = 1024
    n_embd: Count = 768
    n_layer: Count = 12
    n_head: Count = 12
    n_inner: Count | None = None
    activation_function: str = "gelu_new"
    resid_pdrop: float = 0.1
    layer_norm_epsilon: float = 1e-5
    bos_token_id: int = 50_256
    eos_token_id: int = 50_256
    scale_attn_weights: Literal[True] = True
    scale_attn_by_inverse_layer_idx: Literal[False] = False
    add_cross_attention: Literal[False] = False
    tie_word_embeddings: Literal[True] = True


def read_network(files: Files) -> tuple[ModelConfig, Arrays]:
    gpt2 = _GPT2.of(files)
    settings = {
        "encoder_layers": 0,
        "decoder_layers": gpt2.n_layer,
        "d_model": gpt2.n_embd,
        "d_ff": gpt2.n_inner or 4 * gpt2.n_embd,
        "heads": gpt2.n_head,
        "norm": "pre",
        "norm_epsilon": gpt2.layer_norm_epsilon,
        "dropout": gpt2.resid_pdrop,
        "max_length": gpt2.n_positions,
        "positions": "learned",
        "activation": chosen(files, "activation_function", gpt2.activation_function, ACTIVATIONS),
        "scale_embeddings": False,
    }
    shape = validated(ModelConfig, settings, origin=files.name)
    tensors = Tensors(files, prefix="transformer.")
    for n in range(shape.decoder_layers):
        for mask in ("bias", "masked_bias"):
            tensors.discard(f"h.{n}.attn.{mask}")
    return shape, tensors.take_weights(weight_map(shape, gpt2.vocab_size))


def read_tokenizer(files: Files, _: str) -> Tokenizer:
    gpt2 = _GPT2.of(files)
    side = read_byte_pairs(files, gpt2.vocab_size)
    special = {gpt2.bos_token_id, gpt2.eos_token_id}
    if not all(0 <= n < gpt2.vocab_size for n in special):
        raise unsupported(files, "a token id beyond its vocab_size")
    banned = special | set(filter(side.processor.is_control, range(gpt2.vocab_size)))
    marks = gpt2.eos_token_id, gpt2.bos_token_id, gpt2.eos_token_id
    return Tokenizer(side, side, gpt2.vocab_size, *marks, (*sorted(banned),), starts_prompts=False)


def weight_map(shape: ModelConfig, vocab_size: int) -> WeightMap:
    """Maps GPT-2's weights. Its kernels are [inputs, outputs], like those of Keras."""
    places = {
        "embedding/table": Place("wte.weight", (vocab_size, shape.d_model), aliases=(OUTPUT,)),
        "decoder/positions/table": Place("wpe.weight", (shape.max_length, shape.d_model)),
        **under("decoder/norm", norm("ln_f", shape)),
    }
    for n in range(shape.decoder_layers):
        projections = [f"h.{n}.attn.c_attn"] * 3 + [f"h.{n}.attn.c_proj"]
        dense = f"h.{n}.mlp.c_fc", f"h.{n}.mlp.c_proj"
        parts = {
            "around_self_attention/norm": norm(f"h.{n}.ln_1", shape),
            "self_attention": attention(projections, shape, is_transposed=False),
            "around_feed_forward/norm": norm(f"h.{n}.ln_2", shape),
            "feed_forward": feed_forward(*dense, shape, is_transposed=False),
        }
        for part, own in parts.items():
            places |= under(f"decoder/block_{n}/{part}", own)
    return places
