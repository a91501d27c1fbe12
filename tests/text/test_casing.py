import pytest

from t2t_keras.text import casing


@pytest.mark.parametrize(
    "sentence",
    [
        "THE DOG RUNS.",
        "СОБАКА БЕЖИТ",
        "ᲫᲐᲦᲚᲘ ᲒᲐᲠᲑᲘᲡ",
        "McDONALD'S IS SHUT",
        "DIE GROßE STRAßE",
        "DVDs OF THE 1990s",
        "CALLE Nº 5, 2ª PLANTA",
    ],
)
def test_a_sentence_in_capitals_is_found(sentence):
    assert casing.is_all_caps(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "我在NASA工作。",
        "NHKとBBCのニュース",
        "NASA에서 일합니다.",
        "मैं NASA में हूँ।",
        "أعمل في NASA.",
        "ฉันทำงานที่ NASA",
        "NASA და ESA",
        "США и НАТО",
        "NATO w ONZ",
        "Di NASA",
        "SAT、ACT",
    ],
)
def test_acronyms_among_small_or_caseless_letters_are_not_all_caps(sentence):
    assert not casing.is_all_caps(sentence)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [("«ΩΣ ΠΡΟΣ»", "«Ως προς»"), ("İKİ KIZ", "İki kız"), ("ᲫᲐᲦᲚᲘ", "ძაღლი"), ("12", "12")],
)
def test_sentence_case_keeps_the_first_capital_if_the_script_has_one(sentence, expected):
    assert casing.to_sentence_case(sentence, is_turkic=False) == expected


def test_latin_capitals_are_emphasis_only_among_latin_words(trained):
    def lowered(sentence):
        return casing.lowercase_emphasis(sentence, trained.tokenizer.source, is_turkic=False)

    assert lowered("a DOG and THE cat") == "a dog and the cat"
    acronyms = ["DOG और THE", "这是 DOG 和 THE", "это DOG и THE", "DOG და THE"]
    assert list(map(lowered, acronyms)) == acronyms
