"""Trains a CNN on handwritten digits with mixed precision, and keeps a checkpoint of each epoch."""

import time
import zlib
from pathlib import Path

import mytorch as torch
from digits_data import BUNDLED_CREDIT, bundled_digits, mnist_files
from mytorch import nn
from mytorch.utils.data import DataLoader, TensorDataset
from training import Run, argument_parser, positive, run_program

LEARNING_RATE, DECAY_PER_EPOCH = 3e-3, 0.85


def network(height: int, width: int) -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    head = [nn.Flatten(), nn.Dropout(0.25), nn.Linear(64 * (height // 4) * (width // 4), 10)]
    return nn.Sequential(*block(1, 32), *block(32, 64), *head)


def train_epoch(run: Run, batches: DataLoader) -> float:
    """Returns the mean loss."""
    run.model.train()
    for group in run.optimizer.param_groups:
        group["lr"] = LEARNING_RATE * DECAY_PER_EPOCH**run.progress
    return torch.stack([run.step(images, labels) for images, labels in batches]).mean().item()


def accuracy(run: Run, data: TensorDataset) -> float:
    run.model.eval()
    images, labels = data.tensors
    with torch.no_grad(), run.autocast():
        guesses = [run.model(batch.to(run.device)).argmax(1).cpu() for batch in images.split(500)]
    return (torch.cat(guesses) == labels).float().mean().item()


def main() -> None:
    parser = argument_parser(__doc__, "digits", batch_size=32)
    parser.add_argument("--data", type=Path, help="a folder with MNIST's four IDX files")
    parser.add_argument("--epochs", type=positive, default=12, help="to train up to")
    options = parser.parse_args()

    train, test = bundled_digits() if options.data is None else mnist_files(options.data)
    torch.manual_seed(options.seed)
    identity = f"{len(train)} images, checksum {zlib.crc32(train.tensors[1].numpy().tobytes()):08x}"
    run = Run(network(*train.tensors[0].shape[2:]), LEARNING_RATE, options, identity)
    batches: DataLoader = DataLoader(
        train, options.batch_size, shuffle=True, generator=run.generator
    )
    print(f"Data: {options.data or BUNDLED_CREDIT}")
    print(
        f"{len(train)} images to train on and {len(test)} to test; {options.dtype} on {run.device}"
    )

    while run.progress < options.epochs:
        start = time.perf_counter()
        loss = train_epoch(run, batches)
        run.progress += 1
        run.save()
        print(
            f"epoch {run.progress:2}/{options.epochs}  loss {loss:.4f}  test accuracy "
            f"{accuracy(run, test):.2%}  "
            f"scale {run.scaler.get_scale():g}  {time.perf_counter() - start:.2f} s",
            flush=True,
        )
    print(f"Test accuracy: {accuracy(run, test):.2%}. Checkpoint: {options.checkpoint}")


if __name__ == "__main__":
    run_program(main)
