"""t2t-serve as its clients meet it, on this machine's loopback."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from libretranslatepy import LibreTranslateAPI

import t2t_keras
from t2t_keras.text.directions import Language, Languages
from tests.bin.test_commands import assert_one_line
from tests.support import SOURCES, command, run, succeeds
from tests.translation.labelling import GERMAN

EN_DE = {"source": "en", "target": "de"}
SRT = f"1\n00:00:01,000 --> 00:00:02,000\n{SOURCES[0]}\n"


@contextlib.contextmanager
def serving(model, *flags, pair="en:de:", **environment):
    arguments = command("serve", f"--model={pair}{model}", "--port=0", *flags)
    options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | environment}
    with subprocess.Popen(arguments, **options) as process:
        try:
            line = next(line for line in process.stderr if not line.startswith(("Trans", "warn")))
            assert line.startswith("Serving on http://127.0.0.1:"), line
            yield line.split()[-1], process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url(model_dir):
    with serving(model_dir, "--max_bytes=100000", "--allowed_origins=https://app.example") as (
        url,
        _,
    ):
        yield url


def post(url, **fields):
    return requests.post(f"{url}/translate", json=EN_DE | fields, timeout=60)


def test_the_stock_client_works(url, translator):
    client = LibreTranslateAPI(url)
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
    ]
    assert [client.translate(SOURCES[0], "en", "de")] == translator.translate(SOURCES[:1])
    assert client.detect("The children are playing in the garden.")[0]["language"] == "en"
    assert requests.get(f"{url}/health", timeout=60).json() == {"status": "ok"}


def test_replies_have_libretranslates_shapes(url, translator):
    expected = translator.translate(SOURCES[:2])
    assert post(url, q=SOURCES[:2]).json() == {"translatedText": expected}
    reply = post(url, q=SOURCES[0], source="auto", target="de-AT").json()
    assert (reply["translatedText"], reply["detectedLanguage"]["language"]) == (expected[0], "en")
    _, *others = (each.translation for each in translator.translate_n_best(SOURCES[:1], 3)[0])
    assert post(url, q=SOURCES[0], alternatives=2).json()["alternatives"] == others
    marked = "<p>The <b>dog</b> &amp; the cat.</p>"
    expected = translator.translate([marked], format="html")
    assert post(url, q=[marked], format="html").json()["translatedText"] == expected
    raw = requests.post(f"{url}/translate", "q=😀 ½&source=en&target=de".encode(), timeout=60)
    assert [raw.json()["translatedText"]] == translator.translate(["😀 ½"])


def test_each_of_many_clients_gets_its_own_reply(url, translator):
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda text: post(url, q=text).json()["translatedText"], SOURCES * 3)
    assert list(replies) == translator.translate(SOURCES) * 3


def test_a_long_list_keeps_its_order(url, translator):
    texts = [SOURCES[n % 7] if n % 10 == 0 else "-" * (n % 9) for n in range(1100)]
    assert post(url, q=texts).json()["translatedText"] == translator.translate(texts)


def test_a_file_is_translated_and_fetched(url, translator):
    def upload(name, content):
        return requests.post(
            f"{url}/translate_file", EN_DE, files={"file": (name, content)}, timeout=60
        )

    file = requests.get(upload("../film ü.srt", SRT).json()["translatedFileUrl"], timeout=60)
    assert file.content.decode() == SRT.replace(SOURCES[0], *translator.translate(SOURCES[:1]))
    assert file.headers["Content-Disposition"].endswith("''film_%C3%BC.srt")
    assert "a.srt, line 2: the times are malformed" in upload("a.srt", SRT.replace("--", "-")).text
    assert upload("a.exe", "x").status_code == 400
    assert requests.get(f"{url}/download_file/x.srt", timeout=60).status_code == 404


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "Invalid request: missing q parameter"),
        ({"q": 3}, "wrong type"),
        ({"q": ["a", None]}, "text 2 is None"),
        ({"q": "\ud800"}, "lone surrogate"),
        ({"q": "a", "target": "fr"}, "fr is not supported; choose from de, en"),
        ({"q": "a", "source": "de", "target": "en"}, "en is not available as a target language"),
        ({"q": "a", "format": "pdf"}, "pdf format is not supported"),
        ({"q": "a", "alternatives": "many"}, "not a number"),
        ({"q": "a", "alternatives": 99}, "must be <= 10"),
    ],
)
def test_a_bad_request_gets_400_and_its_cause(url, fields, message):
    reply = post(url, **fields)
    assert reply.status_code == 400
    assert message in reply.json()["error"]


def test_only_its_own_page_and_the_allowed_sites_may_call_it(url):
    def status(**headers):
        fields = EN_DE | {"q": "a"}
        return requests.post(f"{url}/translate", fields, headers=headers, timeout=60).status_code

    assert [status(Origin=url), status(Origin="https://app.example")] == [200, 200]
    assert [status(Origin="https://other.example"), status(Host="other.example")] == [403, 403]


def begun(url, length):
    """A connection that has sent a request's head, and none of its body."""
    connection = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60)
    head = f"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n"
    connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
    return connection


