"""Unusual, damaged and large files, and the settings of save and load."""

import collections
import io
import mmap
import os
import pickle
import random
import subprocess
import sys
import zipfile
import zlib

import pytest
import torch

import mytorch
from mytorch import serialization
from serialization.support import both_formats, saved


class Plain:
    """A file that has no readinto, and gives at most 7 bytes at a time."""

    def __init__(self, data):
        file = io.BytesIO(data)
        self.seek, self.tell, self.read = file.seek, file.tell, lambda n: file.read(min(n, 7))


@both_formats
@pytest.mark.parametrize("opened", [io.BytesIO, Plain])
def test_checkpoints_that_follow_each_other_load_in_turn(zipped, opened):
    file = opened(b"header" + b"".join(saved(mytorch.tensor(n), zipped) for n in range(3)))
    file.seek(6)
    assert [mytorch.load(file).item() for _ in range(3)] == [0, 1, 2]
    with pytest.raises(EOFError):
        mytorch.load(file)


@both_formats
def test_every_truncation_is_reported(zipped):
    data = saved({"w": mytorch.arange(4.0)}, zipped)
    for length in range(1, len(data)):
        with pytest.raises(RuntimeError, match="damaged"):
            mytorch.load(io.BytesIO(data[:length]))


def flipped(data):
    for at in range(len(data)):
        yield io.BytesIO(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])


def test_flipped_bit_in_an_archive_is_reported_or_harmless():
    for file in flipped(saved({"w": mytorch.arange(4.0)})):
        try:
            assert {k: v.tolist() for k, v in mytorch.load(file).items()} == {"w": [0, 1, 2, 3]}
        except RuntimeError as error:
            assert "damaged" in str(error)


def test_flipped_bit_in_the_older_format_never_reads_outside_the_data():
    """It has no checksums, so the values can be wrong."""
    for file in flipped(saved(mytorch.arange(4.0), zipped=False)):
        try:
            loaded = mytorch.load(file)
        except (RuntimeError, pickle.UnpicklingError, TypeError):
            continue
        assert not mytorch.is_tensor(loaded) or loaded.untyped_storage().nbytes() == 16


@pytest.mark.parametrize("name", ["", "missing/file.pt", "new/"])
def test_impossible_path_is_refused(name, tmp_path):
    with pytest.raises(RuntimeError):
        mytorch.save(1, f"{tmp_path}/{name}")
    assert not list(tmp_path.iterdir())


@both_formats
def test_unsafe_names_are_listed_without_being_imported(zipped):
    expected = ["collections.deque", "torch.nn.modules.activation.ReLU"]
    file = io.BytesIO(
        saved([torch.ones(1), torch.nn.ReLU(), collections.deque([1])], zipped, torch)
    )
    assert serialization.get_unsafe_globals_in_checkpoint(file) == expected
    with serialization.safe_globals([mytorch.nn.ReLU]):
        assert serialization.get_unsafe_globals_in_checkpoint(file) == expected[:1]


def test_shared_mapping_writes_to_the_file(tmp_path):
    path = tmp_path / "weights.pt"
    mytorch.save(mytorch.zeros(2), path)
    with serialization.set_default_mmap_options(mmap.MAP_SHARED):
        mytorch.load(path, mmap=True).add_(1)
    mytorch.load(path, mmap=True).add_(1)
    assert mytorch.load(path, mmap=True).tolist() == [1, 1]


