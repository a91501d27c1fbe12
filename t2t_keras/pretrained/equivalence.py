"""Converts weights between two configs that compute the same function, and back.

Another library may lack a setting whose effect its weights can have instead. For example, a table
of learned positions can hold the sinusoids, and a head whose weights are zeros adds nothing.
"""

import math
from typing import Any

import numpy as np

from t2t_keras.config import ModelConfig
from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays
from t2t_keras.layers.positions import positions_of

_READS_HEADS = ("query", "key", "value")
_READS_RESIDUAL = (*_READS_HEADS, "inner", "gate")


def converted(weights: Arrays, own: ModelConfig, other: ModelConfig) -> Arrays:
    """Returns weights for the config `other` that compute what `weights` do under `own`."""
    order, result = _channel_order(own, other), {}
    for name, x in (weights | _fixed_weights(weights, own, other)).items():
        x = _reordered(name, x, order) * np.float32(_factor(name, own, other))
        sizes = zip(_shape_under(other, name, x), x.shape, strict=True)
        result[name] = np.pad(x, [(0, new - old) for new, old in sizes])
    return result


def restored(
    weights: Arrays, own: ModelConfig, other: ModelConfig, origin: str
) -> tuple[ModelConfig, Arrays]:
    """Undoes `converted`. If a weight that `own` fixes has been trained since, it is kept."""
    order = _channel_order(own, other)
    order, result = None if order is None else np.argsort(order), {}
    for name, x in weights.items():
        kept = x[tuple(map(slice, _shape_under(own, name, x)))]
        if np.count_nonzero(kept) < np.count_nonzero(x):
            raise UserError(
                f"{origin}: {name} uses heads or units that the exported model did not have; "
                "import the export as t2t-export wrote it"
            )
        result[name] = _reordered(name, kept, order) / np.float32(_factor(name, own, other))

    needing: dict[str, dict[str, Any]] = {
        "table": {"positions": "learned", "max_length": other.max_length},
        "output_bias": {"output": "tied_with_bias"},
        "output_table": {"output": "untied"},
    }
    changed = own
    for name, fixed in _fixed_weights(result, own, other).items():
        if not np.allclose(result[name], fixed, rtol=0, atol=1e-4 * ("/positions/" in name)):
            changed = changed.model_copy(update=needing[name.rpartition("/")[2]])
    unneeded = _fixed_weights(result, changed, other)
    return changed, {name: x for name, x in result.items() if name not in unneeded}


def _fixed_weights(weights: Arrays, own: ModelConfig, other: ModelConfig) -> Arrays:
    """Returns the weights that only `other` has."""
    fixed, table = {}, weights["embedding/table"]
    if other.positions == "learned" != own.positions:
        sinusoids = np.asarray(positions_of(own, masked=False)(np.arange(other.max_length)))
        stacks = ["decoder"] if own.is_language_model else ["encoder", "decoder"]
        fixed = {f"{stack}/positions/table": sinusoids for stack in stacks}
    if other.output == "tied_with_bias" != own.output:
        fixed["embedding/output_bias"] = np.zeros(len(table), "float32")
    if other.output == "untied" != own.output:
        fixed["embedding/output_table"] = table
    return fixed


def _channel_order(own: ModelConfig, other: ModelConfig) -> Any:
    """Returns the order of the model's channels that turns interleaved sinusoids into halves."""
    if (own.positions, other.positions) != ("sinusoids", "sinusoid_halves"):
        return None
    return np.r_[0 : own.d_model : 2, 1 : own.d_model : 2]


def _reordered(name: str, x: Any, order: Any) -> Any:
    part, kind = name.split("/")[-2:]
    if order is None or kind == "output_bias":
        return x
    if part in _READS_RESIDUAL:
        return x[order] if kind == "kernel" else x
    return x[..., order]


def _factor(name: str, own: ModelConfig, other: ModelConfig) -> float:
    """Returns the factor that makes up for scaling that only one of the configs does."""
    if "/query/" in name:
        return _score_scale(own) / _score_scale(other)
    if own.scale_embeddings == other.scale_embeddings:
        return 1
    last_block = f"block_{own.decoder_layers - 1}/around_feed_forward/"
    last_norm = f"decoder/{last_block if own.norm == 'post' else ''}norm/"
    if name.startswith(last_norm) and other.output != "untied":  # The logits use the table too.
        return 1 / math.sqrt(own.d_model)
    return math.sqrt(own.d_model) if name == "embedding/table" else 1


def _score_scale(config: ModelConfig) -> float:
    return 1 if config.attention == "dot_product" else 1 / math.sqrt(config.key_width)


def _shape_under(config: ModelConfig, name: str, x: Any) -> tuple[int, ...]:
    """Returns the shape of the weight `x` with the heads and the hidden units of `config`."""
    config = config.for_decoder if name.startswith("decoder/") else config
    part, kind = name.split("/")[-2:]
    hidden: tuple[int, ...] = (config.d_ff,)
    if part in (*_READS_HEADS, "attention_output"):
        hidden = config.heads, config.key_width if part in ("query", "key") else config.value_width
    if part in _READS_RESIDUAL:
        return (config.d_model, *hidden) if kind == "kernel" else hidden
    if kind == "kernel":
        return (*hidden, config.d_model)
    if part == "positions" and config.positions == "relative":
        return len(x), config.heads
    return tuple(x.shape)
