"""The README and the manual: their links lead somewhere, and their examples run."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reclaim
from harness import ROOT, TIMEOUT
from manual import PAGES, README, assert_shows, examples, sections
from running import RECLAIM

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
    "experiments.md#experiments": "report.kept == ['score'] and report.params == {'bs': 64}",
    "logs.md#callbacks": "[row['epoch'] for row in reclaim.read('train.csv')] == [0, 1]",
    "logs.md#sweeps": "[trial.outcome for trial in trials] == ['ok'] * 4",
}


EXAMPLES, SCRIPTS = examples("python", "ipython"), examples("sh")

SCRIPTS_ELSEWHERE = {
    "README.md#reclaim": "test_install.py",
    "command.md#the-reclaim-command": "test_command_help.py",
    "c.md#installing-and-linking": "the slow test below",
    "c.md#fortran": "the slow test below",
}

# What a reader's folder would hold. Real MPI runs in test_report.py.
OWN_FILES = {
    "train.py": "b'x' * 200_000_000",
    "solver": "#!/bin/sh\nsleep 0.3",
    "mpirun": """#!/bin/sh
        ranks=2; if [ "$1" = -n ]; then ranks=$2; shift 2; fi
        for rank in $(seq 0 $((ranks - 1))); do OMPI_COMM_WORLD_RANK=$rank "$@" & done; wait""",
    "test_model.py": "def test_fits(): pass",
}

# The commands that run before a section's own, and a file that those must leave.
AROUND_SCRIPTS = {
    "README.md#outside-a-notebook": ("", "job.html"),
    "symptoms.md#is-my-job-leaking": ("", "job.html"),
    "command.md#run": ("", "job2.csv"),
    "command.md#compare": ("reclaim run --summary old.json python train.py", "new.json"),
    "testing.md#baselines": ("", "memory.json"),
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
        session = re.findall(r"^In \[\d+\]: (.*)((?:\n .*)*)", block, re.M)
        for cell, sample in session or [(block, "")]:
            assert_shows(kernel.run(cell).text, sample)
    assert kernel[AFTERWARDS.get(section, "True")]


@pytest.mark.parametrize("section", AROUND_SCRIPTS)
def test_the_shell_commands_run(tmp_path, section):
    for name, text in OWN_FILES.items():
        (tmp_path / name).write_text(text + "\n")
        (tmp_path / name).chmod(0o755)
    folders = tmp_path, Path(RECLAIM).parent, Path(sys.executable).parent, os.environ["PATH"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["PATH"] = os.pathsep.join(map(str, folders))
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "reclaim.pytest_plugin"}
    before, made = AROUND_SCRIPTS[section]
    script = "\n".join([before, *SCRIPTS[section]])
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, check=True, timeout=TIMEOUT)
    assert (tmp_path / made).exists()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_the_c_library_installs_and_links_as_told(tmp_path):
    for part in "CMakeLists.txt", "cmake", "include", "python", "src":
        (tmp_path / part).symlink_to(ROOT / part)
    shutil.copy(ROOT / "examples/fortran/simulate.f90", tmp_path / "solver.f90")
    script = [
        *SCRIPTS["c.md#installing-and-linking"],
        'export PKG_CONFIG_PATH="$(dirname "$(find ~/.local -name reclaim.pc)")"',
        *SCRIPTS["c.md#fortran"],
        'LD_LIBRARY_PATH="$PKG_CONFIG_PATH/.." ./a.out',
    ]
    env = {**os.environ, "HOME": str(tmp_path)}
    subprocess.run(["sh", "-ec", "\n".join(script)], cwd=tmp_path, env=env, check=True)
    assert reclaim.read(tmp_path / "simulate.csv")


def test_the_make_targets_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    code = "\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))
    named = set(re.findall(r"(?:`|^)make ([a-z-]+)", code, re.M))
    assert named and named <= set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M))


def test_the_tables_above_name_examples_that_exist():
    known = {*EXAMPLES, *(section.partition("#")[0] for section in EXAMPLES)}
    assert {*ELSEWHERE, *NEEDS_LIBRARIES, *AFTERWARDS} <= known
    assert {*AROUND_SCRIPTS, *SCRIPTS_ELSEWHERE} == SCRIPTS.keys()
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


def test_the_architecture_lists_every_folder():
    tree = sections(ROOT / "docs/architecture.md")["architecture"][0][1]
    folders = [path for top in ("src", "tests") for path in (ROOT / top).glob("[a-z]*/")]
    assert folders and [path for path in folders if f" {path.name}/" not in tree] == []


def spelled(name, function):
    """As the reference writes a call: with defaults, and without types."""
    arguments = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in arguments if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}`".replace(", /", "")


def python_names():
    for name in reclaim.__all__:
        value = getattr(reclaim, name)
        if value in (reclaim.Experiment, reclaim.Log):
            methods = inspect.getmembers(value, inspect.isfunction)
            yield from (spelled(f"`.{key}", each) for key, each in methods if key[0] != "_")
        elif not inspect.isfunction(value):
            yield f"`{name}`"
            continue
        yield spelled(f"`{name}", value)
    yield from (f".{name}`" for name in reclaim.callbacks.__all__)


def magics():
    from reclaim.notebook.magics import COMMANDS

    for name, command in COMMANDS.items():
        yield f"{name} {command.arguments}".strip().replace("|", "\\|") + "`"


def commands():
    source = (ROOT / "src/cli/commands.c").read_text()
    yield from (f"| `{name}" for name in re.findall(r'\.name = "(\w+)"', source))
    yield from (f"`--{name}" for name in re.findall(r'\{"([a-z-]+)", ', source))


def pytest_words():
    source = (ROOT / "python/reclaim/pytest_plugin.py").read_text()
    yield from re.findall(r'"(--[a-z-]+)"', source)
    yield from re.findall(r'^    "(\w+)": "\(', source, re.M)


def variables():
    yield from re.findall(r'"(RECLAIM_\w+)"', sources())
    yield from re.findall(r'"([A-Z_]+)"', (ROOT / "src/log/rank.c").read_text())


@pytest.mark.parametrize("listing", [python_names, magics, commands, pytest_words, variables])
def test_the_reference_is_complete(listing):
    page, wanted = (ROOT / "docs/reference.md").read_text(), list(listing())
    assert len(wanted) > 4 and [words for words in wanted if words not in page] == []
