"""Modules: PyTorch's module_db."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from bridge import Side, describe_call, tensors_in
from check import Check, differentiable, gradients, require_device
from compare import Tolerance, database_overrides
from runner import Entry, database


def construct(info: Any, sample: Any, dtype: torch.dtype, side: Side) -> Any:
    cls = side.resolve(info.name)
    args, kwargs = side.put((sample.constructor_input.args, sample.constructor_input.kwargs))
    module = cls(*args, **kwargs).to(side.put(dtype))
    return module if side.device == "cpu" else module.to(side.device)


def check_sample(check: Check, info: Any, sample: Any, dtype: torch.dtype, training: bool) -> None:
    call = (sample.forward_input.args, sample.forward_input.kwargs)
    weights: dict[str, torch.Tensor] = {}

    def build(side: Side) -> Any:
        module = construct(info, sample, dtype, side)
        if info.is_lazy:
            args, kwargs = side.put(call)
            module(*args, **kwargs)
        return module

    def observe_new(side: Side) -> dict[str, Any]:
        side.seed()
        module = build(side)
        state = side.get(dict(module.state_dict()))
        if side is check.reference:  # noise, or initial ones and zeros would hide mistakes
            noise = partial(torch.rand, generator=torch.Generator().manual_seed(0))
            for key, value in state.items():
                weights[key] = value + (noise(value.shape) / 4).to(value.dtype)
        return {
            "parameters": [name for name, _ in module.named_parameters()],
            "new state_dict": state,
        }

    def observe_call(side: Side) -> dict[str, Any]:
        module = build(side)
        module.load_state_dict(side.put(weights))
        module.train(training)
        args, kwargs = arguments = side.put(call)
        inputs = differentiable(side, arguments) | dict(module.named_parameters())
        side.seed()
        output = module(*args, **kwargs)
        require_device(side, output, arguments)
        return {
            "output": side.get(output),
            "state_dict afterwards": side.get(dict(module.state_dict())),
            "requires_grad": [t.requires_grad for t in tensors_in(output, side.lib.Tensor)],
            "gradient": gradients(
                side, output, {name: t for name, t in inputs.items() if t.requires_grad}
            ),
        }

    made = describe_call(info.name, sample.constructor_input.args, sample.constructor_input.kwargs)
    label = check.label(f"{made}.{'train' if training else 'eval'}()", *call)
    tol = Tolerance(overrides=database_overrides(info, check.options.device))
    if check.compare(label, observe_new, tol):
        check.compare(label, observe_call, tol)


def samples(info: Any, dtype: torch.dtype) -> Iterator[tuple[Any, bool]]:
    for training in (True, False):
        for sample in info.module_inputs_func(
            info, device="cpu", dtype=dtype, requires_grad=True, training=training
        ):
            yield sample, training


def check_module(info: Any, dtypes: list[torch.dtype], check: Check) -> None:
    for dtype in dtypes:
        for sample, training in check.samples(
            dtype, partial(samples, info, dtype), 2 * check.options.max_samples
        ):
            check_sample(check, info, sample, dtype, training)


def entries(options: argparse.Namespace) -> Iterator[Entry]:
    for info in database("common_modules").module_db:
        if dtypes := [dtype for dtype in options.dtypes if dtype in info.dtypes]:
            yield Entry(info.name, partial(check_module, info, dtypes))
