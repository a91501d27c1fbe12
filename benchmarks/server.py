"""Measures t2t-serve: python -m benchmarks.server MODEL TEXT [REQUESTS | fairness | equal | memory]

By default, 16 clients send single lines of TEXT, over and over, and t2t-translate translates the
same lines. They take three turns each. The clients run on the same cores as the server.

`fairness` times a short request beside large ones made from TEXT, and after their clients leave.
`equal` compares the replies to smaller requests of the same kinds with the Python API's results.
`memory` prints what the server holds after every 10,000 of 100,000 requests.
"""

import contextlib
import html
import http.client
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import t2t_keras
from benchmarks.race import processor
from benchmarks.versus import Row
from t2t_keras.data.readers.lines import read_lines

CLIENTS, TURNS = 16, 3
SHORT, SECONDS_BESIDE = "A dog runs.", 15


@contextlib.contextmanager
def serving(model: str) -> Iterator[tuple[str, subprocess.Popen]]:
    command = [Path(sys.executable).with_name("t2t-serve"), f"--model=en:de:{model}", "--port=0"]
    print(processor())
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(x for x in server.stderr if x.startswith("Serving"))
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield line.split("//")[1].strip(), server
        finally:
            server.kill()


def by_command(model: str, texts: list[str]) -> tuple[list[str], float]:
    """The time is from when a first line has come back, so it leaves loading out."""
    command = [Path(sys.executable).with_name("t2t-translate"), f"--model={model}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        print("A dog runs.", file=process.stdin, flush=True)
        process.stdout.readline()
        started = time.perf_counter()
        written = process.communicate("\n".join(texts))[0]
    return written.split("\n")[:-1], time.perf_counter() - started


def by_clients(address: str, texts: list[str]) -> tuple[list[str], float]:
    own = threading.local()

    def translate(text: str) -> str:
        own.connection = getattr(own, "connection", None) or http.client.HTTPConnection(address)
        body = json.dumps({"q": text, "source": "en", "target": "de"}).encode()
        own.connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
        return json.load(own.connection.getresponse())["translatedText"]

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(translate, texts)), time.perf_counter() - started


def held_mb(server: subprocess.Popen) -> float:
    return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) / 256


def memory(model: str, path: str) -> None:
    texts = itertools.cycle(read_lines(path))
    with serving(model) as (address, server):
        for count in range(10_000, 100_001, 10_000):
            by_clients(address, list(itertools.islice(texts, 10_000)))
            print(
                f"after {count:,} requests the server holds {held_mb(server):,.1f} MB", flush=True
            )


