"""Chinese to English on Tatoeba: python -m benchmarks.chinese FOLDER

Tatoeba gives many sentences several translations. Pairs that share a sentence on either side,
however indirectly, stay together, so that the test set shares none with the training set.
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path

import t2t_keras
from benchmarks.race import corpora
from t2t_keras.data.corpus import Pair, read_pairs
from t2t_keras.text.sentences import normalize

EXAMPLE = "我爱喝可乐"
EPOCHS = 8


def split(pairs: Sequence[Pair], sizes: Sequence[int]) -> list[list[Pair]]:
    """Parts of at least `sizes` pairs, and then the rest. No two parts share a sentence."""
    leader: dict[str, str] = {}

    def leader_of(sentence: str) -> str:
        while leader.setdefault(sentence, sentence) != sentence:
            sentence = leader[sentence]
        return sentence

    for source, target in pairs:
        leader[leader_of(source)] = leader_of(target)
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(leader_of(pair[0]), []).append(pair)
    parts: list[list[Pair]] = [[] for _ in range(len(sizes) + 1)]
    for group in random.Random(1).sample(list(groups.values()), len(groups)):
        short = (part for part, size in zip(parts, sizes, strict=False) if len(part) < size)
        next(short, parts[-1]).extend(group)
    return parts


def parts() -> list[list[Pair]]:
    """The test, validation and training pairs."""
    corpus = t2t_keras.Corpus(path=corpora() / "tatoeba/cmn.txt", source_column=2, target_column=1)
    pairs = [(normalize(zh), normalize(en)) for zh, en in read_pairs(corpus) if zh and en]
    return split(pairs, [1000, 500])


def main(folder: Path) -> None:
    test, valid, train = parts()
    shared = {text for pair in test for text in pair} & {text for pair in train for text in pair}
    print(f"{len(train):,} training and {len(test):,} test pairs share {len(shared)} sentences")
    t2t_keras.train(
        "tiny",
        folder / "model",
        train,
        valid,
        epochs=EPOCHS,
        overrides={"training.augmentation": 0},
    )
    translator = t2t_keras.load(folder / "model", precision="float32")
    print(t2t_keras.evaluate(translator, test))
    seen = "is" if any(EXAMPLE in source for source, _ in train) else "is not"
    print(f"{EXAMPLE} ({seen} in the training set): {translator.translate([EXAMPLE])[0]}")
    t2t_keras.attention_maps(folder / "model", EXAMPLE).save(folder / "alignment.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
