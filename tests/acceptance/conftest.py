import pytest

from framework import torch


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def _repeatable_randomness():
    """Results must not depend on which tests ran before."""
    torch.manual_seed(0)
