"""Includes point down the list of layers in docs/architecture.md."""

import re
from pathlib import Path

import pytest

CSRC = Path(__file__).parents[2] / "csrc"
LAYERS = "core math cpu cuda mpi tensor autograd amp ops bindings".split()


@pytest.mark.parametrize("folder", sorted(path.name for path in CSRC.iterdir()))
def test_includes_point_one_way(folder):
    above = LAYERS[LAYERS.index(folder) + 1 :]
    forbidden = [f"{layer}/" for layer in above] + ["Python.h"] * ("tensor" in above)
    for path in (CSRC / folder).rglob("*.*"):
        for header in re.findall(r'#include ["<]([^">]+)', path.read_text("utf-8")):
            assert not header.startswith(tuple(forbidden)), f"{path} includes {header}"
