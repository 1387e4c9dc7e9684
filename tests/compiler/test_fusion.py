"""The default backend on the CPU: what it joins, and that the results are eager's."""

import re
from pathlib import Path

import pytest

import mytorch
from compiler import fusing
from compiler.fusing import assert_agree, check, fused, kernels
from mytorch import randn
from mytorch.compiler._fusion import cpu

FLOATS = [mytorch.float32, mytorch.float64, mytorch.bfloat16, mytorch.float16]


@pytest.fixture(autouse=True)
def _seed():
    mytorch.manual_seed(0)


def chain(x, y):
    z = (x * y + 0.1).tanh()
    return mytorch.where(z > 0.3, z, -x).abs().add(y, alpha=0.7) ** 2, z


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "x, y",
    [
        (lambda: randn(40_001), lambda: randn(40_001)),
        (lambda: randn(300, 7), lambda: randn(7)),
        (lambda: randn(30, 1500), lambda: randn(30, 1)),
        (lambda: randn(70, 90).t(), lambda: randn(90, 70)),
        (lambda: randn(9, 50, 64)[1:, ::2, 3:], lambda: randn(())),
        (lambda: randn(4, 9, 11, 24).permute(0, 3, 1, 2), lambda: randn(24, 1, 1)),
        (lambda: randn(1, 1).expand(50, 60), lambda: randn(50, 60)),
        (lambda: randn(()), lambda: randn(())),
    ],
)
def test_a_chain_is_one_kernel_with_the_bits_and_strides_of_eager(x, y, dtype):
    x, y = (t if dtype == t.dtype else t.to(dtype) for t in (x(), y()))
    module = fused(chain, x, y)
    assert len(kernels(module)) == 1
    assert_agree(module(x, y), chain(x, y), exact=True)


def between_copies(function, arity):
    return lambda x, y, z: function(x.clone(), *[y, z][: arity - 1]).clone()


def public_pointwise_operators():
    """Each with its number of tensors, for those that need nothing else."""
    for header in sorted((Path(__file__).parents[2] / "csrc/math").glob("*.h")):
        pattern = r"/\* op (\w+)\(([^)]*)\)(?:[^*]|\*(?!/))*\*/\n(?://.*\n)*POINTWISE"
        for name, parameters in re.findall(pattern, header.read_text()):
            needed = [p.split()[0] for p in parameters.split(",") if "=" not in p and "*" not in p]
            function = getattr(mytorch, name, None) or getattr(mytorch.special, name, None)
            if function and set(needed) <= {"Tensor", "Operand"}:
                yield function, len(needed)


@pytest.mark.parametrize(
    "dtype", [mytorch.float32, mytorch.float16, mytorch.int16, mytorch.complex128, mytorch.bool]
)
def test_every_pointwise_operator(dtype):
    inputs, count = (mytorch.rand(3, 70, dtype=mytorch.float64) * 3 + 1).to(dtype).unbind(), 0
    for function, arity in public_pointwise_operators():
        program = between_copies(function, arity)
        try:
            expected = program(*inputs)
        except (RuntimeError, TypeError):
            continue
        module = fused(program, *inputs)
        assert (len(kernels(module)), fusing.unfused(module)) == (1, []), function
        assert_agree(module(*inputs), expected, exact=True)
        count += 1
    assert count > 40


