"""torchvision's compiled operators, for which mytorch has stand-ins."""

import io
import tempfile
from functools import partial
from pathlib import Path

import torch
import torchvision.io
from digest import report
from PIL import Image
from torchvision import ops


def boxes(count, span=40.0):
    corner = torch.rand(count, 2) * span * 1.2 - span * 0.2
    return torch.cat([corner, corner + torch.rand(count, 2) * span / 2], 1)


def with_gradients(output, *inputs):
    return output, torch.autograd.grad(output, inputs, torch.rand(output.shape).to(output.dtype))


def pooled(operator, count=20, span=40.0, dtype=torch.float32, **options):
    image = torch.randn(2, 12, 17, 21, dtype=dtype, requires_grad=True)
    regions = [boxes(n, span).to(dtype) for n in (count, count // 2)]
    return with_gradients(operator(image, regions, (2, 3), spatial_scale=0.5, **options), image)


def raw_pool(operator):
    rois = torch.cat([torch.ones(9, 1), boxes(9, 12.0)], 1)
    return operator(torch.randn(2, 8, 9, 9), rois, 1.0, 2, 2)


def deformed(spread, masked):
    layer = ops.DeformConv2d(4, 6, (3, 2), stride=(2, 1), padding=(1, 2), dilation=(1, 2), groups=2)
    image = torch.randn(2, 4, 7, 6, requires_grad=True)
    offset = (torch.randn(2, 24, 4, 8) * spread).requires_grad_()
    mask = [torch.rand(2, 12, 4, 8, requires_grad=True)] * masked
    return with_gradients(layer(image, offset, *mask), image, offset, *mask, *layer.parameters())


def under_autocast():
    with torch.autocast("cpu"):
        return ops.roi_align(torch.randn(1, 2, 9, 9).bfloat16(), [boxes(3, 9.0)], 2)


def picture():
    return Image.fromarray(torch.randint(256, (10, 14, 4), dtype=torch.uint8).numpy())


def encoded(image, format, **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return torch.frombuffer(bytearray(stream.getvalue()), dtype=torch.uint8)


def decoded(format, stored, *modes):
    data = encoded(picture().convert(stored), format)
    return [torchvision.io.decode_image(data, mode=mode) for mode in ("UNCHANGED", *modes)]


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn
    data = encoded(picture().convert("RGB"), "JPEG", exif=exif)
    return [torchvision.io.decode_jpeg(data, apply_exif_orientation=on) for on in (False, True)]


def animated():
    frames = [picture().convert("RGB") for _ in range(3)]
    data = encoded(frames[0], "GIF", save_all=True, append_images=frames[1:])
    return torchvision.io.decode_gif(data)


def through_files():
    image = torch.randint(256, (3, 16, 16), dtype=torch.uint8)
    with tempfile.TemporaryDirectory() as folder:
        torchvision.io.write_png(image, f"{folder}/a.png")
        torchvision.io.write_jpeg(image, f"{folder}/b.jpg", quality=90)
        return [torchvision.io.read_image(path) for path in sorted(Path(folder).iterdir())]


def refused(call):
    try:
        call()
    except RuntimeError:
        return True
    return False


CASES = {
    "nms": lambda: [ops.nms(boxes(n), torch.rand(n), 0.3).tolist() for n in (0, 1, 50, 2000)],
    "nms ties": lambda: ops.nms(
        boxes(300).round(), torch.rand(300).round(decimals=1), 0.5
    ).tolist(),
    "batched_nms": lambda: ops.batched_nms(boxes(99), torch.rand(99), torch.arange(99) % 3, 0.2),
    "roi_align": partial(pooled, ops.roi_align),
    "roi_align fixed": partial(pooled, ops.roi_align, sampling_ratio=2, aligned=True),
    "roi_align double": partial(pooled, ops.roi_align, dtype=torch.float64, aligned=True),
    "roi_align none": partial(pooled, ops.roi_align, count=0),
    "roi_align autocast": under_autocast,
    "roi_pool": partial(pooled, ops.roi_pool),
    "ps_roi_align": partial(pooled, ops.ps_roi_align),
    # At the image's far edges, torchvision's gradient is not that of its own forward pass.
    "ps_roi_pool": partial(pooled, ops.ps_roi_pool, span=18.0),
    "ps_roi_pool at edges": lambda: pooled(ops.ps_roi_pool)[0],
    "argmax": lambda: raw_pool(torch.ops.torchvision.roi_pool),
    "channel mapping": lambda: raw_pool(torch.ops.torchvision.ps_roi_pool),
    "deform_conv2d": partial(deformed, 2.0, True),
    "deform_conv2d at rest": partial(deformed, 0.0, False),
    "png": partial(decoded, "PNG", "RGBA", "RGB"),
    "png grey": partial(decoded, "PNG", "L", "RGB", "GRAY_ALPHA"),
    "png palette": partial(decoded, "PNG", "P", "RGB"),
    "png bits": partial(decoded, "PNG", "1"),
    "png 16": partial(decoded, "PNG", "I;16"),
    "jpeg": partial(decoded, "JPEG", "RGB", "GRAY"),
    "webp": partial(decoded, "WEBP", "RGBA", "RGB"),
    "gif": animated,
    "exif": rotated,
    "files": through_files,
    "bad input": lambda: [
        refused(lambda: torchvision.io.decode_image(torch.zeros(40, dtype=torch.uint8))),
        refused(lambda: torchvision.io.decode_png(encoded(picture(), "PNG")[:99])),
        refused(lambda: torchvision.io.encode_png(torch.zeros(3, 2, 2))),
        refused(lambda: ops.nms(torch.zeros(3, 5), torch.zeros(3), 0.5)),
        refused(lambda: ops.ps_roi_pool(torch.zeros(1, 5, 4, 4), [boxes(1)], 2)),
    ],
}

if __name__ == "__main__":
    report(CASES)
