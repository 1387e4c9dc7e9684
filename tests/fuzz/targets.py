"""One function for each parser that reads what users bring. It raises if the parser misbehaves."""

import io
import os
import pickle
import re
import struct
import warnings
import zipfile
from collections import Counter, OrderedDict

import numpy as np

import mytorch
from mytorch.serialization import _allowlist

# Checkpoints

STORAGE = bytes(range(48))


def archive_around(pickled):
    """With right checksums, which mutations of a whole file would almost never have."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickled)
        archive.writestr("archive/data/0", STORAGE)
    return file.getvalue()


def read_all(value, seen):
    """Touches all the data, so that the sanitizers notice a tensor that exceeds its storage."""
    if id(value) in seen or len(seen) > 200:
        return
    seen.add(id(value))
    if isinstance(value, dict):
        value = list(dict.values(value))
        seen.add(id(value))
    if isinstance(value, (list, tuple)):
        for item in value:
            read_all(item, seen)
    elif isinstance(value, mytorch.Generator):
        mytorch.randn(700, generator=value)
    elif isinstance(value, mytorch.Tensor) and mytorch.Tensor.numel(value) < 10_000:
        mytorch.Tensor.clone(value)


def checkpoint(data):
    """The first byte says whether the rest is a file or its pickle, and how it is read."""
    is_pickle, on_meta, by_path, mapped = (bool(sum(data[:1]) >> bit & 1) for bit in range(4))
    contents = archive_around(data[1:]) if is_pickle else data[1:]
    with warnings.catch_warnings(), open(os.memfd_create("checkpoint"), "wb", 0) as file:
        warnings.simplefilter("ignore")
        file.write(contents)
        source = f"/proc/self/fd/{file.fileno()}" if by_path else io.BytesIO(contents)
        try:
            loaded = mytorch.load(source, "meta" if on_meta else None, mmap=by_path and mapped)
        except (RuntimeError, pickle.UnpicklingError, EOFError) as error:
            assert "allocate" not in str(error), "a small file asked for much memory"
            return
        read_all(loaded, set())


def checkpoint_seeds():
    grid = mytorch.arange(12.0).view(3, 4)
    labelled = grid[1:].t()
    labelled.note = "kept"
    values = [
        OrderedDict(weight=mytorch.nn.Parameter(grid), view=grid[1]),
        [labelled, grid.view(mytorch.complex64).conj(), grid.to("meta")][::2],
        (grid.shape, grid.dtype, grid.device, grid.layout, grid.untyped_storage()),
        {"sets": [{1}, Counter("ab")], "bytes": [b"\xff", bytearray(2)], "number": 1j},
        grid.view(mytorch.uint16),
        grid.view(mytorch.complex64).conj(),
        mytorch.Generator(),
    ]
    for value in values:
        for zipped, protocol in ((False, 2), (True, 2), (True, 5)):
            mytorch.save(value, file := io.BytesIO(), pickle, protocol, zipped)
            yield from (mode + file.getvalue() for mode in (b"\0", b"\4"))
            if zipped:
                yield b"\1" + zipfile.ZipFile(file).read("archive/data.pkl")


def checkpoint_words():
    for name in sorted({*_allowlist._PYTHON, *_allowlist._TORCH}):
        yield "c{}\n{}\n".format(*name.rsplit(".", 1)).encode()
    for number in (-1, 2**31 - 1, 2**40, 2**62, 2**63):
        yield pickle.dumps(number, 2)[2:-1]
    yield from (b"\x85R", b"\x86R", b")R", b"\x85\x81", b"tR")


# Generator states


def generator_state(data):
    """The bytes replace the fields before and after the twister's words, where the checks are."""
    state = bytearray(mytorch.Generator().get_state().numpy())
    state[: len(data[:24])] = data[:24]
    state[len(state) - len(data[24:64]) :] = data[24:64]
    state += data[64:66]
    generator = mytorch.Generator().manual_seed(1)
    before = generator.get_state()
    try:
        generator.set_state(mytorch.frombuffer(state, dtype=mytorch.uint8))
    except RuntimeError:
        assert mytorch.equal(generator.get_state(), before)
        return
    twin = mytorch.Generator().set_state(generator.get_state())
    for draw, count in ((mytorch.rand, sum(data) % 700), (mytorch.randn, 3), (mytorch.rand, 640)):
        ours, twins = (draw(count, generator=each).numpy() for each in (generator, twin))
        assert ours.tobytes() == twins.tobytes()


def generator_state_seeds():
    for left, position in ((1, 0), (1, 624), (624, 1), (300, 325)):
        yield struct.pack("<QiiQ", 7, left, 1, position) + bytes(40)


# Einsum equations


def einsum(data):
    """The operands are made to fit the equation, but for what the first byte changes."""
    twist, equation = (data[:1] or b"\0")[0], data[1:].decode("latin1")
    arrays = []
    for word in equation.partition("->")[0].split(",")[:6]:
        symbols = re.findall(r"[a-zA-Z]|\.\.\.", word)
        sizes = [[2] * (twist % 3) if each == "..." else [ord(each) % 3 + 1] for each in symbols]
        shape = [size for group in sizes for size in group][: 7 if twist & 4 else 64]
        shape = [1] * len(shape) if twist & 8 or np.prod(shape, dtype=float) > 200 else shape
        arrays.append((np.arange(np.prod(shape, dtype=int)) % 5.0).reshape(shape))
    if len(set(equation)) > 14 and not twist & 8:
        return  # too much arithmetic
    try:
        result = mytorch.einsum(equation, *map(mytorch.from_numpy, arrays))
    except (RuntimeError, ValueError):
        result = None
    try:
        expected = np.einsum(equation.replace(" ", ""), *arrays)
    except ValueError:
        return  # NumPy is the stricter: it will not sum over an ellipsis, for one
    if result is None:
        assert re.search(r"[-.] |\0", equation) or max(map(np.ndim, arrays)) > 8, "refused"
    else:
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def einsum_seeds():
    for equation in ("ij,jk->ik", "ii", "...ij, j...->i...", "aB,B,,c->", "bij,bjk,bkl"):
        yield b"\1" + equation.encode()


# Device strings

DEVICE = re.compile(
    r"(cpu|cuda|meta|xpu|mps|hpu|xla|mtia|maia|ipu|privateuseone)(?::(0|[1-9][0-9]{0,2}))?"
)


def device(data):
    text = data.decode("utf-8", "surrogateescape")
    match = DEVICE.fullmatch(text)
    try:
        parsed = mytorch.device(text)
    except (RuntimeError, UnicodeEncodeError):
        assert not match or int(match[2]) > 127
        return
    assert (parsed.type, parsed.index) == (match[1], match[2] and int(match[2]))
    assert str(parsed) == text and pickle.loads(pickle.dumps(parsed)) == parsed


def device_seeds():
    return [b"cpu", b"cuda:0", b"meta:127", b"privateuseone:12"]


# The function, its seeds, words to splice in, and the longest input.
TARGETS = {
    "checkpoint": (checkpoint, checkpoint_seeds, checkpoint_words, 8192),
    "generator_state": (generator_state, generator_state_seeds, list, 66),
    "einsum": (einsum, einsum_seeds, lambda: [b"...", b"->", b","], 160),
    "device": (device, device_seeds, lambda: [b":", b"\0", b"128", b"4294967296"], 48),
}
