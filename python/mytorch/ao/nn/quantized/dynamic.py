"""Layers with quantized weights that take and give floats, and quantize each input as it comes."""

from typing import Any

import mytorch
from mytorch import _C, Tensor, _not_yet, nn
from mytorch.ao.nn._family import check_source
from mytorch.nn.utils.rnn import PackedSequence

from . import _linear
from ._base import QuantizedModule
from ._weights import blank_linear, check_weight_and_bias, pack_linear, quantize_weight

__all__ = ["GRU", "LSTM", "GRUCell", "LSTMCell", "Linear", "RNNCell"]


def _qconfig_of(mod: Any) -> Any:
    return getattr(mod, "qconfig", None) or mytorch.ao.quantization.default_dynamic_qconfig


class Linear(_linear.Linear):
    """A linear layer with qint8 or float16 weights. As in PyTorch, inputs get 7 bits."""

    _version = 4
    _PREFIX = "DynamicQuantized"

    def forward(self, x: Tensor) -> Tensor:
        return self._packed_params._packed_params.run_on_floats(x, self._relu)

    def extra_repr(self) -> str:
        held = self._packed_params
        scheme = f", qscheme={held._packed_params.grid.scheme}" if held.dtype is _C.qint8 else ""
        return f"{self._sizes()}, dtype={held.dtype}{scheme}"

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        return cls._with_weights_of(mod, _qconfig_of(mod), use_precomputed_fake_quant)


def _advance(mode: str, from_input: Tensor, from_state: Tensor, states: Any) -> tuple[Tensor, ...]:
    """The next states, from the two products of a step."""
    if mode == "GRU":
        size = states[0].size(1)
        reset, update = (from_input[:, :-size] + from_state[:, :-size]).sigmoid_().chunk(2, 1)
        new = from_input[:, -size:].addcmul(reset, from_state[:, -size:]).tanh_()
        return (new.lerp(states[0], update),)
    gates = from_state.add_(from_input)
    if mode != "LSTM":
        return (gates.tanh_() if mode == "RNN_TANH" else gates.relu_(),)
    candidate = gates.chunk(4, 1)[2].tanh()
    admit, keep, _, show = gates.sigmoid_().chunk(4, 1)
    cell = (keep * states[1]).addcmul_(admit, candidate)
    return cell.tanh().mul_(show), cell


class _Recurrent(QuantizedModule):
    """Takes the arguments of its float layer, and the `dtype` of the weights."""

    _PREFIX = "DynamicQuantized"
    _FLOAT_MODULE: Any
    _packed: dict[str, Any]  # by what follows "weight" in the float layer's names

    def __init__(self, *args: Any, dtype: _C.dtype = _C.qint8, **kwargs: Any) -> None:
        outline = self._FLOAT_MODULE(*args, **kwargs, device="meta")
        self._copy_settings(outline, dtype)
        for key, weight, _ in self._pairs(outline):
            self._packed[key] = blank_linear(len(weight), weight.size(1), self.bias, dtype)

    def _copy_settings(self, layer: Any, dtype: _C.dtype) -> None:
        if getattr(layer, "proj_size", 0):
            raise NotImplementedError("an LSTM with proj_size cannot be quantized")
        nn.Module.__init__(self)
        vars(self).update({k: v for k, v in vars(layer).items() if k not in vars(self)})
        self.dtype, self._packed = dtype, {}

    @staticmethod
    def _pairs(layer: Any) -> list[tuple[str, Any, Any]]:
        names = getattr(layer, "_flat_weights_names", ("weight_ih", "weight_hh"))
        keys = [name.removeprefix("weight") for name in names if name.startswith("weight")]
        return [(k, getattr(layer, f"weight{k}"), getattr(layer, f"bias{k}", None)) for k in keys]

    def get_weight(self) -> dict[str, Tensor]:
        """The weights, under the float layer's names."""
        return {f"weight{key}": packed.unpack()[0] for key, packed in self._packed.items()}

    def get_bias(self) -> dict[str, Tensor | None]:
        """The biases, under the float layer's names."""
        return {f"bias{key}": packed.bias for key, packed in self._packed.items()}

    def set_weight_bias(self, weight_bias_dict: dict[str, Any]) -> None:
        """Takes the entries of `get_weight` and `get_bias`."""
        fresh = {}
        for key, old in self._packed.items():
            weight, bias = weight_bias_dict[f"weight{key}"], weight_bias_dict[f"bias{key}"]
            check_weight_and_bias(weight, bias, old.shape)
            bias = None if bias is None else bias.detach().to("cpu", copy=True)
            fresh[key] = pack_linear(weight, bias, self.dtype)
        self._packed = fresh

    def _own_state(self) -> dict[str, Any]:
        return self.get_weight() | self.get_bias()

    def _set_own_state(self, state: dict[str, Any]) -> None:
        self.set_weight_bias(state)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        check_source(cls, mod, cls._FLOAT_MODULE)
        make_observer, new = _qconfig_of(mod).weight, cls.__new__(cls)
        new._copy_settings(mod, make_observer().dtype)
        for key, weight, bias in cls._pairs(mod):
            if new.dtype is not mytorch.float16:
                weight = quantize_weight(weight, make_observer())
            bias = None if bias is None else bias.detach().to("cpu", mytorch.float32)
            new._packed[key] = pack_linear(weight, bias, new.dtype)
        return new.train(mod.training)