def test_environment_sets_weights_only(monkeypatch):
    data = saved(collections.deque([1]))
    with monkeypatch.context() as patch:
        patch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
        assert mytorch.load(io.BytesIO(data)) == collections.deque([1])
        with pytest.raises(pickle.UnpicklingError):
            mytorch.load(io.BytesIO(data), weights_only=True)
    monkeypatch.setenv("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "1")
    with pytest.raises(pickle.UnpicklingError):
        mytorch.load(io.BytesIO(data), weights_only=False)


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("reader", [mytorch, torch], ids=lambda lib: lib.__name__)
def test_zip64_records_are_read_by_both(reader, mapped, tmp_path, monkeypatch):
    path = tmp_path / "large.pt"
    with monkeypatch.context() as patch:  # as if 4 GiB came early
        patch.setattr(serialization._zip_writer, "_ZIP64_FROM", 1000)
        mytorch.save([mytorch.arange(1000), mytorch.arange(3)], path)
    assert b"PK\6\6" in path.read_bytes()
    large, later = reader.load(path, mmap=mapped)
    assert (large.tolist(), later.tolist()) == (list(range(1000)), [0, 1, 2])
    assert large.data_ptr() % 64 == later.data_ptr() % 64 == 0


def test_checksums_are_zlibs():
    data = memoryview(random.Random(0).randbytes(70_000))
    for start, size in [(0, 0), (0, 7), (0, 127), (0, 128), (3, 1089), (1, 4096 + 63), (5, 69_990)]:
        piece = data[start : start + size]
        for before in (0, 0x9E3779B9):
            assert mytorch._C._crc32(piece, before) == zlib.crc32(piece, before)


def test_record_that_threads_read_is_whole_and_checked(tmp_path):
    path, values = tmp_path / "large.pt", mytorch.arange(1_200_003)
    with open(path, "wb") as file:
        file.write(b"before")
        mytorch.save(values, file)
    assert zipfile.ZipFile(path).testzip() is None
    with open(path, "rb") as file:
        file.seek(6)
        assert mytorch.load(file).equal(values)
    data = bytearray(path.read_bytes()[6:])
    data[5_000_000] ^= 1
    path.write_bytes(data)
    with pytest.raises(RuntimeError, match="checksum"):
        mytorch.load(path)


def run(program, path):
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


PEAK_OF_LOAD = r"""
import re, sys, mytorch.serialization
peak = lambda: 1024 * int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
before = peak()
loaded = mytorch.load(sys.argv[1])
print(peak() - before)
"""


@pytest.mark.release_build
@both_formats
@pytest.mark.parametrize("count", [1, 100])
def test_loading_needs_little_more_memory_than_the_result(zipped, count, tmp_path):
    size, path = 50_000_000, tmp_path / "large.pt"
    path.write_bytes(saved([mytorch.ones(size // 4 // count) for _ in range(count)], zipped))
    assert int(run(PEAK_OF_LOAD, path)) < 1.2 * size
    path.unlink()


WITHOUT_PYTORCH = """
import sys
sys.modules["torch"] = None  # importing it now fails
import mytorch
model = mytorch.load(sys.argv[1], weights_only=False)
mytorch.save(model, sys.argv[1])
print(model(mytorch.ones(2)).item(), [name for name in sys.modules if name.startswith("torch.")])
assert sys.modules["torch"] is None
"""


def test_pytorchs_module_loads_where_torch_cannot_be_imported(tmp_path):
    model, path = torch.nn.Linear(2, 1, bias=False), tmp_path / "model.pt"
    torch.nn.init.ones_(model.weight)
    torch.save(model, path)
    assert run(WITHOUT_PYTORCH, path) == "2.0 []\n"
    assert type(torch.load(path, weights_only=False)) is torch.nn.Linear


@pytest.mark.parametrize("old", ["absent", "present", "late"])
def test_a_file_is_replaced_only_by_one_that_is_synced(old, tmp_path, monkeypatch):
    path, values, synced = tmp_path / "run.pt", mytorch.arange(600_000), []
    earlier = bytes(5 << 20)
    write = serialization._zip_writer.ZipWriter.finish

    def finish(archive):
        write(archive)
        if old == "late":
            path.write_bytes(earlier)

    def fsync(descriptor):
        synced.append((os.fstat(descriptor).st_size, path.read_bytes() == earlier))

    if old == "present":
        path.write_bytes(earlier)
    monkeypatch.setattr(serialization._zip_writer.ZipWriter, "finish", finish)
    monkeypatch.setattr(os, "fsync", fsync)
    mytorch.save(values, path)
    assert synced == ([] if old == "absent" else [(path.stat().st_size, True)])
    assert mytorch.load(path).equal(values)
    assert list(tmp_path.iterdir()) == [path]
