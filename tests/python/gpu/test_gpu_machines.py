"""On each kind of machine, all that users see gives what is known, and None or n/a for the rest."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from machines import (
    CONTEXT_MIB,
    CUDA,
    MACHINES,
    OLD_CUDA,
    Machine,
    holding,
    is_container,
    need_namespaces,
    simulated,
    uuid,
)

from harness import MIB, TIMEOUT, python
from running import RECLAIM, program, read_rows

pytestmark = [simulated, pytest.mark.usefixtures("here")]

STRANGER_MIB = 1230  # more than we hold, so that its figure would be credible as ours
INSIDE = {**MACHINES, "slice under an old cuda": OLD_CUDA}


def output(words, env):
    done = subprocess.run(
        words, env={**os.environ, **env}, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert done.returncode == 0 and "reclaim: could not" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def look_around(framework, env, enter=()):
    if framework == "pytorch":
        folder = env["LD_LIBRARY_PATH"].split(":")[-1]
        env = {**env, "LD_PRELOAD": f"{folder}/libsimgpu.so", "TORCH_DISABLE_NATIVE_JIT": "1"}
    output([*enter, sys.executable, Path(__file__).with_name("look_around.py"), framework], env)
    return json.loads(Path("told.json").read_text())


def figure(status, label):
    """From the GPU's part of the status, in MiB."""
    found = re.search(rf"(?s)\nGPU 0 .*?\n +{label} +(n/a|[\d.]+) ?(\w*)", status)
    return None if found[1] == "n/a" else float(found[1]) * {"MiB": 1, "GiB": 1024}[found[2]]


def assert_our_own_figures(told):
    """These come from the framework, whatever the driver or a neighbour does."""
    [(ordinal, gpu)] = told["gpus"].items()
    assert (ordinal, gpu["exact"], gpu["cached"]) == ("0", True, 0)
    assert (gpu["start"], gpu["delta"], gpu["peak"]) == (20 * MIB, 100 * MIB, 100 * MIB)
    assert gpu["capacity"] == 2048 * MIB
    assert re.search(r"GPU 0 (\(in RAM\) )?\+100 MiB, peak \+100 MiB, now 120 MiB", told["line"])
    assert told["row"]["gpu0_bytes"] == told["row"]["gpu0_peak_bytes"] == 120 * MIB
    assert told["balance"]["consumed"] == told["balance"]["reclaimed"] == 60 * MIB
    return gpu


@pytest.mark.parametrize("name", INSIDE)
@pytest.mark.sampled(13)
def test_from_inside(name, simgpu):
    check_from_inside(name, "driver", simgpu)


@pytest.mark.slow
@pytest.mark.parametrize("name", INSIDE)
def test_from_inside_pytorch(name, simgpu):
    check_from_inside(name, "pytorch", simgpu)


def check_from_inside(name, framework, simgpu):
    machine = INSIDE[name]
    env = machine.env(simgpu)
    with holding(STRANGER_MIB, env) as stranger:
        told = look_around(framework, env, machine.enter)
    gpu, status = assert_our_own_figures(told), told["status"]
    own, others = 120 + CONTEXT_MIB, STRANGER_MIB + 50 + 2 * CONTEXT_MIB
    assert gpu["other"] == (CONTEXT_MIB * MIB if machine.knows_share else None)
    assert told["balance"]["one_off"] == (0 if machine.knows_share else None)

    assert figure(status, "this process") == (own if machine.knows_share else None)
    used = pytest.approx(own + others, abs=52) if machine.knows_use else None  # to 0.1 GiB
    assert figure(status, "in use") == used
    knows_all = machine.knows_use and machine.knows_share
    rest = others if knows_all else None
    assert figure(status, "other processes") == rest
    numbers = re.findall(r"number (\d+) in nvidia-smi", status)
    assert numbers == ([] if machine.number is None else [str(machine.number)])
    assert ("a MIG slice of" in status) == name.startswith("slice")
    assert gpu["shares_ram"] == ("don't add the two" in status) == (name == "unified")
    assert ("(in RAM)" in told["line"]) == (name == "unified")
    has_load = machine.number is not None and not name.startswith("slice")
    assert told["row"].get("gpu0_busy_percent") == (0 if has_load else None)

    sizes = [size for size, _ in told["others"]]
    assert sizes == ([others * MIB] if knows_all else [None] if machine.knows_use else [])
    named = [pid for _, text in told["others"] for pid in re.findall(r"process (\d+)", text)]
    assert named == ([str(stranger.pid)] if knows_all and not machine.contained else [])


# The command's job, which looks at itself with the other two commands.
JOB = f"""
    import subprocess
    open("pid", "w").write(str(os.getpid()))
    be_seen(1); hold(100); be_seen()
    for words in ["watch", "--once", str(os.getpid())], ["doctor"]:
        subprocess.run([{RECLAIM!r}, *words], stdout=open(words[0], "w"), check=True)
"""


def run_job(env, enter=(), hold=CUDA):
    """What run, watch and doctor say, and run's summary and rows."""
    words = [RECLAIM, "run", "--summary=s.json", "--log=log.csv", "--", *program(hold + JOB)]
    said = output([*enter, *words], env)
    watch, doctor, summary = (Path(name).read_text() for name in ("watch", "doctor", "s.json"))
    return said, watch, doctor, json.loads(summary), read_rows("log.csv")


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.sampled(13)
def test_from_outside(name, simgpu):
    machine = MACHINES[name]
    env = machine.env(simgpu)
    with holding(STRANGER_MIB, env):
        said, watch, doctor, summary, rows = run_job(env, machine.enter)
    own = 100 + CONTEXT_MIB
    assert summary["gpu_peak_bytes"] == (own * MIB if machine.knows_share else None)
    assert [card["index"] for card in summary["gpus"]] == [machine.number] * machine.knows_share
    sizes = [size for row in rows for key, size in row.items() if re.match(r"gpu\d+_bytes", key)]
    highest = max((int(size) for size in sizes if size), default=0)
    assert highest == (own * MIB if machine.knows_share else 0)
    if machine.knows_share:
        whole = " of 2 GiB" if machine.knows_use else r" \(sampled"  # under MIG, the slice's
        assert re.search(rf"GPU {machine.number} +peak {own} MiB{whole}", said), said
    else:
        assert "no use seen" not in said
    assert (f" {own} MiB " in watch) == machine.knows_share, watch
    assert bool(re.search(rf"GPU {machine.number} +1.5 of", watch)) == machine.knows_use, watch
    assert re.search(machine.doctor, doctor), doctor


