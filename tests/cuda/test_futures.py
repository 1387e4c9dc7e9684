"""Futures order streams. On the stand-in a missing wait gives wrong values."""

import pytest

import mytorch
from mytorch import cuda
from mytorch.distributed import rpc
from mytorch.futures import Future

pytestmark = pytest.mark.cuda


def test_waiters_and_callbacks_come_after_the_stream_that_set_the_result():
    future = Future(devices=[0])
    chained = future.then(lambda done: done.value()["x"][0] * 3)
    with cuda.Stream():
        future.set_result({"x": [mytorch.zeros(8, device="cuda") + 2]})
    assert chained.wait().tolist() == [6] * 8
    assert future.wait()["x"][0].tolist() == [2] * 8
    assert cuda.current_stream() == cuda.default_stream()


def test_the_result_is_not_reused_while_a_waiter_reads_it():
    future, side = Future(devices=["cuda:0"]), cuda.Stream()
    future.set_result(mytorch.full((100,), 7.0, device="cuda"))
    with side:
        copy = future.wait().clone()
    del future
    mytorch.ones(100, device="cuda")
    cuda.current_stream().synchronize()
    side.synchronize()
    assert copy.tolist() == [7] * 100


def test_a_result_on_another_gpu_is_an_error():
    if cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    future = Future(devices=[1])
    future.set_result(mytorch.ones(1, device="cuda:0"))
    with pytest.raises(ValueError, match="cuda:0 which are not among"):
        future.wait()


@pytest.mark.slow
def test_rpc_follows_its_device_map_there_and_back(tmp_path):
    if cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    options = rpc.TensorPipeRpcBackendOptions(init_method=(tmp_path / "store").as_uri())
    options.set_device_map("self", {0: 1})
    rpc.init_rpc("self", rank=0, world_size=1, rpc_backend_options=options)
    try:
        x = mytorch.ones(2, device="cuda:0") + 1
        product = rpc.remote("self", mytorch.mul, (x, 3)).local_value()
        assert (product.device.index, product.tolist()) == (1, [6, 6])
        total = rpc.rpc_sync("self", mytorch.add, (x, x))
        assert (total.device.index, total.tolist()) == (0, [4, 4])
        with pytest.raises(RuntimeError, match="set_device_map"):
            rpc.rpc_sync("self", mytorch.neg, (product,))
    finally:
        rpc.shutdown()
