"""Sentence pairs from JSON Lines and TMX files, where each record names its languages."""

import json
from collections.abc import Iterator
from typing import Any

from lxml import etree

from t2t_keras.config import Corpus
from t2t_keras.data.columns import pairs_of
from t2t_keras.data.lines import opened, read_lines
from t2t_keras.errors import UserError, one_line
from t2t_keras.text.inputs import MAX_LINE_BYTES

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING_CODES = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")


def read_jsonl(path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Flat objects, or Hugging Face's `{"translation": {"en": ..., "de": ...}}`."""
    lines = enumerate(read_lines(path, corpus.encoding), start=1)
    records = ((n, _json_record(line, f"{path}, line {n}")) for n, line in lines if line.strip())
    return pairs_of(records, (corpus.source_column, corpus.target_column), path)


def _json_record(line: str, origin: str) -> dict[str, str]:
    try:
        record = json.loads(line, strict=False, parse_int=str, parse_float=str)
        if isinstance(record.get("translation"), dict):
            record = record["translation"]
        texts = {name: text or "" for name, text in record.items() if isinstance(text, str | None)}
        "".join(texts.values()).encode()
    except UnicodeEncodeError:
        raise UserError(f"{origin}: a \\u escape is half of a character; complete it") from None
    except (ValueError, AttributeError, RecursionError):
        raise UserError(f"{origin}: not a JSON object; put one whole object on each line") from None
    return texts


def read_tmx(path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """The file's XML declaration gives its encoding."""
    return pairs_of(_tmx_units(path), (corpus.source_column, corpus.target_column), path)


def _tmx_units(path: str) -> Iterator[tuple[int, dict[str, str]]]:
    with opened(path) as file:
        try:
            for _, unit in etree.iterparse(file, tag="{*}tu", resolve_entities=False):
                origin = f"{path}, line {unit.sourceline}"
                variants = unit.iterfind("{*}tuv")
                texts = {v.get(_XML_LANG, v.get("lang", "")): _text(v, origin) for v in variants}
                yield unit.sourceline, texts
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
        except etree.XMLSyntaxError as error:
            cause = one_line(error.msg)
            raise UserError(
                f"{path}, line {error.lineno or 1}: not readable XML ({cause}); export it again"
            ) from None


def _text(variant: Any, origin: str) -> str:
    segment = variant.find("{*}seg")
    if segment is None:
        return ""
    etree.strip_elements(segment, *_FORMATTING_CODES, etree.Comment, etree.PI, with_tail=False)
    for entity in segment.iter(etree.Entity):
        raise UserError(f"{origin}: TMX allows no entity such as {entity.text}; write its text")
    text = "".join(segment.itertext())
    if len(text.encode()) > MAX_LINE_BYTES:
        raise UserError(f"{origin}: a segment is over {MAX_LINE_BYTES:,} bytes; split it")
    return text
