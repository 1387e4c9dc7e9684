"""How tensors are printed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mytorch
from mytorch._tensor import Tensor

_PROFILES: dict[str, dict[str, Any]] = {
    "default": {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80},
    "short": {"precision": 2, "threshold": 1000, "edgeitems": 2, "linewidth": 80},
    "full": {"precision": 4, "threshold": math.inf, "edgeitems": 3, "linewidth": 80},
}
_options: dict[str, Any] = {**_PROFILES["default"], "sci_mode": None}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """A tensor with more than `threshold` elements shows `edgeitems` at each end of a dimension."""
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"profile must be one of {list(_PROFILES)}, but got {profile!r}")
    given = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    _options.update(_PROFILES.get(profile or "", {}), sci_mode=sci_mode)
    _options.update({name: value for name, value in given.items() if value is not None})


@contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    outer = dict(_options)
    set_printoptions(**options)
    try:
        yield
    finally:
        _options.update(outer)


def _shown(tensor: Tensor, abridged: bool) -> Any:
    """The values as nested lists, with Ellipsis where some are left out."""
    edge = _options["edgeitems"]
    if not abridged or all(size <= 2 * edge for size in tensor.shape):
        return tensor.tolist()
    size = tensor.size(0)
    places: list[Any] = (
        [*range(edge), ..., *range(size - edge, size)] if size > 2 * edge else [*range(size)]
    )
    return [i if i is ... else _shown(tensor.select(0, i), abridged) for i in places]


def _leaves(values: Any) -> Iterator[Any]:
    if isinstance(values, list):
        for item in values:
            yield from _leaves(item)
    elif values is not ...:
        yield values


def _notation(ordinary: list[float]) -> Callable[[float], str]:
    """One way of writing for all numbers, chosen from those that are finite and not zero."""
    sizes = [abs(value) for value in ordinary] or [1.0]
    scientific = max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4
    if _options["sci_mode"] is not None:
        scientific = _options["sci_mode"]
    if not scientific and all(value.is_integer() for value in ordinary):
        return lambda value: f"{value:.0f}" + "." * math.isfinite(value)
    return f"{{:.{_options['precision']}{'e' if scientific else 'f'}}}".format


def _column(numbers: list[Any]) -> tuple[Callable[[Any], str], int]:
    """A function that writes a number, padded to the returned width."""
    write: Callable[[Any], str] = str
    if numbers and isinstance(numbers[0], float):
        numbers = [value for value in numbers if value and math.isfinite(value)]
        write = _notation(numbers)
    width = max(map(len, map(write, numbers)), default=1)
    return lambda value: write(value).rjust(width), width


def _complex_column(numbers: list[complex]) -> tuple[Callable[[Any], str], int]:
    write_real, real_width = _column([number.real for number in numbers])
    write_imag, imag_width = _column([number.imag for number in numbers])

    def write(number: complex) -> str:
        imag = write_imag(number.imag).lstrip()
        return f"{write_real(number.real)}{'' if imag[0] == '-' else '+'}{imag}j"

    return write, real_width + imag_width + 1


def _layout(values: Any, ndim: int, indent: int, write: Callable[[Any], str], width: int) -> str:
    if ndim == 0:
        return write(values)
    if ndim == 1:
        words = [" ..." if value is ... else write(value) for value in values]
        count = max(1, (_options["linewidth"] - indent) // (width + 2))
        parts = [", ".join(words[start : start + count]) for start in range(0, len(words), count)]
    else:
        parts = [
            "..." if row is ... else _layout(row, ndim - 1, indent + 1, write, width)
            for row in values
        ]
    return "[" + ("," + "\n" * max(ndim - 1, 1) + " " * (indent + 1)).join(parts) + "]"


def _contents(tensor: Tensor, indent: int) -> str:
    if tensor.is_meta or tensor.numel() == 0:
        return "..." if tensor.is_meta else "[]"
    values = _shown(tensor.detach(), tensor.numel() > _options["threshold"])
    column = _complex_column if tensor.is_complex() else _column
    return _layout(values, tensor.ndim, indent, *column(list(_leaves(values))))


def _details(tensor: Tensor) -> Iterator[str]:
    """What the printed values do not show."""
    default = mytorch.get_default_dtype()
    blank = tensor.is_meta or tensor.numel() == 0
    if tensor.device.type != mytorch.get_default_device().type or tensor.is_cuda:
        yield f"device='{tensor.device}'"
    if tensor.is_meta or (blank and tensor.ndim != 1):
        yield f"size={tuple(tensor.shape)}"
    paired = mytorch.complex128 if default is mytorch.float64 else mytorch.complex64
    if tensor.dtype not in ([default] if blank else [default, paired, mytorch.int64, mytorch.bool]):
        yield f"dtype={tensor.dtype}"
    try:
        node = tensor.grad_fn
    except RuntimeError:  # a view whose history a write has made invalid
        yield "grad_fn=<Invalid>"
        return
    if node is not None:
        yield f"grad_fn=<{type(node).__name__}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def tensor_text(
    tensor: Tensor, contents: str | None = None, details: list[str] | None = None
) -> str:
    plain = type(tensor) is Tensor or type(tensor).__module__.endswith("torch.nn.parameter")
    text = "tensor(" if plain else f"{type(tensor).__name__}("
    indent = len(text)
    text += _contents(tensor, indent) if contents is None else contents
    used = len(text) - text.rfind("\n") + 1
    for detail in details or _details(tensor):
        if used + len(detail) + 2 > _options["linewidth"]:
            text, used = f"{text},\n{' ' * indent}{detail}", indent + len(detail)
        else:
            text, used = f"{text}, {detail}", used + len(detail) + 2
    return text + ")"
