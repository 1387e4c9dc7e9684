"""Tensors as arrays, and arrays as the pictures and sounds that a log holds."""
# mypy: disable-error-code="import-not-found, import-untyped"

import io
import wave
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

import mytorch


def as_array(value: Any) -> Any:
    """Of a tensor on any device, an array, a number or a sequence."""
    if isinstance(value, mytorch.Tensor):
        narrow = value.is_floating_point() and value.itemsize < 4
        return (value.detach().float() if narrow else value).numpy(force=True)
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise NotImplementedError(f"Got {type(value)}, but a tensor, array or number is expected.")
    return array


def pixels(value: Any, given: str, wanted: str) -> Any:
    """Bytes in the axes `wanted`, which end in C. Dtypes other than uint8 span 0 to 1."""
    array, given = as_array(value), given.upper()
    if not (
        array.ndim == len(given) == len(set(given)) and {"H", "W"} <= set(given) <= set(wanted)
    ):
        raise AssertionError(
            f"size of input tensor and input format are different: the shape is {array.shape}, "
            f"and the format {given} must name each of its axes once, out of {wanted}"
        )
    absent = "".join(axis for axis in wanted if axis not in given)
    array = array.reshape(array.shape + (1,) * len(absent))
    array = array.transpose([(given + absent).index(axis) for axis in wanted])
    if array.shape[-1] not in (1, 3, 4) or not array.size:
        raise ValueError(f"expected images of 1, 3 or 4 channels, not {wanted} = {array.shape}")
    if array.dtype != np.uint8:
        array = np.nan_to_num(array.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    return array.repeat(3, -1) if array.shape[-1] == 1 else array


def tiled(images: Any, columns: int) -> Any:
    """NHWC images side by side, row after row, with black after the last."""
    count, height, width, channels = images.shape
    columns = min(columns, count)
    rows = np.pad(images, [(0, -count % columns), (0, 0), (0, 0), (0, 0)])
    rows = rows.reshape(-1, columns, height, width, channels).swapaxes(1, 2)
    return rows.reshape(-1, columns * width, channels)


def picture(array: Any, scale: float = 1, boxes: Any = (), labels: Any = None) -> Any:
    """Each box is left, top, right, bottom."""
    image = Image.fromarray(array)
    pen = ImageDraw.Draw(image)
    for box, label in zip(boxes, labels or [None] * len(boxes), strict=True):
        (left, right), (top, bottom) = sorted(box[0::2].tolist()), sorted(box[1::2].tolist())
        pen.rectangle((left, top, right, bottom), outline="red", width=2)
        if label:
            pen.rectangle(pen.textbbox((left, top), label), fill="red")
            pen.text((left, top), label, fill="black")
    size = int(image.width * scale), int(image.height * scale)
    return image.resize(size, Image.Resampling.LANCZOS)


def encoded(image: Any, kind: str = "PNG", **options: Any) -> bytes:
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def figure_pixels(figure: Any, close: bool) -> Any:
    """A Matplotlib figure as an HWC array."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    array = np.array(canvas.buffer_rgba())[..., :3]
    if close:
        pyplot.close(figure)
    return array


def wav(samples: Any, rate: int) -> bytes:
    """One channel, clipped to the range from -1 to 1."""
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, rate, len(samples), "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
    return file.getvalue()
