"""The exports as CTranslate2 and `transformers` run them, beside our own model."""

import dataclasses
import json

import numpy as np
import pytest
import sentencepiece
from hypothesis import given, settings

import t2t_keras
from benchmarks import libraries
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.text.sentences import normalize
from tests.export.libraries import variants
from tests.pretrained import peers
from tests.support import ANY_TEXT, SOURCES, VERSE, same_weights, stored_weights

pytestmark = pytest.mark.slow
TEXTS, STEPS = SOURCES[:3], 6
ONLY_CTRANSLATE2 = {
    "T5 with biases": variants.T5 | {"norm_epsilon": 0.1},
    "learned post-norm": {"norm": "post", "positions": "learned", "d_v": 8, "gated": True},
}


def log_probs(trained, source, target):
    """Returns our log-probabilities [T, V] after each prefix of `target`, without banned tokens."""
    _, tokenizer, model = trained
    inputs = ids = np.array([[tokenizer.start_id, *target]])
    if source:
        inputs = {"source_ids": np.array([source]), "target_ids": ids}
        inputs["source_mask"] = inputs["source_ids"] >= 0
    logits = model(inputs).numpy()[0]
    logits[:, list(tokenizer.banned_ids)] = -np.inf
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def assert_greedy(trained, source, written, scores=None, given=()):
    """Checks that each token is our likeliest, and that `scores` are our log-probabilities."""
    ours = log_probs(trained, source, [*given, *written[:-1]])[len(given) :]
    if scores is not None:
        np.testing.assert_allclose(scores, ours[np.arange(len(written)), written], atol=1e-3)
    ours[0, trained.tokenizer.end_id] = -np.inf  # An output is never empty.
    assert ours.argmax(axis=1).tolist() == list(written)


def opened(ours, folder, **options):
    import transformers

    t2t_keras.export_model(ours, folder, format="transformers", **options)
    is_generator = ModelDirectory(ours).read_config().model.is_language_model
    kind = transformers.AutoModelForCausalLM if is_generator else transformers.AutoModelForSeq2SeqLM
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def check_transformers(trained, model, tokenizer, texts, asked=UNSPECIFIED, **options):
    own, inputs = trained.tokenizer, tokenizer(texts, padding=True, return_tensors="pt")
    search = {"num_beams": 1, "do_sample": False, "max_new_tokens": STEPS}
    found = model.generate(
        **inputs, **search, **options, return_dict_in_generate=True, output_logits=True
    )
    logits = np.stack(found.logits, axis=1)
    logits[:, :, list(own.banned_ids)] = -np.inf
    scores = logits - np.logaddexp.reduce(logits, axis=2, keepdims=True)
    for n, text in enumerate(TEXTS):
        read = inputs.input_ids[n][inputs.attention_mask[n] > 0].tolist()
        written = found.sequences[n, -logits.shape[1] :].tolist()
        written = written[: [*written, own.end_id].index(own.end_id) + 1]
        if trained.config.model.is_language_model:
            source, given = None, own.target.encode([text])[0]
            assert read == [own.start_id, *given]
        else:
            source, given = own.with_forced_token(own.encode_sources([text], asked)[0], [])
            assert (read, written[: len(given)]) == (source, given)
            decoded = tokenizer.decode(written, skip_special_tokens=True)
            assert decoded.split() == own.target.decode(written).split() or "\ufffd" in decoded
        steps = np.arange(len(given) * bool(source), len(written))
        written = np.array(written)[steps]
        assert_greedy(trained, source, written, scores[n, steps, written], given)