@pytest.mark.slow
def test_a_stranger_with_our_id_is_listed_as_a_stranger(simgpu):
    machine = MACHINES["host id equals ours"]
    env = machine.env(simgpu)
    code = f"""
    open("pid", "w").write(str(os.getpid())); hold(100)
    os.system("{RECLAIM} watch --once")
    """
    with holding(STRANGER_MIB, env):
        said = output([*machine.enter, *program(CUDA + code)], env)
    assert re.search(r"\(unknown process\) +1 +n/a +1.3 GiB", said), said


@pytest.mark.slow
@pytest.mark.parametrize("text", ["", "-1", "3", "GPU-a", "1,1", uuid(7)])
def test_with_no_visible_device(text, gpu_env):
    code = """
        import reclaim, torch
        with reclaim.measure() as m, reclaim.Experiment() as experiment:
            assert not torch.cuda.is_available()
        assert m.gpus == experiment.report.gpus == {} and not reclaim.diagnose()
        print(reclaim.status())
    """
    said = python(code, {**gpu_env, "CUDA_VISIBLE_DEVICES": text})
    assert "number 1 in nvidia-smi" in said and "GPU 0" not in said


# AMD


@pytest.fixture
def rocm(simgpu):
    """Gives the settings, and the words that put made-up files of three cards in /sys/class."""
    need_namespaces()
    env = {**Machine(variant="rocm").env(simgpu), "LOAD": "libc10_hip.so"}
    files = {"kfd/kfd/topology/nodes/0/gpu_id": 0}
    for gpu in range(3):
        node, device = f"kfd/kfd/topology/nodes/{gpu + 1}", f"drm/renderD{128 + gpu}/device"
        files |= {
            f"{node}/gpu_id": 500 + gpu,
            f"{node}/name": "navi31",
            f"{node}/properties": f"location_id {gpu + 1 << 8}\ndrm_render_minor {128 + gpu}",
            f"{device}/mem_info_vram_total": 2048 * MIB,
            f"{device}/mem_info_vram_used": (900 + gpu) * MIB,
            f"{device}/gpu_busy_percent": 40 + gpu,
        }
    for path, text in files.items():
        Path("class", path).parent.mkdir(parents=True, exist_ok=True)
        Path("class", path).write_text(f"{text}\n")
    script = f"""
        mount --bind class /sys/class && mkdir -p class/kfd/kfd/proc/$$ &&
        echo {300 * MIB} >class/kfd/kfd/proc/$$/vram_$((500 + CARD)) && exec "$@"
    """
    return env, ["unshare", "-Urm", "sh", "-c", script, "sh"]


VISIBLE = [
    ("driver", {"ROCR_VISIBLE_DEVICES": "2,1", "HIP_VISIBLE_DEVICES": "1"}, 1),
    ("driver", {}, 0),
    ("driver", {"ROCR_VISIBLE_DEVICES": "2,1"}, 2),
    ("driver", {"CUDA_VISIBLE_DEVICES": "1"}, 1),
    ("driver", {"CUDA_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "2"}, 2),
    ("pytorch", {"HIP_VISIBLE_DEVICES": "2"}, 2),
]


@pytest.mark.parametrize(("framework", "settings", "card"), VISIBLE)
@pytest.mark.sampled(len(VISIBLE))
def test_an_amd_card_from_inside(framework, settings, card, rocm):
    env, enter = rocm
    told = look_around(framework, {**env, **settings, "CARD": str(card)}, enter)
    gpu, status = assert_our_own_figures(told), told["status"]
    assert gpu["other"] == (None if is_container() else 180 * MIB)
    assert figure(status, "in use") == 900 + card
    assert "Simulated AMD GPU" in status and "nvidia-smi" not in status
    assert told["row"]["gpu0_busy_percent"] == 40 + card
    assert told["row"].get("gpu0_memory_busy_percent") is None


@pytest.mark.slow
def test_an_amd_card_from_outside(rocm):
    if is_container():
        pytest.skip("AMD's driver lists only the host's ids")
    env, enter = rocm
    listed = "class/kfd/kfd/proc/{os.getpid()}"
    hold = f"""
    def hold(mib):
        os.mkdir(f"{listed}")
        open("size", "w").write(f"{{mib * MIB}}\\n"); os.rename("size", f"{listed}/vram_502")
    """.rstrip()
    said, watch, doctor, summary, _ = run_job(
        {**env, "SIMGPU_DEVICES": "0", "CARD": "2"}, enter, hold
    )
    [card] = summary["gpus"]
    assert (card["index"], card["peak_bytes"], card["busy_percent"]) == (2, 100 * MIB, 42)
    assert re.search(r"GPU 2 +peak 100 MiB of 2 GiB .*42% busy\n", said), said
    assert re.search(r"2 +902 MiB of 2 GiB in use, busy 42%, memory busy n/a +AMD navi31", watch)
    assert re.search("sampled +GPU 2, memory by process", doctor)
