"""Logs, read back by TensorBoard's own reader and compared with PyTorch's."""

import importlib
import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import mytorch
from mytorch.utils.tensorboard import SummaryWriter


def decoded(data):
    return np.array(Image.open(io.BytesIO(data))).tolist()


def comparable(event):
    """Without the time, and with what has no single encoding decoded."""
    event.ClearField("wall_time")
    extras = []
    for value in event.summary.value:
        if value.HasField("image"):
            extras.append(decoded(value.image.encoded_image_string))
            value.image.ClearField("encoded_image_string")
        if value.metadata.plugin_data.plugin_name == "hparams":
            extras.append(HParamsPluginData.FromString(value.metadata.plugin_data.content))
            value.metadata.plugin_data.ClearField("content")
    return event, extras


def contents(folder):
    found = {}
    for path in sorted(folder.rglob("*.*")):
        name = path.relative_to(folder)
        if "tfevents" in path.name:
            events = LegacyEventFileLoader(str(path)).Load()
            found.setdefault(name.parent, []).extend(map(comparable, events))
        else:
            found[name] = decoded(path.read_bytes()) if path.suffix == ".png" else path.read_text()
    return found


def ramp(t, *shape):
    return (t.arange(int(np.prod(shape))) % 19 / 16 - 0.0625).view(shape)


