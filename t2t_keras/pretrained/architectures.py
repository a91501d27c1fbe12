"""Chooses the architecture of `transformers` that can compute a model, and describes it."""

from collections.abc import Collection
from typing import Any, NamedTuple

from t2t_keras.config import Config, ModelConfig
from t2t_keras.errors import UserError
from t2t_keras.layers.positions import FAIRSEQ_OFFSET
from t2t_keras.pretrained import bart_layers, gpt2, t5
from t2t_keras.pretrained.weight_map import WeightMap
from t2t_keras.text.tokenizer import Tokenizer

ABSOLUTE_POSITIONS = ("sinusoids", "sinusoid_halves", "fairseq_sinusoids", "learned")
_LEAST_POSITIONS = 1024
_ACTIVATIONS = {"relu": "relu", "swish": "silu", "gelu": "gelu", "gelu_tanh": "gelu_new"}
# Only T5 and GPT-2 can set their epsilon. The others use 1e-5, and beside the variance of real
# activations, any value up to this one gives the same result.
_MOST_EPSILON = 2e-5
_CLASSES = {
    "bart": "BartForConditionalGeneration",
    "blenderbot": "BlenderbotForConditionalGeneration",
    "gpt2": "GPT2LMHeadModel",
    "m2m_100": "M2M100ForConditionalGeneration",
    "marian": "MarianMTModel",
    "mbart": "MBartForConditionalGeneration",
    "opt": "OPTForCausalLM",
    "t5": "T5ForConditionalGeneration",
}


class Architecture(NamedTuple):
    """Describes a model as `transformers` holds it."""

    model_type: str
    shape: ModelConfig  # An equivalent of the model's config that the architecture can express.
    places: WeightMap
    settings: dict[str, Any]  # The entries of config.json that define the network.
    prefix: str = "model."  # How the names of its tensors begin.

    @property
    def class_name(self) -> str:
        return _CLASSES[self.model_type]


def architecture_of(config: Config, tokenizer: Tokenizer) -> Architecture:
    """Returns the architecture for a model, or refuses the model and names the setting at fault."""
    own = config.model
    require_usual_layers(own, "transformers")
    if own.is_t5 and not own.is_language_model:
        return _t5(own, tokenizer.vocab_size)
    _require(own, norm_kind=["layer"], positions=ABSOLUTE_POSITIONS, gated=[False])
    heads = max(own.heads, own.for_decoder.heads)
    for name, width in (("d_k", own.key_width), ("d_v", own.value_width)):
        if own.d_model % heads or heads * width > own.d_model:
            raise _refusal(f"{name}={width} with {heads} heads")
    even = {"heads": heads, "decoder_heads": None, "d_k": None, "d_v": None}
    shape = with_position_table(config).model_copy(
        update={**even, "attention": "scaled_dot_product"}
    )
    if own.is_language_model:
        return _language_model(shape, tokenizer.vocab_size)
    return _translator(own, shape, tokenizer)


def _require(shape: ModelConfig, **allowed: Collection[Any]) -> None:
    """Refuses a model that has another value for any of the `allowed` settings."""
    for name, values in allowed.items():
        if (value := getattr(shape, name)) not in values:
            raise _refusal(f"{name}={value}")


def require_usual_layers(shape: ModelConfig, library: str) -> None:
    """Refuses the variants that no other library has, and layers of the user's own."""
    usual: dict[str, Collection[Any]] = {
        "attention": ["scaled_dot_product", "dot_product"],
        "attention_radius": [None],
        "feed_forward": [None],
        "norm_kind": ["layer", "rms"],
        "positions": [*ABSOLUTE_POSITIONS, "relative"],
    }
    for name, values in usual.items():
        if (value := getattr(shape, name)) not in values:
            raise UserError(
                f"{library} cannot express model.{name}={value}; "
                "export this model with --format=saved_model or tflite"
            )


def _refusal(setting: str) -> UserError:
    return UserError(
        f"transformers has no architecture like this model's with model.{setting}; "
        "export it with --format=ctranslate2 or saved_model"
    )


def longest_output(config: Config, tokenizer: Tokenizer) -> int:
    """Returns the most tokens that the decoder writes, counting any forced token."""
    model, decoding = config.model, config.decoding
    most = int(model.max_length * decoding.most_growth) + decoding.extra_length
    most = min(most, decoding.max_length or most) + tokenizer.forces_first_token
    return min(most, model.max_length) if model.positions == "learned" else most


def with_position_table(config: Config) -> ModelConfig:
    """Returns the model's config with a table in place of sinusoids, long enough for any output."""
    model, decoding = config.model, config.decoding
    if model.positions in ("learned", "relative"):
        return model
    rows = int(model.max_length * decoding.most_growth) + decoding.extra_length + 1
    rows = model.max_length if model.is_language_model else max(_LEAST_POSITIONS, rows)
    return model.model_copy(update={"positions": "learned", "max_length": rows})


