"""Shows where int8 translation spends its time: python -m benchmarks.profiles FOLDER

FOLDER is that of `benchmarks.speed`. Each row runs on one thread, once for its total and once under
LiteRT's profiler, which times the matrix products.
"""

import ctypes
import itertools
import logging
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import t2t_keras
from benchmarks.race import processor
from benchmarks.versus import lines
from t2t_keras.backends import compiled_model as litert
from t2t_keras.translation.continuous.search import ContinuousSearch

_PROFILING = b"enable_profiling = true\n"
_PRODUCTS = re.compile(r"^Delegate/Fully Connected.* (\d+) *$", re.MULTILINE)  # In microseconds.


def shares(model: Path, calls: list[list[str]], exact: bool = False, **search: int) -> list[float]:
    """Returns the time's shares in products, LiteRT's other ops, the driver and the text stages."""
    spent, bind = Counter[str](), litert.CompiledModel.bind

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments)
            spent[name] += time.perf_counter() - started
            return result

        return call

    def work(translator: t2t_keras.Translator) -> None:
        for texts in calls:
            translator.translate(texts, split_sentences=False, **search)

    def load() -> t2t_keras.Translator:
        translator = t2t_keras.load(model, threads=1, exact=exact)
        translator.translate(["A dog runs."], max_length=1)
        return translator

    with (
        mock.patch.object(litert.CompiledModel, "bind", lambda *x: timed("LiteRT", bind(*x))),
        mock.patch.object(ContinuousSearch, "__call__", timed("search", ContinuousSearch.__call__)),
    ):
        translator = load()
        spent.clear()
        timed("all", work)(translator)
    nested = [0, _product_seconds(load, work), spent["LiteRT"], spent["search"], spent["all"]]
    return [(outer - inner) / spent["all"] for inner, outer in itertools.pairwise(nested)]


def _product_seconds(load: Callable[[], Any], work: Callable[[Any], None]) -> float:
    create, compiled = litert._created, []

    def created(name: str, *arguments: Any, **options: Any) -> Any:
        result = create(name, *arguments, **options)
        if name == "CreateOptions":
            own = b"runtime_options_string", _PROFILING, litert._KEEP_PAYLOAD
            litert._call("AddOpaqueOptions", result, create("CreateOpaqueOptions", *own))
        compiled.extend([result] * (name == "CreateCompiledModel"))
        return result

    with mock.patch.object(litert, "_created", created):
        translator = load()
    [model] = compiled
    profiler = create("CompiledModelGetProfiler", model)
    litert._call("StartProfiler", profiler)
    work(translator)
    summary = create("GetProfileSummary", profiler, model, kind=ctypes.c_char_p).value.decode()
    return sum(map(int, _PRODUCTS.findall(summary.partition("Delegate Statistics")[2]))) / 1e6


def main(folder: Path) -> None:
    logging.getLogger("t2t_keras").setLevel(logging.ERROR)
    t5, news = folder / "t5/ours", lines("newstest2012/newstest2012", "en")[::30]
    tiny, captions = folder / "tiny/ours", lines("multi30k/val", "en")[::3]
    rows = {
        "t5-small, batches": lambda: shares(t5, [news]),
        "t5-small, one sentence": lambda: shares(t5, [[text] for text in news[::3]]),
        "t5-small, greedy": lambda: shares(t5, [news], beam_size=1),
        "t5-small, exact search": lambda: shares(t5, [news[::2]], exact=True),
        "tiny, batches": lambda: shares(tiny, [captions]),
        "tiny, one sentence": lambda: shares(tiny, [[text] for text in captions[::4]]),
        "tiny, greedy": lambda: shares(tiny, [captions], beam_size=1),
    }
    print(f"{processor()}\n| Work | Products | Other ops | Driver | Text stages |")
    for title, row in rows.items():
        print(f"| {title} | {' | '.join(f'{share:.0%}' for share in row())} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
