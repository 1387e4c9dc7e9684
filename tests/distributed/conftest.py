import pytest

import mytorch as torch
from distributed.launching import Launchers
from distributed.ranks import Ranks


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    ranks = Ranks(2, tmp_path_factory.mktemp("pair"))
    yield ranks
    assert set(ranks.stop()) <= {0}


@pytest.fixture(scope="session")
def quartet(tmp_path_factory):
    ranks = Ranks(4, tmp_path_factory.mktemp("quartet"))
    yield ranks
    assert set(ranks.stop()) <= {0}


@pytest.fixture(scope="module")
def gpus(tmp_path_factory):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    ranks = Ranks(2, tmp_path_factory.mktemp("nccl"), "nccl")
    yield ranks
    assert set(ranks.stop()) <= {0}


@pytest.fixture
def launchers(tmp_path):
    yield (launchers := Launchers(tmp_path))
    launchers.close()
