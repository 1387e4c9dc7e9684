"""Shared tensors. Importing the package changes a global pickler, so programs run on their own."""

import os
import pickle
import subprocess
import sys
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest

import mytorch

PROGRAM = Path(__file__).with_name("sharing_program.py")
METHODS = ("fork", "spawn", "forkserver")


@pytest.mark.parametrize(
    "function, method",
    [
        *((function, method) for function in ("queues", "hogwild") for method in METHODS),
        ("standard_library", "forkserver"),
        ("dead_sender", "fork"),
        ("dead_sender", "spawn"),
        ("failures", "fork"),
        ("loader", "spawn"),
    ],
)
def test_program(function, method, tmp_path):
    result = subprocess.run(
        [sys.executable, PROGRAM, function, method],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert result.returncode == 0, result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_shared_file_travels_by_reference_and_a_message_opens_once(tmp_path):
    path = tmp_path / "weights"
    tensor = mytorch.from_file(str(path), shared=True, size=4, dtype=mytorch.uint8)
    assert tensor.is_shared() and tensor.untyped_storage().filename == str(path)
    message = ForkingPickler.dumps(tensor[1:3])
    del tensor
    pickle.loads(message).fill_(7)
    assert path.read_bytes() == b"\0\7\7\0"
    with pytest.raises(RuntimeError, match="only once"):
        pickle.loads(message)


def test_moving_keeps_values_and_views_and_spares_arrays():
    tensor = mytorch.arange(6)
    view, array = tensor[2:], tensor.numpy()
    with pytest.raises(RuntimeError, match="while an array"):
        tensor.share_memory_()
    del array
    assert not view.is_shared() and tensor.share_memory_() is tensor and view.is_shared()
    assert view.tolist() == [2, 3, 4, 5] and view.untyped_storage().filename is None
    assert not pickle.loads(pickle.dumps(tensor)).is_shared()
    assert mytorch.empty(0).share_memory_().is_shared()
