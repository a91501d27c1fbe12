"""BART, mBART-50, M2M-100, NLLB, mT5 and MADLAD, as small random models of `transformers`."""

import functools
import json
import runpy
import shutil
from typing import Any, NamedTuple

import numpy as np
import pytest

import t2t_keras
from t2t_keras import UserError
from t2t_keras.data.encoding import EncodedCorpus
from t2t_keras.distillation.vocabulary import cut_tokenizer, needed_ids
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.sentences import normalize
from t2t_keras.translation.inference import decoding
from t2t_keras.translation.inference.batching import pad_batch
from t2t_keras.translation.options import Request, SearchOptions
from tests.pretrained import peers
from tests.support import PAIRS, REFERENCES, ROOT, SOURCES, same_weights

pytestmark = pytest.mark.slow
# Each family's tag for German, if the decoder starts with one.
GERMAN = {"mbart": "de_DE", "m2m": "__de__", "nllb": "deu_Latn"}
FAMILIES = ["bart", *GERMAN, "mt5", "madlad"]
LIMIT = 12


class Both(NamedTuple):
    folder: Any
    model: Any
    tokenizer: Any
    ours: Any


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    @functools.cache
    def made(family):
        folder = tmp_path_factory.mktemp(family)
        theirs = getattr(peers, family)(folder / "theirs")
        languages = {} if family in ("bart", "mt5") else {"source_lang": "en", "target_lang": "de"}
        t2t_keras.import_model(folder / "theirs", folder / "ours", **languages)
        return Both(folder, *theirs, ModelDirectory(folder / "ours").load())

    return made


def their_inputs(family, tokenizer, texts):
    tag = "<2de> " * (family == "madlad")
    return tokenizer([tag + text for text in texts], padding=True, return_tensors="pt")


def unpadded(inputs):
    rows = zip(inputs.input_ids, inputs.attention_mask, strict=True)
    return [ids[mask > 0].tolist() for ids, mask in rows]


@pytest.mark.parametrize("family", FAMILIES)
def test_it_has_the_same_ids_text_and_logits(both, family):
    _, model, theirs, trained = both(family)
    ours, pairs = trained.tokenizer, PAIRS[:20]
    texts = [source for source, _ in pairs] + ["The öl 我 sees ½ Ａ."] * (family != "madlad")
    read = [ours.with_forced_token(row, [])[0] for row in ours.encode_sources(texts)]
    assert read == unpadded(their_inputs(family, theirs, texts))
    sources, targets = zip(*EncodedCorpus(pairs, ours, 64), strict=True)
    assert list(sources) == read[: len(pairs)]
    theirs.tgt_lang = GERMAN.get(family, "").strip("_")
    assert list(targets) == theirs(text_target=[target for _, target in pairs]).input_ids
    assert [ours.target.decode(ids) for ids in targets] == [target for _, target in pairs]
    assert peers.largest_difference(model, trained, sources, targets) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_and_beam_search_find_the_same_tokens_and_scores(both, family):
    _, model, theirs, trained = both(family)
    ours, search = trained.tokenizer, decoding.decoding_function(trained)
    forced, own = int(ours.forces_first_token), trained.config.decoding
    options = {"bad_words_ids": [[n] for n in ours.banned_ids], "max_new_tokens": LIMIT + forced}
    options |= {"min_new_tokens": 1 + forced} if family != "bart" else {}
    if family in GERMAN:
        options["forced_bos_token_id"] = theirs.convert_tokens_to_ids(GERMAN[family])
    sources, lengths = pad_batch(ours.encode_sources(SOURCES), ours.pad_id), set()
    for beam_size in (1, own.beam_size):
        expected = model.generate(
            **their_inputs(family, theirs, SOURCES),
            **options,
            num_beams=beam_size,
            return_dict_in_generate=True,
            output_scores=True,
        )
        request = Request(beam_size=beam_size, max_length=LIMIT)
        found = search(sources, SearchOptions.of(request, own))
        rows = zip(found.ids[:, 0].numpy(), found.lengths[:, 0], expected.sequences, strict=True)
        for ids, length, theirs_ids in rows:
            assert ids[:length].tolist() == theirs_ids[1 + forced :][: int(length)].tolist()
            lengths.add(int(length))
    assert found.scores[:, 0].numpy() == pytest.approx(expected.sequences_scores.numpy(), abs=1e-4)
    assert len(lengths) > 1  # Otherwise the length penalty and the stopping rule are not tested.


