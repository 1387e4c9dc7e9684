"""Compiles mytorch's kernels with the real NVRTC, which needs no GPU. Build mytorch first.

    python -m tests.cuda.compile_check softmax:float16,float32:1,0 pointwise/add
    python -m tests.cuda.compile_check --record FILE [--sample]

A program is given as NAME[:TYPES[:NUMBERS]], and its use of registers is shown. Pointwise, itemwise
and fused programs need no types. FILE lists what tests have asked of the stand-in: that says which
types and numbers the other programs take, and the check fails if some program is not in it.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int, c_uint16
from pathlib import Path
from typing import NamedTuple

from ..compiler import fusing
from .standin.build import nvidia_folders

ROOT = Path(__file__).resolve().parents[2]
ARCHITECTURES = ("sm_80", "sm_90")
FUSED = "fused/"  # starts the names of samples of what `compile` writes at run time
TYPE_SLOTS, NUMBER_SLOTS, SAMPLE_EVERY = 10, 4, 23

# Each architecture compiles one dtype of each class, and between them they compile both.
CLASSES = [("bool",), ("int32", "int64"), ("float32", "float64"), ("complex64", "complex128")]


class Header(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("text", c_char_p)]


class Source(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("digest", c_char_p),
        ("header_count", c_int),
        ("headers", POINTER(c_uint16)),
        ("text", c_char_p),
    ]


class Variant(NamedTuple):
    name: str
    types: tuple
    numbers: tuple = ()

    def options(self):
        types = [*self.types, *["undefined"] * TYPE_SLOTS][:TYPE_SLOTS]
        numbers = [*self.numbers, *["0"] * NUMBER_SLOTS][:NUMBER_SLOTS]
        return [
            *(f"-DT{i}{form}{name}" for i, name in enumerate(types) for form in ("=", "_IS_")),
            *(f"-DN{i}={number}" for i, number in enumerate(numbers)),
        ]

    def __str__(self):
        types = re.sub("(,undefined)+$", "", ",".join(self.types))
        return f"{self.name}:{types}:{','.join(self.numbers)}"


def embedded_sources():
    """Each program's text and headers, from the very tables that mytorch is built with."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["gcc", "-shared", "-fPIC", "-Icsrc", "build/generated/cuda/sources.c"]
        subprocess.run([*command, "-o", f"{folder}/sources.so"], cwd=ROOT, check=True)
        tables = ctypes.CDLL(f"{folder}/sources.so")
    count = c_int.in_dll(tables, "device_program_count").value
    headers = ctypes.pointer(Header.in_dll(tables, "device_headers"))

    def headers_of(source):
        return [headers[i] for i in source.headers[: source.header_count]]

    every_header = headers_of(Source.in_dll(tables, "all_device_headers"))
    return {
        source.name.decode(): (source.text, headers_of(source))
        for source in (Source * count).in_dll(tables, "device_programs")
    } | {
        f"{FUSED}{name}": (fusing.cuda_source(name).encode(), every_header)
        for name in fusing.SAMPLES
    }


def open_nvrtc():
    for folder in nvidia_folders("lib"):
        if (folder / "libnvrtc.so.13").exists():
            ctypes.CDLL(str(min(folder.glob("libnvrtc-builtins.so.13*"))))
            return ctypes.CDLL(str(folder / "libnvrtc.so.13"))
    sys.exit('NVRTC is missing: pip install ".[test]"')


