"""The stand-in itself: it runs a right kernel, and catches each kind of wrong one."""

import ctypes
import os
import subprocess
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p

import numpy as np
import pytest

pytestmark = [pytest.mark.cuda, pytest.mark.usefixtures("standin")]

NOT_READY, ILLEGAL_ADDRESS, MISALIGNED, LAUNCH_FAILED, CAPTURE_UNSUPPORTED = 600, 700, 716, 719, 900
THREADS = 64


class Driver:
    """Calls that must succeed."""

    def __init__(self, name):
        self.raw = ctypes.CDLL(os.path.join(os.environ["MYTORCH_CUDA_LIBRARIES"], name))

    def __getattr__(self, name):
        def call(*args):
            assert getattr(self.raw, name)(*args) == 0

        return call


def made_by(function, *args):
    handle = c_void_p()
    function(byref(handle), *args)
    return handle


@pytest.fixture
def cuda():
    driver, before = Driver("libcuda.so.1"), c_void_p()
    driver.cuInit(0)
    driver.cuCtxGetCurrent(byref(before))
    driver.cuCtxSetCurrent(made_by(driver.cuDevicePrimaryCtxRetain, 0))
    yield driver
    driver.cuCtxSetCurrent(before)


def kernel(cuda, body):
    nvrtc, size = Driver("libnvrtc.so.13"), c_size_t()
    source = f"""#define MOST_THREADS {THREADS}
        struct Arguments {{ float *out; }};
        GLOBAL(test, Arguments) {{ unsigned t = threadIdx.x; {body} }}"""
    program = made_by(nvrtc.nvrtcCreateProgram, source.encode(), b"test", 0, None, None)
    nvrtc.nvrtcCompileProgram(program, 1, byref(c_char_p(b"--gpu-architecture=sm_80")))
    nvrtc.nvrtcGetCUBINSize(program, byref(size))
    image = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, image)
    nvrtc.nvrtcDestroyProgram(byref(program))
    return made_by(cuda.cuModuleGetFunction, made_by(cuda.cuModuleLoadData, image), b"test")


def launch(cuda, body, out=None, stream=None):
    out = out or made_by(cuda.cuMemAlloc_v2, c_size_t(4 * THREADS))
    parameters = (c_void_p * 1)(ctypes.addressof(out))
    cuda.cuLaunchKernel(kernel(cuda, body), 1, 1, 1, THREADS, 1, 1, 0, stream, parameters, None)
    return out


def read(cuda, pointer):
    host = np.empty(THREADS, np.float32)
    cuda.cuMemcpyDtoHAsync_v2(c_void_p(host.ctypes.data), pointer, c_size_t(host.nbytes), None)
    return host


T = np.arange(THREADS)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("__shared__ float s[64]; s[t] = t; __syncthreads(); a.out[t] = s[63 - t];", T[::-1]),
        ("__shared__ float s[64]; a.out[t] = s[t]; s[t] = 0;", np.nan),
        ("if (t) a.out[t] = __syncthreads_count(t % 2);", np.where(T, 32, np.nan)),
        ("a.out[t] = __shfl_xor_sync(~0u, 1.0f * t, 5);", T ^ 5),
        ("a.out[t] = __shfl_down_sync(~0u, t, 3, 8);", np.where(T % 8 < 5, T + 3, T)),
        ("a.out[t] = __shfl_up_sync(~0u, t, 2);", np.where(T % 32 < 2, T, T - 2)),
        ("a.out[t] = __shfl_sync(t % 32 < 16 ? 0xFFFF : 0xFFFF0000, t, 1, 16);", T // 16 * 16 + 1),
        ("a.out[t] = __popc(__ballot_sync(~0u, t < 40));", np.where(T < 32, 32, 8)),
        ("a.out[t] = normcdf(normcdfinv((t + 1) / 65.0)) + erf(erfinv(t / 64.f));", None),
    ],
)
def test_kernels_compute(cuda, body, expected):
    expected = (T + 1) / 65 + T / 64 if expected is None else expected
    for _ in range(6):  # in both orders of threads
        np.testing.assert_allclose(read(cuda, launch(cuda, body)), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "error", "reason"),
    [
        ("a.out[t + 1] = 0;", ILLEGAL_ADDRESS, "outside every allocation"),
        ("float x[3]; memcpy(x, a.out + t, 12); *a.out = *x;", ILLEGAL_ADDRESS, "reads 12 bytes"),
        ("__shared__ float s[32]; s[t] = 0;", ILLEGAL_ADDRESS, "outside the array"),
        ("*(float4 *)(a.out + 2) = {};", MISALIGNED, "misaligned"),
        ("if (t % 2) __syncthreads();\nelse __syncthreads();", LAUNCH_FAILED, "diverge"),
        ("if (t % 2) __syncthreads(); else __syncwarp();", LAUNCH_FAILED, "different barriers"),
        ("if (t % 2) __shfl_xor_sync(~0u, t, 1);", LAUNCH_FAILED, "has exited"),
    ],
)
def test_wrong_kernels_fault(cuda, body, error, reason, capfd):
    launch(cuda, body)
    assert cuda.raw.cuCtxSynchronize() == error
    assert reason in capfd.readouterr().err


def test_a_kernel_cannot_reach_host_memory(cuda):
    host = np.zeros(THREADS, np.float32)
    launch(cuda, "a.out[t] = t;", c_void_p(host.ctypes.data))
    assert cuda.raw.cuCtxSynchronize() == ILLEGAL_ADDRESS
    assert not host.any()


@pytest.mark.parametrize("keys", ["0", "1"])
def test_the_host_cannot_reach_device_memory(keys):
    script = """if True:
        import ctypes, os, resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        cuda = ctypes.CDLL(os.environ["MYTORCH_CUDA_LIBRARIES"] + "/libcuda.so.1")
        handle = ctypes.c_void_p()
        assert not cuda.cuInit(0) + cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
        assert not cuda.cuCtxSetCurrent(handle) + cuda.cuMemAlloc_v2(ctypes.byref(handle), 4)
        print("allocated", flush=True)
        ctypes.string_at(handle, 4)"""
    variables = {**os.environ, "MYTORCH_STANDIN_KEYS": keys}
    done = subprocess.run([sys.executable, "-c", script], env=variables, stdout=subprocess.PIPE)
    assert (done.stdout, done.returncode) == (b"allocated\n", -11)


def test_work_runs_only_when_waited_for(cuda):
    stream, event = made_by(cuda.cuStreamCreate, 1), made_by(cuda.cuEventCreate, 0)
    out = launch(cuda, "a.out[t] = t;", stream=stream)
    cuda.cuEventRecord(event, stream)
    assert cuda.raw.cuEventQuery(event) == NOT_READY
    assert np.isnan(read(cuda, out)).all()
    cuda.cuStreamWaitEvent(None, event, 0)
    np.testing.assert_array_equal(read(cuda, out), T)


def test_a_wait_spoils_a_capture(cuda):
    stream = made_by(cuda.cuStreamCreate, 1)
    cuda.cuStreamBeginCapture_v2(stream, 0)
    assert cuda.raw.cuStreamSynchronize(stream) == CAPTURE_UNSUPPORTED
    assert cuda.raw.cuStreamEndCapture(stream, byref(c_void_p())) == CAPTURE_UNSUPPORTED + 1
