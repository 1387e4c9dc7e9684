"""Devices, streams and events. On the stand-in a missing wait gives wrong values."""

import threading

import pytest

import mytorch
from mytorch import accelerator, cuda

pytestmark = pytest.mark.cuda
two_gpus = pytest.mark.skipif("cuda.device_count() < 2", reason="needs two GPUs")


def test_properties():
    properties = cuda.get_device_properties("cuda:0")
    assert properties.name == cuda.get_device_name() and properties.name in repr(properties)
    assert (properties.major, properties.minor) == cuda.get_device_capability(0) >= (7, 5)
    assert properties.warp_size == 32 and properties.multi_processor_count > 0
    assert accelerator.current_accelerator() == mytorch.device("cuda")
    assert mytorch.version.cuda == "13.0"


def test_a_device_that_does_not_exist():
    for use in (cuda.set_device, cuda.Stream, lambda index: mytorch.ones(1, device=index)):
        with pytest.raises(mytorch.AcceleratorError, match=r"invalid device ordinal.* cuda:99"):
            use(99)
    with pytest.raises(ValueError, match="Expected a cuda device, but got: cpu"):
        cuda.set_device("cpu")
    assert cuda.current_device() == 0


@two_gpus
def test_the_current_device_belongs_to_the_thread():
    seen = []
    with cuda.device(1):
        x = mytorch.ones(2, device="cuda")
        thread = threading.Thread(target=lambda: seen.append((cuda.current_device(), x.tolist())))
        thread.start()
        thread.join()
    assert (x.device.index, cuda.current_device(), seen) == (1, 0, [(0, [1, 1])])
    assert x.cuda().device.index == 0 and x.type(cuda.DoubleTensor).device.index == 1
    with pytest.raises(RuntimeError, match="cuda:1 and cuda:0"):
        x + x.cuda()


@two_gpus
def test_a_stream_brings_its_device():
    side = cuda.Stream(1)
    with cuda.stream(side):
        assert (cuda.current_device(), cuda.current_stream()) == (1, side)
    assert (cuda.current_device(), cuda.current_stream(1)) == (0, cuda.default_stream(1))
    event = cuda.current_stream().record_event()
    with pytest.raises(RuntimeError, match=r"Event device 0 does not match .* 1"):
        event.record(side)


def test_stream_identity_and_priority():
    side = cuda.Stream(priority=-100)
    assert (
        side.priority == cuda.Stream.priority_range()[1] and cuda.Stream(priority=5).priority == 0
    )
    assert cuda.ExternalStream(side.cuda_stream) == side != cuda.default_stream()
    assert isinstance(side, mytorch.Stream) and cuda.default_stream().cuda_stream == 0
    with cuda.stream(None), side, side:
        assert cuda.current_stream() == side
    assert cuda.current_stream() == cuda.default_stream()


@pytest.mark.parametrize("by_event", [False, True])
def test_a_stream_waits_for_another(by_event):
    x, side = mytorch.zeros(8, device="cuda"), cuda.Stream()
    x += 2
    if by_event:
        side.wait_event(cuda.current_stream().record_event())
    else:
        side.wait_stream(cuda.current_stream())
    with side:
        assert (x * x).tolist() == [4] * 8
    assert side.query()


def test_timing():
    start, end = cuda.Event(enable_timing=True), accelerator.Event("cuda", enable_timing=True)
    assert start.query() and isinstance(start, accelerator.Event)
    with pytest.raises(ValueError, match="must be recorded"):
        start.elapsed_time(end)
    start.record()
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) >= 0
    with pytest.raises(ValueError, match="enable_timing=True"):
        cuda.current_stream().record_event().elapsed_time(end)


def test_backward_follows_the_streams_of_forward():
    x, main, seen = mytorch.ones(4, device="cuda", requires_grad=True), cuda.current_stream(), []
    sides, branches = [cuda.Stream(), cuda.Stream()], []
    for factor, side in enumerate(sides, 2):
        side.wait_stream(main)
        with side:
            branches.append(x * x * factor)
        branches[-1].register_hook(lambda _: seen.append(cuda.current_stream()))
        main.wait_stream(side)
    total = branches[0] + branches[1] + x
    total.backward(mytorch.ones_like(x) * 2)
    assert x.grad.tolist() == [22] * 4
    assert seen == sides[::-1] and cuda.current_stream() == main


@two_gpus
def test_backward_across_two_gpus():
    x = mytorch.ones(4, device="cuda:0", requires_grad=True)
    with cuda.Stream(1):
        y = (x * 3).to("cuda:1") * 2
    y.backward(mytorch.ones_like(y))
    assert x.grad.tolist() == [6] * 4


def test_sync_debug_mode():
    x = mytorch.ones(1, device="cuda")
    try:
        cuda.set_sync_debug_mode("error")
        x += 1
        with pytest.raises(RuntimeError, match="called a synchronizing CUDA operation"):
            x.item()
        cuda.set_sync_debug_mode(1)
        with pytest.warns(UserWarning, match="synchronizing"):
            assert x.tolist() == [2]
        with pytest.raises(RuntimeError, match="debug_mode 3"):
            cuda.set_sync_debug_mode(3)
    finally:
        cuda.set_sync_debug_mode("default")


def test_a_kernels_complaint_is_raised_once_at_the_next_wait():
    x = mytorch.ones(2, dtype=mytorch.int64, device="cuda")
    x // (x - 1)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        cuda.synchronize()
    assert (x + 1).tolist() == [2, 2]
