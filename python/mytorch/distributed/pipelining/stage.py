"""One rank's part of a pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor, _not_yet
from mytorch import distributed as dist
from mytorch.nn import Module

__all__ = ["PipelineStage"]


class PipeliningShapeError(RuntimeError):
    """A stage's tensors are not like the examples that it was given."""


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (tuple, list)) else (value,)


def _outlines(values: Sequence[Any]) -> list[str | None]:
    return [f"{x.dtype} {list(x.shape)}" if isinstance(x, Tensor) else None for x in values]


class PipelineStage:
    """A module whose outputs are the positional arguments of the next rank's.

    Shapes are found as the pipeline runs. If examples of one microbatch's inputs, outputs or
    their gradients are given, every microbatch is checked against them.
    """

    def __init__(
        self,
        submodule: Module,
        stage_index: int,
        num_stages: int,
        device: Any,
        input_args: Any = None,
        output_args: Any = None,
        output_grads: Any = None,
        input_grads: Any = None,
        group: Any = None,
        dw_builder: Any = None,
        get_mesh: Any = None,
    ) -> None:
        for name, value in (("dw_builder", dw_builder), ("get_mesh", get_mesh)):
            if value is not None:
                raise NotImplementedError(_not_yet.message(f"PipelineStage's {name}"))
        if not 0 <= stage_index < num_stages:
            raise ValueError(f"Stage index {stage_index} is out of range of {num_stages}")
        self.submod, self.stage_index, self.num_stages = submodule, stage_index, num_stages
        self.device, self.group = mytorch.device(device), group
        self.group_rank, self.group_size = dist.get_rank(group), dist.get_world_size(group)
        if self.group_size > num_stages:
            raise RuntimeError(
                f"Pipeline group size {self.group_size} cannot be larger than number of stages "
                f"{num_stages}"
            )
        examples = {
            "inputs": input_args,
            "outputs": output_args,
            "input gradients": input_grads,
            "output gradients": output_grads,
        }
        self._examples = {k: _outlines(_as_tuple(v)) for k, v in examples.items() if v is not None}

    @property
    def is_first(self) -> bool:
        """Whether this stage takes the batch."""
        return self.stage_index == 0

    @property
    def is_last(self) -> bool:
        """Whether this stage gives the output."""
        return self.stage_index == self.num_stages - 1

    def _check(self, what: str, values: Sequence[Any]) -> None:
        if what not in self._examples:
            return
        wanted, found = self._examples[what], _outlines(values)
        differ = any(left and right and left != right for left, right in zip(wanted, found))
        if differ or len(wanted) != len(found):
            raise PipeliningShapeError(
                f"stage {self.stage_index} expected the {what} {wanted}, but got {found}"
            )

    def _forward(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """The module's result, which is a tuple of tensors unless this is the last stage."""
        self._check("inputs", args)
        output = self.submod(*args, **kwargs)
        outputs = _as_tuple(output)
        self._check("outputs", outputs)
        if self.is_last:
            return output
        if not all(isinstance(value, Tensor) for value in outputs):
            kinds = ", ".join(type(value).__name__ for value in outputs)
            raise TypeError(f"stage {self.stage_index} must return only tensors, but gave {kinds}")
        return outputs
