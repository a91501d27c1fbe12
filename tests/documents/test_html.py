import re

import lxml.html
import pytest

from tests.documents.doubles import (
    ATTACKING,
    COPYING,
    HOSTILE,
    SHOUTING,
    SHOUTING_GREEK,
    answering,
    greek_shouted,
    shown,
    through,
)

PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset=utf-8><title>a title</title>
<style>p { color: red }</style><script>if (a < b) say("<p>text</p>")</script></head>
<body><!-- a remark -->
<nav><a href="/">home</a> | <a href="/ü b">about</a></nav>
<p>the <b>big
   dog</b> runs <code>ls -l</code> &amp; <i lang=fr>voilà</i>.
<p translate=no>brand<p><img alt="a cat" src=x.png><input placeholder='your name' disabled>
<ul><li class="notranslate">one<li title="a tip">two</ul>
<pre>keep <b>this</b></pre><svg viewBox="0 0 1 1"><title>icon</title></svg>
</body></html>
"""


def test_a_sentence_runs_across_inline_tags_and_a_menu_is_no_sentence():
    seen = shown("a.html", PAGE)
    assert "the <g1>big dog</g1> runs &w5; &amp; &w7;." in seen
    assert {"<g0>home</g0> |", "<g0>about</g0>"} <= set(seen)


def test_text_and_attributes_change_and_all_else_stays_to_the_letter():
    expected = PAGE.replace('lang="en"', 'lang="de"').replace("big\n   dog", "BIG DOG")
    expected = expected.replace("your name", "YOUR NAME")
    for text in ("a title", "home", "about", "the ", "runs", "a cat", "a tip", "two"):
        expected = expected.replace(text, text.upper())
    assert through(SHOUTING, "a.html", PAGE) == expected
    assert through(COPYING, "a.html", PAGE, "en") == PAGE


def test_tags_move_with_their_words():
    text = through(answering("<g4>Rot</g4> ist <g0>es</g0>"), "a.html", "<b>it</b> is <a x>red</a>")
    assert text == "<a x>Rot</a> ist <b>es</b>"


def test_what_the_model_writes_stays_text():
    before, after = map(lxml.html.fromstring, (PAGE, through(ATTACKING, "a.html", PAGE)))
    assert [(x.tag, x.keys()) for x in after.iter()] == [(x.tag, x.keys()) for x in before.iter()]
    assert after.find(".//img").get("alt") == f"a cat {HOSTILE}"
    assert after.findtext(".//title") == f"a title {HOSTILE}"


def test_the_declared_charset_follows_the_output_and_a_wrong_lang_does_not_stay():
    page = '<html lang="en"><meta charset="windows-1252">café'.encode("cp1252")
    with pytest.warns(UserWarning, match="give --target_lang"):
        text = through(SHOUTING, "a.htm", page, None, encoding="cp1252")
    assert text == '<html lang=""><meta charset="utf-8">CAFÉ'


@pytest.mark.parametrize(
    "page",
    [
        '<a HREF="?a=1&region=eu&copy=2" title=\'α "β"\'>γ ?a=1&region=eu &copy; &unknown;</a>',
        '<svg viewBox="0 0 8 8" aria-label="α" />β',
        "<p>{% if a > 1 and b < 2 %}\n  α\n{% else %}β{% endif %}",
        "<p>α <%= a.b > c ? '<i>' : 'and' %> β <?= $a->b ?> {{ {'a': {'b': 1}} }} ${a > b} γ",
        '<a href="{% url "a" %}" {% if a > b %}hidden{% endif %} title="α {{ _("a") }}">β</a>',
        "{#- a remark -#}α{% comment %}a remark{% endcomment %}β{{!-- a }} remark --}}",
        "<p>α <code>{{</code> β <code>}}</code> γ<?php echo 'the end';",
        '<div translate="no">a <span translate="yes">α <b translate=no>b</b></span> c</div>β',
        '<p>α <span class="notranslate">a <i translate>β</i> b</span> γ',
        '<a href="x">\n  α\n</a>\n<br>\n&nbsp;β&nbsp;',
        '<input type=submit name=go value="stays"><input type=submit value="α">',
        '<option value="a">α<optgroup label="β"><option translate=no>b',
        "<script/>α<textarea><b>a</textarea><!-->β",
    ],
)
def test_only_the_prose_changes(page):
    assert through(SHOUTING_GREEK, "a.html", page) == greek_shouted(page)
    seen = re.sub(
        r"<[^<>]*>|&w\d+;|&(amp;)?unknown;|\?a=1.*=eu", "", " ".join(shown("a.html", page))
    )
    assert not re.search("[a-z]", seen)


def test_a_form_submits_what_it_did():
    page = (
        '<form><select name=a><option>x</option><option selected>\n "y" &amp; z\n</select></form>'
    )
    before, after = (lxml.html.fromstring(x) for x in (page, through(SHOUTING, "a.html", page)))
    assert after.inputs["a"].value_options == before.inputs["a"].value_options == ["x", '"y" & z']
    assert after.text_content() == before.text_content().upper()


def test_an_image_keeps_the_spaces_beside_it():
    assert shown("a.html", "Press <img src=a> to go") == ["Press &w1; to go"]
    text = through(answering("Los. <x1/>Jetzt"), "a.html", "Go. <img src=a> Now")
    assert text == "Los. <img src=a> Jetzt"


@pytest.mark.parametrize(
    ("before", "language", "after"),
    [
        ("<html lang=en>", "ar", '<html lang=ar dir="rtl">'),
        (
            '<html><p dir="ltr"><b dir=ltr>',
            "he",
            '<html lang="he" dir="rtl"><p dir="rtl"><b dir=ltr>',
        ),
        ("<html dir='rtl' lang='fa'>", "de", "<html dir='ltr' lang='de'>"),
        ('<html lang="{{ LANG }}">', "ar", '<html lang="{{ LANG }}">'),
    ],
)
def test_the_language_and_the_direction_follow_the_translation(before, language, after):
    assert through(SHOUTING, "a.html", f"{before}a", language) == f"{after}A"


def test_a_page_is_read_in_its_own_charset_and_declares_the_new_one():
    page = '<meta http-equiv=Content-Type content="text/html; charset=Shift_JIS">a 犬'
    text = through(SHOUTING, "a.html", page.encode("shift_jis"))
    assert text == page.replace("Shift_JIS", "utf-8").replace("a 犬", "A 犬")
    text = through(answering("Tür"), "a.html", "<head></head>door")
    assert lxml.html.fromstring(text.encode()).text_content() == "Tür"


@pytest.mark.parametrize("opening", ["<a ", "<!--", '<a b="'])
def test_markup_that_is_never_closed_is_named(opening):
    with pytest.warns(UserWarning, match="line 2: a tag or a comment is never closed"):
        assert through(SHOUTING, "a.html", f"a\n{opening * 9999}") == f"A\n{opening * 9999}"
