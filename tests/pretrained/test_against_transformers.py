import json
import runpy
import shutil
import sys

import numpy as np
import pytest
import safetensors.numpy

import t2t_keras
from t2t_keras import UserError
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.sentences import normalize
from tests.pretrained import peers
from tests.support import PAIRS, REFERENCES, ROOT, SOURCES, same_weights

pytestmark = pytest.mark.slow
PREFIX = "translate English to German: "


def imported(folder, to, **options):
    t2t_keras.import_model(folder, to, **options)
    return ModelDirectory(to).load()


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    model, tokenizer = peers.marian(folder / "theirs")
    return folder, model, tokenizer, imported(folder / "theirs", folder / "ours")


def test_marian_has_the_same_ids_text_and_logits(marian):
    _, model, theirs, trained = marian
    ours = trained.tokenizer
    tagged = [f">>fra<< {text}" for text in SOURCES]
    texts = [*tagged, ">>deu<<A dog.", ">>deu<< The öl 我 sees ½."]
    assert ours.encode_sources(texts) == theirs(texts).input_ids
    targets = [[*ids, ours.end_id] for ids in ours.target.encode(REFERENCES)]
    assert targets == theirs(text_target=REFERENCES).input_ids
    allowed = np.setdiff1d(np.arange(1, ours.vocab_size), ours.banned_ids)
    for ids in np.random.default_rng(0).choice(allowed, (50, 9)).tolist():
        assert normalize(ours.target.decode(ids)) == normalize(theirs.decode(ids))
    assert {7, ours.pad_id} <= set(ours.banned_ids)
    assert peers.largest_difference(model, trained, ours.encode_sources(tagged), targets) < 1e-4


def test_marian_with_the_defaults_of_transformers_has_the_same_logits(tmp_path):
    model, _ = peers.marian(tmp_path / "theirs", activation_function="gelu", scale_embedding=False)
    trained, rows = imported(tmp_path / "theirs", tmp_path / "ours"), [[5, 9, 0], [4, 0]]
    assert peers.largest_difference(model, trained, rows, rows) < 1e-4


def test_a_stale_output_table_is_ignored_and_a_foreign_vocabulary_refused(marian, tmp_path):
    folder, theirs = marian[0], tmp_path / "theirs"
    shutil.copytree(folder / "theirs", theirs)
    tensors = safetensors.numpy.load_file(theirs / "model.safetensors")
    tensors["lm_head.weight"] = np.ones_like(tensors["model.shared.weight"])
    safetensors.numpy.save_file(tensors, theirs / "model.safetensors")
    t2t_keras.import_model(theirs, tmp_path / "ours")
    assert same_weights(tmp_path / "ours", folder / "ours")
    vocabulary = json.loads((theirs / "vocab.json").read_bytes())
    other = {piece if piece[0] in "<>" else f"{piece}q": n for piece, n in vocabulary.items()}
    (theirs / "vocab.json").write_text(json.dumps(other))
    with pytest.raises(UserError, match=r"vocab\.json lacks \d+% of .* source\.spm"):
        t2t_keras.import_model(theirs, tmp_path / "other")


@pytest.mark.parametrize(
    ("codes", "options", "direction"),
    [
        (("en", "ROMANCE"), {"target_lang": "fr-CA"}, ("en", "fra")),
        (("gem", "de"), {}, ("", "deu")),
        (("en", "mul"), {"source_prefix": ">>fra<<", "source_lang": "nl"}, ("nl", "fra")),
    ],
)
def test_marian_knows_its_languages(marian, tmp_path, codes, options, direction):
    theirs = shutil.copytree(marian[0] / "theirs", tmp_path / "theirs")
    settings = dict(zip(("source_lang", "target_lang"), codes, strict=True))
    (theirs / "tokenizer_config.json").write_text(json.dumps(settings))
    t2t_keras.import_model(theirs, tmp_path / "ours", **options)
    assert ModelDirectory(tmp_path / "ours").read_tokenizer().languages.resolve() == direction


