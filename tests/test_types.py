"""The package as a user's `mypy --strict` sees it."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mytorch

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
pytest.importorskip("mypy")

PROGRAM = Path(__file__).parent / "typed_program.py"
MODULES = """
    amp ao.quantization autograd autograd.functional backends compiler cuda distributed
    distributions fft func fx jit linalg nn nn.functional nn.init nn.parallel nn.utils optim
    optim.lr_scheduler profiler return_types special testing utils utils.data
""".split()
MISTAKES = """
    mytorch.zeross(3)
    mytorch.nn.functional.relux(x)
    mytorch.nn.Linearr(2, 3)
    mytorch.optim.Adamm([x])
    mytorch.linalg.innv(x)
    mytorch.cuda.is_availabel()
    mytorch.autograd.Functoin
    mytorch.utils.data.DataLodaer
    mytorch.jit.scirpt(x)
    mytorch.zeros("3")
    mytorch.zeros(3, dtype="float32")
    mytorch.cat(x, x, dimm=0)
    mytorch.randn(3, generator=0)
    mytorch.nn.Linear("2", 3)
    mytorch._foreach_abs(x)
    x.softmax()
    x.reshap(2)
    x.max(0).value
    x.size(0).numel()
    x.shape = (2,)
    x + "1"
""".strip().splitlines()


def every_name():
    """Lines that mention each function and class that PyTorch has in the same place."""
    for path in ["", *(f".{name}" for name in MODULES)]:
        ours, theirs = (importlib.import_module(root + path) for root in ("mytorch", "torch"))
        for name in dir(ours):
            if name.startswith("_foreach") or (name[0] != "_" and hasattr(theirs, name)):
                value = getattr(ours, name)
                home = getattr(value, "__module__", None) or ""
                if callable(value) and "torch" in home and not (path and name == "Tensor"):
                    yield f"mytorch{path}.{name}"


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    programs = {
        "idioms": PROGRAM.read_text().splitlines(),
        "names": ["import mytorch", *every_name()],
        "mistakes": ["import mytorch", "x = mytorch.ones(2)", *map(str.strip, MISTAKES)],
    }
    for name, lines in programs.items():
        (folder / f"{name}.py").write_text("\n".join(lines))
    # On PYTHONPATH it counts as installed, so that mypy needs its py.typed.
    environment = {**os.environ, "PYTHONPATH": str(Path(mytorch.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", *(f"{name}.py" for name in programs)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert "checked 3 source files" in done.stdout, done.stdout + done.stderr
    found = {name: {} for name in programs}
    for name, line, text in re.findall(r"^(\w+)\.py:(\d+): error: (.*)", done.stdout, re.M):
        found[name][programs[name][int(line) - 1]] = text
    return found


def test_a_typical_program_passes_and_runs(errors, tmp_path):
    assert errors["idioms"] == {}
    subprocess.run([sys.executable, PROGRAM], cwd=tmp_path, check=True)


def test_every_name_is_known(errors):
    assert errors["names"] == {}


def test_each_mistake_is_reported(errors):
    assert list(errors["mistakes"]) == [line.strip() for line in MISTAKES]
