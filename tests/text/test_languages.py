"""The one resolver of language codes, and how a model's languages answer a request."""

import json

import pytest

from t2t_keras import UserError
from t2t_keras.text.directions import Direction, Language, Languages
from t2t_keras.text.languages import best_match, is_turkic, standard_tag

NLLB = "deu_Latn nob_Latn nno_Latn zsm_Latn ind_Latn tgl_Latn por_Latn zho_Hans zho_Hant yue_Hant"
NLLB += " arb_Arab ary_Arab srp_Cyrl bos_Latn pes_Arab prs_Arab"
OPUS, MBART = "cmn_Hans cmn_Hant por pob fra", "en_XX zh_CN pt_XX de_DE ar_AR"


@pytest.mark.parametrize(
    ("names", "matches"),
    [
        (NLLB, "zh:zho_Hans zh-Hant:zho_Hant zh_TW:zho_Hant zt:zho_Hant zh-HK:zho_Hant"),
        (NLLB, "no:nob_Latn nn:nno_Latn ms:zsm_Latn id:ind_Latn tl:tgl_Latn fil:tgl_Latn"),
        (NLLB, "pt-BR:por_Latn pb:por_Latn DE-at:deu_Latn ar:arb_Arab ar-EG:arb_Arab"),
        (NLLB, "sr:srp_Cyrl fa:pes_Arab fa-AF:prs_Arab yue:yue_Hant"),
        (NLLB, "sr-Latn: sr@latin: hr: da: german: :"),
        (OPUS, "zh:cmn_Hans zt:cmn_Hant pt:por pt-PT:por pt-BR:pob pb:pob fr_CA.UTF-8:fra"),
        (MBART, "en:en_XX en-GB:en_XX zh:zh_CN zh-Hant: pb:pt_XX deu_Latn:de_DE ar:ar_AR"),
        ("zh no de", "zh-Hant: zh_TW: zt: zh-CN:zh zho_Hans:zh nb:no nn: deu_Latn:de gsw:"),
        ("pt-BR pt-PT formal", "pt:pt-BR pt-AO:pt-PT formal:formal"),
    ],
)
def test_a_code_matches_its_own_language_and_script_or_nothing(names, matches):
    expected = dict(each.split(":") for each in matches.split())
    assert {code: best_match(code, names.split()) or "" for code in expected} == expected


def test_codes_are_stored_in_their_standard_form():
    typed = "pt_br", "deu_Latn", "pb", "zt", "iw", "cmn_Hant"
    assert list(map(standard_tag, typed)) == ["pt-BR", "de", "pt-BR", "zh-Hant", "he", "zh-Hant"]
    with pytest.raises(UserError, match="'german' is no language's code"):
        standard_tag("german")


def test_only_latin_turkic_alphabets_have_a_dotless_i():
    names = "tr", "tur_Latn", "az-AZ", "azj_Latn", "az-Cyrl", "azb_Arab", "trv", "de", ""
    assert [name for name in names if is_turkic(name)] == list(names[:4])


def languages(directions, source_ids=False, **more):
    pairs = tuple(Direction(*each.split(">")) for each in directions.split())
    sources, targets = (dict.fromkeys(side) for side in zip(*pairs, strict=True))
    return Languages(
        tuple(Language(x, (n,) * source_ids) for n, x in enumerate(sources, 20)),
        tuple(Language(x, (n,)) for n, x in enumerate(targets, 10)),
        pairs,
        **more,
    )


THROUGH_ENGLISH = languages("en>de en>zh de>en zh>en")


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (None, "de-CH", "en→de"),
        ("de", None, "de→en"),
        (None, "en", "→en"),
        ("zh_CN", "eng", "zh→en"),
    ],
)
def test_a_language_that_is_the_only_choice_may_be_left_out(source, target, expected):
    assert str(THROUGH_ENGLISH.resolve(source, target)) == expected


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (None, None, "translates into de, en, zh; give --target_lang"),
        ("en", None, "translates into de, zh; give --target_lang"),
        (None, "zh-Hant", "does not translate into zh-Hant; choose from de, en, zh$"),
        ("fr", "en", "does not translate from fr; choose from de, en, zh$"),
        ("de", "zh", "does not translate de→zh; it has en→de, en→zh, de→en, zh→en$"),
    ],
)
def test_what_a_model_lacks_is_refused_with_what_it_has(source, target, message):
    with pytest.raises(UserError, match=message):
        THROUGH_ENGLISH.resolve(source, target)


def test_a_model_that_marks_its_source_must_be_told_which():
    marking = languages("en>de fr>de", source_ids=True)
    assert marking.ids_of(marking.resolve("fr")) == (10, 21)
    with pytest.raises(UserError, match="translates from en, fr; give --source_lang"):
        marking.resolve()


@pytest.mark.parametrize("text", [">>de<< Hi", " >>de<<Hi", ">>en:de<< Hi", "<2de> Hi"])
def test_a_tag_overrides_the_request_and_is_no_part_of_the_text(text):
    assert THROUGH_ENGLISH.direction_of(text, Direction("", "zh")) == (("en", "de"), "Hi")


@pytest.mark.parametrize("text", ["<20> kg", ">> de << Hi", "Hi >>de<<", ">>1<< Hi"])
def test_what_only_looks_like_a_tag_stays_in_the_text(text):
    assert THROUGH_ENGLISH.direction_of(text, Direction("", "zh")) == (("en", "zh"), text)


def test_a_restricted_model_refuses_its_other_languages():
    german = THROUGH_ENGLISH.restricted(None, "de")
    assert german.resolve() == ("en", "de")
    for attempt in (lambda: german.resolve(None, "zh"), lambda: german.split_tag(">>zh<< Hi")):
        with pytest.raises(UserError, match=r"(choose from de|it has >>de<<)$"):
            attempt()


def test_languages_and_their_ratios_survive_json():
    ratios = (Direction("de", "en"), 0.8), (Direction("zh", "en"), 1.2)
    before = languages("de>en zh>en", default=Direction("zh", "en"), length_ratios=ratios)
    after = Languages.from_json(json.loads(json.dumps(before.to_json())))
    assert after == before
    asked = ("de", "en"), ("", "en"), ("en", "de")
    assert [after.length_ratio(Direction(*each)) for each in asked] == [0.8, 1.0, None]
