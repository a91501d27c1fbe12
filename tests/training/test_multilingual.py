"""One model for several directions: trained, fine-tuned, and asked for each in every engine."""

import dataclasses
import json
import re
import runpy

import pytest
import yaml

import t2t_keras
from t2t_keras import Corpus, UserError
from t2t_keras.data.corpus import DirectedCorpus
from t2t_keras.data.store import Store
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import Direction, Language, Languages
from t2t_keras.training.preparation import languages, stored
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs
from tests.support import PAIRS, ROOT, SMALL, command, run, succeeds
from tests.translation.engines.test_every_engine import open_engine

# "Russian" and "Greek" are the English words in other alphabets, and Russian says each one twice.
ALPHABETS = {"ru": 0x430, "el": 0x3B1}
WIDER = {**SMALL, "model.d_model": 48, "model.d_ff": 96, "training.batch_tokens": 512}
TEST = range(20, 40)


def lines(language, rows):
    if language in ("en", "de"):
        return [PAIRS[n][language == "de"] for n in rows]
    letters = {ord("a") + n: ALPHABETS[language] + n % 24 for n in range(26)}
    words = (x.lower().translate(letters).rstrip(".").split() for x in lines("en", rows))
    return [" ".join(x for x in own for _ in range(1 + (language == "ru"))) + "." for own in words]


def corpus(folder, source, target, rows=range(100, 3000)):
    paths = [folder / f"{rows.start}-{rows.stop}.{language}" for language in (source, target)]
    for path in paths:
        path.write_text("\n".join(lines(path.suffix[1:], rows)) + "\n", encoding="utf-8")
    return {
        "source": str(paths[0]),
        "target": str(paths[1]),
        "source_lang": source,
        "target_lang": target,
    }


def language_of(text):
    """Tells the language by its words, or returns None for a mixture."""
    words = set(text.lower().replace(".", "").split())
    known = {
        x: " ".join(lines(x, range(400))).lower().replace(".", "") for x in ("en", "de", *ALPHABETS)
    }
    return next((x for x, own in known.items() if words and words <= set(own.split())), None)


def written(translator, source, **options):
    return set(map(language_of, translator.translate(lines(source, TEST), **options)))


@pytest.fixture(scope="module")
def trained_by_command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multilingual")
    ways = ("en", "de"), ("en", "ru"), ("de", "en")
    data = {
        "train": [corpus(folder, *way) for way in ways],
        "valid": [corpus(folder, *way, range(10)) for way in ways],
    }
    (folder / "a.yaml").write_text(yaml.safe_dump({"extends": "demo", "data": data, **WIDER}))
    flags = f"--config={folder}/a.yaml", f"--model_dir={folder}/model", "--steps=700"
    result = run(command("train", *flags))
    assert result.returncode == 0, result.stderr
    return folder / "model", result.stderr


@pytest.fixture(scope="module")
def model(trained_by_command):
    return trained_by_command[0]


@pytest.fixture(scope="module")
def keras(model):
    return t2t_keras.load(model)


def test_the_model_writes_the_language_that_is_asked_for(keras):
    assert written(keras, "en", target_lang="deu") == {"de"}
    assert written(keras, "en", target_lang="ru-RU") == {"ru"}
    assert written(keras, "de", source_lang="de") == {"en"}


def test_the_language_holds_for_every_sentence_of_a_line(keras):
    texts = lines("en", TEST[:3])
    one_by_one = " ".join(keras.translate(texts, target_lang="ru"))
    assert keras.translate([" ".join(texts)], target_lang="ru") == [one_by_one]
    assert keras.translate([f">>ru<< {' '.join(texts)}", ""]) == [one_by_one, ""]


def test_each_direction_is_validated_and_has_its_own_length_ratio(trained_by_command, keras):
    model, log = trained_by_command
    words = [line for line in log.splitlines() if "validation loss" in line][-1].split()
    assert words[-6::2] == ["en→de", "en→ru", "de→en"]
    assert float(words[-7]) == pytest.approx(sum(map(float, words[-5::2])) / 3, abs=0.01)
    ratios = {str(way): ratio for way, ratio in keras.languages.length_ratios}
    assert ratios["en→ru"] > 1.5 > 1.1 > ratios["en→de"]
    assert ModelDirectory(model).read_config().decoding.length_ratio == ratios["en→ru"]
    for target in ("de", "ru"):
        found = keras.review(lines("en", TEST), target_lang=target)
        assert not {"too_short", "too_long", "cut"} & {why for x in found for why in x.reasons}


def test_scoring_and_evaluating_take_the_corpus_languages(keras, tmp_path):
    right = Corpus(**corpus(tmp_path, "en", "de", TEST))
    wrong = right.model_copy(update={"target_lang": "ru"})
    assert t2t_keras.evaluate(keras, right).bleu > 30 > 1 > t2t_keras.evaluate(keras, wrong).bleu
    assert all(
        x.log_prob > y.log_prob for x, y in zip(*map(keras.score, (right, wrong)), strict=True)
    )


