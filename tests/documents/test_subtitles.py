import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from t2t_keras import UserError
from t2t_keras.documents.redistribution import redistribute
from tests.documents.doubles import (
    ATTACKING,
    COPYING,
    SHOUTING,
    answering,
    greek_shouted,
    shown,
    through,
)

SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>When the night came,
the old man</i>

2
00:00:02,100 --> 00:00:04,000
went <b>home</b>.

3
00:00:05,000 --> 00:00:06,000
- Who is there
- It is me.

4
00:00:07,000 --> 00:00:08,000
[door closes]
1984
"""
VTT = """WEBVTT - a title

STYLE
::cue { color: red }

NOTE a remark

intro
00:01.000 --> 00:02.000 line:10% align:start
<v Ann>salt &amp; <c.loud>pepper</c> here
"""


def test_a_sentence_is_translated_whole_and_shared_out_again():
    assert shown("a.srt", SRT) == [
        *("Who is there", "It is me.", "[door closes]"),
        "When the night came, the old man went <g6>home</g6>.",
    ]
    whole = "Als die Nacht kam, ging der alte Mann <g6>nach Hause</g6>."
    text = through(answering("Wer da", "Ich.", "[Tür]", whole), "a.srt", SRT)
    before, after = (pysubs2.SSAFile.from_string(x, keep_html_tags=True) for x in (SRT, text))
    assert [(x.start, x.end) for x in after] == [(x.start, x.end) for x in before]
    assert [x.text for x in after] == [
        r"{\an8}<i>Als die Nacht kam, ging\Nder alte Mann</i>",
        "<b>nach Hause</b>.",
        r"- Wer da\N- Ich.",
        "[Tür]",  # pysubs2 takes the last line for the next cue's number.
    ]
    assert text.endswith("[Tür]\n1984\n")


def test_too_few_words_leave_no_cue_empty_and_no_tag_open():
    text = through(answering("a", "b", "c", "<g6>Heim</g6>."), "a.srt", SRT)
    assert "{\\an8}<i><b>Heim</b>.</i>\n\n2\n00:00:02,100 --> 00:00:04,000\n…\n\n" in text


def test_webvtt_keeps_all_but_its_text():
    expected = VTT.replace("salt", "SALT").replace("pepper", "PEPPER").replace("here", "HERE")
    assert through(SHOUTING, "a.vtt", VTT) == expected


@pytest.mark.parametrize(("name", "content"), [("a.srt", SRT), ("a.vtt", VTT)])
def test_what_the_model_writes_stays_text(name, content):
    text = through(ATTACKING, name, content)
    for mark in ("<b>", "</p>", "-->", "\n", *["{\\an8}"] * (name == "a.srt")):
        assert text.count(mark) == content.count(mark)


def test_how_it_was_saved_changes_nothing():
    clean = through(SHOUTING, "a.srt", SRT + "café\n")
    saved = (SRT + "café\n").replace("\n", "\r\n")
    assert through(SHOUTING, "A.SRT", "\ufeff" + saved) == "\ufeff" + clean.replace("\n", "\r\n")
    assert through(SHOUTING, "a.srt", (SRT + "café\n").encode("cp1252"), encoding="cp1252") == clean
    assert through(SHOUTING, "a.srt", (SRT + "café\n").replace("\n\n", "\n")) == clean.replace(
        "\n\n", "\n"
    )


@given(st.lists(st.lists(st.sampled_from(["a", "bc,", "defg", "我"]), min_size=1), min_size=1))
def test_an_unchanged_sentence_is_cut_where_it_was(lines):
    texts = [" ".join(words) for words in lines]
    parts = redistribute([" ".join(texts)], [len(text) + 1 for text in texts])
    assert list(map("".join, parts)) == texts


def test_a_script_without_spaces_is_cut_between_characters():
    assert list(map("".join, redistribute(["天黑了，老人回家了。"], [5, 5]))) == [
        "天黑了，",
        "老人回家了。",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", SRT.replace("02,100 -->", "02,100 ->"), "line 7: the times are malformed"),
        ("a.srt", SRT.replace("00:00:05,000", "00:0x:05,000"), "line 11: the times are malformed"),
        ("a.srt", "Just text.", "line 1: there is no cue"),
        ("a.srt", (SRT + "é").encode("cp1252"), "line 19: not UTF-8.*--encoding"),
        ("a.vtt", SRT, "begins with WEBVTT"),
    ],
    ids=range(5),
)
def test_a_fault_is_named(name, content, message):
    with pytest.raises(UserError, match=message):
        through(COPYING, name, content)


def test_without_stops_a_capital_after_a_pause_begins_a_sentence():
    cues = {
        "1,0 --> 00:00:02,0": "we went to",
        "2,1 --> 00:00:03,0": "Rome",
        "5,0 --> 00:00:06,0": "So",
    }
    content = "".join(f"1\n00:00:0{times}\n{text}\n\n" for times, text in cues.items())
    assert shown("a.srt", content) == ["we went to Rome", "So"]


def test_a_line_of_one_space_ends_no_webvtt_cue_and_the_language_follows():
    times = "00:01.000 --> 00:02.000"
    content = f"WEBVTT\nLanguage: en\n\n{times}\n \n>> α&nbsp;\n \nname\n{times}\nβ\n \nNOTE a\n"
    assert through(SHOUTING, "a.vtt", content) == greek_shouted(content).replace(": en", ": de")


def test_a_cue_of_many_lines_is_translated_in_bounded_parts():
    content = "WEBVTT\n\n00:01.000 --> 00:02.000\n" + "α β\n" * 500
    assert max(map(len, shown("a.vtt", content))) < 100
    assert through(SHOUTING, "a.vtt", content) == greek_shouted(content)
