"""Imports GPT-2 (Radford et al., 2019)."""

from typing import Literal

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.config.schema import Count
from t2t_keras.config.validation import validated
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.description import ACTIVATIONS, Settings, chosen, unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.tensors import Tensors, under
from t2t_keras.pretrained.vocabularies import read_byte_pairs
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
    tensors, width = Tensors(files), shape.d_model
    at = "" if "wte.weight" in tensors else "transformer."
    tables = [f"{at}wte.weight", "lm_head.weight"]
    weights = {
        "embedding/table": tensors.take_tied(tables, gpt2.vocab_size, width),
        "decoder/positions/table": tensors.take(f"{at}wpe.weight", shape.max_length, width),
        **under("decoder/norm", tensors.take_norm(f"{at}ln_f", width)),
    }
    for n in range(shape.decoder_layers):
        weights |= under(f"decoder/block_{n}", _block(tensors, f"{at}h.{n}", shape))
    tensors.check_all_taken()
    return shape, weights


def read_tokenizer(files: Files, _: str) -> Tokenizer:
    gpt2 = _GPT2.of(files)
    side = read_byte_pairs(files, gpt2.vocab_size)
    special = {gpt2.bos_token_id, gpt2.eos_token_id}
    if not all(0 <= n < gpt2.vocab_size for n in special):
        raise unsupported(files, "a token id beyond its vocab_size")
    banned = special | set(filter(side.processor.is_control, range(gpt2.vocab_size)))
    marks = gpt2.eos_token_id, gpt2.bos_token_id, gpt2.eos_token_id
    return Tokenizer(side, side, gpt2.vocab_size, *marks, (*sorted(banned),), starts_prompts=False)


def _block(tensors: Tensors, at: str, shape: ModelConfig) -> Arrays:
    width, heads = shape.d_model, (shape.heads, shape.key_width)

    def dense(name: str, inputs: int, outputs: int) -> Arrays:
        """Takes a dense layer's weights. GPT-2's kernels are [inputs, outputs], like Keras's."""
        kernel = tensors.take(f"{at}.{name}.weight", inputs, outputs)
        return {"kernel": kernel, "bias": tensors.take(f"{at}.{name}.bias", outputs)}

    output = dense("attn.c_proj", width, width)
    parts = {
        "around_self_attention/norm": tensors.take_norm(f"{at}.ln_1", width),
        "self_attention/attention_output": output
        | {"kernel": output["kernel"].reshape(*heads, -1)},
        "around_feed_forward/norm": tensors.take_norm(f"{at}.ln_2", width),
        "feed_forward/inner": dense("mlp.c_fc", width, shape.d_ff),
        "feed_forward/outer": dense("mlp.c_proj", shape.d_ff, width),
    }
    fused = dense("attn.c_attn", width, 3 * width)
    for n, name in enumerate(("query", "key", "value")):
        parts[f"self_attention/{name}"] = {
            kind: np.split(x, 3, axis=-1)[n].reshape(*x.shape[:-1], *heads).copy()
            for kind, x in fused.items()
        }
    for mask in ("bias", "masked_bias"):
        tensors.discard(f"{at}.attn.{mask}")
    return {f"{part}/{name}": x for part, own in parts.items() for name, x in own.items()}
