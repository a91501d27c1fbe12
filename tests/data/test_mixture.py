"""Corpora divided by direction, temperature sampling, and languages that choose columns."""

import json

import pytest

from t2t_keras import Corpus, UserError
from t2t_keras.data.corpus import DirectedCorpus, read_pairs
from t2t_keras.data.mixture import sample_by_direction, temperature_factors, vocabulary_samples
from t2t_keras.text.directions import Direction

GERMAN, FRENCH = Direction("en", "de"), Direction("en", "fr")


def test_a_directions_share_is_a_root_of_its_size():
    sizes = [600, 300, 100]
    factors = temperature_factors([GERMAN, GERMAN, FRENCH], sizes, 2)
    # √900 is to √100 as 750 is to 250, and German's two corpora stay at 2 to 1.
    assert [x * y for x, y in zip(sizes, factors, strict=True)] == pytest.approx([500, 250, 250])
    assert temperature_factors([GERMAN, FRENCH], [900, 100], 1) == [1, 1]


def test_the_vocabulary_is_sampled_at_the_same_temperature():
    sampled = []
    for direction, count in ((GERMAN, 900), (FRENCH, 100)):
        pairs = [(f"a{n}", f"{direction.target}{n}") for n in range(count)]
        sampled += sample_by_direction(DirectedCorpus(pairs, direction), 1000, 0, False)
    for size, expected in ((1000, [750, 250]), (100, [75, 25])):
        assert list(map(len, vocabulary_samples(sampled, [], size, 2).values())) == expected


def test_tagged_lines_become_a_corpus_for_each_tag_and_none_is_lost():
    pairs = [(">>fr<< a", "x"), ("b", "y"), (">>fr<<c", "z"), ("<2cs> d", "w")]
    parts = sample_by_direction(DirectedCorpus(pairs, GERMAN), 10, 0, False)
    assert {str(each.corpus.direction): list(each.corpus) for each in parts} == {
        "en→fr": [("a", "x"), ("c", "z")],
        "en→de": [("b", "y")],
        "en→cs": [("d", "w")],
    }


def test_a_rare_line_that_looks_tagged_is_ordinary_text():
    pairs = [(">>Hallo<< sagte er.", "Hello, he said."), *[("a", "b")] * 20]
    [whole] = sample_by_direction(pairs, 100, 0, False)
    assert list(whole.corpus) == pairs


TEXTS = {"en": "The dog", "de-DE": "Der Hund", "fr": "Le chien"}
UNITS = "".join(f'<tuv xml:lang="{x}"><seg>{y}</seg></tuv>' for x, y in TEXTS.items())
FILES = {
    "a.tsv": "\t".join(TEXTS) + "\n" + "\t".join(TEXTS.values()) + "\n",
    "a.jsonl": json.dumps({"translation": TEXTS}),
    "a.tmx": f'<tmx><header srclang="en"/><body><tu>{UNITS}</tu></body></tmx>',
}


@pytest.mark.parametrize("name", FILES)
def test_languages_choose_the_columns_of_a_file_that_declares_them(name, tmp_path):
    (path := tmp_path / name).write_text(FILES[name])
    for source, target in (("fr", "de"), ("de", "en"), ("en", "fr"), ("de", "fr")):
        expected = tuple(TEXTS.get(code, "Der Hund") for code in (source, target))
        corpus = Corpus(path=path, source_lang=source, target_lang=target)
        assert list(read_pairs(corpus)) == [expected]
    for source, target in (("cs", "de"), ("en", "cs")):
        with pytest.raises(UserError, match=r"(?i)has en, de-DE, fr but no cs"):
            list(read_pairs(Corpus(path=path, source_lang=source, target_lang=target)))
