"""What quantized layers share: their names, their output grid, and state that is no tensor."""

import contextlib
from typing import Any

import mytorch
from mytorch import _C, Tensor, nn
from mytorch._quantized import Grid, QuantizedTensor


class QuantizedModule(nn.Module):
    """Its state dict has the entries of `_own_state`, besides its parameters and buffers."""

    _PREFIX = "Quantized"
    _relu = False

    def _get_name(self) -> str:
        return self._PREFIX + type(self).__name__

    def _own_state(self) -> dict[str, Any]:
        return {}

    def _set_own_state(self, state: dict[str, Any]) -> None:
        """Checks all of the state before it changes anything."""

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update({prefix + name: value for name, value in self._own_state().items()})

    def _load_from_state_dict(
        self,
        state_dict: Any,
        prefix: str,
        local_metadata: Any,
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        state, rest = self._own_state(), dict(state_dict)
        for name in state:
            if prefix + name not in rest:
                missing_keys.append(prefix + name)
            state[name] = rest.pop(prefix + name, state[name])
        try:
            self._set_own_state(state)
        except (RuntimeError, TypeError, ValueError) as error:
            error_msgs.append(f'While loading "{prefix.rstrip(".")}": {error}')
        reports = missing_keys, unexpected_keys, error_msgs
        super()._load_from_state_dict(rest, prefix, local_metadata, strict, *reports)


class WithOutputGrid(QuantizedModule):
    """Its results have the `scale` and `zero_point` that calibration found."""

    _grid = Grid(_C.quint8, 1.0, 0)

    @property
    def scale(self) -> float:
        """The scale of the output."""
        return self._grid.scale

    @scale.setter
    def scale(self, value: float) -> None:
        self._grid = self._grid._replace(scale=float(value))

    @property
    def zero_point(self) -> int:
        """The zero point of the output."""
        return self._grid.zero_point

    @zero_point.setter
    def zero_point(self, value: int) -> None:
        self._grid = self._grid._replace(zero_point=int(value))

    def _own_state(self) -> dict[str, Any]:
        scale = mytorch.tensor(self.scale, dtype=mytorch.float32, device="cpu")
        return {"scale": scale, "zero_point": mytorch.tensor(self.zero_point, device="cpu")}

    def _set_own_state(self, state: dict[str, Any]) -> None:
        self.scale, self.zero_point = float(state["scale"]), int(state["zero_point"])

    def _calibrated_as(self, mod: Any) -> Any:
        self.scale, self.zero_point = observed_grid(mod)
        self.training = mod.training
        return self


def observed_grid(mod: Any) -> tuple[float, int]:
    observer = getattr(mod, "activation_post_process", None)
    if observer is None:
        raise AssertionError(f"{type(mod).__name__} has no observer: prepare the model first")
    scale, zero_point = observer.calculate_qparams()
    return float(scale), int(zero_point)


def input_grid(layer: str, input: Any) -> Grid:
    """That of a tensor which is quantized per tensor."""
    if not isinstance(input, QuantizedTensor):
        raise NotImplementedError(
            f"{layer} takes a quantized tensor, but got {getattr(input, 'dtype', type(input))}. "
            "Put a QuantStub before it, or set its qconfig to None to leave it in floats."
        )
    return input._grid_for(layer)


def without_autocast() -> contextlib.AbstractContextManager[Any]:
    """For layers that compute through floats: 16 bits would miss the nearest code."""
    is_on = mytorch.is_autocast_enabled("cpu")
    return mytorch.autocast("cpu", enabled=False) if is_on else contextlib.nullcontext()


def requantized(values: Tensor, dtype: _C.dtype, scale: Any, zero_point: Any) -> Tensor:
    return mytorch.quantize_per_tensor(values, scale, int(zero_point), dtype)
