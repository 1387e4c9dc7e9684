"""Checks of derivatives against finite differences.

A complex number counts as two real ones, so one real Jacobian covers every mix of dtypes.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mytorch
from mytorch._tensor import Tensor

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]


class GradcheckError(RuntimeError):
    """A derivative does not agree with the function."""


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.dtype.is_floating_point or value.dtype.is_complex)


def _tracked(values: Any) -> list[Tensor]:
    return [t for t in _as_tuple(values) if isinstance(t, Tensor) and t.requires_grad]


def _flatten(tensor: Tensor) -> Tensor:
    """A copy as a vector of doubles."""
    data = tensor.detach()
    parts = mytorch.view_as_real(data.resolve_conj()) if data.dtype.is_complex else data
    return parts.to("cpu", mytorch.float64, copy=True).reshape(-1)


class _Probes:
    """The directions in which a tensor is examined: every axis, or one that is random."""

    def __init__(self, like: Tensor, generator: Any) -> None:
        self.like = like
        self.size = like.numel() * (2 if like.dtype.is_complex else 1)
        self.random = None
        if generator is not None and self.size:
            drawn = mytorch.rand(self.size, dtype=mytorch.float64, generator=generator) + 0.1
            self.random = drawn / (drawn * drawn).sum().sqrt()

    def __iter__(self) -> Iterator[Tensor]:
        like = self.like
        for i in range(self.size if self.random is None else 1):
            flat = self.random
            if flat is None:
                flat = mytorch.zeros(self.size, dtype=mytorch.float64)
                flat[i] = 1
            if like.dtype.is_complex:
                flat = mytorch.view_as_complex(flat.view(-1, 2))
            yield flat.reshape(like.shape).to(like.device, like.dtype)

    def components(self, tensor: Tensor | None) -> Tensor:
        flat = _flatten(mytorch.zeros_like(self.like) if tensor is None else tensor)
        return flat if self.random is None else (flat * self.random).sum().reshape(1)


class _Check:
    """The Jacobians of one function, by (output, input), with a row per direction of the input."""

    def __init__(self, func: Callable[..., Any], args: tuple[Any, ...], fast: bool) -> None:
        self.func, self.args = func, args
        self.call = lambda: _as_tuple(func(*args))
        self.inputs = _tracked(args)
        self.outputs = self.call()
        generator = mytorch.Generator().manual_seed(0) if fast else None
        self.steps = [_Probes(x, generator) for x in self.inputs]
        checked = [j for j, y in enumerate(self.outputs) if _is_inexact(y) and y.numel()]
        # Outputs outside the graph are constants by declaration, unless that is all of them.
        checked = [j for j in checked if self.outputs[j].requires_grad] or checked
        self.weights = {j: _Probes(self.outputs[j], generator) for j in checked}

    def _evaluate(self, x: Tensor, step: Tensor) -> dict[int, Tensor]:
        # In place, because the function may use a tensor that it holds, such as a parameter.
        original = x.data.clone()
        x.data.add_(step)
        try:
            outputs = self.call()
            return {j: probes.components(outputs[j]) for j, probes in self.weights.items()}
        finally:
            x.data.copy_(original)

    def numerical(self, eps: float) -> dict[tuple[int, int], Tensor]:
        rows: dict[tuple[int, int], list[Tensor]] = {}
        for i, x in enumerate(self.inputs):
            for step in self.steps[i]:
                above, below = self._evaluate(x, step * eps), self._evaluate(x, step * -eps)
                for j in above:
                    rows.setdefault((j, i), []).append((above[j] - below[j]) / (2 * eps))
        return {key: mytorch.stack(found) for key, found in rows.items()}

    def grads(self, output: Tensor, weight: Tensor, batched: bool = False) -> Sequence[Any]:
        if not output.requires_grad:
            return [None] * len(self.inputs)
        return mytorch.autograd.grad(
            output, self.inputs, weight, True, allow_unused=True, is_grads_batched=batched
        )

    def analytical(self) -> dict[tuple[int, int], Tensor]:
        columns: dict[tuple[int, int], list[Tensor]] = {}
        for j, weights in self.weights.items():
            for weight in weights:
                for i, grad in enumerate(self.grads(self.outputs[j], weight)):
                    columns.setdefault((j, i), []).append(self.steps[i].components(grad))
        return {key: mytorch.stack(found, 1) for key, found in columns.items()}

    def compare(self, eps: float, atol: float, rtol: float, nondet_tol: float) -> None:
        found, again = self.analytical(), self.analytical()
        for (j, i), expected in self.numerical(eps).items():
            if not ((found[j, i] - expected).abs() <= atol + rtol * expected.abs()).all():
                raise GradcheckError(
                    f"Jacobian mismatch for output {j} with respect to input {i},\n"
                    f"numerical:{expected}\nanalytical:{found[j, i]}\n"
                )
            gap = (found[j, i] - again[j, i]).abs().max().item()
            if gap > nondet_tol:
                raise GradcheckError(
                    f"Backward is not reentrant: two runs for output {j} and input {i} differ "
                    f"by {gap}, and nondet_tol is {nondet_tol}."
                )

    def _tangents(self, x: Tensor, step: Tensor) -> dict[int, Tensor]:
        from . import forward_ad  # not at start-up

        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, step)
            outputs = _as_tuple(self.func(*(dual if arg is x else arg for arg in self.args)))
            tangents = {j: forward_ad.unpack_dual(outputs[j]).tangent for j in self.weights}
        return {j: probes.components(tangents[j]) for j, probes in self.weights.items()}

    def compare_tangents(self, eps: float, atol: float, rtol: float) -> None:
        columns = [
            [self._tangents(x, step) for step in steps] for x, steps in zip(self.inputs, self.steps)
        ]
        for (j, i), expected in self.numerical(eps).items():
            found = mytorch.stack([tangents[j] for tangents in columns[i]])
            if not ((found - expected).abs() <= atol + rtol * expected.abs()).all():
                raise GradcheckError(
                    f"Jacobian computed with forward mode mismatch for output {j} with respect to "
                    f"input {i},\nnumerical:{expected}\nanalytical:{found}\n"
                )

    def check_zero_weights(self, check_dtypes: bool) -> None:
        for y in _tracked(self.outputs):
            for x, grad in zip(self.inputs, self.grads(y, mytorch.zeros_like(y))):
                if grad is not None and check_dtypes and grad.dtype != x.dtype:
                    raise GradcheckError(f"Gradient has dtype {grad.dtype}, not {x.dtype}")
                if grad is not None and (grad != 0).any():
                    raise GradcheckError("backward not multiplied by grad_output")

    def check_absent_weights(self) -> None:
        class Mute(mytorch.autograd.Function):
            forward = staticmethod(lambda ctx, y: y.clone())
            backward = staticmethod(lambda ctx, grad: None)

        for y in _tracked(self.outputs):
            try:
                grads = self.grads(Mute.apply(y), mytorch.ones_like(y))
            except Exception as error:
                raise GradcheckError(
                    "Expected backward function to handle undefined output grads."
                ) from error
            if any(grad is not None and (grad != 0).any() for grad in grads):
                raise GradcheckError(
                    "Expected all input grads to be undefined or zero when all output grads are "
                    "undefined or zero."
                )

    def check_batches(self, atol: float, rtol: float) -> None:
        for y in _tracked(self.outputs):
            weights = [mytorch.ones_like(y), mytorch.full_like(y, -2)]
            alone = [self.grads(y, weight) for weight in weights]
            for both, *each in zip(self.grads(y, mytorch.stack(weights), True), *alone):
                if both is not None and not both.allclose(mytorch.stack(each), rtol, atol):
                    raise GradcheckError("Batched gradients differ from those computed singly")


def _check_inputs(args: tuple[Any, ...]) -> None:
    inputs = _tracked(args)
    if not inputs:
        raise ValueError("gradcheck expects at least one input tensor to require gradient")
    for i, x in enumerate(inputs):
        if x.dtype not in (mytorch.float64, mytorch.complex128):
            warnings.warn(
                f"Input #{i} requires gradient and is not a double precision floating point or "
                f"complex, but {x.dtype}. The check will likely fail.",
                stacklevel=3,
            )
        if any(stride == 0 and size > 1 for size, stride in zip(x.shape, x.stride())):
            raise RuntimeError(
                f"Input #{i} has a dimension with stride 0, so its elements cannot be moved one "
                "at a time. Call .contiguous() on it first."
            )


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Whether the gradients of `func` agree with central differences of step `eps`.

    Use double precision. `fast_mode` checks one random projection of each Jacobian. `masked`
    concerns sparse tensors only.
    """
    if not (check_forward_ad or check_backward_ad):
        raise AssertionError(
            "Expected at least one of check_forward_ad or check_backward_ad to be True"
        )
    if check_batched_forward_grad:
        raise NotImplementedError(
            "gradcheck: check_batched_forward_grad needs vmap, which mytorch lacks"
        )
    args = _as_tuple(inputs)
    _check_inputs(args)
    try:
        check = _Check(func, args, fast_mode)
        if check_forward_ad:
            check.compare_tangents(eps, atol, rtol)
        if not check_backward_ad:
            return True
        check.compare(eps, atol, rtol, nondet_tol)
        check.check_zero_weights(check_grad_dtypes)
        if check_undefined_grad:
            check.check_absent_weights()
        if check_batched_grad:
            check.check_batches(atol, rtol)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck`, with its `options`, of the backward pass of `func`.

    `grad_outputs` has a tensor per differentiable output, and is random by default.
    """
    args = _as_tuple(inputs)
    if grad_outputs is None:
        grad_outputs = [
            mytorch.testing.make_tensor(
                y.shape,
                dtype=mytorch.promote_types(y.dtype, mytorch.float64),
                device=y.device,
                low=-1,
                high=1,
                requires_grad=True,
                noncontiguous=gen_non_contig_grad_outputs,
            )
            for y in _tracked(func(*args))
        ]

    def gradients(*values: Any) -> list[Tensor]:
        own, weights = values[: len(args)], values[len(args) :]
        grads = mytorch.autograd.grad(
            _tracked(func(*own)), _tracked(own), weights, create_graph=True, allow_unused=True
        )
        return [grad for grad in grads if grad is not None]

    return gradcheck(
        gradients,
        (*args, *_as_tuple(grad_outputs)),
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        **options,
    )
