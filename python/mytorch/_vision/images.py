"""Image files, through Pillow. Images are [C, H, W], with channels last in memory."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence  # type: ignore[import-not-found, unused-ignore]

import mytorch
from mytorch import Tensor

_MODES = {0: None, 1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # by the value of an ImageReadMode
_PNG_DEPTH = 24  # where a PNG file has its bits per sample


def read_file(filename: str) -> Tensor:
    try:
        contents = Path(filename).read_bytes()
    except OSError as error:
        raise RuntimeError(str(error)) from error
    if not contents:
        raise RuntimeError(f"Expected a non empty file: '{filename}'")
    return _as_tensor(contents)


def write_file(filename: str, data: Tensor) -> None:
    try:
        Path(filename).write_bytes(_as_bytes(data))
    except OSError as error:
        raise RuntimeError(f"Error opening output file: {error}") from error


def decode_image(data: Tensor, mode: int, apply_exif_orientation: bool) -> Tensor:
    return _decode(data, ["JPEG", "PNG", "GIF", "WEBP"], mode, apply_exif_orientation)


def decode_jpeg(data: Tensor, mode: int, apply_exif_orientation: bool) -> Tensor:
    return _decode(data, ["JPEG"], mode, apply_exif_orientation)


def decode_png(data: Tensor, mode: int, apply_exif_orientation: bool) -> Tensor:
    return _decode(data, ["PNG"], mode, apply_exif_orientation)


def decode_webp(data: Tensor, mode: int) -> Tensor:
    return _decode(data, ["WEBP"], mode, False)


def decode_gif(data: Tensor) -> Tensor:
    return _decode(data, ["GIF"], 0, False)


def encode_jpeg(data: Tensor, quality: int) -> Tensor:
    return _encode(data, "JPEG", quality=quality)


def encode_png(data: Tensor, compression_level: int) -> Tensor:
    if not 0 <= compression_level <= 9:
        raise RuntimeError(f"Compression level should be between 0 and 9, not {compression_level}")
    return _encode(data, "PNG", compress_level=compression_level)


def _as_tensor(contents: bytes) -> Tensor:
    return mytorch.frombuffer(bytearray(contents), dtype=mytorch.uint8)


def _as_bytes(data: Tensor) -> bytes:
    if data.dtype != mytorch.uint8 or data.ndim != 1 or not data.is_cpu:
        raise RuntimeError(
            "Expected a 1-dimensional uint8 tensor on the CPU, but got shape "
            f"{list(data.shape)} of {data.dtype} on {data.device}"
        )
    return data.numpy().tobytes()


def _decode(data: Tensor, formats: list[str], mode: int, upright: bool) -> Tensor:
    if mode not in _MODES:
        raise RuntimeError(f"{mode} is not the value of an ImageReadMode")
    contents = _as_bytes(data)
    try:
        with Image.open(io.BytesIO(contents), formats=formats) as file:
            if file.format == "GIF":  # always RGB, with a leading dimension if it is animated
                frames = [np.asarray(each.convert("RGB")) for each in ImageSequence.Iterator(file)]
                return mytorch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2).squeeze(0)
            wanted = _MODES[mode]
            if file.format == "PNG" and contents[_PNG_DEPTH] == 16:
                if not file.mode.startswith("I") or wanted not in (None, "L"):
                    raise NotImplementedError("mytorch reads 16-bit PNG files only as plain grey")
                wanted = "I;16"
            elif file.format == "JPEG" and wanted == "L":
                file.draft("L", None)  # the stored luminance
            elif file.mode == "1":
                wanted = wanted or "L"
            image = ImageOps.exif_transpose(file) if upright else file
            pixels = np.array(image.convert(wanted) if wanted else image)
    except (OSError, SyntaxError) as error:
        raise RuntimeError(f"Unsupported image file: not valid {' or '.join(formats)}") from error
    return mytorch.from_numpy(np.atleast_3d(pixels)).permute(2, 0, 1)


def _encode(data: Tensor, format: str, **options: Any) -> Tensor:
    if data.dtype != mytorch.uint8 or data.ndim != 3 or len(data) not in (1, 3) or not data.is_cpu:
        raise RuntimeError(
            "Expected a uint8 image of 1 or 3 channels on the CPU, but got shape "
            f"{list(data.shape)} of {data.dtype} on {data.device}"
        )
    stream = io.BytesIO()
    Image.fromarray(data.permute(1, 2, 0).squeeze(2).numpy()).save(stream, format, **options)
    return _as_tensor(stream.getvalue())
