"""What fuzzing the parsers has found, or inputs of the same kind, and the fuzzers' own seeds."""

import io
import pickle
import struct
import tracemalloc
import zipfile

import pytest

import mytorch
from fuzz.targets import TARGETS, archive_around


def opcodes(value):
    return pickle.dumps(value, 2)[2:-1]


def call(path, *arguments, opcode=pickle.REDUCE):
    named = "c{}\n{}\n".format(*path.rsplit(".", 1)).encode()
    return named + b"(" + b"".join(arguments) + b"t" + opcode


def storage(count):
    return (
        b"("
        + opcodes("storage")
        + b"ctorch\nFloatStorage\n"
        + opcodes("0")
        + opcodes("cpu")
        + opcodes(count)
        + b"tQ"
    )


def tensor(size, stride, count=12):
    return call("torch._utils._rebuild_tensor", storage(count), *map(opcodes, (0, size, stride)))


def load(pickled):
    return mytorch.load(io.BytesIO(archive_around(b"\x80\x02" + pickled + b".")))


BILLION = opcodes(10**9)
EXPANDED = tensor((10**9,), (0,))
CLAIMS = {
    "storage": storage(10**9),
    "tensor": tensor((10**9,), (1,)),
    "overflowing tensor": tensor((2**62, 4), (4, 1)),
    "bytes": call("builtins.bytes", BILLION),
    "bytearray": call("builtins.bytearray", BILLION),
    "bytearray by NEWOBJ": call("builtins.bytes", BILLION, opcode=pickle.NEWOBJ),
    "bytearray by INST": b"(" + BILLION + b"ibuiltins\nbytearray\n",
    "bytearray by its opcode": pickle.BYTEARRAY8 + struct.pack("<Q", 10**9),
    "bytearray through a rebuilder": call(
        "torch._tensor._rebuild_from_type_v2",
        b"cbuiltins\nbytearray\nctorch\nTensor\n",
        opcodes((10**9,)),
        b"N",
    ),
    "string": pickle.BINUNICODE8 + struct.pack("<Q", 10**9),
    "frame": pickle.FRAME + struct.pack("<Q", 10**9),
    "new tensor": call("torch.Tensor", BILLION),
    "new storage": call("torch.FloatStorage", BILLION),
    "set of a tensor": call("builtins.set", EXPANDED),
    "dict of a tensor": call("collections.OrderedDict", b"]" + EXPANDED + b"a"),
    "tensor as arguments": b"ctorch\nSize\n" + EXPANDED + b"R",
    "items for a tensor": EXPANDED + b"(" + EXPANDED + pickle.ADDITEMS,
}


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_pass(name):
    target, seeds, _, _ = TARGETS[name]
    inputs = list(seeds())
    assert inputs
    for data in inputs:
        target(data)


def test_the_same_opcodes_load_when_they_are_true():
    assert load(tensor((3, 4), (4, 1))).shape == (3, 4) and load(EXPANDED).numel() == 10**9


@pytest.mark.parametrize("name", CLAIMS)
def test_claim_of_more_than_the_file_holds_is_refused_in_little_memory(name):
    tracemalloc.start()
    try:
        with pytest.raises((RuntimeError, pickle.UnpicklingError, EOFError)):
            load(CLAIMS[name])
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_record_that_claims_more_than_it_holds_is_refused_before_allocating(method):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("archive/data.pkl", storage(2**48) + b".")
        archive.writestr("archive/data/0", bytes(48))
        archive.getinfo("archive/data/0").file_size = 2**50
    with pytest.raises(RuntimeError, match="damaged"):
        mytorch.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "pickled",
    [call("torch._utils._rebuild_tensor_v3", storage(12)), b"0", b"h\x07", b"\xff", b"NR"],
    ids=["too few arguments", "empty stack", "unknown memo", "unknown opcode", "nothing to call"],
)
def test_malformed_pickle_is_an_unpickling_error(pickled):
    with pytest.raises(pickle.UnpicklingError):
        load(pickled)


def test_error_from_map_location_is_not_blamed_on_the_file():
    file = io.BytesIO(archive_around(storage(12) + b"."))
    with pytest.raises(ZeroDivisionError):
        mytorch.load(file, map_location=lambda storage, location: 1 // 0)
