import numpy as np
import pytest

from t2t_keras import Corpus
from t2t_keras.data.corpus import read_pairs
from t2t_keras.data.encoding import EncodedCorpus
from t2t_keras.data.report import misaligned_from, report
from t2t_keras.data.validation_split import choose_validation_pairs, sample_pairs
from tests.support import PAIRS


def lengths_of(pairs):
    return np.array([[len(side.encode()) // 4 for side in pair] for pair in pairs])


def test_a_missing_line_and_a_shuffled_side_are_noticed():
    lengths = lengths_of(PAIRS)
    assert misaligned_from(lengths) is None
    shifted = np.stack([lengths[:-1, 0], np.delete(lengths[:, 1], 2000)], axis=1)
    assert misaligned_from(shifted) == 2000
    assert misaligned_from(np.stack([lengths[:, 0], lengths[::-1, 1]], axis=1)) == 0


@pytest.mark.slow
def test_real_corpora_raise_no_false_alarm(corpora):
    tatoeba = list(read_pairs(Corpus(path=corpora / "tatoeba/cmn.txt")))
    multi30k = Corpus(
        source=corpora / "multi30k/train.en.gz", target=corpora / "multi30k/train.de.gz"
    )
    assert len(tatoeba) == 29_155
    assert misaligned_from(lengths_of(tatoeba)) is None
    assert misaligned_from(lengths_of(read_pairs(multi30k))) is None


def test_the_report_counts_what_was_dropped_and_what_leaks(trained, capsys):
    pairs = [*PAIRS[:10], ("", "x"), ("y", " "), ("dog " * 50, "Hund")]
    encoded = EncodedCorpus(pairs, trained.tokenizer, max_length=40, valid=PAIRS[7:20])
    report(encoded, np.array([[len(side) for side in pair] for pair in encoded]))
    said = capsys.readouterr().err
    assert (
        "13 pairs read, 10 kept; dropped: 2 with an empty side, 1 over model.max_length=40" in said
    )
    assert "warning: 3 validation pairs also occur" in said


def test_the_sample_is_seeded_and_drawn_from_the_whole_corpus():
    (sample, count), (again, _), (other, _) = (sample_pairs(PAIRS, 300, seed) for seed in (1, 1, 2))
    assert (count, len(sample)) == (3000, 300)
    assert sample == again != other
    assert np.mean([PAIRS.index(pair) for pair in sample]) == pytest.approx(1500, abs=150)


def test_the_held_out_slice_shares_no_source_with_training_and_costs_it_little(trained):
    pairs = [
        *PAIRS[:500],
        *((source, "Anders.") for source, _ in PAIRS[:500]),
        *[("Yes", "Ja")] * 500,
    ]
    valid = choose_validation_pairs(*sample_pairs(pairs, 2000, seed=1), clean=set(pairs))
    side = trained.tokenizer.source
    held_out = [source for source, _ in valid]
    kept = [side.decode(s) for s, _ in EncodedCorpus(pairs, trained.tokenizer, 40, valid, held_out)]
    assert (len(valid), len(kept)) == (30, 1440)
    assert not set(kept) & {source for source, _ in valid}
