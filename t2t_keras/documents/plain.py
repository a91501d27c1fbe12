"""Translates plain text, line by line."""

import functools
import re

from t2t_keras.documents.segments import Edit, Segment, plain_text
from t2t_keras.documents.source import Source, Writer


def read(source: Source) -> Writer:
    edits = []
    for line in re.finditer(".+", source.text):
        segment = source.segment([line[0]], source.line_at(line.start()))
        edits.append(Edit(*line.span(), functools.partial(_line, segment)))
    return lambda: source.spliced(edits)


def structure(source: Source) -> int:
    return source.text.count("\n")


def _line(segment: Segment) -> str:
    return re.sub(r"[\r\n]+", " ", plain_text(segment.translated))
