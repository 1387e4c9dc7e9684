"""The LBFGS optimizer."""

from collections.abc import Callable
from typing import Any

import mytorch
from mytorch._tensor import Tensor

from ._line_search import LineSearch, Point
from ._stepping import State, as_real, check_options
from .optimizer import Optimizer, ParamsT

Closure = Callable[[], Any]


class LBFGS(Optimizer):
    """A quasi-Newton method with a short memory. One step is up to `max_iter` iterations."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        check_options(defaults)
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")

    @property
    def _params(self) -> list[Tensor]:
        return self.param_groups[0]["params"]

    def _evaluate(self, closure: Closure) -> tuple[Any, Tensor]:
        """The loss, and all the gradients as one real vector."""
        with mytorch.enable_grad():
            loss = closure()
        grads = [
            mytorch.zeros_like(p) if p.grad is None else p.grad.resolve_conj() for p in self._params
        ]
        return loss, mytorch.cat([as_real(grad).reshape(-1) for grad in grads])

    def _move(self, distance: float, direction: Tensor) -> None:
        params = [as_real(param) for param in self._params]
        for param, part in zip(params, direction.split([param.numel() for param in params])):
            param.add_(part.view_as(param), alpha=distance)

    def _remember(self, state: State, grad: Tensor) -> None:
        """Adds the last move and its change of gradient to the history, if they show curvature."""
        change, move = grad - state["prev_flat_grad"], state["d"] * state["t"]
        curvature = change.dot(move)
        if curvature > 1e-10:
            for name, item in (("old_dirs", change), ("old_stps", move), ("ro", 1 / curvature)):
                state[name] = [*state[name], item][-self.param_groups[0]["history_size"] :]
            state["H_diag"] = curvature / change.dot(change)

    def _direction(self, state: State, grad: Tensor) -> Tensor:
        """The two-loop recursion, which multiplies by the estimate of the inverse Hessian."""
        if state["n_iter"] == 1:
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
            return -grad
        self._remember(state, grad)
        history = list(zip(state["old_dirs"], state["old_stps"], state["ro"]))
        direction, weights = -grad, []
        for change, move, inverse in reversed(history):
            weights.append(move.dot(direction) * inverse)
            direction.sub_(change, alpha=weights[-1])
        direction *= state["H_diag"]
        for (change, move, inverse), weight in zip(history, reversed(weights)):
            direction.add_(move, alpha=weight - change.dot(direction) * inverse)
        state["al"] = weights[::-1] + [None] * (self.param_groups[0]["history_size"] - len(weights))
        return direction

    def _search(
        self, closure: Closure, start: Point, state: State, budget: int
    ) -> tuple[Point, int]:
        origin, direction = [param.clone() for param in self._params], state["d"]

        def probe(distance: float) -> Point:
            self._move(distance, direction)
            loss, grad = self._evaluate(closure)
            for param, value in zip(self._params, origin):
                param.copy_(value)
            return Point(distance, float(loss), grad, grad.dot(direction).item())

        search = LineSearch(probe, start, direction.abs().max().item(), budget)
        return search.run(state["t"]), search.evaluations

    @mytorch.no_grad()
    def step(self, closure: Closure) -> Any:  # type: ignore[override]
        """`closure` must clear the gradients, compute them again, and return the loss."""
        options, state = self.param_groups[0], self.state[self._params[0]]
        if options["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(
                f"only 'strong_wolfe' is supported, not {options['line_search_fn']!r}"
            )
        first_loss, grad = self._evaluate(closure)
        loss, spent, tolerance = float(first_loss), 1, options["tolerance_change"]
        state.update(func_evals=state.get("func_evals", 0) + 1, n_iter=state.get("n_iter", 0))
        for iteration in range(1, options["max_iter"] + 1):
            if grad.abs().max() <= options["tolerance_grad"]:
                break
            state["n_iter"] += 1
            direction = self._direction(state, grad)
            caution = min(1.0, 1 / grad.abs().sum().item()) if state["n_iter"] == 1 else 1.0
            state.update(
                d=direction, t=caution * float(options["lr"]), prev_flat_grad=grad, prev_loss=loss
            )
            point, used = Point(0.0, loss, grad, grad.dot(direction).item()), 0
            if point.slope > -tolerance:
                break
            if options["line_search_fn"]:
                point, used = self._search(closure, point, state, options["max_eval"] - spent)
                state["t"], loss, grad = point.distance, point.loss, point.grad
            self._move(state["t"], direction)
            if not used and iteration < options["max_iter"]:
                (value, grad), used = self._evaluate(closure), 1
                loss = float(value)
            spent += used
            state["func_evals"] += used
            stalled = (direction * state["t"]).abs().max() <= tolerance or abs(
                loss - state["prev_loss"]
            ) < tolerance
            if stalled or spent >= options["max_eval"]:
                break
        return first_loss
