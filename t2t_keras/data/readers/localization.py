"""Parses PO and XLIFF files, to translate them or to read them as sentence pairs."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from t2t_keras.config import Corpus
from t2t_keras.data.readers.archives import open_binary
from t2t_keras.data.readers.columns import column_index, find_column
from t2t_keras.data.readers.direction import columns_for, wrong_language
from t2t_keras.data.readers.lines import decode_text
from t2t_keras.errors import UserError, extra_needed, one_line
from t2t_keras.text.languages import declared_tag, same_language

_CHARSET = re.compile(r'("Content-Type:[^"]*charset=\s*)([\w.:-]+)')
_Pairs = Iterable[tuple[str, str]]


class _Part(NamedTuple):
    """Holds the pairs of a PO file or of an XLIFF `<file>`. An undeclared language is ""."""

    pairs: _Pairs
    source: str
    target: str


def parse_po(content: bytes, name: str) -> Any:
    """Parses a PO file, in the encoding that its header declares."""
    with extra_needed("documents", name):
        from translate.storage.poparser import PoParseError
        from translate.storage.pypo import pofile
    # Convert to UTF-8 first, since the parser misreads other charsets.
    declared = _CHARSET.search(content.decode("latin-1"))
    is_declared = declared and declared[2].upper() not in ("CHARSET", "ASCII")
    try:
        text = decode_text(content, name, declared[2] if declared and is_declared else "utf-8")
    except UserError as error:
        remedy = "; save it in the charset that its header names, best UTF-8"
        raise UserError(str(error).rpartition("; ")[0] + remedy) from None
    try:
        content = _CHARSET.sub(r"\1UTF-8", text, count=1).encode()
        catalogue = pofile.parsestring(content) if text.strip() else pofile(noheader=True)
    except PoParseError as error:
        cause, line, _ = re.split(r" on line (\d+): ", str(error), maxsplit=1)
        raise UserError(
            f"{name}, line {line}: not readable PO ({one_line(cause)}); correct it"
        ) from None
    # The parser drops a last entry that is cut off.
    marks = list(re.finditer(r"(?m)^[ \t]*msg(ctxt|id|str)", text))
    if marks and marks[-1][1] != "str":
        line = text.count("\n", 0, marks[-1].start()) + 1
        raise UserError(f"{name}, line {line}: an entry lacks its msgstr; the file may be cut off")
    return catalogue


def messages(text: Any) -> list[str]:
    """Lists the plural forms of a PO entry's source or target."""
    return [str(each) for each in getattr(text, "strings", [text or ""])]


def parse_xliff(content: bytes, name: str, repair: bool = False) -> Any:
    """Parses an XLIFF file and returns its root element."""
    from t2t_keras.data.readers.xml import iter_elements  # lxml would delay every command.

    roots = list(iter_elements(io.BytesIO(content), name, "{*}xliff", repair))
    if not roots:
        raise UserError(f"{name}, line 1: there is no <xliff> element; check the file")
    return roots[-1]


def read_po(path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Reads a PO file's pairs. Fuzzy entries are blank, and plurals give their first two forms."""
    with open_binary(path) as file:
        catalogue = parse_po(file.read(), path)
    pairs = (
        (source, "" if unit.isfuzzy() else target)
        for unit in catalogue.unit_iter()
        for source, target in _forms(messages(unit.source), messages(unit.target))
    )
    return _directed([_Part(pairs, "", catalogue.parseheader().get("Language", ""))], path, corpus)


def _forms(sources: list[str], targets: list[str]) -> _Pairs:
    return zip(sources[-len(targets) :], targets, strict=False)  # A lone form is the plural.


def read_xliff(path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Reads an XLIFF file's pairs. A target that is marked as untranslated counts as blank."""
    from t2t_keras.data.readers.xml import text_of

    def pair(unit: Any) -> tuple[str, str]:
        origin = f"{path}, line {unit.sourceline}"
        sides = [unit.find("{*}source"), unit.find("{*}target")]
        source, target = ("" if each is None else text_of(each, origin) for each in sides)
        is_waiting = target and sides[1].get("state") in ("new", "needs-translation")
        return source, "" if is_waiting else target

    with open_binary(path) as file:
        root = parse_xliff(file.read(), path, repair=True)
    parts = [
        _Part(
            map(pair, each.iter("{*}trans-unit", "{*}segment")),
            each.get("source-language") or root.get("srcLang", ""),
            each.get("target-language") or root.get("trgLang", ""),
        )
        for each in root.iterfind("{*}file")
    ]
    return _directed(parts, path, corpus)


def _directed(parts: list[_Part], path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yields the pairs of `parts` in the direction that `corpus` asks for."""
    for part, sides in zip(parts, _sides_of(parts, path, corpus), strict=True):
        if sides:
            yield from ((pair[sides[0]], pair[sides[1]]) for pair in part.pairs)


def _sides_of(parts: list[_Part], path: str, corpus: Corpus) -> list[list[int] | None]:
    """Returns each part's source and target sides, or None for a part in another language."""
    if corpus.source_column:
        return [_chosen_sides(part.source, part.target, path, corpus) for part in parts]
    targets = list(dict.fromkeys(part.target for part in parts if declared_tag(part.target)))
    if not corpus.target_lang:
        if any(not same_language(declared_tag(targets[0]), [x]) for x in targets):
            raise UserError(
                f"{path} is for {', '.join(targets):.200}, which cannot be mixed; keep one "
                "language in each file, or choose a memory's or a glossary's with --target_lang"
            )
        return [columns_for(path, corpus, [x.source, x.target], [0, 1]) for x in parts]
    found = same_language(corpus.target_lang, targets)
    sides = [
        columns_for(path, corpus, [part.source, part.target], [0, 1])
        if part.target in found or not (found and part.target)
        else None
        for part in parts
    ]
    if parts and not any(sides):
        raise wrong_language(path, [parts[0].source, *targets], corpus.target_lang)
    return sides


def _chosen_sides(source: str, target: str, path: str, corpus: Corpus) -> list[int]:
    """Returns the sides that the corpus's columns name, in a part with the given languages."""
    sides = []
    for column in (corpus.source_column or "1", corpus.target_column or "2"):
        named = (
            find_column(column, names, path) for names in ([source, target], ["source", "target"])
        )
        sides.append(next((x for x in (column_index(column), *named) if x is not None), None))
    if not source and sides.count(None) == 1:
        sides[sides.index(None)] = 0
    if sides not in ([0, 1], [1, 0]):
        raise UserError(
            f"{path} is from {source or 'an unnamed language'} to {target or 'an unnamed one'}; "
            "give --source_column and --target_column as 1 and 2, or as 2 and 1"
        )
    return [0, 1] if sides == [0, 1] else [1, 0]
