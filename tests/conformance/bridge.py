"""Carries arguments into a framework and results out of it, by way of NumPy only."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch

DTYPES = {
    str(d).removeprefix("torch."): d for d in vars(torch).values() if isinstance(d, torch.dtype)
}
# NumPy lacks these dtypes, so their values travel in a wider one, which is exact.
CARRIER = {torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
PLAIN = (type(None), type(...), bool, int, float, complex, str, range, np.generic, np.ndarray)


class Wrong(Exception):
    """The framework answered, but not as PyTorch does."""


class Unconvertible(Exception):
    """A sample holds something this file does not know: a gap in the harness, never a skip."""


def name_of(constant: object) -> str:
    return str(constant).removeprefix("torch.")


def tensors_in(tree: Any, kind: type = torch.Tensor) -> Iterator[Any]:
    if isinstance(tree, kind):
        yield tree
    elif isinstance(tree, (list, tuple, dict)):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from tensors_in(item, kind)


class Side:
    """One side of a comparison: PyTorch, or the framework under test.

    `put` makes the side's own copy of PyTorch values; `get` reads its values back as PyTorch
    CPU tensors. A `wide` side computes in double precision whatever the sample's dtype.
    """

    def __init__(self, lib: ModuleType, device: str = "cpu", wide: bool = False) -> None:
        self.lib, self.device, self.wide = lib, device, wide
        if device == "cuda":  # the reference, on the CPU, has all of float32's bits
            lib.backends.cudnn.allow_tf32 = False
        self._dtypes = [(getattr(lib, name), d) for name, d in DTYPES.items() if hasattr(lib, name)]

    def resolve(self, path: str) -> Any:
        return operator.attrgetter(path)(self.lib)

    def seed(self) -> None:
        (torch.default_generator if self.lib is torch else self.lib).manual_seed(0)

    def function(self, fn: Callable[..., Any]) -> Callable[..., Any]:
        """This side's counterpart of a PyTorch function, a Tensor method or a database lambda."""
        if isinstance(fn, functools.partial):
            return functools.partial(
                self.function(fn.func), *self.put(fn.args), **self.put(fn.keywords)
            )
        name = fn.__name__.replace("__rdiv__", "__rtruediv__")
        if isinstance(fn, FunctionType) and fn.__module__.startswith("torch.testing."):
            # The same code, with `torch` meaning this side. Seeding is the caller's business.
            scope = {"torch": self.lib, "wrapper_set_seed": lambda f, *a, **k: f(*a, **k)}
            return FunctionType(
                fn.__code__, fn.__globals__ | scope, name, fn.__defaults__, fn.__closure__
            )
        if getattr(operator, name, None) is fn:
            return fn
        for prefix in ("Tensor.", "nn.functional.", ""):
            if (
                functools.reduce(
                    lambda o, n: getattr(o, n, None), (prefix + name).split("."), torch
                )
                is fn
            ):
                return self.resolve(prefix + name)
        raise Unconvertible(f"no public name for {fn!r}")

    def put(self, value: Any, memo: dict[Any, Any] | None = None) -> Any:
        """Tensors keep their strides, and those in one `value` that share memory still do."""
        memo = {} if memo is None else memo
        if isinstance(value, torch.Tensor):
            if id(value) not in memo:
                memo[id(value)] = self._put_tensor(value, memo)
            return memo[id(value)]
        if isinstance(value, str) and value == "cpu":
            return self.device
        if isinstance(value, PLAIN):
            return value
        if isinstance(value, torch.Size):
            return self.lib.Size(list(value))
        if isinstance(value, (list, tuple, set)):
            items = [self.put(item, memo) for item in value]
            return next(kind for kind in (list, tuple, set) if isinstance(value, kind))(items)
        if isinstance(value, dict):
            return {key: self.put(item, memo) for key, item in value.items()}
        if isinstance(value, slice):
            return slice(*self.put((value.start, value.stop, value.step), memo))
        if (
            isinstance(value, torch.dtype)
            and self.wide
            and (value.is_complex or value.is_floating_point)
        ):
            return torch.complex128 if value.is_complex else torch.float64
        if isinstance(value, (torch.dtype, torch.memory_format, torch.layout)):
            return self.resolve(name_of(value))
        if isinstance(value, torch.device):
            return self.lib.device(self.put(str(value)))
        if isinstance(value, torch.nn.Module) or dataclasses.is_dataclass(value):
            return self.resolve(f"nn.{type(value).__name__}")(
                **self.put(_constructor_arguments(value))
            )
        if callable(value):
            return self.function(value)
        raise Unconvertible(f"cannot convert a {type(value).__name__}")

    def _put_tensor(self, source: torch.Tensor, memo: dict[Any, Any]) -> Any:
        storage = source.untyped_storage()
        flat = torch.empty(0, dtype=source.dtype).set_(storage)
        key = (storage.data_ptr(), source.dtype)
        fresh = key not in memo or not flat.numel()
        whole = fresh and source.is_contiguous() and source.numel() == flat.numel()
        if fresh:
            flat = (-flat if source.is_neg() else flat).to(CARRIER.get(source.dtype, source.dtype))
            array = flat.numpy().reshape(source.shape if whole else -1).copy()
            memo[key] = self.lib.tensor(array, dtype=self.put(source.dtype), device=self.device)
        result = memo[key]
        if not whole:
            result = result.as_strided(
                tuple(source.shape), source.stride(), source.storage_offset()
            )
        if source.is_conj():
            result = result.conj()
        if isinstance(source, torch.nn.Parameter):
            return self.lib.nn.Parameter(result, requires_grad=source.requires_grad)
        return result.detach().requires_grad_() if source.requires_grad else result

    def get(self, value: Any) -> Any:
        if isinstance(value, self.lib.Tensor):
            return self._get_tensor(value)
        if isinstance(value, (list, tuple)):
            items = [self.get(item) for item in value]
            fields = getattr(value, "__match_args__", ())  # named tuples and struct sequences
            return (
                dict(zip(fields, items))
                if fields
                else items
                if isinstance(value, list)
                else tuple(items)
            )
        if isinstance(value, dict):
            return {key: self.get(item) for key, item in value.items()}
        if isinstance(value, PLAIN):
            return value
        raise Wrong(f"got a {type(value).__module__}.{type(value).__name__}")

    def _get_tensor(self, value: Any) -> torch.Tensor:
        theirs, shape = value.dtype, tuple(value.shape)
        dtype = next((ours for candidate, ours in self._dtypes if candidate == theirs), None)
        if dtype is None:
            raise Wrong(f"got a tensor of unknown dtype {theirs!r}")
        carrier = CARRIER.get(dtype, dtype)
        if carrier != dtype:
            value = value.to(self.resolve(name_of(carrier)))
        result = torch.from_numpy(np.array(value.numpy(force=True), order="C"))
        if (result.dtype, result.shape) != (carrier, shape):
            raise Wrong(f"numpy() of a {name_of(dtype)}{list(shape)} is {describe(result)}")
        return result.to(dtype)


