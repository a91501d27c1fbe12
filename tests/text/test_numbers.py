"""Numbers keep their value, count and currency, by the same check in every runtime."""

import unicodedata

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lite import converted, points
from t2t_keras.text import numbers, review
from t2t_keras.text.graph import review as graph_review
from t2t_keras.text.lite import review as lite_review

KEPT = [
    ("It costs $1,500.50.", "Es kostet 1.500,50 $."),
    ("It costs $1,500.50.", "Es kostet 1 500,50 Dollar."),
    ("1,234,567.89", "1.234.567,89"),
    ("1,234,567.89", "1’234’567.89"),
    ("Tea is £4.", "Чай стоит 4 фунта."),
    ("at 9:05 pm", "um 21.05 Uhr"),
    ("at 09:00", "à 9 h 00"),
    ("on 12/01/2014", "am 12/01/2014"),
    ("1.5 billion people", "15亿人"),
    ("two dogs and 3 cats", "2 Hunde und 3 Katzen"),
    ("in 2012, 300 came", "2012 kamen 300"),
    ("1,250.5 in 2018", "١٬٢٥٠٫٥ في ۲۰۱۸"),
    ("१२,३४,५६७ लोग", "1,234,567 people"),
    ("１，５００円、９：０５", "1,500 yen, 9:05"),
    ("၄င်းသည် ဘ၀ ၂၀ နှစ်", "it is a life of 20 years"),
    ("$5", "৫ ডলার"),
]
CHANGED = [
    ("It costs $1,500.50.", "Es kostet $1,500,50."),
    ("1,234,567.89", "1.234.567.89"),
    ("Tea is £4.", "Tee kostet €4."),
    ("Tea is £4.", "Tee kostet 4 Euro."),
    ("10 10 10 10 10 10", "10 10 10 10 10"),
    ("on 12/01/2014", "am 12.01.2014"),
    ("at 9:05 pm", "um 22.05 Uhr"),
    ("at 9:05", "um 21.05 Uhr"),
    ("3.05 metres", "3,5 Meter"),
    ("room 12", "Zimmer"),
    ("कमरा १२", "room 21"),
    ("room 12", "ห้อง ๑๓"),
    ("１２号室", "room"),
]
BITS = [
    "1",
    "12",
    "000",
    "2014",
    "05",
    ".",
    ",",
    ":",
    "/",
    "$",
    "€",
    "£",
    "pm",
    "Euro",
    "万",
    "very",
    "sehr",
    "Hunde",
    "dog",
    "我",
    "的",
    *"१٢၀၄င３，٫",
    "ภาษาไทยง่ายมาก",
]
TEXT = st.lists(st.sampled_from([*BITS, *" " * 8]), max_size=14).map("".join)


@pytest.mark.parametrize(("source", "translation"), KEPT + CHANGED)
def test_a_change_is_found_and_another_convention_is_none(source, translation):
    is_changed = bool(numbers.changed_numbers(source, translation))
    assert is_changed == ((source, translation) in CHANGED)


def test_an_amount_is_masked_with_its_currency_and_its_scale():
    source = "EUR 560,000, US$2.5 million, 4 € and 7 dogs"
    expected = ["EUR 560,000", "US$2.5 million", "4 €"]
    assert numbers.amounts_at_risk(source, "7 Hunde") == expected


def test_each_digit_has_its_value_in_unicode():
    digits = {x: value for x, value in numbers.TO_ASCII.items() if value.isdigit()}
    assert digits == {x: str(unicodedata.decimal(x)) for x in digits}
    shan = set(map(chr, range(0x1090, 0x109A)))
    assert set(filter(str.isdecimal, map(chr, range(128, 0x10000)))) - digits.keys() == shan


def test_a_thai_word_may_recur_but_a_phrase_may_not():
    assert not review.has_repeats("", "นักเรียนของโรงเรียนนี้ชอบเรียนที่โรงเรียน")
    assert review.has_repeats("", "นักเรียนชอบโรงเรียนนี้มาก" * 2)


@given(st.integers(1, 10**10), st.integers(1, 99), st.sampled_from([".,", " ,", ",.", "’."]))
def test_any_amount_may_change_its_convention_but_not_its_value(whole, cents, marks):
    def written(number):
        return f"{number:,}.{cents:02}".translate(str.maketrans(",.", marks))

    source = f"{whole:,}.{cents:02}"
    assert not numbers.changed_numbers(source, written(whole))
    assert numbers.changed_numbers(source, written(whole * 10))


@pytest.fixture(scope="module", params=["graph", pytest.param("lite", marks=pytest.mark.slow)])
def flags_of(request):
    def in_lite(both):
        pair = both[1 : 1 + both[0]], both[1 + both[0] :]
        found = lite_review.has_changed_numbers(*pair), lite_review.has_repeats(*pair)
        return {"flags": tf.cast(tf.stack(found), tf.int32)}

    if request.param == "graph":
        run = tf.function(lambda x, y: graph_review.join_names(graph_review.text_flags(x, y)))
        return lambda *pair: run(*(tf.constant([x]) for x in pair)).numpy()[0].decode()
    run, names = converted(in_lite), ("number_changed", "repeats")
    return lambda x, y: ",".join(
        name for name, bit in zip(names, run([len(x), *points(x + y)])["flags"], strict=True) if bit
    )


@given(st.sampled_from(KEPT + CHANGED) | st.tuples(TEXT, TEXT))
def test_the_exports_raise_pythons_flags(flags_of, pair):
    assert flags_of(*pair) == ",".join(review.text_flags(*pair))
