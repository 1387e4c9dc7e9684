"""safetensors: many dtypes, exact file bytes, mapped slices, shared storage, and torch.save."""

import json
import os
import tempfile
import zlib

import torch
from safetensors import safe_open
from safetensors.torch import load, load_file, load_model, save, save_file, save_model
from torch import nn


def tied_model():
    model = nn.Sequential(nn.Embedding(10, 6), nn.LayerNorm(6), nn.Linear(6, 10, bias=False))
    model[2].weight = model[0].weight
    return model


def refused(tensors):
    try:
        save(tensors)
    except (RuntimeError, ValueError):
        return 1
    return 0


torch.manual_seed(4)
grid = torch.arange(24).reshape(4, 6)
tensors = {
    name: (grid * 1.25).to(getattr(torch, name))
    for name in [
        "float64",
        "float32",
        "float16",
        "bfloat16",
        "int64",
        "int32",
        "int16",
        "int8",
        "uint8",
        "bool",
    ]
}
tensors.update(scalar=torch.tensor(2.5), empty=torch.zeros(0, 3))
result = {"crc32": zlib.crc32(save(tensors))}
tensors["random"] = torch.randn(5, 7)

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "tensors.safetensors")
    save_file(tensors, path, metadata={"format": "pt"})
    for name, loaded in [("from_file", load_file(path)), ("from_bytes", load(save(tensors)))]:
        result[name] = [
            int(loaded[k].dtype == v.dtype and torch.equal(loaded[k], v))
            for k, v in tensors.items()
        ]
    with safe_open(path, framework="pt") as file:
        result["slice"] = file.get_slice("random")[1:3, 2:6].flatten().tolist()
        result["bfloat16_row"] = file.get_tensor("bfloat16")[3].float().tolist()
    load_file(path)["float32"].zero_()  # the mapping is private: the file must not change
    result["sum_after_write"] = load_file(path)["float32"].sum().item()

    source, target = tied_model(), tied_model()
    path = os.path.join(folder, "model.safetensors")
    save_model(source, path)
    load_model(target, path)
    result["stored_tensors"] = len(load_file(path))
    result["logits"] = target(torch.tensor([3]))[0].tolist()

    path = os.path.join(folder, "views.pt")
    torch.save({"whole": grid, "column": grid[:, 2]}, path)
    views = torch.load(path, weights_only=True)
    views["whole"].add_(100)
    result["column"] = views["column"].tolist()

result["refused"] = [
    refused({"a": grid, "b": grid[1:]}),
    refused({"a": grid.t()}),
    refused({"a": grid}),
]
print(json.dumps(result))
