"""The ways to combine the ranks' values."""

import enum
from typing import Any

from mytorch import Tensor


class RedOpType(enum.Enum):
    """The kinds of reduction. Calling PREMUL_SUM with a factor gives the sum of scaled tensors."""

    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR, PREMUL_SUM = range(9)

    def __int__(self) -> int:
        return self.value

    def __call__(self, factor: float | Tensor) -> "ReduceOp":
        if self is not RedOpType.PREMUL_SUM:
            raise TypeError(f"only PREMUL_SUM takes a factor, not {self.name}")
        op = ReduceOp(self)
        op.factor = factor
        return op


class _Kinds(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, RedOpType) or super().__instancecheck__(value)


class ReduceOp(metaclass=_Kinds):
    """AVG needs a floating or complex dtype, and the bitwise ones an integer or bool."""

    RedOpType = RedOpType
    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR, PREMUL_SUM = RedOpType.__members__.values()
    __members__ = RedOpType.__members__
    factor: Any = None

    def __init__(self, op: Any) -> None:
        self.op = kind_of(op)

    def __eq__(self, other: object) -> bool:
        return self.op is getattr(other, "op", other)

    def __hash__(self) -> int:
        return hash(self.op)

    def __repr__(self) -> str:
        return f"ReduceOp({self.op.name})"


def kind_of(op: Any) -> RedOpType:
    if type(op) is RedOpType:
        return op
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a ReduceOp, such as ReduceOp.SUM, not {op!r}")
    return op.op


def _make_nccl_premul_sum(factor: float | Tensor) -> ReduceOp:
    return RedOpType.PREMUL_SUM(factor)


def supports_complex(reduceOp: Any) -> bool:
    """Whether the reduction takes complex tensors."""
    return kind_of(reduceOp).name in ("SUM", "AVG", "PREMUL_SUM")
