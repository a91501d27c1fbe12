import re

import pytest
from lxml import etree
from translate.storage.xliff import xlifffile

from t2t_keras import UserError
from tests.documents.doubles import (
    ATTACKING,
    COPYING,
    HOSTILE,
    SHOUTING,
    answering,
    greek_shouted,
    shown,
    through,
)


def first(units, head=""):
    return f"""<?xml version="1.0"?>{head}
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" original="a" datatype="html"><body>
{units}
</body></file></xliff>"""


def unit(source, rest="", attributes=""):
    return f'<trans-unit id="1"{attributes}><source>{source}</source>{rest}</trans-unit>'


def test_tags_move_with_their_words_and_the_target_is_marked():
    source = 'Press <g id="1">Save</g> for <x id="2"/>, <bpt id="3">[</bpt>now<ept id="3">]</ept>'
    content = first(unit(source, "<note>Hi</note>"))
    assert shown("a.xlf", content) == ["Press <g1>Save</g1> for &w5;, <g7>now</g7>"]
    text = through(answering("<g7>Jetzt</g7> für &w5; <g1>A &amp; B</g1>"), "a.xlf", content)
    assert (
        '</source><target state="needs-review-translation"><bpt id="3">[</bpt>Jetzt<ept id="3">]'
        '</ept> für <x id="2"/> <g id="1">A &amp; B</g></target><note>Hi</note>'
    ) in text
    assert 'target-language="de"' in text


def test_what_is_not_to_be_translated_stays():
    kept = [
        unit("one", "<target>eins</target>"),
        unit("two", attributes=' translate="no"'),
        f'<group translate="no">{unit("three")}</group>',
    ]
    wanted = unit('four <mrk mtype="protected">five</mrk>', "<target/>")
    text = through(SHOUTING, "a.xliff", first("".join(kept) + wanted))
    assert "".join(kept) in text
    assert '>FOUR <mrk mtype="protected">five</mrk></target>' in text


def test_a_segmented_source_gives_a_segmented_target():
    segments = '<mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk>'
    text = through(
        SHOUTING, "a.xlf", first(unit("One. Two.", f"<seg-source>{segments}</seg-source>"))
    )
    assert segments.replace("One", "ONE").replace("Two", "TWO") + "</target>" in text


def test_the_second_version():
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1"><segment><source>a <pc id="1">b <ph id="2"/></pc></source></segment>
<segment state="final"><source>c</source><target>d</target></segment></unit>
<unit id="2" translate="no"><segment><source>e</source></segment></unit></file></xliff>"""
    text = through(SHOUTING, "a.xlf", content, "pt_br")
    assert '<target>A <pc id="1">B <ph id="2"/></pc></target>' in text
    assert 'trgLang="pt-BR"' in text
    assert text.count("needs-review") == 1
    assert content[content.index('<segment state="final"') :] in text


def test_what_the_model_writes_stays_text():
    text = through(ATTACKING, "a.xlf", first(unit("a")))
    assert xlifffile.parsestring(text.encode()).units[0].target == f"a {HOSTILE}"
    text = through(answering("a\x01b"), "a.xlf", first(unit("a")))
    assert etree.fromstring(text.encode()).findtext(".//{*}target") == "ab"


@pytest.mark.parametrize("spoilt", ["b", "</g1>b<g1>", "<g1>b</g1><g1></g1>", "<g1><i>b</g1>"])
def test_a_translation_with_broken_marks_gives_way_to_the_source(spoilt):
    text = through(answering(spoilt), "a.xlf", first(unit('a <g id="1">b</g>')))
    assert 'translation">a <g id="1">b</g></target>' in text


def test_no_entity_is_fetched(tmp_path):
    (tmp_path / "secret").write_text("password")
    head = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>'
    text = through(COPYING, "a.xlf", first(unit("a &e;"), head))
    assert "password" not in text
    assert text.count("a &e;") == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (first(unit("a <g>b")), "line 4: not readable XML .*mismatch"),
        (first(unit("a&nbsp;b")), "line 4: .*Entity 'nbsp' not defined"),
        (first("<trans-unit/>"), "line 4: a trans-unit has no source"),
        ("<tmx/>", "no <xliff>"),
        ("", "line 1: not readable XML"),
    ],
    ids=range(5),
)
def test_a_fault_is_named(content, message):
    with pytest.raises(UserError, match=message):
        through(COPYING, "a.xlf", content)


def second(segments):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">'
        f'<file id="f"><unit id="1">{segments}</unit></file></xliff>'
    )


def test_a_target_that_is_waiting_is_translated():
    states = ("new", "needs-translation", "needs-review-translation", "final")
    units = "".join(unit(x, f"<target state='{x}'>{x}</target>") for x in states)
    assert shown("a.xlf", first(units)) == ["new", "needs-translation"]
    content = second('<segment state="initial"><source>a</source><target>a</target></segment>')
    assert (
        '<segment state="translated" subState="t2t:needs-review"><source>a</source><target>A<'
    ) in through(SHOUTING, "a.xlf", content)


def test_xcode_s_template_is_translated_and_a_real_translation_in_it_is_kept():
    units = unit("a", '<target state="translated">a</target>') + unit("b", "<target>c</target>")
    content = first(units).replace("original=", 'target-language="en" original=')
    with pytest.warns(UserWarning, match="line 4: a target differs from its source"):
        text = through(SHOUTING, "a.xlf", content)
    expected = content.replace('"translated">a', '"needs-review-translation">A')
    assert text == expected.replace('target-language="en"', 'target-language="de"')


def test_an_annotation_protects_text_even_across_segments():
    sources = (
        'α <sm id="1" translate="no"/>a &amp; b<em startRef="1"/> β <sm id="2" translate="no"/>c',
        'd<em startRef="2"/> γ <mrk id="3" translate="no">e '
        '<mrk id="4" translate="yes">δ</mrk></mrk>',
    )
    content = second("".join(f"<segment><source>{x}</source></segment>" for x in sources))
    text = through(SHOUTING, "a.xlf", content)
    assert re.findall("<target>(.*?)</target>", text) == list(map(greek_shouted, sources))


def test_the_way_that_the_xml_was_written_stays():
    content = """<?xml version='1.0' encoding='ISO-8859-1'?>\r
<!DOCTYPE x:xliff [<!-- <a> --><!ENTITY e "<b>">]><x:xliff  xmlns:x='urn:a' version='1.2'>\r
<x:file target-language='de' original='a>b'><x:trans-unit\r
  id='&#49;'>\r
  <x:source><![CDATA[<é>]]> <x:x  id='1' /></x:source>\r
</x:trans-unit></x:file></x:xliff>"""
    target = """<x:target state="needs-review-translation">&lt;É&gt; <x:x  id='1' /></x:target>"""
    expected = content.replace("</x:source>", f"</x:source>\r\n  {target}")
    text = through(answering("&lt;É&gt; &w1;"), "a.xlf", content.encode("latin-1"))
    assert text == expected.replace("ISO-8859-1", "UTF-8")
