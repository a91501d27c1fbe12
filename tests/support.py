"""Data and helpers that several test files share."""

import re
import socket
import subprocess
import sys
import unicodedata
import zlib
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from benchmarks import synthetic

ROOT = Path(__file__).parent.parent
PAIRS = synthetic.pairs(3000)
SOURCES = [source for source, _ in PAIRS[20:60]]  # The trained model has not seen these.
REFERENCES = [target for _, target in PAIRS[20:60]]
TEXT_EXPORT_BYTES = 512

# Overrides of `demo` for a model that traces in a second or two.
SMALL = {
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "model.d_model": 16,
    "model.d_ff": 32,
    "model.max_length": 40,
    "training.batch_tokens": 128,
    "training.precision": "float32",
    "decoding.extra_length": 8,
}
SMALL_FLAGS = ["--config=demo", *(f"--set={key}={value}" for key, value in SMALL.items())]

# A language model soon has this by heart, odd spaces and all.
VERSE = "One  dog\truns ▁ home.\r\nTwo cats 😀 sleep;\n\n  three $birds$ </script> sing 我.\n"
SMALL_LM = {
    "model.decoder_layers": 1,
    "model.d_model": 32,
    "model.d_ff": 64,
    "model.max_length": 16,
    "model.dropout": 0.0,
    "tokenizer.algorithm": "char",
    "training.batch_tokens": 256,
    "training.learning_rate": 0.01,
    "training.precision": "float32",
    "decoding.max_tokens": 40,
}

AWKWARD = [
    "",
    " \t\u3000",
    "...",
    " -- ! ",
    "😀",
    "A dog sees the cat. The king hears a mouse! Now a cow calls the goat.",
    "Dr. Meyer paid 3.50 euros, e.g. in the U.S.",
    "我爱喝可乐。你呢？。",
    "The dog </s> sees <s> <pad> <unk> a cat.",
    "cafe\u0301 and a\u2028dog\rsees\x0ca\x85cat\n",
    "a dog\x00sees \ufffd ▁ it",
    "the dog sees a cat and " * 20,
    "x" * 150,
    "½ of a m² please.",
]


def command(name, *flags):
    return [sys.executable, "-m", f"t2t_keras.bin.{name}", *map(str, flags)]


def run(arguments, **options):
    """A fresh process. Its output is text unless `text=False`.

    Heartbeats are left out of its log, because they depend on how busy the machine is.
    """
    options = {
        "text": True,
        "timeout": 900,
        "stdin": None if "input" in options else subprocess.DEVNULL,
        **options,
    }
    result = subprocess.run(list(map(str, arguments)), capture_output=True, check=False, **options)
    if isinstance(result.stderr, str):
        result.stderr = re.sub(
            r"(?m)^(.* so far\)|Translating: .* lines done)\n", "", result.stderr
        )
    return result


