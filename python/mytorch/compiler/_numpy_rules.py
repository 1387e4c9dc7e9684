"""NumPy's calls in terms of operators. Rules get tensors in place of arrays, and Python numbers.

A rule names only the arguments that it honours: any other call of it fails, and goes to NumPy.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import mytorch
from mytorch import Tensor

Rule = Callable[..., Any]

TO_NUMPY = {
    getattr(mytorch, name): np.dtype(name)
    for name in "bool uint8 int8 int16 int32 int64 float32 float64".split()
}
TO_TORCH = {theirs: ours for ours, theirs in TO_NUMPY.items()}


class Declined(Exception):
    """The operators would not give NumPy's answer."""


def _require(condition: object) -> None:
    if not condition:
        raise Declined


def _dtype(dtype: Any) -> mytorch.dtype:
    _require(np.dtype(dtype) in TO_TORCH)
    return TO_TORCH[np.dtype(dtype)]


def _kind(value: Any) -> Any:
    """What NumPy promotes an operand as."""
    _require(isinstance(value, Tensor) or type(value) in (bool, int, float))
    if isinstance(value, Tensor):
        return TO_NUMPY[value.dtype]
    return np.dtype(bool) if type(value) is bool else type(value)


def _cast(value: Any, dtype: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value.to(_dtype(dtype))
    # NumPy raises if the number does not fit.
    return mytorch.tensor(np.dtype(dtype).type(value).item(), dtype=_dtype(dtype), device="cpu")


def _promoted(*values: Any) -> list[Tensor]:
    _require(all(isinstance(v, Tensor) or type(v) in (bool, int, float) for v in values))
    dtype = np.result_type(*(_kind(v) if isinstance(v, Tensor) else v for v in values))
    return [_cast(value, dtype) for value in values]


def _ufunc(ufunc: Any, function: Rule, floats_only: bool = False) -> Rule:
    def rule(*operands: Any) -> Any:
        *dtypes, result = ufunc.resolve_dtypes((*map(_kind, operands), None))
        _require(not floats_only or result.kind == "f")
        return function(*map(_cast, operands, dtypes)).to(_dtype(result))

    return rule


def _reduction(name: str, function: Rule) -> Rule:
    def rule(a: Tensor, axis: Any = None, *, keepdims: bool = False, **ddof: Any) -> Any:
        _require(a.ndim and a.numel() and axis != () and not isinstance(axis, list))
        _require(ddof.keys() <= ({"ddof"} if name in ("var", "std") else set()))
        result = getattr(np, name)(np.ones(1, _kind(a))).dtype
        if name in ("sum", "mean", "var", "std"):
            a = a.to(_dtype(result))
        options = {"correction": ddof.get("ddof", 0)} if name in ("var", "std") else {}
        return function(a, dim=axis, keepdim=bool(keepdims), **options).to(_dtype(result))

    return rule


def _index(a: Tensor, index: Any) -> Tensor:
    parts = index if type(index) is tuple else (index,)
    for part in parts:
        _require(part is None or type(part) in (int, slice))
        if type(part) is slice:
            _require(all(n is None or type(n) is int for n in (part.start, part.stop, part.step)))
            _require(part.step is None or part.step > 0)
    result = a[index]
    return result if result.ndim else result.clone()  # a scalar does not share memory


def _dims(given: Sequence[Any]) -> Any:
    return given[0] if len(given) == 1 else given


def _reshape(a: Tensor, shape: Any) -> Tensor:
    return a.reshape(shape)


def _transpose(a: Tensor, axes: Any = None) -> Tensor:
    return a.permute(tuple(reversed(range(a.ndim))) if axes is None else axes)


def _meshgrid(*vectors: Tensor, indexing: str = "xy") -> tuple[Tensor, ...]:
    grids = mytorch.meshgrid([vector.reshape(-1) for vector in vectors], indexing=indexing)
    return tuple(grid.clone(memory_format=mytorch.contiguous_format) for grid in grids)


def _clip(a: Tensor, low: Any, high: Any) -> Tensor:
    a, low, high = _promoted(a, low, high)
    return mytorch.minimum(mytorch.maximum(a, low), high)


def _matmul(a: Any, b: Any) -> Tensor:
    a, b = _promoted(a, b)
    _require(a.is_floating_point())
    return a @ b


def _dot(a: Tensor, b: Tensor) -> Tensor:
    _require(a.ndim in (1, 2) and b.ndim in (1, 2))
    return _matmul(a, b)


def _joining(function: Rule) -> Rule:
    def rule(arrays: Sequence[Tensor], axis: int = 0) -> Any:
        _require(type(arrays) in (list, tuple) and all(each.numel() for each in _promoted(*arrays)))
        return function(_promoted(*arrays), axis)

    return rule


def _astype(a: Tensor, dtype: Any) -> Tensor:
    _require(a.ndim and not (a.is_floating_point() and np.dtype(dtype).kind == "u"))
    return a.to(_dtype(dtype), copy=True)


def _copy(a: Tensor) -> Tensor:
    _require(a.ndim)
    return a.clone(memory_format=mytorch.contiguous_format)


def _like(function: Rule) -> Rule:
    return lambda a, dtype=None: function(a, dtype=a.dtype if dtype is None else _dtype(dtype))


_SAME_NAME = """
    add subtract multiply divide negative absolute square sqrt exp exp2 expm1 log log2 log10 log1p
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh hypot logaddexp
    floor ceil trunc maximum minimum isnan isinf isfinite less less_equal greater greater_equal
    not_equal logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor
"""
_UFUNCS = {name: name for name in _SAME_NAME.split()} | {"equal": "eq", "invert": "bitwise_not"}
# For integers, NumPy and the operators differ on zero divisors and negative powers.
_FLOAT_UFUNCS = {"power": "pow", "remainder": "remainder", "floor_divide": "floor_divide"}
_REDUCTIONS = {name: name for name in "sum mean var std any all argmax argmin".split()}
_REDUCTIONS |= {"max": "amax", "min": "amin"}

METHODS: dict[str, Rule] = {
    **{name: _reduction(name, getattr(mytorch, ours)) for name, ours in _REDUCTIONS.items()},
    "reshape": lambda a, *shape: _reshape(a, _dims(shape)),
    "transpose": lambda a, *axes: _transpose(a, _dims(axes) if axes else None),
    "swapaxes": lambda a, axis1, axis2: a.transpose(axis1, axis2),
    "flatten": lambda a: _copy(a).view(-1),
    "astype": _astype,
    "copy": _copy,
    "clip": _clip,
    "dot": _dot,
}

RULES: dict[Any, Rule] = {
    **METHODS,
    **{getattr(np, n): _ufunc(getattr(np, n), getattr(mytorch, f)) for n, f in _UFUNCS.items()},
    **{
        getattr(np, n): _ufunc(getattr(np, n), getattr(mytorch, f), floats_only=True)
        for n, f in _FLOAT_UFUNCS.items()
    },
    **{getattr(np, name): METHODS[name] for name in (*_REDUCTIONS, "swapaxes", "clip", "dot")},
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.matmul: _matmul,
    np.reshape: _reshape,
    np.transpose: _transpose,
    np.expand_dims: lambda a, axis: a.unsqueeze(axis),
    np.meshgrid: _meshgrid,
    np.concatenate: _joining(mytorch.cat),
    np.stack: _joining(mytorch.stack),
    np.where: lambda condition, x, y: mytorch.where(condition.bool(), *_promoted(x, y)),
    np.zeros_like: _like(mytorch.zeros_like),
    np.ones_like: _like(mytorch.ones_like),
    operator.getitem: _index,
}

_VIEWS = {"reshape", "transpose", "swapaxes", np.reshape, np.transpose, np.swapaxes, np.expand_dims}
MAY_ALIAS = _VIEWS | {operator.getitem}  # the result may share memory with the first argument
KEEP_ARRAYS = _VIEWS | {np.where, np.zeros_like, np.ones_like}  # even with no dimensions

FACTS: dict[str, Callable[[Tensor], Any]] = {
    "shape": lambda t: tuple(t.shape),
    "strides": lambda t: tuple(stride * t.element_size() for stride in t.stride()),
    "dtype": lambda t: TO_NUMPY[t.dtype],
    "ndim": Tensor.dim,
    "size": Tensor.numel,
    "itemsize": Tensor.element_size,
    "nbytes": lambda t: t.numel() * t.element_size(),
}

BINARY_OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": None,
    "rshift": None,
}
OTHER_OPERATORS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "neg": np.negative,
    "abs": np.absolute,
    "invert": np.invert,
}
