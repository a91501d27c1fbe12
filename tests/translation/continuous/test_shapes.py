"""The planner gives a step the room that it needs, and seldom changes its shape."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from t2t_keras.translation.continuous.shapes import Shape, ShapePlanner

TINY, T5_SMALL = (3_500_000, 4096), (84_000_000, 24_576)  # The bytes of a model and of a slot.


@st.composite
def needs(draw):
    rows, beam_size = draw(st.integers(1, 64)), draw(st.sampled_from([1, 4, 5]))
    source, slots = draw(st.integers(1, 200)), draw(st.integers(1, 400))
    return Shape(rows, beam_size, source, slots, draw(st.integers(rows, rows * beam_size)))


def planned(needed, sizes=TINY):
    _, *shapes = itertools.accumulate(needed, ShapePlanner(*sizes), initial=Shape(0, 0, 0, 0, 0))
    return shapes


@given(st.lists(needs(), max_size=20), st.sampled_from([TINY, T5_SMALL]))
def test_every_shape_is_large_enough(needed, sizes):
    for need, shape in zip(needed, planned(needed, sizes), strict=True):
        assert all(have >= want for have, want in zip(shape, need, strict=True))
        assert shape.beam_size == need.beam_size
        assert shape.beams <= shape.rows * shape.beam_size


def test_one_sentence_of_a_usual_length_keeps_its_first_shape():
    steps = [Shape(1, 4, 20, 1 + n, 1 + n % 4) for n in range(20)]
    assert len(set(planned(steps))) == 1


def test_padding_is_dropped_sooner_when_a_beam_costs_more():
    steps = [Shape(20, 1, 20, 10, 20), *[Shape(19, 1, 20, 10, 19)] * 50]
    small, large = ([x.rows for x in planned(steps, sizes)].index(19) for sizes in (TINY, T5_SMALL))
    assert large <= 2 < 10 < small


def test_a_long_sentence_leaves_no_lasting_padding():
    last = planned([Shape(8, 4, 500, 900, 32), *[Shape(8, 4, 10, 10, 32)] * 3])[-1]
    assert (last.source, last.slots) == (10, 20)
