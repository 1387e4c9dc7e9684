"""The profiler's events, schedule and exports, and the FLOP counter against PyTorch's."""

import gzip
import json
import threading

import pytest
import torch
import torch.utils.flop_counter

import mytorch
from mytorch.profiler import ProfilerActivity, profile, record_function, schedule


def network(lib):
    nn = lib.nn
    head = nn.Sequential(nn.Flatten(), nn.Linear(6 * 49, 5))
    return nn.Sequential(nn.Conv2d(2, 4, 3), nn.ConvTranspose2d(4, 6, 3, 2), nn.ReLU(), head)


def test_events_nest_and_add_up():
    model, x = network(mytorch), mytorch.randn(3, 2, 5, 5)
    options = {
        "record_shapes": True,
        "with_flops": True,
        "profile_memory": True,
        "with_stack": True,
    }
    with profile(**options) as recorded:
        with record_function("forward"):
            loss = model(x).sum()
        loss.backward()
    mytorch.ones(1).cos()
    events = {event.name: event for event in reversed(recorded.events())}
    assert "aten::cos" not in events
    assert "ConvolutionBackward0" in events
    relu, outer = events["aten::relu"], events["forward"]
    assert relu.cpu_parent is outer
    assert relu.input_shapes[0] == [3, 6, 7, 7]
    assert relu.cpu_memory_usage == 3 * 6 * 49 * 4
    assert any("test_events_nest_and_add_up" in line for line in relu.stack)
    inner = sum(child.cpu_time_total for child in outer.cpu_children)
    assert outer.self_cpu_time_total == pytest.approx(outer.cpu_time_total - inner)
    assert 0 < inner < outer.cpu_time_total
    averages = recorded.key_averages()
    assert averages.total_average().flops == counted(torch, "cpu").get_total_flops()
    lines = averages.table("cpu_time_total", row_limit=3).splitlines()
    assert len(lines) == 8
    assert lines[3].split()[0] == max(averages, key=lambda e: e.cpu_time_total).key


def test_a_failure_and_other_threads_leave_the_profile_sound():
    worker = threading.Thread(target=lambda: mytorch.ones(1).tan())
    with profile() as recorded:
        with pytest.raises(RuntimeError, match="must match"):
            mytorch.ones(2) + mytorch.ones(3)
        worker.start()
        worker.join()
        record_function("decorated")(mytorch.ones(1).exp_)()
    tops = [event.name for event in recorded.events() if not event.cpu_parent]
    assert [name for name in tops if name != "aten::ones"] == ["aten::add", "decorated"]
    assert "aten::exp_" in [event.name for event in recorded.events()]


@pytest.mark.parametrize("extra", [{}, {"repeat": 2, "skip_first": 3}, {"skip_first_wait": 1}])
def test_schedules_match_pytorch(extra):
    ours, theirs = (
        s(wait=2, warmup=1, active=2, **extra) for s in (schedule, torch.profiler.schedule)
    )
    assert [ours(step).name for step in range(20)] == [theirs(step).name for step in range(20)]


def test_each_cycle_writes_a_trace_of_its_steps(tmp_path):
    handler = mytorch.profiler.tensorboard_trace_handler(tmp_path, use_gzip=True)
    with profile(schedule=schedule(wait=1, warmup=1, active=2), on_trace_ready=handler) as recorded:
        for _ in range(8):
            mytorch.ones(2).neg()
            recorded.step()
    traces = [json.loads(gzip.decompress(path.read_bytes())) for path in sorted(tmp_path.iterdir())]
    steps = [
        [e["name"][-1] for e in t["traceEvents"] if e["cat"] == "user_annotation"] for t in traces
    ]
    assert steps == [["2", "3"], ["6", "7"]]
    assert sum(event["name"] == "aten::neg" for event in traces[0]["traceEvents"]) == 2


def test_the_older_interface():
    with mytorch.autograd.profiler.profile() as recorded, mytorch.autograd.profiler.emit_nvtx():
        mytorch.ones(2).neg()
        assert mytorch.autograd._profiler_enabled()
    assert not mytorch.autograd._profiler_enabled()
    assert "aten::neg" in str(recorded)
    with mytorch.autograd.profiler.profile(enabled=False) as nothing:
        assert nothing is None


def test_a_missing_device_is_reported():
    with pytest.warns(UserWarning, match="XPU"):
        assert profile(activities=[ProfilerActivity.XPU]).activities == set()


@pytest.mark.cuda
def test_events_get_the_time_on_the_gpu():
    x = mytorch.ones(8, 8, device="cuda")
    with profile(profile_memory=True) as recorded:
        x @ x
    first = recorded.events()[0]
    assert first.device_time_total > 0
    assert first.device_memory_usage == 256
    assert "Self CUDA" in recorded.key_averages().table("cuda_time_total")


def counted(lib, device):
    model = network(lib).to(device)
    with lib.utils.flop_counter.FlopCounterMode(display=False) as counter:
        model(lib.randn(3, 2, 5, 5, device=device)).sum().backward()
    return counter


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_flops_match_pytorch_for_each_module(device):
    def totals(lib):
        counts = counted(lib, device).get_flop_counts()
        return {name: sum(own.values()) for name, own in counts.items()}

    assert totals(mytorch) == totals(torch)
    assert "Sequential.3" in counted(mytorch, device).get_table()
    assert "Sequential.3.1" not in counted(mytorch, device).get_table()


def test_attention_counts_its_two_products_and_five_for_backward():
    query = mytorch.randn(2, 3, 8, 4, requires_grad=True)
    with mytorch.utils.flop_counter.FlopCounterMode(display=False) as counter:
        mytorch.nn.functional.scaled_dot_product_attention(query, query, query).sum().backward()
    one = 2 * 2 * 3 * 8 * 8 * 4
    assert counter.get_flop_counts() == {
        "Global": {"attention": 2 * one, "attention_backward": 5 * one}
    }