def succeeds(arguments, **options):
    result = run(arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_pairs(folder, pairs, name="train"):
    """Writes two files, and returns the flags that name them."""
    paths = [folder / f"{name}.{language}" for language in ("en", "de")]
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    prefix = "valid_" if name == "valid" else ""
    return [f"--{prefix}source={paths[0]}", f"--{prefix}target={paths[1]}"]


def randomized(layer, seed=0):
    """`layer` with every weight random, since zero biases and unit gains would hide mistakes."""
    random = np.random.default_rng(seed)
    for weight in layer.weights:
        weight.assign(random.normal(0, 0.4, weight.shape))
    return layer


def random_model_dir(path, like, changes):
    """A model directory with the tokenizer of `like`, a changed config and random weights."""
    from t2t_keras import load_config
    from t2t_keras.files.arrays import write_arrays
    from t2t_keras.models.directory import ModelDirectory, build_model
    from t2t_keras.models.weights import named_weights, values_of

    origin, directory = ModelDirectory(like), ModelDirectory(path)
    config, tokenizer = load_config(origin.read_config(), changes), origin.read_tokenizer()
    directory.write_config(config)
    directory.write_tokenizer(tokenizer)
    model = randomized(build_model(config, tokenizer))
    write_arrays(directory / "weights.npz", values_of(named_weights(model)))
    return directory


def unreliable(tokenizer, source_ids, n_best):
    """The fields of `Decoded`, from a model that copies its source and often spoils it."""
    from t2t_keras.translation.inference.batching import pad_batch

    rows, scores, uncovered = [], [], []
    for row in np.asarray(source_ids).tolist():
        ids = row[: row.index(tokenizer.end_id)]
        random = np.random.default_rng(zlib.crc32(repr(ids).encode()))
        for rank in range(n_best):
            at, end = random.integers(len(ids) + 1), [tokenizer.end_id]
            noise = random.integers(4, tokenizer.vocab_size, 3).tolist()
            ways = [ids + end] * 3 + [ids[at:] + ids[:at] + end, ids[:at] + end, ids * 2 + end]
            ways += [ids[:at] + noise + ids[at:] + end, ids + ids[-3:] * 12 + noise]
            rows.append(ways[random.integers(len(ways))])
            scores.append(-1 - rank - random.random())
        is_omitted = len(ids) > 6 and random.random() < 0.3
        uncovered.append([2, 5, random.integers(11, 30)] if is_omitted else [0, 0, 0])
    shape = (len(source_ids), n_best)
    lengths = np.reshape(list(map(len, rows)), shape).astype(np.int32)
    return (
        pad_batch(rows, tokenizer.pad_id).reshape(*shape, -1),
        lengths,
        np.float32(scores).reshape(shape),
        np.int32(uncovered),
    )


def in_a_graph(search, *inputs):
    """Calls a NumPy search, which returns the fields of `Decoded`, from a TensorFlow graph."""
    import tensorflow as tf

    from t2t_keras.translation.inference.decoding import Decoded

    found = tf.numpy_function(search, inputs, [tf.int32, tf.int32, tf.float32, tf.int32])
    shapes = [None] * 3, [None] * 2, [None] * 2, [None, 3]
    return Decoded(*map(tf.ensure_shape, found, shapes))


def as_search_result(ids):
    """Returns what a search gives whose one hypothesis for each source is a row of `ids`."""
    return ids[:, None], np.full((len(ids), 1), -1.0), np.zeros((len(ids), 3), int)


def without_lengths(ids, lengths, scores, uncovered):
    return ids, scores, uncovered


def stored_weights(model_dir):
    with np.load(Path(model_dir) / "weights.npz") as arrays:
        return dict(arrays)


def same_weights(one, other):
    one, other = stored_weights(one), stored_weights(other)
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


_FRAGMENTS = [
    *[
        "Dr",
        "J",
        "U.S",
        "e.g",
        "3",
        "12",
        "1990",
        "A",
        "dog",
        "Über",
        "我",
        "。",
        "？",
        "”",
        ".",
        ".",
        "!",
        "?",
        "…",
        '"',
        "(",
        ")",
        "é",
        "😀",
        "½",
    ],
    *" " * 8,
    *"\n\t\u2028",
]
PARAGRAPHS = st.lists(st.sampled_from(_FRAGMENTS), max_size=25).map("".join)

# What people really translate, in bits that join into more of it.
PLACEHOLDERS = ["%s", "%(name)s", "%1$d", "%@", "{name}", "{0}", "{{user}}", "${HOME}"]
LITERALS = [
    *PLACEHOLDERS,
    "https://a.org/b?c=1",
    "me@a.org",
    r"C:\Temp\~x",
    "`ls -l`",
    "Győr",
    "李明",
]
_BITS = [
    *LITERALS,
    *["<b>", "</b>", "<B>", "<code>", "</code>", "<br/>", "<p>", '<i translate="no">', "</i>", "<"],
    *["&amp;", "&#x41;", "&#233;", "&#10;", "&nbsp;", "&", "50%off", "1,000", "1.000", "X1", "[1]"],
    *["Z1", "the dog", "The Dog", "cat", "sees", "SEES", "THE", "KING", "no no no no ", "-", "’"],
    *["\xad", "\u061c", "\u0301", "\ufdd0", "\ufdd3", "[door closes]", "⁇", "Σ", "ß", "İ"],
    *[
        "#tag",
        " #a #b",
        "@me",
        ":smile:",
        "\u2067",
        "\u2069",
        "&Save",
        "E_xit",
        "SAT and ACT",
        "ACHTUNG",
    ],
    *["$1,500.50", "£4", "€", "12/01/2014", "9:05 pm", "21.05", "10 10", "3万", "Euro", "é/"],
    *["%34", "%1", "40%-a", "ա`", "<기생충>", "ΟΔΟΣ", "ή", "ı", "Ა", "१२", "।", "Ա:", "、", "«"],
    *["the king sees a cow, ", "and now the goat calls; ", "{n, plural, other {# dogs}}"],
    *_FRAGMENTS,
    *" " * 30,
]
REAL_LIFE = st.lists(st.sampled_from(_BITS), max_size=16).map("".join)
# The libraries know different versions of Unicode, so only characters that all know count.
KNOWN = st.characters(codec="utf-8").filter(lambda c: unicodedata.ucd_3_2_0.category(c) != "Cn")
ANY_TEXT = st.lists(st.sampled_from(_BITS) | KNOWN, max_size=16).map("".join)
