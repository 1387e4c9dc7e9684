"""The training run that the fixtures hold. `python stored_run.py` writes any that are missing.

A fixture is never written again: a new format gets a new file.
"""

import pickle
from pathlib import Path

FOLDER = Path(__file__).with_name("fixtures")


def train(lib, run, steps):
    for _ in range(steps):
        x = lib.rand(4, 1, 3, 3, generator=run["generator"], device=run["generator"].device)
        run["optimizer"].zero_grad()
        run["scaler"].scale(run["model"](x).square().mean()).backward()
        run["scaler"].step(run["optimizer"])
        run["scaler"].update()
        run["scheduler"].step()


def start(lib, device="cpu"):
    """The run after two steps."""
    lib.manual_seed(0)
    nn, grid = lib.nn, lib.arange(12.0).view(3, 4)
    model = nn.Sequential(
        nn.Conv2d(1, 2, 2, bias=False), nn.BatchNorm2d(2), nn.GELU(), nn.Flatten(), nn.Linear(8, 1)
    ).to(device)
    optimizer = lib.optim.AdamW(model.parameters(), lr=0.01, fused=device == "cuda" or None)
    labelled = lib.ones(1)
    labelled.note = "kept"
    run = {
        "views": [grid, grid[1:].t()],
        "tensors": [grid.bfloat16(), grid.to(lib.uint16), lib.tensor([1j]).conj(), labelled],
        "values": (grid.shape, lib.float16, lib.device("cpu"), nn.functional.relu, lib.tanh),
        "generator": lib.Generator(device).manual_seed(1),
        "model": model,
        "optimizer": optimizer,
        "scheduler": lib.optim.lr_scheduler.StepLR(optimizer, 3),
        "scaler": lib.amp.GradScaler(device, init_scale=8.0, growth_interval=3),
    }
    train(lib, run, 2)
    return run


def states(run):
    """What a program saves for the default `weights_only` load."""
    parts = {key: run[key].state_dict() for key in ("model", "optimizer", "scheduler", "scaler")}
    return {**parts, "generator": run["generator"].get_state()}


if __name__ == "__main__":
    import torch

    import mytorch

    writers = {
        "zip-3.pt": lambda file: mytorch.save(start(mytorch), file),
        "legacy-1001.pt": lambda file: mytorch.save(start(mytorch), file, pickle, 2, False),
        "plain-1.pkl": lambda file: pickle.dump(start(mytorch), file, 4),
        "zip-3-cuda.pt": lambda file: mytorch.save(start(mytorch, "cuda"), file),
        "pytorch-2.13.pt": lambda file: torch.save(start(torch), file),
        "pytorch-2.13-legacy.pt": lambda file: torch.save(
            states(start(torch)), file, pickle, 2, False
        ),
        "pytorch-2.13-states.pt": lambda file: torch.save(states(start(torch)), file),
        "zip-3-states.pt": lambda file: mytorch.save(states(start(mytorch)), file),
    }
    for name, write in writers.items():
        if not (FOLDER / name).exists():
            with open(FOLDER / name, "wb") as file:
                write(file)
