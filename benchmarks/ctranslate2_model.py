"""Writes our weights as a CTranslate2 model, so that both run the very same network."""

from pathlib import Path
from typing import Any

import numpy as np


def convert(trained: Any, folder: Path, precision: str | None = None) -> None:
    from ctranslate2.specs import TransformerSpec

    config, tokenizer, model = trained
    shape, table = config.model, model.embedding.table.numpy()
    layers = (shape.encoder_layers, shape.decoder_layers)
    spec = TransformerSpec.from_config(layers, shape.heads, pre_norm=shape.norm == "pre")
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = table
    spec.decoder.projection.weight = table
    for theirs, stack in ((spec.encoder, model.encoder), (spec.decoder, model.decoder)):
        theirs.position_encodings.encodings = stack.positions(np.arange(1024)).numpy()
        if shape.norm == "pre":
            _norm(theirs.layer_norm, stack.norm)
        for layer, block in zip(theirs.layer, stack.blocks, strict=True):
            _block(layer, block)
    side = tokenizer.source.processor
    pieces = [side.id_to_piece(number) for number in range(len(side))]
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.layer_norm_epsilon = 1e-6
    spec.validate()
    spec.optimize(precision)
    folder.mkdir(parents=True)
    spec.save(str(folder))


def _block(layer: Any, block: Any) -> None:
    own = block.self_attention
    _linear(layer.self_attention.linear[0], own.query_dense, own.key_dense, own.value_dense)
    _linear(layer.self_attention.linear[1], own.output_dense)
    _norm(layer.self_attention.layer_norm, block.around_self_attention.norm)
    if cross := getattr(block, "cross_attention", None):
        _linear(layer.attention.linear[0], cross.query_dense)
        _linear(layer.attention.linear[1], cross.key_dense, cross.value_dense)
        _linear(layer.attention.linear[2], cross.output_dense)
        _norm(layer.attention.layer_norm, block.around_cross_attention.norm)
    _linear(layer.ffn.linear_0, block.feed_forward.inner)
    _linear(layer.ffn.linear_1, block.feed_forward.outer)
    _norm(layer.ffn.layer_norm, block.around_feed_forward.norm)


def _linear(theirs: Any, *dense: Any) -> None:
    biases = [layer.bias.numpy().ravel() for layer in dense]
    kernels = [layer.kernel.numpy().reshape(-1, len(biases[0])).T for layer in dense]
    theirs.weight, theirs.bias = (
        np.ascontiguousarray(np.concatenate(kernels)),
        np.concatenate(biases),
    )


def _norm(theirs: Any, norm: Any) -> None:
    theirs.gamma, theirs.beta = norm.gamma.numpy(), norm.beta.numpy()
