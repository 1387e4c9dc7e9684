import array
import copy
import pickle
import threading

import numpy as np
import pytest
import torch

import mytorch
from ops.compare import assert_match

DATA = [
    1,
    2.5,
    True,
    1j,
    [],
    [[1, 2.0], [True, 4]],
    range(3),
    [np.float64(1), 2.0],
    [np.ones(2, np.float16), np.zeros(2, np.float16)],
    np.int8(3),
    np.arange(6).reshape(2, 3).T,
]


@pytest.mark.filterwarnings("ignore:Creating a tensor from a list")
@pytest.mark.parametrize("data", DATA, ids=repr)
def test_tensor_infers_shape_and_dtype(data):
    assert_match(mytorch.tensor(data), torch.tensor(data))


@pytest.mark.parametrize(
    "call",
    [
        lambda lib: lib.tensor([[1], [2, 3]]),
        lambda lib: lib.tensor([[1], 2]),
        lambda lib: lib.tensor([None]),
        lambda lib: lib.tensor([300], dtype=lib.uint8),
        lambda lib: lib.tensor([1j], dtype=lib.float32),
        lambda lib: lib.tensor([1], requires_grad=True),
        lambda lib: lib.tensor([lib.ones(2)]),
        lambda lib: lib.zeros(2, device="abacus"),
        lambda lib: lib.frombuffer(bytearray(5), dtype=lib.int32),
        lambda lib: lib.finfo(lib.int32),
        lambda lib: lib.Size([1.5]),
        lambda lib: lib.ones(2).type("torch.Nothing"),
        lambda lib: int(lib.ones(2)),
        lambda lib: ~lib.ones(2),
        lambda lib: bool(lib.ones(2)),
    ],
)
def test_bad_input_raises_what_pytorch_raises(call):
    with pytest.raises(Exception) as expected:
        call(torch)
    with pytest.raises(expected.type):
        call(mytorch)


@pytest.mark.parametrize(
    "call",
    [
        lambda lib: lib.Tensor([1, 2]),
        lambda lib: lib.Tensor(),
        lambda lib: lib.Tensor(2, 3).zero_(),
        lambda lib: lib.LongTensor([1.0, 2.0]),
        lambda lib: lib.ones(2).int().new([4, 5]),
        lambda lib: lib.ones(2).type(lib.DoubleTensor),
        lambda lib: lib.ones(2).type("torch.ByteTensor"),
        lambda lib: [
            isinstance(lib.ones(1).byte(), kind) for kind in (lib.ByteTensor, lib.FloatTensor)
        ],
        lambda lib: lib.asarray(array.array("i", [1, 2]), dtype=lib.int32),
        lambda lib: lib.asarray([1, 2], dtype=lib.float64),
        lambda lib: lib.empty(0).set_(lib.arange(6.0).untyped_storage(), 1, (2, 2), (2, 1)),
        lambda lib: (lib.ones(2) + np.ones(2, np.float32), np.float32(2) * lib.ones(2)),
        lambda lib: (1 in lib.ones(2), reversed(lib.arange(3)), complex(lib.tensor(2j))),
        lambda lib: (lib.Size([2, 3])[1:] + (4,), lib.Size([2, 3]).numel()),  # noqa: RUF005
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_other_ways_to_make_tensors(call):
    assert_match(call(mytorch), call(torch))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_small_floats_round_as_in_pytorch(name):
    bits = np.random.default_rng(0).integers(0, 2**32, 200_000, dtype=np.uint32)
    values = np.concatenate([bits, bits & 0xFFFF8000, bits & 0xFFFFF000]).view(np.float32)
    ours, theirs = (
        lib.from_numpy(values).to(getattr(lib, name)).float().numpy() for lib in (mytorch, torch)
    )
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
def test_wide_unsigned_types_store_and_cast(name):
    dtype = getattr(mytorch, name)
    top = mytorch.iinfo(dtype).max
    values = mytorch.tensor([0, top], dtype=dtype)
    assert values.clone().tolist() == [0, top]
    assert values.double().tolist() == [0.0, float(top)]


def test_numpy_shares_memory_both_ways():
    source = np.zeros((2, 3), np.float32)
    tensor = mytorch.from_numpy(source[:, 1:])
    tensor += 1
    tensor.t().numpy()[0, 1] = 5
    assert source.tolist() == [[0, 1, 1], [0, 5, 1]]
    assert mytorch.as_tensor(source).data_ptr() == source.ctypes.data
    assert mytorch.tensor(source).data_ptr() != source.ctypes.data


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_sharing_attributes_and_bits(duplicate):
    base = mytorch.tensor([1j, 2j, 3j])
    base.label = "kept"
    whole, part = duplicate((base, base[1:].conj()))
    whole.mul_(2)
    assert (whole.label, part.tolist(), base.tolist()) == ("kept", [-4j, -6j], [1j, 2j, 3j])


def test_device_context_nests_and_belongs_to_the_thread():
    seen = []
    with mytorch.device("meta"):
        thread = threading.Thread(target=lambda: seen.append(mytorch.ones(1).device.type))
        thread.start()
        thread.join()
        with mytorch.device("cpu"):
            seen.append(mytorch.ones(1).device.type)
        seen.append(mytorch.tensor([]).device.type)
    assert [*seen, mytorch.ones(1).device.type] == ["cpu", "cpu", "meta", "cpu"]


def test_shrunken_storage_is_refused_and_not_read():
    tensor = mytorch.ones(1000)
    tensor.untyped_storage().resize_(0)
    for use in (tensor.sum, tensor.tolist, tensor.numpy, lambda: tensor + 1):
        with pytest.raises(RuntimeError, match="4000 bytes"):
            use()


def test_file_backed_storage_is_copy_on_write_unless_shared(tmp_path):
    path = tmp_path / "bytes"
    path.write_bytes(b"\1\2\3\4")
    private = mytorch.UntypedStorage.from_file(path, False, 4)
    assert private[1:3].fill_(9).tolist() == [9, 9] and private.tolist() == [1, 9, 9, 4]
    mytorch.UntypedStorage.from_file(path, True, 4)[0] = 7
    assert path.read_bytes() == b"\7\2\3\4"


def test_linspace_rounds_its_step_as_pytorch_does():
    """PyTorch 2.13's value on x86-64. A step in float64 would give 0.013366666622459888."""
    assert mytorch.linspace(1e-4, 0.02, 4)[2].item() == 0.013366665691137314
