"""Convolution on a GPU: cuDNN and the plain twin against the CPU, and the choice of plans."""

import ctypes
import functools
import os

import pytest

import mytorch
import mytorch.nn.functional as F
from cuda.comparing import assert_near, compare, cudnn_activity, draw, switched

pytestmark = pytest.mark.cuda

# The function, the shapes of input, weight and bias, and the options.
CASES = {
    "1d": (F.conv1d, (2, 3, 11), (4, 3, 3), 4, {"stride": 2, "padding": 1}),
    "2d": (F.conv2d, (3, 3, 7, 6), (8, 3, 3, 2), 8, {"padding": (1, 2), "dilation": (1, 2)}),
    "3d": (F.conv3d, (2, 2, 4, 5, 5), (3, 2, 2, 3, 1), 3, {"stride": (1, 2, 3), "padding": 1}),
    "pointwise": (F.conv2d, (2, 8, 4, 4), (8, 8, 1, 1), 8, {}),
    "groups": (F.conv2d, (2, 4, 5, 5), (6, 2, 3, 3), 6, {"groups": 2, "stride": 2}),
    "depthwise": (F.conv2d, (2, 4, 5, 5), (4, 1, 3, 3), 4, {"groups": 4, "padding": 1}),
    "one output": (F.conv2d, (2, 3, 3, 3), (1, 3, 3, 3), 1, {}),
    "transposed": (
        F.conv_transpose2d,
        (2, 4, 3, 4),
        (4, 3, 3, 3),
        3,
        {"stride": 2, "output_padding": 1},
    ),
}


@pytest.fixture(autouse=True)
def _exact():
    with switched(convolution_tf32=False):
        yield


@pytest.fixture
def _cudnn():
    if not mytorch.backends.cudnn.is_available():
        pytest.skip("cuDNN is not installed")


def check(case, dtype=mytorch.float32, channels_last=False):
    function, input_shape, weight_shape, bias_size, options = CASES[case]
    x = draw(*input_shape, dtype=dtype)
    if channels_last and x.ndim > 3:
        layout = mytorch.channels_last if x.ndim == 4 else mytorch.channels_last_3d
        x = x.contiguous(memory_format=layout)
    others = draw(*weight_shape, dtype=dtype), draw(bias_size, dtype=dtype)
    inexact = dtype.is_floating_point or dtype.is_complex
    return compare(functools.partial(function, **options), x, *others, differentiate=inexact)


@pytest.mark.usefixtures("_cudnn")
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_cudnn_agrees_with_the_cpu_and_the_twin(case, channels_last):
    with cudnn_activity() as activity:
        fast = check(case, channels_last=channels_last)
    assert activity["runs"] == 3, activity
    with switched(cudnn=False), cudnn_activity() as activity:
        plain = check(case, channels_last=channels_last)
    assert activity["runs"] == 0
    for ours, theirs in zip(plain, fast, strict=True):
        assert_near(theirs, ours.cpu())


@pytest.mark.usefixtures("_cudnn")
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_cudnn_serves_every_floating_dtype(name, channels_last, deterministic):
    with switched(deterministic=deterministic), cudnn_activity() as activity:
        check("2d", getattr(mytorch, name), channels_last)
    assert activity["runs"] == 3, activity


@pytest.mark.parametrize("name", ["float16", "float64", "complex64", "int64"])
def test_twin_serves_every_dtype(name):
    with switched(cudnn=False):
        check("groups", getattr(mytorch, name))


@pytest.mark.parametrize("scratch_bytes", [0, 1000, 12000])
@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float16])
def test_twin_in_bands(dtype, scratch_bytes):
    with switched(cudnn=False, scratch_bytes=scratch_bytes):
        check("2d", dtype, channels_last=dtype == mytorch.float16)


def test_strided_and_empty_operands():
    x, weight, bias = draw(2, 6, 9, 9), draw(4, 3, 3, 3), draw(8)

    def strided(x, weight, bias):
        return F.conv2d(x[:, ::2, 1:].mT, weight.mT, bias[::2]).mT

    compare(strided, x, weight, bias, differentiate=True)
    compare(lambda x, w: F.conv2d(x[:0, :3], w), x, weight, differentiate=True)


