"""Pruning: a tensor `name` becomes `name_orig * name_mask`, recomputed before every call."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import mytorch
from mytorch import Tensor

from ..modules import Module
from . import _norms


def _check_amount(amount: Any) -> Any:
    if not isinstance(amount, numbers.Real):
        raise TypeError(f"Invalid type for amount: {amount}. Must be int or float.")
    if float(amount) < 0 or (float(amount) > 1 and not isinstance(amount, numbers.Integral)):
        raise ValueError(
            f"amount={amount} should either be a float in the range [0, 1] or an integer >= 0"
        )
    return amount


def _count_to_prune(amount: Any, available: int) -> int:
    if not isinstance(amount, numbers.Integral):
        return round(amount * available)
    if int(amount) > available:
        raise ValueError(
            f"amount={amount} should be smaller than the number of parameters to prune={available}"
        )
    return int(amount)


def _channel_count(t: Tensor, dim: int) -> int:
    if t.ndim < 2:
        raise ValueError(
            "Structured pruning can only be applied to multidimensional tensors. "
            f"Found tensor of shape {t.shape}"
        )
    if not -t.ndim <= dim < t.ndim:
        raise IndexError(f"Invalid index {dim} for tensor of size {t.shape}")
    return t.size(dim)


def _without_elements(mask: Tensor, positions: Tensor) -> Tensor:
    return mask.reshape(-1).index_fill(0, positions, 0).view(mask.shape)


def _scores_for(tensor: Tensor, scores: Tensor | None) -> Tensor:
    if scores is not None and scores.shape != tensor.shape:
        raise AssertionError(
            f"importance_scores should have the same shape as the tensor, {tensor.shape}, "
            f"but has {scores.shape}"
        )
    return tensor if scores is None else scores


def _find_method(module: Module, name: str) -> int | None:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, BasePruningMethod) and hook._tensor_name == name:
            return key
    return None


class BasePruningMethod(ABC):
    """The hook that applies a mask. A subclass defines `compute_mask` and `PRUNING_TYPE`.

    On a tensor that is pruned already, an "unstructured" method sees the remaining elements, a
    "structured" one the remaining channels along its `dim`, and a "global" one everything.
    """

    PRUNING_TYPE: str
    _tensor_name: str

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask` with more zeros, chosen by the importance scores `t`."""

    def apply_mask(self, module: Module) -> Tensor:
        """The original parameter times its mask."""
        values, mask = (getattr(module, self._tensor_name + end) for end in ("_orig", "_mask"))
        return mask.to(values.dtype) * values

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls,
        module: Module,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> "BasePruningMethod":
        """Prunes `module.<name>` with `cls(*args, **kwargs)`, on top of any earlier pruning."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name = name
        tensor, earlier = getattr(module, name), _find_method(module, name)
        scores = _scores_for(tensor, importance_scores)
        if earlier is None:
            mask = method.compute_mask(scores, default_mask=mytorch.ones_like(tensor))
            module.register_parameter(name + "_orig", tensor)
            del module._parameters[name]
        else:
            previous = module._forward_pre_hooks[earlier]
            history = previous if isinstance(previous, PruningContainer) else [previous]
            method = PruningContainer(*history, method)
            mask = method.compute_mask(scores, getattr(module, name + "_mask").detach())
            del module._forward_pre_hooks[earlier]
        module.register_buffer(name + "_mask", mask)
        method(module, ())
        module.register_forward_pre_hook(method)
        return method

    def prune(
        self,
        t: Tensor,
        default_mask: Tensor | None = None,
        importance_scores: Tensor | None = None,
    ) -> Tensor:
        """A pruned copy of a tensor."""
        start = mytorch.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores_for(t, importance_scores), default_mask=start)

    def remove(self, module: Module) -> None:
        """Makes the pruned values the parameter for good, and drops the mask."""
        name = self._tensor_name
        parameter = getattr(module, name + "_orig")
        parameter.data = self.apply_mask(module).data
        for end in ("_orig", "_mask"):
            delattr(module, name + end)
        setattr(module, name, parameter)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order. A new mask comes from the last."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        if args:
            self._tensor_name = args[0]._tensor_name
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Appends a method, which must prune the same tensor as the others."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"{type(method)} is not a BasePruningMethod subclass")
        if method._tensor_name != self._tensor_name:
            raise ValueError(
                f"Can only add pruning methods acting on the parameter named "
                f"'{self._tensor_name}', but this one acts on '{method._tensor_name}'"
            )
        self._pruning_methods = (*self._pruning_methods, method)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        method, mask = self[-1], default_mask.to(t.dtype, copy=True)
        region = _remaining_region(method, mask)
        mask[region] = method.compute_mask(t[region], default_mask=mask[region]).to(mask.dtype)
        return mask


def _remaining_region(method: Any, mask: Tensor) -> Any:
    if method.PRUNING_TYPE == "global":
        return ...
    if method.PRUNING_TYPE == "unstructured":
        return mask == 1
    if method.PRUNING_TYPE != "structured":
        raise ValueError(f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE}")
    _channel_count(mask, method.dim)
    alive = _norms.as_matrix(mask, method.dim).sum(1) != 0
    return (*[slice(None)] * (method.dim % mask.ndim), alive)


class Identity(BasePruningMethod):
    """Prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class RandomUnstructured(BasePruningMethod):
    """Prunes random elements. Here and below, `amount` is a count (int) or a fraction (float)."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _check_amount(amount)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if count := _count_to_prune(self.amount, t.numel()):
            draws = mytorch.rand_like(t).reshape(-1)
            return _without_elements(default_mask, draws.topk(count).indices)
        return default_mask.clone()


class L1Unstructured(BasePruningMethod):
    """Prunes the elements of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _check_amount(amount)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        weakest = t.abs().reshape(-1).topk(_count_to_prune(self.amount, t.numel()), largest=False)
        return _without_elements(default_mask, weakest.indices)


