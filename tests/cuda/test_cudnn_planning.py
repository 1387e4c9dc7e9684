"""NVIDIA's own cuDNN must accept our graphs, and find, and compile, a plan for each.

It can do that for a device that it is only told about. The stand-in passes every descriptor on to
it, and evaluates the graph in place of running the plan.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cuda import standin
from cuda.standin.build import nvidia_folders

COMMON = {
    "warpSize": 32,
    "maxSharedMemoryPerBlock": 49152,
    "reservedSharedMemoryPerBlock": 1024,
    "maxRegistersPerSM": 65536,
    "maxCtasPerSM": 32,
    "maxThreadsPerBlock": 1024,
    "maxThreadsPerSM": 2048,
    "regsPerBlock": 65536,
    "totalGlobalMem": 80 << 30,
    "l2CacheSize": 40 << 20,
    "smClockRateKHz": 1410000,
    "memClockRateKHz": 1593000,
    "maxBlockSize": [1024, 1024, 64],
    "maxGridSize": [2**31 - 1, 65535, 65535],
    "supportCoopLaunch": 1,
    "pciDeviceId": 0,
    "isTccDriver": 0,
    "cudaDeviceId": 0,
    "driverVer": 13000,
}
DEVICES = {
    "A100": {"deviceVer": 800, "multiProcessorCount": 108, "maxSharedMemoryPerBlockOptin": 166912},
    "H100": {"deviceVer": 900, "multiProcessorCount": 132, "maxSharedMemoryPerBlockOptin": 232448},
}


@pytest.fixture(scope="module")
def driver_stub(tmp_path_factory):
    """A folder with a driver that pretends to load compiled code, and refuses all else."""
    folder = tmp_path_factory.mktemp("driver")
    header = next(path for found in nvidia_folders("include") for path in found.glob("cuda.h"))
    bodies = dict.fromkeys(re.findall(r"\bcu[A-Z]\w+", header.read_text()), "(void) { return 34; }")
    for name in ("cuLibraryLoadData", "cuLibraryGetKernel"):
        bodies[name] = "(void **handle) { *handle = handle; return 0; }"
    for name in ("cuFuncSetAttribute", "cuKernelSetAttribute", "cuLibraryUnload"):
        bodies[name] = "(void) { return 0; }"
    source = "".join(f"int {name}{body}\n" for name, body in bodies.items())
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    return folder


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("file", "tests"),
    [
        ("test_convolution.py", "cudnn_agrees or cudnn_serves"),
        ("test_attention.py", "cudnn_agrees and (causal-dtype1 or padding-dtype0)"),
    ],
)
def test_the_real_library_plans_our_graphs(device, file, tests, request):
    libraries = [path for folder in nvidia_folders("lib") for path in folder.glob("libcudnn.so.9")]
    if not libraries:
        pytest.skip("cuDNN is not installed")
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name(file), "-k", tests]
    with standin.environment() as variables:
        variables["MYTORCH_STANDIN_CUDNN"] = str(libraries[0])
        folders = [request.getfixturevalue("driver_stub"), *nvidia_folders("lib")]
        variables["LD_LIBRARY_PATH"] = ":".join(map(str, folders))
        description = COMMON | DEVICES[device] | {"deviceName": device}
        variables["MYTORCH_STANDIN_CUDNN_DEVICE"] = json.dumps(description)
        finished = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
