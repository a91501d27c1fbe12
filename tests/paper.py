"""The equations of "Attention Is All You Need" in NumPy, for one unpadded sentence at a time.

`w` maps each weight's stored name to its value, and `at` is the name of the part being computed.
"""

import numpy as np


def weights_of(layer):
    return {w.path.partition("/")[2]: w.numpy().astype(np.float64) for w in layer.weights}


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def multi_head(w, at, x, memory, masked=False, radius=None, seen=None):
    out = w[at + "attention_output/bias"]
    for h in range(w[at + "query/kernel"].shape[1]):
        q, k, v = (
            source @ w[f"{at}{name}/kernel"][:, h] + w[f"{at}{name}/bias"][h]
            for name, source in (("query", x), ("key", memory), ("value", memory))
        )
        scores = q @ k.T / np.sqrt(k.shape[1])
        if at + "v" in w:
            scores = np.tanh(q[:, None] + k[None]) @ w[at + "v"][h]
        if radius:
            scores[abs(np.subtract.outer(range(len(x)), range(len(x)))) > radius] = -np.inf
        if masked:
            scores[np.triu_indices(len(x), 1)] = -np.inf
        if seen is not None:
            seen.setdefault(at, []).append(softmax(scores))
        out = out + softmax(scores) @ v @ w[at + "attention_output/kernel"][h]
    return out


def ffn(w, at, x):
    hidden = np.maximum(0, x @ w[at + "inner/kernel"] + w[at + "inner/bias"])
    return hidden @ w[at + "outer/kernel"] + w[at + "outer/bias"]


def layer_norm(w, at, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
    return standard * w[at + "norm/gamma"] + w[at + "norm/beta"]


def sinusoids(length, d_model):
    table = np.zeros((length, d_model))
    for pos, dimension in np.ndindex(table.shape):
        wave = np.cos if dimension % 2 else np.sin
        table[pos, dimension] = wave(pos / 10000 ** (2 * (dimension // 2) / d_model))
    return table


def block(w, at, x, norm, memory=None, masked=False, radius=None, seen=None):
    """A decoder's block if it has a `memory`. `seen` collects attention's weights."""
    masked = masked or memory is not None
    sublayers = {
        "self_attention/": lambda at, x: multi_head(w, at, x, x, masked, radius, seen),
        "cross_attention/": lambda at, x: multi_head(w, at, x, memory, seen=seen),
        "feed_forward/": lambda at, x: ffn(w, at, x),
    }
    if memory is None:
        del sublayers["cross_attention/"]
    for name, sublayer in sublayers.items():
        if norm == "post":
            x = layer_norm(w, f"{at}around_{name}", x + sublayer(at + name, x))
        else:
            x = x + sublayer(at + name, layer_norm(w, f"{at}around_{name}", x))
    return x


def stack(w, at, config, ids, memory=None, seen=None):
    x = w["embedding/table"][ids] * (np.sqrt(config.d_model) if config.scale_embeddings else 1)
    x = x + w.get(at + "positions/table", sinusoids(len(ids), config.d_model))[: len(ids)]
    masked, radius = at == "decoder/", config.attention_radius
    for n in range(config.decoder_layers if masked else config.encoder_layers):
        x = block(w, f"{at}block_{n}/", x, config.norm, memory, masked, radius, seen)
    return layer_norm(w, at, x) if config.norm == "pre" else x


def transformer(w, config, source, target, seen=None):
    memory = stack(w, "encoder/", config, source, seen=seen)
    return stack(w, "decoder/", config, target, memory, seen) @ w["embedding/table"].T


def language_model(w, config, ids, seen=None):
    return stack(w, "decoder/", config, ids, seen=seen) @ w["embedding/table"].T
