"""`DataParallel`, where there is at most one GPU to use."""

from collections.abc import Sequence
from typing import Any

import mytorch
from mytorch import Tensor, _not_yet
from mytorch.nn.modules.module import Module
from mytorch.utils._pytree import tree_map_only

__all__ = ["DataParallel"]


def _index(device: Any) -> int:
    return mytorch.cuda._get_device_index(device, optional=True)


class DataParallel(Module):
    """Runs the module on the one GPU, moving inputs there, or as it is if there is no GPU."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        count = mytorch.cuda.device_count()
        wanted = device_ids if count and device_ids is not None else range(count)
        self.device_ids = [_index(device) for device in wanted]
        if len(self.device_ids) > 1:
            raise NotImplementedError(_not_yet.message(f"DataParallel on GPUs {self.device_ids}"))
        self.module, self.dim = module, dim
        if self.device_ids:
            self.output_device = _index(
                self.device_ids[0] if output_device is None else output_device
            )
            module.cuda(self.device_ids[0])

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.device_ids:
            index = self.device_ids[0]
            inputs, kwargs = tree_map_only(Tensor, lambda x: x.cuda(index), (inputs, kwargs))
        return self.module(*inputs, **kwargs)
