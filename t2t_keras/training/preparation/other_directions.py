"""Replays the directions of a multilingual model that fine-tuning has no corpus for.

Without them, the model would soon write the new target language whichever one it was asked for.
"""

import random
from collections.abc import Collection

from t2t_keras.console import log
from t2t_keras.data.corpus import DirectedCorpus, Pair
from t2t_keras.data.store import Store
from t2t_keras.files.formats import DATA, FINGERPRINT
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs

_FEWEST_PAIRS, _MOST_VALID_PAIRS = 200, 200  # For each direction.


def other_directions(
    origin: ModelDirectory, given: Collection[Direction], size: int, seed: int
) -> tuple[list[DirectedCorpus], list[DirectedCorpus]]:
    """Returns training and validation pairs from `origin`'s data, for directions not `given`.

    Together, the training corpora have about `size` pairs.
    """
    tokenizer = origin.read_tokenizer()
    languages = tokenizer.languages
    if not languages.targets[1:]:
        return [], []
    stored: dict[Direction, list[range]] = {}
    train = []
    if origin.has(FINGERPRINT):
        with Store(origin / DATA) as store:
            for direction, indices in zip(store.directions, store.corpora, strict=False):
                if direction not in given:
                    stored.setdefault(direction, []).append(indices)
            count, draw = max(_FEWEST_PAIRS, size // max(1, len(stored))), random.Random(seed)
            for direction, ranges in stored.items():
                share = min(1, count / sum(map(len, ranges)))
                rows = [n for x in ranges for n in draw.sample(x, round(share * len(x)))]
                pairs = [_decoded(store, row, tokenizer, direction) for row in rows]
                train.append(DirectedCorpus(pairs, direction))
    if lost := languages.target_names.keys() - {each.target for each in (*given, *stored)}:
        log.warning(
            f"there are no pairs into {', '.join(sorted(lost)):.80}, so fine-tuning may make "
            f"{origin.path} forget them; list a corpus for each language that you will ask for"
        )
    if not stored:
        return [], []
    log.info(f"Replaying {', '.join(map(str, stored))} from the data of {origin.path}")
    valid: dict[Direction, list[Pair]] = {direction: [] for direction in stored}
    for source, target in read_valid_pairs(origin):
        direction, text = languages.direction_of(source, UNSPECIFIED)
        valid.get(direction, []).append((text, target))
    return train, [DirectedCorpus(x[:_MOST_VALID_PAIRS], way) for way, x in valid.items()]


def _decoded(store: Store, row: int, tokenizer: Tokenizer, direction: Direction) -> Pair:
    source, target = (ids.tolist() for ids in store[row])
    start = len(tokenizer.prefix_for(direction))
    return tokenizer.source.decode(source[start:]), tokenizer.target.decode(target)
