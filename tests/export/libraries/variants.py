"""Small models with random weights, of every kind that the other libraries can take."""

import dataclasses
import functools

import numpy as np

from t2t_keras import load_config
from t2t_keras.config import TokenizerConfig
from t2t_keras.data.vocabulary import learn_exact_tokenizer, learn_tokenizer
from t2t_keras.files.arrays import write_arrays
from t2t_keras.models.directory import ModelDirectory, Trained, build_model
from t2t_keras.models.weights import named_weights, values_of
from t2t_keras.text.directions import Direction, Language, Languages
from tests.support import PAIRS, SMALL, VERSE, randomized

STUDENT = {"decoder_heads": 2, "decoder_d_ff": 12}
T5 = {"norm_kind": "rms", "positions": "relative", "attention": "dot_product", "d_k": 6, "d_v": 6}
T5 |= {"encoder_layers": 2, "decoder_layers": 1}
GENERATOR = {"encoder_layers": 0, "positions": "learned", "scale_embeddings": False}
# Each variant's architecture in `transformers`, and its settings.
VARIANTS = {
    "pre-norm": ("blenderbot", {}),
    "post-norm": ("marian", {"norm": "post", "output": "tied_with_bias"}),
    "student": ("blenderbot", {**STUDENT, "activation": "gelu_tanh"}),
    "narrow keys": ("marian", {**STUDENT, "norm": "post", "d_k": 2, "activation": "swish"}),
    "unscaled": ("blenderbot", {"attention": "dot_product", "positions": "learned"}),
    "embedding norm": ("bart", {"norm": "post", "embedding_norm": True, "activation": "gelu"}),
    "T5's student": ("t5", {**T5, **STUDENT}),
    "untied T5": ("t5", {**T5, "gated": True, "activation": "gelu_tanh", "output": "untied"}),
    "unscaled T5": ("t5", {**T5, "scale_embeddings": False}),
    "lm_tiny": ("gpt2", GENERATOR),
    "gpt": ("opt", {**GENERATOR, "norm": "post", "activation": "gelu_tanh"}),
    "scaled generator": ("opt", {"encoder_layers": 0, "norm": "post"}),
}


@functools.cache
def tokenizer(algorithm="bpe", is_exact=False):
    lines = [line for pair in PAIRS[:300] for line in pair] + [VERSE] * 5 * is_exact
    config = TokenizerConfig(vocab_size=420, algorithm=algorithm)
    return (learn_exact_tokenizer if is_exact else learn_tokenizer)(lines, config)


def multilingual():
    """Returns a tokenizer with the tags that training adds for German and French."""
    size = (own := tokenizer()).vocab_size
    targets = Language("de", (size,)), Language("fr", (size + 1,))
    directions = Direction("en", "de"), Direction("en", "fr")
    return dataclasses.replace(
        own,
        vocab_size=size + 2,
        banned_ids=(*own.banned_ids, size, size + 1),
        languages=Languages((Language("en"),), targets, directions),
    )


def write(path, settings, own=None, has_biases=None):
    """Writes a model directory with these settings of `model`, and returns the model."""
    settings = {"decoder_layers": 2, **settings}
    config = load_config("demo", SMALL | {f"model.{key}": x for key, x in settings.items()})
    own = own or tokenizer(is_exact=config.model.is_language_model)
    model, directory = randomized(build_model(config, own)), ModelDirectory(path)
    for name, weight in named_weights(model).items():
        if name.endswith("/bias") and config.model.is_t5 and not has_biases:
            weight.assign(np.zeros(weight.shape))
        elif name.endswith("gamma"):  # Small gains would leave too little of the source.
            weight.assign(weight + 1)
    directory.write_config(config)
    directory.write_tokenizer(own)
    write_arrays(directory / "weights.npz", values_of(named_weights(model)))
    return Trained(config, own, model)