def _translator(own: ModelConfig, shape: ModelConfig, tokenizer: Tokenizer) -> Architecture:
    _require(own, output=["tied", "tied_with_bias"])
    _require_usual_epsilon(own)
    changes = {"output": "tied_with_bias"}
    if own.embedding_norm:
        model_type = "bart" if own.norm == "post" else "mbart"
    elif own.norm == "post":  # Marian's `save_pretrained` would drop a table of positions.
        _require(own, positions=["sinusoids", "sinusoid_halves"])
        model_type, changes["positions"] = "marian", "sinusoid_halves"
    elif (own.positions, own.output, tokenizer.pad_id) == ("fairseq_sinusoids", "tied", 1):
        model_type, changes = "m2m_100", {"positions": own.positions}
    else:  # Blenderbot is the pre-norm Transformer with learned positions and nothing else.
        model_type = "blenderbot"
    shape = shape.model_copy(update=changes)
    settings: dict[str, Any] = {
        "d_model": shape.d_model,
        "max_position_embeddings": shape.max_length,
        "activation_function": _ACTIVATIONS[shape.activation],
        "scale_embedding": shape.scale_embeddings,
        "dropout": shape.dropout,
    }
    for stack, each in (("encoder", shape), ("decoder", shape.for_decoder)):
        settings[f"{stack}_layers"] = getattr(shape, f"{stack}_layers")
        settings |= {f"{stack}_ffn_dim": each.d_ff, f"{stack}_attention_heads": each.heads}
    offset = 0 if model_type == "blenderbot" else FAIRSEQ_OFFSET
    places = bart_layers.weight_map(shape, tokenizer.vocab_size, offset)
    return Architecture(model_type, shape, places, settings)


def _language_model(shape: ModelConfig, vocab_size: int) -> Architecture:
    _require(shape, output=["tied"], embedding_norm=[False])
    changes = {"scale_embeddings": False, "d_ff": shape.for_decoder.d_ff, "decoder_d_ff": None}
    shape = shape.model_copy(update=changes)
    settings: dict[str, Any] = {"activation_function": _ACTIVATIONS[shape.activation]}
    if shape.norm == "post":
        _require_usual_epsilon(shape)
        settings |= {
            "hidden_size": shape.d_model,
            "ffn_dim": shape.d_ff,
            "num_hidden_layers": shape.decoder_layers,
            "num_attention_heads": shape.heads,
            "max_position_embeddings": shape.max_length,
            "do_layer_norm_before": False,
            "dropout": shape.dropout,
        }
        return Architecture("opt", shape, bart_layers.weight_map(shape, vocab_size), settings)
    settings |= {
        "n_embd": shape.d_model,
        "n_inner": shape.d_ff,
        "n_layer": shape.decoder_layers,
        "n_head": shape.heads,
        "n_positions": shape.max_length,
        "layer_norm_epsilon": shape.norm_epsilon,
        "embd_pdrop": shape.dropout,
        "resid_pdrop": shape.dropout,
        "attn_pdrop": 0.0,
    }
    return Architecture("gpt2", shape, gpt2.weight_map(shape, vocab_size), settings, "transformer.")


def _t5(own: ModelConfig, vocab_size: int) -> Architecture:
    _require(own, output=["tied", "untied"], embedding_norm=[False])
    # One setting of config.json both ties the output layer and scales the logits.
    is_tied = own.output == "tied" and own.scale_embeddings
    width, decoder = max(own.key_width, own.value_width), own.for_decoder
    changes = {
        "heads": max(own.heads, decoder.heads),
        "d_ff": max(own.d_ff, decoder.d_ff),
        **dict.fromkeys(("decoder_heads", "decoder_d_ff")),
        **dict.fromkeys(("d_k", "d_v"), width),
        "attention": "dot_product",
        "scale_embeddings": is_tied,
        "output": "tied" if is_tied else "untied",
    }
    shape = own.model_copy(update=changes)
    if shape.gated:  # T5's `gated-gelu` means the approximation.
        _require(own, activation=["relu", "swish", "gelu_tanh"])
    activation = _ACTIVATIONS[shape.activation]
    feed_forward = f"gated-{activation.removesuffix('_new')}" if shape.gated else activation
    settings = {
        "d_model": shape.d_model,
        "d_kv": width,
        "d_ff": shape.d_ff,
        "num_layers": shape.encoder_layers,
        "num_decoder_layers": shape.decoder_layers,
        "num_heads": shape.heads,
        "relative_attention_num_buckets": shape.relative_buckets,
        "relative_attention_max_distance": shape.relative_distance,
        "layer_norm_epsilon": shape.norm_epsilon,
        "feed_forward_proj": feed_forward,
        "dropout_rate": shape.dropout,
        "tie_word_embeddings": is_tied,
        "scale_decoder_outputs": is_tied,
    }
    return Architecture("t5", shape, t5.weight_map(shape, vocab_size), settings, prefix="")


def _require_usual_epsilon(shape: ModelConfig) -> None:
    if shape.norm_epsilon > _MOST_EPSILON:
        raise _refusal(f"norm_epsilon={shape.norm_epsilon}")
