"""The directions that several models give together, directly or through a pivot language."""

import pytest

from t2t_keras.translation.results import Omission
from tests.server.doubles import client_of, targets_of, translated
from tests.translation.labelling import ENGLISH, FRENCH, labelling


def test_the_list_has_every_direction_that_one_or_two_models_give():
    with client_of(labelling("fr:en", "en:de"), labelling("de:cs")) as client:
        assert targets_of(client) == {
            "fr": ["en", "de"],
            "en": ["de", "cs"],
            "de": ["cs"],
            "cs": [],
        }
        errors = [translated(client, "a", *x)["error"] for x in (("fr", "cs"), ("auto", "fr"))]
    assert errors == [
        "cs is not available as a target language from fr; choose from de, en",
        "fr is not available as a target language; choose from cs, de, en",
    ]


def test_another_script_is_neither_listed_nor_given():
    with client_of(labelling("en:zh")) as client:
        assert targets_of(client)["en"] == ["zh", "zh-Hans", "zh-CN"]
        assert [x.get("aliasOf") for x in client.get("/languages").json()] == [
            None,
            None,
            "zh",
            "zh",
        ]
        for code in ("zh-Hant", "zt", "zh-TW"):
            error = translated(client, "a", "en", code)["error"]
            assert error == f"{code} is not supported; choose from en, zh"


def test_a_direct_model_wins_and_english_is_the_first_pivot():
    around_spanish, around_english = labelling("fr:es", "es:de"), labelling("fr:en", "en:de")
    for models, expected in [
        ([around_spanish], {"translatedText": "a fr:es es:de", "pivotLanguage": "es"}),
        (
            [around_spanish, around_english],
            {"translatedText": "a fr:en en:de", "pivotLanguage": "en"},
        ),
        ([around_english, labelling("fr:de-CH")], {"translatedText": "a fr:de-CH"}),
    ]:
        with client_of(*models) as client:
            assert translated(client, "a", "fr", "de") == expected


def test_the_nearest_region_is_chosen_and_any_region_can_pivot():
    with client_of(labelling("en:pt", "en:pt-BR"), labelling("fr:en-GB")) as client:
        found = [translated(client, "a", "fr", x)["translatedText"] for x in ("pt", "pb")]
    assert found == ["a fr:en-GB en:pt", "a fr:en-GB en:pt-BR"]


def test_a_pivot_is_reported_for_each_text_and_gives_alternatives():
    with client_of(labelling("fr:en", "en:de")) as client:
        reply = translated(client, [FRENCH, ENGLISH], "auto", "de", alternatives=1)
    assert reply["pivotLanguage"] == ["en", None]
    assert reply["alternatives"] == [[f"{FRENCH} fr:en en:de-2"], [f"{ENGLISH} en:de-2"]]


def test_the_flags_of_both_legs_reach_the_client():
    first = labelling("fr:en", reasons={"omission", "cut"}, omission=Omission("voisin", 6))
    second = labelling("en:de", reasons={"omission", "too_long"}, omission=Omission("garden", 6))
    with client_of(first, second) as client:
        reply = translated(client, FRENCH, "fr", "de", review=True)
        fields = {"source": "fr", "target": "de", "review": "true"}
        file = client.post("/translate_file", data=fields, files={"file": ("a.txt", FRENCH)}).json()
        assert client.get(file["translatedFileUrl"]).text == f"{FRENCH} fr:en en:de"
    assert reply["review"] == file["review"][0]["reasons"] == ["omission", "cut", "too_long"]
    assert "“voisin … garden”" in reply["messages"][0]
    assert file["pivotLanguage"] == "en"


def test_a_language_tag_cannot_redirect_the_first_leg():
    with client_of(labelling("fr:en", "fr:es", "en:de")) as client:
        assert "cannot pass through en" in translated(client, ">>es<< a", "fr", "de")["error"]


@pytest.mark.parametrize("source", ["en", "auto"])
def test_a_model_from_a_language_into_itself_is_used(source):
    with client_of(labelling("en:en")) as client:
        assert translated(client, ENGLISH, source, "en")["translatedText"] == f"{ENGLISH} en:en"
