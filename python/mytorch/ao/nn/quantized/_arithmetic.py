"""Adding, multiplying and joining as layers, so that their results can be observed."""

from collections.abc import Sequence
from typing import Any, NoReturn

import mytorch
from mytorch import Tensor, nn
from mytorch._quantized import Grid
from mytorch._quantized.tensor import CODE_RANGES, on_grid

from ._base import WithOutputGrid, input_grid, requantized, without_autocast

__all__ = ["FXFloatFunctional", "FloatFunctional", "QFunctional"]


class FXFloatFunctional(nn.Module):
    """The operations of FloatFunctional, without an observer."""

    def forward(self, x: Any) -> NoReturn:
        raise RuntimeError(
            f"{type(self).__name__} is not intended to use the 'forward': call add, mul, cat or "
            "another of its operations"
        )

    def _run(self, function: Any, *operands: Tensor) -> Tensor:
        return function(*operands)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """The sum."""
        return self._run(mytorch.add, x, y)

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        """The ReLU of the sum."""
        return self._run(lambda a, b: (a + b).relu_(), x, y)

    def mul(self, x: Tensor, y: Tensor) -> Tensor:
        """The product."""
        return self._run(mytorch.mul, x, y)

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        """The matrix product."""
        return self._run(mytorch.matmul, x, y)

    def cat(self, x: Sequence[Tensor], dim: int = 0) -> Tensor:
        """The tensors, joined along `dim`."""
        return self._run(lambda *parts: mytorch.cat(parts, dim), *x)

    def add_scalar(self, x: Tensor, y: float) -> Tensor:
        """The sum with a number."""
        return mytorch.add(x, y)

    def mul_scalar(self, x: Tensor, y: float) -> Tensor:
        """The product with a number."""
        return mytorch.mul(x, y)


class FloatFunctional(FXFloatFunctional):
    """Use one for each operation of a model: it keeps the range of that one's results."""

    def __init__(self) -> None:
        super().__init__()
        self.activation_post_process = nn.Identity()

    def _run(self, function: Any, *operands: Tensor) -> Tensor:
        return self.activation_post_process(function(*operands))


class QFunctional(WithOutputGrid, FXFloatFunctional):
    """What a FloatFunctional becomes. The operations with a number derive a grid of their own."""

    _PREFIX = ""

    def __init__(self) -> None:
        super().__init__()
        self.activation_post_process = nn.Identity()

    def extra_repr(self) -> str:
        return f"scale={self.scale}, zero_point={self.zero_point}"

    def _run(self, function: Any, *operands: Tensor) -> Tensor:
        dtype, *_ = (input_grid("QFunctional", operand).dtype for operand in operands)
        with without_autocast():
            values = function(*(operand.dequantize() for operand in operands))
        return self.activation_post_process(requantized(values, dtype, self.scale, self.zero_point))

    def add_scalar(self, x: Any, y: float) -> Tensor:
        """Moves the zero point, and if that leaves the codes, widens the grid to hold it."""
        dtype, scale, zero_point, _ = input_grid("add_scalar", x)
        (low, high), steps = CODE_RANGES[dtype], round(y / scale)
        moved = zero_point - steps
        if low <= moved <= high:
            return on_grid(x.int_repr(), Grid(dtype, scale, moved))
        wider = scale * (max(high, moved) - min(low, moved)) / (high - low)
        return requantized(x.dequantize() + steps * scale, dtype, wider, min(max(moved, low), high))

    def mul_scalar(self, x: Any, y: float) -> Tensor:
        """The product with a number."""
        dtype, scale, zero_point, _ = input_grid("mul_scalar", x)
        if y == 0:
            return on_grid(mytorch.zeros_like(x._codes), Grid(dtype, 1.0, 0))
        if y > 0:
            return on_grid(x.int_repr(), Grid(dtype, scale * y, zero_point))
        return on_grid(~x._codes, Grid(dtype, scale * -y, sum(CODE_RANGES[dtype]) - zero_point))

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        return cls()._calibrated_as(mod)
