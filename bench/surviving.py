"""What the guard costs, and the tries that a batch size takes, beside accelerate and toma."""

import subprocess
import tempfile

from harness import ROOT
from table import print_table
from turns import rows_from

# The guard is turned on and off in one process, as two processes differ by more than it costs.
# Rounds that are short enough to share the machine's mood are too short for the guard's thread to
# wake in, so its CPU time is taken over a long stretch of the same work, and added.
GUARD = """
import statistics, threading, time, numpy as np, psutil, torch, reclaim
from reclaim._survive.guard import apply  # guard() less its report, which evicts the CPU's caches
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10))
optimizer, batch = torch.optim.Adam(model.parameters()), torch.randn(64, 256)
def train():
    for _ in range(2):
        optimizer.zero_grad(); model(batch).square().mean().backward(); optimizer.step()
def objects():
    for _ in range(3): [(i, [i], "x" * i) for i in range(2000)]
def arrays():
    for _ in range(500): np.ones(2000) + 1
train()
near = reclaim.guard("auto").use + (500 << 20)
GUARDS = {"off, which shows the noise": "off", "auto": "auto", "a limit 500 MiB away": near}

def one_round(limit, work):
    apply(limit); time.sleep(0.003)
    for _ in range(6): work()  # starting the guard's thread slows the next few milliseconds
    return sum(seconds(work, clock=time.thread_time) for _ in range(4))
def other_threads(limit, work, stretch):
    apply(limit); time.sleep(0.1)
    start, before = time.perf_counter(), time.process_time() - time.thread_time()
    own = time.thread_time()
    while time.perf_counter() < start + stretch: work()
    others = max(0, time.process_time() - time.thread_time() - before)
    return others / (time.thread_time() - own), others / (time.perf_counter() - start)
def slowdowns(case, work):
    limits = {"peer": "off", **GUARDS}
    times = take_turns({name: partial(one_round, n, work) for name, n in limits.items()}, 300)
    for name, limit in GUARDS.items():
        share, off = other_threads(limit, work, 0.8)[0], times["peer"]
        ours = [each * (1 + share) for each in times[name]]
        yield [f"{case}: {name}", duration(statistics.median(ours)), "no guard",
               duration(statistics.median(off)),
               "{:.3f} ({:.3f} to {:.3f})".format(ratio(ours, off), *interval(ours, off))]

def idle(limit):
    return other_threads(limit, partial(time.sleep, 3), 3)[1]
def polling():
    done = threading.Event()
    def poll(process=psutil.Process()):
        while not done.wait(0.04): process.memory_info()  # as often as an idle guard ever looks
    threading.Thread(target=poll).start()
    try: return idle("off")
    finally: done.set()

works = {"training": train, "many Python objects": objects, "many small arrays": arrays}
rows, theirs = [row for case in works for row in slowdowns(case, works[case])], polling()
for name in list(GUARDS)[1:]:
    ours = idle(GUARDS[name])
    rows.append([f"share of a core, idle: {name}", f"{ours:.2%}", "a thread that polls psutil",
                 f"{theirs:.2%}", f"{ours / theirs:.2f}"])
"""

# Each try starts as the search did. An optimizer that has stepped has its state in place, and one
# that hasn't makes it between the first step's tensors, which leaves gaps: fewer samples fit.
SEARCHES = """
import os; os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
import gc, torch, torchvision, transformers, reclaim, toma
from accelerate.utils import find_executable_batch_size
torch.backends.cudnn.enabled = False

def resnet():
    model = torchvision.models.resnet18().cuda()
    return model, lambda n: model(torch.empty(n, 3, 224, 224, device="cuda")).sum()
def distilgpt2():
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6, use_cache=False)).cuda()
    tokens = lambda n: torch.zeros(n, 256, dtype=torch.long, device="cuda")
    return model, lambda n: model(tokens(n)).logits.log_softmax(-1).sum()

def bisect(attempt, low=0, high=1024):
    while high - low > 1:
        try: attempt(middle := (low + high) // 2); low = middle
        except torch.OutOfMemoryError: high = middle

def compare(name, make):
    reclaim.free()
    model, loss_of = make()
    optimizer, tries, fitted = torch.optim.AdamW(model.parameters()), [], []
    gc.freeze()  # which shortens the collection in each try
    def step(size):
        optimizer.zero_grad(); loss_of(size).backward(); optimizer.step()
    def afresh():
        optimizer.zero_grad(); optimizer.state.clear(); reclaim.free()
    def attempt(batchsize):
        afresh(); tries.append(batchsize)
        step(batchsize); step(batchsize); fitted.append(batchsize)
    def found(search):
        afresh(); tries.clear(); fitted.clear(); search()
        return max(fitted), len(tries)
    fit = reclaim.fit_batch_size(step, [model, optimizer], headroom=0)
    ours = {"fit_batch_size": (fit.batch_size, len(fit.probes)),
            "retry_on_oom": found(reclaim.retry_on_oom(1024, [model, optimizer])(attempt))}
    peers = {"bisection": found(partial(bisect, attempt)),
             "accelerate": found(find_executable_batch_size(attempt, starting_batch_size=1024)),
             "toma": found(partial(toma.simple.batch, attempt, 1024))}
    afresh(); gc.unfreeze()
    for tool, peer in zip(("fit_batch_size", "fit_batch_size", "retry_on_oom"), peers):
        (size, count), (their_size, their_count) = ours[tool], peers[peer]
        yield [f"{name}: {tool}", f"{size} in {count}", peer, f"{their_size} in {their_count}",
               f"{size / their_size:.2f} in {count / their_count:.2f}"]

rows = [*compare("ResNet-18", resnet), *compare("DistilGPT-2", distilgpt2)]
"""


def searches():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / "tests/simgpu/build", folder], check=True)
        env = {
            "LD_PRELOAD": f"{folder}/libsimgpu.so",
            "LD_LIBRARY_PATH": folder,
            "SIMGPU_MIB": "4096",
            "TORCH_DISABLE_NATIVE_JIT": "1",
        }
        rows = rows_from(SEARCHES, env=env)
    header = ["Size found, in tries (simulated 4 GiB)", "reclaim", "peer", "its result", "ratios"]
    print_table(header, rows)


def main():
    header = ["The guard", "CPU time", "peer", "its CPU time", "ratio (95% interval)"]
    print_table(header, rows_from(GUARD))
    searches()
