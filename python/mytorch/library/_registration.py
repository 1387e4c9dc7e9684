"""Defining operators by schema, and giving them kernels."""

from collections.abc import Callable, Iterable
from typing import Any

import mytorch
from mytorch._ops import OpOverload, OpOverloadPacket, defined

from ._dispatch import COMPOSITE, DEVICE_KEYS, Dispatcher, Kernel, casting_kernel, recording_kernel
from ._schema import Schema

# Kernels by the name of the overload, which may be defined later or never.
_kernels: dict[str, dict[str, Kernel]] = {}


def _split(qualname: str) -> tuple[str, str]:
    """The name with its namespace, and the name of the overload."""
    name, _, overload = qualname.partition(".")
    if name.count("::") != 1 or not all(map(str.isidentifier, name.split("::"))):
        raise ValueError(f'expected a name of the form "namespace::name", but got "{qualname}"')
    return name, overload or "default"


def name_of(op: Any) -> str:
    """The name of an overload that is given as an object of `ops`, a custom_op or a string."""
    op = getattr(op, "_opoverload", op)
    op = op.default if isinstance(op, OpOverloadPacket) else op
    if not isinstance(op, (str, OpOverload)):
        raise ValueError(f"expected an operator or its name, but got {type(op).__name__}")
    return ".".join(_split(op if isinstance(op, str) else op.name())).removesuffix(".default")


def _find(qualname: str) -> OpOverload | None:
    name, overload = _split(qualname)
    return defined.get(name, {}).get(overload)


def dispatcher_of(op: Any) -> Any:
    if (overload := _find(name_of(op))) is None:
        raise RuntimeError(f"operator {name_of(op)} does not exist")
    return overload._run


def forget(qualname: str) -> None:
    name, overload = _split(qualname)
    defined.get(name, {}).pop(overload, None)
    _kernels.pop(qualname, None)


class Library:
    """Definitions and kernels in one namespace, which last until `_destroy`."""

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "IMPL", "FRAGMENT"):
            raise ValueError(f"Unsupported kind: {kind}. Use DEF, IMPL or FRAGMENT")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._undo: list[Callable[[], Any]] = []

    def __repr__(self) -> str:
        return f"Library(kind={self.kind}, ns={self.ns}, dispatch_key={self.dispatch_key})"

    def _qualified(self, name: Any) -> str:
        return name_of(f"{self.ns}::{name}" if isinstance(name, str) and "::" not in name else name)

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        """Takes "name(Tensor x) -> Tensor". The other two are hints for PyTorch's compilers."""
        if self.kind == "IMPL":
            raise RuntimeError(f"an IMPL library cannot define {schema}: use DEF or FRAGMENT")
        name, bracket, rest = schema.partition("(")
        qualname = self._qualified(name.strip())
        if _find(qualname):
            raise RuntimeError(f"Tried to register the operator {qualname} multiple times")
        dispatcher = Dispatcher(Schema(qualname, bracket + rest))
        dispatcher.kernels = _kernels.setdefault(qualname, {})
        packet, overload = _split(qualname)
        made = OpOverload(packet, overload, dispatcher, dispatcher.schema)
        defined.setdefault(packet, {})[overload] = made
        self._undo.append(lambda: forget(qualname) if _find(qualname) is made else None)
        return qualname.partition("::")[2]

    def impl(
        self, op_name: Any, fn: Kernel, dispatch_key: str = "", *, allow_override: bool = True
    ) -> None:
        """Registers `fn` under a key such as CPU, Meta, Autograd or CompositeImplicitAutograd."""
        qualname, key = self._qualified(op_name), dispatch_key or self.dispatch_key or COMPOSITE
        if not callable(fn):
            raise TypeError(f"the kernel must be callable, but is a {type(fn).__name__}")
        overload: Any = _find(qualname)
        if overload is None and qualname.startswith("aten::"):
            raise NotImplementedError(f"mytorch cannot replace a kernel of its own: {qualname}")
        if overload is not None and overload._run.sealed and key != "Meta":
            return
        kernels = _kernels.setdefault(qualname, {})
        former = kernels.get(key)
        if former and not allow_override:
            raise RuntimeError(f"{qualname} already has a kernel for {key}")
        kernels[key] = fn
        self._undo.append(lambda: kernels.update({key: former}) if former else kernels.pop(key, 0))

    def _destroy(self) -> None:
        while self._undo:
            self._undo.pop()()


def _library(lib: Library | None) -> Library:
    return lib or Library("", "FRAGMENT")


def define(qualname: str, schema: str, *, lib: Library | None = None, tags: Any = ()) -> None:
    """Defines `ops.namespace.name` from "namespace::name" and "(Tensor x) -> Tensor"."""
    Schema(qualname, schema)  # so that an error shows what the caller wrote
    _library(lib).define(name_of(qualname) + schema, tags=tags)


def impl(
    qualname: Any, types: Any, func: Any = None, *, lib: Library | None = None
) -> Callable[..., Any]:
    """Registers a kernel for device types, dispatch keys or "default". Also a decorator.

    `impl(library, name, key)` is the older form of the decorator.
    """
    if isinstance(qualname, Library):
        key = func or qualname.dispatch_key or COMPOSITE
        return impl(qualname._qualified(types), key, lib=qualname)
    if func is None:
        return lambda function: impl(qualname, types, function, lib=lib)
    for kind in [types] if isinstance(types, str) else types:
        _library(lib).impl(name_of(qualname), func, DEVICE_KEYS.get(kind, kind))
    return func


def register_kernel(
    op: Any,
    device_types: str | Iterable[str] | None,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
) -> Any:
    """Registers a kernel for some device types, or with None for all. Also a decorator."""
    if hasattr(op, "register_kernel") and not isinstance(op, OpOverloadPacket):
        return op.register_kernel(device_types, func)
    return impl(op, device_types or "default", func, lib=lib)


def register_fake(
    op: Any,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
    allow_override: bool = True,
) -> Any:
    """Registers what runs on `meta` tensors. The operator need not exist. Also a decorator."""
    if func is None:
        return lambda fake: register_fake(op, fake, lib=lib, allow_override=allow_override)
    _library(lib).impl(name_of(op), func, "Meta", allow_override=allow_override)
    return func


def register_autograd(
    op: Any, backward: Kernel, /, *, setup_context: Kernel | None = None, lib: Library | None = None
) -> None:
    """`setup_context(ctx, inputs, output)` saves what `backward(ctx, *grads)` will need."""
    dispatcher = dispatcher_of(op)
    if dispatcher.schema.is_mutable:
        raise RuntimeError(
            f"Cannot register autograd formula for non-functional operator {dispatcher.schema}"
        )
    if any(a.kwarg_only and a.type.startswith("Tensor") for a in dispatcher.schema.arguments):
        raise NotImplementedError(f"{dispatcher.schema} has keyword-only tensors")
    kernel = recording_kernel(dispatcher, backward, setup_context)
    _library(lib).impl(name_of(op), kernel, "Autograd")


def register_autocast(
    op: Any, device_type: str, cast_inputs: mytorch.dtype, /, *, lib: Library | None = None
) -> None:
    """Under autocast, the operator gets its inputs as `cast_inputs`, and runs with autocast off."""
    if device_type not in ("cpu", "cuda"):
        raise ValueError(f"Unknown device type: {device_type}")
    kernel = casting_kernel(dispatcher_of(op), device_type, cast_inputs)
    _library(lib).impl(name_of(op), kernel, f"Autocast{DEVICE_KEYS[device_type]}")
