"""Compares LoRA with full fine-tuning on Multi30k: python -m benchmarks.fine_tuning MODEL FOLDER

Both runs take the same updates on one thread, and leave their models and logs in FOLDER. The table
gives their costs, and their validation BLEU. For one run only, add `full` or `lora`. Linux only.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

from sacrebleu.metrics import BLEU

from benchmarks.race import corpora
from t2t_keras.data.readers.lines import read_lines

RUNS = {"full": [], "lora": ["--set=training.lora_rank=16"]}
SHARED = ["--steps=100", "--set=training.batch_tokens=256", "--set=training.validate_every=50"]
VALID_PAIRS = 150


def multi30k(split: str, language: str) -> str:
    return str(corpora() / f"multi30k/{split}.{language}.gz")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def largest_checkpoint(model_dir: Path) -> int:
    with contextlib.suppress(FileNotFoundError):  # The run may be replacing a file.
        return max((x.stat().st_size for x in model_dir.glob("checkpoints/*.npz")), default=0)
    return 0


def train(model: str, folder: Path, name: str) -> None:
    """Runs `t2t-train`, and writes its log and its costs beside the model."""
    model_dir, flags = folder / name, [f"--init_from={model}", "--threads=1", *SHARED, *RUNS[name]]
    if model_dir.exists():
        raise SystemExit(f"{model_dir} holds an unfinished run, which cannot be timed; remove it")
    for side, language in (("source", "en"), ("target", "de")):
        lines = itertools.islice(read_lines(multi30k("val", language)), VALID_PAIRS)
        (valid := folder / f"valid.{language}").write_text("\n".join(lines), encoding="utf-8")
        flags += [f"--{side}={multi30k('train', language)}", f"--valid_{side}={valid}"]
    command = [sys.executable, "-m", "t2t_keras.bin.train", f"--model_dir={model_dir}", *flags]
    first_step, checkpoint = 0.0, 0
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process,
        (folder / f"{name}.log").open("w", encoding="utf-8", buffering=1) as log,
    ):
        for line in process.stderr or ():
            log.write(line)
            if line.startswith("step ") and not first_step:
                first_step = cpu_seconds(process.pid)
            checkpoint = max(checkpoint, largest_checkpoint(model_dir))
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"t2t-train failed; see {log.name}")
    costs = {
        "CPU seconds to the first step": first_step,
        "CPU seconds in all": usage.ru_utime + usage.ru_stime,
        "Peak memory, MB": usage.ru_maxrss * 1024 / 1e6,
        "Checkpoint while training, MB": checkpoint / 1e6,
        "Checkpoint at the end, MB": largest_checkpoint(model_dir) / 1e6,
        "Model directory, MB": sum(x.stat().st_size for x in model_dir.rglob("*")) / 1e6,
    }
    (folder / f"{name}.json").write_text(json.dumps(costs))


def report(folder: Path) -> None:
    costs = [json.loads((folder / f"{name}.json").read_text()) for name in RUNS]
    print(f"{'':32}{'Full':>10}{'LoRA':>10}")
    for measure in costs[0]:
        print(f"{measure:32}" + "".join(f"{each[measure]:10,.1f}" for each in costs))
    references = list(read_lines(str(folder / "valid.de")))
    original, full, lora = (
        BLEU().corpus_score(list(read_lines(str(folder / path))), [references]).score
        for path in (
            "full/data/translations/original.txt",
            *(f"{name}/data/translations/final.txt" for name in RUNS),
        )
    )
    print(f"{'Validation BLEU':32}{full:10.2f}{lora:10.2f}  The original has {original:.2f}.")
    print(f"LoRA gains {(lora - original) / (full - original):.0%} of what full fine-tuning gains.")


def main(model: str, folder: str, *only: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in only or RUNS:
        if not Path(folder, f"{name}.json").exists():
            train(model, Path(folder), name)
    if not only:
        report(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
