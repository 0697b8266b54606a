"""The page in headless Chromium."""

import base64
import shutil
from xml.etree import ElementTree

import pytest

# For each result, names of the user's that must show as they are: in the text, and in a picture.
NAMES = {
    "seal": ("State 1", "Map by state"),
    "awkward": ("_<i>$a^$", "a$_$b"),
    "batch": ("<b>x</b>", "a$_$b"),
    "trained": ("<b>haul</b>", "st$e_$am"),
    "evaluation": ("<b>haul</b>", "st$e_$am"),
    "custom": ("<b>$mu_$[1]", "<b>$mu_$[1]"),
    "posterior": ("<b>$mu_$[1]", "<b>$mu_$[1]"),
}
LABELS_CUT_OFF = """
() => {
    const frame = document.querySelector("svg").getBoundingClientRect();
    const outside = box => box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
    return [...document.querySelectorAll("text")]
        .filter(text => outside(text.getBoundingClientRect())).map(text => text.textContent);
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=program)
        yield running
        running.close()


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True)
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("kind", NAMES)
def test_the_page_works_offline_on_desktop_and_phone(kind, page, request, tmp_path):
    path, requests, complaints, pictures = tmp_path / "report.html", [], [], set()
    request.getfixturevalue(kind).report(path)
    page.on("request", lambda own: requests.append(own.url))
    page.on("console", lambda own: complaints.append(own.text))
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == width
        images = page.evaluate(
            "[...document.images].map(i => [i.currentSrc, i.width / i.naturalWidth, i.alt])"
        )
        assert images and all(0.55 < scale < 1.6 and alt for _, scale, alt in images)
        pictures |= {base64.b64decode(source.partition(",")[2]).decode() for source, _, _ in images}
        assert page.locator(".verdict").bounding_box()["y"] < 200
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}
    assert not complaints

    in_text, in_picture = NAMES[kind]
    assert in_text in page.inner_text("main")
    assert page.locator("b, u, s, a, script, i:not(:empty)").count() == 0
    assert in_picture in {text for own in pictures for text in ElementTree.fromstring(own).itertext()}
    page.goto("about:blank")
    for picture in pictures:
        page.evaluate("svg => { document.body.innerHTML = svg }", picture[picture.index("<svg") :])
        assert page.evaluate(LABELS_CUT_OFF) == []


def test_the_notebook_view_styles_only_itself(awkward, page):
    beside = "<table><tr><td id='theirs' class='title number'>1</td></tr></table>"
    style = "JSON.stringify(getComputedStyle(theirs))"
    page.set_content(beside)
    before = page.evaluate(style)
    page.set_content(beside + awkward._repr_html_())
    assert page.evaluate(style) == before
    assert "_<i>$a^$: slow and winding" in page.inner_text(".states")
    assert page.locator("b, u, s, a, script, img").count() == 0
