"""t2t-translate on 10,000 and 100,000 lines: python -m benchmarks.streaming MODEL

The lines are those of the synthetic corpus, so MODEL should be the one that `make demo` trains.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import synthetic
from benchmarks.processes import measure
from benchmarks.race import processor

if __name__ == "__main__":
    print(processor())
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source"), Path(folder, "output")
        for lines in (10_000, 100_000):
            source.write_text("".join(f"{english}\n" for english, _ in synthetic.pairs(lines)))
            cost = measure(
                "t2t-translate", f"--model={sys.argv[1]}", f"--input={source}", f"--output={output}"
            )
            written = output.read_bytes().count(b"\n")
            print(
                f"{lines:,} lines in, {written:,} out: {cost.seconds:.0f} s, {cost.peak_mb:,.0f} MB"
            )
