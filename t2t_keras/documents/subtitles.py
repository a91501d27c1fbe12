"""Translates SRT and WebVTT subtitles.

Only the lines of text are replaced, since a library that rewrites the whole file drops WebVTT's cue
settings, voices, notes and styles.
"""

import dataclasses
import itertools
import re
from collections.abc import Callable, Container, Iterator

from pysubs2.time import timestamp_to_ms

from t2t_keras.documents.redistribution import redistribute
from t2t_keras.documents.references import Escaper, decoded
from t2t_keras.documents.segments import Edit, Mark, Piece, partners, plain_text
from t2t_keras.documents.source import Source, Writer
from t2t_keras.text.punctuation import CLOSERS, STOPS

_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)[.,](\d{1,3})"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_LIKE_TIMING = re.compile(r"\s*\d.*-->|\s*\d+:\d+:\d+[.,]\d+")
# A tag, a positioning code, or the dash of a second speaker on the same line.
_MARK = re.compile(r"(</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}|(?<=[.!?…]) +[-–—] *)")
_LEAD, _TRAIL = re.compile(r"(?:[\s♪♫–—]|-(?!\d)|>>|\.\.\.|…)*"), re.compile(r"[\s♪♫]*")
_NEW_SPEAKER = re.compile(r"[-–—♪♫]|>>")
_LABEL = re.compile(r"[\[(]|[A-Z][A-Z ]+:")
_SENTENCE_END = re.compile(rf"(?:[{STOPS}][{CLOSERS}]*|[\])]|--|—)$")
_LONGEST_PAUSE, _MOST_CUES = 3000, 6  # The limits within one sentence, in milliseconds and in cues.
_MOST_LINES = 24  # Dividing a sentence among its lines takes quadratic time.
_LANGUAGE = re.compile(r"(?i)\s*WEBVTT.*(?:\n(?!.*-->).+)*?\nLanguage:[ \t]*([\w-]*)")
# After a pause of this many milliseconds, or this many characters, a capital starts a sentence.
_SENTENCE_PAUSE, _SENTENCE_LENGTH = 1000, 120


@dataclasses.dataclass(frozen=True)
class _Cue:
    start: int
    end: int
    lines: list[int]


@dataclasses.dataclass(frozen=True)
class _Line:
    """Holds one subtitle line.

    Its `body` is translated, while `lead` and `trail` stay on this line: dashes, music notes, and
    tags around whole lines.
    """

    index: int
    cue: _Cue
    lead: list[Piece]
    body: list[Piece]
    trail: list[Piece]


def read(source: Source) -> Writer:
    texts, is_vtt = source.text.split("\n"), source.name.lower().endswith(".vtt")
    if is_vtt and not source.text.lstrip().startswith("WEBVTT"):
        raise source.fault(1, "a WebVTT file begins with WEBVTT; add that, or rename it to .srt")
    lines = [line for cue in _cues(texts, is_vtt, source) for line in _lines(cue, texts, is_vtt)]
    sentences = []
    for group in _sentences(lines):
        pieces = [piece for line in group for piece in (" ", *line.body)][1:]
        sentences.append((group, source.segment(pieces, group[0].index + 1)))

    starts = [0, *itertools.accumulate(len(text) + 1 for text in texts)]
    header = _LANGUAGE.match(source.text) if is_vtt else None
    language = [Edit(*header.span(1), source.choose_target() or "")] if header else []
    if header and not source.choose_target():
        source.warn(f"{source.name} is left with no Language; give --target_lang")

    def edits() -> Iterator[Edit]:
        yield from language * source.is_translated
        for group, segment in (each for each in sentences if each[1].is_changed):
            raw = " ".join(_MARK.sub(" ", texts[line.index]) for line in group)
            escaped = Escaper(raw) if is_vtt else _look_alike
            for index, row in _rewritten(group, segment.translated):
                # A line that is not needed goes with the line break before it.
                yield Edit(starts[index] - (not row), starts[index + 1] - 1, _text(row, escaped))

    return lambda: source.spliced(edits())


def structure(source: Source) -> list[tuple[int, int]]:
    cues = _cues(source.text.split("\n"), source.name.lower().endswith(".vtt"), source)
    return [(cue.start, cue.end) for cue in cues]


def _cues(texts: list[str], is_vtt: bool, source: Source) -> list[_Cue]:
    cues: list[_Cue] = []
    is_in_cue = False
    for index, (text, following) in enumerate(itertools.pairwise([*texts, ""])):
        if timing := _TIMING.match(text):
            times = timing.groups("0")
            cues.append(_Cue(timestamp_to_ms(times[:4]), timestamp_to_ms(times[4:]), []))
            is_in_cue = True
        elif _LIKE_TIMING.match(text) and (not is_vtt or "->" in text):
            example = f"00:00:01{'.' if is_vtt else ','}000"
            raise source.fault(index + 1, f"the times are malformed; write {example} --> {example}")
        elif not text.strip():
            # Only an empty line ends a WebVTT cue, though people also leave a space between blocks.
            then = texts[index + 2] if index + 2 < len(texts) else ""
            is_before_block = _TIMING.match(then) or re.match(r"(NOTE|STYLE|REGION)\b", following)
            is_in_cue = is_in_cue and not (is_vtt and (not text or is_before_block))
        elif is_in_cue and not (text.strip().isdigit() and _LIKE_TIMING.match(following)):
            cues[-1].lines.append(index)
    if not cues and not is_vtt and any(map(str.strip, texts)):
        raise source.fault(1, "there is no cue with its times; check that this is an SRT file")
    return cues