def throughput(model: str, path: str, count: int) -> Row:
    texts = list(itertools.islice(itertools.cycle(read_lines(path)), count))
    with serving(model) as (address, server):
        rates, same = [], 0
        for part in (texts[turn::TURNS] for turn in range(TURNS)):
            (expected, base), (replies, seconds) = (
                by_command(model, part),
                by_clients(address, part),
            )
            same += sum(x == y for x, y in zip(replies, expected, strict=True))
            rates.append((base / seconds, len(part) / seconds, len(part) / base))
            print(
                f"served {len(part) / seconds:.1f} a second, the command {len(part) / base:.1f}; "
                f"the server holds {held_mb(server):,.0f} MB",
                flush=True,
            )
        peak = held_mb(server)
    ratio, served, by_itself = sorted(rates)[TURNS // 2]
    print(f"ratio {ratio:.2f}; {same:,} of {count:,} replies equal the command's")
    return Row(ratio, f"{served:.1f}/s, {by_itself:.1f}/s", peak_mb=[peak])


def large_texts(path: str, size: int) -> dict[str, tuple[str, str]]:
    """Returns texts of about `size` characters by name, each with its format or its file's name."""
    text = "\n".join(read_lines(path))
    text = (text * (size // len(text) + 1))[:size]
    lines = (html.escape(line).partition(" ") for line in text[: size * 7 // 8].split("\n"))
    page = "".join(f"<p><b>{first}</b> {rest}</p>\n" for first, _, rest in lines)
    return {
        "sentences": (text, "text"),
        "one line without stops": (re.sub(r"\W+", " ", text), "text"),
        "HTML": (page, "html"),
        "an HTML file": (page, "page.html"),
        "a Markdown file": (text.replace("\n", "\n\n"), "notes.md"),
    }


def send(address: str, text: str, kind: str = "text") -> http.client.HTTPConnection:
    """Sends a text in the format `kind`, or as a file of that name, and does not read the reply."""
    connection = http.client.HTTPConnection(address, timeout=600)
    if "." in kind:
        head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{kind}"\r\n\r\n'
        route, body = "translate_file", f"{head}{text}\r\n--cut--\r\n"
        headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    else:
        route, body, headers = "translate", json.dumps({"q": text, "format": kind}), {}
    connection.request("POST", f"/{route}?source=en&target=de", body.encode(), headers)
    return connection


def translated(address: str, text: str, kind: str = "text") -> str:
    with contextlib.closing(send(address, text, kind)) as connection:
        reply = json.load(connection.getresponse())
        if "." not in kind:
            return reply["translatedText"]
        connection.request("GET", reply["translatedFileUrl"].partition(address)[2])
        return connection.getresponse().read().decode()


def short_waits(address: str, seconds: float) -> str:
    """Sends the short request five times a second, or as replies allow, and describes the waits."""
    waits, end = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        translated(address, SHORT)
        waits.append(time.perf_counter() - started)
        time.sleep(max(0, 0.2 - waits[-1]))
    return f"median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s of {len(waits)}"


def seconds_until_idle(pid: int) -> str:
    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split(")")[-1].split()[11:13]))

    started = time.perf_counter()
    while (seconds := time.perf_counter() - started) < 30:
        before = ticks()
        time.sleep(0.5)
        if ticks() - before <= 2:
            return f"{seconds:.1f}"
    return "over 30"


def fairness(model: str, path: str) -> None:
    large = large_texts(path, 350_000)
    stopless = large_texts(path, 100_000)["one line without stops"]
    cases = {f"350 KB: {name}": [each] for name, each in large.items()}
    cases["all five at once"] = list(large.values())
    cases["two lines of 100 KB without stops"] = [stopless] * 2
    with serving(model) as (address, server):
        print(f"alone: {short_waits(address, 3)}", flush=True)
        for name, requests in cases.items():
            connections = [send(address, *each) for each in requests]
            waits = short_waits(address, SECONDS_BESIDE)
            for connection in connections:
                connection.close()
            idle = seconds_until_idle(server.pid)
            print(
                f"{name}: {waits}; idle {idle} s after; load {os.getloadavg()[0]:.1f}", flush=True
            )
        connections = [send(address, *stopless) for _ in range(2)]
        time.sleep(3)
        for connection in connections:
            connection.close()
        started = time.perf_counter()
        server.terminate()
        status = server.wait(30)
        print(f"SIGTERM after two leave: status {status} in {time.perf_counter() - started:.1f} s")


def equal(model: str, path: str) -> None:
    translator = t2t_keras.load(model)
    with serving(model) as (address, _), tempfile.TemporaryDirectory() as folder:
        for name, (text, kind) in large_texts(path, 6000).items():
            if "." in kind:
                source, output = Path(folder, kind), Path(folder, f"de.{kind}")
                source.write_text(text, "utf-8")
                t2t_keras.translate_document(translator, source, output, target_lang="de")
                expected = output.read_text("utf-8")
            else:
                [expected] = translator.translate([text], format=kind)
            reply = translated(address, text, kind)
            pairs = list(zip(reply.split("\n"), expected.split("\n"), strict=True))
            print(f"{name}: {sum(a == b for a, b in pairs)} of {len(pairs)} lines are equal")


if __name__ == "__main__":
    work = sys.argv[3] if sys.argv[3:] else "10000"
    if work.isdigit():
        throughput(sys.argv[1], sys.argv[2], int(work))
    else:
        {"fairness": fairness, "equal": equal, "memory": memory}[work](sys.argv[1], sys.argv[2])
