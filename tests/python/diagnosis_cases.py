"""What diagnose() must find, and must not, on any device. The kernel has `device` bound."""

SETUP = """
import copy, gc, torch
from torch import nn
model = nn.Sequential(nn.Linear(512, 1024), nn.ReLU(), nn.Linear(1024, 512)).to(device)
optimizer = torch.optim.Adam(model.parameters())
torch.backends.cudnn.enabled = False  # it is not simulated
lstm = nn.LSTM(64, 128, 2).to(device)
def batch(*shape):
    return torch.ones(*shape or (1024, 512), device=device)
def step():
    optimizer.zero_grad()
    loss = model(batch()).square().mean()
    loss.backward()
    optimizer.step()
    return loss
"""

# The cell, then the kind and path of the one finding, and a word of its advice.
FAULTS = {
    "kept losses": (
        "losses = []\nfor i in range(5):\n    loss = step()\n    losses.append(loss)",
        ("autograd-history", "losses", "item()"),
    ),
    "kept validation losses": (
        "log = {'val': [model(batch()).mean() for i in range(3)]}",
        ("autograd-history", "log['val']", "item()"),
    ),
    "a running total": (
        "total = 0\nfor i in range(5):\n    total += step()",
        ("autograd-history", "total", "item()"),
    ),
    "a weighted total": (
        "total = 0\nfor i in range(5):\n    total = total + model(batch()).mean() * 32",
        ("autograd-history", "total", "item()"),
    ),
    "a perplexity": (
        "ppl = torch.stack([model(batch()).mean() for i in range(6)]).mean().exp()",
        ("autograd-history", "ppl", "item()"),
    ),
    "losses in a tensor": (
        "log = batch(6)\nfor i in range(6):\n    log[i] = model(batch()).mean()",
        ("autograd-history", "log", "detach"),
    ),
    "a cell's carried state": (
        "cell, h = nn.GRUCell(64, 128).to(device), None\nfor i in range(4):\n"
        "    for t in range(10): h = cell(batch(32, 64), h)\n"
        "    h.sum().backward(retain_graph=True)",
        ("autograd-history", "h", "detach"),
    ),
    "a carried state": (
        "hidden = None\nfor i in range(5):\n    out, hidden = lstm(batch(20, 32, 64), hidden)",
        ("autograd-history", "hidden", "detach"),
    ),
    "a carried GRU state": (
        "gru, h = nn.GRU(64, 128).to(device), None\n"
        "for i in range(6):\n    out, h = gru(batch(20, 32, 64), h)",
        ("autograd-history", "h", "detach"),
    ),
    "kept outputs": (
        "preds = [model(batch()) for i in range(4)]",
        ("autograd-history", "preds", "no_grad"),
    ),
    "joined outputs": (
        "preds = torch.cat([model(batch()) for i in range(5)])",
        ("autograd-history", "preds", "no_grad"),
    ),
    "one output in evaluation": (
        "preds = model.eval()(batch())",
        ("autograd-history", "preds", "no_grad"),
    ),
    "a tensor's view": ("rows = [batch()[0] for i in range(5)]", ("view", "rows", "clone")),
    "a traceback": ("#!\ndef f(a): 1 / 0\nf(batch())", ("traceback", "last traceback", "%reclaim")),
    "a cycle": (
        "class Hook: pass\ngc.disable()\nh = Hook()\nh.me, h.acts = h, batch()\ndel h",
        ("cycle", "Hook.me", "weakref"),
    ),
}

HEALTHY = {
    "a fresh model": "1",
    "between steps": "for i in range(5):\n    loss = step()",
    "before the backward pass": "step()\nx = batch()\nout = model(x)\nloss = out.mean()",
    "before the loss": "step()\nout = model(batch())",
    "kept numbers": "losses = [step().item() for i in range(5)] + [step().detach()]",
    "accumulated gradients": "for i in range(5):\n"
    "    loss = model(batch()).mean()\n    loss.backward()",
    "a GAN's step": "real, fake = model(batch()).mean(), model(batch()).mean()\nloss = real + fake",
    "a penalty": "loss = model(batch()).mean() + sum(p.norm() for p in model.parameters())",
    "an unrolled recurrence": "h, outs = batch(), []\nfor i in range(6):\n    h = model(h)\n"
    "    outs.append(h)\nloss = sum(o.mean() for o in outs)",
    "a shared residual block": "h = batch()\nfor i in range(6):\n    h = h + model(h)",
    "four passes in a step": "loss = sum(model(batch()).mean() for i in range(4))",
    "a last time step": "out = lstm(batch(200, 32, 64))[0][-1]",
    "a detached state": "hidden = None\nfor i in range(5):\n"
    "    out, hidden = lstm(batch(20, 32, 64), hidden and [h.detach() for h in hidden])",
    "evaluation": "with torch.no_grad():\n    preds = [model.eval()(batch()) for i in range(4)]",
    "a batch of a named data set": "data = batch(4096, 512)\nx = data[:8]",
    "a split": "train, test = batch(4096, 512).split([4000, 96])",
    "a state_dict": "state = model.state_dict()\n"
    "best = {k: v.to('cpu', copy=True) for k, v in state.items()}",
    "a small error": "#!\n1 / 0",
}


def findings(kernel):
    kernel.run("rows = reclaim.diagnose()")
    return kernel["[(row.kind, row.path, row.host, row.gpu, row.advice) for row in rows]"]


def assert_finds(kernel, case):
    cell, (kind, path, word) = FAULTS[case]
    kernel.cells(cell)
    found = findings(kernel)
    kernel.run("gc.enable()")
    assert [row[:2] for row in found] == [(kind, path)], found
    assert word in found[0][4]
    return found[0]
