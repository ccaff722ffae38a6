"""The README and the manual: their links lead somewhere, and their examples run."""

import inspect
import re

import pytest

import reclaim
from harness import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]

# These sections' examples need a set-up that the tests of their subject have, and run there.
ELSEWHERE = {
    "symptoms.md": "gpu/test_gpu_symptoms.py",
    "surviving.md": "test_fit_in_ram.py",
    "testing.md": "test_pytest_plugin.py",
    "going-back.md#rollback": "test_rollback.py",
    "going-back.md#checkpoints": "test_checkpoints.py",
    "logs.md#logs": "test_experiment_records.py",
    "logs.md#comparing-experiments": "test_experiment_records.py",
    "logs.md#other-processes-and-machines": "test_sweep_elsewhere.py",
    "logs.md#with-optuna": "test_sweep_elsewhere.py",
}

LIGHTNING = """
import lightning, torch
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
    def training_step(self, batch):
        return self.layer(batch).sum()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
model, loader = Model(), torch.utils.data.DataLoader(torch.ones(2, 1))
"""
NEEDS_LIBRARIES = {"logs.md#callbacks": LIGHTNING}

# What is true once a section's examples have run.
AFTERWARDS = {
    "README.md#reclaim": "total > 0 and 'data' not in globals()",
    "README.md#outside-a-notebook": "m.host.peak > 190e6 > m.host.delta",
    "reference.md#experiments": "report.kept == ['score'] and report.params == {'bs': 64}",
    "logs.md#callbacks": "[row['epoch'] for row in reclaim.read('train.csv')] == [0, 1]",
    "logs.md#sweeps": "[trial.outcome for trial in trials] == ['ok'] * 4",
}


def sections(page):
    """Each heading's anchor, with the Python and notebook examples under it."""
    found = {}
    for match in re.finditer(r"^```(\w*)\n(.*?)^```|^#+ ([^\n]*)", page.read_text(), re.M | re.S):
        language, code, heading = match.groups()
        if heading:
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            assert anchor not in found, f"{page.name} has two headings for #{anchor}"
            found[anchor] = []
        elif language in ("python", "ipython"):
            found[anchor].append(code)
    return found


EXAMPLES = {
    f"{page.name}#{anchor}": blocks
    for page in PAGES
    for anchor, blocks in sections(page).items()
    if blocks
}


@pytest.mark.parametrize(
    "section",
    [
        pytest.param(section, marks=[pytest.mark.libraries] * (section in NEEDS_LIBRARIES))
        for section in EXAMPLES
        if not {section, section.partition("#")[0]} & ELSEWHERE.keys()
    ],
)
def test_the_examples_run(kernel, section):
    kernel.run(NEEDS_LIBRARIES.get(section, "def train(): return 0.5"))
    for block in EXAMPLES[section]:
        for cell in re.findall(r"^In \[\d+\]: (.*)", block, re.M) or [block]:
            kernel.run(cell)
    assert kernel[AFTERWARDS.get(section, "True")]


def test_the_tables_above_name_examples_that_exist():
    known = {*EXAMPLES, *(section.partition("#")[0] for section in EXAMPLES)}
    assert {*ELSEWHERE, *NEEDS_LIBRARIES, *AFTERWARDS} <= known
    for section, test in ELSEWHERE.items():
        assert section.partition("#")[0] in (ROOT / "tests/python" / test).read_text(), section


def test_every_link_leads_somewhere():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^):]+)\)", p.read_text())]
    assert len(links) > 50
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page.name, link)
        assert not anchor or anchor in sections(target), (page.name, link)


def sources():
    patterns = "include/*", "src/**/*.[ch]", "python/**/*.py"
    return "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def test_the_pages_that_the_source_cites_exist():
    cited = set(re.findall(r"docs/[\w-]+\.md", sources()))
    assert cited and [page for page in cited if not (ROOT / page).exists()] == []


def test_the_files_that_the_architecture_names_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`([\w/]+(?:\.[ch]|\.py|/))`", page)
    homes = ROOT / "src", ROOT / "python/reclaim", ROOT
    assert named and [n for n in named if not any((home / n).exists() for home in homes)] == []


def test_the_readme_lists_every_page():
    table = README.read_text().partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in table] == []


def test_the_reference_has_every_function_magic_and_variable():
    from reclaim.notebook.magics import COMMANDS

    page = (ROOT / "docs/reference.md").read_text()
    functions = [name for name in reclaim.__all__ if inspect.isfunction(getattr(reclaim, name))]
    variables = set(re.findall(r'"(RECLAIM_\w+)"', sources()))
    wanted = [f"`{name}()`" for name in functions] + [f"{name}`" for name in COMMANDS]
    assert variables and [word for word in [*wanted, *variables] if word not in page] == []
