"""A store's augmented variants, and the epochs that draw on them."""

import collections
import dataclasses

import numpy as np
import pytest

import t2t_keras
from t2t_keras import load_config
from t2t_keras.data.corpus import DirectedCorpus
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import Direction
from t2t_keras.training.preparation import stored
from tests.support import PAIRS, SMALL

GERMAN = DirectedCorpus(PAIRS[10:110], Direction("en", "de"))
ENGLISH = DirectedCorpus([pair[::-1] for pair in PAIRS[110:170]], Direction("de", "en"))


def prepared(path, corpora, tokenizer=None, **training):
    """Returns the tokenizer, and the ids of the pairs in each of two epochs."""
    settings = {f"training.{name}": x for name, x in {"augmentation": 0.5, **training}.items()}
    config, directory = load_config("demo", {**SMALL, **settings}), ModelDirectory(path)
    inputs = stored.Inputs(corpora, [DirectedCorpus(PAIRS[:5], GERMAN.direction)], tokenizer)
    stored.prepare(directory, config, inputs, inputs.fingerprint(config))
    store, plan, _ = stored.open_prepared(directory, config, inputs)
    with store:
        batches = [plan.batch(n)[1] for n in range(2 * plan.batches_per_epoch)]
        rows = np.concatenate([getattr(each, "pairs", each) for each in batches])
        pairs = [tuple(tuple(ids.tolist()) for ids in store[row]) for row in rows]
    return directory.read_tokenizer(), pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]


@pytest.mark.parametrize("packing", [False, True])
def test_an_epoch_has_every_pair_and_fresh_variants(tmp_path, packing):
    _, plain, _ = prepared(tmp_path / "plain", [GERMAN], augmentation=0, packing=packing)
    _, first, second = prepared(tmp_path / "noisy", [GERMAN], packing=packing)
    assert len(first) == pytest.approx(150, abs=5)
    assert set(plain) <= set(first) & set(second)
    assert len(set(first) - set(second)) > 30


def test_the_seed_alone_decides_the_variants(tmp_path):
    one, again, other = (
        prepared(tmp_path / str(n), [GERMAN], seed=seed)[1] for n, seed in enumerate((1, 1, 2))
    )
    assert one == again
    assert set(one) != set(other)


@pytest.mark.parametrize("is_forced", [False, True])
def test_each_direction_keeps_its_tag_its_language_and_its_share(tmp_path, is_forced):
    tokenizer = prepared(tmp_path / "first", [GERMAN, ENGLISH], augmentation=0)[0]
    given = dataclasses.replace(tokenizer, forces_first_token=is_forced)
    tokenizer, pairs, _ = prepared(tmp_path / "model", [GERMAN, ENGLISH], given)
    corpora = {tokenizer.prefix_for(each.direction)[0]: each for each in (GERMAN, ENGLISH)}
    words = {tag: " ".join(y for _, y in each).replace(".", "") for tag, each in corpora.items()}
    counts = collections.Counter()
    for source, target in pairs:
        tag, target = (target[0], target[1:]) if is_forced else (source[0], target)
        assert corpora.keys().isdisjoint([*source[not is_forced :], *target])
        written = tokenizer.target.decode(list(target)).replace(".", "").split()
        assert set(written) <= set(words[tag].split())
        counts[corpora[tag].direction.target] += 1
    assert counts == pytest.approx({"de": 150, "en": 90}, abs=5)


@pytest.mark.slow
def test_a_resumed_run_keeps_the_augmentation_that_it_began_with(tmp_path):
    def train(name, steps, share):
        # The rate must not depend on the length of the run.
        settings = {**SMALL, "training.augmentation": share, "training.schedule": "inverse_sqrt"}
        t2t_keras.train("demo", tmp_path / name, GERMAN, PAIRS[:2], steps=steps, overrides=settings)

    train("unbroken", 6, 0.5)
    train("resumed", 3, 0.5)
    train("resumed", 6, 0)
    last = "checkpoints/state-00000006.npz"
    unbroken, resumed = (np.load(tmp_path / name / last) for name in ("unbroken", "resumed"))
    assert np.array_equal(unbroken["embedding/table"], resumed["embedding/table"])
