"""Maps the settings and weights that Marian, BART, mBART and M2M-100 share in `transformers`."""

from typing import Any, Literal

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.config.schema import Count
from t2t_keras.config.validation import validated
from t2t_keras.files.arrays import Arrays
from t2t_keras.layers.positions import FAIRSEQ_OFFSET, positions_of
from t2t_keras.pretrained.description import ACTIVATIONS, Description, chosen, unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.tensors import Tensors, under

OUTPUT = "lm_head.weight"
TABLES = [f"{x}.weight" for x in ("shared", "encoder.embed_tokens", "decoder.embed_tokens")]
_PROJECTIONS = ["q_proj", "k_proj", "v_proj", "out_proj"]


class BartLike(Description):
    """Holds the config.json settings of these architectures, with BART's defaults."""

    pad_token_id: int = 1
    eos_token_id: int = 2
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
    tie_word_embeddings: Literal[True] = True

    def shape(self, files: Files, **variant: Any) -> ModelConfig:
        """Returns the network's config. `variant` has the settings that the architecture fixes."""
        for name in ("ffn_dim", "attention_heads"):
            if getattr(self, f"encoder_{name}") != getattr(self, f"decoder_{name}"):
                raise unsupported(files, f"a decoder_{name} that differs from encoder_{name}")
        activation = chosen(files, "activation_function", self.activation_function, ACTIVATIONS)
        settings = {
            "encoder_layers": self.encoder_layers,
            "decoder_layers": self.decoder_layers,
            "d_model": self.d_model,
            "d_ff": self.encoder_ffn_dim,
            "heads": self.encoder_attention_heads,
            "norm_epsilon": 1e-5,
            "dropout": self.dropout,
            "max_length": self.max_position_embeddings,
            "activation": activation,
            "scale_embeddings": self.scale_embedding,
            "output": "tied_with_bias",
        }
        return validated(ModelConfig, settings | variant, origin=files.name)


def read_tensors(files: Files) -> Tensors:
    """Reads the tensors. Their names begin with `model.` unless the file lacks the output layer."""
    return Tensors(files, prefix="model.")


def take_weights(files: Files, tensors: Tensors, shape: ModelConfig, vocab_size: int) -> Arrays:
    """Takes every tensor, and returns the weights under this package's names."""
    weights = {"embedding/table": tensors.take_tied([*TABLES, OUTPUT], vocab_size, shape.d_model)}
    if shape.output == "tied_with_bias":
        bias = np.zeros((1, vocab_size), "float32")
        if "final_logits_bias" in tensors:
            bias = tensors.take("final_logits_bias", *bias.shape)
        weights["embedding/output_bias"] = bias[0]
    for stack in ("encoder", "decoder"):
        weights |= under(stack, _stack(files, tensors, stack, shape))
    tensors.check_all_taken()
    return weights


def _stack(files: Files, tensors: Tensors, stack: str, shape: ModelConfig) -> Arrays:
    tensors.discard(f"{stack}.version")  # This is fairseq's mark of its own format.
    weights = _positions(files, tensors, f"{stack}.embed_positions", shape)
    if shape.embedding_norm:
        norm = tensors.take_norm(f"{stack}.layernorm_embedding", shape.d_model)
        weights |= under("embedding_norm", norm)
    if shape.norm == "pre":
        weights |= under("norm", tensors.take_norm(f"{stack}.layer_norm", shape.d_model))
    for n in range(getattr(shape, f"{stack}_layers")):
        weights |= under(f"block_{n}", _block(tensors, stack, n, shape))
    return weights


def _positions(files: Files, tensors: Tensors, at: str, shape: ModelConfig) -> Arrays:
    """Takes learned positions without their offset, or checks a stored copy of the sinusoids."""
    name = f"{at}.weight"
    if shape.positions == "learned":
        table = tensors.take(name, FAIRSEQ_OFFSET + shape.max_length, shape.d_model)
        return {"positions/table": table[FAIRSEQ_OFFSET:]}
    tensors.discard(f"{at}.weights")  # `transformers` computes M2M-100's table again too.
    if name in tensors:
        computed = positions_of(shape, masked=False)(np.arange(shape.max_length))
        # The stored table may be rounded to 16 bits.
        if not np.allclose(tensors.take(name, *computed.shape), computed, atol=0.01):
            raise unsupported(files, f"a {name} that is not the sinusoids")
    return {}


def _block(tensors: Tensors, stack: str, n: int, shape: ModelConfig) -> Arrays:
    at, narrow, wide = f"{stack}.layers.{n}", (shape.d_model,), (shape.d_ff,)
    weights = under("feed_forward/inner", tensors.take_linear(f"{at}.fc1", narrow, wide, True))
    weights |= under("feed_forward/outer", tensors.take_linear(f"{at}.fc2", wide, narrow, True))
    attentions = {"self_attention": "self_attn"}
    if stack == "decoder":
        attentions["cross_attention"] = "encoder_attn"
    for ours, theirs in attentions.items():
        own = tensors.take_attention(f"{at}.{theirs}.{{}}", _PROJECTIONS, shape, bias=True)
        weights |= under(ours, own)
    for ours, theirs in {**attentions, "feed_forward": "final"}.items():
        norm = tensors.take_norm(f"{at}.{theirs}_layer_norm", shape.d_model)
        weights |= under(f"around_{ours}/norm", norm)
    return weights
