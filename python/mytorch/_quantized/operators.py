"""The operators that take quantized tensors, by name. All others refuse them."""

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch import _C
from mytorch._tensor import Tensor

from .tensor import CODE_RANGES, Grid, QuantizedTensor, on_grid

# A rule is called as rule(name, func, input, *other arguments), and `input` is quantized.
_RULES: dict[str, Callable[..., Any]] = {}


def _serves(names: str, ranked: str = "") -> Callable[[Any], Any]:
    """Enters a rule under these names. Those in `ranked` have a `#` that stands for 1, 2 and 3."""
    every = [*names.split(), *(name.replace("#", d) for name in ranked.split() for d in "123")]
    return lambda rule: _RULES.update(dict.fromkeys(every, rule)) or rule


def refusal(name: str) -> NotImplementedError:
    return NotImplementedError(
        f"{name} does not take a quantized tensor here: call dequantize() first. In a converted "
        "model, put a DeQuantStub before it, or use FloatFunctional to add, multiply and join."
    )


def call(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = getattr(func, "__name__", str(func))
    if name in ("__get__", "__set__"):
        name = func.__self__.__name__ + "=" * (name == "__set__")
    if kwargs:
        if kwargs.get("out") is not None:
            raise refusal(f"{name}(out=...)")
        if not args:
            kwargs = dict(kwargs)
            args = (kwargs.pop("input", kwargs.pop("tensors", None)),)
    rule = _RULES.get(name)
    if rule is None or not (type(args[0]) is QuantizedTensor or rule in (_join, _compare, _equal)):
        raise refusal(name)
    return rule(name, func, *args, **kwargs)


def _check_plain(name: str, args: Any, kwargs: Any) -> None:
    for value in (*args, *kwargs.values()):
        if type(value) is QuantizedTensor or isinstance(value, _C.dtype):
            raise refusal(name)


def _each(result: Any, kind: _C.dtype, finish: Callable[[Tensor], Any]) -> Any:
    """Applies `finish` to the results of this dtype. The others are indices."""
    if isinstance(result, Tensor):
        return finish(result) if result.dtype is kind else result
    return type(result)([_each(item, kind, finish) for item in result])


@_serves("""
    size dim ndimension numel nelement stride storage_offset element_size itemsize nbytes data_ptr
    untyped_storage is_contiguous is_floating_point is_complex is_signed is_conj is_neg is_pinned
    is_cpu is_cuda is_meta get_device layout requires_grad grad grad_fn is_leaf retains_grad
    output_nr _version is_inference argmax argmin argsort
""")
def _ask_codes(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    if name.startswith("arg"):
        x._grid_for(name)
    return func(x._codes, *args, **kwargs)


@_serves("item __float__ __int__ __bool__ is_nonzero")
def _ask_values(name: str, func: Any, x: QuantizedTensor) -> Any:
    return func(x.dequantize())


@_serves("requires_grad_ requires_grad=")
def _never_requires_grad(
    name: str, func: Any, x: QuantizedTensor, requires_grad: bool = True
) -> Any:
    if requires_grad:
        raise RuntimeError(f"only Tensors of floating point dtype can require gradients: {x.dtype}")
    return x


@_serves("data=")
def _assign(name: str, func: Any, x: QuantizedTensor, source: Tensor) -> None:
    if not isinstance(source, QuantizedTensor):
        raise RuntimeError(f"the data of a quantized tensor cannot be set to {source.dtype}")
    x._codes, x._grid = source._codes.detach(), source._grid


@_serves("clone detach detach_ data contiguous cpu cuda pin_memory empty_like resolve_conj")
def _copy(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    _check_plain(name, args, kwargs)
    return x._with(func(x._codes, *args, **kwargs))


def _moved_grid(name: str, grid: Grid, channels: Tensor) -> Grid:
    """The grid of a result, of which `channels` gives each element's channel in the input."""
    whole = grid.scheme is _C.per_channel_affine
    if whole and channels.numel() and (only := int(channels.max())) == channels.min():
        return Grid(grid.dtype, float(grid.scale[only]), int(grid.zero_point[only]))
    for axis in range(channels.ndim if channels.numel() else 0):
        rows = channels.movedim(axis, 0).reshape(channels.size(axis), -1)
        if (rows == rows[:, :1]).all():
            return Grid(grid.dtype, grid.scale[rows[:, 0]], grid.zero_point[rows[:, 0]], axis)
    raise RuntimeError(
        f"{name}: the channels of a tensor that is quantized per channel must stay along one "
        f"axis, which they do not in a result of shape {list(channels.shape)}"
    )


@_serves("""
    view reshape flatten unflatten ravel squeeze unsqueeze permute transpose swapaxes swapdims t T
    mT movedim moveaxis expand broadcast_to narrow select diagonal unfold as_strided split chunk
    split_with_sizes tensor_split unbind __getitem__ index_select gather masked_select take flip
    roll repeat tile repeat_interleave pixel_shuffle pixel_unshuffle channel_shuffle
""")
def _move(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    _check_plain(name, args, kwargs)
    codes, grid = x._codes, x._grid
    moved = func(codes, *args, **kwargs)
    if grid.axis is None:
        if isinstance(moved, Tensor):
            return x if moved is codes else on_grid(moved, grid)
        return tuple(on_grid(part, grid) for part in moved)
    if name == "as_strided":
        x._grid_for(name)
    channels = mytorch.empty_like(codes, dtype=mytorch.int64)
    channels.movedim(grid.axis, -1).copy_(mytorch.arange(len(grid.scale), device=codes.device))
    followed = func(channels, *args, **kwargs)
    if isinstance(moved, Tensor):
        return on_grid(moved, _moved_grid(name, grid, followed))
    return tuple(on_grid(part, _moved_grid(name, grid, at)) for part, at in zip(moved, followed))


@_serves("view_as reshape_as expand_as")
def _move_as(name: str, func: Any, x: QuantizedTensor, other: Tensor) -> Any:
    return getattr(x, name.removesuffix("_as"))(other.shape)


@_serves("squeeze_ unsqueeze_ transpose_ t_ resize_ max min amax amin sort topk")
def _select(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    """A larger code is a larger value, so these too need only the codes."""
    x._grid_for(name)
    if any(isinstance(value, Tensor) for value in (*args, *kwargs.values())):
        raise refusal(f"{name} of two tensors")
    return _each(func(x._codes, *args, **kwargs), x._codes.dtype, x._with)


@_serves("relu relu_")
def _relu(name: str, func: Any, x: QuantizedTensor, inplace: bool = False) -> Any:
    grid = x._grid_for(name)
    if inplace or name == "relu_":
        x._codes.clamp_min_(grid.zero_point)
        return x
    return on_grid(x._codes.clamp_min(grid.zero_point), grid)


def _compute(name: str, func: Any, x: QuantizedTensor, to: Grid, args: Any, kwargs: Any) -> Any:
    """Runs the function on the values, and puts its result on the grid `to`."""
    _check_plain(name, args, kwargs)
    values = x.dequantize()
    result = func(values, *args, **kwargs)
    if result is not values:
        return to.quantize(result)
    x._codes.copy_(to.encode(values))
    x._grid = to
    return x


@_serves(
    "interpolate upsample upsample_nearest upsample_bilinear mean",
    """
    max_pool#d max_pool#d_with_indices adaptive_max_pool#d avg_pool#d adaptive_avg_pool#d
    upsample_nearest#d
    """,
)
def _pool(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    """These do not depend on the scale, and leaving it out keeps ties exact."""
    steps = x._grid_for(name)._replace(scale=1.0)
    _check_plain(name, args, kwargs)
    if (
        name == "max_pool2d"
        and x.dtype is _C.quint8
        and x._codes.is_cpu
        and x._codes.stride()[1:2] == (1,)
    ):
        return _select(name, func, x, *args, **kwargs)  # channels-last bytes have a kernel
    result = func(steps.decode(x._codes), *args, **kwargs)
    return _each(result, mytorch.float32, lambda part: on_grid(steps.encode(part), x._grid))


@_serves("""
    clamp clamp_ clip clip_ clamp_min clamp_min_ clamp_max clamp_max_ hardtanh hardtanh_ relu6
    relu6_ leaky_relu leaky_relu_ threshold threshold_ gelu pad constant_pad_nd fill_ zero_
    masked_fill masked_fill_
""")
def _on_same_grid(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    return _compute(name, func, x, x._grid_for(name), args, kwargs)


@_serves("sigmoid sigmoid_ hardsigmoid hardsigmoid_ tanh tanh_")
def _on_fixed_grid(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    low, high = CODE_RANGES[x.dtype]
    count = high - low + 1
    scale, zero_point = (2 / count, low + count // 2) if "tanh" in name else (1 / count, low)
    return _compute(name, func, x, Grid(x.dtype, scale, zero_point), args, kwargs)


@_serves("dropout dropout_ alpha_dropout feature_alpha_dropout", "dropout#d")
def _dropout(name: str, func: Any, x: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
    options = dict(zip(("p", "training"), args)) | kwargs
    if options.get("p", 0.5) and options.get("training", options.get("train", "alpha" not in name)):
        raise refusal(f"{name} in training")
    return x


def _codes_on(grid: Grid, value: Any) -> Tensor:
    if not isinstance(value, QuantizedTensor):
        return grid.encode(mytorch.as_tensor(value, dtype=mytorch.float32))
    same = value._grid.axis is None and value._grid == grid
    return value._codes if same else grid.encode(value.dequantize())


@_serves("cat concat concatenate stack hstack vstack dstack")
def _join(name: str, func: Any, tensors: Any, *args: Any, **kwargs: Any) -> Any:
    """The result has the grid of the first."""
    if len({tensor.dtype for tensor in tensors}) > 1:
        raise RuntimeError(f"{name}: expected one quantized dtype: {[t.dtype for t in tensors]}")
    grid = tensors[0]._grid_for(name)
    return on_grid(func([_codes_on(grid, tensor) for tensor in tensors], *args, **kwargs), grid)


@_serves("__setitem__")
def _write(name: str, func: Any, x: QuantizedTensor, index: Any, value: Any) -> None:
    x._codes[index] = _codes_on(x._grid_for(name), value)


@_serves("copy_")
def _copy_into(
    name: str, func: Any, x: QuantizedTensor, src: Tensor, non_blocking: bool = False
) -> Any:
    """A quantized source brings its grid along."""
    if not isinstance(src, QuantizedTensor):
        x._codes.copy_(x._grid.encode(src.float().expand(x.shape)), non_blocking)
        return x
    if src.dtype is not x.dtype or (src._grid.axis is not None and src.shape != x.shape):
        raise RuntimeError(
            f"copy_: cannot copy {src.dtype} of shape {list(src.shape)} and {src.qscheme()} to "
            f"{x.dtype} of shape {list(x.shape)}"
        )
    x._codes.copy_(src._codes, non_blocking)
    x._grid = src._grid.to(x.device)
    return x


@_serves("eq ne lt le gt ge __eq__ __ne__ __lt__ __le__ __gt__ __ge__")
def _compare(name: str, func: Any, x: Any, other: Any) -> Any:
    return func(*(v.dequantize() if isinstance(v, QuantizedTensor) else v for v in (x, other)))


@_serves("equal")
def _equal(name: str, func: Any, x: Tensor, other: Tensor) -> bool:
    if not (isinstance(x, QuantizedTensor) and isinstance(other, QuantizedTensor)):
        return False
    if x.dtype is not other.dtype or x._grid.axis != other._grid.axis:
        return False
    pairs = zip((x._codes, *x._grid[1:3]), (other._codes, *other._grid[1:3]))
    return all(a.equal(b) if isinstance(a, Tensor) else a == b for a, b in pairs)
