"""Handwritten digits for train_digits.py, as images of shape (1, side, side) in [0, 1]."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import mytorch as torch
from mytorch.utils.data import TensorDataset
from training import InputError

BUNDLED_CREDIT = (
    "Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998, CC BY 4.0), "
    "as bundled with scikit-learn"
)


def bundled_digits() -> tuple[TensorDataset, TensorDataset]:
    """1,797 images of 8 x 8 pixels. Every fifth is held out for the test."""
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise InputError(
            "the default data needs `pip install scikit-learn`; or pass --data"
        ) from None
    pixels, digits = load_digits(return_X_y=True)
    images = torch.tensor(pixels, dtype=torch.float32).reshape(-1, 1, 8, 8) / 16
    labels = torch.tensor(digits, dtype=torch.int64)
    held_out = torch.arange(len(labels)) % 5 == 0
    return (
        TensorDataset(images[~held_out], labels[~held_out]),
        TensorDataset(images[held_out], labels[held_out]),
    )


def mnist_files(folder: Path) -> tuple[TensorDataset, TensorDataset]:
    """The four IDX files of MNIST, gzipped or not, in the folder or below it."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; --data takes the one with MNIST's four files")
    train, test = _mnist_part(folder, "train"), _mnist_part(folder, "t10k")
    sides = [tuple(part.tensors[0].shape[2:]) for part in (train, test)]
    if sides[0] != sides[1] or min(sides[0]) < 4:
        raise InputError(f"the images must have one size, of 4 x 4 or more, but have {sides}")
    return train, test


def _mnist_part(folder: Path, part: str) -> TensorDataset:
    images, labels = (
        _read_idx(_find(folder, part, "images", 3), 3),
        _read_idx(_find(folder, part, "labels", 1), 1),
    )
    if len(images) != len(labels):
        raise InputError(f"the {part} files have {len(images)} images but {len(labels)} labels")
    if labels.max() > 9:
        raise InputError(f"the {part} labels must be digits, but one is {labels.max().item()}")
    return TensorDataset(images.unsqueeze(1) / 255, labels.long())


def _find(folder: Path, part: str, kind: str, ndim: int) -> Path:
    name = re.compile(rf"{part}-{kind}[-.]idx{ndim}-ubyte(\.gz)?", re.IGNORECASE)
    for path in sorted(folder.rglob("*")):
        if name.fullmatch(path.name) and path.is_file():
            return path
    raise InputError(f"{folder} has no {part}-{kind}-idx{ndim}-ubyte (or .gz)")


def _read_idx(path: Path, ndim: int) -> torch.Tensor:
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    start = 4 + 4 * ndim
    if len(data) < start or data[:4] != bytes([0, 0, 8, ndim]):
        raise InputError(f"{path} is not an IDX file of bytes in {ndim} dimensions")
    shape = struct.unpack(f">{ndim}I", data[4:start])
    if len(data) == start or len(data) - start != math.prod(shape):
        raise InputError(f"{path} has {len(data) - start} bytes of data for the shape {shape}")
    return torch.frombuffer(data, dtype=torch.uint8, offset=start).reshape(shape)
