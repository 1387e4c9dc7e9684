"""The unpickler for `weights_only=True`: it builds only what the allowlist names, and takes no
size on the file's word."""

import collections
import pickle
import struct
from collections.abc import Callable
from typing import Any, NoReturn

from mytorch import _C
from mytorch._tensor import Tensor, _rebuild_from_type_v2
from mytorch.storage import TypedStorage, UntypedStorage

from ._allowlist import find_allowed
from ._files import Damaged
from ._names import CONSTANTS, NAMED

# A few bytes can describe one of these of any length, so nothing may iterate over it or fill it.
_ARRAYS = (Tensor, TypedStorage, UntypedStorage)
_CONTAINERS = (set, frozenset, collections.OrderedDict, collections.Counter, _C.Size, complex)
_OURS = ("mytorch", "mytorch._C", "mytorch._tensor", "mytorch.storage")


def _refuse(reason: str) -> NoReturn:
    raise pickle.UnpicklingError(f"Weights only load failed: {reason}")


def _holds_array(values: Any, depth: int) -> bool:
    if isinstance(values, (tuple, list)):
        return depth > 0 and any(_holds_array(value, depth - 1) for value in values)
    return isinstance(values, _ARRAYS)


def _check_call(function: Any, args: Any) -> None:
    if not isinstance(args, tuple):
        _refuse(f"the file gives a {type(args).__name__} as the arguments of a call")
    if function is _rebuild_from_type_v2 and len(args) > 2:
        _check_call(args[0], args[2])
    if not isinstance(function, type):
        return
    if function in (bytes, bytearray):
        sound = not args or (isinstance(args[0], (bytes, str)) and args[1:] in ((), ("latin-1",)))
    elif function in _CONTAINERS:  # an OrderedDict iterates over its argument's items, too
        sound = not _holds_array(args, 2 if function is collections.OrderedDict else 1)
    else:
        sound = not (issubclass(function, _ARRAYS) and function.__module__ in _OURS)
    if not sound:
        _refuse(f"the file calls {function.__name__} for data that it does not hold")


class SizedUnpickler(pickle._Unpickler):
    """The standard one allocates a bytearray before it knows that the file has its bytes."""

    dispatch = dict(pickle._Unpickler.dispatch)
    stack: list[Any]
    metastack: list[list[Any]]
    read: Callable[[int], bytes]

    def _bytearray(self) -> None:
        (size,) = struct.unpack("<Q", self.read(8))
        if len(data := self.read(size)) < size:
            raise Damaged(f"it ends within a bytearray of {size} bytes")
        self.stack.append(bytearray(data))

    dispatch[pickle.BYTEARRAY8[0]] = _bytearray  # type: ignore[assignment]


def _check_build(target: Any) -> None:
    if isinstance(target, NAMED + CONSTANTS):
        _refuse(f"the file sets attributes of {target!r}")


def _check_fill(target: Any) -> None:
    if isinstance(target, _ARRAYS):
        _refuse(f"the file puts items into a {type(target).__name__}")


def _checked(opcode: bytes, check: Callable[[SizedUnpickler], None]) -> Any:
    standard: Any = SizedUnpickler.dispatch[opcode[0]]

    def step(self: SizedUnpickler) -> None:
        check(self)
        standard(self)

    return step


_CHECKS: dict[bytes, Callable[[SizedUnpickler], None]] = {
    pickle.REDUCE: lambda self: _check_call(*self.stack[-2:]),
    pickle.NEWOBJ: lambda self: _check_call(*self.stack[-2:]),
    pickle.NEWOBJ_EX: lambda self: _check_call(self.stack[-3], self.stack[-2]),
    pickle.BUILD: lambda self: _check_build(self.stack[-2]),
    pickle.SETITEM: lambda self: _check_fill(self.stack[-3]),
    pickle.SETITEMS: lambda self: _check_fill(self.metastack[-1][-1]),
    pickle.ADDITEMS: lambda self: _check_fill(self.metastack[-1][-1]),
}


class RestrictedUnpickler(SizedUnpickler):
    dispatch = SizedUnpickler.dispatch | {op[0]: _checked(op, _CHECKS[op]) for op in _CHECKS}
    restore_storage: Callable[[Any], Any]
    _restoring = False

    def find_class(self, module: str, name: str) -> Any:
        return find_allowed(module, name)

    def _instantiate(self, cls: Any, args: list[Any]) -> None:
        _check_call(cls, tuple(args))
        super()._instantiate(cls, args)  # type: ignore[misc]

    def persistent_load(self, fields: Any) -> Any:
        self._restoring = True  # what `map_location` raises is not the file's fault
        storage = self.restore_storage(fields)
        self._restoring = False
        return storage

    def load(self) -> Any:
        try:
            return super().load()
        except (RuntimeError, pickle.UnpicklingError, EOFError, MemoryError):
            raise
        except Exception as error:
            if self._restoring:
                raise
            raise pickle.UnpicklingError(
                f"Weights only load failed: the file's pickle cannot be built: {error!r:.300}"
            ) from error