def test_an_oversized_body_is_refused_before_it_is_sent(url):
    with begun(url, 10**9) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert (
        requests.post(f"{url}/translate", iter([b"q=" + b"a" * 100_001]), timeout=60).status_code
        == 413
    )
    assert requests.post(f"{url}/translate", '{"q": ', timeout=60).status_code == 400


def test_a_key_a_stalled_client_and_sigterm(tflite):
    body = b"q=A+dog.&source=en&target=de&api_key=secret"
    with serving(tflite["float32"], "--max_requests=1", T2T_API_KEY="secret") as (url, process):
        codes = [post(url, q="a", **key).status_code for key in ({}, {"api_key": "sécret"})]
        assert codes == [403, 403]
        with begun(url, len(body)) as connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            keyed = EN_DE | {"q": "a", "api_key": "secret"}
            other = {"Origin": "https://other.example", "Host": "translate.example"}
            assert requests.post(f"{url}/translate", keyed, headers=other, timeout=60).ok
            process.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            connection.sendall(body)
            assert b'{"translatedText":' in connection.makefile("rb").read()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_model_that_knows_its_languages_detects_and_pivots(model_dir, translator, tmp_path):
    known = shutil.copytree(model_dir, tmp_path / "known")
    spec = json.loads((known / "tokenizer.json").read_text())
    spec["languages"] = Languages((Language("en"),), (Language("de"),)).to_json()
    (known / "tokenizer.json").write_text(json.dumps(spec))
    [once] = translator.translate(SOURCES[:1])
    auto = command("translate", f"--model={known}", "--precision=float32", "--source_lang=auto")
    assert succeeds(auto, input=f"{SOURCES[0]}\n{GERMAN}\n").splitlines() == [once, GERMAN]

    with serving(known, f"--model=de:fr:{model_dir}", "--precision=float32", pair="") as (url, _):
        assert post(url, q=SOURCES[0]).json() == {"translatedText": once}
        reply = post(url, q=SOURCES[0], source="auto", target="fr").json()
    assert [reply["translatedText"]] == translator.translate([once])
    assert reply["pivotLanguage"] == "de"


def test_bad_flags_get_one_line(url, model_dir):
    unnamed = run(command("serve", f"--model={model_dir}", "--precision=float32", "--port=0"))
    assert_one_line(unnamed, "does not know its languages; name them, as in --model=en:de:")
    taken = f"--port={url.rpartition(':')[2]}"
    assert_one_line(run(command("serve", "--model=en:de:t5", taken)), "cannot listen on")
    with pytest.raises(t2t_keras.UserError, match="no language's code"):
        t2t_keras.serve({("English!", "de"): "t5"})
