"""Whether a Multi30k model's exports agree with it: python -m benchmarks.exports MODEL_DIR"""

import json
import operator
import subprocess
import sys
import tempfile
from pathlib import Path

import t2t_keras
from benchmarks.race import corpora
from t2t_keras.data.corpus import read_pairs

# It loads the export through a session, in a process that cannot import t2t_keras.
_CLIENT = Path(__file__).parent.parent / "tests/export/session_client.py"


def main(model_dir: str, folder: Path) -> None:
    source, target = (corpora() / f"multi30k/test_2016_flickr.{each}.gz" for each in ("en", "de"))
    pairs = list(read_pairs(t2t_keras.Corpus(source=source, target=target)))
    texts = [text for text, _ in pairs]
    found = {"Python": t2t_keras.load(model_dir, precision="float32").translate(texts)}

    client = [sys.executable, str(_CLIENT), t2t_keras.export_model(model_dir, folder / "served")]
    answer = subprocess.run(
        client, input=json.dumps(texts).encode(), capture_output=True, check=True
    )
    found["SavedModel"] = json.loads(answer.stdout)
    for precision in ("float32", "int8"):
        path = t2t_keras.export_model(
            model_dir, folder / precision, format="tflite", precision=precision
        )
        found[f"TFLite {precision}"] = t2t_keras.load(path).translate(texts)

    for name, lines in found.items():
        same = sum(map(operator.eq, lines, found["Python"]))
        bleu = t2t_keras.evaluate(lines, pairs).bleu
        print(f"{name:15} BLEU {bleu:.2f}, the same as Python on {same:,} of {len(texts):,}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], Path(name))
