"""Recurrent layers."""

import itertools
import numbers
import warnings
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch.nn import init
from mytorch.nn.modules.module import Module
from mytorch.nn.parameter import Parameter
from mytorch.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


def _draw_parameters(layer: "RNNBase | RNNCellBase") -> None:
    bound = layer.hidden_size**-0.5 if layer.hidden_size else 0.0
    for parameter in layer.parameters():
        init.uniform_(parameter, -bound, bound)


def _describe(layer: "RNNBase | RNNCellBase", **defaults: object) -> str:
    settings = {name: getattr(layer, name, usual) for name, usual in defaults.items()}
    unusual = (f", {name}={value}" for name, value in settings.items() if value != defaults[name])
    return f"{layer.input_size}, {layer.hidden_size}{''.join(unusual)}"


def _check_settings(layer: "RNNBase") -> None:
    if layer.mode not in _GATES:
        raise ValueError(f"Unrecognized RNN mode: {layer.mode}")
    kinds = {"input_size": int, "hidden_size": int, "bias": bool, "batch_first": bool}
    for name, kind in kinds.items():
        if not isinstance(value := getattr(layer, name), kind):
            raise TypeError(f"{name} should be of type {kind.__name__}, got: {value!r}")
    for name in ("input_size", "hidden_size", "num_layers"):
        if (value := getattr(layer, name)) <= 0:
            raise ValueError(f"{name} must be greater than zero, not {value}")
    if layer.proj_size < 0:
        raise ValueError(f"proj_size should be a positive integer or zero, not {layer.proj_size}")
    if layer.proj_size >= layer.hidden_size:
        sizes = f"{layer.proj_size} and {layer.hidden_size}"
        raise ValueError(f"proj_size has to be smaller than hidden_size, but they are {sizes}")
    if layer.dropout and layer.num_layers == 1:
        message = (
            "dropout acts between layers, so non-zero dropout expects num_layers greater than 1"
        )
        warnings.warn(message, stacklevel=4)


def _refuse_projection(options: dict[str, Any]) -> None:
    if "proj_size" in options:
        raise ValueError("proj_size argument is only supported for LSTM, not RNN or GRU")


