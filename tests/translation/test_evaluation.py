import json
import random
import re
import sys

import pytest
import sacrebleu

from t2t_keras import UserError, compare, evaluate
from tests.support import PAIRS, command, run, succeeds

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


def test_a_second_reference_counts_even_where_the_first_is_blank():
    data, other = [("a", ""), *DATA[1:]], [*LINES[:20], *[""] * 10]
    scores = evaluate(LINES, data, more_references=[other])
    references = [[target for _, target in data], other]
    assert scores.bleu == sacrebleu.corpus_bleu(LINES, references).score
    assert (scores.sentences, scores.signature[:7]) == (30, "nrefs:2")
    with pytest.raises(UserError, match="29 references for the 30 pairs"):
        evaluate(LINES, DATA, more_references=[LINES[1:]])


def test_files_are_compared_as_sacrebleus_own_command_compares_them(tmp_path):
    draw = random.Random(0)
    for name, kept in {"one": 0.95, "two": 0.9, "old": 0.8, "new": 0.84, "bad": 0.6}.items():
        lines = (" ".join(x for x in y.split() if draw.random() < kept) or "x" for _, y in DATA)
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
    flags = [f"--hypotheses={x}" for x in ("old", "new", "bad")] + ["--target=one", "--target=two"]
    ours = json.loads(succeeds(command("evaluate", "--json", *flags), cwd=tmp_path))
    arguments = "-m sacrebleu one two -i old new bad -m bleu chrf --paired-bs -f text -w 4"
    table = succeeds([sys.executable, *arguments.split()], cwd=tmp_path)
    p_values = [f"{each[key]:.4f}" for each in ours for key in ("p_value", "chrf_p_value")]
    assert p_values == re.findall(r"p = ([\d.]+)", table)
    cells = [
        (f"{each[key]:.4f}", f"{each[interval]:.4f}")
        for each in ours
        for key, interval in (("bleu", "interval"), ("chrf", "chrf_interval"))
    ]
    assert cells == re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", table)[2:]
    assert len(set(p_values)) > 2

    (tmp_path / "short").write_text("x\n")
    refused = run(command("evaluate", "--baseline=short", *flags), cwd=tmp_path)
    assert "1 hypotheses in short for the 30 pairs" in refused.stderr
