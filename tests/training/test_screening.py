import pytest

from benchmarks.cleaning import noisy_mix
from t2t_keras import Corpus, UserError, load_config
from t2t_keras.data.corpus import DirectedCorpus
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import Direction
from t2t_keras.training.preparation.pairs import prepare_pairs
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs
from tests.support import PAIRS, write_pairs

COPIES = [(source, source) for source, _ in PAIRS[200:230]]


@pytest.fixture
def prepare(tmp_path, capsys):
    """Prepares a run's data, and returns the log and the validation pairs."""

    def prepare(corpus, **overrides):
        directory = ModelDirectory(tmp_path / "model")
        prepare_pairs(directory, load_config("demo", overrides), [corpus], [], None)
        return capsys.readouterr().err, read_valid_pairs(directory)

    return prepare


def test_a_noisy_corpus_loses_its_copies_gets_a_hint_and_validates_on_clean_pairs(prepare):
    french = [f"Le chien voit {'un petit ' * (n % 3)}chat dans le jardin." for n in range(600)]
    said, valid = prepare([row[:2] for row in noisy_mix(*zip(*PAIRS[:600], strict=True), french)])
    assert "150 that copy their source" in said
    assert "clean it with t2t-clean" in said
    assert len(valid) == 24
    assert set(valid) <= set(PAIRS)


def test_each_file_is_counted_by_itself_and_dropped_pairs_call_for_no_hint(prepare, tmp_path):
    write_pairs(tmp_path, PAIRS[:200], "one")
    write_pairs(tmp_path, [*COPIES, ("The door.", "Die TÃ¼r."), ("Hi", "Hallo Hund " * 20)], "two")
    source, target = ([tmp_path / f"{x}.{side}" for x in ("one", "two")] for side in ("en", "de"))
    said, _ = prepare(Corpus(source=source, target=target))
    assert "one.de: 200 pairs read, 196 kept; dropped: 4 held out" in said
    assert "two.de: 32 pairs read, 0 kept; dropped: 30 that copy their source, 1 with moj" in said
    assert "1 with one side far too long" in said
    assert "t2t-clean" not in said


def test_copies_stay_within_one_language_or_if_the_user_wants_them(prepare):
    corrections = [(source.replace(" the ", " teh "), source) for source, _ in PAIRS[:200]]
    assert "that copy" not in prepare([*corrections, *COPIES])[0]
    assert "that copy" not in prepare([*PAIRS[:200], *COPIES], **{"data.drop_harmful": False})[0]
    with pytest.raises(UserError, match=r"every pair was dropped \(that copy their source\)"):
        prepare(DirectedCorpus(COPIES, Direction("en", "de")))


def test_swapped_sides_get_a_warning(prepare):
    said, valid = prepare(DirectedCorpus(PAIRS[:200], Direction("de", "en")))
    assert "the sides look swapped" in said
    assert len(valid) == 4
