"""Programs as data: jit.script."""

import pytest

from framework import nn, torch
from support import same, wave


def test_scripted_tolist_gives_the_annotated_type_for_ranks_zero_to_three():
    @torch.jit.script
    def convert(a, b, c, d):
        scalar: int = a.tolist()
        flags: list[bool] = b.tolist()
        matrix: list[list[float]] = c.tolist()
        cube: list[list[list[int]]] = d.tolist()
        return scalar, flags, matrix, cube

    matrix, cube = torch.tensor([[0.5, 1.0], [2.0, 4.0]]).t(), torch.arange(2).reshape(2, 1, 1)
    result = convert(torch.tensor(7), torch.tensor([True, False]), matrix, cube)
    assert repr(result) == "(7, [True, False], [[0.5, 2.0], [1.0, 4.0]], [[[0]], [[1]]])"


def test_scripted_tolist_needs_an_annotation():
    def unannotated(x):
        values = x.tolist()
        return values

    with pytest.raises(RuntimeError, match="type hint"):
        torch.jit.script(unannotated)


def test_scripted_tolist_checks_rank_and_element_type_when_called():
    @torch.jit.script
    def integers(x):
        values: list[int] = x.tolist()
        return values

    with pytest.raises(RuntimeError, match="dimension"):
        integers(torch.ones(2, 2, dtype=torch.int64))
    with pytest.raises(RuntimeError, match="element type"):
        integers(torch.ones(2))


def test_scripted_autocast_region_uses_the_default_dtype_of_the_device():
    @torch.jit.script
    def products(x):
        with torch.autocast(device_type="cpu"):
            inside = torch.mm(x, x)
        return inside, torch.mm(x, x)

    x = wave(3, 3)
    inside, outside = products(x)
    same(inside, x.bfloat16() @ x.bfloat16())
    same(outside, x @ x)


def test_scripted_code_can_ask_for_the_autocast_dtype():
    @torch.jit.script
    def lowered(x):
        return x.to(torch.get_autocast_dtype("cpu"))

    assert lowered(wave(2)).dtype == torch.bfloat16


def test_scripted_module_keeps_control_flow_through_save_and_load(tmp_path):
    class Repeat(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.tensor(2.0))

        def forward(self, x, times: int):
            for _ in range(times):
                x = x * self.gain
            return x

    torch.jit.save(torch.jit.script(Repeat()), str(tmp_path / "repeat.pt"))
    restored = torch.jit.load(str(tmp_path / "repeat.pt"))
    assert [restored(torch.ones(1), n).item() for n in (0, 3)] == [1, 8]
