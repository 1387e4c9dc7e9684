import zlib

import pytest

import mytorch  # before PyTorch loads, so that it chooses the OpenMP wait policy
from cuda import standin as stand_in


def pytest_configure(config):
    config.addinivalue_line("markers", "main_dtype: checks an operator in its row's first dtype")


def pytest_addoption(parser):
    parser.addoption("--shard", default="1/1", metavar="K/N", help="run one of N fixed parts")


def pytest_collection_modifyitems(config, items):
    shard, shards = map(int, config.getoption("shard").split("/"))
    if not 1 <= shard <= shards:
        raise pytest.UsageError(f"there is no shard {shard} of {shards}")
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % shards == shard - 1]


def pytest_runtest_setup(item):
    # On the stand-in, a missing device is a failure.
    if item.get_closest_marker("cuda") and not (
        stand_in.is_active() or mytorch.cuda.is_available()
    ):
        pytest.skip("no CUDA device")


@pytest.fixture
def standin():
    """tests/cuda/standin, for a test that reads its counters or counts on its strictness."""
    if not stand_in.is_active():
        pytest.skip("needs the CUDA stand-in")
    return stand_in


@pytest.fixture(autouse=stand_in.is_active())
def _no_kernel_faults(request):
    """A fault must not pass for the exception that a test expects."""
    before = stand_in.count("faults")
    yield
    if request.path.name != "test_standin.py":
        assert stand_in.count("faults") == before, "a kernel faulted: see stderr"
