"""Writes a small synthetic English-German corpus: python -m benchmarks.synthetic FOLDER

A grammar makes it, with German gender, case and word order, so that a model has to learn more
than a word list. No sentence is in two splits.
"""

import random
import sys
from pathlib import Path

NOUNS = (
    "dog:Hund:m teacher:Lehrer:m bird:Vogel:m king:König:m baker:Bäcker:m doctor:Arzt:m "
    "cat:Katze:f woman:Frau:f mouse:Maus:f cow:Kuh:f goat:Ziege:f queen:Königin:f "
    "child:Kind:n horse:Pferd:n girl:Mädchen:n sheep:Schaf:n pig:Schwein:n rabbit:Kaninchen:n"
)
ADJECTIVES = "small:klein big:groß young:jung tired:müd happy:fröhlich quiet:ruhig clever:klug"
VERBS = (
    "sees:seen:sieht:gesehen hears:heard:hört:gehört finds:found:findet:gefunden "
    "paints:painted:malt:gemalt calls:called:ruft:gerufen feeds:fed:füttert:gefüttert "
    "greets:greeted:grüßt:gegrüßt visits:visited:besucht:besucht"
)
PLACES = {
    "": "",
    "in the garden": "im Garten",
    "in the kitchen": "in der Küche",
    "on the bridge": "auf der Brücke",
    "by the river": "am Fluss",
}
TIMES = {"": "", "today": "heute", "sometimes": "manchmal", "now": "jetzt"}
# The article and the adjective's ending, by English article and gender: subject, then object.
FORMS = {
    ("the", "m"): (("der", "e"), ("den", "en")),
    ("the", "f"): (("die", "e"), ("die", "e")),
    ("the", "n"): (("das", "e"), ("das", "e")),
    ("a", "m"): (("ein", "er"), ("einen", "en")),
    ("a", "f"): (("eine", "e"), ("eine", "e")),
    ("a", "n"): (("ein", "es"), ("ein", "es")),
}
SIZES = {"train": 10_000, "valid": 200, "test": 500}


def pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """`count` different pairs."""
    draw = random.Random(seed)
    found: dict[str, str] = {}
    while len(found) < count:
        found.update([_pair(draw)])
    return list(found.items())


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    left = pairs(sum(SIZES.values()))
    random.Random(0).shuffle(left)
    for split, size in SIZES.items():
        taken, left = left[:size], left[size:]
        for language, lines in zip(("en", "de"), zip(*taken, strict=True), strict=True):
            (folder / f"{split}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _pair(draw: random.Random) -> tuple[str, str]:
    (who, wer), (whom, wen) = _noun_phrase(draw, case=0), _noun_phrase(draw, case=1)
    sees, seen, sieht, gesehen = _entry(draw, VERBS)
    (where, wo), (when, wann) = (draw.choice(list(each.items())) for each in (PLACES, TIMES))
    if draw.random() < 0.4:
        sees, sieht = f"has {seen}", "hat"
    else:
        gesehen = ""
    opening = (wann, sieht, wer) if when else (wer, sieht)  # The verb comes second.
    return _sentence(when, who, sees, whom, where), _sentence(*opening, wen, wo, gesehen)


def _noun_phrase(draw: random.Random, case: int) -> tuple[str, str]:
    article, (noun, nomen, gender) = draw.choice(("the", "a")), _entry(draw, NOUNS)
    artikel, ending = FORMS[article, gender][case]
    if draw.random() < 0.5:
        return f"{article} {noun}", f"{artikel} {nomen}"
    adjective, stem = _entry(draw, ADJECTIVES)
    return f"{article} {adjective} {noun}", f"{artikel} {stem}{ending} {nomen}"


def _entry(draw: random.Random, table: str) -> list[str]:
    return draw.choice(table.split()).split(":")


def _sentence(*parts: str) -> str:
    text = " ".join(filter(None, parts))
    return f"{text[0].upper()}{text[1:]}."


if __name__ == "__main__":
    write(Path(sys.argv[1]))
    print(f"Wrote a synthetic English-German corpus to {sys.argv[1]}: {SIZES}", file=sys.stderr)