CALLS = {
    "scalar": lambda w, t: w.add_scalar("a/b", t.ones(1, 1, requires_grad=True) / 3, t.tensor(4)),
    "narrow": lambda w, t: w.add_scalar("a", t.tensor(0.5, dtype=t.bfloat16)),
    "new scalar": lambda w, t: w.add_scalar("a", 0.1, 1, new_style=True, double_precision=True),
    "scalars": lambda w, t: w.add_scalars("m/n", {"x": 1, "y": np.float32(2)}, 2),
    "tensor": lambda w, t: [w.add_tensor("t", x) for x in (ramp(t, 2, 3).T, t.tensor([1, 2]))],
    "text": lambda w, t: w.add_text("note", "h\u00e9", 1),
    "histogram": lambda w, t: w.add_histogram("h", ramp(t, 5, 9), 3),
    "bins": lambda w, t: [w.add_histogram("h", ramp(t, 30), 1, bins) for bins in (4, "auto")],
    "merged bins": lambda w, t: w.add_histogram("h", ramp(t, 30), bins=12, max_bins=4),
    "raw": lambda w, t: w.add_histogram_raw("h", 0, 2, 3, 3, 5, [1, 2], [2, 1]),
    "image": lambda w, t: w.add_image("i", ramp(t, 3, 4, 5)),
    "grey": lambda w, t: w.add_image("i", t.arange(6).view(2, 3).byte(), dataformats="WH"),
    "images": lambda w, t: w.add_images("i", ramp(t, 10, 1, 2, 3)),
    "audio": lambda w, t: w.add_audio("s", ramp(t, 1, 16), 1, 8000),
    "pr": lambda w, t: w.add_pr_curve("p", t.arange(17) % 2, t.arange(17) / 16, 1, 5),
    "mesh": lambda w, t: w.add_mesh("m", ramp(t, 1, 2, 3), t.ones(1, 2, 3), config_dict={"a": 1}),
    "layout": lambda w, t: w.add_custom_scalars(
        {"c": {"x": ["Multiline", ["a", "b"]], "y": ["Margin", ["a", "b", "c"]]}}
    ),
    "hparams": lambda w, t: w.add_hparams(
        {"lr": 0.1, "kind": "s", "on": True, "no": None, "t": t.ones(1)},
        {"accuracy": 0.5},
        {"kind": ["s", "u"], "lr": [0.1, 0.2]},
        "run",
        3,
    ),
    "embeddings": lambda w, t: [
        w.add_embedding(ramp(t, 3, 2), ["a", "b", "c"], ramp(t, 3, 3, 2, 2), 5, "e/x"),
        w.add_embedding(t.eye(2), [(1, "p"), (2, "q")], metadata_header=["n", "name"]),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_files_hold_what_pytorchs_do(name, tmp_path):
    for t in mytorch, torch:
        module = importlib.import_module(f"{t.__name__}.utils.tensorboard")
        with module.SummaryWriter(tmp_path / t.__name__) as writer:
            CALLS[name](writer, t)
    assert contents(tmp_path / "mytorch") == contents(tmp_path / "torch")


def test_a_resumed_run_hides_the_steps_that_it_repeats(tmp_path):
    with SummaryWriter(tmp_path, filename_suffix=".a") as writer:
        for step in range(4):
            writer.add_scalar("loss", step, step, walltime=7)
    (first,) = tmp_path.iterdir()
    first.rename(tmp_path / "events.out.tfevents.0")  # the reader goes by names, not times
    with SummaryWriter(tmp_path, purge_step=2) as writer:
        writer.add_scalar("loss", 9, 2, walltime=8)
        writer.flush()
        read = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [(e.wall_time, e.step, e.value) for e in read] == [(7, 0, 0), (7, 1, 1), (8, 2, 9)]


def test_boxes_videos_and_figures(tmp_path, monkeypatch):
    canvas = SimpleNamespace(draw=lambda: None, buffer_rgba=lambda: np.full((2, 3, 4), 9, np.uint8))
    closed, backend = [], SimpleNamespace(FigureCanvasAgg=lambda figure: canvas)
    pyplot = SimpleNamespace(close=closed.append)
    monkeypatch.setitem(sys.modules, "matplotlib", SimpleNamespace(pyplot=pyplot))
    monkeypatch.setitem(sys.modules, "matplotlib.backends.backend_agg", backend)
    with SummaryWriter(tmp_path) as writer:
        box = mytorch.tensor([[2.0, 2, 30, 30]])
        writer.add_image_with_boxes("b", mytorch.zeros(3, 32, 32), box, labels="x")
        writer.add_video("v", mytorch.rand(4, 3, 1, 5, 6))
        writer.add_figure("f", "figure")
    log = EventAccumulator(str(tmp_path)).Reload()
    boxed, clip, figure = (log.Images(tag)[0].encoded_image_string for tag in "bvf")
    assert (decoded(boxed)[30][20], decoded(boxed)[20][20]) == ([255, 0, 0], [0, 0, 0])
    clip = Image.open(io.BytesIO(clip))
    assert (clip.n_frames, clip.size) == (3, (12, 10))
    assert decoded(figure) == [[[9] * 3] * 3] * 2 and closed == ["figure"]


def test_bad_values_write_nothing(tmp_path):
    x = mytorch.ones(2, 3)
    with SummaryWriter(tmp_path) as w:
        for call, error, text in [
            (lambda: w.add_scalar("a", x), AssertionError, r"\(2, 3\)"),
            (lambda: w.add_scalars("a", {"x": 1, "y": "2"}), NotImplementedError, "str"),
            (lambda: w.add_histogram("a", x[:0]), ValueError, "empty"),
            (lambda: w.add_image("a", x), AssertionError, "CHW"),
            (lambda: w.add_image("a", mytorch.ones(5, 2, 2)), ValueError, "channels"),
            (lambda: w.add_hparams({"a": [1]}, {}), ValueError, r"a=\[1\]"),
            (lambda: w.add_embedding(x, ["one"]), AssertionError, "1 items"),
            (lambda: w.add_graph(mytorch.nn.ReLU(), x), NotImplementedError, "add_graph"),
        ]:
            with pytest.raises(error, match=text):
                call()
    assert len(list(tmp_path.iterdir())) == 1 and [*map(len, contents(tmp_path).values())] == [1]


def test_without_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.summary.writer.record_writer", None)
    monkeypatch.delitem(sys.modules, "mytorch.utils.tensorboard")
    with pytest.raises(ImportError, match="pip install tensorboard"):
        importlib.import_module("mytorch.utils.tensorboard")
