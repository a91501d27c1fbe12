import builtins
import io
import json
import os
import sys

from t2t_keras.backends.process import cores
from tests.support import succeeds

_HOST = """
import json, logging, os, sys
import t2t_keras
from tests.support import PAIRS, SMALL

touched = []
os.dup2 = lambda *_: touched.append("standard error")
sys.addaudithook(lambda event, to: event == "ctypes.dlsym" and "mallopt" in to and
                 touched.append("malloc"))
t2t_keras.load(sys.argv[1]).translate(["A dog."])
t2t_keras.train("demo", sys.argv[2], PAIRS[:50], [("a", "b")], steps=1, overrides=SMALL)
touched += ["logs"] * (logging.getLogger("tensorflow").level == logging.ERROR)
touched += ["logs"] * (os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3")
print(json.dumps(touched))
"""


def test_the_library_leaves_its_host_process_alone(tflite, tmp_path):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("TF_CPP")}
    printed = succeeds([sys.executable, "-c", _HOST, tflite["float32"], tmp_path], env=plain)
    assert json.loads(printed) == []


def test_a_containers_quota_limits_the_cores(monkeypatch):
    quota, exists, real = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        builtins,
        "open",
        lambda path, *more, **options: (
            io.StringIO("300000 100000\n") if path == quota else real(path, *more, **options)
        ),
    )
    assert cores() == 3
