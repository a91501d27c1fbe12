"""One model for six directions against bilingual ones.

    python -m benchmarks.multilingual FOLDER [EPOCHS]

It trains what FOLDER lacks, on Multi30k and one thread, without augmentation. Each bilingual model
sees its pairs as often as the multilingual model does.
"""

import os
import sys
from pathlib import Path

import t2t_keras
from t2t_keras.data.corpus import read_pairs
from t2t_keras.text.detection import detect
from t2t_keras.translation.evaluation import score

LANGUAGES = "en", "de", "fr", "cs"
DIRECTIONS = [way for other in LANGUAGES[1:] for way in (("en", other), (other, "en"))]
COMPARED = ("en", "de"), ("cs", "en")
# A bilingual run is a sixth as long, so it gets smaller batches, and tiny's vocabulary.
BILINGUAL = {"tokenizer.vocab_size": 6000, "training.batch_tokens": 2048}


def corpus(split: str, source: str, target: str) -> t2t_keras.Corpus:
    files = (Path(os.environ["T2T_DATA"], "multi30k", f"{split}.{x}.gz") for x in (source, target))
    sides = dict(zip(("source", "target"), files, strict=True))
    return t2t_keras.Corpus(**sides, source_lang=source, target_lang=target)


def trained(folder: Path, directions, epochs, overrides=None) -> t2t_keras.Translator:
    train, valid = ([corpus(split, *way) for way in directions] for split in ("train", "val"))
    overrides = {"training.augmentation": 0, **(overrides or {})}
    t2t_keras.train(
        "multilingual", folder, train, valid, epochs=epochs, overrides=overrides, threads=1
    )
    return t2t_keras.load(folder, precision="float32")


def share_in(language: str, texts) -> float:
    found = (detect(text, LANGUAGES) for text in texts)
    return sum(bool(each) and each[0].language == language for each in found) / len(texts)


def main(folder: Path, epochs: float | None = None) -> None:
    model = trained(folder / "six", DIRECTIONS, epochs)
    bilingual = {way: trained(folder / "-".join(way), [way], epochs, BILINGUAL) for way in COMPARED}
    export = t2t_keras.load(t2t_keras.export_model(folder / "six", folder / "export"))
    print("direction  BLEU  bilingual  in the language  (references)  same in the SavedModel")
    for way in DIRECTIONS:
        test = corpus("test_2016_flickr", *way)
        sources, references = zip(*read_pairs(test), strict=True)
        ours, exported = (x.translate(sources, target_lang=way[1]) for x in (model, export))
        other = f"{t2t_keras.evaluate(bilingual[way], test).bleu:.2f}" if way in bilingual else ""
        print(
            f"{'→'.join(way):9} {score(ours, references).bleu:5.2f}  {other:>9}  "
            f"{share_in(way[1], ours):15.1%}  {share_in(way[1], references):12.1%}  "
            f"{sum(map(str.__eq__, ours, exported))} of {len(ours)}",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(float, sys.argv[2:]))
