"""Times workloads, with each library in processes of its own."""

import contextlib
import importlib
import json
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

from limits import cost_of

SECONDS_PER_WORKLOAD = 0.5
SECONDS_PER_BATCH = 0.02
# Beside other load the best short batch is one that escaped it, so all steps count, for longer.
SECONDS_UNDER_LOAD = 1.5

Measurement = dict[str, Any]


def best_seconds(step: Any, wait: Any) -> float:
    best, count, deadline = math.inf, 1, time.perf_counter() + SECONDS_PER_WORKLOAD
    while time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(count):
            step()
        wait()
        elapsed = time.perf_counter() - start
        best = min(best, elapsed / count)
        count *= 2 if elapsed < SECONDS_PER_BATCH else 1
    return best


def mean_seconds(step: Any, wait: Any) -> float:
    count, start = 0, time.perf_counter()
    while time.perf_counter() < start + SECONDS_UNDER_LOAD:
        step()
        count += 1
    wait()
    return (time.perf_counter() - start) / count


def measure(torch: Any, device: str, workload: Any, loaded: bool, counted: bool) -> Measurement:
    torch.manual_seed(0)
    step = workload.build(torch, device)
    results = [step().detach().double().abs().mean().item() for _ in range(3)]
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    seconds = (mean_seconds if loaded else best_seconds)(step, wait)
    return {"seconds": seconds, "results": results, "cost": counted and cost_of(torch, step)}


def work(
    library: str, device: str, workloads: dict[str, Any], loaded: bool, counted: set[str]
) -> None:
    """Print a measurement of each workload, with the cost of those that are in `counted`."""
    torch = importlib.import_module(library)
    for name, workload in workloads.items():
        try:
            row = measure(torch, device, workload, loaded, name in counted)
        except Exception as error:
            row = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        print(json.dumps({"name": name, **row}), flush=True)


def collect(libraries: list[str], rounds: int) -> list[dict[str, Measurement]]:
    """Each library's best measurement of each workload; an error in any round stands."""
    tables: list[dict[str, Measurement]] = [{} for _ in libraries]
    for _ in range(rounds):
        for library, table in zip(libraries, tables):
            command = [sys.executable, *sys.argv, "--worker", library]
            output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
            for row in map(json.loads, output.splitlines()):
                rows = table.get(row["name"], row), row
                table[row["name"]] = min(rows, key=lambda r: r.get("seconds", 0))
    return tables


@contextlib.contextmanager
def busy_processes(count: int) -> Iterator[None]:
    # Each ends by itself if this process is killed.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100000))"
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", spin]))
            stack.callback(process.kill)
        yield
