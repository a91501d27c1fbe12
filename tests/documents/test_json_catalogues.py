import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t_keras import UserError
from t2t_keras.documents.run import Document
from tests.documents.doubles import COPYING, SHOUTING, answering, rewriting, shown, through

TEXTS = st.text('ab é😀"\\/,:[]\n\t', max_size=8)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


def shouted(value):
    if isinstance(value, dict):
        return {key: shouted(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(shouted, value))
    return value.upper() if isinstance(value, str) else value


@settings(max_examples=60)
@given(
    st.dictionaries(TEXTS, VALUES), st.sampled_from([None, 2, "\t"]), st.booleans(), st.booleans()
)
def test_only_the_values_change(catalogue, indent, is_ascii, is_windows):
    def saved(value, **options):
        text = json.dumps(value, indent=indent, **options)
        return "\ufeff" + text.replace("\n", "\r\n") if is_windows else text

    text = saved(catalogue, ensure_ascii=is_ascii)
    assert through(COPYING, "a.json", text) == text
    plain = saved(catalogue, ensure_ascii=False)
    assert through(SHOUTING, "a.json", plain) == saved(shouted(catalogue), ensure_ascii=False)


def test_i18nexts_tags_and_references_are_marks():
    text = json.dumps({"a": 'Ask <1>{{name}}</1> about $t(b, {"count": 2}).<br/>Use <icon/> now'})
    assert shown("a.json", text) == [
        'Ask <g1>{{name}}</g1> about &w5;.<br id="7"/>Use &w9; now',
    ]
    answer = answering('Zu &w5; <g1>{{name}}</g1> fragen.<br id="7"/>Nun &w9; "nutzen"')
    assert json.loads(through(answer, "a.json", text)) == {
        "a": 'Zu $t(b, {"count": 2}) <1>{{name}}</1> fragen.<br/>Nun <icon/> "nutzen"'
    }


def test_the_target_languages_plural_forms_are_added():
    source = {"n": {"dog_one": "a dog", "dog_other": "dogs", "kind_other": "other"}}
    forms = {"dog_one": "A DOG", **dict.fromkeys(("dog_other", "dog_few", "dog_many"), "DOGS")}
    expected = {"n": forms | {"kind_other": "OTHER"}}
    text = json.dumps(source, indent=2)
    assert through(SHOUTING, "a.json", text, "pl") == json.dumps(expected, indent=2)
    assert json.loads(through(SHOUTING, "a.json", text, "de")) == shouted(source)


def test_arbs_notes_stay_and_its_locale_and_plurals_are_translated():
    notes = {"description": "a dog count", "placeholders": {"n": {"type": "int", "example": "dog"}}}
    source = {"@@locale": "en", "dogs": "{n, plural, =0 {no dog} other {{n} dogs}}", "@dogs": notes}
    translator = rewriting(lambda text: text.replace("dog", "cão"))
    assert json.loads(through(translator, "a.arb", json.dumps(source), "pt-BR")) == {
        "@@locale": "pt_BR",
        "dogs": "{n, plural, =0 {no cão} other {{n} cãos}}",
        "@dogs": notes,
    }


@pytest.mark.parametrize("answer", ["Hallo", "Hallo {{Name}}", "{ Hallo {{name}}", "<b>{{name}}"])
def test_a_translation_that_changes_the_placeholders_is_flagged(answer):
    document = Document("a.json", b'{"a": "One",\n"b": "Hi {{name}}"}', "utf-8", "de")
    [doubt] = document.translate(answering("Eins", answer), lambda done: None)
    assert (doubt.line, doubt.reasons) == (2, ("untranslated",))
    assert document.written() == b'{"a": "Eins",\n"b": "Hi {{name}}"}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": "b",\n// A note\n"c": "d"}', "line 2: not valid JSON"),
        ('["a"]', "not a catalogue"),
        ('{"a":\n"\\ud83d"}', "line 2: a .u escape is half"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested over 100 deep"),
        ("[" * 100_000, "nested over 100 deep"),
    ],
    ids=lambda x: x[:20],
)
def test_a_bad_catalogue_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        through(SHOUTING, "a.json", text)