def test_a_document_is_translated_into_the_language_that_it_declares(keras, tmp_path):
    [source] = lines("en", TEST[:1])
    header = 'msgid ""\nmsgstr "Language: {}\\n"\n\n'
    (po := tmp_path / "a.po").write_text(f'{header.format("ru_RU")}msgid "{source}"\nmsgstr ""\n')
    t2t_keras.translate_document(keras, po, tmp_path / "b.po")
    first_word = keras.translate([source], target_lang="ru")[0].split()[0]
    assert first_word in (tmp_path / "b.po").read_text()
    po.write_text(po.read_text().replace("ru_RU", "fr"))
    with pytest.raises(UserError, match="does not translate into fr; choose from de, en, ru"):
        t2t_keras.translate_document(keras, po, tmp_path / "c.po")


@pytest.fixture(scope="module")
def path_of(model, tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("exports"), {}

    def find(format):
        if format not in paths:
            paths[format] = folder / t2t_keras.export_model(model, folder / format, format=format)
        return paths[format]

    return find


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tflite", "saved_model", "serving", "tflite_text"])
def test_every_engine_gives_the_text_of_keras_in_every_direction(keras, path_of, name):
    for engine in open_engine(name, path_of):
        assert engine.languages == keras.languages
        for source, target in keras.languages.directions:
            texts = [*lines(source, TEST), "  " + " ".join(lines(source, TEST[:3])), ""]
            expected = keras.translate(texts, source_lang=source, target_lang=target)
            assert engine.translate(texts, target_lang=target.upper()) == expected
            tagged = [f">>{source}:{target}<< {text}" for text in texts[:-1]]
            assert engine.translate([*tagged, ""]) == expected
        for text, options in (
            ("A dog", {}),
            (">>fr<< A dog", {}),
            ("A dog", {"target_lang": "fr"}),
        ):
            with pytest.raises(UserError, match=r"target_lang|no such language tag|de, en, ru"):
                engine.translate([text], **options)


@pytest.mark.slow
def test_one_batch_of_the_saved_model_holds_several_languages_and_errors(keras, path_of):
    predict = t2t_keras.load(path_of("saved_model")).engine.predict
    [text], codes = lines("en", TEST[:1]), ["de", "RU_ru", "deu_Latn", "zt", "", "en"]
    found = predict(
        "translate_to", {"text": [text] * 6, "source_lang": ["en"] * 6, "target_lang": codes}
    )
    expected = [keras.translate([text], target_lang=code)[0] for code in codes[:3]]
    assert found["translation"] == [*expected, "", "", ""]
    assert [bool(error) for error in found["error"]] == [False] * 3 + [True] * 3
    assert found["error"][3] == "target_lang should be one of de, en, ru"


@pytest.mark.slow
def test_an_export_may_fix_its_target_language(model, keras, path_of, tmp_path):
    flags = f"--model={model}", f"--output={tmp_path}", "--format=tflite", "--target_lang=rus"
    fixed, texts = t2t_keras.load(succeeds(command("export", *flags)).strip()), lines("en", TEST)
    expected = keras.translate(texts, target_lang="ru")
    assert fixed.translate(texts) == expected
    with pytest.raises(UserError, match=r"choose from ru$"):
        fixed.translate(texts, target_lang="de")
    app = runpy.run_path(ROOT / "export/mobile/translate.py")["Translator"]
    assert app(tmp_path).translate(texts[0]) == expected[0]
    assert app(path_of("tflite").parent).translate(f">>ru<< {texts[0]}") == expected[0]


@pytest.mark.slow
def test_fine_tuning_adds_a_direction_and_keeps_the_others(model, tmp_path):
    overrides = {
        "training.learning_rate": 0.005,
        "training.batch_tokens": 1024,
        "model.max_length": 80,
    }
    data = Corpus(**corpus(tmp_path, "en", "el", range(100, 1500)))
    t2t_keras.train(
        "finetune", tmp_path / "m", data, steps=700, overrides=overrides, init_from=model
    )
    tuned = t2t_keras.load(tmp_path / "m")
    # So small a model still misspells some words of a script that it writes letter by letter.
    greek = tuned.translate(lines("en", TEST), target_lang="el")
    assert all(re.fullmatch(r"[α-ω .]+", text) for text in greek)
    assert "el" in map(language_of, greek)
    for source, target in (("en", "de"), ("en", "ru"), ("de", "en")):
        assert written(tuned, source, target_lang=target) == {target}


def prepared(folder, train, valid=(), **overrides):
    """Prepares the data of a run, and returns its directory and the store's plan."""
    config, directory = t2t_keras.load_config("demo", overrides), ModelDirectory(folder / "m")
    inputs = stored.Inputs(train, valid, None)
    stored.prepare(directory, config, inputs, "")
    store, plan, _ = stored.open_prepared(directory, config, inputs)
    with store:
        return directory, plan


def test_lines_with_language_tags_train_a_model_that_reads_them(tmp_path):
    rows = range(200)
    pairs = [
        (f">>{code}<< {source}", target)
        for code in ("de", "ru")
        for source, target in zip(lines("en", rows), lines(code, rows), strict=True)
    ]
    directory, _ = prepared(tmp_path, [pairs])
    tokenizer = directory.read_tokenizer()
    tags = tokenizer.languages.target_names
    assert tags == {"de": (tokenizer.vocab_size - 2,), "ru": (tokenizer.vocab_size - 1,)}
    assert set(tokenizer.banned_ids) > {*tags["de"], *tags["ru"]}
    with Store(directory / "data") as store:
        for rows, ids in zip(store.corpora, tags.values(), strict=True):
            assert {store[n][0][0] for n in rows} == set(ids)
            assert not any(">" in tokenizer.source.decode(store[n][0].tolist()) for n in rows)


def test_an_epoch_has_each_direction_by_its_temperature(tmp_path):
    train = [Corpus(**corpus(tmp_path, "en", x, range(n))) for x, n in (("de", 1800), ("ru", 200))]
    valid = [Corpus(**corpus(tmp_path, "en", "de", range(2000, 2010)))]
    _, plan = prepared(tmp_path, train, valid, **{"training.sampling_temperature": 2})
    rows = [row for n in range(plan.batches_per_epoch) for row in plan.batch(n)[1]]
    assert sum(row >= 1800 for row in rows) == pytest.approx(500, abs=5)
    assert len(rows) == pytest.approx(2000, abs=5)


def test_a_held_out_sentence_is_not_trained_on_in_any_direction(tmp_path):
    ways = ("en", "de"), ("de", "en"), ("ru", "en")
    directory, _ = prepared(tmp_path, [Corpus(**corpus(tmp_path, *x, range(500))) for x in ways])
    tokenizer, valid = directory.read_tokenizer(), read_valid_pairs(directory)
    split = [(*tokenizer.languages.split_tag(source), target) for source, target in valid]
    assert {direction for direction, *_ in split} == set(ways)
    with Store(directory / "data") as store:
        sides = (ids for n in range(len(store.lengths)) for ids in store[n])
        trained = {tokenizer.source.decode(ids.tolist()) for ids in sides}
    assert len(trained) > 1000
    assert trained.isdisjoint(text for _, *pair in split for text in pair)


def test_a_bilingual_model_knows_its_languages_and_needs_no_tag(tmp_path):
    data = corpus(tmp_path, "en", "de", range(200)) | {"target_lang": "deu_Latn"}
    directory, _ = prepared(tmp_path, [Corpus(**data)])
    stored = json.loads((tmp_path / "m/tokenizer.json").read_text())["languages"]
    assert (stored["sources"], stored["targets"]) == ({"en": []}, {"de": []})
    with pytest.raises(UserError, match="does not translate into fr; choose from de"):
        directory.read_tokenizer().languages.resolve(None, "fr")


def test_a_corpus_without_a_language_is_refused_among_several(tmp_path):
    train = [Corpus(**corpus(tmp_path, "en", code, range(200))) for code in ("de", "ru")]
    with pytest.raises(UserError, match=r"no target language.*de, ru; give it a target_lang"):
        prepared(tmp_path, [*train, PAIRS[:50]])
    with pytest.raises(UserError, match=r"validation data.*give the corpus a target_lang"):
        prepared(tmp_path, train, [PAIRS[:50]])


BILINGUAL = Languages((Language("en"),), (Language("de"),))
MARKING = Languages(*[(Language("eng_Latn", (7,)), Language("por_Latn", (8,)))] * 2)


@pytest.mark.parametrize(
    ("known", "ways", "sources", "targets", "default"),
    [
        (BILINGUAL, "en>fr", "en", "fr", "fr"),
        (BILINGUAL, ">", "", "", ""),
        (BILINGUAL, "en>de en>fr", "en", "de fr+0", "de"),
        (BILINGUAL, "en>cs en>fr", "en", "cs+0 fr+1", None),
        (MARKING, "en>pt-BR", "eng_Latn=7 por_Latn=8", "eng_Latn=7 por_Latn=8", None),
        (
            MARKING,
            "en>hsb hsb>en",
            "eng_Latn=7 por_Latn=8 hsb+0",
            "eng_Latn=7 por_Latn=8 hsb+0",
            None,
        ),
        (MARKING, "en>pt en>pt-PT", "eng_Latn=7 por_Latn=8", "eng_Latn=7 por_Latn=8 pt-PT+0", None),
    ],
)
def test_fine_tuning_adds_only_the_tags_that_are_needed(
    trained, known, ways, sources, targets, default
):
    before = dataclasses.replace(trained.tokenizer, languages=known)
    corpora = [DirectedCorpus([], Direction(*way.split(">"))) for way in ways.split()]
    after = languages.with_languages(
        before, languages.with_model_names(corpora, known), known.reads_tags
    )

    def shown(side):
        size = before.vocab_size
        return " ".join(
            x + "".join(f"+{n - size}" if n >= size else f"={n}" for n in ids) for x, ids in side
        )

    own = after.languages
    assert (shown(own.sources), shown(own.targets)) == (sources, targets)
    assert (None if own.needs_choice else own.resolve().target) == default
