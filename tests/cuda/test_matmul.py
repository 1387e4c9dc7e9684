"""Matrix products on a GPU: every route from strided operands to cuBLAS, and the plain kernel."""

import pytest

import mytorch
import mytorch.nn.functional as F
from cuda.comparing import assert_near, compare, draw, switched

pytestmark = pytest.mark.cuda

INEXACT = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]

# Each makes its views on the device, from two arrays of shape [4, 4, 6, 6].
LAYOUTS = {
    "matrices": lambda a, b: a[0, 0, :5] @ b[0, 0, :, :3],
    "transposed": lambda a, b: a[0, 0, :, :5].T @ b[0, 0, :3].T,
    "unaligned": lambda a, b: a[0, 0, 1:, 1:] @ b[0, 0, 1:, 3:],
    "stepped": lambda a, b: a[0, 0, ::2, ::2] @ b[0, 0, ::2, 1::2],
    "expanded": lambda a, b: a[0, 0, :1].expand(4, 6) @ b[0, 0, :, :1].expand(6, 3),
    "overlapping": lambda a, b: a.as_strided((5, 6), (1, 1)) @ b[0, 0],
    "dot": lambda a, b: a[0, 0, :, 0] @ b[0, 0, 1],
    "matrix and vector": lambda a, b: a[0, 0] @ b[0, 0, :, 2],
    "vector and stack": lambda a, b: a[0, 0, 0] @ b,
    "stack and vector": lambda a, b: a @ b[0, 0, 0],
    "outer": lambda a, b: a[0, 0, :, :1] @ b[0, 0, :1],
    "stacks": lambda a, b: a @ b.mT,
    "shared left": lambda a, b: a[0, 0, ::2, ::2] @ b[:, :, :3],
    "shared right": lambda a, b: a @ b[0, 0],
    "crossed": lambda a, b: a[:, :1] @ b[:1],
    "few uneven": lambda a, b: a[:2].transpose(0, 1) @ b[:, :2],
    "many uneven": lambda a, b: a.transpose(1, 2) @ b.permute(0, 2, 3, 1),
    "no terms": lambda a, b: a[..., :0] @ b[:, :, :0],
    "no rows": lambda a, b: a[:, :, :0] @ b,
}


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.int64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dtype):
    compare(LAYOUTS[layout], draw(4, 4, 6, 6, dtype=dtype), draw(4, 4, 6, 6, dtype=dtype, seed=1))


@pytest.mark.parametrize("name", [*INEXACT, "int8", "int32"])
def test_dtypes_with_factors_and_addend(name):
    dtype = getattr(mytorch, name)
    alpha = 2 - 1j if dtype.is_complex else 2
    inputs = [draw(*shape, dtype=dtype) for shape in [(5, 1), (3, 5, 7), (3, 7, 4)]]
    compare(lambda c, a, b: mytorch.baddbmm(c, a, b, alpha=alpha, beta=3), *inputs)


@pytest.mark.parametrize("name", INEXACT)
def test_linear(name):
    dtype = getattr(mytorch, name)
    inputs = [draw(*shape, dtype=dtype) for shape in [(2, 5, 7), (8, 7), (8,)]]
    compare(F.linear, *inputs, differentiate=True)


def test_a_bias_costs_no_launch_of_its_own(standin):
    x, weight = draw(5, 7).cuda(), draw(8, 7).cuda()
    biases = [draw(8, seed=seed).cuda() for seed in range(2)]
    before = standin.count("launches")
    outputs = [F.linear(x, weight, bias) for bias in biases]
    assert standin.count("launches") == before + len(biases)
    assert_near(outputs[0] - outputs[1], (biases[0] - biases[1]).cpu().expand(5, 8))


@pytest.mark.parametrize("part", [slice(1, 9), slice(0, 16, 2)])
def test_bias_that_the_epilogue_cannot_take(part):
    compare(lambda x, w, b: F.linear(x, w, b[part]), draw(5, 7), draw(8, 7), draw(16))


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 1, 0)])
def test_in_place_on_any_dense_layout(order):
    def add_in_place(c, a, b):
        return c.clone().permute(order).baddbmm_(a, b, beta=0.5)

    compare(add_in_place, draw(4, 4, 4), draw(4, 4, 3), draw(4, 3, 4, seed=1))


def test_a_factor_of_zero_keeps_nan_out():
    nan, x = mytorch.full((3, 3), float("nan")), draw(3, 3)
    compare(lambda c, a: mytorch.addmm(c, a, a, beta=0), nan, x)
    compare(lambda c, a: c.clone().addmm_(a, a, beta=0), nan, x)
    compare(lambda c, a: mytorch.addmm(c, a, a, alpha=0), x, nan)
    compare(lambda c, a: mytorch.addmm(c, a[:, :0], a[:0], beta=2), x, x)


def test_more_matrices_than_one_call_takes():
    compare(mytorch.bmm, draw(70000, 1, 2), draw(70000, 2, 1, seed=1))


def test_more_shapes_than_the_cache_holds():
    a, b = draw(70, 8), draw(8, 70, seed=1)
    on_device = a.cuda(), b.cuda()
    for rows in range(1, 71):
        for columns in range(1, 71):
            product = on_device[0][:rows] @ on_device[1][:, :columns]
        assert_near(product, a[:rows] @ b)


def test_tf32_is_used_only_when_allowed(standin):
    x = mytorch.full((8, 8), 1 + 2.0**-16, device="cuda")
    assert (x @ x)[0, 0].item() > 8
    with switched(matmul_tf32=True):
        assert (x @ x)[0, 0].item() == 8


@pytest.mark.parametrize("sums", range(3))
def test_16_bit_products_sum_in_float32(sums):
    ones = mytorch.ones(2, 4096, dtype=mytorch.float16, device="cuda")
    with switched(float16_sums=sums):
        assert (ones @ ones.T).tolist() == [[4096, 4096]] * 2


def test_sizes_beyond_int32():
    if mytorch.cuda.mem_get_info()[0] < 12 << 30:
        pytest.skip("needs 12 GB on the device")
    length = 2**31 + 8
    long = mytorch.zeros(length, dtype=mytorch.bfloat16, device="cuda")
    long[0], long[-1] = 2, 3
    assert (long @ long).item() == 13
    column = long.view(length, 1) @ long[:1].view(1, 1)
    assert (column[0].item(), column[-1].item()) == (4, 6)
