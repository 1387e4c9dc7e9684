"""Aliases for type annotations."""

import os
from collections.abc import Sequence
from typing import IO, Any, Protocol, TypeAlias

from mytorch._C import Size, device, dtype, layout
from mytorch._symbolic import SymBool, SymFloat, SymInt
from mytorch._tensor import Tensor

__all__ = ["Device", "FileLike", "Number", "Storage"]

Number: TypeAlias = int | float | bool
Device: TypeAlias = device | str | int | None
FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]
IntLikeType: TypeAlias = int | SymInt
FloatLikeType: TypeAlias = float | SymFloat
BoolLikeType: TypeAlias = bool | SymBool
PySymType: TypeAlias = SymInt | SymFloat | SymBool
py_sym_types = (SymInt, SymFloat, SymBool)

# Libraries import these too.
_bool, _int, _float, _complex, _str, _bytes = bool, int, float, complex, str, bytes
_device, _dtype, _layout = device, dtype, layout
_Number = (int, float, bool)
_size: TypeAlias = Size | list[int] | tuple[int, ...]
_TensorOrTensors: TypeAlias = Tensor | Sequence[Tensor]


class Storage(Protocol):
    """What typed and untyped storages have in common."""

    def data_ptr(self) -> int:
        """The address of the first byte."""

    def element_size(self) -> int:
        """The bytes in one element."""

    def is_shared(self) -> bool:
        """Whether another process can be given this memory without a copy."""

    def nbytes(self) -> int:
        """The length in bytes."""

    def share_memory_(self) -> Any:
        """Moves the bytes to memory that other processes can share."""
