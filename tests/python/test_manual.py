"""The manual as a whole. Each page's own code runs beside the tests of its subject."""

import inspect
import re

import reclaim
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^):]+)\)", p.read_text())]
    assert len(links) > 50
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page.name, link)
        assert not anchor or anchor in anchors(target), (page.name, link)


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_reference_has_every_function_magic_and_variable():
    from reclaim.notebook.magics import COMMANDS

    page = (ROOT / "docs/reference.md").read_text()
    functions = [name for name in reclaim.__all__ if inspect.isfunction(getattr(reclaim, name))]
    sources = [*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("python/**/*.py")]
    variables = {n for path in sources for n in re.findall(r'"(RECLAIM_\w+)"', path.read_text())}
    wanted = [f"`{name}()`" for name in functions] + [f"`{name}`" for name in COMMANDS]
    assert variables and [word for word in [*wanted, *variables] if word not in page] == []
