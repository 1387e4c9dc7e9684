"""Fused layers that train with fake-quantized weights."""

from typing import Any

from mytorch import Tensor, _not_yet, nn
from mytorch.ao.nn import intrinsic, qat
from mytorch.ao.nn._family import RANKS, define
from mytorch.nn.utils.fusion import fuse_conv_bn_weights

__all__ = ["freeze_bn_stats", "update_bn_stats"]


class _WithBatchNorm(qat._FakeQuantized):
    """Rounds the weight as it will be once the batch norm, which still trains, is folded in."""

    _version = 2
    _NORM: Any

    def __init__(
        self,
        *args: Any,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        freeze_bn: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(self, nn.Linear) and len(args) < 8:
            kwargs.setdefault("bias", False)
        super().__init__(*args, **kwargs)
        self.bn = self._NORM(len(self.weight), eps, momentum, device=self.weight.device)
        self._modules["weight_fake_quant"] = self._modules.pop("weight_fake_quant")  # goes last
        nn.init.uniform_(self.bn.weight)
        self.freeze_bn = freeze_bn
        self.bn.training = not freeze_bn

    def _before_relu(self, input: Tensor) -> Tensor:
        bn, trailing = self.bn, (1,) * (self.weight.ndim - 2)
        gain = (1 if bn.weight is None else bn.weight) / (bn.running_var + bn.eps).sqrt()
        weight = self.weight_fake_quant(self.weight * gain.view(-1, 1, *trailing))
        # A gain of zero has left nothing to undo, and the batch norm multiplies by it again.
        output = self._product(input, weight, None) / (gain + (gain == 0)).view(-1, *trailing)
        return bn(output if self.bias is None else output + self.bias.view(-1, *trailing))

    def _folded(self) -> tuple[Tensor, Tensor | None]:
        bn = self.bn
        norm = bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias
        return fuse_conv_bn_weights(self.weight, self.bias, *norm)

    def update_bn_stats(self) -> Any:
        """Lets the batch norm's statistics change again."""
        self.freeze_bn, self.bn.training = False, True
        return self

    def freeze_bn_stats(self) -> Any:
        """Keeps the batch norm's statistics as they are."""
        self.freeze_bn, self.bn.training = True, False
        return self

    def train(self, mode: bool = True) -> Any:
        """Frozen statistics stay frozen."""
        super().train(mode)
        self.bn.training = mode and not self.freeze_bn
        return self

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """The replacement of a float layer."""
        new = super().from_float(mod)
        for name in "weight bias running_mean running_var num_batches_tracked eps momentum".split():
            setattr(new.bn, name, getattr(mod[1], name))
        return new


def update_bn_stats(mod: nn.Module) -> None:
    """For `Module.apply`. As in PyTorch, it acts on convolutions only."""
    if isinstance(mod, _WithBatchNorm) and not isinstance(mod, nn.Linear):
        mod.update_bn_stats()


def freeze_bn_stats(mod: nn.Module) -> None:
    """For `Module.apply`. As in PyTorch, it acts on convolutions only."""
    if isinstance(mod, _WithBatchNorm) and not isinstance(mod, nn.Linear):
        mod.freeze_bn_stats()


def _define(name: str, *bases: type, **attributes: Any) -> None:
    source = getattr(intrinsic, name)
    define(globals(), name, *bases, _FLOAT_MODULE=source, _relu="ReLU" in name, **attributes)


_define("LinearReLU", qat.Linear)
_define("LinearBn1d", _WithBatchNorm, nn.Linear, _NORM=nn.BatchNorm1d)
for _rank in RANKS:
    _define(f"ConvReLU{_rank}d", getattr(qat, f"Conv{_rank}d"))
    _conv, _norm = getattr(nn, f"Conv{_rank}d"), getattr(nn, f"BatchNorm{_rank}d")
    _define(f"ConvBn{_rank}d", _WithBatchNorm, _conv, _NORM=_norm)
    _define(f"ConvBnReLU{_rank}d", globals()[f"ConvBn{_rank}d"])


def __getattr__(name: str) -> Any:
    raise _not_yet.attribute_error(__name__, name)