def compile_program(nvrtc, text, headers, options):
    """Whether it gave machine code, and what the compiler said."""

    def array(items):
        return (c_char_p * len(items))(*items)

    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    texts, names = array([h.text for h in headers]), array([h.name for h in headers])
    assert not nvrtc.nvrtcCreateProgram(byref(program), text, b"kernel", len(headers), texts, names)
    status = nvrtc.nvrtcCompileProgram(program, len(options), array([o.encode() for o in options]))
    nvrtc.nvrtcGetProgramLogSize(program, byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcGetCUBINSize(program, byref(size))
    nvrtc.nvrtcDestroyProgram(byref(program))
    return status == 0 and size.value > 0, log.value.decode().strip()


def generated_jobs(name, text):
    """The text of a pointwise or itemwise program has a body for each dtype that it serves."""
    if name.startswith(FUSED):
        yield from ((Variant(name, ()), architecture) for architecture in ARCHITECTURES)
    served = set(re.findall(r"#ifdef T0_IS_(\w+)", text.decode()))
    for dtypes in CLASSES:
        present = [dtype for dtype in dtypes if dtype in served]
        for architecture, dtype in zip(ARCHITECTURES, present[:1] + present[-1:]):
            yield Variant(name, (dtype,) * TYPE_SLOTS, ("0", "2")), architecture


def recorded_variants(path):
    found = defaultdict(set)
    for line in set(path.read_text().splitlines()):
        types, numbers = (tuple(re.findall(rf"-D{kind}\d+=(\S+)", line)) for kind in "TN")
        found[line.split()[0]].add(Variant(line.split()[0], types, numbers))
    return found


def representatives(variants):
    """Few variants, in which each slot still takes every type or number that it ever took."""
    features = {v: set(enumerate(v.types + v.numbers)) for v in sorted(variants)}
    missing = set().union(*features.values())
    while missing:
        best = max(features, key=lambda variant: len(features[variant] & missing))
        missing -= features[best]
        yield best


def jobs_for(sources, recorded):
    for name, (text, _) in sources.items():
        if "/" in name:
            yield from generated_jobs(name, text)
        else:
            yield from ((v, a) for v in representatives(recorded[name]) for a in ARCHITECTURES)


def sample_of(jobs):
    """A fixed part, with one job for each hand-written program."""
    written = {variant.name: (variant, a) for variant, a in jobs if "/" not in variant.name}
    fused = [job for job in jobs if job[0].name.startswith(FUSED)][::3]
    return list(dict.fromkeys([*written.values(), *fused, *jobs[::SAMPLE_EVERY]]))


def named_jobs(sources, request):
    name, *parts = request.split(":")
    if name not in sources or not (parts or "/" in name):
        sys.exit(f"{name} needs its types" if name in sources else f"there is no program {name}")
    if not parts:
        return list(generated_jobs(name, sources[name][0]))
    variant = Variant(name, *(tuple(filter(None, part.split(","))) for part in parts))
    return [(variant, architecture) for architecture in ARCHITECTURES]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--record", type=Path)
    parser.add_argument("--sample", action="store_true")
    options = parser.parse_args()
    if bool(options.programs) == bool(options.record):
        parser.error("give programs, or --record")
    sources, nvrtc, never_run = embedded_sources(), open_nvrtc(), []
    jobs = [job for request in options.programs for job in named_jobs(sources, request)]
    if options.record:
        recorded = recorded_variants(options.record)
        never_run = [] if options.sample else sorted(set(sources) - set(recorded))
        never_run = [name for name in never_run if not name.startswith(FUSED)]
        jobs = list(jobs_for(sources, recorded))
        jobs = sample_of(jobs) if options.sample else jobs

    def passes(job):
        variant, architecture = job
        flags = [f"--gpu-architecture={architecture}", "-default-device", "-std=c++17"]
        flags += variant.options() + ["-Xptxas=-v"] * bool(options.programs)
        compiled, log = compile_program(nvrtc, *sources[variant.name], flags)
        if log or not compiled:
            print(f"{variant} for {architecture}{'' if compiled else ' FAILED'}\n{log}\n")
        return compiled

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(passes, jobs))
    programs = len({variant.name for variant, _ in jobs})
    print(
        f"NVRTC compiled {passed} of {len(jobs)} variants of {programs} of {len(sources)} programs"
    )
    if never_run:
        print("No test ran:", *never_run)
    return passed < len(jobs) or bool(never_run)


if __name__ == "__main__":
    sys.exit(main())
