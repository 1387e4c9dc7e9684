"""The switches in `mytorch.backends` and `nn.attention`, and their way to the kernels."""

import pytest

import mytorch
import mytorch.nn.functional as F
from mytorch import _C, _switches, backends
from mytorch.backends import cuda, cudnn
from mytorch.nn.attention import SDPBackend, sdpa_kernel

DEFAULTS = {
    "generic": "none",
    "cuda": "none",
    "matmul": "none",
    "conv": "default",
    "rnn": "default",
}


@pytest.fixture(autouse=True)
def _default_precisions():
    before = _switches.fp32_precisions(*DEFAULTS), _C._get_switch("convolution_tf32")
    _switches.restore_fp32_precisions(DEFAULTS)
    yield
    mytorch.set_float32_matmul_precision("highest")
    _switches.restore_fp32_precisions(before[0])
    _C._set_switch("convolution_tf32", before[1])


def tf32():
    return _C._get_switch("matmul_tf32"), _C._get_switch("convolution_tf32")


def test_defaults():
    assert (cudnn.enabled, cudnn.benchmark, cudnn.deterministic) == (True, False, False)
    assert (cuda.matmul.allow_tf32, cudnn.allow_tf32, tf32()) == (False, True, (0, 1))
    assert (cuda.matmul.fp32_precision, cudnn.conv.fp32_precision) == ("none", "tf32")
    assert cuda.matmul.allow_fp16_reduced_precision_reduction is True


def test_the_three_ways_to_allow_tf32_agree():
    mytorch.set_float32_matmul_precision("medium")
    assert (cuda.matmul.allow_tf32, cuda.matmul.fp32_precision, tf32()[0]) == (True, "tf32", 1)
    assert mytorch.get_float32_matmul_precision() == "medium"
    cuda.matmul.allow_tf32 = False
    assert (mytorch.get_float32_matmul_precision(), tf32()[0]) == ("highest", 0)
    mytorch.set_float32_matmul_precision("highest")
    cuda.matmul.fp32_precision = "tf32"
    assert (mytorch.get_float32_matmul_precision(), cuda.matmul.allow_tf32) == ("high", True)


def test_precision_is_inherited():
    with backends.flags(fp32_precision="ieee"):
        assert (cudnn.conv.fp32_precision, cudnn.allow_tf32, tf32()) == ("ieee", False, (0, 0))
        cudnn.fp32_precision = "tf32"
        assert tf32() == (1, 1)
        cudnn.conv.fp32_precision = "ieee"
        assert (tf32(), cudnn.rnn.fp32_precision) == ((1, 0), "tf32")
    assert backends.fp32_precision == "none"


@pytest.mark.parametrize("value", ["fast", "bf16", None])
def test_a_bad_precision_changes_nothing(value):
    with pytest.raises(RuntimeError, match="precision"):
        cuda.matmul.fp32_precision = value
    with pytest.raises(RuntimeError, match="precision"):
        cudnn.set_flags(False, _allow_tf32=False, _fp32_precision=value or "")
    assert (tf32(), cudnn.enabled) == ((0, 1), True)


def test_cudnn_flags_are_restored():
    names = ["cudnn", "cudnn_benchmark", "cudnn_benchmark_limit", "cudnn_deterministic"]
    with pytest.raises(KeyError), cudnn.flags(False, True, 3, True, allow_tf32=False):
        assert ([_C._get_switch(name) for name in names], tf32()) == ([0, 1, 3, 1], (0, 0))
        raise KeyError
    assert [_C._get_switch(name) for name in names] == [1, 0, 10, 0]
    assert _switches.fp32_precisions(*DEFAULTS) == DEFAULTS
    with cudnn.flags(fp32_precision="ieee"):
        assert tf32() == (0, 0)
    with pytest.raises(ValueError, match="-1"):
        cudnn.benchmark_limit = -1


def test_reduced_precision_sums():
    matmul = cuda.matmul
    for value, level in [(False, 1), ((False, False), 0), (True, 2)]:
        matmul.allow_bf16_reduced_precision_reduction = value
        assert (_C._get_switch("bfloat16_sums"), _C._get_switch("float16_sums")) == (level, 2)
        assert matmul.allow_bf16_reduced_precision_reduction_split_k == (level > 0)
    with pytest.raises(RuntimeError, match="allow_splitk"):
        matmul.allow_bf16_reduced_precision_reduction = (True, False)


def test_determinism_reaches_the_kernels():
    for mode in (True, False):
        mytorch.use_deterministic_algorithms(mode)
        assert _C._get_switch("deterministic") == mode


def test_sdpa_kernel_chooses_the_algorithm():
    x = mytorch.randn(1, 2, 4, 8, requires_grad=True)

    def is_fused():
        output = F.scaled_dot_product_attention(x, x, x)
        return output.grad_fn.name().startswith("ScaledDotProduct")

    with sdpa_kernel(SDPBackend.MATH):
        assert (is_fused(), cuda.flash_sdp_enabled(), cuda.math_sdp_enabled()) == (
            False,
            False,
            True,
        )
    both = [SDPBackend.MATH, SDPBackend.FLASH_ATTENTION]
    with sdpa_kernel(both):
        assert is_fused()
    with sdpa_kernel(both, set_priority=True):
        assert not is_fused()
    with sdpa_kernel([]), pytest.raises(RuntimeError, match="No viable backend"):
        is_fused()
    with pytest.raises(AssertionError, match="'math'"), sdpa_kernel("math"):
        pass
    assert is_fused()
    assert cuda.cudnn_sdp_enabled() and cuda.mem_efficient_sdp_enabled()


def test_convolutions_are_the_same_without_onednn():
    x, weight = mytorch.randn(4, 8, 20, 20), mytorch.randn(8, 8, 5, 5)
    expected, available = F.conv2d(x, weight), backends.mkldnn.is_available()
    with backends.mkldnn.flags(enabled=False):
        assert not backends.mkldnn.enabled and backends.mkldnn.is_available() == available
        mytorch.testing.assert_close(F.conv2d(x, weight), expected, atol=1e-4, rtol=1e-4)
    assert backends.mkldnn.enabled and backends.mkldnn.allow_tf32 is None


def test_absent_back_ends_answer_probes_and_cannot_be_chosen():
    for name in "mkl", "nnpack", "cusparselt", "opt_einsum":
        assert not getattr(backends, name).is_available()
    assert backends.openmp.is_available() and not hasattr(backends, "musa")
    backends.opt_einsum.enabled, backends.quantized.engine = False, "none"
    backends.quantized.engine = "fbgemm"
    with pytest.raises(RuntimeError, match="'tflite'"):
        backends.quantized.engine = "tflite"
    assert backends.quantized.engine == "fbgemm"
    x = mytorch.ones(1, 1, 2, 8)
    with pytest.warns(UserWarning, match="needs inputs on a GPU"):
        assert not cuda.can_use_efficient_attention(cuda.SDPAParams(x, x, x, None, 0, 0, 0), True)
