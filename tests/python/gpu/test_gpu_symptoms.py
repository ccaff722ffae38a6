"""The manual's first page, typed as it stands."""

import re

import pytest

from harness import ROOT

MODEL = """
model, batch = mlp(), torch.ones(64, 1024, device="cuda")
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def step(batch_size):
    optimizer.zero_grad()
    model(torch.empty(batch_size, 1024, device="cuda")).sum().backward()
    optimizer.step()
"""


@pytest.mark.slow
def test_each_symptom_gets_its_answer(kernel):
    page = (ROOT / "docs/symptoms.md").read_text()
    kernel.run(MODEL)
    cells = re.findall(r"```ipython\n(.*?)```", page, re.S)
    shown = "\n".join(kernel.run(cell, fails="# raises" in cell).text for cell in cells)
    answers = [
        "GPU 0 ran out of memory",
        "reclaimed",
        " fits",
        "`frames` holds",
        "nvidia-smi",
        "is held by",
        "trial ended",
        "losses",
        ".item()",
    ]
    assert re.search(".*".join(map(re.escape, answers)), shown, re.S), shown
