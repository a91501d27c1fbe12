"""Language identification, alone and among a model's languages."""

import subprocess
import sys

import pytest

from t2t_keras.text.detection import detect, undetectable

SENTENCES = {
    "en": "My neighbour repairs old bicycles in his garden.",
    "de": "Mein Nachbar repariert im Garten alte Fahrräder.",
    "fr": "Mon voisin répare de vieux vélos dans son jardin.",
    "ru": "Мой сосед чинит старые велосипеды в своём саду.",
    "ja": "隣の人は庭で古い自転車を直しています。",
    "zh-Hans": "我的邻居正在他的花园里修理几辆旧自行车。",
    "zh-Hant": "我的鄰居正在他的花園裡修理幾輛舊腳踏車。",
    "sr": "Мој комшија поправља старе бицикле у својој башти.",
}


def best(text, among=()):
    return detect(text, among)[0].language


@pytest.mark.parametrize(("code", "text"), SENTENCES.items())
def test_a_sentence_gets_its_code_whatever_is_expected(code, text):
    assert best(text) == best(text.upper()) == best(text, ["it", "cs"]) == code


def test_confidences_are_probabilities_in_falling_order():
    confidences = [each.confidence for each in detect("Hotel Central")]
    assert len(confidences) > 1
    assert confidences == sorted(confidences, reverse=True)
    assert 0 < sum(confidences) <= 1
    assert detect(SENTENCES["de"])[0].confidence > 0.9


def test_the_expected_languages_settle_a_short_text_and_keep_their_names():
    assert best("Hotel", ["deu_Latn", "rus_Cyrl"]) == "deu_Latn"
    assert best("Hotel", ["eng_Latn", "rus_Cyrl"]) == "eng_Latn"
    assert best("Naboen min reparerer gamle sykler i hagen sin.", ["nob_Latn", "en"]) == "nob_Latn"


@pytest.mark.parametrize("text", ["Привет", "да", "犬", "שלום", "네"])
def test_a_word_in_another_script_is_not_taken_for_an_expected_language(text):
    assert best(text, ["en", "de"]) not in ("en", "de")


def test_a_script_is_never_taken_for_the_other_one():
    assert best(SENTENCES["zh-Hant"], ["zh", "en"]) == "zh-Hant"
    assert best(SENTENCES["zh-Hans"], ["zho_Hant", "zho_Hans"]) == "zho_Hans"
    latin = "Moj komšija uvek popravlja stare bicikle u bašti kada je lepo vreme."
    assert best(latin, ["srp_Cyrl", "srp_Latn"]) == "srp_Latn"


def test_characters_that_both_scripts_share_suit_either():
    assert [best("我今天不在家", [name]) for name in ("zh", "zh-TW")] == ["zh", "zh-TW"]


@pytest.mark.parametrize(
    "text", ["", " \n", "12:30 – 45%", "😀", "<br/>{name} https://example.com/the"]
)
def test_a_text_without_words_has_no_language(text):
    assert detect(text, ["en"]) == []


def test_tags_addresses_and_placeholders_are_ignored():
    marked = (
        '<a title="the story of today" href="/more">Sch&ouml;ne Gr&uuml;&szlig;e</a> {user_name} '
        "https://example.com/all-the-things-that-you-should-know <code>while this is true</code>"
    )
    assert detect(marked) == detect("Schöne Grüße")


def test_the_languages_that_cannot_be_detected_are_known():
    names = ["deu_Latn", "nb", "zho_Hant", "pt-BR", "sr-Latn", "tir_Ethi", "arb_Latn"]
    assert undetectable(names) == ["tir_Ethi", "arb_Latn"]


def test_the_classifier_is_imported_only_when_it_is_used():
    code = "import sys, t2t_keras.text.detection; print('py3langid' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_styled_and_full_width_letters_count_as_plain_ones():
    assert detect("𝐆𝐮𝐭𝐞𝐧 Ｍｏｒｇｅｎ") == detect("Guten Morgen")


def test_a_long_text_is_detected_surely_and_not_by_its_start():
    assert detect(SENTENCES["de"] * 5000)[0].confidence > 0.9
    assert best(SENTENCES["en"] * 50 + SENTENCES["ru"] * 5000) == "ru"
