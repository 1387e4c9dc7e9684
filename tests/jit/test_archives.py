"""Archives open without their source, in every later release. Other files are refused."""

import inspect
import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import mytorch as torch
from mytorch import jit, nn
from mytorch.jit import _runtime, _serialization

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize("age", ["released", "new"])
def test_archives_open_without_their_source(age, tmp_path):
    folder, extra = FIXTURES if age == "released" else tmp_path, {"notes.txt": "", "other": ""}
    if age == "new":
        for name in ("write.py", "write_rest.py"):
            script = shutil.copy(FIXTURES / name, tmp_path)
            subprocess.run([sys.executable, script, tmp_path], check=True)
            Path(script).unlink()
    model = jit.load(folder / "scripted-1.pt", _extra_files=extra)
    assert extra == {"notes.txt": b"hello", "other": b""}
    results = [model(torch.ones(2), times) for times in range(3)]
    assert [each.value.tolist() for each in results] == [[1, 1], [7.5, 7.5], [50.5, 50.5]]
    assert results[0].sizes == [2] and model.values(torch.ones(1)) == [1.0]
    assert model.parts["body"][0].weight is model.parts["body"][1].weight
    again = jit.load(io.BytesIO(model.save_to_buffer()))
    assert again(torch.ones(2)).value.tolist() == [7.5, 7.5]
    traced = jit.load(str(folder / "traced-1.pt"))
    assert traced(torch.ones(3, 2, 1)).tolist() == [[14, 15]] * 3
    assert traced.graph.find_nodes(op="placeholder")[0].name == "x"
    rest = jit.load(folder / "rest-1.pt")
    assert rest(torch.arange(2.0)).tolist() == [-10] and rest.restored == 7
    assert rest.deep(torch.ones(1, 1, 2)).item() == pytest.approx(0.5144, abs=1e-4)
    for given, phrase in (([1], "cannot be run: absent"), ([0], "undefined value")):
        with pytest.raises(jit.Error, match=phrase):
            rest(torch.ones(2), given)


def test_the_fixtures_use_every_private_name_that_an_archive_can():
    """So renaming one, or changing its parameters, fails the test above."""
    stored = b"".join(zipfile.ZipFile(p).read("archive/program.pkl") for p in FIXTURES.glob("*.pt"))
    makers = [n for n, v in vars(_serialization).items() if inspect.isfunction(v) and n[0] == "_"]
    for name in set(makers) - {
        "_record_recipe",
        "_cannot_export",
        "_checked_records",
        "_blank_fields",
    }:
        assert f"_serialization\n{name}\n".encode() in stored, name
    for name, value in vars(_runtime).items():
        if inspect.isfunction(value) and value.__module__.startswith("mytorch.jit"):
            assert f"_jit.{name}(".encode() in stored or f"_runtime\n{name}\n".encode() in stored, (
                name
            )


def test_map_location_and_files_that_follow_each_other():
    file = io.BytesIO()
    for width in (1, 2):
        jit.save(jit.script(nn.Linear(width, 1)), file, {"é": b"\0"})
    file.seek(0)
    assert jit.load(file, "meta", extra := {"é": None}).weight.is_meta and extra == {"é": b"\0"}
    assert jit.load(file, map_location=torch.device("cpu")).in_features == 2


def zipped(**records):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in records.items():
            archive.writestr(f"archive/{name}", data)
    return io.BytesIO(file.getvalue())


def test_other_files_are_refused(tmp_path):
    torch.save({}, tmp_path / "plain.pt")
    whole = (FIXTURES / "scripted-1.pt").read_bytes()
    for file, phrase in (
        (zipped(jit_version="2\n"), "format version 2.*upgrade"),
        (tmp_path / "plain.pt", "checkpoint.*call load"),
        (io.BytesIO(b""), "not an archive"),
        (io.BytesIO(whole[:-40]), "damaged"),
        (io.BytesIO(whole.replace(b"clamp", b"clump")), "damaged.*checksum"),
    ):
        with pytest.raises(RuntimeError, match=phrase):
            jit.load(file)
    with pytest.raises(RuntimeError, match=r"jit\.load"):
        torch.load(FIXTURES / "scripted-1.pt")
    with pytest.raises(ValueError, match="does not exist"):
        jit.load(tmp_path / "absent.pt")
    with pytest.raises(TypeError, match=r"jit\.script or jit\.trace"):
        jit.save(nn.ReLU(), tmp_path / "eager.pt")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_torchscript_archive_is_refused(tmp_path):
    reference = pytest.importorskip("torch")
    reference.jit.script(reference.nn.ReLU()).save(str(tmp_path / "theirs.pt"))
    for load in (jit.load, torch.load):
        with pytest.raises(RuntimeError, match="TorchScript archive"):
            load(tmp_path / "theirs.pt")
