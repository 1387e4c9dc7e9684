"""Builds driver/ into libcuda.so.1, and each file of libraries/ into the library it names."""

import fcntl
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILT = HERE.parents[2] / "build" / "standin"
FLAGS = ["-std=c++17", "-fPIC", "-Wall", "-Wextra", "-Wno-deprecated-declarations", "-I."]


def nvidia_folders(kind):
    """The "include" or "lib" folders of NVIDIA's wheels, or without those, that of a toolkit."""
    spec = importlib.util.find_spec("nvidia")
    roots = map(Path, spec.submodule_search_locations if spec else [])
    folders = [root / package / kind for root in roots for package in ("cu13", "cudnn", "nccl")]
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = [folder for folder in folders if folder.is_dir()]
    return found or [toolkit / {"lib": "lib64"}.get(kind, kind)]


def run(*command, **options):
    if subprocess.run(command, cwd=HERE, text=True, **options).returncode:
        sys.exit("The CUDA stand-in could not be built.")


def build_library(name, sources, level, *needed):
    # The soname is not NVIDIA's, or the loader would hand this file to PyTorch.
    target = BUILT / f"standin-{name}"
    inputs = [*sources, Path(__file__), *sorted(HERE.rglob("*.h"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = BUILT / f"{name}.stamp"
    if stamp.exists() and stamp.read_text() == digest:
        return
    includes = nvidia_folders("include")
    if not any((folder / "cuda.h").exists() for folder in includes):
        sys.exit('The CUDA stand-in needs NVIDIA\'s headers: pip install ".[test]"')
    whole, compiled, linked = (BUILT / f"{name}.{suffix}" for suffix in ("cpp", "o", "new"))
    whole.write_text("".join(f'#include "{path.relative_to(HERE)}"\n' for path in sources))
    compiler = ["ccache", "g++"] if shutil.which("ccache") else ["g++"]
    flags = [*FLAGS, level, *(f"-isystem{folder}" for folder in includes)]
    run(*compiler, *flags, "-c", os.path.relpath(whole, HERE), "-o", compiled)
    linking = f"-Wl,-soname,{target.name},-Bsymbolic,-rpath,$ORIGIN,--no-undefined"
    run("g++", "-shared", linking, compiled, *needed, "-ldl", "-pthread", "-o", linked)
    linked.replace(target)
    (BUILT / name).unlink(missing_ok=True)
    (BUILT / name).symlink_to(target.name)
    stamp.write_text(digest)


def build_named_library(source):
    """Its text has a line such as `// library: libcufft.so.12`."""
    name = re.search(r"^// library: (\S+)", source.read_text(), re.MULTILINE)[1]
    build_library(name, [source], "-O1", BUILT / "libcuda.so.1")


def build_libraries():
    BUILT.mkdir(parents=True, exist_ok=True)
    with open(BUILT / "lock", "w") as lock, ThreadPoolExecutor(os.cpu_count()) as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)
        build_library("libcuda.so.1", sorted(HERE.glob("driver/*.cpp")), "-O2")
        list(pool.map(build_named_library, sorted(HERE.glob("libraries/*.cpp"))))
