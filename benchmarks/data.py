"""Moving data: an epoch of a DataLoader, and saving and loading a checkpoint."""

import io
import os
import tempfile
from functools import partial
from typing import Any

from workloads import WORKLOADS, Step, Workload, workload


def epoch(count: int, shape: tuple[int, ...], workers: int, torch: Any, device: str) -> Step:
    data = torch.utils.data
    samples = data.TensorDataset(torch.randn(count, *shape), torch.arange(count))
    loader = data.DataLoader(
        samples, 32, shuffle=True, num_workers=workers, persistent_workers=workers > 0
    )
    return lambda: sum(x.to(device).flatten()[::4096].sum() for x, _ in loader)


def checkpoint(count: int, size: int, action: str, torch: Any, device: str) -> Step:
    state = {f"layer.{i}.weight": torch.randn(size).to(device) for i in range(count)}
    folder = tempfile.TemporaryDirectory()  # lasts as long as the step that refers to it
    torch.save(state, os.path.join(folder.name, "state.pt"))

    def step() -> Any:
        path = os.path.join(folder.name, "state.pt")
        if action == "load":
            return torch.load(path)["layer.0.weight"]
        if action == "save_new":
            os.unlink(path)  # timed too, in both libraries
        torch.save(state, path)
        return state["layer.0.weight"]

    return step


@workload("data", 1)
def save_to_memory(torch: Any, device: str) -> Step:
    """The tensors of `save_new_large`, without a file."""
    tensors, file = [torch.randn(1 << 22).to(device) for _ in range(4)], io.BytesIO()

    def step() -> Any:
        file.seek(0)
        torch.save(tensors, file)
        return tensors[0]

    return step


for name, count, shape in [("small", 2048, (32,)), ("images", 256, (3, 224, 224))]:
    for workers in (0, 2):
        build = partial(epoch, count, shape, workers)
        WORKLOADS[f"loader_{name}_{workers}"] = Workload("data", 1, build)

for name, count, size in [("large", 4, 1 << 22), ("many", 1000, 256)]:
    for action in ("save_new", "save_over", "load"):
        build = partial(checkpoint, count, size, action)
        WORKLOADS[f"{action}_{name}"] = Workload("data", 1, build)
