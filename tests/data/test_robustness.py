"""Noisy variants of a pair, in several scripts."""

import random
import re

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import synthetic
from t2t_keras.data import noise
from t2t_keras.data.robustness import NoiseAugmenter
from tests.support import ANY_TEXT, PAIRS


def variants(pair, count=300, is_turkic=False):
    augment = NoiseAugmenter([], random.Random(0), is_turkic)
    return {augment(pair, lambda: (">>xx<< other", "")) for _ in range(count)}


def test_every_kind_of_variant_is_made_and_only_a_heading_loses_its_targets_stop():
    found = variants(("The dog sees a cat.", "Der Hund sieht eine Katze."))
    assert {
        ("The Dog Sees A Cat.", "Der Hund sieht eine Katze."),
        ("the dog sees a cat", "Der Hund sieht eine Katze."),
        ("The dog sees a cat", "Der Hund sieht eine Katze"),
    } <= found
    assert any("DOG" in source for source, _ in found)
    assert any("dgo" in source for source, _ in found)
    assert {target.rstrip(".") for _, target in found} == {"Der Hund sieht eine Katze"}


def test_what_a_model_must_copy_is_never_changed():
    kept = ["{userName}", '<a href="Home">', "</a>", "https://a.org/Path", "X1", "[2]", "%s", "42"]
    text = ">>fra<< Please send {} to {}this page{} at {} with {} and {} or {} for {} days."
    for source, _ in variants((text.format(*kept), "Envoyez.")):
        assert source.startswith(">>fra<< ")
        assert [each for each in kept if each not in source] == []


def test_a_name_that_the_target_copies_gets_no_typo():
    for source, _ in variants(("We visited Heidelberg.", "Wir besuchten Heidelberg.")):
        assert "heidelberg" in source.lower()


def test_turkish_and_georgian_keep_their_own_capitals():
    turkish = {x for x, _ in variants(("Işık iyi.", "The light is good."), is_turkic=True)}
    assert {"Işık İyi.", "ışık iyi."} <= turkish
    assert not any(regex.search(r"\p{Lu}", x) for x, _ in variants(("ძაღლი დარბის.", "It runs.")))


@pytest.mark.parametrize("source", ["我爱喝可乐。", "개가 달립니다."])
def test_han_characters_and_hangul_get_no_typos(source):
    assert variants((source, "Yes.")) == {(source, "Yes."), (source[:-1], "Yes")}


@pytest.mark.parametrize(
    ("text", "script"),
    [("कुत्ता बगीचे में दौड़ता है", "Devanagari"), ("สุนัขวิ่งในสวน", "Thai"), ("собака бежит", "Cyrillic")],
)
def test_a_typo_stays_in_its_script_and_strands_no_mark(text, script):
    found = {noise.with_typos(f"{text} okay", "", random.Random(n)) for n in range(100)}
    assert len(found) > 30
    for *words, last in map(str.split, found):
        assert last.isascii()
        assert all(regex.fullmatch(rf"\p{{L}}\p{{{script}}}*", word) for word in words)


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("It runs.", "वह दौड़ता है।"), ("It runs", "वह दौड़ता है")),
        (("It runs.", "Այն վազում է:"), ("It runs", "Այն վազում է")),
        (("ይሮጣል፡፡", "它跑了。"), ("ይሮጣል", "它跑了")),
        (("It runs.", "มันวิ่ง"), ("It runs", "มันวิ่ง")),
        (("It runs.", "Läuft es?"), None),
        (("In the U.S.", "In den USA."), None),
        (("Wait...", "Warte."), None),
    ],
)
def test_a_stop_goes_from_both_sides_or_from_neither(pair, expected):
    assert noise.without_final_stop(pair) == (expected or pair)


def test_fragments_and_joined_sentences_are_true_translations():
    draw, english = random.Random(0), dict(x.split(":")[1::-1] for x in synthetic.NOUNS.split())
    augment = NoiseAugmenter(PAIRS[:1000], draw, is_turkic=False)
    found = [augment(pair, lambda: PAIRS[0]) for pair in PAIRS[1:1000]]
    fragments = [pair for pair in found if len(pair[1].split()) < 4]
    assert len(fragments) > 30
    for source, target in fragments:
        nouns = {english[word] for word in target.split() if word in english}
        assert nouns == set(source.lower().split()) & set(english.values())
    joined = [pair for pair in found if PAIRS[0][1][:-1] in pair[1]]
    assert len(joined) > 20
    assert all(". " in source and ". " in target for source, target in joined)


@given(source=ANY_TEXT, target=ANY_TEXT, seed=st.integers(0, 999))
def test_no_text_loses_a_digit_or_breaks_the_augmenter(source, target, seed):
    augment = NoiseAugmenter([(source, target)] * 2, random.Random(seed), is_turkic=seed % 2 == 0)
    new, _ = augment((source, target), lambda: (">>xx<< other", ""))
    assert re.findall("[0-9]", new) in (re.findall("[0-9]", source), [])