@pytest.mark.parametrize("family", ["mbart", "nllb", "madlad", "bart"])
def test_the_older_files_on_the_hub_give_the_same_model(both, family, tmp_path):
    import torch

    folder, model, _, trained = both(family)
    old = shutil.copytree(folder / "theirs", tmp_path / "theirs")
    if family != "bart":
        shutil.copytree(folder / "original", old, dirs_exist_ok=True)
    for name in ("tokenizer.json", "model.safetensors"):
        (old / name).unlink()
    if family == "nllb":
        tags = {each.name: each.ids[0] for each in trained.tokenizer.languages.targets}
        (old / "added_tokens.json").write_text(json.dumps(tags))
    torch.save(model.state_dict(), old / "pytorch_model.bin")
    t2t_keras.import_model(old, tmp_path / "ours")
    assert same_weights(tmp_path / "ours", folder / "ours")
    found, expected = ModelDirectory(tmp_path / "ours").read_tokenizer(), trained.tokenizer
    assert found.source.encode(SOURCES) == expected.source.encode(SOURCES)
    assert found.languages.targets == expected.languages.targets
    assert found.banned_ids == expected.banned_ids


def test_added_tokens_are_read_as_transformers_reads_them_and_can_be_written(both):
    _, _, theirs, trained = both("mt5")
    ours, spaced = trained.tokenizer, "the wug { sees <sep> two words <extra_id_1> a dog"
    texts = [spaced, "the{dog<sep>awugs<extra_id_0>.", "{{ wug"]
    assert ours.encode_sources(texts) == theirs(texts).input_ids
    ids = theirs(spaced).input_ids
    assert ours.target.decode(ids) == spaced
    assert not set(ids) & set(ours.banned_ids)


@pytest.mark.parametrize(
    ("family", "count", "name"), [("mbart", 52, "zh_CN"), ("m2m", 100, "zh"), ("madlad", 5, "zh")]
)
def test_it_knows_its_languages(both, family, count, name):
    languages = both(family).ours.tokenizer.languages
    assert len(languages.sources) == len(languages.targets) == count
    assert languages.resolve("fr-CA", "zh-Hans").target == name
    with pytest.raises(UserError, match="does not translate into tlh"):
        languages.resolve("en", "tlh")


@pytest.mark.parametrize(
    ("family", "settings", "options", "message"),
    [
        ("mbart", {"tokenizer_class": "MBartTokenizer"}, {}, "other than mBART-50"),
        ("nllb", {"legacy_behaviour": True}, {}, "puts the language tag last"),
        ("nllb", {}, {"source_prefix": "to German:"}, "no prefix"),
        ("madlad", {}, {"source_prefix": "<2de> politely"}, "no other prefix"),
        ("nllb", {}, {"target_lang": "ja"}, "does not translate into ja; choose from de, en"),
    ],
)
def test_what_would_be_misread_is_refused(both, tmp_path, family, settings, options, message):
    theirs = shutil.copytree(both(family).folder / "theirs", tmp_path / "theirs")
    file = theirs / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    with pytest.raises(UserError, match=message):
        t2t_keras.import_model(theirs, tmp_path / "ours", **options)


