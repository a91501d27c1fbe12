"""GPT-2 against transformers and CTranslate2: python -m benchmarks.gpt2 FOLDER [NAME]

The race is 100 greedy tokens after one prompt, from text to text. The peer runs with one thread and
with all, and the faster counts. Our default is int8, and the perplexities show what that costs.
FOLDER keeps the models.
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import t2t_keras
from benchmarks.race import race
from benchmarks.versus import Row, lines
from t2t_keras.backends.process import cores
from t2t_keras.backends.startup import import_tensorflow
from t2t_keras.text.tokenizer import Tokenizer

NAME, PROMPT, TOKENS = "openai-community/gpt2", "The Transformer is a model that", 100


def compare(folder: Path, name: str) -> None:
    import transformers

    import_tensorflow()
    from t2t_keras.models.directory import ModelDirectory

    _, own, model = ModelDirectory(folder / "ours").load()
    texts = [text for x in ("en", "de") for text in lines("newstest2014/newstest2014", x)]
    ids = transformers.AutoTokenizer.from_pretrained(name)(texts, return_tensors=None)["input_ids"]
    print(f"{sum(map(list.__eq__, own.target.encode(texts), ids)):,} of {len(ids):,} have its ids")
    import torch

    theirs = transformers.AutoModelForCausalLM.from_pretrained(name)
    rows = [np.array([row]) for row in ids[:3003:150]]
    single = [theirs(torch.tensor(x)).logits.detach().numpy() for x in rows]
    double = [theirs.double()(torch.tensor(x)).logits.detach().numpy() for x in rows]
    found = [model(x).numpy() for x in rows]
    for what, pair in {
        "ours and theirs": (found, single),
        "ours and theirs in float64": (found, double),
        "theirs and theirs in float64": (single, double),
    }.items():
        gap = max(np.abs(one - other).max() for one, other in zip(*pair, strict=True))
        print(f"On {len(rows)} of them, the logits of {what} differ by at most {gap:.5f}")


def perplexities(folder: Path) -> None:
    text = " ".join(lines("newstest2014/newstest2014", "en")[:300])
    for precision in ("float32", "int8"):
        scores = t2t_keras.load_generator(folder / "ours", precision=precision).score(text)
        print(f"In {precision}, perplexity is {scores.perplexity:.2f} on {scores.tokens:,} tokens")


def _warmed(write: Callable[[], str]) -> Callable[[], float]:
    print(f"  {write()[:70]!r}", flush=True)
    return lambda: bool(write()) * TOKENS


def ours(folder: Path, precision: str) -> Callable[[], float]:
    generator = t2t_keras.load_generator(folder / "ours", precision=precision)
    return _warmed(lambda: generator.generate(PROMPT, max_tokens=TOKENS))


def peer(folder: Path, precision: str, threads: int) -> Callable[[], float]:
    sys.modules.update(dict.fromkeys(("torch", "transformers")))  # They would only take memory.
    import ctranslate2

    side = Tokenizer.from_files(lambda name: (folder / "ours" / name).read_bytes(), "ours").target
    model = ctranslate2.Generator(
        str(folder / "peer"), compute_type=precision, intra_threads=threads
    )
    length = {"min_length": TOKENS, "max_length": TOKENS, "include_prompt_in_result": False}

    def write() -> str:
        pieces = side.processor.id_to_piece(side.encode([PROMPT])[0])
        return side.decode(model.generate_batch([pieces], **length)[0].sequences_ids[0])

    return _warmed(write)


def prepare(folder: Path, name: str = NAME) -> None:
    if not (folder / "peer").exists():
        import ctranslate2

        t2t_keras.import_model(name, folder / "ours")
        ctranslate2.converters.TransformersConverter(name).convert(str(folder / "peer"))
    t2t_keras.load_generator(folder / "ours")  # So that its conversion is cached.


def row(folder: Path, own: str, peers_precision: str) -> Row:
    """Races our precision `own` against the peer's faster number of threads."""
    peers = {
        f"CTranslate2 {peers_precision}, {threads} thread(s)": functools.partial(
            peer, folder, peers_precision, threads
        )
        for threads in {1, cores()}
    }
    peaks: dict[str, float] = {}
    rates = race(f"{own}: tokens a second", functools.partial(ours, folder, own), peers, 3, peaks)
    names = "t2t-keras", max(peers, key=rates.__getitem__)
    speeds = ", ".join(f"{rates[name]:.0f} tokens/s" for name in names)
    return Row(rates[names[0]] / rates[names[1]], speeds, peak_mb=[peaks[name] for name in names])


def main(folder: Path, name: str = NAME) -> None:
    prepare(folder, name)
    row(folder, "auto", "int8")
    row(folder, "float32", "float32")
    perplexities(folder)
    compare(folder, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
