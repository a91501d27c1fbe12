import sys
import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.lite import converted, points
from t2t_keras.text.graph import sentences as graph
from t2t_keras.text.lite import sentences as lite
from t2t_keras.text.patterns import CUT
from t2t_keras.text.punctuation import STOPS
from t2t_keras.text.sentences import WHITE_SPACE, normalize, separator_after, split, split_edges
from tests.support import REAL_LIFE

THAI = "วันนี้อากาศดีมากและพวกเราไปเที่ยวทะเลด้วยกัน "
MARKED = [
    "Dr. Meyer paid 3.50 euros, e.g. in the U.S.",
    "A dog runs. |A cat sleeps!  |Why? |Nobody knows… |The end",
    'He said "Stop." |"Why?" she asked. |(It was late.) |Über alles.',
    "J. R. R. Tolkien met Mrs. Smith of St. Louis. |They talked.",
    "Am 3. Mai kam z. B. Prof. Lang. |Es war 1990. |Dann ging er.",
    "See example.com. it is lower case.",
    "It rained.|We stayed home. |then it stopped.",
    "[door closes] |Who is there? |(whispering)",
    "Name\t|Age\r\n  |Total",
    'In Armenian: Հայաստան. |He said "no." |20 left; Then more.',
    "Il dit\xa0: «\xa0Non.\xa0» |«\xa0Pourquoi\xa0?\xa0» |Elle part. |— Reste !",
    "Er rief: „Halt!“ |»Warum?« |‚Darum.‘ |Šel ke sv. Janu.",
    "Он пришёл. |— Кто там? — спросила она.",
    "Τι ώρα είναι; |Πού πας\u037e |Σπίτι.",
    "Նա եկավ։ |Ժամը 15:00 է: |Սա NASA: |Նա ասաց. «Բարև»: |Լավ:|Այո",
    "ძაღლი გარბის. |კატას სძინავს, მაგ. სახლში.",
    "هل جاء د. أحمد؟ |نعم. |وہ آیا۔ |5 لوگ گئے۔|ٹھیک",
    "הוא גר בארה״ב.\u200f |היא לא.",
    "डॉ. राम यू.एस. में है। |२० लोग आए।|वह ठीक है. |हाँ",
    "সে এসেছে। |“ভালো।” |১০ জন",
    "ውሻው ይሮጣል። |ድመቷ ተኛች፡፡ |እሱ መጣ:: |ደህና ነህ፧ |አዎ፣ ነኝ",
    "ခွေး ပြေးသည်၊ ကြောင် အိပ်သည်။ |“လာပါ။” ဟု ပြောသည်။|ကောင်းပြီ",
    "ឆ្កែរត់ ។ |ឆ្មា ។ល។ |ល្អ៕",
    "ཁྱི་རྒྱུག་གི་འདུག |ཞི་མི་ཉལ། །|ཡག་པོ་རེད། |ལགས།",
    "개가 달린다. |3명이 왔다. |“좋다.” 라고 말했다.",
    "我爱喝可乐。|你呢？|“很好！”|再见",
    '他说："好。"|"对！"，她说。|真的?|是３．５。',
    "「行く。」と言った｡|「はい。」|とても良い．|終わり",
    "พ.ศ. 2560 ดร. สมชาย มาถึง " + THAI * 3 + "|" + THAI * 4,
]
BITS = [*dict.fromkeys(regex.findall(r"\X", "".join(MARKED[9:]))), *" " * 40, *'.:;།。"' * 5, THAI]


@pytest.mark.parametrize("marked", MARKED)
def test_a_text_splits_at_the_bars(marked):
    assert split(marked.replace("|", "")) == marked.split("|")


def test_lines_and_cells_stay_apart_even_if_sentences_do_not():
    assert split("One. Two.\nThree\tFour", into_sentences=False) == [
        "One. Two.\n",
        "Three\t",
        "Four",
    ]


@given(REAL_LIFE)
def test_splitting_loses_nothing(text):
    assert "".join(part for sentence in split(text) for part in split_edges(sentence)) == text


def test_a_bar_is_a_danda_only_after_an_indic_letter():
    assert split("वह आया| ठीक है a| B") == ["वह आया| ", "ठीक है a| B"]


def test_the_stops_are_unicodes():
    characters = map(chr, range(sys.maxunicode + 1))
    assigned = "".join(x for x in characters if unicodedata.category(x) != "Cn")
    ours, unicodes = (set(regex.findall(x, assigned)) for x in (f"[{STOPS}]", r"\p{STerm}"))
    assert unicodes - ours == set("၊\u2024")  # Burmese's comma and Armenian's semicolon.
    assert ours - unicodes == set("…\u037e།༎")


@pytest.fixture(scope="module", params=["graph", pytest.param("lite", marks=pytest.mark.slow)])
def exported_split(request):
    if request.param == "graph":
        return lambda text: [x.decode() for x in graph.split([text], [True]).values.numpy()]
    run = converted(lambda text: {"marked": lite.split(text)})
    return lambda text: "".join(map(chr, run(points(text))["marked"])).split(CUT)


@settings(max_examples=300)
@given(st.sampled_from(MARKED) | st.lists(st.sampled_from(BITS), max_size=20).map("".join))
def test_the_exports_split_as_python_does(exported_split, marked):
    text = marked.replace("|", "")
    assert exported_split(text) == split(text)


@pytest.mark.parametrize(
    "end",
    ["好。", "「はい。」", "你好.", "你好,", "再见", "我在 NASA 工作.", "iPhone 是一种手机", "ཁྱི་"],
)
def test_no_space_follows_chinese_or_japanese(end):
    assert [separator_after(end, trail) for trail in ("", " ", "\n")] == ["", "", "\n"]


@pytest.mark.parametrize(
    "end", ["Good.", "Ask 李明.", "李明 is here.", "美 대통령", "ดีมาก", "ល្អ។", "ကောင်း။", "ལགས།"]
)
def test_a_space_follows_any_other_script(end):
    assert [separator_after(end, trail) for trail in ("", " ", "\n")] == [" ", " ", "\n"]


@given(st.text())
def test_normalised_text_is_one_line(text):
    assert len(normalize(text).splitlines()) <= 1


def test_normalising_composes_accents_and_keeps_symbols():
    assert normalize(" cafe\u0301\t½\u00a0m² ") == "café ½ m²"


def test_the_white_space_pattern_is_pythons_white_space():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    assert "".join(regex.findall(WHITE_SPACE, everything)) == "".join(
        filter(str.isspace, everything)
    )
