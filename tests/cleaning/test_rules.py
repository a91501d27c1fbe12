import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras.cleaning.rules import Reason, broken_rule, fuzzy_key, is_copied_sentence, is_mojibake


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("A dog runs.", " \t", "empty"),
        ("Greetings from Cologne.", "GrÃ¼ÃŸe aus KÃ¶ln.", "mojibake"),
        ("Greetings from Cologne.", "Gr\ufffd\ufffde aus K\ufffdln.", "mojibake"),
        ("He said “on foot”.", "Er sagte „zu Fuß“.", "kept"),
        ("It is “finished”.", "C'est «\xa0terminé\xa0».", "kept"),
        ("A dog runs.", "a dog runs", "copy"),
        ("The dog runs over the hill today.", "The dog runs over the hill heute.", "copy"),
        ("Visit New York City Hall Park.", "Besuche New York City Hall Park.", "kept"),
        ("Home | About us | Contact", "Start | Über uns | Kontakt", "boilerplate"),
        (
            "© 2019 Acme. All rights reserved.",
            "© 2019 Acme. Alle Rechte vorbehalten.",
            "boilerplate",
        ),
        ("https://example.org/en/dog", "https://example.org/de/hund", "boilerplate"),
        ("Click <b>Save</b> in {menu}.", "Klicke in {menu} auf <b>Speichern</b>.", "kept"),
        ("Yes.", "Ein Hund rennt über die Wiese und holt den roten Ball zurück.", "length"),
        ("The government has announced new measures.", "政府宣布了新措施。", "kept"),
        ("The government has announced new measures.", "รัฐบาลประกาศมาตรการใหม่", "kept"),
        ("The government has announced new measures for all the schools.", "好。", "length"),
        ("It costs 25 euros.", "Es kostet 52 Euro.", "numbers"),
        ("It has 25 rooms.", "لديها ٥٢ غرفة.", "numbers"),
        ("It has 25 rooms.", "لديها ٢٥ غرفة.", "kept"),
        ("It has 2 rooms.", "Es hat zwei Zimmer.", "kept"),
        ("It weighs 1,200.5 kg at 5 pm.", "Es wiegt um 17 Uhr 1200,5 kg.", "kept"),
        ("It began in the 1990s.", "Es begann in den 90er Jahren.", "kept"),
    ],
)
def test_each_rule_rejects_its_own_fault_and_no_true_pair(source, target, reason):
    assert broken_rule(source, target, 1.0, allows_copies=False) == Reason[reason.upper()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("It’s here.", "cp1252"),
        ("Voilà un chien.", "latin-1"),
        ("Привет, мир", "cp1251"),
        ("我爱你。", "latin-1"),
        ("Die Tür ist schön.", "mac-roman"),
    ],
)
def test_text_that_was_decoded_wrongly_is_mojibake(text, encoding):
    assert not is_mojibake(text)
    assert is_mojibake(text.encode().decode(encoding))


def test_only_a_copied_sentence_is_certainly_harmful():
    for text in ("A dog runs.", "政府宣布了新的措施。", "Собака бежит домой."):
        assert is_copied_sentence(text, text)
    for text in ("OK", "New York City", "%s: %d", "https://example.org/a b", "北京"):
        assert not is_copied_sentence(text, text)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text("aZ7 .-éÖß狗。„"))
def test_a_key_has_only_the_letters_and_digits(text):
    assert fuzzy_key(text).decode() == "".join(filter(str.isalnum, text.casefold()))
