"""The panel in real JupyterLab, under headless Chromium. RECLAIM_SHOTS=FOLDER keeps screenshots."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest

from harness import TIMEOUT

pytestmark = pytest.mark.browser

CELLS = [
    "%load_ext reclaim",
    "import numpy as np",
    "data = np.ones(120 << 17)\nlr = 0.1",
    "features = np.sqrt(np.abs(data - 3) + data)",
    "%reclaim begin baseline",
    "model = np.ones(180 << 17)",
    "score = float(np.sort(model)[0])",
    "%reclaim begin wider",
    "wide, lr = np.ones(260 << 17), 0.5",
    "%reclaim panel",
]
LOOK = "print('names:', *[n for n in ('data', 'model', 'score', 'wide') if n in globals()], lr)"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The folder of a JupyterLab on loopback, and its address and token."""
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex(16)
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(folder / name) for name in homes} | {"JUPYTER_TOKEN": token}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    env.pop("PYTEST_CURRENT_TEST", None)
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    command += ["--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (folder / "log").open("w") as log:
        server = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
    try:
        deadline, ports = time.monotonic() + TIMEOUT, []
        while not ports:
            assert server.poll() is None and time.monotonic() < deadline, (
                folder / "log"
            ).read_text()
            time.sleep(0.2)
            ports = [
                each.laddr.port for each in server.net_connections() if each.status == "LISTEN"
            ]
        yield folder, f"http://127.0.0.1:{ports[0]}", token
    finally:
        server.terminate()
        server.wait(TIMEOUT)


@pytest.fixture(scope="module")
def page(lab):
    from playwright.sync_api import expect, sync_playwright

    folder, address, token = lab
    cells = [nbformat.v4.new_code_cell(source) for source in [*CELLS, LOOK]]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "a.ipynb")
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1150, "height": 1900})
        page.set_default_timeout(TIMEOUT * 1000)
        page.goto(f"{address}/lab/tree/a.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        yield page
        browser.close()


def command(page, name, **arguments):
    page.evaluate(f"jupyterapp.commands.execute({name!r}, {json.dumps(arguments)}).then(() => 0)")


def screenshot(panel, name):
    folder = os.environ.get("RECLAIM_SHOTS")
    return panel.screenshot(path=Path(folder, f"{name}.png") if folder else None)


def test_clicking_through_the_panel(page):
    from playwright.sync_api import expect

    def names():
        page.locator(".jp-CodeCell .cm-content").last.click()
        command(page, "notebook:run-cell")
        return expect(page.locator(".jp-CodeCell").last.locator(".jp-OutputArea-output").first)

    command(page, "notebook:run-all-cells")
    panel = page.locator(".reclaim-panel")
    expect(panel.locator("svg g")).to_have_count(len(CELLS))  # all but the first, and the last too
    expect(panel.get_by_role("row").filter(has_text="260 MiB")).to_contain_text("wide")

    panel.get_by_role("button", name="End wider").click()
    expect(panel).to_contain_text("wider ended after")
    expect(panel.get_by_role("button", name="End wider")).to_have_count(0)
    names().to_contain_text("names: data model score 0.5")

    panel.locator("select").select_option(label="[6]  model = np.ones(180 << 17)")
    panel.get_by_role("button", name="Roll back…").click()
    expect(panel.get_by_role("row").filter(has_text="would restore")).to_contain_text("lr")
    panel.get_by_role("button", name="Cancel").click()
    expect(panel).not_to_contain_text("would restore")
    names().to_contain_text("names: data model score 0.5")

    panel.get_by_role("button", name="Roll back…").click()
    confirm = panel.get_by_role("button", name="Roll back to cell 6")
    expect(confirm).to_be_visible()
    screenshot(panel, "preview")
    confirm.click()
    expect(panel).to_contain_text("reclaimed")
    expect(confirm).to_be_hidden()
    names().to_contain_text("names: data model 0.1")

    colours = set()
    for theme in ("Light", "Dark"):
        command(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        colours.add(panel.locator("svg text").first.evaluate("e => getComputedStyle(e).fill"))
        screenshot(panel, theme.lower())
    assert len(colours) == 2
