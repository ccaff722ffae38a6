"""The manual's first page, typed as it stands."""

import pytest

from harness import ROOT
from manual import assert_shows, sections

MODEL = """
model, batch = mlp(), torch.ones(64, 1024, device="cuda")
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def step(batch_size):
    optimizer.zero_grad()
    model(torch.empty(batch_size, 80, 1024, device="cuda")).sum().backward()
    optimizer.step()
"""


@pytest.mark.slow
def test_each_symptom_gets_its_answer(kernel):
    kernel.run(MODEL)
    shown = []
    for blocks in sections(ROOT / "docs/symptoms.md").values():
        for language, text in blocks:
            if language == "ipython":
                shown.append(kernel.run(text, fails="# raises" in text).text)
            elif language == "text":
                capped = text.replace(" of its ", " of the ")  # as a test gets 1 GiB of the device
                assert_shows(shown[-1], capped.replace("Simulated GPU", ""))
    assert_shows("\n".join(shown), "reclaimed fits, saved checkpoint, trial ended")
