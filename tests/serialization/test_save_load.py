import collections
import io
import os
import pickle
import sys
import threading
import zipfile

import pytest

import mytorch
from ops.compare import assert_match
from serialization.support import exchange, through


def contents(lib):
    grid = lib.arange(12.0).view(3, 4)
    labelled = lib.ones(2)
    labelled.note = "kept"
    names = ("bool", "int8", "float16", "bfloat16", "float64", "complex64")
    return [
        *(grid.to(getattr(lib, name)) for name in names),
        grid,
        grid[1:].t(),
        lib.empty(0, 2),
        lib.tensor([1j]).conj(),
        lib.ones(2, requires_grad=True),
        lib.nn.Parameter(grid * 2),
        labelled,
        (grid.shape, lib.float16, lib.device("cuda:1"), {1}, b"\xff", 1j),
    ]


@exchange
@pytest.mark.parametrize("zipped", [True, False])
def test_tensors_and_plain_values_travel(writer, reader, zipped):
    loaded = through(writer, reader, contents(writer), {"_use_new_zipfile_serialization": zipped})
    assert_match(loaded, contents(reader))
    assert loaded[7].stride() == (1, 4) and loaded[7].data_ptr() == loaded[6][1].data_ptr()
    assert loaded[10].requires_grad and type(loaded[11]) is reader.nn.Parameter
    assert loaded[12].note == "kept"


@exchange
def test_dtypes_without_a_storage_class_and_meta_tensors_travel(writer, reader):
    values = [writer.tensor([7]).to(writer.uint16), writer.ones(2, 3, device="meta")]
    wide, meta = through(writer, reader, values)
    assert (wide.dtype, wide.tolist(), meta.is_meta, meta.shape) == (
        reader.uint16,
        [7],
        True,
        (2, 3),
    )


@exchange
def test_whole_module_optimizer_and_scaler_travel(writer, reader):
    def step(lib, model, optimizer, scaler):
        optimizer.zero_grad()
        scaler.scale(model(lib.arange(32.0).view(2, 1, 4, 4).sin()).square().mean()).backward()
        scaler.step(optimizer)
        scaler.update()

    nn = writer.nn
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3, bias=False), nn.BatchNorm2d(2), nn.GELU(), nn.Flatten(), nn.Linear(8, 2)
    )
    model.activation = nn.functional.relu
    run = model, writer.optim.AdamW(model.parameters()), writer.amp.GradScaler("cpu")
    step(writer, *run)
    loaded = through(writer, reader, run, weights_only=False)
    step(writer, *run)
    step(reader, *loaded)
    assert loaded[0].activation is reader.nn.functional.relu
    assert_match(list(loaded[0].state_dict().values()), list(model.state_dict().values()))


@exchange
def test_mapped_load_is_aligned_and_leaves_the_file_alone(writer, reader, tmp_path):
    path = tmp_path / "weights.pt"
    writer.save([writer.ones(3).byte(), writer.arange(5.0)], path)
    loaded = reader.load(path, mmap=True)
    assert loaded[1].data_ptr() % 64 == 0
    assert loaded[1].add_(1).tolist() == [1, 2, 3, 4, 5]
    assert reader.load(path)[1].tolist() == [0, 1, 2, 3, 4]


def rewritten(value, edit, compression=zipfile.ZIP_STORED):
    source, target = io.BytesIO(), io.BytesIO()
    mytorch.save(value, source)
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, edit(name, old.read(name)))
    target.seek(0)
    return target


def test_archive_that_was_zipped_again_with_compression_loads():
    file = rewritten(mytorch.arange(50), lambda name, data: data, zipfile.ZIP_DEFLATED)
    assert mytorch.load(file).tolist() == list(range(50))


def test_record_shorter_than_its_tensor_is_refused():
    file = rewritten(mytorch.ones(50), lambda name, data: data[:8] if "data/" in name else data)
    with pytest.raises(RuntimeError, match="8 bytes, but its tensors need 200"):
        mytorch.load(file)


@exchange
def test_file_without_checksums_loads(writer, reader):
    file = io.BytesIO()
    writer.serialization.set_crc32_options(False)
    try:
        writer.save(writer.ones(2), file)
    finally:
        writer.serialization.set_crc32_options(True)
    assert {info.CRC for info in zipfile.ZipFile(file).infolist()} == {0}
    assert reader.load(io.BytesIO(file.getvalue())).tolist() == [1, 1]


@pytest.mark.parametrize(
    "place", ["cpu", mytorch.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage]
)
def test_map_location_brings_a_gpu_checkpoint_to_the_cpu(place):
    def from_gpu():
        return rewritten(
            mytorch.ones(2), lambda _, data: data.replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:0")
        )

    with pytest.raises(RuntimeError, match="map_location"):
        mytorch.load(from_gpu())
    assert mytorch.load(from_gpu(), place).tolist() == [1, 1]
    assert mytorch.load(from_gpu(), "meta").is_meta


def test_allowlist_can_be_extended_for_a_while():
    value = [collections.deque([1]), mytorch.nn.Identity()]
    with mytorch.serialization.safe_globals([collections.deque, mytorch.nn.Identity]):
        assert type(through(mytorch, mytorch, value)[1]) is mytorch.nn.Identity
    with pytest.raises(pickle.UnpicklingError, match=r"collections\.deque"):
        through(mytorch, mytorch, value)


def test_restricted_load_does_not_let_a_file_change_a_class():
    sets_attribute = b"\x80\2ctorch\nTensor\nN}X\5\0\0\0extraK\1s\x86b."
    file = rewritten(None, lambda name, data: sets_attribute if name.endswith("pkl") else data)
    with pytest.raises(pickle.UnpicklingError, match="attributes"):
        mytorch.load(file)
    assert not hasattr(mytorch.Tensor, "extra")


def test_save_follows_a_link_and_keeps_the_mode(tmp_path):
    real, link = tmp_path / "real.pt", tmp_path / "link.pt"
    mytorch.save(1, real)
    real.chmod(0o640)
    link.symlink_to(real)
    mytorch.save(2, link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert mytorch.load(real) == 2 and len(os.listdir(tmp_path)) == 2


def test_pipes_work_in_both_directions(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=mytorch.save, args=(mytorch.arange(50_000), pipe))
    writer.start()
    assert mytorch.load(pipe).tolist() == list(range(50_000))
    writer.join()


def test_save_and_load_keep_no_references():
    tensor = mytorch.ones(2)
    before = sys.getrefcount(tensor)
    loaded = through(mytorch, mytorch, tensor)
    assert sys.getrefcount(tensor) == before
    assert loaded.resize_(1000).shape == (1000,)
