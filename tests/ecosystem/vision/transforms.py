"""torchvision's transforms of both generations, its tensor subclasses, and datasets in files."""

import copy
import pickle
import struct
import tempfile
from functools import partial
from pathlib import Path

import torch
from digest import report
from torchvision import datasets, tv_tensors, utils
from torchvision import transforms as v1
from torchvision.transforms import v2

BICUBIC, BILINEAR = v1.InterpolationMode.BICUBIC, v1.InterpolationMode.BILINEAR

SHARED = {
    "Resize": lambda t: t.Resize(13),
    "Resize bicubic": lambda t: t.Resize((31, 17), BICUBIC),
    "RandomResizedCrop": lambda t: t.RandomResizedCrop(16),
    "RandomCrop": lambda t: t.RandomCrop(20, padding=3),
    "CenterCrop": lambda t: t.CenterCrop(30),
    "flips": lambda t: t.Compose([t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1)]),
    "RandomRotation": lambda t: t.RandomRotation(40, BILINEAR, expand=True),
    "RandomAffine": lambda t: t.RandomAffine(20, (0.1, 0.1), (0.8, 1.2), 5),
    "RandomPerspective": lambda t: t.RandomPerspective(p=1),
    "ElasticTransform": lambda t: t.ElasticTransform(9.0, 2.0),
    "ColorJitter": lambda t: t.ColorJitter(0.4, 0.4, 0.4, 0.1),
    "Grayscale": lambda t: t.Grayscale(3),
    "GaussianBlur": lambda t: t.GaussianBlur(5),
    "sharpness": lambda t: t.Compose([t.RandomAdjustSharpness(2, 1), t.RandomAutocontrast(1)]),
    "RandomErasing": lambda t: t.RandomErasing(1),
}
ON_BYTES = {
    "Pad": lambda t: t.Compose(
        [t.Pad((1, 2), 0, mode) for mode in ("symmetric", "reflect", "edge")]
    ),
    "levels": lambda t: t.Compose(
        [t.RandomEqualize(1), t.RandomPosterize(3, 1), t.RandomInvert(1)]
    ),
    "RandAugment": lambda t: t.RandAugment(4),
    "AutoAugment": lambda t: t.AutoAugment(),
    "TrivialAugmentWide": lambda t: t.TrivialAugmentWide(),
    "AugMix": lambda t: t.AugMix(),
}


def pixels():
    return torch.randint(256, (3, 24, 28), dtype=torch.uint8)


def scene():
    size = {"canvas_size": (24, 28)}
    corners = [[2.0, 3, 15, 20], [10, 1, 27, 9]]
    return {
        "image": tv_tensors.Image(torch.rand(3, 24, 28)),
        "boxes": tv_tensors.BoundingBoxes(corners, format="XYXY", **size),
        "mask": tv_tensors.Mask(pixels()[:2] > 99),
        "labels": torch.tensor([1, 2]),
    }


def applied(make, module, source):
    return make(module)(source())


def subclasses():
    boxes = scene()["boxes"]
    with tv_tensors.set_return_type("TVTensor"):
        shifted = boxes + 1
    copies = boxes.clone(), boxes.to(torch.float64), copy.deepcopy(boxes), shifted
    copies += pickle.loads(pickle.dumps(boxes)), tv_tensors.wrap(boxes[:1], like=boxes)
    return [(each, each.canvas_size) for each in copies], boxes * 2, boxes.add_(1), repr(boxes)


def mixed(transform):
    return transform(num_classes=3)(torch.rand(4, 3, 8, 8), torch.tensor([0, 1, 2, 1]))


def image_folder():
    steps = [v1.RandomResizedCrop(8), v1.ToTensor(), v1.Normalize([0.5] * 3, [0.2] * 3)]
    with tempfile.TemporaryDirectory() as root:
        for i in range(6):
            Path(root, f"class{i % 2}").mkdir(exist_ok=True)
            utils.save_image(pixels() / 255, f"{root}/class{i % 2}/{i}.png")
        data = datasets.ImageFolder(root, v1.Compose(steps))
        return list(torch.utils.data.DataLoader(data, 3, shuffle=True, num_workers=2))


def mnist():
    with tempfile.TemporaryDirectory() as root:
        raw = Path(root, "MNIST", "raw")
        raw.mkdir(parents=True)
        for part in ("train", "t10k"):
            images = struct.pack(">4i", 2051, 3, 24, 28) + pixels().numpy().tobytes()
            (raw / f"{part}-images-idx3-ubyte").write_bytes(images)
            (raw / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2i3b", 2049, 3, 7, 0, 9))
        return list(torch.utils.data.DataLoader(datasets.MNIST(root, transform=v1.ToTensor()), 2))


DETECTION = [
    v2.RandomZoomOut(p=1),
    v2.RandomIoUCrop(),
    v2.RandomPhotometricDistort(),
    v2.SanitizeBoundingBoxes(),
    v2.ConvertBoundingBoxFormat("CXCYWH"),
]
PREPARATION = [v2.ToPILImage(), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]

CASES = {
    **{f"v1 {k}": partial(applied, make, v1, lambda: pixels() / 255) for k, make in SHARED.items()},
    **{f"v2 {k}": partial(applied, make, v2, scene) for k, make in SHARED.items()},
    **{
        f"{name} bytes {k}": partial(applied, make, module, pixels)
        for name, module in (("v1", v1), ("v2", v2))
        for k, make in (SHARED | ON_BYTES).items()
    },
    "detection": lambda: v2.Compose(DETECTION)(scene()),
    "preparation": lambda: v2.Compose([*PREPARATION, v2.Normalize([0.5], [0.2])])(pixels()),
    "JPEG": lambda: v2.JPEG(70)(pixels()),
    "MixUp": partial(mixed, v2.MixUp),
    "CutMix": partial(mixed, v2.CutMix),
    "subclasses": subclasses,
    "drawing": lambda: utils.draw_bounding_boxes(pixels(), scene()["boxes"], colors="red"),
    "grid": lambda: utils.make_grid(torch.randn(5, 1, 4, 4), nrow=3, normalize=True),
    "ImageFolder": image_folder,
    "MNIST": mnist,
    "FakeData": lambda: datasets.FakeData(2, (3, 8, 8), transform=v1.ToTensor())[1],
}

if __name__ == "__main__":
    report(CASES)
