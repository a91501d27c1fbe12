"""The equations of "Attention Is All You Need" in NumPy, for one unpadded sentence at a time.

`w` maps each weight's stored name to its value, and `at` is the name of the part being computed.
"""

import numpy as np


def weights_of(layer):
    return {w.path.partition("/")[2]: w.numpy().astype(np.float64) for w in layer.weights}


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def multi_head(w, at, x, memory, masked=False):
    out = w[at + "attention_output/bias"]
    for h in range(w[at + "query/kernel"].shape[1]):
        q, k, v = (
            source @ w[f"{at}{name}/kernel"][:, h] + w[f"{at}{name}/bias"][h]
            for name, source in (("query", x), ("key", memory), ("value", memory))
        )
        scores = q @ k.T / np.sqrt(k.shape[1])
        if masked:
            scores[np.triu_indices(len(x), 1)] = -np.inf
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


def block(w, at, x, norm, memory=None):
    """A decoder's block if it has a `memory`."""
    sublayers = {
        "self_attention/": lambda at, x: multi_head(w, at, x, x, masked=memory is not None),
        "cross_attention/": lambda at, x: multi_head(w, at, x, memory),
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


def transformer(w, config, source, target):
    table = w["embedding/table"]

    def stack(at, layers, ids, memory=None):
        x = table[ids] * np.sqrt(config.d_model) + sinusoids(len(ids), config.d_model)
        for n in range(layers):
            x = block(w, f"{at}block_{n}/", x, config.norm, memory)
        return layer_norm(w, at, x) if config.norm == "pre" else x

    memory = stack("encoder/", config.encoder_layers, source)
    return stack("decoder/", config.decoder_layers, target, memory) @ table.T
