"""Which compiler runs, and with what flags for each file."""

import os
import platform
import shlex
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from .libraries import Library

_COMMON = """-std=gnu11 -fPIC -fvisibility=hidden -fno-plt -fopenmp -fwrapv -fno-strict-aliasing
    -fno-math-errno -fno-trapping-math -ffp-contract=off -D_GNU_SOURCE -Icsrc -Ibuild
    -Wall -Wextra -Werror=implicit-function-declaration -Werror=int-conversion
    -Werror=incompatible-pointer-types""".split()
_AVX2 = "-mavx2 -mfma -mf16c".split()
_AVX512 = [*_AVX2, *"-mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512".split()]
_SANITIZE = """-fsanitize=address,undefined -fno-sanitize-recover=undefined
    -fno-omit-frame-pointer -g1""".split()


@dataclass(frozen=True)
class Unit:
    """One run of the compiler."""

    source: Path
    isa: str | None
    flags: tuple[str, ...]


def _switch(name: str) -> bool:
    return os.environ.get(name, "0") not in ("", "0")


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")


def variant() -> str:
    """Names the folder of objects, so that switching between kinds of build stays incremental."""
    kind = "sanitize" if _switch("MYTORCH_SANITIZE") else "release"
    return f"{kind}-{sysconfig.get_config_var('SOABI')}"


def link_flags() -> list[str]:
    sanitize = _SANITIZE if _switch("MYTORCH_SANITIZE") else []
    return [
        "-shared",
        "-fopenmp",
        *sanitize,
        "-lm",
        "-ldl",
        *shlex.split(os.environ.get("LDFLAGS", "")),
    ]


def _isas() -> dict[str, list[str]]:
    isas = {"baseline": ["-DISA_IS_BASELINE"]}
    return {**isas, "avx2": _AVX2, "avx512": _AVX512} if platform.machine() == "x86_64" else isas


def _unchecked(isa: str) -> list[str]:
    """Instrumenting code that this processor cannot run would only slow a sanitized build."""
    idle = _switch("MYTORCH_SANITIZE") and isa == "avx512"
    return ["-fno-sanitize=all"] * (idle and "avx512f" not in Path("/proc/cpuinfo").read_text())


def _library_flags(source: Path, libraries: dict[str, Library]) -> list[str]:
    """Only the files that use a library get its path, which differs in each isolated build."""
    text, flags = source.read_text("utf-8"), []
    for name, library in libraries.items():
        if f"HAVE_{name}" in text:
            flags += [f"-DHAVE_{name}", "-isystem", str(library.include)]
    if "<numpy/" in text:
        import numpy

        flags += ["-isystem", numpy.get_include()]
    return flags


def units(source: Path, libraries: dict[str, Library]) -> list[Unit]:
    is_kernel = "cpu" in source.parts
    flags = [*_COMMON, "-O3" if is_kernel else "-O2", *_library_flags(source, libraries)]
    if not is_kernel and not {"core", "cuda"} & set(source.parts[1:2]):
        flags += ["-DNDEBUG", "-isystem", sysconfig.get_path("include")]
    if _switch("MYTORCH_SANITIZE"):
        flags += [*_SANITIZE, "-O1"]
    flags += ["-Werror"] * _switch("MYTORCH_WERROR") + shlex.split(os.environ.get("CFLAGS", ""))
    if "vector" not in source.parts:
        return [Unit(source, None, tuple(flags))]
    return [
        Unit(source, isa, (*flags, f"-DISA_SUFFIX=_{isa}", *extra, *_unchecked(isa)))
        for isa, extra in _isas().items()
    ]
