"""The forms in which `serve` takes its models."""

import pytest

from t2t_keras import UserError
from t2t_keras.server import models
from tests.documents.doubles import SHOUTING
from tests.server.doubles import client_of, targets_of, translated
from tests.translation.labelling import labelling

THREE = labelling(among=["deu_Latn", "eng_Latn", "fra_Latn"])


def test_a_model_a_mapping_and_a_list_are_all_taken():
    whole, named = models.Offer("a", None), models.Offer("b", ("en", "de"))
    assert models.offers_of("a") == [whole]
    assert models.offers_of({("en", "de"): "b"}) == [named]
    assert models.offers_of(["a", {("en", "de"): "b"}]) == [whole, named]


def test_a_pair_restricts_a_model_or_names_its_languages():
    with client_of({("fr", "en"): THREE, ("cs", "pl"): SHOUTING}) as client:
        assert targets_of(client) == {"fr": ["en"], "en": [], "cs": ["pl"], "pl": []}
        assert translated(client, "a", "fr", "en") == {"translatedText": "a fra_Latn:eng_Latn"}
        assert translated(client, "a", "cs", "pl") == {"translatedText": "A"}


def test_a_named_direction_wins_and_then_the_first_model():
    with client_of(THREE, labelling("en:fr"), {("en", "de"): SHOUTING}) as client:
        found = [translated(client, "a", "en", x)["translatedText"] for x in ("de", "fr")]
    assert found == ["A", "a eng_Latn:fra_Latn"]


def test_a_model_that_is_named_twice_is_loaded_once(monkeypatch):
    loaded = []
    monkeypatch.setattr(models, "load", lambda path: loaded.append(path) or THREE)
    with client_of({("en", "de"): "model", ("de", "en"): "./model/"}) as client:
        assert targets_of(client) == {"en": ["de"], "de": ["en"]}
    assert loaded == ["model"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([SHOUTING], "does not know its languages; name them, as in --model=en:de:MODEL"),
        ([{("en", "cs"): THREE}], "en:cs:MODEL: .* into cs; choose from de, en, fr"),
        ([{("en", "de"): "a"}, {("eng", "de"): "b"}], "eng:de has two models"),
        ([{"en:de": "a"}], "names no model"),
        ([None], "names no model"),
    ],
)
def test_a_bad_model_is_refused_at_the_start(given, message):
    with pytest.raises(UserError, match=message), client_of(*given):
        pass


def test_a_code_names_its_script_only_where_that_tells_something():
    names = ["ceb_Latn", "taq_Tfng", "zho_Hans", "zho_Hant"]
    with client_of(labelling(among=names)) as client:
        listed = [x["code"] for x in client.get("/languages").json() if "aliasOf" not in x]
    assert listed == ["ceb", "taq-Tfng", "zh-Hans", "zh-Hant"]
