"""Start-up, instruction sets, the allocator and threads. Each needs a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest


def run(source, **environment):
    command = [sys.executable, "-c", "import mytorch\n" + textwrap.dedent(source)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def output(source, **environment):
    result = run(source, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


STEP = """
    mytorch.manual_seed(0)
    nn = mytorch.nn
    model = nn.Sequential(nn.Linear(40, 70), nn.LayerNorm(70), nn.GELU(), nn.Dropout())
    optimizer = mytorch.optim.AdamW(model.parameters())
    for _ in range(2):
        with mytorch.autocast("cpu", mytorch.float16):
            loss = model(mytorch.randn(33, 40)).log_softmax(1).float().mean()
        loss.backward()
        optimizer.step()
    print(loss.item())
"""


def test_a_training_step_imports_neither_torch_nor_numpy():
    assert output(STEP + "    import sys; print({'torch', 'numpy'} & set(sys.modules))")[1:] == [
        "set()"
    ]


def test_baseline_loops_can_be_forced_and_agree_with_the_best():
    (best,), (baseline,) = output(STEP), output(STEP, MYTORCH_CPU_CAPABILITY="default")
    assert float(baseline) == pytest.approx(float(best), rel=1e-3)


def test_unknown_instruction_set_is_refused_at_import():
    assert "MYTORCH_CPU_CAPABILITY is 'abacus'" in run("", MYTORCH_CPU_CAPABILITY="abacus").stderr


def test_main_module_reports_the_configuration():
    report = subprocess.check_output([sys.executable, "-m", "mytorch"], text=True)
    assert "oneDNN" in report and "OpenBLAS" in report


MEMORY = """
    import resource
    def usage():
        return resource.getrusage(resource.RUSAGE_SELF)
"""


@pytest.mark.release_build
def test_freed_blocks_are_used_again_without_page_faults():
    source = """
    mytorch.ones(500_000)
    before = usage().ru_minflt
    for _ in range(100):
        mytorch.ones(500_000)
    print(usage().ru_minflt - before)
    """
    assert int(output(MEMORY + source)[0]) < 100


@pytest.mark.release_build
def test_cache_stays_near_the_peak_when_sizes_keep_changing():
    source = """
    def resident():
        return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() >> 20
    before = resident()
    for megabytes in range(1, 41):
        mytorch.ones(megabytes << 18)
    print(resident() - before)
    """
    assert int(output(MEMORY + source)[0]) < 40 * 1.25 + 32 + 8


@pytest.mark.release_build
def test_cache_is_given_up_when_memory_runs_short():
    source = """
    blocks = [mytorch.empty(25 << 20) for _ in range(2)]
    del blocks
    mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (8 << 20), resource.RLIM_INFINITY))
    print(mytorch.empty(10 << 20).numel())
    """
    assert output(MEMORY + source) == [str(10 << 20)]


@pytest.mark.release_build
def test_memory_stays_flat_while_shapes_keep_changing():
    # No shape comes twice, and the first half has enough of them to fill every cache.
    source = """
    import random
    nn = mytorch.nn
    mytorch.set_num_threads(1)
    model = nn.Sequential(
        *(nn.Conv2d(8, 16, 3, 2), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(16, 3)),
    )
    optimizer = mytorch.optim.AdamW(model.parameters())
    shapes = [(n, 8, h, w) for n in (2, 3, 4) for h in range(20, 40) for w in range(20, 40)]
    random.Random(0).shuffle(shapes)
    for half in (shapes[:600], shapes[600:]):
        for shape in half:
            optimizer.zero_grad()
            model(mytorch.ones(shape, requires_grad=True)).square().mean().backward()
            optimizer.step()
        print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() >> 10)
    """
    middle, end = map(int, output(MEMORY + source))
    assert end - middle < 4096


CROWDED = """
    import os
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
"""


def test_threads_that_must_share_a_core_give_the_same_bits_and_errors():
    source = """
    mytorch.manual_seed(0)
    nn = mytorch.nn
    model = nn.Sequential(nn.Linear(99, 301), nn.BatchNorm1d(301), nn.GELU(), nn.Linear(301, 7))
    optimizer = mytorch.optim.AdamW(model.parameters())
    x, divisors = mytorch.randn(333, 99), mytorch.ones(200_000, dtype=mytorch.int64)
    divisors[-1] = 0
    for _ in range(60):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        try:
            divisors // divisors
        except RuntimeError as error:
            print("ZeroDivisionError" in str(error))
    print(hash(tuple(model(x).flatten().tolist())))
    """
    crowded = output(CROWDED + source, OMP_NUM_THREADS="3")
    assert crowded[:-1] == ["True"] * 60
    assert crowded == output(source, OMP_NUM_THREADS="3")


def test_exit_is_clean_while_daemon_threads_compute():
    source = """
    import threading, time
    def work():
        x = mytorch.ones(8, 16, 32, 32, requires_grad=True)
        while True:
            features = mytorch.conv2d(x, x[:, :, :3, :3]).flatten(1)
            (features @ mytorch.ones(7200, 300)).sum().backward()
    for _ in range(2):
        threading.Thread(target=work, daemon=True).start()
    time.sleep(0.3)
    """
    for _ in range(3):
        result = run(source)
        assert (result.returncode, result.stderr) == (0, "")


def test_an_optimizer_updates_each_element_of_large_and_small_tensors_once():
    source = """
        params = [mytorch.zeros(n) for n in (3, 100_003, 0, 20_000, 40_001, 17)]
        for param in params:
            param.grad = mytorch.ones_like(param)
        for threads in (1, 2, 5):
            mytorch.set_num_threads(threads)
            mytorch.optim.SGD(params, lr=1).step()
        print(mytorch.cat(params).unique().tolist())
    """
    assert output(source) == ["[-3.0]"]
