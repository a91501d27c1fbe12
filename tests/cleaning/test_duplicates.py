import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras.cleaning.duplicates import hash_pairs, hash_sentences, reject_repeats
from t2t_keras.cleaning.judge import Verdicts
from t2t_keras.cleaning.rules import Reason


def reasons_of(pairs, held_out=(), scores=None):
    scores = np.zeros(len(pairs)) if scores is None else np.array(scores)
    verdicts = Verdicts(np.zeros(len(pairs), np.uint8), scores)
    reject_repeats(verdicts, hash_pairs(pairs), hash_sentences(held_out))
    return [Reason(reason).name.lower() for reason in verdicts.reasons]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(["ab", "Ab!", "ab 7", "é", "e\u0301", "狗"])] * 2)))
def test_the_first_of_each_group_of_near_duplicates_is_kept(pairs):
    group = {"Ab!": "ab", "ab 7": "ab", "e\u0301": "é"}
    keys = [tuple(group.get(text, text) for text in pair) for pair in pairs]
    expected = [
        "duplicate" if pair in pairs[:row] else "near_duplicate" if key in keys[:row] else "kept"
        for row, (pair, key) in enumerate(zip(pairs, keys, strict=True))
    ]
    assert reasons_of(pairs) == expected


def test_either_side_of_a_held_out_pair_is_kept_out():
    pairs = [("a dog", "Der Köter."), ("A hound.", "Ein Hund"), ("A cat.", "Eine Katze.")]
    assert reasons_of(pairs, [("A dog.", "Ein Hund.")]) == ["test_overlap", "test_overlap", "kept"]


def test_a_sentence_with_very_many_translations_keeps_the_best():
    pairs = [(letter, "Hier klicken") for letter in "abcdefghij"]
    assert reasons_of(pairs, scores=range(10)) == ["boilerplate"] * 2 + ["kept"] * 8
