"""Named ranges for NVIDIA's profilers."""

import pytest

from framework import load, torch


def test_nvtx_range_pairs_push_with_pop_as_context_and_decorator(monkeypatch):
    nvtx, events = load("cuda.nvtx"), []
    monkeypatch.setattr(nvtx, "range_push", events.append)
    monkeypatch.setattr(nvtx, "range_pop", lambda: events.append("pop"))

    @nvtx.range("inner")
    def fails():
        raise KeyError

    with pytest.raises(KeyError), nvtx.range("epoch {} of {total}", 2, total=5):
        fails()
    assert events == ["epoch 2 of 5", "inner", "pop", "pop"]


@pytest.mark.cuda
def test_nvtx_range_wraps_real_work():
    with load("cuda.nvtx").range("sum"):
        assert torch.ones(3, device="cuda").sum().item() == 3
