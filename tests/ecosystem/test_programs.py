"""Programs on other libraries print the same on PyTorch and, unmodified, on mytorch.

Run by `make test-ecosystem`. Each program prints one JSON object as its last line. Those in
`pretrained/` download their weights from the Hugging Face hub.
"""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

RTOL, ATOL = 1e-3, 1e-6
PROGRAMS = sorted(Path(__file__).parent.glob("*/*.py"))


def result_of(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments],
        env={"OMP_NUM_THREADS": "1", **os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    result = json.loads(done.stdout.splitlines()[-1])
    assert isinstance(result, dict) and result
    return result


def differences(want, got, path="result", floor=0.0):
    """A float near zero is judged on the scale of a tenth of the largest one in its list."""
    if type(want) is not type(got):
        yield f"{path}: expected {type(want).__name__}, got {type(got).__name__}"
    elif isinstance(want, dict):
        if want.keys() != got.keys():
            yield f"{path}: keys differ: {sorted(want.keys() ^ got.keys())}"
            return
        for key in want:
            yield from differences(want[key], got[key], f"{path}.{key}")
    elif isinstance(want, list):
        if len(want) != len(got):
            yield f"{path}: expected {len(want)} items, got {len(got)}"
            return
        floor = 0.1 * max((abs(x) for x in want if isinstance(x, float)), default=0.0)
        for i, (a, b) in enumerate(zip(want, got)):
            yield from differences(a, b, f"{path}[{i}]", floor)
    elif isinstance(want, float):
        if not (math.isfinite(want) and abs(want - got) <= RTOL * max(abs(want), floor) + ATOL):
            yield f"{path}: expected {want:.7g}, got {got:.7g}"
    elif want != got:
        yield f"{path}: expected {want!r}, got {got!r}"


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_same_result(program):
    assert list(differences(result_of(program), result_of("-m", "mytorch", program))) == []


def test_example_fine_tunes_and_its_model_reloads(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "fine_tune.py"
    (tmp_path / "text.txt").write_text("The quick brown fox jumps over the lazy dog. " * 40)
    options = [
        "--steps",
        "4",
        "--length",
        "16",
        "--batch-size",
        "2",
        "--output",
        tmp_path / "tuned",
    ]

    def losses(*more):
        command = [sys.executable, "-m", "mytorch", example, tmp_path / "text.txt", *options, *more]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        return [float(line.split()[-1]) for line in lines.splitlines() if line.startswith("held")]

    before, after = losses()
    assert after < before
    assert losses("--model", tmp_path / "tuned", "--steps", "0")[0] == pytest.approx(after)