def check_ctranslate2(ours, trained, asked=UNSPECIFIED):
    import ctranslate2

    own, folder = trained.tokenizer, ours.with_name("ct2")
    t2t_keras.export_model(ours, folder, format="ctranslate2")
    stored = json.loads((folder / "settings.json").read_text("utf-8"))
    [names] = (json.loads(x.read_text()) for x in folder.glob("*vocabulary.json"))
    if (folder / "tokenizer.model").exists():
        pieces = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
        rows = pieces.encode(TEXTS, out_type=str)
    else:
        import tokenizers

        pieces = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        rows = [pieces.encode(text, add_special_tokens=False).tokens for text in TEXTS]
    if trained.config.model.is_language_model:
        options = {"sampling_topk": 1, "max_length": STEPS, "include_prompt_in_result": False}
        for text, row in zip(TEXTS, rows, strict=True):
            [found] = ctranslate2.Generator(str(folder)).generate_batch(
                [stored["prompt_prefix"] + row], **stored["options"] | options
            )
            assert_greedy(trained, None, found.sequences_ids[0], given=own.target.encode([text])[0])
        return
    source_lang, target_lang = own.languages.resolve(*asked)
    prefixes, start = stored["source_prefixes"], stored["target_prefixes"].get(target_lang, [])
    rows = [prefixes[source_lang if start else target_lang] + row for row in rows]
    options = {"beam_size": 1, "max_decoding_length": STEPS, "return_end_token": True}
    translator = ctranslate2.Translator(str(folder))
    found = translator.translate_batch(rows, [start] * len(rows), **stored["options"] | options)
    scored = translator.score_batch(rows, [each.hypotheses[0] for each in found])
    for text, each, scores in zip(TEXTS, found, scored, strict=True):
        source, given = own.with_forced_token(own.encode_sources([text], asked)[0], [])
        written = list(map(names.index, each.hypotheses[0]))
        assert written[: len(given)] == given
        scores = None if given else scores.log_probs[: len(written)]
        assert_greedy(trained, source, written[len(given) :], scores, given)


@pytest.mark.parametrize("name", variants.VARIANTS)
def test_both_libraries_compute_what_we_do(name, tmp_path):
    model_type, changes = variants.VARIANTS[name]
    trained = variants.write(tmp_path / "ours", changes)
    model, tokenizer = opened(tmp_path / "ours", tmp_path / "hub")
    assert model.config.model_type == model_type
    check_transformers(trained, model, tokenizer, TEXTS)
    check_ctranslate2(tmp_path / "ours", trained)

    for each in (model, tokenizer):  # This is how a model that was trained there comes back.
        each.save_pretrained(tmp_path / "saved")
    (tmp_path / "hub/original").rename(tmp_path / "saved/original")
    t2t_keras.import_model(tmp_path / "saved", tmp_path / "back")
    back = ModelDirectory(tmp_path / "back").load()
    assert back.config == trained.config
    source = None if trained.config.model.is_language_model else [300, 301, 3]
    np.testing.assert_allclose(*(log_probs(x, source, [302]) for x in (back, trained)), atol=1e-4)


@pytest.mark.parametrize("name", ONLY_CTRANSLATE2)
def test_ctranslate2_also_takes_what_transformers_lacks(name, tmp_path):
    trained = variants.write(tmp_path / "ours", ONLY_CTRANSLATE2[name], has_biases=True)
    check_ctranslate2(tmp_path / "ours", trained)


def test_a_tag_chooses_the_language_unless_the_export_has_only_one(tmp_path):
    trained = variants.write(tmp_path / "ours", {}, variants.multilingual())
    french, tagged = Direction("", "fr"), [f">>fr<< {text}" for text in TEXTS]
    check_ctranslate2(tmp_path / "ours", trained, french)
    check_transformers(trained, *opened(tmp_path / "ours", tmp_path / "all"), tagged, french)
    assert "`>>de<<` for de, `>>fr<<` for fr" in (tmp_path / "all/README.md").read_text("utf-8")
    fixed = opened(tmp_path / "ours", tmp_path / "french", target_lang="fr")
    check_transformers(trained, *fixed, [tagged[0], *TEXTS[1:]], french)


