"""Our exports in other libraries: python -m benchmarks.libraries MODEL FOLDER [SET [N]]

MODEL translates English to German, and FOLDER gets its exports and every translation. SET is a part
of Multi30k, of which the first N lines are used. Each library runs the manual's own example, in a
process that can import neither this package nor TensorFlow.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import sacrebleu

import t2t_keras
from benchmarks.versus import lines
from t2t_keras.translation.pipeline import attempts

_MANUAL = Path(__file__).parent.parent / "docs/exporting.md"
# Each library's heading in the manual, its folder there, and its option for the beam's size.
LIBRARIES = {"CTranslate2": ("ct2", "beam_size"), "transformers": ("hub", "num_beams")}
_WITHOUT_US = "import sys; sys.modules.update(t2t_keras=None, tensorflow=None, keras=None)\n"
_IN_BATCHES = """
import json
sentences, searches = json.load(sys.stdin)
order = sorted(sentences, key=len)
for options in searches:
    batches = (order[start : start + 32] for start in range(0, len(order), 32))
    found = dict(zip(order, (x for batch in batches for x in translate(batch, **options))))
    print(json.dumps([found[sentence] for sentence in sentences]))
"""


def in_library(library: str, folder: Path, sentences: list[str]) -> dict[str, list[str]]:
    """Returns the translations of greedy search and of the export's own search."""
    section = _MANUAL.read_text("utf-8").split(f"\n## {library}\n")[1]
    example = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[0]
    printed = subprocess.check_output(
        [sys.executable, "-I", "-c", _WITHOUT_US + example + _IN_BATCHES],
        input=json.dumps([sentences, [{LIBRARIES[library][1]: 1}, {}]]),
        cwd=folder,
        text=True,
    )
    shown, greedy, beam = printed.splitlines()
    print(f"The manual's example for {library} prints {shown}", flush=True)
    return {"greedy": json.loads(greedy), "beam": json.loads(beam)}


def export(model: Path, folder: Path) -> None:
    for library, (name, _) in LIBRARIES.items():
        t2t_keras.export_model(model, folder / "exports" / name, format=library.lower())


def _same(one: list[str], other: list[str]) -> str:
    return f"{np.mean([x == y for x, y in zip(one, other, strict=True)]):.1%}"


def main(model: Path, folder: Path, part: str, count: int | None) -> None:
    sources, references = (lines(f"multi30k/{part}", x)[:count] for x in ("en", "de"))
    export(model, folder)
    ours = t2t_keras.load(model, precision="float32")
    found = {
        "t2t-keras": {
            "greedy": ours.translate(sources, protect=False, beam_size=1),
            "beam": ours.translate(sources, protect=False),
        }
    }
    exact = t2t_keras.load(model, precision="float32", exact=True).translate(sources, protect=False)
    found["t2t-keras with --exact"] = {**found["t2t-keras"], "beam": exact}
    found |= {library: in_library(library, folder, sources) for library in LIBRARIES}
    own = found["t2t-keras"]["greedy"]

    # Only the lines that differ are searched again, without the pipeline's second tries.
    plain = dict(zip(sources, own, strict=True))
    differing = [
        x for n, x in enumerate(sources) if len({y["greedy"][n] for y in found.values()}) > 1
    ]
    with mock.patch.object(attempts, "translate_with_retry", lambda run, *given: run(*given)):
        again = ours.translate(differing, protect=False, beam_size=1, split_sentences=False)
    plain |= zip(differing, again, strict=True)
    (folder / "translations.json").write_text(json.dumps({**found, "without retries": plain}))

    print("| Library | Greedy, as ours | As ours without retries | Greedy BLEU | Beam BLEU |")
    for name, each in found.items():
        same = [_same(each["greedy"], x) for x in (own, [plain[x] for x in sources])]
        scores = [f"{sacrebleu.corpus_bleu(x, [references]).score:.2f}" for x in each.values()]
        print(f"| {' | '.join([name, *same, *scores])} |", flush=True)

    t2t_keras.import_model(folder / "exports/hub", folder / "back")
    with np.load(model / "weights.npz") as before, np.load(folder / "back/weights.npz") as after:
        assert set(before) == set(after)
        changed = [name for name in before if not np.array_equal(before[name], after[name])]
        print(f"Imported again, {len(before) - len(changed)} of {len(before)} arrays are equal")
        for name in changed:
            steps = np.testing.assert_array_max_ulp(before[name], after[name], np.inf).max()
            print(f"  {name} differs by {steps:g} in its last bit at most")
    back = t2t_keras.load(folder / "back", precision="float32")
    print(f"  {_same(back.translate(sources, protect=False, beam_size=1), own)} of lines are equal")


if __name__ == "__main__":
    model, folder, part, count = [*sys.argv[1:], None, None][:4]
    main(Path(model), Path(folder), part or "test_2016_flickr", count and int(count))