def test_a_forced_tag_stays_out_of_scores_prefixes_samples_and_attention(both):
    import torch

    folder, model, theirs, trained = both("nllb")
    translator, (source, target) = t2t_keras.load(folder / "ours"), PAIRS[0]
    theirs.tgt_lang = "fra_Latn"
    inputs = theirs(source, text_target=target, return_tensors="pt")
    model.set_attn_implementation("eager")
    with torch.no_grad():
        output = model(**inputs, output_attentions=True)
    log_probs = output.logits[0].log_softmax(-1).gather(1, inputs.labels.T)[1:, 0]
    [score] = translator.score([(source, target)], target_lang="fr")
    assert score.log_probs == pytest.approx(log_probs.tolist(), abs=1e-4)

    expected = output.cross_attentions[0][0].numpy()
    maps = t2t_keras.attention_maps(folder / "ours", f">>fra_Latn<< {source}", target)
    assert (maps.source_tokens[0], maps.target_tokens[0]) == (">>eng_Latn<<", ">>fra_Latn<<")
    assert maps.cross[0] == pytest.approx(expected, abs=1e-4)
    [row] = trained.tokenizer.encode_sources([f">>fra_Latn<< {source}"])
    weights = decoding.cross_attention(trained, row, inputs.labels[0, 1:].int().numpy()).numpy()
    assert weights == pytest.approx(np.pad(expected[:, 1:], [(0, 0), (0, 0), (1, 0)]), abs=1e-4)

    options = {"target_prefix": "Der Hu", "beam_size": 1, "max_length": LIMIT}
    greedy = translator.translate([source], **options)
    assert greedy[0].startswith("Der Hu")
    assert translator.translate([source], top_k=1, **options) == greedy


def test_a_tflite_export_forces_each_rows_own_tag(both, tmp_path):
    ours = both("nllb").folder / "ours"
    texts = [f">>{tag}<< {SOURCES[0]}" for tag in ("deu_Latn", "fra_Latn", "zho_Hant")]
    expected = t2t_keras.load(ours).translate_n_best(texts, 1)
    exported = t2t_keras.load(t2t_keras.export_model(ours, tmp_path, format="tflite"))
    for [found], [own] in zip(exported.translate_n_best(texts, 1), expected, strict=True):
        assert (found.translation, found.score) == (own.translation, pytest.approx(own.score, 1e-4))
    assert len({own.score for [own] in expected}) == len(texts)
    example = runpy.run_path(ROOT / "export/mobile/translate.py")["Translator"](tmp_path)
    rows = []
    example.search = lambda source_ids: (
        rows.append(source_ids[0].tolist()) or {"target_ids": source_ids}
    )
    example.translate(texts[1])
    assert rows == both("nllb").ours.tokenizer.encode_sources(texts[1:2])


def test_a_summariser_gets_its_text_whole_in_python_and_in_a_saved_model(both, tmp_path):
    folder, model, theirs, trained = both("bart")
    texts = [f"{SOURCES[0]}\n{SOURCES[1]} See {{0}} 我.", "THE DOG SEES 12 CATS.", SOURCES[2]]
    inputs = their_inputs("bart", theirs, map(normalize, texts))
    ids = model.generate(**inputs, suppress_tokens=list(trained.tokenizer.banned_ids))
    expected = list(map(normalize, theirs.batch_decode(ids, skip_special_tokens=True)))
    served = t2t_keras.export_model(folder / "ours", tmp_path / "saved")
    for translator in map(t2t_keras.load, (folder / "ours", served)):
        found = translator.review([*texts, ""])
        assert [each.translation for each in found] == [*expected, ""]
        assert {why for each in found for why in each.reasons} <= {"cut"}
        with pytest.raises(UserError, match="reads plain text"):
            translator.translate(texts, format="html")
    with pytest.raises(UserError, match="use --format=tflite"):
        t2t_keras.export_model(folder / "ours", tmp_path / "text", format="tflite_text")


def test_a_students_smaller_byte_level_vocabulary_spells_any_text(both):
    whole = both("bart").ours.tokenizer
    kept = needed_ids(whole, PAIRS[:2])
    cut, texts = cut_tokenizer(whole, kept), [*REFERENCES, "½ 我"]
    assert cut.vocab_size < whole.vocab_size
    assert [cut.target.decode(ids) for ids in cut.source.encode(texts)] == texts
    assert [
        whole.target.decode(np.take(kept, x).tolist()) for x in cut.source.encode(texts)
    ] == texts