@pytest.mark.parametrize("family", ["marian", "bart", "mbart", "nllb", "m2m", "mt5", "madlad"])
def test_an_imported_model_can_leave_again(family, tmp_path):
    getattr(peers, family)(tmp_path / "theirs")
    t2t_keras.import_model(tmp_path / "theirs", ours := tmp_path / "ours")
    directory, unblocked = ModelDirectory(ours), {"decoding.no_repeat_ngram_size": 0}
    config = t2t_keras.load_config(directory.read_config(), {**unblocked, "decoding.min_length": 1})
    directory.write_config(config)
    trained = directory.load()
    languages = trained.tokenizer.languages
    asked = languages.resolve("en", "de") if languages else UNSPECIFIED
    check_ctranslate2(ours, trained, asked)

    model, tokenizer = opened(ours, tmp_path / "hub")
    assert model.config.model_type == {"nllb": "m2m_100", "m2m": "m2m_100"}.get(
        family, "t5" if family in ("mt5", "madlad") else family
    )
    tags = {"marian": ">>deu<< ", "mbart": "en_XX ", "nllb": "eng_Latn ", "m2m": "__en__ "}
    texts = [(tags | {"madlad": "<2de> "}).get(family, "") + text for text in TEXTS]
    forced = (
        {"forced_bos_token_id": trained.tokenizer.prefix_for(asked)[0]}
        if family in ("mbart", "nllb", "m2m")
        else {}
    )
    check_transformers(trained, model, tokenizer, texts, asked, **forced)
    if family == "mt5":
        [ids] = trained.tokenizer.encode_sources([text := "The wug sees {two words."])
        assert tokenizer(text).input_ids == ids
        assert tokenizer.decode(ids[:-1]) == trained.tokenizer.target.decode(ids)
    t2t_keras.import_model(tmp_path / "hub", tmp_path / "back")
    assert same_weights(ours, tmp_path / "back")


@pytest.mark.parametrize("algorithm", ["bpe", "unigram", "char"])
@pytest.mark.parametrize("is_exact", [False, True], ids=["translator", "generator"])
def test_the_tokenizer_gives_our_ids_for_any_text(algorithm, is_exact, tmp_path):
    own = variants.tokenizer(algorithm, is_exact)
    own = dataclasses.replace(own, source_prefix="" if is_exact else "to (German):")
    variants.write(tmp_path / "ours", variants.GENERATOR if is_exact else {}, own)
    _, theirs = opened(tmp_path / "ours", tmp_path / "hub")

    @settings(max_examples=100)
    @given(ANY_TEXT.filter(lambda text: "▁" not in text))
    def check(text):
        read = text if is_exact else normalize(text)
        [ids] = own.source.encode([read])
        assert theirs(text).input_ids == ([own.start_id, *ids] if is_exact else own.source_ids(ids))
        assert theirs.decode(ids) == read

    check()
    if is_exact:
        assert theirs.decode(theirs(VERSE).input_ids, skip_special_tokens=True) == VERSE
    else:
        assert theirs("to (German): A dog.").input_ids == theirs("A dog.").input_ids
        assert theirs.convert_tokens_to_string(["▁", "a", "▁", "▁", "b"]) == "a b"


def test_the_manuals_examples_translate_as_we_do_without_this_package(
    model_dir, translator, tmp_path
):
    libraries.export(model_dir, tmp_path)
    ours = translator.translate(SOURCES, beam_size=1)
    for library in libraries.LIBRARIES:
        assert libraries.in_library(library, tmp_path, SOURCES, is_greedy=True) == ours
    small, whole = tmp_path / "exports/ct2/model.bin", tmp_path / "float32/model.bin"
    small.parent.rename(whole.parent)
    t2t_keras.export_model(model_dir, small.parent, format="ctranslate2", precision="int8")
    parameters = sum(x.size for x in stored_weights(model_dir).values())
    assert whole.stat().st_size - small.stat().st_size > 2.5 * parameters  # Nearly 3 bytes of 4.
    found = libraries.in_library("CTranslate2", tmp_path, SOURCES, is_greedy=False)
    assert np.mean(np.array(found) == translator.translate(SOURCES)) >= 0.9
