"""The attention page in headless Chromium."""

import pytest

import t2t_keras
from tests import browsers

pytestmark = pytest.mark.slow
HOSTILE = "A dog </script><b>$x$</b> {{data}} 我"


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def screen():
    return "desktop"


@pytest.fixture
def opened(browser, screen, tmp_path, request):
    with browsers.page_of(browser, screen, request.node.name, "file:", offline=True) as page:
        messages = []
        page.on("console", messages.append)

        def show(maps):
            maps.save(tmp_path / "page.html")
            page.goto((tmp_path / "page.html").as_uri())
            return page

        yield show
        assert messages == []


def marked(page, svg="#matrix"):
    """Returns the numbers of the marked query and key, or None for one that is not marked."""
    words = (page.query_selector(f"{svg} text.on[data-{side}]") for side in "qk")
    return tuple(x and int(x.get_attribute(f"data-{n}")) for x, n in zip(words, "qk", strict=True))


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


@pytest.mark.parametrize("screen", ["phone"])
def test_a_tap_chooses_a_word_until_it_is_tapped_again(model_dir, opened):
    maps = t2t_keras.attention_maps(model_dir, "The dog sees a cat.")
    page = opened(maps)
    assert browsers.fits_the_width(page)
    page.tap("#lines text[data-q='1']")
    page.tap("#head button:text-is('2')")
    assert marked(page) == marked(page, "#lines") == (1, None)
    weight = float(page.inner_text("#reading span").split(": ")[-1])
    assert weight == pytest.approx(maps.cross[-1, 1, 1].max(), abs=1e-3)
    page.tap("#lines text[data-q='1']")
    assert marked(page) == (None, None)

    # A tap beside a word as narrow as a full stop still finds it.
    target = page.locator(f"#lines .target[data-k='{maps.source_tokens.index('.')}']")
    target.tap()
    assert min(target.bounding_box()[side] for side in ("width", "height")) >= 32
    assert "→ .:" in page.inner_text("#reading")
    assert browsers.is_on_screen(page, "#reading")
    page.tap("rect[data-q='0'][data-k='2']")
    assert marked(page) == (0, 2)


def test_the_keyboard_reaches_every_word_and_square(model_dir, opened):
    maps = t2t_keras.attention_maps(model_dir, "The dog sees a cat.")
    page = opened(maps)

    def after(keys):
        for key in keys.split():
            page.keyboard.press(key if key in ("Tab", "Escape") else f"Arrow{key}")
        return marked(page)

    page.locator("#head button").last.focus()
    assert after("Tab Down Down") == (1, None)
    assert after("Right Right Right") == (1, 2)
    weight = float(page.inner_text("#reading").split(": ")[-1])
    assert weight == pytest.approx(maps.cross[-1, :, 1, 2].mean(), abs=1e-3)
    assert after("Up Up Up") == (None, 2)
    assert after("Right " * len(maps.source_tokens)) == (None, len(maps.source_tokens) - 1)
    assert after("Escape") == (None, None)
    assert after("Tab Down Down Right Down") == (None, 2)
    assert after("Left") == (2, None)


def test_text_stays_text(model_dir, opened):
    page = opened(t2t_keras.attention_maps(model_dir, HOSTILE, translation="<img src=x>"))
    assert page.inner_text("h1") == f"{HOSTILE}\n<img src=x>"
    assert page.query_selector("b, img") is None


def test_a_language_model_has_one_kind(lm_dir, opened):
    maps = t2t_keras.attention_maps(lm_dir, "One  dog\truns")
    page = opened(maps)
    assert page.locator("#kind button").all_inner_texts() == ["Decoder self-attention"]
    assert drawn(page) == pytest.approx(maps.decoder[-1].mean(axis=0).ravel(), abs=1e-4)
