"""`source_lang="auto"` finds each text's language among the model's."""

import pytest

from t2t_keras import UserError
from tests.documents.doubles import SHOUTING, through
from tests.translation.labelling import ENGLISH, FRENCH, GERMAN, RUSSIAN, TRADITIONAL, labelling

INTO_GERMAN = labelling("en:de", "fr:de")


def auto(translator, *texts, **options):
    return translator.translate(texts, source_lang="auto", **options)


def reasons(translator, *texts):
    return [each.reasons for each in translator.review(texts, source_lang="auto")]


def test_each_text_is_translated_from_its_own_language_and_keeps_its_place():
    found = auto(INTO_GERMAN, FRENCH, ENGLISH, GERMAN, FRENCH)
    assert found == [f"{FRENCH} fr:de", f"{ENGLISH} en:de", GERMAN, f"{FRENCH} fr:de"]
    assert reasons(INTO_GERMAN, FRENCH, GERMAN, "", "12:30") == [()] * 4


def test_a_model_is_asked_in_its_own_names():
    translator = labelling(among=["fra_Latn", "deu_Latn", "eng_Latn"])
    found = auto(translator, FRENCH, GERMAN, target_lang="de-AT")
    assert found == [f"{FRENCH} fra_Latn:deu_Latn", GERMAN]


def test_without_a_target_each_source_gets_its_only_one():
    both_ways = labelling("en:de", "de:en")
    assert auto(both_ways, ENGLISH, GERMAN) == [f"{ENGLISH} en:de", f"{GERMAN} de:en"]
    with pytest.raises(UserError, match="give --target_lang"):
        auto(labelling("en:de", "en:fr"), ENGLISH)


@pytest.mark.parametrize("text", [RUSSIAN, "Привет", "Mi vecino repara bicicletas en su jardín."])
def test_a_text_in_a_language_that_the_model_lacks_is_refused_with_the_list(text):
    with pytest.raises(UserError, match=rf"{text}' seems to be in \w+; give text in en, fr, or"):
        auto(INTO_GERMAN, ENGLISH, text)


@pytest.mark.parametrize("source", ["en", "pt", "fr", "cs"])
def test_a_text_that_says_little_of_its_language_is_not_refused(source):
    translator = labelling(f"{source}:de")
    for text in ("OK", "a", "Hi!", "PDF", "Taxi"):
        assert reasons(translator, text) == [("uncertain_language",)]


def test_another_script_is_refused():
    with pytest.raises(UserError, match="seems to be in zh-Hant; give text in zh,"):
        auto(labelling("zh:en"), TRADITIONAL)


def test_a_source_without_the_direction_is_refused():
    with pytest.raises(UserError, match="seems to be in fr; give text in en,"):
        auto(labelling("en:de", "fr:en"), FRENCH, target_lang="de")


def test_a_guess_is_flagged_unless_the_other_texts_settle_it():
    assert reasons(INTO_GERMAN, "Restaurant") == [("uncertain_language",)]
    assert auto(INTO_GERMAN, FRENCH, "Restaurant")[1] == "Restaurant fr:de"
    assert auto(INTO_GERMAN, ENGLISH, "Restaurant")[1] == "Restaurant en:de"
    assert reasons(INTO_GERMAN, FRENCH, "Restaurant") == [(), ()]


def test_a_short_text_that_is_left_as_it_is_gets_a_flag():
    [found] = INTO_GERMAN.review(["Guten Morgen"], source_lang="auto")
    assert (found.translation, found.reasons) == ("Guten Morgen", ("uncertain_language",))


def test_a_language_tag_sets_the_target_and_may_set_the_source():
    translator = labelling(among=["en", "de", "fr"])
    texts = f">>fr<< {GERMAN}", f">>fr:en<< {GERMAN}", f">>de<< {GERMAN}"
    found = auto(translator, *texts, target_lang="de")
    assert found == [f"{GERMAN} de:fr", f"{GERMAN} fr:en", GERMAN]


def test_a_model_that_rewrites_one_language_gets_every_text():
    assert auto(labelling("en-US:en-GB"), ENGLISH) == [f"{ENGLISH} en-US:en-GB"]


def test_an_only_source_that_cannot_be_detected_is_assumed_and_flagged():
    [found] = labelling("ti:en").review(["ሰላም ዓለም"], source_lang="auto")
    assert (found.translation, found.reasons) == ("ሰላም ዓለም ti:en", ("uncertain_language",))


def test_a_model_that_does_not_know_its_languages_cannot_detect():
    with pytest.raises(UserError, match="does not know its source languages"):
        auto(SHOUTING, ENGLISH)


def test_each_segment_of_a_document_is_detected():
    found = through(INTO_GERMAN, "a.txt", f"{FRENCH}\n\n{GERMAN}\n", source_lang="auto")
    assert found == f"{FRENCH} fr:de\n\n{GERMAN}\n"


def test_sources_that_cannot_be_detected_are_named_once(caplog):
    translator = labelling(among=["en", "de", "fr", "wo"])
    for target in ("de", "fr"):
        assert auto(translator, ENGLISH, target_lang=target) == [f"{ENGLISH} en:{target}"]
    assert caplog.text.count("wo cannot be detected") == 1
