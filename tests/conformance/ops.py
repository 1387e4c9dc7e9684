"""Operators: PyTorch's op_db."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import torch
from bridge import Side, tensors_in
from check import Check, differentiable, gradients, require_device
from compare import Tolerance, database_overrides, without_values
from invariants import INVARIANTS
from runner import Entry, database

LEFT_OUT = (
    "_[!_]*", "torch._*",  # private; dunder operators stay in
    "torch.ops.*", "slice", "native_dropout_backward",
    "max_pool2d_with_indices_backward",  # torch.ops only
    "sparse.*", "to_sparse",  # sparse only
    "jiterator_*",  # CUDA source compiled at run time
    "masked.*",  # prototype
    "bmm.triton_optimized", "nn.functional.batch_norm.without_cudnn",  # repeats, for CUDA
)  # fmt: skip
GRADIENT_DTYPES = (torch.float64, torch.complex128)
MAX_ELEMENTS = 300_000  # samples with a larger tensor are dropped, for time


def selected(options: argparse.Namespace) -> Iterator[tuple[Any, list[torch.dtype]]]:
    """Each op_db entry, with those of the requested dtypes that PyTorch supports for it."""
    for op in database("common_methods_invocations").op_db:
        supported = set(op.supported_dtypes("cpu"))
        supported &= set(op.supported_dtypes(options.device)) or supported
        dtypes = [dtype for dtype in options.dtypes if dtype in supported]
        if dtypes and not any(fnmatchcase(op.full_name, pattern) for pattern in LEFT_OUT):
            yield op, dtypes


def function(op: Any, side: Side) -> Callable[..., Any]:
    if op.name == "rand_like":  # the database's lambda calls randn_like
        return side.resolve(op.name)
    if op.op.__name__ == "<lambda>" or op.op is getattr(torch.Tensor, op.name, None):
        return side.function(op.op)
    return side.resolve(op.name)


def is_elementwise(op: Any) -> bool:
    return type(op).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo")


def affordable(samples: Iterable[Any]) -> Iterator[Any]:
    return (
        s for s in samples if all(t.numel() <= MAX_ELEMENTS for t in tensors_in((s.input, s.args)))
    )


def samples_of(op: Any, dtype: torch.dtype, backward: bool = True) -> Iterator[Any]:
    backward &= op.name != "as_strided_scatter"  # PyTorch's gradient fails its own gradcheck
    backward &= (
        dtype in GRADIENT_DTYPES
        and op.supports_autograd
        and dtype in op.supported_backward_dtypes("cpu")
    )
    return affordable(op.sample_inputs("cpu", dtype, backward, set_seed=False))


def check_sample(
    check: Check,
    op: Any,
    sample: Any,
    form: str = "",
    find: Callable[[Side], Callable[..., Any]] | None = None,
    inspect: Callable[[Side, Any, Any, Any], Any] | None = None,
) -> bool:
    """Compares output, arguments after the call, and gradients if the sample requires them.

    `find` replaces the entry's function; `inspect(side, output, args, kwargs)` observes more.
    """
    call = ((sample.input, *sample.args), sample.kwargs)
    unique = op.name not in INVARIANTS
    backward = any(tensor.requires_grad for tensor in tensors_in(call))

    def invariants(output: Any) -> dict[str, Any]:
        return INVARIANTS[op.name](list(tensors_in(output)), sample)

    def observe(side: Side) -> dict[str, Any]:
        fn = find(side) if find else function(op, side)
        args, kwargs = arguments = side.put(call)
        inputs = differentiable(side, arguments) if backward else {}
        side.seed()
        output = fn(*args, **kwargs)
        require_device(side, output, arguments)
        seen = {"output": side.get(output)}
        if unique:
            seen["tensor arguments afterwards"] = side.get(
                list(tensors_in(arguments, side.lib.Tensor))
            )
        else:
            values, seen["output"] = seen["output"], without_values(seen["output"])
            try:
                seen["invariants"] = invariants(values)
            except (RuntimeError, IndexError, ValueError) as error:
                if side is check.reference:
                    raise
                return seen | {"invariants": f"malformed output ({error})"}
        if inspect:
            seen["form"] = inspect(side, output, args, kwargs)
        if inputs and seen.get("invariants", True):
            seen["requires_grad"] = [t.requires_grad for t in tensors_in(output, side.lib.Tensor)]
            seen["gradient"] = gradients(side, output, inputs, None if unique else invariants)
        return seen

    exact = op.name == "nextafter" and not backward  # a broadcast gradient is a rounded sum
    tol = Tolerance(is_elementwise(op), exact, database_overrides(op, check.options.device))
    seed_free = (
        not unique and sample.kwargs.get("M") is None
    )  # svd_lowrank is only approximate with M
    return check.compare(check.label(form or op.name, *call), observe, tol, seed_free)


def check_op(op: Any, dtypes: list[torch.dtype], check: Check) -> None:
    for dtype in dtypes:
        for sample in check.samples(dtype, partial(samples_of, op, dtype)):
            check_sample(check, op, sample)


def entries(options: argparse.Namespace) -> list[Entry]:
    return [Entry(op.full_name, partial(check_op, op, dtypes)) for op, dtypes in selected(options)]
