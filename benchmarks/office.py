"""Opens translated DOCX and PPTX in LibreOffice: python -m benchmarks.office MODEL OUT FILE...

Each English file is translated to German, into the folder OUT. LibreOffice then converts the
original and the translation to flat OpenDocument XML, and what it found in the two is compared.
"""

import collections
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

import t2t_keras
from t2t_keras.documents.run import Document

_FLAT = {".docx": "fodt", ".pptx": "fodp"}
_COUNTED = {
    "tables": ["table"],
    "table cells": ["table-cell"],
    "images": ["image"],
    "slides": ["page"],
    "list items": ["list-item"],
    "notes and comments": ["note", "annotation"],
}
# These properties name the language, or tell when a text was typed.
_NOT_FORMATTING = ("language", "country", "script", "rfc-language", "rsid", "paragraph-rsid")


def local(name: Any) -> str:
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def attributes(element: Any) -> dict[str, str]:
    return {local(name): value for name, value in element.items()}


def automatic_styles(root: Any) -> dict[str, dict[str, str]]:
    """Maps each automatic style, whose name changes between files, to its properties."""
    # LibreOffice numbers its names for one font, as in Calibri2, in a different order each time.
    fonts = {x["name"]: x["font-family"] for x in map(attributes, root.iter("{*}font-face"))}
    styles = {}
    for style in root.iterfind("{*}automatic-styles/{*}style"):
        found = {k: v for each in style.iter() for k, v in attributes(each).items()}
        name = found.pop("name")
        unnamed = (x for x in found if not x.startswith(_NOT_FORMATTING) and x != "family")
        styles[name] = {key: fonts.get(found[key], found[key]) for key in unnamed}
    return styles


def own_texts(element: Any, look: dict[str, str], styles: Any) -> Iterator[tuple[str, Any]]:
    """Yields each text of a paragraph with its formatting, outside its frames and notes."""
    yield element.text or "", look
    for child in element:
        if local(child.tag) in ("span", "a"):
            own = attributes(child)
            style = styles.get(own.get("style-name"), {"span": own.get("style-name")})
            link = {"link": own["href"]} if "href" in own else {}
            inner = {"span" if k == "parent-style-name" else k: v for k, v in style.items()}
            yield from own_texts(child, look | inner | link, styles)
        yield child.tail or "", look


def summary(path: Path) -> dict[str, collections.Counter[object]]:
    """Counts what LibreOffice found in a file. Equal things have equal keys in both languages."""
    root = etree.parse(path, etree.XMLParser(huge_tree=True)).getroot()
    styles, found = automatic_styles(root), collections.defaultdict(collections.Counter)
    for kind, names in _COUNTED.items():
        found[kind].update(local(x.tag) for x in root.iter(*(f"{{*}}{name}" for name in names)))
    for number, paragraph in enumerate(root.iter("{*}p", "{*}h")):
        name = attributes(paragraph).get("style-name", "")
        style = styles.get(name, {"parent-style-name": name})
        texts = [x for x in own_texts(paragraph, style, styles) if any(map(str.isalnum, x[0]))]
        looks = {frozenset(look.items()) for _, look in texts}
        found["paragraphs"][number, bool(texts)] += 1
        found["paragraph styles"][number, style.get("parent-style-name")] += 1
        found["character formats"].update((number, look) for look in looks)
        found["links"].update({(number, look["link"]) for _, look in texts if "link" in look})
    return found


def convert(folder: Path, profile: Path) -> None:
    for suffix, flat in _FLAT.items():
        if files := sorted(folder.glob(f"*{suffix}")):
            command = "soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless"
            wanted = "--convert-to", flat, "--outdir", folder
            subprocess.run([*command, *wanted, *files], check=True, capture_output=True)


def translate(model: str, files: list[Path], out: Path) -> None:
    translator, counts = t2t_keras.load(model, threads=1), collections.Counter[str]()
    for path in files:
        shutil.copy(path, out / "en")
        document = Document.from_file(str(path), "utf-8", "de", lambda: translator)
        document.translate(translator, lambda done: None)
        (out / "de" / path.name).write_bytes(document.written())
        for each in document.segments:
            counts.update(segments=1, tagged=each.format == "xml", rejected=each.is_rejected)
    print(f"{len(files)} files:", ", ".join(f"{n:,} {kind}" for kind, n in counts.items()))


def compare(files: list[Path], out: Path) -> None:
    totals = collections.defaultdict[str, list[int]](lambda: [0, 0, 0])
    for path in files:
        name = f"{path.stem}.{_FLAT[path.suffix]}"
        before, after = (summary(out / language / name) for language in ("en", "de"))
        for kind, wanted in before.items():
            lost, added = (wanted - after[kind]).total(), (after[kind] - wanted).total()
            totals[kind] = [
                *map(sum, zip(totals[kind], (wanted.total(), lost, added), strict=True))
            ]
            if lost or added:
                print(f"{path.name}: {kind}: {lost} lost, {added} added")
    print("| In the originals | Count | Lost | Added |\n|---|---|---|---|")
    for kind, row in totals.items():
        print(f"| {kind.capitalize()} | {' | '.join(f'{n:,}' for n in row)} |")


def main() -> None:
    model, out, files = sys.argv[1], Path(sys.argv[2]).resolve(), list(map(Path, sys.argv[3:]))
    for language in ("en", "de"):
        (out / language).mkdir(parents=True, exist_ok=True)
    translate(model, files, out)
    for language in ("en", "de"):
        convert(out / language, out / "profile")
    compare(files, out)


if __name__ == "__main__":
    main()