class RNNBase(Module):
    """What `RNN`, `GRU` and `LSTM` share.

    The input is `(length, batch, features)`, or `(batch, length, features)` with `batch_first`, or
    has no batch, or is a `PackedSequence`. A state is `(layers * directions, [batch,] features)`,
    and starts at zero unless it is given. A call returns the output and the last state.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = float(dropout), bidirectional, proj_size
        is_number = isinstance(dropout, numbers.Number) and not isinstance(dropout, bool)
        if not (is_number and 0 <= self.dropout <= 1):
            raise ValueError(f"dropout should be a number in range [0, 1], not {dropout!r}")
        _check_settings(self)

        rows, shown = _GATES[mode] * hidden_size, proj_size or hidden_size
        sides = ("", "_reverse") if bidirectional else ("",)
        self._all_weights: list[list[str]] = []
        for depth, side in itertools.product(range(num_layers), sides):
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (rows, shown * len(sides) if depth else input_size),
                "weight_hh": (rows, shown),
                **({"bias_ih": (rows,), "bias_hh": (rows,)} if bias else {}),
                **({"weight_hr": (proj_size, hidden_size)} if proj_size else {}),
            }
            self._all_weights.append([f"{stem}_l{depth}{side}" for stem in shapes])
            for name, shape in zip(self._all_weights[-1], shapes.values(), strict=True):
                setattr(self, name, Parameter(mytorch.empty(shape, device=device, dtype=dtype)))
        self._flat_weights_names = [name for names in self._all_weights for name in names]
        self.reset_parameters()

    # Looked up at every call, so that whatever replaces or reparametrizes a weight is followed.
    @property
    def _flat_weights(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._flat_weights_names]

    def __getstate__(self) -> dict[str, Any]:
        """PyTorch stores the list, and needs it to load the layer."""
        held = vars(self) | self._parameters
        return super().__getstate__() | {
            "_flat_weights": [*map(held.get, self._flat_weights_names)]
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: state[name] for name in state if name != "_flat_weights"})

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def flatten_parameters(self) -> None:
        """Has nothing to do: no kernel needs the weights in one block of memory."""

    def reset_parameters(self) -> None:
        """Draws every parameter uniformly within 1 / sqrt(hidden_size) of 0."""
        _draw_parameters(self)

    def extra_repr(self) -> str:
        usual = {"proj_size": 0, "num_layers": 1, "bias": True, "batch_first": False}
        return _describe(self, **usual, dropout=0, bidirectional=False)

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Raises unless the input's dimensions and features fit this layer."""
        self._check_input(input, batch_sizes, getattr(self, self._flat_weights_names[0]).dtype)

    def _check_input(self, input: Tensor, batch_sizes: Tensor | None, dtype: mytorch.dtype) -> None:
        rank = 3 if batch_sizes is None else 2
        if input.dtype != dtype and not mytorch.is_autocast_enabled(
            "cuda" if input.is_cuda else "cpu"
        ):
            raise ValueError(
                f"RNN input dtype ({input.dtype}) does not match weight dtype ({dtype})"
            )
        if input.ndim != rank:
            raise RuntimeError(f"input must have {rank} dimensions, got {input.ndim}")
        if (width := input.size(-1)) != self.input_size:
            raise RuntimeError(
                f"input.size(-1) must be equal to input_size. "
                f"Expected {self.input_size}, got {width}"
            )

    def get_expected_hidden_size(
        self, input: Tensor, batch_sizes: Tensor | None
    ) -> tuple[int, int, int]:
        """The shape of the state: (layers * directions, batch, features)."""
        batch = input.size(1 - self.batch_first) if batch_sizes is None else int(batch_sizes[0])
        return len(self._all_weights), batch, self.proj_size or self.hidden_size

    def check_hidden_size(
        self,
        hx: Tensor,
        expected_hidden_size: tuple[int, int, int],
        msg: str = "Expected hidden size {}, got {}",
    ) -> None:
        """Raises unless the state has the expected shape."""
        if hx.shape != expected_hidden_size:
            raise RuntimeError(msg.format(expected_hidden_size, list(hx.shape)))

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """Raises unless the input and the state fit this layer and each other."""
        self.check_input(input, batch_sizes)
        self._check_states(input, hidden if self.mode == "LSTM" else [hidden], batch_sizes)

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """Reorders the batch of a state, or of each of several."""
        if permutation is None:
            return hx
        if isinstance(hx, Tensor):
            return hx.index_select(1, permutation)
        return tuple(state.index_select(1, permutation) for state in hx)

    def _state_shapes(self, input: Tensor, sizes: Tensor | None) -> list[tuple[int, int, int]]:
        shape = self.get_expected_hidden_size(input, sizes)
        return [shape, (*shape[:2], self.hidden_size)] if self.mode == "LSTM" else [shape]

    def _check_states(self, input: Tensor, states: Any, sizes: Tensor | None) -> None:
        shapes = self._state_shapes(input, sizes)
        if len(states) != len(shapes):
            raise RuntimeError(f"lstm expects two hidden states, but got {len(states)}")
        for position, shape in enumerate(shapes):
            label = f"hidden[{position}]" if len(shapes) > 1 else "hidden"
            self.check_hidden_size(states[position], shape, f"Expected {label} size {{}}, got {{}}")

    def _run(self, input: Any, states: Any) -> tuple[Any, Any]:
        """Takes and gives the states as a sequence, even if there is only one."""
        packed = isinstance(input, PackedSequence)
        data, sizes, order, undo = input if packed else (input, None, None, None)
        if not packed:
            self._check_ranks(data, states or ())
        single, batch_dim = not packed and data.ndim == 2, 1 - self.batch_first
        if single:
            data, states = data.unsqueeze(batch_dim), states and [s.unsqueeze(1) for s in states]
        weights = self._flat_weights
        self._check_input(data, sizes, weights[0].dtype)
        if states is None:
            states = [data.new_zeros(shape) for shape in self._state_shapes(data, sizes)]
        else:
            self._check_states(data, states, sizes)
            states = self.permute_hidden(states, order)

        operator = getattr(mytorch, self.mode.lower())
        start = states if self.mode == "LSTM" else states[0]
        settings = self.bias, self.num_layers, self.dropout, self.training, bool(self.bidirectional)
        if packed:
            output, *last = operator(data, sizes, start, weights, *settings)
            return PackedSequence(output, sizes, order, undo), self.permute_hidden(
                tuple(last), undo
            )
        output, *last = operator(data, start, weights, *settings, self.batch_first)
        if single:
            return output.squeeze(batch_dim), tuple(state.squeeze(1) for state in last)
        return output, tuple(last)

    def _check_ranks(self, input: Tensor, states: Any) -> None:
        rank = input.ndim
        if rank not in (2, 3):
            raise ValueError(f"{type(self).__name__}: Expected input to be 2D or 3D, got {rank}D")
        for state in states:
            if state.ndim != rank:
                kind = "batched" if rank == 3 else "unbatched"
                names = "hx and cx" if self.mode == "LSTM" else "hx"
                raise RuntimeError(
                    f"For {kind} {rank}-D input, {names} should also be {rank}-D but got "
                    f"{state.ndim}-D tensor"
                )

    def _run_one_state(self, input: Any, hx: Tensor | None) -> tuple[Any, Tensor]:
        output, (last,) = self._run(input, None if hx is None else [hx])
        return output, last


