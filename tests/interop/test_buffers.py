"""The buffer protocol and `__array__`."""

import hashlib
import io

import numpy as np
import pytest
import torch

import mytorch

DTYPES = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 float32 float64 complex64"


@pytest.mark.parametrize("name", [*DTYPES.split(), "complex128"])
def test_a_buffer_shows_what_numpy_does(name):
    whole = mytorch.arange(12).view(3, 4).to(getattr(mytorch, name))
    for tensor in whole, whole.T, whole[1:, ::2], whole[1, 1], whole[:0], whole[0].expand(2, 4):
        ours, reference = memoryview(tensor), memoryview(tensor.numpy())
        for field in "format shape itemsize nbytes readonly c_contiguous f_contiguous".split():
            assert getattr(ours, field) == getattr(reference, field)
        assert ours.tobytes() == reference.tobytes()
        assert np.asarray(tensor).dtype.char == tensor.numpy().dtype.char


def test_files_and_hashes_take_tensors():
    source, target, file = mytorch.arange(6.0).view(2, 3), mytorch.zeros(2, 3), io.BytesIO()
    assert file.write(source) == 24 and file.seek(0) == 0 and file.readinto(target) == 24
    assert target.equal(source)
    assert hashlib.sha256(source).digest() == hashlib.sha256(file.getvalue()).digest()
    with pytest.raises(BufferError, match="not contiguous"):
        file.write(source.T)
    fixed = mytorch.frombuffer(b"abcd", dtype=mytorch.uint8)
    with pytest.raises(TypeError, match="read-write"):
        file.readinto(fixed)
    assert memoryview(fixed).readonly and not np.asarray(fixed).flags.writeable


def test_a_buffer_outlives_changes_to_its_tensor():
    tensor = mytorch.arange(1000)
    with memoryview(tensor) as view:
        with pytest.raises(RuntimeError, match="not resizable"):
            tensor.resize_(2000)
        storage = tensor.untyped_storage()
        tensor.data = mytorch.zeros(2, 2, dtype=mytorch.int64)
        assert view.shape == (1000,) and view[999] == 999
    assert storage.resizable()


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except (TypeError, ValueError, RuntimeError) as error:
        return type(error)


@pytest.mark.parametrize(
    "make",
    [
        lambda t: t.ones(2, requires_grad=True),
        lambda t: t.nn.Parameter(t.ones(2)),
        lambda t: t.ones(2, device="meta"),
        lambda t: t.ones(2, dtype=t.bfloat16),
        lambda t: t.tensor([1j, 2]).conj(),
        lambda t: t.tensor([1j, 2]).conj().imag,
        lambda t: t.ones(2).as_subclass(
            type("Own", (t.Tensor,), {"__array__": lambda *_, **__: np.zeros(1)})
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:__array__ implementation")  # PyTorch's
def test_other_tensors_have_no_buffer_and_numpy_treats_them_as_before(make):
    for probe in memoryview, bytes, np.asarray, np.array, lambda x: np.array([x, x]):
        assert outcome(probe, make(mytorch)) == outcome(probe, make(torch))


@pytest.mark.parametrize("data", [[1, 2], 3, [3], [300, 1], [1.0, 2.0], [[1, 2], [3, 4]], 1.0])
def test_bytes_reads_values_and_not_memory(data):
    assert outcome(bytes, mytorch.tensor(data)) == outcome(bytes, torch.tensor(data))


def test_numpys_copy_argument():
    tensor = mytorch.ones(3)
    for convert in np.array, lambda x, **options: x.__array__(**options):
        assert convert(tensor, copy=False).ctypes.data == tensor.data_ptr()
        assert convert(tensor, copy=None).ctypes.data == tensor.data_ptr()
        assert convert(tensor, copy=True).ctypes.data != tensor.data_ptr()
        assert convert(tensor, dtype=np.int8, copy=None).dtype == np.int8
        with pytest.raises(ValueError, match="copy"):
            convert(tensor, dtype=np.int8, copy=False)
    assert not hasattr(tensor, "__cuda_array_interface__")


def test_array_protocol_without_a_dtype_keeps_the_dtype_and_the_memory():
    x = mytorch.ones(2)
    assert x.__array__().dtype == np.float32 and np.shares_memory(x.__array__(), x.numpy())