def test_a_tag_holds_for_every_sentence_in_python_and_in_the_exports(marian, tmp_path):
    folder, *_ = marian
    translator, both = t2t_keras.load(folder / "ours", precision="float32"), " ".join(SOURCES[:2])
    french = translator.translate([f">>fra<< {text}" for text in SOURCES[:2]])
    texts = [f">>fra<< {both}", f">>deu<< {both}", ">>deu<<", ""]
    expected = translator.translate(texts)
    assert (expected[0], expected[2]) == (" ".join(french), "")
    scores = [ranked[0].score for ranked in translator.translate_n_best(texts[:2], 1)]
    assert scores[0] != scores[1]

    served = t2t_keras.load(t2t_keras.export_model(folder / "ours", tmp_path / "saved"))
    assert served.translate(texts) == expected
    assert [each[0].score for each in served.translate_n_best(texts[:2], 1)] == pytest.approx(
        scores, rel=1e-4
    )
    for each in (translator, served):
        with pytest.raises(UserError, match="language tag"):
            each.translate([">>fre<< A dog."])

    t2t_keras.import_model(folder / "theirs", tmp_path / "french", source_prefix=">>fra<<")
    t2t_keras.export_model(tmp_path / "french", tmp_path / "phone", format="tflite")
    example = runpy.run_path(ROOT / "export/mobile/translate.py")["Translator"](tmp_path / "phone")
    assert [normalize(example.translate(text)) for text in SOURCES[:2]] == french


def test_a_pytorch_file_gives_the_same_model_and_runs_no_code(marian, tmp_path, monkeypatch):
    import torch

    folder, model, *_ = marian
    copy = shutil.copytree(folder / "theirs", tmp_path / "theirs")
    (copy / "model.safetensors").unlink()
    torch.save(model.state_dict(), copy / "pytorch_model.bin")
    t2t_keras.import_model(copy, tmp_path / "ours")
    assert same_weights(tmp_path / "ours", folder / "ours")

    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"x": Code()}, copy / "pytorch_model.bin")
    with pytest.raises(UserError, match="more than tensors"):
        t2t_keras.import_model(copy, tmp_path / "other")
    assert not (tmp_path / "ran").exists()
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match="`pytorch` extra"):
        t2t_keras.import_model(copy, tmp_path / "other")


def test_an_imported_model_is_fine_tuned_from_its_weights(marian, tmp_path):
    folder, _, _, before = marian
    pairs = [(f">>deu<< {source}", target) for source, target in PAIRS[:200]]
    t2t_keras.train("finetune", tmp_path, pairs, pairs[:2], steps=3, init_from=folder / "ours")
    after = ModelDirectory(tmp_path).load()
    assert (after.tokenizer, after.config.model) == (before.tokenizer, before.config.model)
    for old, new in zip(before.model.get_weights(), after.model.get_weights(), strict=True):
        assert 0 < np.abs(new - old).max() < 0.002


@pytest.mark.parametrize(
    "options", [{}, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}], ids=str
)
def test_t5_in_shards_of_bfloat16_has_the_same_logits_at_any_distance(options, tmp_path):
    model = peers.t5(tmp_path / "theirs", **options).bfloat16()
    (tmp_path / "theirs/model.safetensors").unlink()
    model.save_pretrained(tmp_path / "theirs", max_shard_size="8KB")
    assert json.loads((tmp_path / "theirs/model.safetensors.index.json").read_text())
    rows = [np.random.default_rng(n).integers(2, 70, n) for n in (150, 9)]
    trained = imported(tmp_path / "theirs", tmp_path / "ours")
    assert peers.largest_difference(model.float(), trained, rows, rows) < 1e-4


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_a_published_t5_has_the_same_ids_and_logits(name, corpora, tmp_path):
    import transformers

    trained = imported(name, tmp_path / "ours", source_prefix=PREFIX)
    english, german = (
        list(read_lines(str(corpora / f"newstest2014/newstest2014.{side}")))
        for side in ("en", "de")
    )
    theirs, ours = transformers.AutoTokenizer.from_pretrained(name), trained.tokenizer
    sources = ours.encode_sources(list(map(normalize, english)))
    targets = [[*ids, ours.end_id] for ids in ours.target.encode(list(map(normalize, german)))]
    assert sources == theirs([PREFIX + line for line in english]).input_ids
    assert targets == theirs(german).input_ids
    model = transformers.T5ForConditionalGeneration.from_pretrained(name).eval()
    difference = peers.largest_difference(model, trained, sources[::200], targets[::200])
    print(f"{name}: logits differ by at most {difference:.1e}")
    assert difference < 1e-3


def test_t5_with_every_shortcut_still_copies_names_and_numbers(tmp_path):
    imported("google-t5/t5-small", tmp_path / "t5", source_prefix=PREFIX)
    rare = ["Oyelaran", "Zbigniew", "Quispe", "Kjartansson", "48213", "1907", "XK-52"]
    texts = [f"The report mentions {word} twice." for word in rare]
    translations = t2t_keras.load(tmp_path / "t5").translate(texts)
    assert [word for word, text in zip(rare, translations, strict=True) if word not in text] == []
