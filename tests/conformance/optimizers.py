"""Optimizers: the configurations in PyTorch's optim_db, on a quadratic loss."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from bridge import Side
from check import Check
from compare import Tolerance
from runner import Entry, database

LEFT_OUT = ("SparseAdam",)  # sparse only
STEPS = 5


def check_config(check: Check, info: Any, config: Any, dtype: torch.dtype) -> None:
    is_muon = info.name == "Muon"  # takes matrices only, and computes in bfloat16
    shapes = [(4, 3), (2, 5)] + ([] if is_muon else [(6,), (2, 3, 2)])
    draw = partial(
        torch.randn, dtype=dtype, generator=torch.Generator().manual_seed(check.options.seed)
    )
    starts, targets = ([draw(shape) for shape in shapes] for _ in range(2))
    curvatures = [0.5 + draw(shape).abs() for shape in shapes]

    # Once the target moves, a line search starts with a move below the resolution of the loss, and
    # rounding decides whether it goes on: PyTorch then departs from itself on a change of one ulp.
    steps = 1 if config.kwargs.get("line_search_fn") else STEPS

    def observe(side: Side) -> dict[str, Any]:
        cls = side.resolve(f"optim.{info.name}")
        params = side.put([torch.nn.Parameter(start) for start in starts])
        optimizer = cls(params, **side.put(config.kwargs))

        def closure(step: int) -> Any:
            """Loss and gradients are worked out here, so that only the optimizer is tested."""
            losses = []
            for param, target, curvature in zip(params, targets, curvatures):
                offset = side.get(param) - target.roll(step)  # a moving target, as with minibatches
                param.grad = side.put(curvature * offset)
                losses.append((curvature * offset.abs() ** 2).sum() / 2)
            return side.put(sum(losses))

        seen: dict[str, Any] = {}
        side.seed()
        for step in range(1, steps + 1):
            if info.step_requires_closure:
                optimizer.step(partial(closure, step))
            else:
                closure(step)
                optimizer.step()
            seen[f"change after step {step}"] = [
                side.get(p) - start for p, start in zip(params, starts)
            ]
        state = optimizer.state_dict()
        seen["state_dict keys"] = {
            "top": sorted(state),
            "state": {index: " ".join(sorted(item)) for index, item in state["state"].items()},
            "param_groups": [" ".join(sorted(group)) for group in state["param_groups"]],
        }
        return seen

    tol = Tolerance(overrides={dtype: (0.1, 0.0)} if is_muon else {})
    check.compare(check.label(info.name, (), config.kwargs), observe, tol)


def check_optimizer(info: Any, dtypes: list[torch.dtype], check: Check) -> None:
    for dtype in dtypes:
        for config in check.samples(
            dtype, partial(info.optim_inputs_func, device="cpu", dtype=dtype)
        ):
            check_config(check, info, config, dtype)


def entries(options: argparse.Namespace) -> Iterator[Entry]:
    for info in database("common_optimizers").optim_db:
        supported = [torch.float32, torch.float64] + [
            torch.complex64,
            torch.complex128,
        ] * info.supports_complex
        dtypes = [dtype for dtype in options.dtypes if dtype in supported]
        if dtypes and info.name not in LEFT_OUT:
            yield Entry(f"optim.{info.name}", partial(check_optimizer, info, dtypes))
