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
from t2t_keras.pretrained.tensors import Tensors
from t2t_keras.pretrained.weight_map import (
    OUTPUT,
    OUTPUT_BIAS,
    Place,
    WeightMap,
    attention,
    feed_forward,
    norm,
    under,
)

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
    places = weight_map(shape, vocab_size)
    if shape.output == "tied_with_bias" and OUTPUT_BIAS not in tensors:
        places["embedding/output_bias"] = Place("", (vocab_size,))
    for stack in ("encoder", "decoder"):
        tensors.discard(f"{stack}.version")  # This is fairseq's mark of its own format.
        if shape.positions != "learned":
            _check_sinusoids(files, tensors, f"{stack}.embed_positions", shape)
    return tensors.take_weights(places)


def _check_sinusoids(files: Files, tensors: Tensors, at: str, shape: ModelConfig) -> None:
    """Takes any stored copy of the sinusoids, and refuses a table that differs from them."""
    tensors.discard(f"{at}.weights")  # `transformers` computes M2M-100's table again too.
    if (name := f"{at}.weight") in tensors:
        computed = positions_of(shape, masked=False)(np.arange(shape.max_length))
        # The stored table may be rounded to 16 bits.
        if not np.allclose(tensors.take(name, *computed.shape), computed, atol=0.01):
            raise unsupported(files, f"a {name} that is not the sinusoids")


def weight_map(shape: ModelConfig, vocab_size: int, offset: int = FAIRSEQ_OFFSET) -> WeightMap:
    """Maps the weights of a translator, or of OPT. Learned positions start at row `offset`."""
    stacks = {"decoder": shape.for_decoder}
    if not shape.is_language_model:
        stacks["encoder"] = shape
    table, *aliases = [*(TABLES[2:] if shape.is_language_model else TABLES), OUTPUT]
    places = {"embedding/table": Place(table, (vocab_size, shape.d_model), aliases=(*aliases,))}
    if shape.output == "tied_with_bias":
        places["embedding/output_bias"] = Place(OUTPUT_BIAS, (vocab_size,), (1, vocab_size))
    for stack, own in stacks.items():
        places |= under(stack, _stack(stack, own, offset))
    return places


def _stack(stack: str, shape: ModelConfig, offset: int) -> WeightMap:
    places = {}
    if shape.positions == "learned":
        name, size = f"{stack}.embed_positions.weight", (shape.max_length, shape.d_model)
        places["positions/table"] = Place(name, size, unused_rows=offset)
    if shape.embedding_norm:
        places |= under("embedding_norm", norm(f"{stack}.layernorm_embedding", shape))
    if shape.norm == "pre":
        places |= under("norm", norm(f"{stack}.layer_norm", shape))
    attentions = {"self_attention": "self_attn"}
    if stack == "decoder" and not shape.is_language_model:
        attentions["cross_attention"] = "encoder_attn"
    for n in range(getattr(shape, f"{stack}_layers")):
        at = f"{stack}.layers.{n}"
        block = under("feed_forward", feed_forward(f"{at}.fc1", f"{at}.fc2", shape))
        for ours, theirs in attentions.items():
            block |= under(ours, attention([f"{at}.{theirs}.{x}" for x in _PROJECTIONS], shape))
        for ours, theirs in {**attentions, "feed_forward": "final"}.items():
            block |= under(f"around_{ours}/norm", norm(f"{at}.{theirs}_layer_norm", shape))
        places |= under(f"block_{n}", block)
    return places
