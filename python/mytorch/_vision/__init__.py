"""Stand-ins for the operators of torchvision's two compiled libraries, which link PyTorch's."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from mytorch import library
from mytorch.library._registration import dispatcher_of

_REGION = (
    "Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width"
)
_DECODE = "(Tensor data, int mode, bool apply_exif_orientation=False) -> Tensor"

# The schemas, by namespace and by the module here that has functions of the same names.
_OPERATORS = {
    "torchvision": {
        "suppression": {"nms": "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"},
        "regions": {
            "roi_align": f"({_REGION}, int sampling_ratio, bool aligned) -> Tensor",
            "ps_roi_align": f"({_REGION}, int sampling_ratio) -> (Tensor, Tensor)",
            "roi_pool": f"({_REGION}) -> (Tensor, Tensor)",
            "ps_roi_pool": f"({_REGION}) -> (Tensor, Tensor)",
        },
        "deformable": {
            "deform_conv2d": "(Tensor input, Tensor weight, Tensor offset, Tensor mask, "
            "Tensor bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, "
            "SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups, "
            "bool use_mask) -> Tensor"
        },
    },
    "image": {
        "images": {
            **dict.fromkeys(("decode_image", "decode_jpeg", "decode_png"), _DECODE),
            "decode_gif": "(Tensor data) -> Tensor",
            "decode_webp": "(Tensor data, int mode) -> Tensor",
            "encode_jpeg": "(Tensor data, int quality) -> Tensor",
            "encode_png": "(Tensor data, int compression_level) -> Tensor",
            "read_file": "(str filename) -> Tensor",
            "write_file": "(str filename, Tensor data) -> ()",
        }
    },
}

# torchvision names these, but they have no stand-in. Ours need no backward operators.
_ABSENT = {
    "torchvision": """qnms qroi_align box_iou_rotated _roi_align_backward _ps_roi_align_backward
        _roi_pool_backward _ps_roi_pool_backward _deform_conv2d_backward""",
    "image": "decode_jpegs_cuda encode_jpegs_cuda",
}


def define_for(filename: str) -> bool:
    """Defines the operators of the library with this file name, if it is one of the two."""
    namespace = {"_C": "torchvision", "image": "image"}.get(
        filename.partition(".")[0].removesuffix("_stable")
    )
    if namespace:
        _define_all(namespace)
    return namespace is not None


@functools.cache
def _define_all(namespace: str) -> None:
    for module, schemas in _OPERATORS[namespace].items():
        for name, schema in schemas.items():
            _define(f"{namespace}::{name}", schema, functools.partial(_run, module, name))
    for name in _ABSENT[namespace].split():
        dispatcher = _define(f"{namespace}::{name}", "() -> ()", None)
        dispatcher.absent = True
    if namespace == "torchvision":
        _define("torchvision::_cuda_version", "() -> int", lambda: -1)  # no version to agree with


def _define(qualname: str, schema: str, kernel: Callable[..., Any] | None) -> Any:
    library.define(qualname, schema)
    if kernel:
        library.impl(qualname, "CompositeImplicitAutograd", kernel)
    dispatcher = dispatcher_of(qualname)
    dispatcher.sealed = True
    return dispatcher


def _run(module: str, name: str, *args: Any) -> Any:
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)(*args)
