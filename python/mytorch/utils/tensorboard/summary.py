"""Values as TensorBoard's `Summary` messages."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout
from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.mesh import metadata as mesh_metadata
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData
from tensorboard.plugins.pr_curve.plugin_data_pb2 import PrCurvePluginData

from . import _media
from ._media import as_array

# TensorBoard's type, and the field of its values, for each dtype.
_TENSOR_FIELDS = {
    "bool": ("DT_BOOL", "bool_val"),
    **{name: (f"DT_{name.upper()}", "int_val") for name in ("uint8", "int8", "int16", "int32")},
    "int64": ("DT_INT64", "int64_val"),
    "float32": ("DT_FLOAT", "float_val"),
    "float64": ("DT_DOUBLE", "double_val"),
    "complex64": ("DT_COMPLEX64", "scomplex_val"),
    "complex128": ("DT_COMPLEX128", "dcomplex_val"),
}
_MOST_PR_THRESHOLDS = 127  # the plug-in's limit


def _summary(tag: str, **fields: Any) -> Summary:
    return Summary(value=[{"tag": tag, **fields}])


def _plugin(name: str, content: Any = None) -> dict[str, Any]:
    data = b"" if content is None else content.SerializeToString()
    return {"plugin_data": {"plugin_name": name, "content": data}}


def _tensor(array: Any) -> dict[str, Any]:
    if array.dtype.name not in _TENSOR_FIELDS:
        raise ValueError(f"cannot log a tensor of the dtype {array.dtype}")
    kind, field = _TENSOR_FIELDS[array.dtype.name]
    values = array.flatten().view(array.real.dtype).tolist()
    shape = {"tensor_shape": {"dim": [{"size": size} for size in array.shape]}}
    return {"dtype": kind, field: values, **(shape if array.ndim else {})}


def _number(value: Any) -> float:
    array = as_array(value)
    if array.size != 1:
        raise AssertionError(f"a scalar should contain one element, but the shape is {array.shape}")
    return float(array.item())


def scalar(
    name: str, tensor: Any, *, new_style: bool = False, double_precision: bool = False
) -> Summary:
    """The summary of one number."""
    if not new_style:
        return _summary(name, simple_value=_number(tensor))
    value = np.array(_number(tensor), np.float64 if double_precision else np.float32)
    return _summary(name, tensor=_tensor(value), metadata=_plugin("scalars"))


def tensor_proto(tag: str, tensor: Any) -> Summary:
    """The summary of a whole tensor."""
    return _summary(tag, tensor=_tensor(as_array(tensor)), metadata=_plugin("tensor"))


def text(tag: str, text: str) -> Summary:
    """The summary of text, which is shown as Markdown."""
    shape = {"dim": [{"size": 1}]}
    value = {"dtype": "DT_STRING", "string_val": [text.encode()], "tensor_shape": shape}
    return _summary(f"{tag}/text_summary", tensor=value, metadata=_plugin("text"))


def histogram_raw(
    name: str,
    min: Any,
    max: Any,
    num: Any,
    sum: Any,
    sum_squares: Any,
    bucket_limits: Any,
    bucket_counts: Any,
) -> Summary:
    """Each bucket is given by its upper limit."""
    if len(bucket_limits) != len(bucket_counts):
        raise ValueError(f"got {len(bucket_limits)} bucket limits for {len(bucket_counts)} counts")
    figures = {"min": min, "max": max, "num": num, "sum": sum, "sum_squares": sum_squares}
    buckets = {"bucket_limit": bucket_limits, "bucket": bucket_counts}
    histo = {key: _number(value) for key, value in figures.items()}
    return _summary(name, histo=histo | {key: as_array(v).tolist() for key, v in buckets.items()})


def histogram(name: str, values: Any, bins: Any, max_bins: int | None = None) -> Summary:
    """`bins` is as NumPy takes it. Neighbours are merged to stay within `max_bins`."""
    data = as_array(values).astype(np.float64).ravel()
    counts, edges = np.histogram(data, bins if isinstance(bins, str) else as_array(bins))
    if not counts.any():
        raise ValueError(f"The histogram {name!r} is empty: none of {data.size} values is in a bin")
    if max_bins is not None and len(counts) > max_bins:
        starts = np.arange(0, len(counts), math.ceil(len(counts) / max_bins))
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    first, last = np.flatnonzero(counts)[[0, -1]]
    # An empty bucket in front gives the first real one its lower limit.
    buckets = edges[first : last + 2], np.append(0, counts[first : last + 1])
    return histogram_raw(name, data.min(), data.max(), data.size, data.sum(), data @ data, *buckets)


def _image(tag: str, array: Any, encoded: bytes) -> Summary:
    size = dict(zip(("height", "width", "colorspace"), array.shape))
    return _summary(tag, image={**size, "encoded_image_string": encoded})


def image(tag: str, tensor: Any, rescale: float = 1, dataformats: str = "NCHW") -> Summary:
    """A batch becomes rows of eight."""
    return image_boxes(tag, tensor, [], rescale, dataformats)


def image_boxes(
    tag: str,
    tensor_image: Any,
    tensor_boxes: Any,
    rescale: float = 1,
    dataformats: str = "CHW",
    labels: Sequence[str] | None = None,
) -> Summary:
    """The summary of an image with boxes drawn on it."""
    array = _media.tiled(_media.pixels(tensor_image, dataformats, "NHWC"), 8)
    picture = _media.picture(array, rescale, as_array(tensor_boxes).reshape(-1, 4), labels)
    return _image(tag, array, _media.encoded(picture))


def video(tag: str, tensor: Any, fps: float = 4) -> Summary:
    """NTCHW clips, side by side in one GIF."""
    frames = _media.pixels(tensor, "NTCHW", "TNHWC")
    arrays = [_media.tiled(frame, math.ceil(math.sqrt(len(frame)))) for frame in frames]
    first, *rest = map(_media.picture, arrays)
    options = {"save_all": True, "append_images": rest, "duration": 1000 / fps, "loop": 0}
    return _image(tag, arrays[0], _media.encoded(first, "GIF", **options))


def audio(tag: str, tensor: Any, sample_rate: int = 44100) -> Summary:
    """The summary of a mono sound, whose samples lie between -1 and 1."""
    samples = np.atleast_1d(as_array(tensor).squeeze())
    if samples.ndim != 1:
        raise AssertionError(f"a sound should be 1 dimensional, but the shape is {samples.shape}")
    sound = {"sample_rate": sample_rate, "num_channels": 1, "length_frames": len(samples)}
    data = {"encoded_audio_string": _media.wav(samples, sample_rate), "content_type": "audio/wav"}
    return _summary(tag, audio=sound | data)


def pr_curve_raw(
    tag: str,
    tp: Any,
    fp: Any,
    tn: Any,
    fn: Any,
    precision: Any,
    recall: Any,
    num_thresholds: int = 127,
) -> Summary:
    """The summary of precision against recall, from counts at each threshold."""
    rows = np.stack([as_array(row) for row in (tp, fp, tn, fn, precision, recall)])
    content = PrCurvePluginData(num_thresholds=min(num_thresholds, _MOST_PR_THRESHOLDS))
    return _summary(
        tag, tensor=_tensor(rows.astype(np.float32)), metadata=_plugin("pr_curves", content)
    )


def pr_curve(
    tag: str, labels: Any, predictions: Any, num_thresholds: int = 127, weights: Any = None
) -> Summary:
    """Precision and recall at evenly spaced thresholds from 0 to 1."""
    count = min(num_thresholds, _MOST_PR_THRESHOLDS)
    levels = np.floor(as_array(predictions) * (count - 1))
    truth, weight = as_array(labels).astype(float), 1.0 if weights is None else as_array(weights)

    def at_or_above(shares: Any) -> Any:
        found, _ = np.histogram(levels, count, (0, count - 1), weights=shares * weight)
        return found[::-1].cumsum()[::-1]

    tp, fp = at_or_above(truth), at_or_above(1 - truth)
    precision, recall = tp / np.maximum(tp + fp, 1e-7), tp / max(tp[0], 1e-7)
    return pr_curve_raw(tag, tp, fp, fp[0] - fp, tp[0] - tp, precision, recall, count)


def custom_scalars(layout: dict[str, dict[str, Any]]) -> Summary:
    """`{category: {title: ["Multiline" or "Margin", tags]}}`; a margin is value, lower, upper."""

    def chart(title: str, kind: str, tags: Sequence[str]) -> dict[str, Any]:
        if kind != "Margin":
            return {"title": title, "multiline": {"tag": tags}}
        if len(tags) != 3:
            raise AssertionError(f"a margin chart takes 3 tags, but got {tags}")
        return {
            "title": title,
            "margin": {"series": [dict(zip(("value", "lower", "upper"), tags))]},
        }

    categories = [
        {"title": category, "chart": [chart(title, *kind) for title, kind in charts.items()]}
        for category, charts in layout.items()
    ]
    data = Layout(category=categories).SerializeToString()
    value = {"dtype": "DT_STRING", "string_val": [data], "tensor_shape": {}}
    return _summary("custom_scalars__config__", tensor=value, metadata=_plugin("custom_scalars"))


def mesh(tag: str, vertices: Any, colors: Any, faces: Any, config_dict: Any) -> Summary:
    """The summary of points in 3D, with colours and triangles if given."""
    given = {"VERTEX": vertices, "FACE": faces, "COLOR": colors}
    arrays = {part: as_array(value) for part, value in given.items() if value is not None}
    parts = mesh_metadata.get_components_bitmask(
        list(map(MeshPluginData.ContentType.Value, arrays))
    )
    settings = json.dumps(config_dict or {}, sort_keys=True)
    values = []
    for part, array in arrays.items():
        if array.ndim != 3:
            raise ValueError(f"a mesh takes tensors of the shape (B, N, 3), not {array.shape}")
        content = MeshPluginData(
            name=tag, content_type=part, json_config=settings, shape=array.shape, components=parts
        )
        tensor = _tensor(array.astype(np.float32))
        values.append(
            {"tag": f"{tag}_{part}", "tensor": tensor, "metadata": _plugin("mesh", content)}
        )
    return Summary(value=values)


def hparams(
    hparam_dict: Any = None, metric_dict: Any = None, hparam_domain_discrete: Any = None
) -> tuple[Summary, Summary, Summary]:
    """The experiment, and the start and the end of its one session. None values are left out."""
    domains = hparam_domain_discrete or {}
    if not all(isinstance(each, dict) for each in (hparam_dict, metric_dict, domains)):
        raise TypeError("hparam_dict, metric_dict and hparam_domain_discrete must be dictionaries")
    for name, domain in domains.items():
        kind = type(hparam_dict.get(name))
        if not isinstance(domain, list) or not all(isinstance(each, kind) for each in domain):
            raise TypeError(f"the domain of {name!r} must be a list of {kind.__name__}: {domain!r}")
    experiment = api_pb2.Experiment(metric_infos=[{"name": {"tag": tag}} for tag in metric_dict])
    values: dict[str, dict[str, Any]] = {}
    for name, value in hparam_dict.items():
        if value is None:
            continue
        if isinstance(value, str):
            values[name], kind_name = {"string_value": value}, "DATA_TYPE_STRING"
        elif isinstance(value, int | float) or math.prod(getattr(value, "shape", [0])) == 1:
            values[name], kind_name = {"number_value": _number(value)}, "DATA_TYPE_FLOAT64"
        else:
            raise ValueError(f"{name}={value!r} should be one of int, float, str, bool, or Tensor")
        info = experiment.hparam_infos.add(name=name, type=kind_name)
        for choice in domains.get(name, ()):
            info.domain_discrete.append(choice if isinstance(choice, str) else _number(choice))

    def record(field: str, content: Any) -> Summary:
        data = HParamsPluginData(**{field: content})
        return _summary(f"_hparams_/{field}", metadata=_plugin("hparams", data))

    return (
        record("experiment", experiment),
        record("session_start_info", {"hparams": values}),
        record("session_end_info", {"status": "STATUS_SUCCESS"}),
    )
