import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.release_build
@pytest.mark.parametrize(
    "program",
    [
        "perceptron",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("images", "sequences")),
    ],
)
def test_each_failed_allocation_raises_and_neither_leaks_nor_tears_a_tensor(program, tmp_path):
    shim, compiler = tmp_path / "failing_malloc.so", shlex.split(os.environ.get("CC", "gcc"))
    subprocess.run(
        [*compiler, "-shared", "-fPIC", HERE / "failing_malloc.c", "-o", shim], check=True
    )
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", HERE / "failing_steps.py", program],
        env={**os.environ, "LD_PRELOAD": str(shim), "PYTHONMALLOC": "malloc"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout[-40:] + result.stderr[-3000:]
    assert int(result.stdout.split()[-1]) > 100, "too few allocations were failed"
