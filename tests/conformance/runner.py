"""Command line, one forked child per entry, and the report."""

from __future__ import annotations

import argparse
import dataclasses
import faulthandler
import fnmatch
import gc
import importlib
import json
import multiprocessing
import os
import signal
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
from bridge import DTYPES
from check import Check, Result

DEFAULT_DTYPES = ("float32", "float64", "bfloat16", "int64", "bool", "complex64")


class Entry(NamedTuple):
    name: str
    body: Callable[[Check], None]


class Mode(NamedTuple):
    entries: Callable[[argparse.Namespace], Iterable[Entry]]
    dtypes: Sequence[str] = DEFAULT_DTYPES
    max_samples: int = 20
    seed: int = 0


def database(module: str) -> Any:
    """Imports a sample database without starting CUDA, which would not survive a fork."""
    with mock.patch("torch.cuda.is_available", return_value=False):
        try:
            return importlib.import_module(f"torch.testing._internal.{module}")
        except ModuleNotFoundError as error:
            raise SystemExit(
                f"PyTorch's sample databases need the package {error.name!r}"
            ) from error


class Child:
    def __init__(self, entry: Entry, options: argparse.Namespace) -> None:
        context = multiprocessing.get_context("fork")
        self.entry, self.options, self.started = entry, options, time.monotonic()
        self.doing = context.RawArray("c", 1024)  # shared, so that a crash can name its sample
        self.pipe, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=self._work, args=(sender,), daemon=True)
        self.process.start()
        sender.close()

    def _work(self, sender: Connection) -> None:
        def publish(text: str) -> None:
            self.doing.value = text.encode()[:1000]

        if self.options.sample is not None:
            faulthandler.enable()
        sender.send(Check(self.entry.name, self.options, publish).run(self.entry.body))

    def poll(self) -> Result | None:
        """The result, once there is one or the time is up."""
        result, cause = None, f"no answer in {self.options.timeout:g} s"
        if self.pipe.poll():
            try:
                result = self.pipe.recv()
            except EOFError:
                self.process.join(5)
                code = self.process.exitcode or 0
                cause = signal.Signals(-code).name if code < 0 else f"exit({code})"
        elif time.monotonic() - self.started < self.options.timeout:
            return None
        self.process.kill()
        self.process.join()
        self.pipe.close()
        result = result or Result(
            self.entry.name, "CRASH", f"{self.doing.value.decode(errors='replace')}: {cause}"
        )
        result.seconds = round(time.monotonic() - self.started, 2)
        return result


def run_entries(entries: Sequence[Entry], options: argparse.Namespace) -> Iterator[Result]:
    if options.jobs == 0:
        yield from (Check(name, options, lambda text: None).run(body) for name, body in entries)
        return
    gc.freeze()  # or each child's collector would copy the whole heap
    waiting, running = deque(entries), list[Child]()
    while waiting or running:
        while waiting and len(running) < options.jobs:
            running.append(Child(waiting.popleft(), options))
        wait([child.pipe for child in running], timeout=0.5)
        for child in running[:]:
            if result := child.poll():
                running.remove(child)
                yield result


def parse(modes: dict[str, Mode], description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("mode", choices=modes)
    add(
        "-k",
        dest="patterns",
        action="append",
        metavar="PATTERN",
        help="entry name or glob; may be repeated",
    )
    add("--dtypes", nargs="+", choices=DTYPES, metavar="DTYPE")
    add(
        "--device",
        choices=("cpu", "cuda"),
        default="cpu",
        help="of the framework; PyTorch stays on the CPU",
    )
    add("--framework", default="mytorch")
    add("--json", type=Path, metavar="FILE", help="also write every row here")
    add(
        "--at-least",
        type=float,
        default=100.0,
        metavar="PERCENT",
        help="needed for exit status 0 (default 100)",
    )
    add(
        "--jobs",
        type=int,
        default=min(os.cpu_count() or 1, 8),
        help="0 runs without forking, for a debugger",
    )
    add("--max-samples", type=int, metavar="N", help="per entry and dtype; 0 for all")
    add(
        "--sample",
        type=int,
        metavar="INDEX",
        help="run this sample only; print its values and any traceback",
    )
    add("--seed", type=int, help="draws other samples and values")
    add("--timeout", type=float, default=120.0, metavar="SECONDS", help="per entry")
    add("-v", "--verbose", action="store_true", help="list passing entries too")
    options = parser.parse_args()
    if options.jobs < 0 or (options.max_samples or 0) < 0:
        parser.error("--jobs and --max-samples cannot be negative")
    for setting in ("dtypes", "max_samples", "seed"):
        if getattr(options, setting) is None:
            setattr(options, setting, getattr(modes[options.mode], setting))
    options.dtypes = [DTYPES[name] for name in options.dtypes]
    return options


def main(modes: dict[str, Mode], description: str | None) -> int:
    options = parse(modes, description)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    entries = [
        entry
        for entry in modes[options.mode].entries(options)
        if any(fnmatch.fnmatchcase(entry.name, pattern) for pattern in options.patterns or ["*"])
    ]
    if not entries:
        raise SystemExit("no entry matches these patterns and dtypes")

    results = []
    print(f"{'status':8}{'entry':48}{'samples':>8}{'same seed':>11}  first failure", flush=True)
    for row in run_entries(entries, options):
        results.append(row)
        if row.status != "pass" or row.random or options.verbose:
            seed = f"{row.same_seed}/{row.random}" if row.random else "-"
            print(
                f"{row.status:8}{row.name:48}{row.compared:8}{seed:>11}  {row.detail}".rstrip(),
                flush=True,
            )

    count = Counter(row.status for row in results)
    percent = 100 * count["pass"] / len(results)
    if options.json:
        rows = [dataclasses.asdict(row) for row in sorted(results, key=lambda row: row.name)]
        report = {
            "mode": options.mode,
            "torch": torch.__version__,
            "percent": percent,
            "entries": rows,
        }
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    drawing = [row.same_seed == row.random for row in results if row.random]
    print(
        f"{sum(row.compared for row in results)} samples agree, "
        f"{sum(row.skipped for row in results)} rejected by"
        f" PyTorch {torch.__version__}; {sum(drawing)} of {len(drawing)} random entries match "
        "for the same seed;"
        f" {count['error']} of the wrong entries raised an error"
    )
    print(
        f"{options.mode}: {count['pass']} of {len(results)} entries pass ({percent:.1f}%),"
        f" {count['missing']} missing, {count['wrong'] + count['error']} wrong, "
        f"{count['CRASH']} crashed"
    )
    return 0 if percent >= options.at_least and not count["CRASH"] else 1
