"""What `compile` gains: `python compiled.py [steps] [first] [--rounds N]`.

`steps` times each program eager and compiled, in turn, and takes the best of each. `first` times
the first training step of the small GPT under each library's `compile`, in a new process with an
empty cache; PyTorch needs a C++ compiler for it. The exit status is 0 when compiled results agree
with eager ones and every ratio reaches its goal.
"""

import argparse
import importlib
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import workloads
from report import duration, short_ratio
from timing import best_seconds

Wrap = Callable[[Any], Any]

FIRST_CALL_GOAL = 10


def chain(torch: Any, wrap: Wrap) -> workloads.Step:
    a, b = torch.randn(2, 1 << 24)
    function = wrap(lambda a, b: (((a * b + 1).tanh() * 0.5 - b).relu() + a) * a)
    return lambda: function(a, b)


def _rms_norm(torch: Any, wrap: Wrap) -> tuple[Any, Any, Any]:
    def norm(x: Any, weight: Any) -> Any:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * weight

    return wrap(norm), torch.randn(4096, 4096), torch.randn(4096)


def rms_norm(torch: Any, wrap: Wrap) -> workloads.Step:
    norm, x, weight = _rms_norm(torch, wrap)
    return lambda: norm(x, weight)


def rms_norm_with_backward(torch: Any, wrap: Wrap) -> workloads.Step:
    norm, x, weight = _rms_norm(torch, wrap)
    inputs, grad = (x.requires_grad_(), weight.requires_grad_()), torch.randn_like(x)
    return lambda: torch.autograd.grad(norm(*inputs), inputs, grad)[0]


def training(name: str) -> Callable[[Any, Wrap], workloads.Step]:
    """A workload whose model is wrapped."""

    def build(torch: Any, wrap: Wrap) -> workloads.Step:
        def trainer(torch: Any, device: str, model: Any, *rest: Any) -> workloads.Step:
            return plain(torch, device, wrap(model), *rest)

        plain = workloads.trainer
        with mock.patch.object(workloads, "trainer", trainer):
            return workloads.WORKLOADS[name].build(torch, "cpu")

    return build


# With how many times faster than eager each must be.
PROGRAMS = {
    "chain": (chain, 3.0),
    "rms_norm": (rms_norm, 3.0),
    "rms_norm_with_backward": (rms_norm_with_backward, 3.0),
    "gpt_char": (training("gpt_char"), 0.95),
    "resnet_cifar": (training("resnet_cifar"), 0.95),
}


def compare_steps(rounds: int) -> bool:
    torch, good = importlib.import_module("mytorch"), True
    print("| Program | Eager | Compiled | Ratio | Goal |\n| --- | ---: | ---: | ---: | ---: |")
    for name, (build, goal) in PROGRAMS.items():
        steps, results = [], []
        for wrap in (lambda function: function, torch.compile):
            torch.manual_seed(0)
            steps.append(build(torch, wrap))
            results.append([steps[-1]().detach().abs().mean().item() for _ in range(3)])
        if not all(math.isclose(*pair, rel_tol=1e-4) for pair in zip(*results)):
            print(f"{name}: eager gives {results[0]}, but compiled {results[1]}")
            good = False
            continue
        times = [[best_seconds(step, lambda: None) for step in steps] for _ in range(rounds)]
        eager, compiled = map(min, zip(*times))
        cells = duration(eager), duration(compiled), short_ratio(eager / compiled), f"{goal:g}"
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
        good &= eager / compiled >= goal
    return good


def time_first_step(library: str) -> float:
    """From just before `compile` is called. The imports that any training needs are left out."""
    torch, start = importlib.import_module(library), 0.0
    workloads.mlp(torch, "cpu", 2, [2, 2])()

    def wrap(model: Any) -> Any:
        nonlocal start
        start = time.perf_counter()
        return torch.compile(model)

    training("gpt_char")(torch, wrap)().item()
    return time.perf_counter() - start


def compare_first_steps() -> bool:
    times = []
    for library in ("torch", "mytorch"):
        with tempfile.TemporaryDirectory() as folder:
            caches = dict.fromkeys(["TORCHINDUCTOR_CACHE_DIR", "MYTORCH_CACHE", "TMPDIR"], folder)
            command = [sys.executable, __file__, "--worker", library]
            times.append(float(subprocess.check_output(command, env=os.environ | caches)))
    theirs, ours = times
    print(
        f"\nThe first compiled step of `gpt_char` takes PyTorch {duration(theirs)} and mytorch "
        f"{duration(ours)}: {short_ratio(theirs / ours)}x, for a goal of {FIRST_CALL_GOAL}x."
    )
    return theirs / ours >= FIRST_CALL_GOAL


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="steps or first (default: both)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        print(time_first_step(args.worker))
        return 0
    parts = {"steps": lambda: compare_steps(args.rounds), "first": compare_first_steps}
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no part is named {', '.join(sorted(unknown))}")
    outcomes = [parts[name]() for name in args.parts or parts]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
