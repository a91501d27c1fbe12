"""Measures language detection: python -m benchmarks.detection NTREX MULTI30K

NTREX is a folder with a file of lines for each language, such as deu.txt.gz and zho-TW.txt.gz.
MULTI30K is a folder with test_2016_flickr.en.gz and the same in de, fr and cs.
"""

import gzip
import sys
from pathlib import Path

from t2t_keras.text.detection import detect
from t2t_keras.text.languages import best_match

EXPECTED = ("en", "de", "fr", "cs")
# The characters in about three words, for the languages that put no spaces between words.
UNSPACED = {"zho": 6, "jpn": 6, "tha": 15, "khm": 15, "mya": 15}


def lines_of(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def fragment(language: str, line: str) -> str:
    size = UNSPACED.get(language[:3])
    return line[:size] if size else " ".join(line.split()[:3])


def best(text: str, among: tuple[str, ...]) -> str:
    return next((each.language for each in detect(text, among)), "und")


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%}" if outcomes else ""


def report(title: str, texts: list[tuple[str, str]]) -> None:
    alone = [bool(best_match(code, [best(text, ())])) for code, text in texts]
    found = [(best_match(code, EXPECTED), best(text, EXPECTED)) for code, text in texts]
    right = [guess == name for name, guess in found if name]
    mistaken = [guess in EXPECTED for name, guess in found if not name]
    print(f"| {title} | {len(texts):,} | {' | '.join(map(share, (alone, right, mistaken)))} |")


def main(ntrex: Path, multi30k: Path) -> None:
    news = [(x.name.split(".")[0], line) for x in ntrex.glob("*.txt.gz") for line in lines_of(x)]
    files = {code: multi30k / f"test_2016_flickr.{code}.gz" for code in EXPECTED}
    print("| Texts | Count | Right, alone | Right, among four | Others taken for one of four |")
    report("NTREX lines", news)
    report("Their first three words", [(code, fragment(code, line)) for code, line in news])
    report("Multi30k captions", [(code, x) for code in files for x in lines_of(files[code])])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
