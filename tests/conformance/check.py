"""What runs inside the child process of one entry: choosing samples and judging them."""

from __future__ import annotations

import argparse
import importlib
import random
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from bridge import Side, Unconvertible, Wrong, describe_call, name_of, tensors_in
from compare import Tolerance, differences, without_values

T = TypeVar("T")
Observe = Callable[[Side], dict[str, Any]]


@dataclass
class Result:
    name: str
    status: str = "pass"  # pass, wrong, missing, error or CRASH
    detail: str = ""
    compared: int = 0
    skipped: int = 0  # samples that PyTorch itself rejects
    random: int = 0  # samples that draw random numbers
    same_seed: int = 0  # of those, how many gave PyTorch's values for the same seed
    seconds: float = 0.0


class Check:
    """Runs samples on both sides. The first failure is raised and ends the entry."""

    def __init__(
        self, name: str, options: argparse.Namespace, publish: Callable[[str], None]
    ) -> None:
        self.result, self.options, self._publish = Result(name), options, publish
        self._sample = self._doing = ""
        self.reference = Side(torch)
        self.reference.seed()
        self._unused_generator = torch.get_rng_state()

    def run(self, body: Callable[[Check], None]) -> Result:
        result = self.result
        try:
            self.doing(f"import {self.options.framework}")
            self.subject = Side(
                importlib.import_module(self.options.framework), self.options.device
            )
            body(self)
            if not result.compared:
                result.status, result.detail = "error", "no sample could be compared"
        except Exception as error:
            if self.options.sample is not None:
                traceback.print_exc()
            absent = isinstance(error, ImportError) or (
                isinstance(error, AttributeError) and error.obj is not None
            )
            result.status = (
                "wrong" if isinstance(error, Wrong) else "missing" if absent else "error"
            )
            reason = str(error) if isinstance(error, Wrong) else f"{type(error).__name__}: {error}"
            result.detail = f"{self._doing}: {' '.join(reason.split())[:300]}"
        return result

    def doing(self, text: str) -> None:
        self._doing = text
        self._publish(text)

    def samples(
        self, dtype: torch.dtype, generate: Callable[[], Iterable[T]], cap: int | None = None
    ) -> Iterator[T]:
        """One sample from each of `cap` equal stretches of the list, the same ones every time."""
        self.doing(f"PyTorch making {name_of(dtype)} samples")
        seed = zlib.crc32(f"{self.result.name} {dtype} {self.options.seed}".encode())
        for set_seed in (torch.default_generator.manual_seed, random.seed, np.random.seed):
            set_seed(seed)
        samples = list(generate())
        total, picker = len(samples), random.Random(seed)
        count = min((self.options.max_samples if cap is None else cap) or total, total)
        chosen = [
            picker.randrange(i * total // count, (i + 1) * total // count) for i in range(count)
        ]
        if self.options.sample is not None:
            chosen = [self.options.sample] if 0 <= self.options.sample < total else []
        for index in chosen:
            self._sample = f"--dtypes {name_of(dtype)} --sample {index}"
            yield samples[index]

    def label(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> str:
        if self.options.sample is not None:
            print(f"{name}\n  args = {args}\n  kwargs = {kwargs}", flush=True)
        return f"[{self._sample}] {describe_call(name, args, kwargs)}"

    def compare(
        self, label: str, observe: Observe, tol: Tolerance, seed_free: bool = False
    ) -> bool:
        """Compares what `observe` sees on each side; False if PyTorch rejects the sample.

        `observe` calls `side.seed()` just before the call of interest. If PyTorch draws random
        numbers after that, values only count for the same-seed column, unless `seed_free` says
        that the observation does not depend on them.
        """
        self.doing(f"PyTorch itself, {label}")
        try:
            expected = observe(self.reference)
        except (Unconvertible, Wrong):
            raise
        except Exception:
            if self.options.sample is not None:
                traceback.print_exc()
            self.result.skipped += 1
            return False
        is_random = not seed_free and not torch.equal(torch.get_rng_state(), self._unused_generator)
        self.doing(label)
        got = observe(self.subject)
        problem = next(differences(got, expected, tol), None)
        if is_random:
            self.result.random += 1
            self.result.same_seed += problem is None
            problem = next(differences(got, without_values(expected), tol), None)
        elif problem:
            problem = next(differences(got, expected, tol, _in_double_precision(observe)), None)
        if problem:
            raise Wrong(problem)
        self.result.compared += 1
        return True


def _in_double_precision(observe: Observe) -> dict[str, Any] | None:
    torch.set_default_dtype(torch.float64)
    try:
        return observe(Side(torch, wide=True))
    except Exception:
        return None
    finally:
        torch.set_default_dtype(torch.float32)


def gradients(
    side: Side, output: Any, inputs: dict[str, Any], invariants: Callable[[Any], Any] | None = None
) -> Any:
    """The gradient of each input for a seeded cotangent of `output`, or of its `invariants`.

    The cotangent of invariants is pulled back to `output` by PyTorch, from the side's own
    values, so the side needs nothing but `autograd.grad`. No gradient counts as zeros.
    """
    outputs, copy = list(tensors_in(output, side.lib.Tensor)), side.get(output)
    pairs = [
        (own, read.requires_grad_())
        for own, read in zip(outputs, tensors_in(copy))
        if own.requires_grad
    ]
    found: Sequence[Any] = [None] * len(inputs)
    if pairs and inputs:
        generator = torch.Generator().manual_seed(0)
        targets = [
            t for t in tensors_in(invariants(copy) if invariants else copy) if t.requires_grad
        ]
        noise = [torch.randn(t.shape, dtype=torch.complex128, generator=generator) for t in targets]
        noise = [
            (n if t.is_complex() else n.real).to(t.dtype).contiguous()
            for n, t in zip(noise, targets)
        ]
        cotangents = torch.autograd.grad(
            targets, [read for _, read in pairs], noise, materialize_grads=True
        )
        cotangents = [c.detach().resolve_conj().contiguous() for c in cotangents]
        owns = [own for own, _ in pairs]
        found = side.lib.autograd.grad(
            owns, list(inputs.values()), side.put(cotangents), allow_unused=True
        )
    return {
        name: torch.zeros_like(side.get(value)) if grad is None else side.get(grad)
        for (name, value), grad in zip(inputs.items(), found, strict=True)
    }


def differentiable(side: Side, arguments: Any) -> dict[str, Any]:
    tensors = tensors_in(arguments, side.lib.Tensor)
    return {f"tensor{i}": tensor for i, tensor in enumerate(tensors) if tensor.requires_grad}


def require_device(side: Side, output: Any, arguments: Any) -> None:
    """Tensors on the GPU must give results on the GPU."""
    if side.device != "cpu" and next(tensors_in(arguments, side.lib.Tensor), None) is not None:
        for tensor in tensors_in(output, side.lib.Tensor):
            if tensor.device.type != side.device:
                raise Wrong(f"output is on {tensor.device}")
