"""Headless Chromium, as a desktop or a phone. Set T2T_SCREENSHOTS to a folder to keep pictures."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 750}},
    "phone": {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True},
}


@contextlib.contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        sandbox = os.geteuid() != 0  # Chromium's does not start for root.
        yield playwright.chromium.launch(executable_path=path, args=QUIET, chromium_sandbox=sandbox)


@contextlib.contextmanager
def page_of(browser, screen, name, home, **options):
    """Yields a page, and then checks that no script failed and all it fetched is under `home`."""
    with browser.new_context(**SCREENS[screen], **options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda x: x.url.startswith((home, "blob:")) or faults.append(x))
        yield page
        if folder := os.environ.get("T2T_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)
    assert faults == []


def fits_the_width(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def is_on_screen(page, selector):
    box, size = page.locator(selector).bounding_box(), page.viewport_size
    sides = (("x", "width"), ("y", "height"))
    return all(0 <= box[start] <= size[length] - box[length] for start, length in sides)