def test_results_too_large_for_the_caches():
    x = randn((16 << 20) // 4 + 5)
    check(lambda x: (x * 2 + 1, x - 3), x[1:], exact=True)


def test_promotion_casts_integers_and_complex_numbers():
    def program(small, flags, z):
        wrapped = small * 77 + flags
        return wrapped // 3, (wrapped / 7).half() < 0.1, (z * wrapped).exp().abs(), ~flags

    small = mytorch.randint(-100, 100, (3000,), dtype=mytorch.int8)
    check(program, small, small > 0, randn(3000, dtype=mytorch.complex64) / 99, exact=True)


def test_numbers_are_inputs():
    def program(x, a, b):
        return (x * a).add(x, alpha=b).clamp(min=a)

    x = randn(100).bfloat16()
    module = check(program, x, 0.5, 2.0, exact=True)
    assert_agree(module(x, -0.123, 1 / 3), program(x, -0.123, 1 / 3), exact=True)


def test_a_number_that_chooses_the_kernel_is_not_fused():
    x = randn(100).abs()
    module = check(
        lambda x, power: (x + 1) ** power * 2, x, 2.0, count=0, left=["add", "pow", "mul"]
    )
    assert_agree(module(x, 0.5), (x + 1) ** 0.5 * 2, exact=True)


def test_views_between_operators():
    def program(x, bias):
        y = (x.exp().view(6, 4, 50) + bias).transpose(0, 1)
        return (y * 2).unsqueeze(0).sin(), y

    check(program, randn(24, 50), randn(4, 1), exact=True, left=["transpose"])


def test_a_result_that_is_read_elsewhere_than_it_is_written_ends_the_kernel():
    def program(x):
        y = x.exp() + 1
        return (y * y.t()).sin()

    check(program, randn(40, 40), exact=True, count=2)


def test_an_operator_between_two_others_keeps_them_apart():
    def program(x):
        y = x.exp() + 1
        return (y + y.cumsum(0)).sin()

    check(program, randn(40), exact=True, count=2, left=["cumsum"])


@pytest.mark.parametrize("shape", [(1, 100, 100, 1), (2, 8, 64, 32)])
def test_a_result_is_rearranged_rather_than_its_operands(shape):
    def program(x, y):
        return (x * y + 1).transpose(1, 2).clone(memory_format=mytorch.contiguous_format)

    check(program, randn(shape), randn(shape), exact=True, left=["transpose", "clone"])


def test_a_small_operand_is_not_computed_at_each_point():
    check(lambda x, w: (x * w.exp()).relu(), randn(50, 60), randn(60), exact=True, left=["exp"])


@pytest.mark.parametrize("program", [fusing.rms_norm, fusing.layer_norm, fusing.softmax])
@pytest.mark.parametrize("shape", [(700, 3), (5, 9, 100), (20, 2049), (2, 30_000), (50,)])
@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_a_normalisation_is_one_kernel(program, shape, dtype):
    check(program, randn(shape, dtype=dtype), randn(shape[-1], dtype=dtype))


def test_a_normalisation_in_float32_of_bfloat16_rows():
    def program(x, weight):
        return fusing.rms_norm(x.float(), 1).to(mytorch.bfloat16) * weight

    check(program, randn(33, 900).bfloat16(), randn(900).bfloat16())


@pytest.mark.parametrize("width", [8, 100, 1500])
def test_the_backward_of_a_normalisation_is_one_kernel(width):
    grad, x, scaled = randn(3, 7, 13, width)
    check(fusing.rms_norm_backward, grad, x, randn(width), randn(7, 13, 1), scaled)


@pytest.mark.parametrize("name", ["sum", "mean", "amax", "amin", "var", "std"])
@pytest.mark.parametrize("dims", [(2,), (1, 2), (0, 1, 2), (0,), (0, 1), (0, 2), (1,)])
def test_a_reduction_joins_the_operators_before_it(name, dims):
    x, y = randn(20, 17, 230), randn(20, 17, 230)

    def program(x, y):
        return getattr(x * y + 1, name)(dims)

    module = fused(program, x, y)
    assert fusing.unfused(module) == []
    assert_agree(module(x, y), program(x, y), exact=False)


def test_an_extreme_is_nan_if_a_value_is():
    x = randn(40, 3000)
    x[3, 2000] = float("nan")
    check(lambda x: ((x + 1).amax(1), (x + 1).amin(0), (x * 2).amax()), x, exact=True)


def test_sums_of_integers_are_exact():
    x = mytorch.randint(-(2**40), 2**40, (50, 2000))
    check(lambda x: ((x > 0).sum(1), (x * 3).sum(), (-x).amin(0)), x, exact=True)


def test_results_do_not_depend_on_the_number_of_threads():
    def program(x):
        return x.exp().sum(), x.exp().mean(0), x.exp().var(1)

    x, before = randn(3000, 300), mytorch.get_num_threads()
    module, results = fused(program, x), []
    try:
        for threads in (1, 2, 3):
            mytorch.set_num_threads(threads)
            results.append(module(x))
    finally:
        mytorch.set_num_threads(before)
    for result in results[1:]:
        assert_agree(result, results[0], exact=True)


def test_a_fault_raises():
    x = mytorch.arange(2, 50_000)
    module = check(lambda x, y: x // (y - 1) + 1, x, x, exact=True)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        module(x, x.flip(0) - 1)


def test_a_kernel_checks_its_inputs():
    x = randn(5, 6)
    (kernel,) = kernels(fused(lambda x: x * 2 + 1, x))
    turned = x.t().contiguous().t()
    assert_agree(kernel(turned), x * 2 + 1, exact=True)
    for wrong in (x[1:], x.double(), x.to("meta"), 1.0):
        with pytest.raises(RuntimeError, match=r"expected input 0 to be float32 of shape \[5, 6\]"):
            kernel(wrong)
    with pytest.raises(TypeError, match="takes 1 positional inputs, but got 2"):
        kernel(x, x)
    with pytest.raises(TypeError, match="tensors and numbers, but got str"):
        kernel("x")


def test_a_chain_longer_than_a_kernel_takes():
    def program(x):
        for i in range(150):
            x = x + i / 7
        return x

    check(program, randn(1000), exact=True, count=3)


def check_random_programs(seeds):
    count = 0
    for seed in seeds:
        program, inputs = fusing.random_program(seed)
        module = fused(program, *inputs)
        count += len(kernels(module))
        try:
            assert_agree(module(*inputs), program(*inputs), exact=True)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}\n{program.code}\n{module.code}") from error
    assert count > len(seeds) / 2


def test_random_programs():
    check_random_programs(range(150))


def test_random_programs_in_tiny_blocks_that_are_all_streamed(monkeypatch):
    settings = {"BLOCK_BYTES": 512, "UNIT_ELEMENTS": 256, "MOST_BANDS": 3}
    for name, value in (settings | {"LEAST_FETCHED_BYTES": 0, "LEAST_STREAMED_BYTES": 0}).items():
        monkeypatch.setattr(cpu, name, value)
    check_random_programs(range(3000, 3150))


@pytest.mark.slow
def test_more_random_programs():
    check_random_programs(range(150, 2500))


def test_blocks_of_a_few_elements_are_not_worth_a_kernel():
    x, y = randn(300, 32, 1), randn(300, 1, 4)
    check(lambda x, y: (x + y) * 2, x, y, count=0, left=["add", "mul"])
