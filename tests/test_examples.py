import gzip
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mytorch

EXAMPLES = Path(__file__).parents[1] / "examples"
TEXT = "the quick brown fox jumps over the lazy dög.\n" * 20


def run(folder, program, *arguments):
    command = [sys.executable, EXAMPLES / f"train_{program}.py", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def output(folder, program, *arguments):
    result = run(folder, program, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_one_line_error(result, phrase):
    assert result.returncode == 1
    assert re.fullmatch(rf"error: .*{phrase}.*\n", result.stderr), result.stderr


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, mytorch.Tensor) else value


def write_mnist(folder):
    """Images in which the row of the label is bright."""
    rng = np.random.default_rng(0)
    for part, count, pack in (("train", 200, gzip.compress), ("t10k", 50, bytes)):
        labels = rng.integers(0, 10, count, dtype=np.uint8)
        images = rng.integers(0, 50, (count, 28, 28), dtype=np.uint8)
        images[np.arange(count), 2 * labels + 4] = 255
        for kind, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            name = f"{part}-{kind}-ubyte" + ".gz" * (part == "train")
            (folder / name).write_bytes(pack(header + array.tobytes()))


def final_accuracy(text):
    return float(re.search(r"Test accuracy: ([\d.]+)%", text)[1])


def test_digits_reach_97_percent_and_resume_bit_for_bit(tmp_path):
    assert final_accuracy(output(tmp_path, "digits", "--checkpoint", "whole.pt")) >= 97
    output(tmp_path, "digits", "--epochs", 5)
    assert "epoch  5" not in output(tmp_path, "digits", "--resume")
    whole, resumed = (mytorch.load(tmp_path / name) for name in ("whole.pt", "runs/digits.pt"))
    assert plain(whole) == plain(resumed)


def test_digits_read_mnist_files(tmp_path):
    write_mnist(tmp_path)
    assert final_accuracy(output(tmp_path, "digits", "--data", ".", "--epochs", 6)) >= 90
    assert_one_line_error(run(tmp_path, "digits", "--data", ".", "--resume", "--seed", 1), "seed 0")


@pytest.mark.parametrize(
    ("name", "damage", "phrase"),
    [
        ("t10k-labels-idx1-ubyte", None, "has no t10k-labels"),
        ("t10k-images-idx3-ubyte", lambda data: data[:-1], "39199 bytes"),
        ("t10k-images-idx3-ubyte", lambda data: b"<html>" + data, "not an IDX file"),
        ("t10k-labels-idx1-ubyte", lambda data: data[:-1] + b"\x2a", "one is 42"),
        ("train-images-idx3-ubyte.gz", lambda data: data[:99], "cannot read"),
    ],
)
def test_bad_mnist_file_gets_one_line(tmp_path, name, damage, phrase):
    write_mnist(tmp_path)
    path = tmp_path / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert_one_line_error(run(tmp_path, "digits", "--data", "."), phrase)


def test_gpt_learns_its_text_and_resumes_bit_for_bit(tmp_path):
    (tmp_path / "unix.txt").write_text(TEXT, "utf-8")
    (tmp_path / "windows.txt").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-16"))
    common = ("--batch-size", 2, "--sample", 20, "--prompt", "the quick ", "--steps")
    assert "brown fox" in output(
        tmp_path, "gpt", "unix.txt", *common, 80, "--checkpoint", "whole.pt"
    )
    output(tmp_path, "gpt", "windows.txt", *common, 30)
    output(tmp_path, "gpt", "windows.txt", *common, 80, "--resume")
    whole, resumed = (mytorch.load(tmp_path / name) for name in ("whole.pt", "runs/gpt.pt"))
    assert plain(whole) == plain(resumed)


@pytest.mark.parametrize(
    ("data", "arguments", "phrase"),
    [
        (None, [], "No such file"),
        (b"short", [], "5 characters"),
        (TEXT.encode("cp1252"), [], "--encoding"),
        (bytes(100), [], "binary"),
        (TEXT.encode(), ["--resume"], "cannot resume"),
        (TEXT.encode(), ["--resume", "--checkpoint", "input.txt"], "not a checkpoint"),
        (TEXT.encode(), ["--device", "abacus"], "cannot train on"),
    ],
    ids=range(7),
)
def test_bad_gpt_input_gets_one_line(tmp_path, data, arguments, phrase):
    if data is not None:
        (tmp_path / "input.txt").write_bytes(data)
    assert_one_line_error(run(tmp_path, "gpt", "input.txt", *arguments), phrase)
