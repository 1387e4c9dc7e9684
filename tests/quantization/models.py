"""Small models, for either library. Run this to write the fixtures of a new format."""

import pickle
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
FUSED = [["1", "2", "3"], ["5", "6"], ["9", "10"], ["11", "12"]]


def convolutional(lib):
    nn, q = lib.nn, lib.ao.quantization
    first = nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    second = (
        nn.Conv2d(4, 4, 3, groups=2, bias=False),
        nn.BatchNorm2d(4),
        nn.Flatten(),
        nn.Dropout(0),
    )
    head = nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 3), nn.BatchNorm1d(3)
    return nn.Sequential(q.QuantStub(), *first, *second, *head, q.DeQuantStub())


def images(lib):
    return lib.arange(6 * 128).mul(0.37).sin().view(6, 2, 8, 8)


def converted(lib, calibrate=True):
    q, model = lib.ao.quantization, convolutional(lib).eval()
    model.qconfig = q.default_per_channel_qconfig
    model = q.prepare(q.fuse_modules(model, FUSED))
    if calibrate:
        model(images(lib))
    return q.convert(model)


if __name__ == "__main__":
    import torch

    import mytorch

    for library, name in ((torch, "pytorch-2.13"), (mytorch, "state-1")):
        network = converted(library)
        record = {"state": network.state_dict(), "output": network(images(library))}
        library.save(record, FIXTURES / f"{name}.pt")
    recurrent = mytorch.ao.quantization.quantize_dynamic(
        mytorch.nn.Sequential(mytorch.nn.GRU(8, 2))
    )
    outputs = record["output"], recurrent(images(mytorch)[0])[0]
    (FIXTURES / "modules-1.pkl").write_bytes(pickle.dumps((network, recurrent, *outputs)))