def _lines(cue: _Cue, texts: list[str], is_vtt: bool) -> Iterator[_Line]:
    rows = [list(_pieces(texts[index], is_vtt)) for index in cue.lines]
    pairs = partners(itertools.chain(*rows))
    outer = {x for row in rows for x in _edge(row, _LEAD, {}) + _edge(row[::-1], _TRAIL, {})}
    inner = {mark for mark, other in pairs.items() if other not in outer}
    for index, row in zip(cue.lines, rows, strict=True):
        lead = _edge(row, _LEAD, inner)
        trail = _edge(row[len(lead) :][::-1], _TRAIL, inner)[::-1]
        if body := row[len(lead) : len(row) - len(trail)]:
            yield _Line(index, cue, lead, body, trail)


def _pieces(text: str, is_vtt: bool) -> Iterator[Piece]:
    """Splits a line into marks and text, with any possible lead or trail as a piece of its own."""
    for n, part in enumerate(_MARK.split(text)):
        if n % 2 == 0:
            part = decoded(part) if is_vtt else part
            start = _LEAD.match(part).end()  # type: ignore[union-attr]
            end = max(start, len(part.rstrip(" \t♪♫")))
            yield from filter(None, (part[:start], part[start:end], part[end:]))
        elif name := re.match(r"<(/?)([a-zA-Z]+)", part):
            yield (
                Mark(part, closes=name[2].lower()) if name[1] else Mark(part, opens=name[2].lower())
            )
        else:
            yield Mark(part, "break" if part[0] == " " else "tag")


def _edge(row: list[Piece], pattern: re.Pattern[str], inner: Container[Mark]) -> list[Piece]:
    return list(
        itertools.takewhile(
            lambda x: pattern.fullmatch(x) if isinstance(x, str) else x not in inner, row
        )
    )


def _sentences(lines: list[_Line]) -> Iterator[list[_Line]]:
    group: list[_Line] = []
    for line in lines:
        if group and (len(group) >= _MOST_LINES or not _continues_sentence(group, line)):
            yield group
            group = []
        group.append(line)
    yield from filter(None, [group])


def _continues_sentence(group: list[_Line], line: _Line) -> bool:
    """Returns whether `line` continues the sentence that the lines in `group` began."""
    last, before, text = group[-1], plain_text(group[-1].body), plain_text(line.body)
    if line.cue is not last.cue:
        is_timed = any(
            isinstance(x, Mark) and x.content[1].isdigit() for x in last.body + line.body
        )
        is_full = len({id(each.cue) for each in group}) >= _MOST_CUES
        pause, length = line.cue.start - last.cue.end, _length(group)
        # Where full stops are left out, a capital is the only sign, though it may start a name.
        is_new = (
            text[:1].isupper()
            and before[-1:].isalnum()
            and (pause >= _SENTENCE_PAUSE or length > _SENTENCE_LENGTH)
        )
        if is_timed or is_full or is_new or pause > _LONGEST_PAUSE:
            return False
    has_voice = any(isinstance(x, Mark) and x.opens == "v" for x in line.lead)
    if has_voice or _NEW_SPEAKER.search(plain_text(line.lead)) or _LABEL.match(text):
        return False
    return not _SENTENCE_END.search(before) or (
        before.endswith(("...", "…")) and text[:1].islower()
    )


def _rewritten(group: list[_Line], translation: list[Piece]) -> Iterator[tuple[int, list[Piece]]]:
    """Yields each line's index and new pieces, of which a short translation may leave it none."""
    cues = [list(lines) for _, lines in itertools.groupby(group, lambda line: id(line.cue))]
    for lines, share in zip(
        cues, redistribute(translation, [_length(x) for x in cues]), strict=True
    ):
        bodies = redistribute(share or ["…"], [_length([x]) for x in lines], inside_pairs=True)
        rows: list[list[Piece]] = []
        for line, body in zip(lines, bodies, strict=True):
            rows += [[]] * bool(body or not rows)
            rows[-1] = [*rows[-1], *line.lead, *body, *line.trail]
        for line, row in itertools.zip_longest(lines, rows):
            yield line.index, row or []


def _length(lines: list[_Line]) -> int:
    return sum(len(x) if isinstance(x, str) else 1 for line in lines for x in (*line.body, " "))


def _text(pieces: list[Piece], escaped: Callable[[str], str]) -> str:
    parts = []
    for is_text, alike in itertools.groupby(pieces, lambda piece: isinstance(piece, str)):
        part = "".join(x if isinstance(x, str) else x.content for x in alike)
        parts.append(re.sub("[\r\n]", " ", escaped(part) if is_text else part))
    return "".join(parts)


def _look_alike(text: str) -> str:
    """Replaces what looks like a tag or a time in SRT, which has no escapes."""
    return re.sub(r"<(?=/?[a-zA-Z])", "‹", text).replace("{\\", "{∖").replace("-->", "→")
