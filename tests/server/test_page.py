"""The server's page in headless Chromium, with translators whose output is known."""

import pytest
from playwright.sync_api import expect

from tests import browsers
from tests.documents.archives import BODY, docx, unzipped
from tests.server.doubles import url_of
from tests.translation.labelling import ENGLISH, labelling

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)
SRT = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
DROP = """files => {
  const dropped = new DataTransfer();
  for (const [name, bytes] of files) dropped.items.add(new File([new Uint8Array(bytes)], name));
  document.dispatchEvent(new DragEvent("drop", {dataTransfer: dropped}));
}"""


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url():
    with url_of(labelling("en:de"), labelling("en:fr", reasons={"too_short"})) as url:
        yield url


@pytest.fixture
def screen():
    return "desktop"


@pytest.fixture
def page(browser, url, screen, request):
    options = {"permissions": ["clipboard-read", "clipboard-write"]}
    with browsers.page_of(browser, screen, request.node.name, "http://127.0.0.1:", **options) as x:
        x.goto(url)
        expect(x.locator("#into option")).to_have_text(["French", "German"])
        yield x


def choose(page, path):
    page.click("#file-mode")
    with page.expect_file_chooser() as chooser:
        page.click("#choose")
    chooser.value.set_files(path)


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.suggested_filename, download.value.path().read_bytes()


def says(page, words):
    expect(page.locator("#status")).to_contain_text(words)
    assert "--" not in page.inner_text("#status")
    assert browsers.is_on_screen(page, "#status")


@pytest.mark.parametrize("screen", browsers.SCREENS)
def test_a_text_is_translated_copied_and_explained(page):
    hostile = f"<img src=x onerror=fail()> {'long' * 40} word."
    page.fill("#source", f"My neighbour repairs old bicycles in\nhis garden.\n\n{hostile}")
    expected = f"{ENGLISH} en:de\n en:de\n{hostile} en:de"
    expect(page.locator("#translation")).to_have_value(expected)
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == expected
    page.select_option("#from", "auto")
    page.fill("#source", ENGLISH)
    says(page, "Detected English. Done.")

    page.select_option("#from", "en")
    page.select_option("#into", "fr")
    page.fill("#source", f"My neighbour repairs old bicycles in\nhis garden.\n{hostile}")
    says(page, "2 passages to check")
    expect(page.locator("#review h3")).to_have_text(["Lines 1–2", "Line 3"])
    expect(page.locator(".messages").first).to_contain_text("is much shorter than expected.")
    expect(page.locator(".source").last).to_have_text(hostile)
    assert browsers.fits_the_width(page)
    assert min(x.bounding_box()["width"] for x in page.locator("dd").all()) > 250
    page.locator("dd").last.scroll_into_view_if_needed()
    assert browsers.is_on_screen(page, "#copy")


@pytest.mark.parametrize("screen", browsers.SCREENS)
def test_a_file_gets_its_encoding_and_is_never_stale(page, tmp_path):
    path = tmp_path / "my film.srt"
    path.write_bytes(SRT.format("A café.").encode("cp1252"))
    choose(page, path)
    says(page, "line 3: not UTF-8 text")
    expect(page.locator("#encoding")).to_have_attribute("aria-invalid", "true")
    page.select_option("#encoding", "cp1252")
    assert downloaded(page) == ("my film.de.srt", SRT.format("A café. en:de").encode())
    assert browsers.is_on_screen(page, "#download")

    path.write_text(SRT.format("A naïve dog."), "utf-8")
    page.select_option("#into", "fr")
    says(page, "has changed or moved")
    expect(page.locator("#download")).to_be_hidden()
    choose(page, path)
    says(page, "1 passage to check")
    page.route("**/download_file/*", lambda route: route.fulfill(status=404, json={"error": "x"}))
    assert downloaded(page) == ("my film.fr.srt", SRT.format("A naïve dog. en:fr").encode())
    page.select_option("#into", "de")
    says(page, "no longer has the translation")
    expect(page.locator("#download")).to_be_hidden()


