"""Trains one network in several processes, to the weights that one process would reach.

python -m mytorch.distributed.run --nproc-per-node 2 train_distributed.py

It continues from its checkpoint if there is one, so `--max-restarts` survives a lost rank.
"""

import argparse
import os
import pickle
from pathlib import Path

import mytorch as torch
import mytorch.distributed as dist
from mytorch import nn
from mytorch.nn.parallel import DistributedDataParallel
from mytorch.utils.data import DataLoader, DistributedSampler, TensorDataset
from training import InputError, positive, run_program

POINTS, ARMS, WIDTH = 1536, 3, 64


def spirals() -> TensorDataset:
    """Noisy points on the arms of a spiral, each labelled with its arm."""
    arms, radius = torch.arange(POINTS) % ARMS, torch.rand(POINTS).sqrt()
    angle = 2 * torch.pi * arms / ARMS + 4 * radius + 0.2 * torch.randn(POINTS)
    return TensorDataset(torch.stack([radius * angle.cos(), radius * angle.sin()], 1), arms)


def network() -> nn.Module:
    def block(inputs: int) -> list[nn.Module]:
        return [nn.Linear(inputs, WIDTH, bias=False), nn.SyncBatchNorm(WIDTH), nn.GELU()]

    return nn.Sequential(*block(2), *block(WIDTH), nn.Linear(WIDTH, ARMS))


def resume(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of epochs done."""
    if not path.exists():
        return 0
    try:
        state = torch.load(path, map_location="cpu")
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        return int(state["epochs"])
    except (KeyError, TypeError, OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"cannot resume from {path}: {error}") from None


def train(options: argparse.Namespace, device: torch.device) -> None:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    if options.batch_size % ranks or not 1 < options.batch_size <= POINTS:
        raise InputError(f"--batch-size must be a multiple of {ranks} from 2 to {POINTS}")
    torch.manual_seed(0)
    data = spirals()
    sampler = DistributedSampler(data, drop_last=True)
    batches: DataLoader = DataLoader(
        data, options.batch_size // ranks, sampler=sampler, drop_last=True
    )
    model = DistributedDataParallel(network().to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

    for epoch in range(resume(options.checkpoint, model.module, optimizer), options.epochs):
        sampler.set_epoch(epoch)
        total = torch.zeros((), device=device)
        for points, arms in batches:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(points.to(device)), arms.to(device))
            loss.backward()
            optimizer.step()
            total += loss.detach()
        dist.all_reduce(total, dist.ReduceOp.AVG)
        if rank == 0:  # a save is atomic, so a restart never finds half of one
            state = {"model": model.module.state_dict(), "optimizer": optimizer.state_dict()}
            options.checkpoint.parent.mkdir(parents=True, exist_ok=True)
            torch.save(state | {"epochs": epoch + 1}, options.checkpoint)
            print(f"epoch {epoch + 1}  loss {total.item() / len(batches):.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=["cpu", "cuda"], default="cpu", help="cuda takes a GPU for each rank")
    add("--epochs", type=positive, default=8, help="to train up to")
    add("--batch-size", type=positive, default=96, help="samples in a step, over all ranks")
    add("--checkpoint", type=Path, default=Path("runs/distributed.pt"), help="seen by all ranks")
    options = parser.parse_args()
    if "RANK" not in os.environ:
        raise InputError("start this with `python -m mytorch.distributed.run --nproc-per-node 2`")
    device = torch.device(options.device)
    if options.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if options.device == "cuda" else "mpi")
    try:
        train(options, device)
    finally:
        dist.destroy_process_group()


if __name__ == "__main__":
    run_program(main)
