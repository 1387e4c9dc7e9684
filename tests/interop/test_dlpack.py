"""DLPack, against NumPy, PyTorch and capsules that are read and changed by hand."""

import ctypes
import gc
import threading
import time
import weakref

import numpy as np
import pytest
import torch

import mytorch
from mytorch.utils.dlpack import DLDeviceType, from_dlpack, to_dlpack

DTYPES = """bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e5m2""".split()
VIEWS = [lambda x: x, lambda x: x.T, lambda x: x[1:, ::2], lambda x: x[1, 2], lambda x: x[:0]]


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),  # calling it releases the GIL
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


def fields(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    return Versioned.from_address(pointer(capsule, b"dltensor_versioned"))


def is_lent(tensor):
    return not tensor.untyped_storage().resizable()


@pytest.mark.parametrize("name", DTYPES)
def test_pytorch_and_back(name):
    for view in VIEWS:
        ours = view(mytorch.arange(12).view(3, 4).to(getattr(mytorch, name)))
        for theirs in torch.from_dlpack(ours), torch.from_dlpack(to_dlpack(ours)):
            assert theirs.dtype == getattr(torch, name) and theirs.tolist() == ours.tolist()
            for back in mytorch.from_dlpack(theirs), from_dlpack(torch.to_dlpack(theirs)):
                assert (back.dtype, back.shape) == (ours.dtype, ours.shape)
                if ours.numel():
                    assert (back.data_ptr(), back.stride()) == (ours.data_ptr(), ours.stride())


def test_numpy_sees_writes_and_each_side_keeps_the_memory_alive():
    tensor = mytorch.zeros(2, 300)
    array = np.from_dlpack(tensor.T)
    array[5, 1] = 3
    assert tensor[1, 5] == 3 and is_lent(tensor)
    del array
    assert not is_lent(tensor)
    array = np.arange(4.0)
    alive, tensor = weakref.ref(array), from_dlpack(array)[1:]
    tensor += 1
    assert array.tolist() == [0, 2, 3, 4]
    del array
    gc.collect()
    assert alive() is not None
    del tensor
    assert alive() is None


def test_a_capsule_is_consumed_once_or_frees_itself():
    tensor = mytorch.ones(3)
    capsule = to_dlpack(tensor)
    assert is_lent(tensor)
    del capsule
    assert not is_lent(tensor)
    capsule = tensor.__dlpack__(max_version=(1, 0))
    assert mytorch.asarray(capsule).data_ptr() == tensor.data_ptr()
    assert not is_lent(tensor)
    for bad in capsule, 3:
        with pytest.raises(RuntimeError, match="invalid capsule"):
            from_dlpack(bad)


def test_read_only_memory_stays_so():
    array = np.arange(3.0)
    array.flags.writeable = False
    tensor = from_dlpack(array)
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.add_(1)
    with pytest.raises(BufferError, match="read-only"):
        to_dlpack(tensor)
    assert not np.from_dlpack(tensor).flags.writeable
    assert from_dlpack(array, copy=True).add_(1).tolist() == [1, 2, 3] and array[0] == 0


def test_copies_are_made_on_request_or_of_necessity():
    tensor = mytorch.ones(3)
    assert np.from_dlpack(tensor, copy=True).ctypes.data != tensor.data_ptr()
    assert np.from_dlpack(tensor, copy=False, device="cpu").ctypes.data == tensor.data_ptr()
    capsule = tensor.__dlpack__(max_version=(2, 0), copy=True)
    assert (fields(capsule).major, fields(capsule).flags) == (1, 2)
    reversed_array = np.arange(24).reshape(2, 3, 4)[::-1, :, ::-2]
    assert from_dlpack(reversed_array).tolist() == reversed_array.tolist()
    with pytest.raises(BufferError, match="negative strides"):
        from_dlpack(reversed_array, copy=False)
    assert from_dlpack(tensor, device="meta").is_meta
    with pytest.raises(ValueError, match="copy=False"):
        from_dlpack(tensor, device="meta", copy=False)


def test_a_producer_from_before_versions():
    class Old:
        def __dlpack__(self, stream=None):
            return np.arange(3).__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

    assert from_dlpack(Old(), copy=False).tolist() == [0, 1, 2]


def test_what_cannot_be_exported():
    z = mytorch.tensor([1j])
    grad, meta = mytorch.ones(1, requires_grad=True), mytorch.ones(1, device="meta")
    for tensor, text in (
        (grad, "gradient"),
        (z.conj(), "conj"),
        (z.conj().imag, "neg"),
        (meta, "meta"),
    ):
        with pytest.raises(BufferError, match=text):
            tensor.__dlpack__()
    with pytest.raises(BufferError, match=r"\(4, 0\)"):
        z.__dlpack__(dl_device=(DLDeviceType.kDLOpenCL, 0))
    with pytest.raises(ValueError, match="stream should be None"):
        z.__dlpack__(stream=1)
    assert z.__dlpack_device__() == (1, 0) and not from_dlpack(to_dlpack(grad)).requires_grad


@pytest.mark.parametrize(
    "field, value, text",
    [
        ("major", 2, "version 2"),
        ("lanes", 4, "4 lanes"),
        ("bits", 24, "24 bits"),
        ("device_type", 10, "type 10"),
        ("ndim", -1, "-1 dimensions"),
        ("byte_offset", 1, "cannot start"),
        ("data", None, "cannot start"),
    ],
)
def test_a_bad_capsule_is_refused_and_still_freed(field, value, text):
    tensor = mytorch.ones(3)
    capsule = tensor.__dlpack__(max_version=(1, 0))
    setattr(fields(capsule), field, value)
    with pytest.raises(BufferError, match=text):
        from_dlpack(capsule)
    del capsule
    assert not is_lent(tensor)


def test_an_offset_and_absent_strides():
    capsule = mytorch.arange(4).__dlpack__(max_version=(1, 0))
    given = fields(capsule)
    given.shape[0], given.strides, given.byte_offset = 3, None, 8
    assert from_dlpack(capsule).tolist() == [1, 2, 3]


def test_deleters_need_no_gil():
    tensor, used = mytorch.ones(1000), b"used_dltensor_versioned"
    rename = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_SetName", ctypes.pythonapi)
    )

    def borrow_and_return():
        for _ in range(200):
            capsule = tensor.__dlpack__(max_version=(1, 0))
            managed = fields(capsule)
            rename(capsule, used)
            managed.deleter(ctypes.addressof(managed))

    threads = [threading.Thread(target=borrow_and_return) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(0)  # the main thread runs what is pending when it gets the GIL back
    assert not is_lent(tensor) and tensor.sum() == 1000
