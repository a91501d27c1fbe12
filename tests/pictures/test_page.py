"""The page in headless Chromium. Set T2T_SCREENSHOTS to a folder to keep its pictures."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import t2t_keras

pytestmark = pytest.mark.slow
HOSTILE = "A dog </script><b>$x$</b> {{data}} 我"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        sandbox = os.geteuid() != 0  # Chromium's does not start for root.
        yield playwright.chromium.launch(executable_path=path, args=QUIET, chromium_sandbox=sandbox)


@pytest.fixture
def opened(browser, tmp_path, request):
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked))

    def show(maps):
        maps.save(tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    folder = os.environ.get("T2T_SCREENSHOTS", tmp_path)
    page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    assert faults == []


def drawn(page):
    return [float(cell.get_attribute("fill-opacity")) for cell in page.query_selector_all("rect")]


def test_each_kind_and_head_shows_its_weights_and_pointing_reads_them(model_dir, opened):
    maps = t2t_keras.attention_maps(model_dir, "The dog sees a cat.")
    page = opened(maps)
    assert drawn(page) == pytest.approx(maps.cross[-1].mean(axis=0).ravel(), abs=1e-4)
    page.click("#head button:text-is('3')")
    for name, weights in (("Encoder s", maps.encoder), ("Decoder s", maps.decoder)):
        page.click(f"#kind button:has-text('{name}')")
        assert drawn(page) == pytest.approx(weights[-1, 2].ravel(), abs=1e-4)

    page.click("#kind button:has-text('Encoder-decoder')")
    page.hover("rect[data-q='1'][data-k='2']")
    pair, weight = page.inner_text("#reading").split(": ")
    assert pair == f"{maps.target_tokens[1]} → {maps.source_tokens[2]}"
    assert float(weight) == pytest.approx(maps.cross[-1, 2, 1, 2], abs=1e-3)
    page.hover("#lines text[data-q='1']")
    shown = "lines => lines.filter(x => getComputedStyle(x).visibility == 'visible')"
    assert set(page.eval_on_selector_all("line", shown + ".map(x => x.dataset.q)")) == {"1"}


def test_text_stays_text(model_dir, opened):
    page = opened(t2t_keras.attention_maps(model_dir, HOSTILE, translation="<img src=x>"))
    assert page.inner_text("h1") == f"{HOSTILE}\n<img src=x>"
    assert page.query_selector("b, img") is None


def test_a_language_model_has_one_kind(lm_dir, opened):
    maps = t2t_keras.attention_maps(lm_dir, "One  dog\truns")
    page = opened(maps)
    assert page.locator("#kind button").all_inner_texts() == ["Decoder self-attention"]
    assert drawn(page) == pytest.approx(maps.decoder[-1].mean(axis=0).ravel(), abs=1e-4)
