"""The panel's widgets in a real kernel. test_panel_in_browser.py clicks on them."""

import pytest

PANEL = "reclaim._back.journal.active.on_cell.__self__"
HELPERS = f"""
import reclaim
def parts(widget=None):
    widget = widget or {PANEL}.box
    return [widget, *(part for child in getattr(widget, 'children', ()) for part in parts(child))]
def click(label):
    next(part for part in parts() if getattr(part, 'description', '') == label).click()
def choose(number):
    next(part for part in parts() if hasattr(part, 'options')).value = number
def shown():
    return ''.join(part.value for part in parts() if type(part).__name__ == 'HTML')
"""


@pytest.fixture
def kernel(kernel):
    kernel.run(HELPERS)
    return kernel


def test_what_it_shows(kernel):
    kernel.cells("%reclaim begin '<i>e'", "big = np.ones(30 << 17)  # <b>", "#!\n1 / 0")
    assert "application/vnd.jupyter.widget-view+json" in kernel.run("%reclaim panel").kinds
    page = kernel["shown()"]
    assert all(text in page for text in ("RAM", "30 MiB", ">big<", ", failed", "would delete"))
    assert "<b>" not in page and "<i>" not in page
    number = kernel.run("del big").number
    assert f"cell {number}:" in kernel["shown()"]


def test_it_rolls_back_only_what_was_shown(kernel):
    number = kernel.cells("%reclaim panel", "a = 1").number
    kernel.run("b = 2")
    kernel[f"choose({number}), click('Roll back…')"]
    assert "would delete" in kernel["shown()"] and kernel.has("b")
    kernel.run("c = 3")
    assert "would delete" not in kernel["shown()"]
    kernel[f"{PANEL}._confirm.click()"]
    assert kernel.has("b", "c") == ["b", "c"]
    kernel[f"click('Roll back…'), click('Roll back to cell {number}')"]
    assert kernel.has("a", "b", "c") == ["a"]
    assert ", rolled back" in kernel["shown()"]


def test_ending_an_experiment_is_exported_but_not_while_a_cell_runs(kernel):
    kernel.cells("%reclaim panel", "%reclaim begin e", "a = 1")
    kernel.run("click('End e')\npage = shown()")
    assert kernel["'a cell is running' in page, a"] == (True, 1)
    kernel["click('End e')"]
    assert kernel.has("a") == [] and "e ended after" in kernel["shown()"]
    kernel.run("%reclaim export panel.py")
    assert "'end e'" in kernel["open('panel.py').read()[-99:]"]


def test_without_ipywidgets(kernel):
    kernel.run(
        "import sys\nwidgets, sys.modules['ipywidgets'] = sys.modules.get('ipywidgets'), None"
    )
    reply = kernel.run("%reclaim panel", fails=True)
    kernel.run("sys.modules['ipywidgets'] = widgets\nif not widgets: del sys.modules['ipywidgets']")
    assert "pip install ipywidgets" in reply.text
