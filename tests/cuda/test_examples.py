"""Both examples take a few steps with `--device cuda`, and resume."""

import math
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.cuda

EXAMPLES = Path(__file__).parents[2] / "examples"


def losses(folder, program, *arguments):
    command = [sys.executable, EXAMPLES / program, "--device", "cuda", *map(str, arguments)]
    output = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert "on cuda:0" in output
    return [float(loss) for loss in re.findall(r"loss (\S+)", output)]


def test_digits(tmp_path):
    labels = np.arange(16, dtype=np.uint8) % 4
    images = np.zeros((16, 4, 4), np.uint8)
    images[np.arange(16), labels] = 255
    for part in ("train", "t10k"):
        for kind, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            (tmp_path / f"{part}-{kind}-ubyte").write_bytes(header + array.tobytes())
    common = ("train_digits.py", "--data", ".", "--batch-size", 8, "--epochs")
    first, _ = losses(tmp_path, *common, 2)
    _, last = losses(tmp_path, *common, 4, "--resume")
    assert last < first / 2


def test_gpt(tmp_path):
    (tmp_path / "text.txt").write_text("abcdefg " * 20)
    common = ("train_gpt.py", "text.txt", "--batch-size", 1, "--sample", 2, "--steps")
    (first,) = losses(tmp_path, *common, 1)
    (later,) = losses(tmp_path, *common, 3, "--resume")
    # The learning rate is still warming up, so both are near a guess among the 8 characters.
    assert [first, later] == pytest.approx([math.log(8)] * 2, rel=0.1)
