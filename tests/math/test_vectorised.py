"""One branch in a scalar body makes its loop several times slower, and no value shows it."""

import platform
import re
import subprocess

import pytest

import mytorch

HOT = """add sub mul div add_scaled addcmul addcdiv lerp sqrt rsqrt exp expm1 log log1p _pow sin cos
    tanh _tanh_backward sigmoid _sigmoid_backward erf erfinv relu _threshold_backward _leaky_relu
    _gelu _gelu_backward _gelu_tanh _gelu_tanh_backward _silu _silu_backward _elu _hardswish
    softplus maximum _clamp where _masked_fill _squared_error _logistic_loss""".split()

# For each build of a loop, an instruction on whole vectors that scalar code has no use for.
PACKED = {
    "x86_64": [r"\t(add|sub|mul|div|sqrt|max|cmp\w+)p[sd] |\tpcmpeqb ", r"%ymm", r"%zmm"],
    "aarch64": [r"\t(f(add|sub|mul|div|mla|sqrt|cm\w+)|cm\w+)\tv\d+\.(4s|2d|16b)"],
}


@pytest.fixture(scope="module")
def functions():
    command = ["objdump", "--disassemble", "--no-show-raw-insn", mytorch._C.__file__]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\n\n")


@pytest.mark.release_build
def test_the_main_float32_loops_use_vector_instructions(functions):
    builds = {name: [] for name in HOT}
    for function in functions:
        header = re.match(r"\w+ <(\w+)_float32_loop>:", function)
        if header and header[1] in builds:
            builds[header[1]].append(function)
    patterns = PACKED[platform.machine()]
    # A wider build may also match a narrower pattern, so count the builds that match any.
    vectorised = {
        name: sum(bool(re.search("|".join(patterns), code)) for code in codes)
        for name, codes in builds.items()
    }
    assert vectorised == dict.fromkeys(HOT, len(patterns))


@pytest.mark.release_build
def test_the_optimizers_take_square_roots_of_whole_vectors(functions):
    loops = 6  # Adagrad, Adam and AMSGrad, each with and without coupled weight decay
    builds = [code for code in functions if re.match(r"\w+ <update_float[.\w]*>:", code)]
    roots = [len(re.findall(r"sqrtps |fsqrt\tv\d+\.4s", code)) for code in builds]
    assert sum(count >= loops for count in roots) == len(PACKED[platform.machine()])
