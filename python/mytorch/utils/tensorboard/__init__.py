# mypy: implicit-reexport
"""Logs for TensorBoard, written with the tensorboard package."""

try:
    from tensorboard.summary.writer.record_writer import RecordWriter
except ModuleNotFoundError as _error:
    if (_error.name or "").partition(".")[0] != "tensorboard":
        raise
    raise ModuleNotFoundError(
        "mytorch.utils.tensorboard needs the tensorboard package: pip install tensorboard",
        name="tensorboard",
    ) from None

from .writer import FileWriter, SummaryWriter
