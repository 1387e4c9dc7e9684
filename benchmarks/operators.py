"""Time every operator on about 250,000 elements beside PyTorch: `python operators.py [-k REGEX]`.

The cases are in operator_cases.py. Each library runs in a process of its own, and a ratio is
PyTorch's best time over mytorch's. A virtual machine's speed drifts within seconds, so the
libraries take turns, and cases that come out behind are timed again. The exit status is 0 when none
fails or is more than 1.5 times slower.
"""

import argparse
import functools
import importlib
import math
import re
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from operator_cases import INPUTS, Case, all_cases

SLOWEST_RATIO = 1 / 1.5
# For each round, the seconds that a case gets, and the ratio below which it takes part.
ROUNDS = (
    (0.004, math.inf),
    (0.01, 0.9),
    (0.02, 0.75),
    (0.04, SLOWEST_RATIO),
    (0.04, SLOWEST_RATIO),
)
CASES_PER_TURN = 32
SETTLING_SECONDS = 0.01  # for the threads of the library before to stop spinning
LIBRARIES = ("torch", "mytorch")


class Names(dict[str, Any]):
    """What an expression sees: the inputs, made at first use, and then the library's names."""

    def __init__(self, library: Any, dtype: str) -> None:
        super().__init__(F=library.nn.functional)
        self.library, self.dtype = library, getattr(library, dtype)

    def __missing__(self, name: str) -> Any:
        if name not in INPUTS:
            return getattr(self.library, name)
        self.library.manual_seed(list(INPUTS).index(name))
        value = eval(INPUTS[name], {}, names_for(self.library, "float32"))
        if value.dtype == self.library.float32:
            value = (value if self.dtype.is_floating_point else value * 100 + 1).to(self.dtype)
        self[name] = value
        return value


names_for = functools.cache(Names)


def prepare(library: Any, case: Case) -> Callable[[], object]:
    names = names_for(library, case.dtype)
    used = {name: names[name] for name in compile(case.code, "case", "eval").co_names
            if name in INPUTS or name == "F" or hasattr(library, name)}  # fmt: skip
    forward: Callable[[], Any] = eval(f"lambda: {case.code}", used)
    if not case.backward:
        return forward
    leaves = [name for name in used if name in INPUTS and used[name].is_floating_point()]
    used.update({name: used[name].detach().requires_grad_() for name in leaves})
    result, inputs = forward(), [used[name] for name in leaves]
    result = result[0] if isinstance(result, tuple) else result
    grad = library.rand_like(result)
    return lambda: library.autograd.grad(result, inputs, grad, retain_graph=True)


def best_time(step: Callable[[], object], seconds: float) -> float:
    best, calls, deadline = math.inf, 0, time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or calls < 2:
        step()
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best


def serve(name: str, cases: list[Case]) -> None:
    """Answers each line of case numbers with their times, or their errors."""
    warnings.simplefilter("ignore")
    library = importlib.import_module(name)
    for line in sys.stdin:
        seconds, *numbers = line.split()
        for number in numbers:
            try:
                print(best_time(prepare(library, cases[int(number)]), float(seconds)))
            except Exception as error:
                print(f"{name}: {error!r}"[:160])
        sys.stdout.flush()


def ask(worker: Any, numbers: list[int], seconds: float) -> list[str]:
    time.sleep(SETTLING_SECONDS)
    print(seconds, *numbers, file=worker.stdin, flush=True)
    return [worker.stdout.readline().strip() or "the process died" for _ in numbers]


def measure(count: int) -> tuple[dict[int, list[float]], dict[int, str]]:
    """Each case's time in the two libraries, or its error."""
    commands = [[sys.executable, *sys.argv, "--worker", name] for name in LIBRARIES]
    pipe = subprocess.PIPE
    workers = [subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True) for words in commands]
    times, errors = {number: [math.inf, math.inf] for number in range(count)}, {}
    for worker in workers:  # so that neither is timed while the other imports
        ask(worker, [0], 0)
    for seconds, below in ROUNDS:
        numbers = [number for number, (theirs, ours) in times.items() if not theirs / ours >= below]
        for first in range(0, len(numbers), CASES_PER_TURN):
            turn = numbers[first : first + CASES_PER_TURN]
            for side, worker in enumerate(workers):
                for number, answer in zip(turn, ask(worker, turn, seconds)):
                    try:
                        times[number][side] = min(times[number][side], float(answer))
                    except ValueError:
                        errors[number] = answer
        times = {number: pair for number, pair in times.items() if number not in errors}
    for worker in workers:
        worker.communicate()
    return times, errors


def uncovered(cases: list[Case]) -> list[str]:
    code = " ".join(case.code for case in cases).replace("linalg.", "linalg_")
    named = set(re.findall(r"\w+", code))
    operators = importlib.import_module("mytorch._registry").OPERATORS
    return [name for name in operators if name not in named and not name.startswith("_")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", action="append", help="only the cases that this matches")
    parser.add_argument("--below", type=float, default=math.inf, help="list only lower ratios")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    cases = [case for case in all_cases() if re.search("|".join(args.k or []), str(case))]
    if not cases:
        parser.error(f"no case matches {args.k}")
    if args.worker:
        serve(args.worker, cases)
        return 0

    times, errors = measure(len(cases))
    ratios = {number: theirs / ours for number, (theirs, ours) in times.items()}
    print(f"{'ratio':>7} {'torch, us':>10} {'ours, us':>10}")
    for number, ratio in sorted(ratios.items(), key=lambda item: -item[1]):
        if ratio < args.below:
            theirs, ours = times[number]
            print(f"{ratio:7.2f} {theirs * 1e6:10.1f} {ours * 1e6:10.1f}  {cases[number]}")
    for number, error in errors.items():
        print(f"{cases[number]} failed in {error}")
    if not args.k:
        print("Not covered:", *uncovered(cases) or ["nothing"])
    slow = sum(ratio < SLOWEST_RATIO for ratio in ratios.values())
    print(
        f"{len(ratios)} cases: {sum(ratio >= 1 for ratio in ratios.values())} level or ahead, "
        f"{slow} more than 1.5x slower; geometric mean "
        f"{statistics.geometric_mean(ratios.values() or [1]):.2f}x"
    )
    return 1 if slow or errors else 0


if __name__ == "__main__":
    sys.exit(main())
