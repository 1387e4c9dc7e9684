"""Attention on a GPU: cuDNN and the plain twin against the CPU."""

import pytest

import mytorch
import mytorch.nn.functional as F
from cuda.comparing import assert_near, compare, cudnn_activity, draw, results, switched
from mytorch.nn.attention import SDPBackend, sdpa_kernel

pytestmark = pytest.mark.cuda

needs_cudnn = pytest.mark.skipif("(mytorch.backends.cudnn.version() or 0) < 91600")


@pytest.fixture(autouse=True)
def _nothing_is_small():
    with switched(small_attention_work=0):
        yield


def operands(dtype, batch=2, heads=4, key_heads=4, queries=9, keys=16, width=8, value_width=8):
    return (
        draw(batch, heads, queries, width, dtype=dtype),
        draw(batch, key_heads, keys, width, dtype=dtype, seed=1),
        draw(batch, key_heads, keys, value_width, dtype=dtype, seed=2),
    )


def attention(mask=None, causal=False, joined=False):
    def attend(*qkv):
        if joined:  # as if the heads had been split off one projection
            qkv = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in qkv]
        moved = None if mask is None else mask.to(qkv[0].device)
        return F.scaled_dot_product_attention(*qkv, moved, is_causal=causal, enable_gqa=True)

    return attend


def bool_mask(*shape):
    mask = draw(*shape) > -0.5
    mask[(0,) * (mask.ndim - 1)] = mask.ndim == 1  # a query that sees nothing
    return mask


FUSED = {
    "plain": ({}, {}),
    "causal": ({"queries": 16}, {"causal": True, "joined": True}),
    "grouped": ({"key_heads": 2, "value_width": 16}, {}),
    "one head": ({"batch": 1, "heads": 1, "key_heads": 1, "keys": 5}, {}),
    "bool mask": ({}, {"mask": bool_mask(9, 16)}),
    "padding": ({"key_heads": 1}, {"mask": bool_mask(2, 1, 1, 16), "joined": True}),
}
PLAIN = {
    "odd widths": ({"width": 3, "value_width": 5, "keys": 37}, {}),
    "one query": ({"queries": 1}, {}),
    "causal with more keys": ({}, {"causal": True}),
    "causal with fewer keys": ({"keys": 4, "key_heads": 2}, {"causal": True}),
    "causal with a mask": ({"queries": 16}, {"causal": True, "mask": bool_mask(16, 16)}),
    "odd mask": ({"keys": 5}, {"mask": bool_mask(5)}),
    "additive mask": ({}, {"mask": draw(4, 16, 9).mT}),
    "huge mask": ({}, {"mask": (~bool_mask(9, 16)) * -1e30}),
}


@needs_cudnn
@pytest.mark.parametrize("dtype", [mytorch.float16, mytorch.bfloat16])
@pytest.mark.parametrize("case", FUSED)
def test_cudnn_agrees_with_the_cpu_and_the_twin(case, dtype):
    sizes, options = FUSED[case]
    inputs = operands(dtype, **sizes)
    with cudnn_activity() as activity:
        fast = compare(attention(**options), *inputs, differentiate=True)
    assert activity["runs"] == 2, activity
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION), cudnn_activity() as activity:
        plain = compare(attention(**options), *inputs, differentiate=True)
    assert activity["runs"] == 0
    for ours, theirs in zip(plain, fast, strict=True):
        assert_near(theirs, ours.cpu())


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float16])
@pytest.mark.parametrize("case", PLAIN)
def test_what_cudnn_is_not_given(case, dtype):
    sizes, options = PLAIN[case]
    with cudnn_activity() as activity:
        compare(attention(**options), *operands(dtype, **sizes), differentiate=True)
    assert activity["runs"] == activity["searches"] == 0


@pytest.mark.parametrize("scratch_bytes", [1000, 3000])
@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float16])
@pytest.mark.parametrize("case", ["causal", "padding", "causal with fewer keys", "additive mask"])
def test_twin_in_blocks(case, dtype, scratch_bytes):
    sizes, options = (FUSED | PLAIN)[case]
    with switched(cudnn=False, scratch_bytes=scratch_bytes):
        compare(attention(**options), *operands(dtype, **sizes), differentiate=True)


def test_a_mask_in_the_dtype_of_the_queries():
    compare(attention(draw(9, 16).half()), *operands(mytorch.float16), differentiate=True)


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float16])
@pytest.mark.parametrize("case", FUSED | PLAIN)
def test_small_problems(case, dtype):
    sizes, options = (FUSED | PLAIN)[case]
    with switched(small_attention_work=1 << 24):
        compare(attention(**options), *operands(dtype, **sizes), differentiate=True)


def test_small_problem_with_wide_heads_and_a_broadcast_gradient():
    inputs = operands(mytorch.float32, batch=1, heads=2, key_heads=1, width=36, value_width=64)
    with switched(small_attention_work=1 << 24):
        compare(lambda *qkv: attention()(*qkv).sum(-1), *inputs, differentiate=True)


def test_a_small_problem_takes_three_launches(standin):
    packed = draw(2, 6, 3, 2, 8).cuda().requires_grad_()
    qkv, grad = packed.permute(2, 0, 3, 1, 4).unbind(), draw(2, 2, 6, 8).cuda()
    before = standin.count("launches")
    with switched(small_attention_work=1 << 24):
        mytorch.autograd.grad(attention(causal=True)(*qkv), qkv, grad)
    assert standin.count("launches") == before + 3


@pytest.mark.parametrize(
    "switches", [{}, {"scratch_bytes": 1000}, {"small_attention_work": 1 << 24}]
)
def test_dropout_is_that_of_the_composed_form(switches):
    def attend(*qkv):
        mytorch.manual_seed(0)
        return F.scaled_dot_product_attention(*qkv, dropout_p=0.3, is_causal=True)

    inputs = operands(mytorch.float32)
    with switched(**switches):
        fused = results(attend, inputs, "cuda", differentiate=True)
    with sdpa_kernel(SDPBackend.MATH):
        composed = results(attend, inputs, "cuda", differentiate=True)
    for got, wanted in zip(fused, composed, strict=True):
        assert_near(got, wanted.cpu())


@needs_cudnn
def test_deterministic_mode_keeps_the_backward_pass_from_cudnn():
    with switched(deterministic=True), cudnn_activity() as activity:
        compare(attention(), *operands(mytorch.float16), differentiate=True)
    assert activity["runs"] == 1


@needs_cudnn
def test_cudnn_differentiates_what_our_kernel_computed():
    def attend(*qkv):
        with switched(small_attention_work=1 << 24):
            return attention()(*qkv)

    with cudnn_activity() as activity:
        compare(attend, *operands(mytorch.float16), differentiate=True)
    assert activity["runs"] == 1


def test_second_derivative():
    def slope(query, key, value):
        output = attention()(query, key, value)
        return mytorch.autograd.grad(output.sum(), query, create_graph=True)[0]

    compare(slope, *operands(mytorch.float16), differentiate=True)
