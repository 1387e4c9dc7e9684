"""Int8 inference against our float32 and PyTorch's int8, and what it costs in accuracy."""

import argparse
import importlib
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import timing
from inference import mlp
from report import duration
from workloads import Step, Workload


def wide_mlp(torch: Any, batch: int) -> tuple[Any, Any]:
    nn = torch.nn
    hidden = (nn.Linear(1024, 2048), nn.ReLU(), nn.Linear(2048, 1024), nn.ReLU())
    return nn.Sequential(*hidden, nn.Linear(1024, 10)), torch.randn(batch, 1024)


def cnn(torch: Any, batch: int) -> tuple[Any, Any]:
    """Four 3x3 layers of 32 to 256 channels, on 64x64 images."""
    nn, layers = torch.nn, []
    for inputs, outputs in ((3, 32), (32, 64), (64, 128), (128, 256)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4096, 10)), torch.randn(batch, 3, 64, 64)


def calibrated(torch: Any, model: Any, x: Any) -> Any:
    """Fuses each run of layers that ends in a ReLU, and quantizes with the default QConfig."""
    q, nn, groups = torch.ao.quantization, torch.nn, []
    for at, layer in enumerate(model):
        if isinstance(layer, nn.ReLU):
            start = at - 1 - isinstance(model[at - 1], nn.BatchNorm2d)
            groups.append([str(index) for index in range(start, at + 1)])
    fused = [
        layer for layer in q.fuse_modules(model.eval(), groups) if type(layer) is not nn.Identity
    ]
    whole = nn.Sequential(q.QuantStub(), *fused, q.DeQuantStub())
    whole.qconfig = q.get_default_qconfig()
    return q.quantize(whole, lambda observed: observed(x), [])


def predictor(make: Any, form: str, torch: Any, device: str) -> Step:
    model, x = make(torch)
    if form == "static":
        model = calibrated(torch, model, x)
    elif form == "dynamic":
        model = torch.ao.quantization.quantize_dynamic(model)
    torch.set_grad_enabled(False)
    return partial(model.eval(), x)


MODELS = {
    "mlp_1": mlp,
    "wide_mlp_1": partial(wide_mlp, batch=1),
    "wide_mlp_64": partial(wide_mlp, batch=64),
    "cnn_1": partial(cnn, batch=1),
    "cnn_16": partial(cnn, batch=16),
}
GOALS = {"mlp_1": (2, 1), "wide_mlp_1": (2, 1)}  # over our float32, and over PyTorch's int8
WORKLOADS = {
    f"{name} {form}": Workload("quantized", 1, partial(predictor, make, form))
    for name, make in MODELS.items()
    for form in ("float32", "static", "dynamic")
    if form != "dynamic" or "mlp" in name
}


def digits_accuracies(epochs: int = 12) -> tuple[float, float]:
    """Of the example's CNN on its test images, in float32 and in int8."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
    torch, example = map(importlib.import_module, ("mytorch", "train_digits"))
    (images, labels), (held_out, answers) = (part.tensors for part in example.bundled_digits())
    torch.manual_seed(0)
    model = example.network(8, 8)
    optimizer = torch.optim.AdamW(model.parameters(), example.LEARNING_RATE)
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(32):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        optimizer.param_groups[0]["lr"] *= example.DECAY_PER_EPOCH
    exact, rounded = (
        (form(held_out).argmax(1) == answers).double().mean().item()
        for form in (model.eval(), calibrated(torch, model, images[:256]))
    )
    return exact, rounded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*MODELS, "digits"], help="models, or digits")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    chosen = {key: load for key, load in WORKLOADS.items() if key.split()[0] in options.names}
    if options.worker:
        warnings.simplefilter("ignore")
        return timing.work(options.worker, "cpu", chosen, False, set())

    theirs, ours = timing.collect(["torch", "mytorch"], options.rounds if chosen else 0)
    for key in chosen:
        name, form = key.split()
        rows = ours[key], ours[f"{name} float32"], theirs[key]
        if errors := [row["error"] for row in rows if "error" in row]:
            raise SystemExit(f"{key}: {errors[0]}")
        if abs(ours[key]["results"][0] / theirs[key]["results"][0] - 1) > 0.02:
            raise SystemExit(f"{key}: the results differ: {ours[key]} and {theirs[key]}")
        if form != "float32":
            time, *others = (row["seconds"] for row in rows)
            short = any(other / time < goal for other, goal in zip(others, GOALS.get(name, ())))
            columns = (
                f"{title} {duration(other):>8} {other / time:5.2f}x"
                for title, other in zip(("our float32", "torch"), others)
            )
            print(f"{key:20} {duration(time):>8}  ", "   ".join(columns), "SHORT" * short)
    if "digits" in options.names:
        print("digits accuracy: {:.2%} in float32, {:.2%} in int8".format(*digits_accuracies()))


if __name__ == "__main__":
    main()
