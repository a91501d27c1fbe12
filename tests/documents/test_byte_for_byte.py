"""Documents that are put together at random from awkward parts, and saved in several ways."""

import re
import warnings

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from t2t_keras import UserError
from tests.documents.doubles import COPYING, SHOUTING_GREEK, greek_shouted, through

TEXT = ["α", "β γ", "word", "犬", " ", "\n", "\n\n", "\t", "\xa0", ".", '"', "'", "&", "<", ">"]
HTML = [
    *TEXT,
    *("<html lang=en>", "<head>", "<meta charset=latin1>", "<P>", "</p>", "<b>", "</B>", "<br/>"),
    *("<a href='?a&copy=1' Title=α>", "</a>", '<img alt="β">', "<option>", "<code>", "</code>"),
    *("<i translate=no>", "<u translate=yes>", "</i>", "<script>", "</script>", "<!--", "-->"),
    *("{{", "}}", "{% if a > b %}", "<%", "%>", "<?php", "?>", "&copy", "&nbsp;", "&#x41;", "<a "),
]
MARKDOWN = [
    *HTML,
    *("# ", "- ", "1. ", "> ", "    ", ": ", "---", "```", "`", "*", "**", "_", "|", "\\", "  \n"),
    *("[", "]", "](#α)", "![", "[a]: b\n", "[^1]", "$", "$$", "|a|\n|-|\n", "[[", "]]", "{: .a }"),
    *('!!! note "α"\n', ":::tip\n", "{% highlight c %}", "{% endhighlight %}", "<A b={1}>", "</A>"),
]
CUES = [
    *TEXT,
    "<i>",
    "</i>",
    "- ",
    "{\\an8}",
    "&amp;",
    "♪",
    "\n\n2\n00:00:03.000 --> 00:00:04.000\n",
]
CUE = "00:00:01.000 --> 00:00:02.000\n"
PO_HEADER = (
    'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=utf-8\\n"\n'
    '"Plural-Forms: nplurals=2; "\n"plural=n != 1;\\n"\n'
)
PO = [
    *("\n", "# α\n", "#: a.c:1\n", '#~ msgid "a"\n#~ msgstr ""\n', 'msgid "β"\nmsgstr  "\\101"\n'),
    'msgctxt "#"\nmsgid ""\n"a\\"" \nmsgid_plural "b"\nmsgstr[0] "c"\nmsgstr[1] ""\n"d"\n',
    '\nmsgid "α `a <b>`_ \\t"\nmsgstr ""\n',
]
XLIFF_HEAD = "<?xml version='1.0'?>\n<xliff version = '1.2'><file target-language='de'>"
XLIFF = [
    *("\n", " ", "<!-- <trans-unit> -->", "<?a b?>", "<group  a='>'></group >"),
    "<trans-unit><source>&#65;</source><target state='final'><![CDATA[α]]></target></trans-unit>",
    "<trans-unit\n><source>β &quot;<g id='1' >a</g><x/><![CDATA[<]]></source></trans-unit>",
]
FORMATS = {
    "a.txt": ("", TEXT, ""),
    "a.html": ("", HTML, ""),
    "a.md": ("", MARKDOWN, ""),
    "a.mdx": ("", MARKDOWN, ""),
    "a.srt": (f"1\n{CUE}", CUES, ""),
    "a.vtt": (f"WEBVTT\nLanguage: en\n\n{CUE}", CUES, ""),
    "a.po": (PO_HEADER, PO, ""),
    "a.xlf": (XLIFF_HEAD, XLIFF, "</file></xliff>"),
}
# PO and XLIFF gain a translation beside each source, even if it is a copy.
ADDED = {
    "a.po": r'#, fuzzy\r?\n|(?<=msgstr ")α[^"]*',
    "a.xlf": r'<target state="needs-review-translation">.*?</target>',
}


@st.composite
def documents(draw, name):
    head, parts, tail = FORMATS[name]
    lines = (head + "".join(draw(st.lists(st.sampled_from(parts), max_size=25))) + tail).split("\n")
    ends = st.sampled_from(draw(st.sampled_from([["\n"], ["\r\n"], ["\n", "\r\n"]])))
    mark = draw(st.sampled_from(["", "\ufeff"]))
    return mark + "".join(line + draw(ends) for line in lines[:-1]) + lines[-1]


def translated(translator, name, content):
    try:
        with warnings.catch_warnings(action="ignore"):
            return through(translator, name, content)
    except UserError as error:
        assume(name != "a.mdx" or "never closed" not in str(error))
        raise


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=50, deadline=None, derandomize=True)
@given(data=st.data())
def test_a_translator_that_changes_nothing_changes_no_byte(name, data):
    content = data.draw(documents(name))
    assert re.sub(ADDED.get(name, "(?!)"), "", translated(COPYING, name, content)) == content


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.mdx", "a.vtt"])
@settings(max_examples=50, deadline=None, derandomize=True)
@given(data=st.data())
def test_a_translator_that_changes_letters_loses_no_word(name, data):
    def words(text):
        return re.findall("[Α-Ω犬]|word", greek_shouted(text))

    content = data.draw(documents(name).filter(lambda text: "<option>" not in text))
    remaining = iter(words(translated(SHOUTING_GREEK, name, content)))
    assert all(word in remaining for word in words(content))
