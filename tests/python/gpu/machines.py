"""Machines whose drivers tell more or less, made of the simulator's settings."""

import ctypes.util
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import ROOT
from running import program, started

simulated = pytest.mark.skipif(
    os.environ.get("RECLAIM_TEST_GPU") == "real", reason="it sets what the driver says"
)

# The driver's own interface, which starts in a fraction of PyTorch's time.
CUDA = """
    import ctypes
    def hold(mib):
        cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert cuda.cuCtxSetCurrent(context) == 0
        # Places for the fields of CUmemAllocationProp: pinned memory, on device 0.
        place = (ctypes.c_int * 8)(1, 0, 1, 0)
        size, handle = ctypes.c_size_t(mib * MIB), ctypes.c_uint64()
        assert cuda.cuMemCreate(ctypes.byref(handle), size, place, ctypes.c_uint64(0)) == 0
"""
CONTEXT_MIB = 128
SPLIT_CARD = 16
CONTAINER = ["unshare", "-Urpf", "--mount-proc", "--kill-child"]


def uuid(gpu, kind="GPU"):
    digits = bytes((0xA0 + gpu + 17 * i) % 256 for i in range(16)).hex()
    return "-".join([kind, digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])


@contextmanager
def holding(mib, env):
    """Another process, with that much on its first device."""
    code = CUDA + f"    hold({mib}); print(flush=True); input()"
    with started(program(code), env={**os.environ, **env}) as process:
        assert process.stdout.readline(), process.stderr.read()
        yield process


def need_namespaces():
    if subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("no namespaces here")


def is_container():
    return os.stat("/proc/self/ns/pid").st_ino != 0xEFFFFFFC


@dataclass
class Machine:
    """Three devices of 2 GiB, and what can be known there of the one that is cuda:0."""

    settings: dict = field(default_factory=dict)
    variant: str = ""
    contained: bool = False
    number: int | None = 0  # in nvidia-smi
    knows_use: bool = True
    knows_share: bool = True
    doctor: str = "sampled +GPU 0, memory by process"

    def env(self, simgpu):
        folder = simgpu / self.variant
        if not folder.exists():
            subprocess.run([ROOT / "tests/simgpu/build", simgpu, self.variant], check=True)
        alone = self.variant == "no-nvml"
        if alone and ctypes.util.find_library("nvidia-ml"):
            pytest.skip("this machine has NVML")
        if self.contained:
            need_namespaces()
        return {
            "LD_LIBRARY_PATH": str(folder) if alone else f"{folder}:{simgpu}",
            "SIMGPU_DEVICES": "3",
            "SIMGPU_STATE": str(Path("state").absolute()),
            **self.settings,
        }

    @property
    def enter(self):
        return CONTAINER if self.contained else []


def visible(text, number):
    return Machine({"CUDA_VISIBLE_DEVICES": text}, number=number)


def quirk(word, **known):
    return Machine({"SIMGPU_QUIRKS": word}, **known)


def mig(text, **known):
    settings = {"SIMGPU_SLICES": "2", "CUDA_VISIBLE_DEVICES": text}
    return Machine(settings, number=1, doctor="GPU 1 .*, 4.0 GiB in MIG slices", **known)


BLIND = {"number": None, "knows_use": False, "knows_share": False}
HOST_IDS = {"SIMGPU_PID_OFFSET": "10000000"}
NO_SIZES = "missing +GPU 0, memory by process"

MACHINES = {
    "host id equals ours": Machine(
        {**HOST_IDS, "SIMGPU_OUTSIDER": "pid"},
        contained=True,
        knows_share=False,
        doctor="ids that are not known here",
    ),
    "index": visible("2", 2),
    "reordered": visible("1,0", 1),
    "slice": mig(uuid(2, "MIG")),
    "invalid entry": visible("2,-1,0", 2),
    "text after an index": visible("1gpu2", 1),
    "uuids": visible(f"{uuid(2)},{uuid(0)}", 2),
    "uuid prefix": visible(uuid(1)[:7], 1),
    "slice by its old name": mig(f"MIG-{uuid(SPLIT_CARD)}/2/0"),
    "not supported": quirk("unsupported", **BLIND, doctor=NO_SIZES),
    "slice by its card's index": mig("1"),
    "no nvml": Machine(variant="no-nvml", **BLIND, doctor="is not installed"),
    "windows": quirk("sizeless", knows_share=False, doctor=NO_SIZES),
    "driver not loaded": Machine({"SIMGPU_NVML_START": "9"}, **BLIND, doctor="error 9"),
    "driver updated": Machine({"SIMGPU_NVML_START": "18"}, **BLIND, doctor="reboot"),
    "plain symbols": Machine(variant="plain"),
    "v2 symbols": Machine(variant="v2"),
    "wide v3 entries": Machine(variant="wide"),
    "unified": quirk("unified", knows_use=False, doctor="GPU 0 +Simulated GPU, n/a"),
    "wide v3 entries alone": Machine(variant="wide-v3-only"),
    "growing list": quirk("growing", doctor="GPU 0, memory by process"),
    "another card denied": Machine(
        {"SIMGPU_QUIRKS": "denied", "CUDA_VISIBLE_DEVICES": "1"},
        number=1,
        doctor="(?s)^(?!.*GPU 0).*GPU 1",
    ),
    "container with host ids": Machine(
        HOST_IDS, contained=True, knows_share=False, doctor="--pid=host"
    ),
    "container with its own ids": Machine(contained=True, doctor="--pid=host"),
    "wsl": quirk("unlisted", contained=True, knows_share=False, doctor="--pid=host"),
}

# Only a program's own view differs: the command knows cards by NVML alone.
OLD_CUDA = mig(uuid(2, "MIG"), variant="old-cuda", knows_use=False, knows_share=False)
