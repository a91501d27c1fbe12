import pytest
import sacrebleu

from t2t_keras import UserError, compare, evaluate
from tests.support import PAIRS

DATA = PAIRS[:30]
LINES = [target.replace("der", "die") for _, target in DATA]


def test_scores_are_sacrebleus():
    scores, references = evaluate(LINES, DATA), [[target for _, target in DATA]]
    assert scores.bleu == sacrebleu.corpus_bleu(LINES, references).score < 100
    assert scores.chrf == sacrebleu.corpus_chrf(LINES, references).score
    assert "case:mixed|eff:no|tok:13a" in scores.signature


def test_a_blank_side_drops_its_pair_and_its_hypothesis():
    with pytest.warns(UserWarning, match="1 pair"):
        assert evaluate(["x", *LINES, ""], [("a", " "), *DATA]) == evaluate(LINES, DATA)


def test_too_few_hypotheses_are_refused_with_both_counts():
    with pytest.raises(UserError, match="29 hypotheses for the 30 pairs"):
        evaluate(LINES[1:], DATA)


def test_chinese_references_get_the_chinese_tokeniser():
    scores = evaluate(["我爱喝可乐。"], [("I love cola.", "我很爱喝可乐。")])
    assert "tok:zh" in scores.signature
    assert scores.bleu > 50


def test_a_large_difference_is_significant_and_one_word_or_none_is_not():
    data = PAIRS[:200]
    good = [target.replace("eine", "ein") for _, target in data]
    bad = [" ".join(line.split()[::2]) for line in good]
    large = compare(good, bad, data)
    assert (large.scores, large.baseline) == (evaluate(good, data), evaluate(bad, data))
    assert large.significant
    assert 0 < large.interval < large.scores.bleu - large.baseline.bleu
    assert not compare(good, [good[0] + " x", *good[1:]], data).significant
    assert compare(good, good, data).p_value == 1
