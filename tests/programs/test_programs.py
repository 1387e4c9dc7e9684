"""Whole programs give PyTorch's losses and weights from the same seed."""

import pytest
import torch

import mytorch

from . import generative, language, tabular, vision

PROGRAMS = [
    *(language.gpt, language.llama, language.recurrent_by_hand),
    *(vision.resnet, vision.unet, vision.vision_transformer),
    *(generative.vae, generative.dcgan, generative.gradient_penalty),
    *(tabular.graph_network, tabular.regression_by_hand),
]
# bfloat16 keeps 8 bits, so a sum in another order can move a result by 1 part in 128.
TOLERANCES = {"float32": 2e-5, "bfloat16": 2e-2, "float16": 4e-3}


def run(program, lib, dtype):
    def precision():
        return lib.autocast("cpu", getattr(lib, dtype), enabled=dtype != "float32")

    lib.manual_seed(7)
    losses, tensors = program(lib, precision)
    return losses, tensors, lib.rand(3).tolist()


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("program", PROGRAMS)
def test_program_matches_pytorch(program, dtype):
    expected_losses, expected_tensors, expected_draws = run(program, torch, dtype)
    losses, tensors, draws = run(program, mytorch, dtype)
    close = {"rel": TOLERANCES[dtype], "abs": TOLERANCES[dtype]}
    assert draws == expected_draws
    assert losses == pytest.approx(expected_losses, **close)
    assert list(tensors) == list(expected_tensors)
    for name, expected in expected_tensors.items():
        actual = tensors[name]
        assert (str(actual.dtype), actual.shape) == (str(expected.dtype), expected.shape), name
        assert actual.flatten().tolist() == pytest.approx(expected.flatten().tolist(), **close), (
            name
        )
