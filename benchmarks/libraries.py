"""Our exports in other libraries: python -m benchmarks.libraries MODEL FOLDER [SET [N]]

MODEL translates English to German. FOLDER keeps its exports and every translation, so a second run
resumes. SET is a part of Multi30k. Greedy search takes all of its lines, and beam search and the
model that is imported again take the first N. Each library runs the manual's own example, in a
process that can import neither this package nor TensorFlow.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sacrebleu

import t2t_keras
from benchmarks.versus import lines

_MANUAL = Path(__file__).parent.parent / "docs/exporting.md"
# Each library's heading in the manual, its folder there, and its option for the beam's size.
LIBRARIES = {"CTranslate2": ("ct2", "beam_size"), "transformers": ("hub", "num_beams")}
_WITHOUT_US = "import sys; sys.modules.update(t2t_keras=None, tensorflow=None, keras=None)\n"
_IN_BATCHES = """
import json
sentences, options = json.load(sys.stdin)
order = sorted(sentences, key=len)
batches = (order[start : start + 32] for start in range(0, len(order), 32))
found = dict(zip(order, (x for batch in batches for x in translate(batch, **options))))
print(json.dumps([found[sentence] for sentence in sentences]))
"""


def export(model: Path, folder: Path) -> None:
    for library, (name, _) in LIBRARIES.items():
        if not (output := folder / "exports" / name).exists():
            t2t_keras.export_model(model, output, format=library.lower())


def in_library(library: str, folder: Path, sentences: list[str], is_greedy: bool) -> list[str]:
    """Returns the translations of greedy search, or of the export's own search."""
    section = _MANUAL.read_text("utf-8").split(f"\n## {library}\n")[1]
    example = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[0]
    printed = subprocess.check_output(
        [sys.executable, "-I", "-c", _WITHOUT_US + example + _IN_BATCHES],
        input=json.dumps([sentences, {LIBRARIES[library][1]: 1} if is_greedy else {}]),
        cwd=folder,
        text=True,
    )
    shown, translations = printed.splitlines()
    print(f"The manual's example for {library} prints {shown}")
    return json.loads(translations)


def here(model: Path, sentences: list[str], exact: bool = False, **options: Any) -> list[str]:
    translator = t2t_keras.load(model, precision="float32", exact=exact)
    return translator.translate(sentences, protect=False, **options)


def kept(
    folder: Path, name: str, translate: Callable[..., list[str]], *given: Any, **options: Any
) -> list[str]:
    """Returns the translations that `folder` keeps under `name`, and makes them the first time."""
    if not (path := folder / f"{name}.json").exists():
        path.write_text(json.dumps(translate(*given, **options)))
    return json.loads(path.read_text())


def _same(one: list[str], other: list[str]) -> str:
    return f"{np.mean([x == y for x, y in zip(one, other, strict=True)]):.1%}"


def compare_greedy(model: Path, folder: Path, sources: list[str]) -> list[str]:
    own = kept(folder, "greedy", here, model, sources, beam_size=1)
    for library in LIBRARIES:
        found = kept(folder, f"greedy {library}", in_library, library, folder, sources, True)
        print(f"{library}: {_same(found, own)} of {len(own):,} greedy lines equal ours")
    return own


def compare_beams(model: Path, folder: Path, sources: list[str], references: list[str]) -> None:
    systems = {"t2t-keras": (here, model, sources)}
    systems |= {library: (in_library, library, folder, sources, False) for library in LIBRARIES}
    systems["t2t-keras --exact"] = (here, model, sources, True)
    for name, call in systems.items():
        bleu = sacrebleu.corpus_bleu(
            kept(folder, f"beam {len(sources)} {name}", *call), [references]
        )
        print(f"{name}: beam search scores {bleu.score:.2f} BLEU on {len(sources):,} lines")


def import_again(model: Path, folder: Path, sources: list[str], own: list[str]) -> None:
    if not (back := folder / "back").exists():
        t2t_keras.import_model(folder / "exports/hub", back)
    with np.load(model / "weights.npz") as before, np.load(back / "weights.npz") as after:
        assert set(before) == set(after)
        changed = [name for name in before if not np.array_equal(before[name], after[name])]
        print(f"Imported again, {len(before) - len(changed)} of {len(before)} arrays are equal")
        for name in changed:
            steps = np.testing.assert_array_max_ulp(before[name], after[name], np.inf).max()
            print(f"  {name} differs by at most {steps:g} in the last place")
    found = kept(folder, f"back {len(sources)}", here, back, sources, beam_size=1)
    print(f"  {_same(found, own)} of {len(own):,} greedy lines are equal")


def main(model: Path, folder: Path, part: str, count: int | None) -> None:
    sources, references = (lines(f"multi30k/{part}", language) for language in ("en", "de"))
    export(model, folder)
    own = compare_greedy(model, folder, sources)
    import_again(model, folder, sources[:count], own[:count])
    compare_beams(model, folder, sources[:count], references[:count])


if __name__ == "__main__":
    model, folder, part, count = [*sys.argv[1:], None, None][:4]
    main(Path(model), Path(folder), part or "test_2016_flickr", count and int(count))
