"""Running a custom operator: autocast, then autograd, then the kernel for the device."""

from collections.abc import Callable, Iterable
from typing import Any

import mytorch
from mytorch import Tensor, _not_yet
from mytorch.autograd.function import Function, FunctionMeta

from ._schema import Schema

Kernel = Callable[..., Any]

COMPOSITE, ANY_DEVICE = "CompositeImplicitAutograd", "CompositeExplicitAutograd"
DEVICE_KEYS = {"cpu": "CPU", "cuda": "CUDA", "meta": "Meta", "default": ANY_DEVICE}


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    nested = (each if isinstance(each, (list, tuple)) else [each] for each in values)
    return [item for items in nested for item in items if isinstance(item, Tensor)]


class Dispatcher:
    """The registrations of one overload."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        # By PyTorch's dispatch keys. The Autograd and Autocast kernels come back here.
        self.kernels: dict[str, Kernel] = {}
        self.sealed = False  # a stand-in of ours, which brings its own derivative and casts
        self.absent = False  # a name that a library expects, with nothing behind it

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.absent:
            raise NotImplementedError(_not_yet.message(self.schema.name))
        values, keywords = self.schema.bind(args, kwargs)
        tensors = tensors_in([*values, *keywords.values()])
        device = self._device_type(tensors, [*values, *keywords.values()])
        key = DEVICE_KEYS[device]
        cast = self.kernels.get(f"Autocast{key}")
        if cast and mytorch.is_autocast_enabled(device):
            with mytorch.autocast(device, enabled=False):
                return cast(*values, **keywords)
        recording = self.kernels.get(f"Autograd{key}") or self.kernels.get("Autograd")
        if recording and mytorch.is_grad_enabled() and any(t.requires_grad for t in tensors):
            return recording(*values, **keywords)
        for candidate in (key, ANY_DEVICE, COMPOSITE):
            if candidate in self.kernels:
                return self.kernels[candidate](*values, **keywords)
        remedy = "register_fake" if device == "meta" else "register_kernel"
        raise NotImplementedError(
            f"Could not run '{self.schema.name}' with arguments from the '{key}' backend: it has "
            f"kernels for {sorted(self.kernels)}. Add one with {remedy}."
        )

    @staticmethod
    def _device_type(tensors: list[Tensor], values: list[Any]) -> str:
        devices = [t.device for t in tensors] or [
            v for v in values if isinstance(v, mytorch.device)
        ]
        kinds = {device.type for device in devices}
        return "meta" if "meta" in kinds else "cuda" if "cuda" in kinds else "cpu"


def casting_kernel(op: Kernel, device_type: str, dtype: mytorch.dtype) -> Kernel:
    """For autocast: converts the floating-point tensors on a device, but those in float64."""

    def cast(value: Any) -> Any:
        if isinstance(value, list):
            return [cast(item) for item in value]
        eligible = isinstance(value, Tensor) and value.device.type == device_type
        eligible = eligible and value.is_floating_point() and value.dtype != mytorch.float64
        return value.to(dtype) if eligible else value

    return lambda *args, **kwargs: op(*map(cast, args), **kwargs)


def _spread(values: Iterable[Any]) -> tuple[list[Any], list[int | None]]:
    """Takes tensors out of lists, where autograd would not see them. Also gives the lengths."""
    flat: list[Any] = []
    lengths: list[int | None] = []
    for value in values:
        is_list = isinstance(value, list) and bool(tensors_in(value))
        flat += value if is_list else [value]
        lengths.append(len(value) if is_list else None)
    return flat, lengths


def _gather(flat: Iterable[Any], lengths: list[int | None]) -> tuple[Any, ...]:
    items = iter(flat)
    return tuple(next(items) if n is None else [next(items) for _ in range(n)] for n in lengths)


def recording_kernel(op: Dispatcher, backward: Kernel, setup_context: Kernel | None) -> Kernel:
    """For autograd: makes a call of the operator one node, whose derivative is `backward`."""

    def forward(ctx: Any, *flat: Any) -> Any:
        *leaves, call = flat
        inputs = _gather(leaves, call["inputs"])
        output = op(*inputs, **call["keywords"])
        call["single"] = not isinstance(output, tuple)
        results, call["outputs"] = _spread([output] if call["single"] else output)
        ctx._call = call
        ctx.needs_input_grad = _gather(ctx.needs_input_grad, call["inputs"])
        if setup_context:
            extra = {"keyword_only_inputs": call["keywords"]} if call["keywords"] else {}
            setup_context(ctx=ctx, inputs=inputs, output=output, **extra)
        return tuple(results)

    def derivative(ctx: Any, *grads: Any) -> Any:
        answer = backward(ctx, *_gather(grads, ctx._call["outputs"]))
        answer, lengths = answer if isinstance(answer, tuple) else (answer,), ctx._call["inputs"]
        if len(answer) != len(lengths):
            raise RuntimeError(
                f"the backward of {op.schema.name} returned an incorrect number of gradients "
                f"(expected {len(lengths)}, got {len(answer)})"
            )
        lists = ([g] if n is None else g or [None] * n for g, n in zip(answer, lengths))
        return *(grad for each in lists for grad in each), None

    members = {"forward": staticmethod(forward), "backward": staticmethod(derivative)}
    name = op.schema.name.replace("::", "_").replace(".", "_")
    function: Any = FunctionMeta(name, (Function,), members)

    def record(*args: Any, **keywords: Any) -> Any:
        leaves, lengths = _spread(args)
        call: dict[str, Any] = {"inputs": lengths, "keywords": keywords}
        outputs = _gather(function.apply(*leaves, call), call["outputs"])
        return outputs[0] if call["single"] else outputs

    return record
