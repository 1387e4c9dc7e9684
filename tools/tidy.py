"""Runs clang-tidy on the hand-written C, with the flags of the real build."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.builder import all_units, find_libraries
from tools.builder.flags import Unit, compiler


def _openmp_flags() -> list[str]:
    """clang-tidy's wheel has no omp.h, so it reads gcc's, less one attribute that clang lacks."""
    folder = subprocess.check_output([*compiler(), "-print-file-name=include"], text=True).strip()
    return ["-idirafter", folder, "-D__malloc__(...)=__malloc__"]


def main(chosen: list[str]) -> int:
    units = all_units(Path("python/mytorch"), find_libraries())
    # One build of each file: the last is the widest, which has the most code.
    by_source = {
        unit.source: unit
        for unit in units
        if unit.source.parts[0] == "csrc" or unit.source.stem.endswith("_loops")
    }
    program, extra = Path(sys.executable).with_name("clang-tidy"), _openmp_flags()

    def passes(unit: Unit) -> bool:
        command = [str(program), "--quiet", str(unit.source), "--", *unit.flags, *extra]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    wanted = [unit for source, unit in by_source.items() if not chosen or str(source) in chosen]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, wanted)).count(False)
    print(f"clang-tidy: {len(wanted) - failures} of {len(wanted)} files are clean")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
