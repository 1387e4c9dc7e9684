"""Memory beside PyTorch: `python memory.py [peak] [flat] [--steps N]`.

`peak` trains each model for a few steps in a new process, at its benchmark size and with ten times
the batch. `flat` trains on inputs whose shapes keep changing. Memory is resident memory, so caches
count. "Added" leaves out what the process held after one step of a tiny model. The exit status is
0 when no peak is above PyTorch's, ten times the batch adds at most ten times the memory, and the
second half of the changing steps raises the peak by at most 5%.
"""

import argparse
import importlib
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import workloads
from report import duration

MODELS: dict[str, Callable[[Any, int], workloads.Step]] = {
    "mlp_mnist": lambda torch, scale: workloads.mlp(torch, "cpu", 64 * scale, [784, 256, 256, 10]),
    "gpt_char": lambda torch, scale: workloads.gpt(torch, "cpu", 12 * scale, 64, 128, 4),
    "resnet_cifar": lambda torch, scale: workloads.resnet(
        torch, "cpu", 32 * scale, 32, [32, 64, 128]
    ),
}
PEAK_STEPS = 4
READINGS = 10
FLAT_WITHIN = 1.05


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure_peak(torch: Any, model: str, scale: int) -> dict[str, float]:
    workloads.mlp(torch, "cpu", 2, [2, 2])()
    before, step, times = megabytes("VmRSS"), MODELS[model](torch, scale), []
    for _ in range(PEAK_STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return {"peak": megabytes("VmHWM"), "added": megabytes("VmHWM") - before, "time": min(times)}


def measure_flatness(torch: Any, steps: int) -> list[float]:
    """The peak so far after each tenth of the steps. Hardly any shape comes twice."""
    nn, draw = torch.nn, random.Random(0).randint
    stem = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 16, 3, 1, 1), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1)),
    )
    qkv = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 96))
    head = nn.Sequential(nn.Linear(32, 128), nn.GELU(), nn.Dropout(0.1), nn.Linear(128, 10))
    optimizer = torch.optim.AdamW(nn.ModuleList([stem, qkv, head]).parameters())
    readings = []
    for _ in range(READINGS):
        for _ in range(steps // READINGS):
            images = torch.randn(draw(1, 8), 3, draw(8, 48), draw(8, 48))
            tokens = stem(images).flatten(2).transpose(1, 2).unsqueeze(1)
            mixed = nn.functional.scaled_dot_product_attention(*qkv(tokens).chunk(3, -1))
            labels = torch.randint(10, (len(images),))
            optimizer.zero_grad()
            nn.functional.cross_entropy(head(mixed).mean((1, 2)), labels).backward()
            optimizer.step()
        readings.append(megabytes("VmHWM"))
    return readings


def in_new_process(library: str, function: Callable[..., Any], *arguments: Any) -> Any:
    job = json.dumps([library, function.__name__, *arguments])
    return json.loads(subprocess.check_output([sys.executable, __file__, "--worker", job]))


def compare_peaks() -> bool:
    print("| Model | Batch | PyTorch's peak (added) | mytorch's | PyTorch's step | mytorch's |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    good = True
    for model in MODELS:
        added = []
        for scale in (1, 10):
            both = [in_new_process(n, measure_peak, model, scale) for n in ("torch", "mytorch")]
            cells = [f"{row['peak']:.0f} MB ({row['added']:.0f})" for row in both]
            cells += [duration(row["time"]) for row in both]
            print(f"| `{model}` | {scale}x | {' | '.join(cells)} |", flush=True)
            good &= both[1]["peak"] <= both[0]["peak"]
            added.append(both[1]["added"])
        good &= added[1] <= 10 * added[0]
    return good


def check_flatness(steps: int) -> bool:
    readings = in_new_process("mytorch", measure_flatness, steps)
    print(f"\nPeak after each tenth of {steps} steps with changing shapes, in MB:")
    print(*(f"{reading:.1f}" for reading in readings))
    return bool(readings[-1] <= FLAT_WITHIN * readings[READINGS // 2 - 1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="peak or flat (default: both)")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--worker", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        library, function, *arguments = args.worker
        print(json.dumps(globals()[function](importlib.import_module(library), *arguments)))
        return 0
    parts = {"peak": compare_peaks, "flat": lambda: check_flatness(args.steps)}
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no part is named {', '.join(sorted(unknown))}")
    outcomes = [parts[name]() for name in args.parts or parts]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