@pytest.mark.parametrize("screen", ["phone"])
def test_a_word_document_is_translated_and_its_warnings_are_shown(page, tmp_path):
    path = tmp_path / "Report.docx"
    path.write_bytes(docx("<w:altChunk/><w:p><w:r><w:t>A dog.</w:t></w:r></w:p>"))
    page.select_option("#into", "fr")
    choose(page, path)
    says(page, "includes a file that is not translated")
    name, content = downloaded(page)
    assert name == "Report.fr.docx"
    assert b"<w:t>A dog. en:fr</w:t>" in unzipped(content)[BODY]
    expect(page.locator("#review h3")).to_have_text(["In document"])
    expect(page.locator("#translation")).to_be_hidden()
    assert browsers.is_on_screen(page, "#download")


def test_neither_a_refused_file_nor_a_reload_loses_the_typed_text(page):
    page.fill("#source", ENGLISH)
    for files, cause in (
        ([("a.pdf", [0, 255])], "a.pdf is not a kind of file"),
        ([("a.txt", 2_000_000)], "a.txt has 2 MB, and this server takes 1 MB"),
        ([("a.txt", [65]), ("b.txt", [66])], "one file at a time"),
        ([("a.srt", [0, 255])], "a.srt, line 1"),
        ([("a.txt", [65])], "Done."),
    ):
        page.evaluate(DROP, files)
        says(page, cause)
    page.click("#text-mode")
    page.press("#source", "End")
    page.press("#source", "!")
    page.evaluate("['file', 'text'].forEach(x => document.getElementById(x + '-mode').click())")
    expect(page.locator("#translation")).to_have_value(f"{ENGLISH}! en:de")
    page.click("#file-mode")
    assert downloaded(page) == ("a.de.txt", b"A en:de")
    page.reload()
    expect(page.locator("#translation")).to_have_value(f"{ENGLISH}! en:de")


@pytest.mark.parametrize("screen", ["phone"])
def test_each_failure_is_explained_and_can_be_retried(page):
    page.route("**/languages", lambda route: route.abort(), times=1)
    page.reload()
    says(page, "The server did not answer.")
    page.route("**/translate", lambda route: route.fulfill(status=504, body="<html>"), times=1)
    page.fill("#source", ENGLISH)
    says(page, "The server failed, with status 504.")
    expect(page.locator("#copy")).to_be_disabled()
    page.tap("#retry")
    expect(page.locator("#translation")).to_have_value(f"{ENGLISH} en:de")

    with url_of(labelling("en:de"), api_key="secret") as locked:
        page.goto(locked)
        page.fill("#source", ENGLISH)
        says(page, "needs a valid API key")
        page.fill("#key", "secret")
        page.press("#key", "Enter")
        says(page, "Done.")


def test_wrapped_lines_are_joined_and_lists_are_not(page):
    # A ~ is a line break that should be joined with a space, and a ^ one that needs no space.
    cases = [
        "The dog~runs across~the garden.",
        "Dear Maria,\n\nYesterday we travelled by the night train to~"
        "Vienna, where we had a long dinner with Dr.~and Mrs Berger.\nYours,\nTom",
        "A heading\nThe committee met on Monday and agreed on the~Budget for the coming year.",
        "- The first item is long, and it runs on to~another line.\n- The second is short.",
        "Ein großer Hund läuft durch den schönen alten~Garten und bellt.",
        "It is a well-^known fact.",
        "我的邻居正在他的花园里修理几辆旧自行^车，他的狗在旁边睡觉。",
        "جاري يصلح الدراجات القديمة في حديقته كل يوم~بعد الظهر.",
        "apples\npears\nfresh milk",
        "Government announces a new budget plan\nStorm hits the northern coast overnight",
        "This is the first of two long sentences.\nThis is the second of two sentences.",
        "Maria Berger\n12 Long Street\nVienna",
        "name\tthe colour of the house in the street\nsize\tlarge.",
    ]
    split = """async ([text, joins]) => (await import("./page/paragraphs.js"))
        .paragraphs(text, joins).map(each => each.text).join("\\n")"""
    for case in cases:
        wrapped = case.replace("~", "\n").replace("^", "\n")
        assert page.evaluate(split, [wrapped, True]) == case.replace("~", " ").replace("^", "")
        assert page.evaluate(split, [wrapped, False]) == wrapped
    quoted = "> We met him at the\n> station.\nSo did we."
    assert page.evaluate(split, [quoted, True]) == "> We met him at the station.\nSo did we."