def test_output_padding_that_makes_room_for_another_window():
    function = functools.partial(F.conv_transpose1d, dilation=3, output_padding=2)
    compare(function, draw(2, 2, 5), draw(2, 3, 2), differentiate=True)


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float16])
def test_unfold_and_fold(dtype):
    options = {"kernel_size": (2, 3), "dilation": (2, 1), "padding": 1, "stride": (1, 2)}
    compare(lambda x: F.unfold(x, **options), draw(2, 3, 5, 6, dtype=dtype), differentiate=True)


def convolve(width, device="cuda", **options):
    """Each test takes a width of its own, so that its first call finds no plan."""
    x, weight = draw(1, 2, 9, width).half(), draw(2, 2, 3, 3).half()
    assert_near(
        F.conv2d(x.to(device), weight.to(device), **options), F.conv2d(x, weight, **options)
    )


@pytest.mark.usefixtures("_cudnn")
@pytest.mark.parametrize("benchmark", [False, True])
def test_a_plan_is_searched_for_once(benchmark):
    with switched(cudnn_benchmark=benchmark), cudnn_activity() as activity:
        convolve(20), convolve(20)
    assert (activity["searches"], activity["runs"]) == (1, 2)


@pytest.mark.usefixtures("_cudnn")
def test_plans_follow_the_stream_and_the_device():
    with mytorch.cuda.stream(mytorch.cuda.Stream()):
        convolve(21)
    for index in range(mytorch.cuda.device_count()):
        convolve(21, f"cuda:{index}")


@pytest.mark.parametrize("benchmark", [False, True])
def test_capture_in_a_graph(benchmark):
    def layers(x, filters, weight, bias):
        return F.linear(F.conv2d(x, filters), weight, bias)

    inputs = [draw(1, 2, 5, 22), draw(2, 2, 3, 3), draw(4, 20), draw(4)]
    moved, graph = [x.cuda() for x in inputs], mytorch.cuda.CUDAGraph()
    with switched(cudnn_benchmark=benchmark), mytorch.cuda.graph(graph):
        output = layers(*moved)
    moved[0].copy_(inputs[0].neg_())
    graph.replay()
    assert_near(output, layers(*inputs))


@pytest.fixture
def engines(standin):
    """Runs a function, and gives the toy engines that it used."""
    library = ctypes.CDLL(os.path.join(os.environ["MYTORCH_CUDA_LIBRARIES"], "libcudnn.so.9"))
    names = ["rounding", "atomic", "tensor core", "plain"]

    def used_by(function):
        before = [library.standin_cudnn_runs(i) for i in range(len(names))]
        function()
        return [name for i, name in enumerate(names) if library.standin_cudnn_runs(i) > before[i]]

    return used_by


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({}, ["plain"]),
        ({"convolution_tf32": True}, ["atomic"]),
        ({"convolution_tf32": True, "deterministic": True}, ["tensor core"]),
        ({"convolution_tf32": True, "cudnn_deterministic": True}, ["tensor core"]),
        ({"convolution_tf32": True, "cudnn_benchmark": True}, ["atomic", "tensor core"]),
        (
            {"convolution_tf32": True, "cudnn_benchmark": True, "cudnn_benchmark_limit": 1},
            ["atomic"],
        ),
    ],
)
def test_switches_choose_among_engines(engines, switches, expected):
    x = mytorch.ones(1, 1, 23, device="cuda")
    with switched(**switches):
        assert engines(lambda: F.conv1d(x, x)) == expected


def test_a_plan_that_refuses_to_run_gives_way(engines):
    assert engines(lambda: convolve(24, stride=4)) == ["plain"]


def test_a_refusal_is_kept_and_the_twin_runs(standin):
    with cudnn_activity() as activity:
        convolve(25, dilation=4), convolve(25, dilation=4)
    assert (activity["searches"], activity["runs"], activity["refusals"]) == (1, 0, 1)
    assert "NOT_SUPPORTED" in activity["reason"]
