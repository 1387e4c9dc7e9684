"""Embeddings, which TensorBoard's projector reads from plain files beside the events."""
# mypy: disable-error-code="import-not-found, import-untyped"

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from google.protobuf import text_format
from tensorboard.compat import tf
from tensorboard.plugins.projector import ProjectorConfig

from . import _media


def _table(rows: Iterable[Iterable[Any]]) -> bytes:
    blanks = str.maketrans("\t\r\n", "   ")
    lines = ("\t".join(str(cell).translate(blanks) for cell in row) + "\n" for row in rows)
    return "".join(lines).encode()


def _check_count(name: str, items: Any, points: Any) -> None:
    if len(items) != len(points):
        raise AssertionError(f"{name} has {len(items)} items, but mat has {len(points)} rows")


def add(
    log_dir: str, name: str, folder: str, mat: Any, metadata: Any, images: Any, header: Any
) -> None:
    """Writes the files into `folder`, and lists them in place of any embedding of that name."""
    points = _media.as_array(mat)
    if points.ndim != 2:
        raise AssertionError(f"mat should be 2D, with a row for each point, not {points.shape}")
    entry: dict[str, Any] = {"tensor_name": name, "tensor_path": f"{folder}/tensors.tsv"}
    files = {entry["tensor_path"]: _table(points.tolist())}
    if metadata is not None:
        _check_count("metadata", metadata, points)
        labels = metadata.tolist() if hasattr(metadata, "tolist") else metadata
        rows = [header, *labels] if header else [[label] for label in labels]
        if len({len(row) for row in rows}) > 1:
            raise AssertionError(
                f"each row of metadata must have the {len(header)} columns {header}"
            )
        entry["metadata_path"] = f"{folder}/metadata.tsv"
        files[entry["metadata_path"]] = _table(rows)
    if images is not None:
        _check_count("label_img", images, points)
        pixels = _media.pixels(images, "NCHW", "NHWC")
        sheet = _media.tiled(pixels, math.ceil(math.sqrt(len(pixels))))
        side = max(sheet.shape[:2])  # the projector wants a square
        sheet = np.pad(sheet, [(0, side - sheet.shape[0]), (0, side - sheet.shape[1]), (0, 0)])
        size = pixels.shape[2], pixels.shape[1]
        entry["sprite"] = {"image_path": f"{folder}/sprite.png", "single_image_dim": size}
        files[entry["sprite"]["image_path"]] = _media.encoded(_media.picture(sheet))
    others = [each for each in _configuration(log_dir).embeddings if each.tensor_name != name]
    listing = text_format.MessageToString(ProjectorConfig(embeddings=[*others, entry]))
    files["projector_config.pbtxt"] = listing.encode()
    tf.io.gfile.makedirs(f"{log_dir}/{folder}")
    for path, contents in files.items():
        with tf.io.gfile.GFile(f"{log_dir}/{path}", "wb") as file:
            file.write(contents)


def _configuration(log_dir: str) -> Any:
    path = f"{log_dir}/projector_config.pbtxt"
    if not tf.io.gfile.exists(path):
        return ProjectorConfig()
    with tf.io.gfile.GFile(path, "rb") as file:
        return text_format.Parse(file.read(), ProjectorConfig())