class RNN(RNNBase):
    """An Elman network: each state is tanh or ReLU of a linear map of the input and the last."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        _refuse_projection(kwargs)
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"Unknown nonlinearity {nonlinearity!r}: use 'tanh' or 'relu'")
        mode = f"RNN_{nonlinearity.upper()}"
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity

    def forward(self, input: Any, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        return self._run_one_state(input, hx)


class GRU(RNNBase):
    """Gated recurrent units. The weights stack the reset, update and new gates."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _refuse_projection(kwargs)
        super().__init__("GRU", *args, **kwargs)

    def forward(self, input: Any, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        return self._run_one_state(input, hx)


class LSTM(RNNBase):
    """Long short-term memory. The weights stack the input, forget, cell and output gates.

    The state is a pair, `(hidden, cell)`. `proj_size` maps the hidden state to fewer features.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)

    def get_expected_cell_size(
        self, input: Tensor, batch_sizes: Tensor | None
    ) -> tuple[int, int, int]:
        """The shape of the cell state: (layers * directions, batch, hidden_size)."""
        return self._state_shapes(input, batch_sizes)[1]

    def forward(
        self, input: Any, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Any, tuple[Tensor, Tensor]]:
        return self._run(input, None if hx is None else list(hx))


class RNNCellBase(Module):
    """One step of a recurrent layer. Input and state are `([batch,] features)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

        def blank(*columns: int) -> Parameter:
            shape = (num_chunks * hidden_size, *columns)
            return Parameter(mytorch.empty(shape, device=device, dtype=dtype))

        self.weight_ih, self.weight_hh = blank(input_size), blank(hidden_size)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, blank() if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws every parameter uniformly within 1 / sqrt(hidden_size) of 0."""
        _draw_parameters(self)

    def extra_repr(self) -> str:
        return _describe(self, bias=True, nonlinearity="tanh")

    def _batched(self, tensor: Tensor, label: str, input: Tensor) -> Tensor:
        if tensor.ndim not in (1, 2):
            name = type(self).__name__
            raise ValueError(f"{name}: Expected {label} to be 1D or 2D, got {tensor.ndim}D instead")
        return tensor.unsqueeze(0) if input.ndim == 1 else tensor

    def _step(self, operator: Any, input: Tensor, hx: Tensor | None) -> Tensor:
        rows = self._batched(input, "input", input)
        if hx is None:
            start = rows.new_zeros(rows.size(0), self.hidden_size)
        else:
            start = self._batched(hx, "hidden", input)
        state = operator(rows, start, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return state.squeeze(0) if input.ndim == 1 else state


class RNNCell(RNNCellBase):
    """One step of `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(f"Unknown nonlinearity: {self.nonlinearity}")
        return self._step(getattr(mytorch, f"rnn_{self.nonlinearity}_cell"), input, hx)


class GRUCell(RNNCellBase):
    """One step of `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(mytorch.gru_cell, input, hx)


class LSTMCell(RNNCellBase):
    """One step of `LSTM`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: mytorch.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        rows = self._batched(input, "input", input)
        if hx is None:
            start = [rows.new_zeros(rows.size(0), self.hidden_size)] * 2
        else:
            start = [self._batched(state, f"hx[{i}]", input) for i, state in enumerate(hx)]
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        hidden, cell = mytorch.lstm_cell(rows, start, *weights)
        return (hidden.squeeze(0), cell.squeeze(0)) if input.ndim == 1 else (hidden, cell)