class RandomStructured(BasePruningMethod):
    """Prunes random channels along `dim`."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount, self.dim = _check_amount(amount), dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        channels = _channel_count(t, self.dim)
        if count := _count_to_prune(self.amount, channels):
            chosen = mytorch.rand(channels).topk(count, largest=False).indices
            return default_mask.index_fill(self.dim, chosen.to(t.device), 0)
        return default_mask


class LnStructured(BasePruningMethod):
    """Prunes the channels along `dim` that have the least `n`-norm."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        self.amount, self.n, self.dim = _check_amount(amount), n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        count = _count_to_prune(self.amount, _channel_count(t, self.dim))
        norms = t.norm(self.n, [d for d in range(t.ndim) if d != self.dim % t.ndim])
        return default_mask.index_fill(self.dim, norms.topk(count, largest=False).indices, 0)


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != t.shape:
            raise AssertionError(f"the mask has shape {self.mask.shape}, but the tensor {t.shape}")
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: Module, name: str) -> Module:
    """Gives `module.<name>` a mask of ones."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: Module, name: str, amount: float) -> Module:
    """Prunes `module.<name>` with `RandomUnstructured`."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: Module, name: str, amount: float, importance_scores: Tensor | None = None
) -> Module:
    """Prunes `module.<name>` with `L1Unstructured`."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Module, name: str, amount: float, dim: int) -> Module:
    """Prunes `module.<name>` with `RandomStructured`."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Module,
    name: str,
    amount: float,
    n: Any,
    dim: int,
    importance_scores: Tensor | None = None,
) -> Module:
    """Prunes `module.<name>` with `LnStructured`."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Module, name: str, mask: Tensor) -> Module:
    """Prunes `module.<name>` where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: dict[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prunes several (module, name) pairs as if they were one tensor."""
    if importance_scores is not None and not isinstance(importance_scores, dict):
        raise TypeError("global_unstructured(): importance_scores must be of type dict")
    method = pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(
            f'Only "unstructured" PRUNING_TYPE supported, but {pruning_method.__name__} is '
            f'"{method.PRUNING_TYPE}"'
        )
    method._tensor_name = ""
    targets = [(module, name, getattr(module, name)) for module, name in parameters]
    scores = [_scores_for(t, (importance_scores or {}).get((m, n))) for m, n, t in targets]
    masks = [getattr(m, n + "_mask", mytorch.ones_like(t)) for m, n, t in targets]
    flat = (mytorch.cat([t.detach().reshape(-1) for t in each]) for each in (scores, masks))
    pieces = PruningContainer(method).compute_mask(*flat).split([t.numel() for t in masks])
    for (module, name, tensor), piece in zip(targets, pieces):
        custom_from_mask(module, name, piece.view(tensor.shape))


def remove(module: Module, name: str) -> Module:
    """Makes the pruning permanent: the parameter keeps its zeros, and the mask goes."""
    if (key := _find_method(module, name)) is None:
        raise ValueError(
            f"Parameter '{name}' of module {module} has to be pruned before pruning can be removed"
        )
    module._forward_pre_hooks.pop(key).remove(module)
    return module


def is_pruned(module: Module) -> bool:
    """Whether any tensor in the module, or below it, is pruned."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
