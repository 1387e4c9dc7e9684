"""The kernels that the default backend writes for CUDA."""

import pytest

import mytorch
from compiler import fusing
from compiler.fusing import assert_agree, check, fused

pytestmark = pytest.mark.cuda


def on_gpu(inputs):
    return [x.cuda() if isinstance(x, mytorch.Tensor) and x.ndim else x for x in inputs]


@pytest.mark.parametrize("name", fusing.SAMPLES)
def test_one_kernel_gives_eager_results(name):
    program, make_inputs = fusing.SAMPLES[name]
    mytorch.manual_seed(0)
    check(program, *on_gpu(make_inputs()))


@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    program, inputs = fusing.random_program(seed, "cuda", sizes=(1, 3, 17, 40))
    assert_agree(fused(program, *inputs)(*inputs), program(*inputs), exact=False)


def test_a_fault_is_raised_by_the_next_wait():
    x = mytorch.arange(2, 500, device="cuda")
    module = check(lambda x, y: x // (y - 1) + x % y, x, x, exact=True)
    result = module(x, x - 1)
    with pytest.raises(RuntimeError, match="integer division by zero"):
        result.cpu()


def test_numbers_change_without_a_new_kernel():
    def program(x, a, b):
        return (x * a).add(x, alpha=b)

    x = mytorch.arange(100.0, device="cuda")
    module = check(program, x, 0.5, 2.0, exact=True)
    assert_agree(module(x, -3.0, 0.25), x * -2.75, exact=True)
