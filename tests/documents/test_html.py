import lxml.html
import pytest

from tests.documents.doubles import ATTACKING, COPYING, HOSTILE, SHOUTING, answering, shown, through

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
    expected = expected.replace("x.png", '"x.png"').replace("'your name'", '"YOUR NAME"')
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
