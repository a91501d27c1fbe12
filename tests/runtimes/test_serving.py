"""Against `tensorflow_model_server` if it is on the PATH, and otherwise against the double."""

import base64
import json
import runpy
import shutil
import subprocess
import sys
import threading

import grpc
import pytest
import requests
from urllib3.util import Retry

import t2t_keras
from t2t_keras import UserError
from tests.runtimes.serving_double import double, http_server
from tests.support import AWKWARD, ROOT, SOURCES, command, free_port, run, succeeds

SERVING = ROOT / "export/serving"
MODEL = "/v1/models/translator"


@pytest.fixture(scope="module")
def server(saved_model, tmp_path_factory):
    if not shutil.which("tensorflow_model_server"):
        with double(saved_model) as addresses:
            yield addresses
        return
    models = tmp_path_factory.mktemp("config") / "models.config"
    shipped = (SERVING / "models.config").read_text()
    models.write_text(shipped.replace("/models/translator", str(saved_model.parent)))
    rest, port = free_port(), free_port()
    flags = {
        "port": port,
        "rest_api_port": rest,
        "model_config_file": models,
        "enable_batching": "true",
        "batching_parameters_file": SERVING / "batching.config",
        "monitoring_config_file": SERVING / "monitoring.config",
    }
    with subprocess.Popen(
        ["tensorflow_model_server", *(f"--{k}={v}" for k, v in flags.items())]
    ) as real:
        try:
            patient = requests.Session()
            patient.mount(
                "http://", requests.adapters.HTTPAdapter(max_retries=Retry(9, backoff_factor=0.3))
            )
            patient.get(f"http://127.0.0.1:{rest}{MODEL}", timeout=60).raise_for_status()
            yield f"http://127.0.0.1:{rest}", f"127.0.0.1:{port}"
        finally:
            real.kill()


@pytest.mark.parametrize("ending", ["", "/", ":predict", "/versions/1"])
def test_load_takes_a_url(server, translator, ending):
    served = t2t_keras.load(server[0] + MODEL + ending, batch_size=5)
    assert served.translate(SOURCES[:8] + AWKWARD) == translator.translate(SOURCES[:8] + AWKWARD)
    assert len(served.translate_n_best(SOURCES[:1], 6, beam_size=6)[0]) == 6


def test_the_commands_take_a_url_and_import_no_tensorflow(server, translator, tmp_path):
    expected = "\n".join(translator.translate(SOURCES)) + "\n"
    (tmp_path / "source").write_text("\n".join(SOURCES))
    (tmp_path / "target").write_text(expected, encoding="utf-8")
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    model = f"--model={server[0]}{MODEL}"
    assert succeeds(command("translate", model, "--input=source"), cwd=tmp_path) == expected
    scores = succeeds(
        command("evaluate", model, "--source=source", "--target=target"), cwd=tmp_path
    )
    assert scores.startswith("BLEU 100.00  nrefs:1")


def test_the_rest_client(server, translator):
    client = [sys.executable, SERVING / "rest_client.py"]
    lines = succeeds([*client, server[0] + MODEL, *SOURCES[:2]]).splitlines()
    assert lines == translator.translate(SOURCES[:2])
    assert "Servable not found" in run([*client, server[0] + MODEL + "s", "A dog."]).stderr


def test_the_grpc_client(server, translator):
    translate = runpy.run_path(SERVING / "grpc_client.py")["translate"]
    assert translate(server[1], "translator", SOURCES[:2]) == translator.translate(SOURCES[:2])
    with pytest.raises(ValueError, match="not UTF-8"):
        translate(server[1], "translator", [b"\xff"])
    with pytest.raises(grpc.RpcError, match="Servable not found"):
        translate(server[1], "other", ["A dog."])


def test_a_bad_row_over_rest_spares_its_neighbour(server, translator):
    body = {"instances": [{"b64": base64.b64encode(b"\xff").decode()}, SOURCES[0]]}
    bad, good = requests.post(f"{server[0]}{MODEL}:predict", json=body, timeout=60).json()[
        "predictions"
    ]
    assert "not UTF-8" in bad["error"]
    assert (good["error"], [good["translation"]]) == ("", translator.translate(SOURCES[:1]))


def test_the_servers_own_error_is_shown(server):
    with pytest.raises(UserError, match=r"answered 404: Servable not found .*Latest\(other\)"):
        t2t_keras.load(server[0] + "/v1/models/other").translate(["A dog."])


@pytest.mark.parametrize(("failures", "calls"), [(2, 3), (9, 4)])
def test_a_busy_server_is_tried_again_but_not_for_ever(server, translator, failures, calls):
    seen = []

    def busy(path, body):
        seen.append(path)
        if len(seen) <= failures:
            return 503, {"error": "The batch scheduling queue is full"}
        return 200, requests.post(server[0] + path, body, timeout=60).json()

    with http_server(busy) as url:
        served = t2t_keras.load(url + MODEL)
        if failures < calls:
            assert served.translate(SOURCES[:1]) == translator.translate(SOURCES[:1])
        else:
            with pytest.raises(UserError, match="503: The batch scheduling queue is full"):
                served.translate(SOURCES[:1])
    assert len(seen) == calls


def test_a_request_over_the_servers_batch_size_is_sent_in_parts(server, translator):
    sizes = []

    def limited(path, body):
        sizes.append(rows := len(json.loads(body)["inputs"]["text"]))
        if rows > 4:  # These are the words of TensorFlow's batch scheduler.
            return 400, {"error": f"Task size {rows} is larger than maximum input batch size 4"}
        return 200, requests.post(server[0] + path, body, timeout=60).json()

    with http_server(limited) as url:
        found = t2t_keras.load(url + MODEL, batch_size=10).translate(SOURCES[:16])
    assert found == translator.translate(SOURCES[:16])
    assert sizes == [10, 4, 4, 2, 4, 2]


def test_a_silent_server_a_closed_port_and_a_wrong_url_are_told_apart():
    over = threading.Event()
    with http_server(lambda *_: (200, over.wait(30))) as url:
        with pytest.raises(UserError, match=r"timed out after 0\.1 seconds"):
            t2t_keras.load(url + MODEL, timeout=0.1).translate(["A dog."])
        over.set()
    with pytest.raises(UserError, match=r"cannot reach .*refused"):
        t2t_keras.load(url + MODEL).translate(["A dog."])
    with pytest.raises(UserError, match="names no model"):
        t2t_keras.load(url)
