from hypothesis import given
from hypothesis import strategies as st

from t2t_keras.documents.segments import Segment, checked, plain_text
from tests.documents.doubles import SHOUTING, through


def translated(breaks):
    """Returns one segment for each flag, the checked output, and the number of checks."""
    segments, checks = [Segment(["a"], 1, None) for _ in breaks], []
    for segment, is_broken in zip(segments, breaks, strict=True):
        segment.accept("b;" if is_broken else "b")
    output = checked(
        segments,
        lambda: ";".join(plain_text(each.translated) for each in segments).encode(),
        lambda content: checks.append(1) or content.count(b";"),
    )
    return segments, output.decode(), len(checks)


@given(st.lists(st.booleans(), max_size=40))
def test_exactly_the_translations_that_break_the_structure_are_rejected(breaks):
    segments, output, _ = translated(breaks)
    assert [each.is_rejected for each in segments] == breaks
    assert output == ";".join("a" if is_broken else "b" for is_broken in breaks)


def test_many_broken_translations_take_a_bounded_number_of_checks():
    segments, output, checks = translated([True] * 2000)
    assert all(each.is_rejected for each in segments)
    assert "b" not in output
    assert checks < 110


def test_line_ends_and_the_byte_order_mark_stay():
    assert through(SHOUTING, "a.txt", "\ufeffa\r\nb\n\r\nc\rd") == "\ufeffA\r\nB\n\r\nC\rD"
