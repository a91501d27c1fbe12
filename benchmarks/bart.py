"""BART against transformers, on real weights: python -m benchmarks.bart FOLDER [ARTICLES] [NAME]

It compares token ids on NTREX, and then logits and summaries of articles that are each twelve
running lines of newstest2014. Both sides use the model's own generation settings. FOLDER keeps the
model.
"""

import gc
import sys
from pathlib import Path
from typing import Any

import numpy as np

import t2t_keras
from benchmarks.race import corpora
from benchmarks.versus import lines
from t2t_keras.backends.startup import import_tensorflow
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.text.sentences import normalize

SEARCHES = {"greedy": 1, "beam 4": 4}
ARTICLE_LINES, ARTICLE_SPACING = 12, 300


def compare_ids(folder: Path, theirs: Any) -> None:
    from t2t_keras.models.directory import ModelDirectory

    ours, files = ModelDirectory(folder).read_tokenizer(), sorted((corpora() / "ntrex").iterdir())
    texts = [normalize(line) for file in files for line in read_lines(str(file))]
    rows = [ours.with_forced_token(row, [])[0] for row in ours.encode_sources(texts)]
    same = sum(map(list.__eq__, rows, theirs(texts).input_ids))
    print(f"{same:,} of {len(texts):,} lines in {len(files)} languages have the same ids")


def their_results(name: str, tokenizer: Any, articles: list[str]) -> tuple[Any, Any, Any]:
    """Returns each search's summaries, the first greedy one's ids, and the logits of those."""
    import torch
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    inputs = [tokenizer(text, return_tensors="pt") for text in articles]
    with torch.no_grad():
        ids = {k: [model.generate(**x, num_beams=n) for x in inputs] for k, n in SEARCHES.items()}
        logits = model(**inputs[0], decoder_input_ids=ids["greedy"][0]).logits.numpy()
    texts = {
        search: [tokenizer.decode(row[0], skip_special_tokens=True) for row in rows]
        for search, rows in ids.items()
    }
    return texts, ids["greedy"][0].numpy(), logits


def main(folder: str, count: str = "4", name: str = "facebook/bart-large-cnn") -> None:
    import transformers

    import_tensorflow()
    from t2t_keras.models.directory import ModelDirectory

    if not Path(folder, "weights.npz").exists():
        t2t_keras.import_model(name, folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    compare_ids(Path(folder), tokenizer)
    news = lines("newstest2014/newstest2014", "en")
    starts = range(0, int(count) * ARTICLE_SPACING, ARTICLE_SPACING)
    articles = [normalize(" ".join(news[n : n + ARTICLE_LINES])) for n in starts]
    expected, target, logits = their_results(name, tokenizer, articles)
    gc.collect()

    source = np.array([tokenizer(articles[0]).input_ids])
    inputs = {"source_ids": source, "source_mask": source >= 0, "target_ids": target}
    gap = np.abs(ModelDirectory(folder).load().model(inputs).numpy() - logits).max()
    print(f"Over {target.size} positions, the logits differ by at most {gap:.1e}")
    gc.collect()
    translator = t2t_keras.load(folder)
    for search, beam_size in SEARCHES.items():
        found = translator.translate(articles, beam_size=beam_size)
        pairs = list(zip(found, map(normalize, expected[search]), strict=True))
        print(f"{search}: {sum(x == y for x, y in pairs)} of {len(pairs)} summaries are the same")
        for ours, theirs in (pair for pair in pairs if pair[0] != pair[1]):
            print(f"  ours:   {ours}\n  theirs: {theirs}")


if __name__ == "__main__":
    main(*sys.argv[1:])
