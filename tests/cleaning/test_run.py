import gzip
import random
import zipfile

import numpy as np
import pytest

import t2t_keras
from benchmarks.cleaning import auc, cleaned, noisy_mix
from t2t_keras import Corpus, UserError
from t2t_keras.cleaning import run, streaming
from tests.support import PAIRS, command, succeeds, write_pairs

EN_DE = {"source_lang": "en", "target_lang": "de"}
FRENCH = [f"Le chien voit {'un petit ' * (n % 3)}chat dans le jardin." for n in range(600)]
MIX = noisy_mix(*zip(*PAIRS[:600], strict=True), FRENCH)
few_pairs = pytest.mark.filterwarnings("ignore:fewer than 100")


def test_noise_is_removed_and_every_pair_is_accounted_for_in_order(tmp_path):
    pairs = [*(row[:2] for row in MIX), ("", "Leer"), MIX[-1][:2]]
    paths = {name: tmp_path / name for name in ("output", "rejected", "scores")}
    report = t2t_keras.clean(pairs, **paths, **EN_DE)
    kept, rejected, scores = (
        [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()]
        for path in paths.values()
    )
    good = set(PAIRS[:600])
    assert len(good.intersection(kept)) >= 0.97 * 600
    assert len(set(kept) - good) <= 0.05 * 600
    assert sorted([*kept, *(row[:2] for row in rejected)]) == sorted(pairs)
    assert kept == [x for x, [score] in zip(pairs[:-1], scores, strict=False) if float(score) >= 0]
    assert (report.read, report.kept, len(scores)) == (1202, len(kept), 1202)
    assert report.rejected == {x: [row[2] for row in rejected].count(x) for *_, x in rejected}
    assert (report.rejected["copy"], report.rejected["language"]) == (150, 150)
    assert report.examples["empty"] == [(1201, "", "Leer")]


def test_the_score_needs_neither_spaces_nor_a_shared_script(tmp_path):
    words = sorted({word for _, target in PAIRS[:400] for word in target[:-1].lower().split()})
    letters = dict(zip(words, map(chr, range(0x4E00, 0x9000)), strict=False))
    targets = ["".join(map(letters.get, x[:-1].lower().split())) + "。" for _, x in PAIRS[:400]]
    targets[300:] = random.Random(0).sample(targets[300:], 100)
    pairs = [(source, target) for (source, _), target in zip(PAIRS, targets, strict=False)]
    with pytest.warns(UserWarning, match="lzh is not among the languages"):
        _, scores = cleaned(tmp_path, pairs, source_lang="en", target_lang="lzh")
    assert auc(scores[:300], scores[300:]) > 0.97


def test_a_clean_corpus_keeps_its_pairs(tmp_path):
    assert t2t_keras.clean(PAIRS[:300], tmp_path / "kept.tsv", **EN_DE).kept >= 297


@few_pairs
def test_text_is_written_as_it_was_read_but_for_tabs_and_line_breaks(tmp_path):
    pairs = [(" The  cafe\u0301 is\topen. ", "Das Café ist\r\ngeöffnet.")]
    t2t_keras.clean(pairs, tmp_path / "kept.tsv.gz", **EN_DE)
    written = gzip.decompress((tmp_path / "kept.tsv.gz").read_bytes()).decode()
    assert written == " The  cafe\u0301 is open. \tDas Café ist  geöffnet.\n"


@few_pairs
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source_lang": "de", "target_lang": "en"}, "the sides look swapped"),
        ({"target_lang": "nl"}, r"most targets are in German \(de\), not Dutch \(nl\)"),
        ({"target_lang": "german"}, "is no language's code"),
        ({"target_lang": None}, "--target_lang is missing"),
        ({"exclude": PAIRS[:50]}, r"no pair is left \(50 test_overlap\)"),
        ({"rejected": "rejected.csv"}, "is written as TSV"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_the_output_alone(tmp_path, options, message):
    (tmp_path / "kept.tsv").write_text("earlier")
    with pytest.raises(UserError, match=message):
        t2t_keras.clean(PAIRS[:50], tmp_path / "kept.tsv", **{**EN_DE, **options})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_no_input_can_be_an_output(tmp_path):
    path, archive = tmp_path / "pairs.tsv", tmp_path / "pairs.zip"
    path.write_text("A dog.\tEin Hund.\n")
    with zipfile.ZipFile(archive, "w") as file:
        file.write(path, "pairs.tsv")
    (tmp_path / "link").symlink_to(archive)
    for data, options in [
        (Corpus(path=path), {"output": path}),
        (PAIRS[:5], {"output": tmp_path / "kept", "scores": path, "exclude": Corpus(path=path)}),
        (Corpus(path=archive / "pairs.tsv"), {"output": tmp_path / "link"}),
    ]:
        with pytest.raises(UserError, match="is both an input and"):
            t2t_keras.clean(data, **options, **EN_DE)


def test_the_sample_is_bounded_and_drawn_from_the_whole_corpus(monkeypatch):
    monkeypatch.setattr(streaming, "_SAMPLE_CHARS", 50_000)
    sample, count = streaming.sample_and_count(PAIRS)
    assert (count, 250 < len(sample) < 350) == (3000, True)
    assert np.mean([PAIRS.index(pair) for pair in sample]) == pytest.approx(1500, abs=150)


@pytest.mark.parametrize("count", [2, 4])
def test_a_corpus_that_changes_between_passes_is_refused(count):
    with pytest.raises(UserError, match="changed while"):
        list(streaming.exactly(count, PAIRS[:3], "pairs.tsv"))


@pytest.mark.slow
def test_workers_and_chunks_do_not_change_the_result(tmp_path, monkeypatch):
    pairs = [row[:2] for row in MIX]
    kept, scores = cleaned(tmp_path, pairs, threads=1, **EN_DE)
    monkeypatch.setattr(run, "_PAIRS_PER_WORKER", 1)
    monkeypatch.setattr(streaming, "_CHUNK_CHARS", 10_000)
    again, others = cleaned(tmp_path, pairs, threads=2, **EN_DE)
    assert again == kept
    np.testing.assert_allclose(others, scores, atol=1e-3)


@pytest.mark.slow
def test_a_model_finds_errors_that_a_small_corpus_cannot_show(model_dir, tmp_path):
    scrambled = [(x, " ".join(y[:-1].split()[::-1]) + ".") for x, y in PAIRS[200:220]]
    pairs = [*PAIRS[:200], *scrambled, (PAIRS[0][0] * 40, PAIRS[0][1] * 40)]
    _, scores = cleaned(tmp_path, pairs, model=model_dir, **EN_DE)
    assert np.isfinite(scores).all()
    assert auc(scores[:200], scores[200:220]) > 0.95


@pytest.mark.slow
def test_the_command_reads_a_pipe_and_needs_no_tensorflow(tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    lines = [f"{source}\t{target}\n" for source, target in PAIRS[:50]]
    flags = ["--corpus=/dev/stdin", "--source_lang=en", "--target_lang=de", "--output=/dev/stdout"]
    flags += write_pairs(tmp_path, PAIRS[:10], "valid")
    printed = succeeds(command("clean", *flags), input="".join(lines * 2), cwd=tmp_path)
    assert printed == "".join(lines[10:])
