import io

import pytest

import mytorch


@pytest.fixture
def reloaded():
    return lambda program: mytorch.jit.load(io.BytesIO(program.save_to_buffer()))
