import pytest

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
