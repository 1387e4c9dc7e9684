"""Post-local SGD: after a start in step with all ranks, gradients are averaged only nearby.

The replicas then drift apart, so `model_averaging` must bring them together now and then.
"""

from typing import Any

from mytorch.distributed._grad_bucket import GradBucket
from mytorch.futures import Future

from .debugging_hooks import noop_hook
from .default_hooks import allreduce_hook

__all__ = ["PostLocalSGDState", "post_localSGD_hook"]


class PostLocalSGDState:
    """From step `start_localSGD_iter` on, gradients are averaged over `subgroup`, or not at all."""

    def __init__(
        self,
        process_group: Any,
        subgroup: Any,
        start_localSGD_iter: int,
        post_local_gradient_allreduce: bool = True,
    ) -> None:
        if subgroup is None and post_local_gradient_allreduce:
            raise NotImplementedError(
                "PostLocalSGDState does not make its own subgroup: pass one from new_group(), or "
                "post_local_gradient_allreduce=False"
            )
        self.process_group, self.subgroup = process_group, subgroup
        self.start_localSGD_iter, self.iter = start_localSGD_iter, 0
        self.post_local_gradient_allreduce = post_local_gradient_allreduce

    def maybe_increase_iter(self, bucket: GradBucket) -> None:
        """Counts a step at its last bucket."""
        self.iter += bucket.is_last()


def post_localSGD_hook(state: PostLocalSGDState, bucket: GradBucket) -> Future:
    """Averages the bucket over the ranks that the state names for this step."""
    if state.iter < state.start_localSGD_iter:
        state.maybe_increase_iter(bucket)
        return allreduce_hook(state.process_group, bucket)
    hook = allreduce_hook if state.post_local_gradient_allreduce else noop_hook
    return hook(state.subgroup, bucket)
