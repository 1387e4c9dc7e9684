import functools

import pytest

import mytorch


@pytest.fixture(autouse=True)
def fresh_compiler():
    mytorch.compiler.reset()
    with mytorch._dynamo.config.patch(least_fused_elements=1):
        yield


@pytest.fixture(params=["inductor", "eager"])
def compile(request):
    """The default backend gets what it can fuse, and any other gets whole graphs."""
    return functools.partial(mytorch.compile, backend=request.param)


@pytest.fixture
def recorder():
    return mytorch._dynamo.testing.EagerAndRecordGraphs()
