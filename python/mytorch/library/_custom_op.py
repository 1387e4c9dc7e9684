"""Operators made from annotated Python functions."""

import functools
from collections.abc import Iterable
from typing import Any

import mytorch
from mytorch import _ops

from . import _registration
from ._dispatch import Kernel, recording_kernel, tensors_in
from ._schema import Schema, infer_schema

DeviceTypes = str | Iterable[str] | None


class CustomOpDef:
    """What `custom_op` returns: the operator, with methods to register more for it."""

    def __init__(self, name: str, schema: str, fn: Kernel) -> None:
        functools.update_wrapper(self, fn)
        self._qualname, self._init_fn = _registration.name_of(name), fn
        self._schema = Schema(self._qualname, schema)
        _registration.forget(self._qualname)  # a notebook may run the definition again
        _registration.define(self._qualname, schema)
        self._opoverload = _ops.find(f"{self._qualname.replace('::', '.')}.default")
        self._opoverload._run.kernels.update(
            Autograd=recording_kernel(self._opoverload._run, self._no_backward, None),
            Meta=self._no_fake,
        )

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._qualname})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def register_kernel(self, device_types: DeviceTypes, fn: Kernel | None = None, /) -> Any:
        """Registers a kernel for some device types, or with None for all. Also a decorator."""
        if fn is None:
            return functools.partial(self.register_kernel, device_types)
        checked = functools.partial(self._run_kernel, fn)
        _registration.impl(self._qualname, device_types or "default", checked)
        return fn

    def register_fake(self, fn: Kernel, /) -> Kernel:
        """Gives the function that makes results of the right shapes without data."""
        return _registration.register_fake(self, fn)

    def register_autograd(self, backward: Kernel, /, *, setup_context: Any = None) -> None:
        """Gives the operator a backward, and a `setup_context` to save what that needs."""
        _registration.register_autograd(self, backward, setup_context=setup_context)

    def register_autocast(self, device_type: str, cast_inputs: mytorch.dtype) -> None:
        """Has autocast on this type of device cast the floating inputs to one dtype."""
        _registration.register_autocast(self, device_type, cast_inputs)

    def _run_kernel(self, kernel: Kernel, /, *args: Any, **kwargs: Any) -> Any:
        with mytorch.no_grad():
            result = kernel(*args, **kwargs)
        seen = {_memory_of(tensor) for tensor in tensors_in([*args, *kwargs.values()])}
        for tensor in tensors_in(result if isinstance(result, tuple) else [result]):
            if _memory_of(tensor) in seen:
                raise RuntimeError(
                    f"{self._qualname}: The output of this custom operator must not be or alias "
                    "an input or another output. Return a clone."
                )
            seen.add(_memory_of(tensor))
        # The kernel may have written through NumPy or a pointer.
        values = [*args, *(kwargs[a.name] for a in self._schema.arguments if a.kwarg_only)]
        for tensor in tensors_in(v for v, a in zip(values, self._schema.arguments) if a.is_write):
            mytorch.autograd.graph.increment_version(tensor)
        return result

    def _no_backward(self, ctx: Any, *grads: Any) -> None:
        raise RuntimeError(
            f"Trying to backward through {self._opoverload} but no autograd formula was "
            "registered. Add one with register_autograd."
        )

    def _no_fake(self, /, *args: Any, **kwargs: Any) -> None:
        if not self._schema.text.endswith("()"):
            raise RuntimeError(
                f"There was no fake impl registered for {self!r}. Add one with register_fake."
            )


def _memory_of(tensor: mytorch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr() or id(tensor)  # an empty storage has no address


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: DeviceTypes = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    """Makes a function the operator "namespace::name", opaque to autograd and to tracing.

    `tags` are hints for PyTorch's compilers.
    """
    if fn is None:
        return functools.partial(
            custom_op, name, mutates_args=mutates_args, device_types=device_types, schema=schema
        )
    if schema is None:
        schema = infer_schema(fn, mutates_args=mutates_args)
    elif mutates_args != "unknown":
        written = {a.name for a in Schema(name, schema).arguments if a.is_write}
        if written != set(mutates_args):
            raise ValueError(f"mutates_args is {mutates_args}, but the schema writes {written}")
    op = CustomOpDef(name, schema, fn)
    op.register_kernel(device_types, fn)
    return op
