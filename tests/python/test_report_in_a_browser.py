"""A report's page, as Chromium shows it."""

import io
import shutil

import pytest

from made_logs import command, leak, run_rows, sawtooth, warm_up, write

pytestmark = pytest.mark.browser

LEAK_COLOUR = (0xE8, 0x59, 0x0C)
NAME = "<img src=x onerror=alert(1)>"
# The labels of an axis that overlap another, or are cut off by their picture's edge.
SPOILT_LABELS = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    const cut = a => a.left < frame.left || a.right > frame.right || a.bottom > frame.bottom;
    const meet = (a, b) => a !== b && Math.min(a.right, b.right) > Math.max(a.left, b.left) + 1
        && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 1;
    return texts.filter((_, i) => cut(boxes[i]) || boxes.some(other => meet(boxes[i], other)))
        .map(text => text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for rank in range(64):
        size = leak(0.002) if rank == 37 else sawtooth
        columns = {"rank": rank, "name": NAME, "gpu0_bytes": warm_up, "gpu0_busy_percent": 80}
        write(folder / f"job{rank}.csv", run_rows(size, seconds=7 * 86400, step=1000, **columns))
    assert command("report", folder / "job{rank}.csv", "-o", folder / "job.html").status == 0
    return (folder / "job.html").as_uri()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 1200), ("light", 390)])
def test_the_page(browser, address, scheme, width):
    from PIL import Image

    page = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 900})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address)
    assert requests == [address] and not complaints
    assert page.inner_text("h1").startswith("rank 37 stands out")
    assert NAME in page.inner_text("body") and page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("svg").count() == 4 and page.evaluate(SPOILT_LABELS) == []

    picture = Image.open(io.BytesIO(page.locator("figure").first.screenshot())).convert("RGB")
    counts = {colour: count for count, colour in picture.getcolors(1 << 24)}
    paper = max(counts, key=counts.get)
    ink = page.evaluate("getComputedStyle(document.querySelector('svg text')).fill")
    ink = page.evaluate("getComputedStyle(document.body).color") if "current" in ink else ink
    assert (sum(paper) < 200) == (scheme == "dark")
    assert abs(sum(map(int, ink[4:-1].split(","))) - sum(paper)) > 500
    assert counts[LEAK_COLOUR] > 50

    assert page.locator("tr:visible", has_text="7.0 days").count() == 8
    page.click("summary")
    assert page.locator("tr:visible", has_text="7.0 days").count() == 8 + 64
