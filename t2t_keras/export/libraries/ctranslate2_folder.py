"""Exports a model through CTranslate2's own model specification."""

from collections.abc import Callable
from typing import Any

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.errors import extra_needed
from t2t_keras.export.libraries.new_folder import new_folder, write_json
from t2t_keras.export.libraries.search_settings import ctranslate2_options
from t2t_keras.export.libraries.tokenizer_files import tokenizer_json
from t2t_keras.export.libraries.tokens import Tokens
from t2t_keras.files.arrays import Arrays
from t2t_keras.models.directory import Trained
from t2t_keras.models.weights import named_weights, values_of
from t2t_keras.pretrained.architectures import require_usual_layers, with_position_table
from t2t_keras.pretrained.equivalence import converted
from t2t_keras.text.subwords.byte_pairs import BytePairModel

_ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu_tanh": "GELUTanh", "swish": "SWISH"}
_BANNED = -1e4  # As an output bias, this bans a token whatever the options. It fits in float16.


def export_ctranslate2(trained: Trained, output: str, precision: str) -> str:
    """Writes the model, its subword model and the settings to call it with, into `output`."""
    config, tokenizer, _ = trained
    require_usual_layers(config.model, "CTranslate2")
    tokens = Tokens(tokenizer)
    spec = _specification(trained, tokens)
    spec.validate()
    spec.optimize(precision)
    settings = {
        "source_prefix": tokens.fixed_prefix and tokens.named(tokens.fixed_prefix),
        "source_prefixes": {name: tokens.named(ids) for name, ids in tokens.prefixes.items()},
        "target_prefixes": {name: tokens.named([x]) for name, x in tokens.forced_ids.items()},
    }
    if config.model.is_language_model:
        settings = {"prompt_prefix": tokens.named([tokenizer.start_id] * tokenizer.starts_prompts)}
    with new_folder(output) as folder:
        spec.save(str(folder))
        write_json(
            folder / "settings.json", {"options": ctranslate2_options(config, tokens), **settings}
        )
        if isinstance(tokenizer.source, BytePairModel):
            write_json(folder / "tokenizer.json", tokenizer_json(tokens, config.model), None)
        else:  # The source's model can join the target's pieces too.
            (folder / "tokenizer.model").write_bytes(tokenizer.source.proto)
    return output


def _specification(trained: Trained, tokens: Tokens) -> Any:
    with extra_needed("ctranslate2", "--format=ctranslate2"):
        import ctranslate2.specs as specs
    config, tokenizer, model = trained
    width = max(config.model.key_width, config.model.value_width)
    changes = {"d_k": width, "d_v": width}
    shape = with_position_table(config).model_copy(update=changes)
    weights = converted(values_of(named_weights(model)), config.model, shape)

    def stack(kind: Callable[..., Any], name: str, own: ModelConfig, **options: Any) -> Any:
        made = kind(
            getattr(own, f"{name}_layers"),
            own.heads,
            pre_norm=own.norm == "pre",
            activation=specs.Activation[_ACTIVATIONS[own.activation]],
            layernorm_embedding=own.embedding_norm,
            relative_attention_bias=own.positions == "relative",
            ffn_glu=own.gated,
            rms_norm=own.norm_kind == "rms",
            head_dim=width,
            **options,
        )
        _set_stack(made, _within(weights, name), own)
        return made

    crosses = {"with_encoder_attention": not shape.is_language_model}
    decoder = stack(specs.TransformerDecoderSpec, "decoder", shape.for_decoder, **crosses)
    decoder.embeddings.weight = table = weights["embedding/table"]
    decoder.projection.weight = weights.get("embedding/output_table", table)
    decoder.projection.bias = weights.get("embedding/output_bias", np.zeros(len(table), "float32"))
    decoder.projection.bias[list(tokenizer.banned_ids)] = _BANNED
    if shape.is_language_model:
        spec = specs.TransformerDecoderModelSpec(decoder)
        spec.register_vocabulary(tokens.names)
        spec.config.add_attribute("multi_query_attention", False)
    else:
        encoder = stack(specs.TransformerEncoderSpec, "encoder", shape)
        encoder.embeddings[0].weight = table
        spec = specs.TransformerSpec(encoder, decoder)
        spec.register_source_vocabulary(tokens.names)
        spec.register_target_vocabulary(tokens.names)
        spec.config.decoder_start_token = tokens.names[tokenizer.start_id]
        spec.config.add_source_eos = True
    # Byte-level BPE has no unknown token, and CTranslate2 would add one to the vocabulary.
    unknown = tokenizer.source.unknown_id
    marks = (
        tokenizer.start_id,
        tokenizer.end_id,
        unknown if unknown < len(table) else tokenizer.pad_id,
    )
    spec.config.bos_token, spec.config.eos_token, spec.config.unk_token = tokens.named(marks)
    spec.config.layer_norm_epsilon = shape.norm_epsilon
    return spec


def _set_stack(stack: Any, weights: Arrays, shape: ModelConfig) -> None:
    stack.scale_embeddings = shape.scale_embeddings
    if shape.positions == "learned":
        stack.position_encodings.encodings = weights["positions/table"]
    if shape.embedding_norm:
        _set_norm(stack.layernorm_embedding, weights, "embedding_norm")
    if shape.norm == "pre":
        _set_norm(stack.layer_norm, weights, "norm")
    for n, layer in enumerate(stack.layer):
        _set_block(layer, _within(weights, f"block_{n}"), shape)
        if shape.positions == "relative":
            layer.self_attention.relative_attention_bias = weights["positions/table"]
            layer.self_attention.relative_attention_max_distance = np.int32(shape.relative_distance)


def _set_block(layer: Any, weights: Arrays, shape: ModelConfig) -> None:
    attentions = [(layer.self_attention, "self_attention", [["query", "key", "value"]])]
    if "cross_attention/query/kernel" in weights:
        attentions.append((layer.attention, "cross_attention", [["query"], ["key", "value"]]))
    for attention, name, fused in attentions:
        for linear, parts in zip(attention.linear, [*fused, ["attention_output"]], strict=True):
            _set_linear(linear, _within(weights, name), *parts)
        _set_norm(attention.layer_norm, weights, f"around_{name}/norm")
        if shape.attention == "dot_product":
            attention.queries_scale = 1.0
    _set_linear(layer.ffn.linear_0, weights, "feed_forward/inner")
    _set_linear(layer.ffn.linear_1, weights, "feed_forward/outer")
    if shape.gated:
        _set_linear(layer.ffn.linear_0_noact, weights, "feed_forward/gate")
    _set_norm(layer.ffn.layer_norm, weights, "around_feed_forward/norm")


def _set_linear(linear: Any, weights: Arrays, *names: str) -> None:
    """Fuses the dense layers `names` into one matrix [outputs, inputs], and a bias unless zeros."""
    biases = [weights[f"{name}/bias"].ravel() for name in names]
    kernels = [weights[f"{name}/kernel"].reshape(-1, len(biases[0])).T for name in names]
    linear.weight = np.ascontiguousarray(np.concatenate(kernels))
    if np.any(biases):
        linear.bias = np.concatenate(biases)


def _set_norm(norm: Any, weights: Arrays, name: str) -> None:
    for part, values in _within(weights, name).items():
        setattr(norm, part, values)


def _within(weights: Arrays, layer: str) -> Arrays:
    """Returns the weights of `layer`, under the rest of their names."""
    prefix = f"{layer}/"
    return {name.removeprefix(prefix): x for name, x in weights.items() if name.startswith(prefix)}
