"""Compiles in parallel whatever is out of date, and links."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from .flags import Unit, compiler, link_flags


class BuildError(Exception):
    """The compiler failed, and has already said why."""


@cache
def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except FileNotFoundError:
        return float("inf")


def _is_current(target: Path, command: list[str], inputs: list[str]) -> bool:
    stamp = target.with_suffix(".command")
    if not target.exists() or not stamp.exists() or stamp.read_text() != " ".join(command):
        return False
    made_at = target.stat().st_mtime
    return all(_changed_at(path) <= made_at for path in inputs)


def _run(target: Path, command: list[str]) -> bool:
    target.parent.mkdir(parents=True, exist_ok=True)
    stamp = target.with_suffix(".command")
    stamp.unlink(missing_ok=True)
    try:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise BuildError(f"no C compiler named '{command[0]}': install gcc, or set CC") from None
    sys.stderr.write(result.stdout + result.stderr)
    if result.returncode == 0:
        stamp.write_text(" ".join(command))
    return result.returncode == 0


def _object_of(unit: Unit, folder: Path) -> Path:
    return folder / unit.source.with_name(
        "-".join(filter(None, [unit.source.stem, unit.isa])) + ".o"
    )


def _compile(unit: Unit, folder: Path) -> bool:
    target = _object_of(unit, folder)
    command = [*compiler(), *unit.flags, "-MMD", "-c", str(unit.source), "-o", str(target)]
    listing = target.with_suffix(".d")
    if listing.exists():
        inputs = listing.read_text().replace("\\\n", " ").split()[1:]
        if _is_current(target, command, inputs):
            return True
    return _run(target, command)


def build_library(units: list[Unit], folder: Path) -> Path:
    jobs = int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))
    longest_first = sorted(units, key=lambda unit: (unit.isa is None, -unit.source.stat().st_size))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda unit: _compile(unit, folder), longest_first))
    if failed := sorted({str(u.source) for u, ok in zip(longest_first, results) if not ok}):
        raise BuildError(f"could not compile {', '.join(failed)}")
    target, objects = folder / "_C.so", [str(_object_of(unit, folder)) for unit in units]
    command = [*compiler(), *objects, *link_flags(), "-o", str(target)]
    if not _is_current(target, command, objects) and not _run(target, command):
        raise BuildError("could not link")
    return target
