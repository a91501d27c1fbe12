"""Runs a tflite_text export as the examples under export/ do: in Chromium, from C, and on ARM."""

import contextlib
import functools
import http.server
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import ai_edge_litert
from playwright.sync_api import Page, sync_playwright

EXAMPLES = Path(__file__).parent.parent / "export"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def built_in_c(folder: Path) -> Path:
    """Against the library in LiteRT's wheel."""
    library, program = Path(ai_edge_litert.__file__).parent, folder / "translate"
    linking = f"-L{library}", f"-Wl,-rpath,{library}", "-lLiteRt"
    source = EXAMPLES / "c/translate.c"
    subprocess.run(["cc", "-Wall", "-Werror", source, *linking, "-o", program], check=True)
    return program


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


@contextlib.contextmanager
def in_chromium(model: Path, folder: Path) -> Iterator[Page]:
    """The example's page as it starts to load, served on loopback."""
    shutil.copytree(EXAMPLES / "browser", folder, dirs_exist_ok=True)
    for step in (["install", "--no-audit", "--no-fund"], ["run", "build"]):
        subprocess.run(["npm", *step], cwd=folder, check=True, capture_output=True)
    shutil.copy(model, folder / "site/model.tflite")
    handler = functools.partial(_Quiet, directory=folder / "site")
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=_QUIET,
            chromium_sandbox=os.geteuid() != 0,  # It does not start for root.
        )
        try:
            page = browser.new_page()
            page.set_default_timeout(120_000)
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            yield page
        finally:
            browser.close()
            server.shutdown()


def typed(page: Page, text: str) -> tuple[str, str]:
    """The translation and any problem that the page shows."""
    page.fill("textarea", text)
    page.click("button")
    page.wait_for_function("!document.querySelector('button').disabled")
    return page.text_content("output") or "", page.text_content("#problem") or ""
