"""The manual's pages, read as examples and the outputs that they promise."""

import re

from harness import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def sections(page):
    """Each heading's anchor, with the language and text of each block under it."""
    found, pattern = {}, r"^```(\w*)\n(.*?)^```|^#+ ([^\n]*)"
    for language, code, heading in re.findall(pattern, page.read_text("utf-8"), re.M | re.S):
        if heading:
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            assert anchor not in found, f"{page.name} has two headings for #{anchor}"
            found[anchor] = []
        else:
            found[anchor].append((language, code))
    return found


def examples(*languages):
    """The blocks in these languages, by "page#anchor"."""
    found = {
        f"{page.name}#{anchor}": [code for language, code in blocks if language in languages]
        for page in PAGES
        for anchor, blocks in sections(page).items()
    }
    return {section: blocks for section, blocks in found.items() if blocks}


def assert_shows(text, sample):
    """The sample's words are in the text, in their order. Figures and units may differ."""

    def words(text):
        return re.findall(r"[A-Za-z_]+", re.sub(r"\b([KMG]iB|[mµ]?s)\b", "", text))

    shown = iter(words(text))
    assert all(word in shown for word in words(sample)), f"{sample}\nis not in\n{text}"
