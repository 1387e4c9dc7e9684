"""Times work on local ranks, in mytorch and in PyTorch with Gloo, and prints the ratios.

python benchmarks/distributed.py [--ranks 2] [--rounds 2] [NAME ...]
"""

import argparse
import functools
import importlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SECONDS_PER_WORKLOAD = 0.4
BATCHES = 8


def all_reduce(torch: Any, nbytes: int) -> Callable[[], Any]:
    data = torch.zeros(nbytes // 4)

    def step() -> Any:
        data[-1:].fill_(torch.distributed.get_rank() + 1)
        torch.distributed.all_reduce(data)
        return data

    return step


def transformer(nn: Any) -> Any:
    layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
    return nn.Sequential(nn.Embedding(2048, 256), encoder, nn.Linear(256, 2048))


def ddp_step(torch: Any) -> Callable[[], Any]:
    """A language model of 4.2 million parameters, with AdamW and 256 tokens on each rank."""
    model = torch.nn.parallel.DistributedDataParallel(transformer(torch.nn))
    optimizer = torch.optim.AdamW(model.parameters())
    torch.manual_seed(torch.distributed.get_rank())
    tokens, targets = torch.randint(2048, (2, 4, 64))

    def step() -> Any:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(tokens).flatten(0, 1), targets.flatten())
        loss.backward()
        optimizer.step()
        return loss

    return step


# Each builds a step, whose result is a tensor that the libraries must agree on.
WORKLOADS: dict[str, Callable[[Any], Callable[[], Any]]] = {
    "all_reduce_4B": functools.partial(all_reduce, nbytes=4),
    "all_reduce_64KB": functools.partial(all_reduce, nbytes=1 << 16),
    "all_reduce_1MB": functools.partial(all_reduce, nbytes=1 << 20),
    "all_reduce_16MB": functools.partial(all_reduce, nbytes=1 << 24),
    "ddp_step": ddp_step,
}


def batch_seconds(torch: Any, step: Callable[[], Any], count: int) -> float:
    """The time of a step on the slowest rank, which every rank is told."""
    torch.distributed.barrier()
    start = time.perf_counter()
    for _ in range(count):
        step()
    elapsed = torch.tensor((time.perf_counter() - start) / count, dtype=torch.float64)
    torch.distributed.all_reduce(elapsed, torch.distributed.ReduceOp.MAX)
    return float(elapsed)


def work(library: str, url: str, rank: int, ranks: int, names: list[str]) -> None:
    torch = importlib.import_module(library)
    importlib.import_module(f"{library}.distributed")
    torch.distributed.init_process_group("gloo", url, rank=rank, world_size=ranks)
    measured = {}
    for name in names:
        torch.manual_seed(0)
        step = WORKLOADS[name](torch)
        result = [step().detach().double().abs().sum().item() for _ in range(3)][-1]
        count = math.ceil(SECONDS_PER_WORKLOAD / BATCHES / batch_seconds(torch, step, 3))
        times = [batch_seconds(torch, step, count) for _ in range(BATCHES)]
        measured[name] = statistics.median(times), result
    torch.distributed.destroy_process_group()
    print(json.dumps(measured))


def measure(library: str, ranks: int, names: list[str]) -> Any:
    threads = max(len(os.sched_getaffinity(0)) // ranks, 1)
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "GLOO_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory() as folder:
        url = Path(folder, "meeting").as_uri()
        command = [sys.executable, __file__, *names, f"--ranks={ranks}", "--worker", library, url]
        workers = [
            subprocess.Popen([*command, str(rank)], env=environment, stdout=subprocess.PIPE)
            for rank in range(ranks)
        ]
        try:
            outputs = [worker.communicate(timeout=300)[0] for worker in workers]
        finally:
            for worker in workers:
                worker.kill()
    if any(worker.returncode for worker in workers):
        sys.exit(f"{library} failed")
    return json.loads(outputs[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"beginnings of: {', '.join(WORKLOADS)}")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--worker", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    names = [name for name in WORKLOADS if name.startswith(tuple(options.names) or "")]
    if options.worker:
        library, url, rank = options.worker
        return work(library, url, int(rank), options.ranks, names)
    rounds = [
        [measure(library, options.ranks, names) for library in ("torch", "mytorch")]
        for _ in range(options.rounds)
    ]
    print("| Work | PyTorch with Gloo | mytorch | Ratio |\n| --- | --- | --- | --- |")
    for name in names:
        (theirs, expected), (ours, result) = (min(row[i][name] for row in rounds) for i in (0, 1))
        if not math.isclose(result, expected, rel_tol=1e-3):
            sys.exit(f"{name} gave {result}, and in PyTorch {expected}")
        print(f"| {name} | {theirs * 1e6:,.0f} us | {ours * 1e6:,.0f} us | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
