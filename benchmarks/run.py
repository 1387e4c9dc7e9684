"""Time mytorch beside PyTorch eager: `python run.py [GROUP or WORKLOAD ...] [--at-least RATIO]`.

Each library runs in processes of its own, in turn, with its default threads and settings.
A ratio is PyTorch's best step time over mytorch's. The exit status is 0 when every result
agrees and every ratio reaches its goal (or RATIO, where that is given and lower).
"""

import argparse
import importlib
import json
import math
import runpy
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

SECONDS_PER_WORKLOAD = 0.5
SECONDS_PER_BATCH = 0.02
NATIVE_16_BIT_FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}


def measure(torch: Any, device: str, workload: Any) -> dict[str, Any]:
    torch.manual_seed(0)
    step = workload.build(torch, device)
    results = [step().detach().double().abs().mean().item() for _ in range(3)]
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    best, count, deadline = math.inf, 1, time.perf_counter() + SECONDS_PER_WORKLOAD
    while time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(count):
            step()
        wait()
        elapsed = time.perf_counter() - start
        best = min(best, elapsed / count)
        count *= 2 if elapsed < SECONDS_PER_BATCH else 1
    return {"seconds": best, "results": results}


def work(library: str, device: str, workloads: dict[str, Any]) -> None:
    torch = importlib.import_module(library)
    for name, workload in workloads.items():
        try:
            row = measure(torch, device, workload)
        except Exception as error:
            row = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        print(json.dumps({"name": name, **row}), flush=True)


def collect(libraries: list[str], rounds: int) -> list[dict[str, dict[str, Any]]]:
    """Each library's best row for each workload; an error in any round stands."""
    tables: list[dict[str, dict[str, Any]]] = [{} for _ in libraries]
    for _ in range(rounds):
        for library, table in zip(libraries, tables):
            command = [sys.executable, *sys.argv, "--worker", library]
            output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
            for row in map(json.loads, output.splitlines()):
                rows = table.get(row["name"], row), row
                table[row["name"]] = min(rows, key=lambda r: r.get("seconds", 0))
    return tables


def goal_of(workload: Any, device: str) -> float:
    native = NATIVE_16_BIT_FLAGS & set(Path("/proc/cpuinfo").read_text().split())
    if device == "cuda":
        return {"calls": 2.0, "kernels": 0.97, "gpu": workload.goal}.get(workload.group, 2.0)
    return 1.2 if workload.group == "autocast" and native else float(workload.goal)


def fault(ours: dict[str, Any], theirs: dict[str, Any], tolerance: float) -> str | None:
    if "seconds" not in ours or "seconds" not in theirs:
        return str(ours.get("error") or theirs.get("error") or "the process died")
    pairs = zip(ours["results"], theirs["results"])
    if not all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs):
        return f"results differ: {ours['results']} against {theirs['results']}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="groups or workloads (default: all)")
    parser.add_argument("--at-least", type=float, default=math.inf)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--framework", default="mytorch")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workloads", default=str(Path(__file__).with_name("workloads.py")))
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()

    workloads = {
        name: workload
        for name, workload in runpy.run_path(args.workloads)["WORKLOADS"].items()
        if (not args.only or {name, workload.group} & set(args.only))
        and (workload.group != "gpu" or args.device == "cuda")
    }
    if not workloads:
        parser.error(f"no workload matches {args.only}")
    if args.worker:
        work(args.worker, args.device, workloads)
        return 0

    peer, product = collect(["torch", args.framework], args.rounds)
    ratios, met = [], 0
    for name, workload in workloads.items():
        theirs, ours = peer.get(name, {}), product.get(name, {})
        loose = workload.group in ("autocast", "gpu") or args.device == "cuda"
        if problem := fault(ours, theirs, 3e-2 if loose else 1e-3):
            print(f"{name:18} {problem}")
            continue
        ratio = theirs["seconds"] / ours["seconds"]
        goal = min(goal_of(workload, args.device), args.at_least)
        ratios.append(ratio)
        met += ratio >= goal
        print(
            f"{name:18} torch {theirs['seconds'] * 1e6:11.2f} us   ours "
            f"{ours['seconds'] * 1e6:11.2f} us"
            f"   {ratio:6.2f}x   goal {goal:g}x{'' if ratio >= goal else '   SHORT'}"
        )
    mean = math.prod(ratios) ** (1 / len(ratios)) if ratios else 0.0
    print(
        f"{met} of {len(workloads)} goals met; geometric mean {mean:.2f}x over {len(ratios)} timed"
    )
    return 0 if met == len(workloads) else 1


if __name__ == "__main__":
    sys.exit(main())
