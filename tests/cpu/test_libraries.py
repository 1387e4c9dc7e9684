"""The bundled libraries load late, start no threads of their own, and may be absent."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mytorch

PACKAGE = Path(mytorch.__file__).parent


def run(script, *path):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, [*path, *sys.path]))}
    command = [sys.executable, "-c", f"import os, mytorch\n{script}"]
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


def test_small_products_load_no_library():
    maps = run("""
for size, dtype in [(300, mytorch.float32), (64, mytorch.bfloat16), (8, mytorch.float64)]:
    a = mytorch.ones(size, size, dtype=dtype)
    a @ a
print(open("/proc/self/maps").read())
""")
    assert "libdnnl" not in maps
    assert "openblas" not in maps


def test_openblas_adds_no_threads_and_survives_fork():
    run("""
mytorch.set_num_threads(2)
cores = os.sched_getaffinity(0)
a = mytorch.ones(200, 200, dtype=mytorch.float64)
a @ a
assert len(os.listdir("/proc/self/task")) == 2 and os.sched_getaffinity(0) == cores
child = os.fork()
right = (a @ a)[7, 7].item() == 200
if child == 0:
    os._exit(not right)
assert right and os.waitpid(child, 0)[1] == 0
""")


@pytest.mark.parametrize("hidden", [["libdnnl*"], ["libdnnl*", "*openblas*"]], ids=str)
def test_products_work_without_libraries(hidden, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "mytorch", ignore=shutil.ignore_patterns(*hidden))
    script = """
import test_gemm
test_gemm.test_every_layout_and_edge("complex64")
test_gemm.test_products_large_enough_for_a_library()
print(mytorch.__config__.show())
"""
    report = run(script, tmp_path, Path(__file__).parent)
    assert "oneDNN: absent" in report
    assert len(hidden) == 1 or "plain matmul" in report


def test_thread_count():
    before = mytorch.get_num_threads()
    a = mytorch.randn(150, 500)
    try:
        results = []
        for count in (1, 3, 4):
            mytorch.set_num_threads(count)
            assert f"get_num_threads(): {count}" in mytorch.__config__.parallel_info()
            results.append((a @ a.t()).tolist())
        assert results[0] == results[1] == results[2]
        for count in (0, 10**6):
            with pytest.raises(RuntimeError, match=f"positive integer.*{count}"):
                mytorch.set_num_threads(count)
        assert mytorch.get_num_threads() == 4
    finally:
        mytorch.set_num_threads(before)