def _constructor_arguments(value: Any) -> dict[str, Any]:
    """How to rebuild the few objects that samples pass as arguments."""
    if isinstance(value, torch.nn.PairwiseDistance):
        return {"p": value.norm, "eps": value.eps, "keepdim": value.keepdim}
    if isinstance(value, torch.nn.TransformerEncoderLayer):
        return {
            "d_model": value.self_attn.embed_dim,
            "nhead": value.self_attn.num_heads,
            "dim_feedforward": value.linear1.out_features,
            "dropout": value.dropout.p,
            "activation": value.activation,
            "layer_norm_eps": value.norm1.eps,
            "batch_first": value.self_attn.batch_first,
            "norm_first": value.norm_first,
            "bias": value.linear1.bias is not None,
            "dtype": value.linear1.weight.dtype,
        }
    return {
        field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init
    }


def describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        strides = "" if value.is_contiguous() else f"/strides{list(value.stride())}"
        return f"{name_of(value.dtype)}{list(value.shape)}{strides}{'.conj()' * value.is_conj()}"
    if isinstance(value, (list, tuple)):
        items = ", ".join(map(describe, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {describe(item)}" for key, item in value.items()) + "}"
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return repr(value)


def describe_call(name: str, args: Any, kwargs: dict[str, Any]) -> str:
    parts = [*map(describe, args), *(f"{key}={describe(item)}" for key, item in kwargs.items())]
    return f"{name}({', '.join(parts)})"
