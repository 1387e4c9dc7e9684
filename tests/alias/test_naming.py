"""Classes go by `torch.*` under the alias, and what is stored opens with and without it."""

import pickle

import pytest
import torch

import mytorch

NAMES = """
import copy, inspect, torch
from torch import nn
from torch.utils.data import DataLoader

x = torch.ones(1)
print(type(x), nn.Parameter, nn.Linear, torch.optim.AdamW, DataLoader, torch.FloatTensor)
print(nn.init.zeros_.__module__, copy.deepcopy(nn.ReLU.__module__), nn.ReLU().__module__)
print(repr(nn.Parameter(x)).split("(")[0], x.dtype, x.shape, x.type(), torch.typename(nn.ReLU()))
print(inspect.getsource(nn.Linear).split("(")[0])
print("fused" in inspect.signature(torch.optim.AdamW).parameters)
"""

WRITE = """
import pickle, sys, torch
model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.TransformerEncoderLayer(2, 1, 2))
tagged = torch.arange(3)
tagged.note = "kept"
optimizer = torch.optim.Adam(model.parameters())
stored = [model, optimizer, tagged, tagged.shape, tagged.dtype, tagged.device, torch.Generator()]
for protocol in range(2, 6):
    with open(f"{protocol}.pkl", "wb") as file:
        pickle.dump(stored + [torch.nn.GELU] * (protocol >= 4), file, protocol)
torch.save(stored[:3] + [torch.nn.GELU], "saved.pt")
"""

READ = """
import pickle, torch
for protocol in range(2, 6):
    model, optimizer, tagged, *_ = pickle.load(open(f"{protocol}.pkl", "rb"))
    assert type(model[0]) is torch.nn.Linear and tagged.note == "kept"
    assert optimizer.param_groups[0]["params"][0] is model[0].weight
with torch.serialization.safe_globals([torch.nn.Linear]):
    torch.save(model[0], "layer.pt")
    assert type(torch.load("layer.pt")) is torch.nn.Linear
print(torch.load("saved.pt", weights_only=False)[0][0].weight.equal(model[0].weight))
"""


def test_names_are_those_of_pytorch(python, capsys):
    exec(NAMES, {})
    assert python("-m", "mytorch", "-c", NAMES) == capsys.readouterr().out


def test_what_is_written_under_the_alias_opens_everywhere(python, tmp_path):
    assert python("-m", "mytorch", "-c", WRITE + READ) == "True\n"
    for protocol in range(2, 6):
        model, optimizer, tagged, *rest = pickle.loads((tmp_path / f"{protocol}.pkl").read_bytes())
        assert type(model) is mytorch.nn.Sequential and type(optimizer) is mytorch.optim.Adam
        assert type(tagged) is mytorch.Tensor and (tagged.tolist(), tagged.note) == (
            [0, 1, 2],
            "kept",
        )
        assert rest[:3] == [(3,), mytorch.int64, mytorch.device("cpu")]
        assert rest[4:] == [mytorch.nn.GELU] * (protocol >= 4)
    for lib in (torch, mytorch):
        saved, _, tagged, layer = lib.load(tmp_path / "saved.pt", weights_only=False)
        assert type(saved[0]) is lib.nn.Linear and layer is lib.nn.GELU and tagged.note == "kept"
        assert saved[0].weight.tolist() == model[0].weight.tolist()


@pytest.mark.parametrize("writer", ["torch", "mytorch as torch"])
def test_what_is_written_without_the_alias_opens_under_it(python, tmp_path, monkeypatch, writer):
    monkeypatch.chdir(tmp_path)
    exec(WRITE.replace("sys, torch", writer), {})
    assert python("-m", "mytorch", "-c", READ) == "True\n"
