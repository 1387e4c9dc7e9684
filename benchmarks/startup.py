"""Times a new process up to its first optimizer step, and its peak memory, beside PyTorch."""

import subprocess
import sys
import time

RUNS = 5
PROGRAM = """
import {library} as torch
model = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4))
optimizer = torch.optim.AdamW(model.parameters())
torch.nn.functional.cross_entropy(model(torch.randn(32, 16)), torch.randint(4, (32,))).backward()
optimizer.step()
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1], flush=True)
"""


def measure(library: str) -> tuple[float, float]:
    """Seconds until the step is done, and megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-c", PROGRAM.format(library=library)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        kilobytes = int(process.stdout.readline())
        return time.perf_counter() - start, kilobytes / 1024


def main() -> None:
    theirs, ours = (min(measure(name) for _ in range(RUNS)) for name in ("torch", "mytorch"))
    for what, unit, a, b in zip(("time", "memory"), ("s", "MB"), theirs, ours):
        print(f"{what:7} torch {a:8.3f} {unit:2}   ours {b:8.3f} {unit:2}   {a / b:6.1f}x")


if __name__ == "__main__":
    main()