class _Layers(_Recurrent, nn.RNNBase):
    """It only infers, so there is no dropout between its layers."""

    _version = 2
    __getstate__ = nn.Module.__getstate__

    def _sweep(self, name: str, data: Tensor, sizes: list[int], start: Any) -> tuple[Tensor, Any]:
        """One layer in one direction. Step t has the first sizes[t] sequences."""
        steps = self._packed[f"_ih{name}"].run_on_floats(data).split(sizes)
        recurrent, order = self._packed[f"_hh{name}"], -1 if name.endswith("reverse") else 1
        states, outputs = start, []
        for from_input, count in zip(steps[::order], sizes[::order]):
            whole = count == sizes[0]
            active = states if whole else [state[:count] for state in states]
            fresh = _advance(self.mode, from_input, recurrent.run_on_floats(active[0]), active)
            outputs.append(fresh[0])
            if not whole:
                fresh = tuple(mytorch.cat([new, old[count:]]) for new, old in zip(fresh, states))
            states = fresh
        return mytorch.cat(outputs[::order]), states

    def _run(self, input: Any, states: Any) -> tuple[Any, Any]:
        packed, batch_dim = isinstance(input, PackedSequence), int(not self.batch_first)
        data, sizes, order, undo = input if packed else (input, None, None, None)
        if not packed:
            self._check_ranks(data, states or ())
            if data.ndim == 2:
                states = states and [state.unsqueeze(1) for state in states]
                output, last = self._run(data.unsqueeze(batch_dim), states)
                return output.squeeze(batch_dim), tuple(state.squeeze(1) for state in last)
        self._check_input(data, sizes, mytorch.float32)
        states = states or [data.new_zeros(shape) for shape in self._state_shapes(data, sizes)]
        self._check_states(data, states, sizes)
        states = [state.detach() for state in self.permute_hidden(states, order)]
        if sizes is not None:
            data, last = self._stack(data, sizes.tolist(), states)
            return PackedSequence(data, sizes, order, undo), self.permute_hidden(last, undo)
        data = data.movedim(batch_dim, 1)
        length, batch = data.shape[:2]
        if not length:
            raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
        data, last = self._stack(data.flatten(0, 1), [batch] * length, states)
        return data.unflatten(0, (length, batch)).movedim(1, batch_dim), last

    def _stack(self, data: Tensor, sizes: list[int], states: Any) -> tuple[Tensor, Any]:
        starts, ends = zip(*states), []
        for depth in range(self.num_layers):
            names = (f"_l{depth}", f"_l{depth}_reverse")[: 1 + self.bidirectional]
            sweeps = [self._sweep(name, data, sizes, next(starts)) for name in names]
            data = mytorch.cat([output for output, _ in sweeps], 1)
            ends += [last for _, last in sweeps]
        return data, tuple(map(mytorch.stack, zip(*ends)))


class LSTM(_Layers):
    """An LSTM with qint8 or float16 weights."""

    _FLOAT_MODULE = nn.LSTM

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        return self._run(input, None if hx is None else list(hx))


class GRU(_Layers):
    """A GRU with qint8 or float16 weights."""

    _FLOAT_MODULE = nn.GRU

    def forward(self, input: Any, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        return self._run_one_state(input, hx)


class _Cell(_Recurrent, nn.RNNCellBase):
    def _step_states(self, mode: str, input: Tensor, given: Any, count: int) -> Any:
        rows = self._batched(input, "input", input)
        shape = len(rows), self.hidden_size
        states = [self._batched(state.detach(), "hidden", input) for state in given]
        states = states or [rows.new_zeros(shape)] * count
        if [state.shape for state in states] != [shape] * count:
            found = [list(state.shape) for state in states]
            raise RuntimeError(
                f"expected {count} hidden state(s) of {list(shape)}, but got {found}"
            )
        from_input, from_state = (
            self._packed[key].run_on_floats(operand)
            for key, operand in (("_ih", rows), ("_hh", states[0]))
        )
        fresh = _advance(mode, from_input, from_state, states)
        return tuple(state.squeeze(0) for state in fresh) if input.ndim == 1 else fresh

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        mode = f"RNN_{self.nonlinearity.upper()}" if isinstance(self, RNNCell) else "GRU"
        return self._step_states(mode, input, () if hx is None else (hx,), 1)[0]


class RNNCell(_Cell):
    """One step of an Elman network with qint8 or float16 weights."""

    _FLOAT_MODULE = nn.RNNCell


class GRUCell(_Cell):
    """One step of `GRU`."""

    _FLOAT_MODULE = nn.GRUCell


class LSTMCell(_Cell):
    """One step of `LSTM`."""

    _FLOAT_MODULE = nn.LSTMCell

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        return self._step_states("LSTM", input, hx or (), 2)


def __getattr__(name: str) -> Any:
    raise _not_yet.attribute_error(__name__, name)
