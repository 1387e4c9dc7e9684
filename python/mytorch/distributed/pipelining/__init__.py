"""Pipeline parallelism: each rank holds a part of a model, and microbatches flow through them."""

from typing import Any

from mytorch import _not_yet

from .schedules import Schedule1F1B, ScheduleGPipe
from .stage import PipelineStage

__all__ = ["PipelineStage", "Schedule1F1B", "ScheduleGPipe"]


def __getattr__(name: str) -> Any:
    return _not_yet.find(__name__, name)
