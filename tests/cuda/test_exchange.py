"""Lending and borrowing GPU memory. On the stand-in a missing wait gives wrong values."""

import pickle
import weakref
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest

import mytorch
from mytorch import cuda

pytestmark = pytest.mark.cuda


class Foreign:
    """Another library's array, whose work is on the stream that was current when it was made."""

    def __init__(self, tensor, **changes):
        self.tensor, self.stream = tensor, cuda.current_stream(tensor.device)
        self.__cuda_array_interface__ = tensor.__cuda_array_interface__ | changes

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **options):
        with self.stream:
            return self.tensor.__dlpack__(**options)


@pytest.mark.parametrize("borrow", [mytorch.from_dlpack, mytorch.as_tensor, mytorch.asarray])
@pytest.mark.parametrize("sides", [(0, 1), (1, 0), (1, 2)])
def test_the_consumers_stream_waits_for_the_producers(borrow, sides):
    streams = [cuda.default_stream(), cuda.Stream(), cuda.Stream()]
    source = mytorch.zeros(3, 4, device="cuda")
    cuda.synchronize()
    with streams[sides[0]]:
        array = Foreign(source.fill_(7)[1:, ::2])
    with streams[sides[1]]:
        tensor = borrow(array)
        assert tensor.tolist() == [[7, 7], [7, 7]]
    assert (tensor.data_ptr(), tensor.stride()) == (array.tensor.data_ptr(), (4, 2))


def test_the_device_is_that_of_the_memory():
    last = cuda.device_count() - 1
    source = mytorch.ones(2, device=last)
    assert source.__dlpack_device__() == (2, last)
    assert mytorch.from_dlpack(source, device="cuda", copy=False).device == source.device
    assert mytorch.as_tensor(Foreign(source)).device == source.device


def test_copies_between_the_host_and_the_device():
    source = mytorch.tensor([1.0, 2.0], device="cuda")
    assert np.from_dlpack(source, device="cpu").tolist() == [1, 2]
    assert mytorch.from_dlpack(np.ones(2), device="cuda").is_cuda
    assert mytorch.tensor(Foreign(source)).data_ptr() != source.data_ptr()
    with pytest.raises(ValueError, match="copy=False"):
        source.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="0 names no stream"):
        source.__dlpack__(stream=0)
    pinned = mytorch.ones(2).pin_memory()
    assert pinned.__dlpack_device__() == (3, 0)
    assert mytorch.from_dlpack(pinned).data_ptr() == pinned.data_ptr()


def test_the_array_interface():
    source = mytorch.tensor([[1, 2], [3, 4]], device="cuda", dtype=mytorch.int32)
    assert source.__cuda_array_interface__ == {
        "version": 3,
        "typestr": "<i4",
        "shape": (2, 2),
        "strides": None,
        "data": (source.data_ptr(), False),
        "stream": 1,
    }
    array = Foreign(source, data=(source.data_ptr(), True))
    alive, tensor = weakref.ref(array), mytorch.as_tensor(array)
    del array
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.zero_()
    assert alive() and tensor.__cuda_array_interface__["data"][1]
    del tensor
    assert alive() is None
    backwards = Foreign(source[1], shape=(2, 2), strides=(-8, 4))
    assert mytorch.as_tensor(backwards).tolist() == [[3, 4], [1, 2]]
    assert mytorch.as_tensor(Foreign(source[:0])).shape == (0, 2)


@pytest.mark.parametrize(
    "change, error",
    [
        ({"typestr": ">f4"}, TypeError),
        ({"strides": (3,)}, ValueError),
        ({"strides": (4, 4)}, ValueError),
        ({"stream": 0}, ValueError),
        ({"data": (64, False)}, ValueError),
        ({"shape": (-1,)}, RuntimeError),
        ({"mask": 1}, NotImplementedError),
    ],
)
def test_a_bad_interface(change, error):
    with pytest.raises(error):
        mytorch.as_tensor(Foreign(mytorch.ones(2, device="cuda"), **change))


def test_the_host_gets_no_view_of_device_memory():
    tensor = mytorch.ones(2, device="cuda")
    for probe in memoryview, np.asarray:
        with pytest.raises(TypeError, match=r"cpu\(\)"):
            probe(tensor)
    with pytest.raises(RuntimeError, match="requires grad"):
        Foreign(tensor.requires_grad_())


def test_another_process_would_get_a_copy():
    mytorch.multiprocessing.init_reductions()
    with pytest.warns(UserWarning, match="as copies"):
        message = ForkingPickler.dumps(mytorch.ones(2, device="cuda"))
    assert pickle.loads(message).tolist() == [1, 1]
