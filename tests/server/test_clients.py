"""The requests that Discourse, Mastodon and Nextcloud make, and what they read in the replies."""

import pytest

from tests.server.doubles import client_of, targets_of, translated
from tests.translation.labelling import (
    ENGLISH,
    FRENCH,
    GERMAN,
    RUSSIAN,
    SIMPLIFIED,
    TRADITIONAL,
    labelling,
)

NAMES = ["eng_Latn", "deu_Latn", "fra_Latn", "heb_Hebr", "nob_Latn", "zho_Hans", "zho_Hant"]


@pytest.fixture(scope="module")
def client():
    with client_of(labelling(among=NAMES), labelling("en:pt-BR")) as client:
        yield client


@pytest.mark.parametrize(
    ("post", "target", "label"),
    [
        (GERMAN, "iw", "deu_Latn:heb_Hebr"),
        (SIMPLIFIED, "no", "zho_Hans:nob_Latn"),
        (TRADITIONAL, "en", "zho_Hant:eng_Latn"),
        (ENGLISH, "zh", "eng_Latn:zho_Hans"),
        (ENGLISH, "pt", "en:pt-BR"),
    ],
)
def test_discourse_detects_and_finds_both_codes_in_the_list(client, post, target, label):
    source = client.post("/detect", data={"q": post, "api_key": ""}).json()[0]["language"]
    assert {source, target} <= targets_of(client).keys()
    form = {"q": f"<p>{post}</p>", "source": source, "target": target, "format": "html"}
    reply = client.post("/translate", data=form | {"api_key": ""})
    assert reply.json() == {"translatedText": f"<p>{post}</p> {label}"}


def test_discourse_sees_that_a_posts_language_is_not_in_the_list(client):
    [best, *_] = client.post("/detect", data={"q": RUSSIAN}).json()
    assert best["language"] == "ru"
    assert 90 < best["confidence"] <= 100
    assert "ru" not in targets_of(client)


def test_mastodon_finds_a_posts_code_in_the_list(client):
    targets = targets_of(client)
    assert all("de" in targets[code] for code in ("zh", "zh-CN", "zh-TW", "zh-HK", "no", "nb"))
    assert {"pt", "pt-BR", "zh-TW", "no"} <= set(targets["de"])


def test_mastodon_sends_the_parts_of_a_post_as_a_list(client):
    link = '<a href="https://example.com/tags/weekend" class="mention hashtag">#weekend</a>'
    parts = [f"<p>{FRENCH} {link}</p>", "Restaurant", "42"]
    reply = translated(client, parts, "auto", "de", format="html", api_key=None)
    assert reply["translatedText"] == [f"{part} fra_Latn:deu_Latn" for part in parts]
    assert [each["language"] for each in reply["detectedLanguage"]] == ["fr"] * 3
    assert translated(client, parts[:1], "zh-TW", "de", format="html", api_key=None) == {
        "translatedText": [f"{parts[0]} zho_Hant:deu_Latn"]
    }


def test_nextcloud_detects_by_query_string_and_translates_by_multipart_form(client):
    assert client.get("/frontend/settings").json()["language"]["source"]["code"] == "en"
    assert client.get("/languages").json()[0]["name"] == "English"
    for text, language in ((FRENCH, "fr"), ("12:30", "en")):
        reply = client.post("/detect", params={"q": text, "api_key": ""})
        assert reply.json()[0]["language"] == language
    form = {"q": FRENCH, "format": "html", "source": "fr", "target": "pt-BR", "api_key": ""}
    reply = client.post("/translate", files={name: (None, x) for name, x in form.items()})
    assert reply.json()["translatedText"] == f"{FRENCH} fra_Latn:eng_Latn en:pt-BR"


@pytest.mark.parametrize(
    ("code", "label"),
    [
        *((code, "eng_Latn:zho_Hans") for code in ("zh", "zh-Hans", "zh-hans", "zh_CN")),
        *((code, "eng_Latn:zho_Hant") for code in ("zt", "zh-Hant", "zh-TW")),
        *((code, "en:pt-BR") for code in ("pb", "pt-BR", "pt")),
        *((code, "eng_Latn:nob_Latn") for code in ("nb", "no")),
    ],
)
def test_the_codes_of_old_and_new_clients_are_understood(client, code, label):
    assert translated(client, "Hi", "en", code) == {"translatedText": f"Hi {label}"}


def test_a_text_in_the_target_language_comes_back_as_it_is(client):
    assert translated(client, GERMAN, "de", "de-AT") == {"translatedText": GERMAN}
    reply = translated(client, GERMAN, "auto", "de", alternatives=2)
    assert reply["detectedLanguage"].pop("confidence") > 90
    assert reply == {
        "translatedText": GERMAN,
        "detectedLanguage": {"language": "de"},
        "alternatives": [],
    }


def test_a_text_in_a_language_that_no_model_has_is_refused(client):
    reply = client.post("/translate", json={"q": RUSSIAN, "source": "auto", "target": "en"})
    assert reply.status_code == 400
    assert "seems to be in ru; give text in de, fr, he, nb," in reply.json()["error"]


@pytest.mark.parametrize(("text", "end"), [(FRENCH, " fra_Latn:deu_Latn"), (GERMAN, "")])
def test_a_file_is_detected_by_its_text_alone(client, text, end):
    page = f"<html><style>body {{ color: white; background: black }}</style><p>{text}</p></html>"
    fields = {"source": "auto", "target": "de"}
    reply = client.post("/translate_file", data=fields, files={"file": ("a.html", page)}).json()
    assert reply["detectedLanguage"]["language"] == ("fr" if end else "de")
    assert f"<p>{text}{end}</p>" in client.get(reply["translatedFileUrl"]).text


def test_detection_needs_a_text_and_the_key():
    with client_of(labelling("en:de"), api_key="secret") as client:
        assert client.post("/detect", json={"q": ENGLISH}).status_code == 403
        reply = client.post("/detect", json={"api_key": "secret"})
        assert reply.json() == {"error": "Invalid request: missing q parameter"}
        reply = client.post("/detect", json={"q": [GERMAN, "Hotel"], "api_key": "secret"})
        assert reply.json()[0]["language"] == "de"
