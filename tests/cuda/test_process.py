"""Starting, forking and ending a process, with a driver and without."""

import os
import subprocess
import sys
import textwrap

import pytest

from mytorch import cuda


def output_of(program, **variables):
    command = [sys.executable, "-c", "import mytorch\n" + textwrap.dedent(program)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


TRY_A_TENSOR = """
    print(mytorch.cuda.is_available(), mytorch.cuda.device_count(), mytorch.cuda.memory_allocated())
    try:
        mytorch.ones(1, device="cuda")
    except RuntimeError as error:
        print(error)
"""


@pytest.mark.skipif("cuda.is_available()", reason="needs a machine without a GPU")
def test_without_a_driver_the_error_says_what_is_missing():
    output = output_of(TRY_A_TENSOR)
    assert output.startswith("False 0 0\n") and "libcuda.so.1 is missing" in output


def test_a_library_that_does_not_load_is_named(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    output = output_of(TRY_A_TENSOR, MYTORCH_CUDA_LIBRARIES=str(tmp_path))
    assert output.startswith("False 0 0\n") and f"could not be loaded: {tmp_path}" in output


def test_import_opens_nothing_of_nvidias():
    program = "import mytorch.cuda, mytorch.accelerator; print(open('/proc/self/maps').read())"
    assert "libcuda" not in output_of(program)


def test_nvtx_ranges_nest_without_a_profiler():
    with cuda.nvtx.range("outer {}", 1):
        assert (cuda.nvtx.range_push("inner"), cuda.nvtx.range_pop()) == (1, 1)
    assert cuda.nvtx.range_pop() == -1


def test_nvtx_reaches_a_profiler(tmp_path):
    """The profiler here only reports that NVTX has loaded it."""
    pytest.importorskip("nvidia.cu13")
    source = (
        'int puts(const char *); int InitializeInjectionNvtx2(void *p) { puts("in"); return 1; }'
    )
    profiler = str(tmp_path / "profiler.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", profiler], input=source, text=True)
    assert output_of("mytorch.cuda.nvtx.mark('a')", NVTX_INJECTION64_PATH=profiler) == "in\n"


FORK = """
    import os
    child = os.fork()
    if child == 0:
        kept = None
        try:
            print(mytorch.ones(1, device="cuda").item())
        except RuntimeError as error:
            print(error)
        raise SystemExit
    assert os.waitpid(child, 0)[1] == 0
    print(mytorch.ones(1, device="cuda").item())
"""


@pytest.mark.cuda
def test_fork_before_cuda_starts():
    assert output_of("    mytorch.manual_seed(0)" + FORK).split() == ["1.0", "1.0"]


@pytest.mark.cuda
def test_fork_after_cuda_has_started():
    start = """
    stream = mytorch.cuda.Stream()
    kept = [mytorch.ones(2, pin_memory=True), mytorch.ones(2).cuda(), stream.record_event()]
    kept[1].record_stream(stream)"""
    child, parent = output_of(start + FORK).splitlines()
    assert "Cannot re-initialize CUDA in forked subprocess" in child and parent == "1.0"


@pytest.mark.cuda
def test_exit_with_work_under_way():
    program = """
    import threading
    x, graph = mytorch.ones(2, pin_memory=True).cuda(non_blocking=True), mytorch.cuda.CUDAGraph()
    with mytorch.cuda.graph(graph):
        y = x + 1
    graph.replay()
    event = mytorch.cuda.current_stream().record_event()
    threading.Thread(target=lambda: [x.cpu() for _ in iter(int, 1)], daemon=True).start()
    print("done")
    """
    assert output_of(program) == "done\n"


def test_a_gpu_without_the_cuda_extra_is_not_offered(standin, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(standin.BUILT / "libcuda.so.1")
    (tmp_path / "libnvrtc.so.13").write_text("not a library")
    program = """
    import warnings
    with warnings.catch_warnings(record=True) as caught:
        print(mytorch.cuda.is_available(), mytorch.cuda.device_count(), caught[0].message)
    """
    output = output_of(program, MYTORCH_CUDA_LIBRARIES=str(tmp_path))
    assert output.startswith("False 0 This machine's GPU cannot be used. NVRTC")


@pytest.mark.cuda
def test_launch_blocking_raises_in_the_operator():
    program = """
    x = mytorch.zeros(2, dtype=mytorch.int64, device="cuda")
    try:
        x // x
    except RuntimeError as error:
        print(error)
    """
    assert "ZeroDivisionError" in output_of(program, CUDA_LAUNCH_BLOCKING="1")
