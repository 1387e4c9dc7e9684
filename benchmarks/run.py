"""Time mytorch beside PyTorch eager: `python run.py [GROUP or WORKLOAD ...] [--at-least RATIO]`.

Each library runs in processes of its own, in turn, with its default threads and settings.
A ratio is PyTorch's best step time over mytorch's. The exit status is 0 when every result
agrees and every ratio reaches its goal (or RATIO, where that is given and lower).
"""

import argparse
import importlib
import math
import os
import runpy
import sys
from pathlib import Path
from typing import Any

import chart
from limits import Cost, limits_of
from report import Result, markdown_lines, text_lines
from timing import Measurement, busy_processes, collect, work
from workloads import FLOAT32_TWINS, WORKLOADS

MORE_WORKLOADS = ["inference", "models", "data"]  # modules that add to WORKLOADS
HEADLINE_GROUPS = ["training", "autocast", "twins", "calls", "kernels"]
GROUPS_WITH_LIMITS = {"training", "autocast", "twins", "kernels"}
NATIVE_16_BIT_FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("only", nargs="*", help="groups, workloads or 'headline' (default: all)")
    option("--at-least", type=float, default=math.inf, metavar="RATIO")
    option("--device", default="cpu", choices=["cpu", "cuda"])
    option("--framework", default="mytorch")
    option("--rounds", type=int, default=3)
    option("--threads", type=int, help="for both libraries; the goal is then to be level")
    option(
        "--beside",
        type=int,
        default=0,
        metavar="N",
        help="run N busy processes too, and take mean times; the goal is then to be level",
    )
    option("--markdown", action="store_true", help="print the results as a Markdown table")
    option("--chart", type=Path, metavar="FILE", help="write an SVG chart of the ratios")
    option("--workloads", metavar="FILE", help="take WORKLOADS from this file")
    option("--worker", help=argparse.SUPPRESS)
    return parser


def choose_workloads(args: argparse.Namespace) -> dict[str, Any]:
    """Those asked for, with the headline groups first."""
    for module in MORE_WORKLOADS:
        importlib.import_module(module)
    known = runpy.run_path(args.workloads)["WORKLOADS"] if args.workloads else WORKLOADS
    groups = dict.fromkeys([*HEADLINE_GROUPS, *(workload.group for workload in known.values())])
    if unknown := set(args.only) - {"headline", *groups, *known}:
        raise ValueError(f"no group or workload is named {', '.join(sorted(unknown))}")
    wanted = {*args.only, *(HEADLINE_GROUPS if "headline" in args.only else ())}
    return {
        name: workload
        for group in groups
        for name, workload in known.items()
        if workload.group == group
        and (not wanted or {name, group} & wanted)
        and (group != "gpu" or args.device == "cuda")
    }


def goal_of(workload: Any, args: argparse.Namespace) -> float:
    native = NATIVE_16_BIT_FLAGS & set(Path("/proc/cpuinfo").read_text().split())
    if args.device == "cuda":
        goal = {"calls": 2.0, "kernels": 0.97, "gpu": workload.goal}.get(workload.group, 2.0)
    else:
        goal = 1.2 if workload.group == "autocast" and native else workload.goal
    return float(min(goal, args.at_least, 1 if args.threads or args.beside else math.inf))


def fault(ours: Measurement, theirs: Measurement, tolerance: float) -> str | None:
    if "seconds" not in ours or "seconds" not in theirs:
        return str(ours.get("error") or theirs.get("error") or "the process died")
    pairs = zip(ours["results"], theirs["results"])
    if not all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs):
        return f"results differ: {ours['results']} against {theirs['results']}"
    return None


def compare(workloads: dict[str, Any], args: argparse.Namespace) -> list[Result]:
    """The results that count. Prints what is wrong with the others, and the machine's peaks."""
    with busy_processes(args.beside):
        peer, product = collect(["torch", args.framework], args.rounds)
    costs = {name: Cost(*row["cost"]) for name, row in peer.items() if row.get("cost")}
    limits, peaks = limits_of(costs) if costs else ({}, "")
    if peaks:
        print(peaks, end="\n\n")
    results = []
    for name, workload in workloads.items():
        theirs, ours = peer.get(name, {}), product.get(name, {})
        loose = workload.group in ("autocast", "gpu") or "float16" in name or args.device == "cuda"
        if problem := fault(ours, theirs, 3e-2 if loose else 1e-3):
            print(f"{name}: {problem}")
        else:
            times, goal = (theirs["seconds"], ours["seconds"]), goal_of(workload, args)
            results.append(Result(name, workload.group, *times, goal, limits.get(name)))
    return results


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    try:
        workloads = choose_workloads(args)
    except ValueError as error:
        parser.error(str(error))
    if not workloads:
        parser.error(f"no workload matches {args.only} on {args.device}")
    if args.worker:
        counts = args.worker == "torch" and args.device == "cpu" and not args.beside
        counted = {n for n, w in workloads.items() if counts and w.group in GROUPS_WITH_LIMITS}
        work(args.worker, args.device, workloads, args.beside > 0, counted)
        return 0

    if args.threads:
        os.environ["OMP_NUM_THREADS"] = str(args.threads)
    results = compare(workloads, args)
    print(*(markdown_lines if args.markdown else text_lines)(results), sep="\n")
    ours = {result.name: result.ours for result in results}
    twins = [(a, b) for a, b in FLOAT32_TWINS.items() if a in ours and b in ours]
    if costs := ", ".join(f"{a} {ours[a] / ours[b]:.2f}" for a, b in twins):
        print(f"\nTime under autocast over our own float32 step: {costs}")
    if args.chart and (bars := [result for result in results if result.group != "twins"]):
        args.chart.write_text(chart.draw(bars, "Times faster than PyTorch eager"))
    met = sum(result.ratio >= result.goal for result in results)
    mean = math.prod(result.ratio ** (1 / len(results)) for result in results) if results else 0
    print(f"\n{met} of {len(workloads)} goals met; geometric mean {mean:.2f}x over {len(results)}")
    return 0 if met == len(workloads) else 1


if __name__ == "__main__":
    sys.exit(main())
