"""What `torch` means with and without the alias."""

import os
from pathlib import Path

import numpy as np
import pytest

import mytorch

SAME_MODULES = """
import importlib.metadata, importlib.util, sys
import torch, mytorch
import torch.nn.functional as F
from torch.nn.utils.weight_norm import WeightNorm
from torch.autograd.gradcheck import GradcheckError
from torch.utils.data.sampler import Sampler
from torch.cuda.amp.grad_scaler import GradScaler
from torch.functional import einsum
from torch._C import _TensorMeta
from torch.distributed.algorithms.join import Join

assert torch is mytorch and F is mytorch.nn.functional and Sampler is mytorch.utils.data.Sampler
assert GradScaler is mytorch.cuda.amp.GradScaler and einsum is mytorch.einsum
assert F.__spec__.name == "mytorch.nn.functional"
assert callable(torch.nn.utils.weight_norm) and callable(torch.autograd.gradcheck)
for name, module in list(sys.modules.items()):
    if name.partition(".")[0] == "torch":
        assert module is sys.modules["my" + name], name

assert importlib.util.find_spec("torch") and importlib.util.find_spec("torch.fft")
assert importlib.util.find_spec("torch.absent") is importlib.util.find_spec("functorch") is None
assert importlib.metadata.version("torch") == str(torch.__version__) == torch.version.__version__
assert torch.__version__ >= "2.8" and mytorch._own_version in torch.__config__.show()
for use in ("import torch.absent", "torch.absent", "torch.nn.absent", "import torch.nn.absent"):
    try:
        exec(use)
    except (ImportError, AttributeError) as error:
        assert "mytorch, which is standing in for PyTorch, lacks " + use.split()[-1] in str(error)
    else:
        raise AssertionError(use)
print(torch.ones(2).sum().item(), "libtorch" in open("/proc/self/maps").read())
"""

CHILDREN = """
import multiprocessing, subprocess, sys
PROBE = "from importlib.metadata import version; before = version('torch'); import torch.nn; "
PROBE += "print(torch.__name__, before)"

def child():
    exec(PROBE)
    sys.stdout.flush()

if __name__ == "__main__":
    subprocess.run([sys.executable, "-c", PROBE], check=True)
    for method in ("spawn", "forkserver", "fork"):
        process = multiprocessing.get_context(method).Process(target=child)
        process.start()
        process.join()
"""


def test_torch_is_mytorch_though_pytorch_is_installed(python):
    assert python("-m", "mytorch", "-c", SAME_MODULES) == "2.0 False\n"


def test_torch_is_mytorch_where_pytorch_is_not_installed(python, tmp_path):
    packages = tmp_path / "packages"
    packages.mkdir()
    for folder in (Path(mytorch.__file__).parent, *Path(np.__file__).parents[1].glob("numpy*")):
        (packages / folder.name).symlink_to(folder)
    environment = {**os.environ, "PYTHONPATH": str(packages)}
    assert "No module named 'torch'" in python(
        "-S", "-c", "import torch", env=environment, status=1
    )
    assert python("-S", "-m", "mytorch", "-c", SAME_MODULES, env=environment) == "2.0 False\n"


def test_installing_late_and_twice(python):
    before = (
        "import mytorch.nn, mytorch.optim; mytorch.install_as_torch(); mytorch.install_as_torch()"
    )
    assert python("-c", before + SAME_MODULES) == "2.0 False\n"


def test_children_inherit_the_alias(python, tmp_path):
    (tmp_path / "parent.py").write_text(CHILDREN)
    assert python("-m", "mytorch", "parent.py") == "mytorch 2.13.0+mytorch\n" * 4


def test_refusal_once_pytorch_is_imported():
    import torch

    version, path = mytorch.__version__, os.environ.get("PYTHONPATH")
    with pytest.raises(RuntimeError, match="PyTorch is already imported"):
        mytorch.install_as_torch()
    assert torch.__name__ == "torch"
    assert (mytorch.__version__, os.environ.get("PYTHONPATH")) == (version, path)


def test_plain_import_leaves_the_name_alone(python):
    program = """
import importlib.util, os, sys
before = importlib.util.find_spec("torch").origin, dict(os.environ)
import mytorch, mytorch.nn, mytorch.jit, mytorch.serialization
assert (importlib.util.find_spec("torch").origin, dict(os.environ)) == before
print([name for name in sys.modules if name.startswith("torch")], mytorch.nn.Linear)
"""
    assert python("-c", program) == "[] <class 'mytorch.nn.modules.linear.Linear'>\n"
