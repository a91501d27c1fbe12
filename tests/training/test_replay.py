"""Fine-tuning: a share of the original, general text, and new characters."""

import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import sentencepiece

import t2t_keras
from t2t_keras import UserError
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.casing import UNKNOWN, capital_rewrites
from t2t_keras.text.patterns import rewrite
from t2t_keras.text.subwords.model import SubwordModel
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training.preparation.characters import add_missing_characters, extend_embeddings
from tests.support import PAIRS, SOURCES, random_model_dir, stored_weights

QUICK = {"training.batch_tokens": 256, "training.precision": "float32", "training.warmup_steps": 1}


@pytest.fixture(scope="module")
def without_bytes():
    """A vocabulary that, like T5's, has ö but neither Ö nor bytes to spell it."""
    proto, lines = (
        io.BytesIO(),
        [line for pair in PAIRS[:300] for line in pair if not {*"ÄÖ"} & {*line}],
    )
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, "öffne älter"] * 2),
        model_writer=proto,
        vocab_size=90,
        character_coverage=1.0,
        minloglevel=2,
    )
    side = SubwordModel(proto.getvalue())
    return Tokenizer(side, side, 93, 1, 1, 2, (0, 1, 90, 91, 92))


def test_each_side_gets_the_characters_that_it_often_needs(without_bytes):
    new = add_missing_characters(without_bytes, [("Open ✓", "Öffne")] * 5 + [("Open", "Öl ☃")])
    assert (new.target.encode(["Ö"])[0][-1], new.source.encode(["✓"])[0][-1]) >= (93, 93)
    assert new.target.decode(new.target.encode(["Öffne"])[0]) == "Öffne"
    assert (new.source.lacks("Ö"), new.target.lacks("☃"), new.source.lacks("✓")) == (1, 1, 0)
    assert new.encode_sources([PAIRS[0][0]]) == without_bytes.encode_sources([PAIRS[0][0]])
    table = np.random.default_rng(0).normal(size=(93, 4))
    longer = extend_embeddings({"embedding/table": table}, without_bytes, new)["embedding/table"]
    assert len(longer) == new.vocab_size
    assert np.array_equal(longer[:93], table)
    capital, small = (longer[new.target.ordinary_ids[x]] - table[0] for x in "Öö")
    assert np.corrcoef(capital, small)[0, 1] > 0.99
    assert add_missing_characters(without_bytes, PAIRS[:3]) is without_bytes


@pytest.mark.parametrize(
    ("pair", "mended"),
    [
        (("Older oil", "Älteres Öl"), "Öl, Ölpreis, Ältere, Öffne, Ärebro"),
        (("Older Orebro", "Älteres Örebro"), "Öl, Ölpreis, Ältere, Öffne, Örebro"),
        (("Älteres Öl", "Älteres Öl"), None),
    ],
)
def test_new_capitals_are_told_apart_unless_the_corpus_knows_better(without_bytes, pair, mended):
    written = f"Äl, Älpreis, Öltere, {UNKNOWN}ffne, Örebro"
    files = add_missing_characters(without_bytes, [pair] * 5).to_files()
    target = Tokenizer.from_files(files.__getitem__, "stored").target
    assert rewrite(written, capital_rewrites(target)) == (mended or written)


@pytest.mark.slow
def test_stored_spellings_hold_in_python_and_in_the_exports(model_dir, tmp_path):
    [plain] = t2t_keras.load(model_dir).translate(SOURCES[:1])
    model = ModelDirectory(shutil.copytree(model_dir, tmp_path / "model"))
    own, spellings = model.read_tokenizer(), (("Q", plain[1:3]), (plain[0], "qq"))
    model.write_tokenizer(replace(own, target=replace(own.target, spellings=spellings)))
    for kind in ("saved_model", "tflite_text"):
        t2t_keras.export_model(model.path, tmp_path / kind, format=kind)
    for name in ("model", "saved_model", "tflite_text"):
        assert t2t_keras.load(tmp_path / name).translate(SOURCES[:1])[0][:3] == "Q" + plain[1:3]


@pytest.mark.slow
def test_a_model_learns_to_write_a_new_character(without_bytes, model_dir, tmp_path, capsys):
    like = ModelDirectory(tmp_path / "like")
    like.write_config(ModelDirectory(model_dir).read_config())
    like.write_tokenizer(without_bytes)
    origin = random_model_dir(tmp_path / "origin", like.path, {})
    changes = {**QUICK, "training.learning_rate": 0.02, "training.original_share": 0}
    pairs, options = [("the dog", "Öffne")] * 60, {"steps": 80, "init_from": origin.path}
    t2t_keras.train("finetune", tmp_path / "tuned", pairs, overrides=changes, **options)
    assert "Adding 1 characters that the vocabulary lacks: Ö" in capsys.readouterr().err
    assert t2t_keras.load(tmp_path / "tuned").translate(["the dog"]) == ["Öffne"]


@pytest.mark.slow
def test_the_result_lies_between_the_original_and_the_trained_weights(model_dir, tmp_path):
    changes = {**QUICK, "training.original_share": 0.25}
    t2t_keras.train(
        "finetune", tmp_path, PAIRS[:40], steps=3, overrides=changes, init_from=model_dir
    )
    before, trained = stored_weights(model_dir), np.load(max(tmp_path.glob("checkpoints/state-*")))
    for name, result in stored_weights(tmp_path).items():
        np.testing.assert_allclose(result, 0.25 * before[name] + 0.75 * trained[name], atol=1e-6)
    assert not np.array_equal(before["embedding/table"], trained["embedding/table"])


@pytest.mark.slow
def test_general_text_keeps_what_narrow_pairs_would_ruin(model_dir, tmp_path, capsys):
    narrow = [(f"Dog {n}.", f"Hund {n} {n}") for n in range(150)]
    changes = {**QUICK, "training.learning_rate": 0.004, "training.original_share": 0}
    options = {"steps": 60, "overrides": changes, "init_from": model_dir}
    falls = []
    for name, text in {"alone": None, "mixed": [source for source, _ in PAIRS[100:900]]}.items():
        general = {"general_text": text, "general_valid": PAIRS[:60]}
        t2t_keras.train("finetune", tmp_path / name, narrow, narrow[:9], **options, **general)
        report = re.findall(r"BLEU on (\w+).* \((.*)\)", capsys.readouterr().err)
        assert [what for what, _ in report] == ["general", "your"]
        falls.append(-float(report[0][1]))
    assert falls[1] < falls[0] / 2


def test_general_text_needs_an_original(tmp_path):
    with pytest.raises(UserError, match="give --init_from"):
        t2t_keras.train("demo", tmp_path, PAIRS, general_text=["A dog."])
