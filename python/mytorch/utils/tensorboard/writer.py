"""Writing summaries to event files."""

import os
import socket
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from mytorch import _not_yet

from . import _media, _projector, summary

__all__ = ["FileWriter", "SummaryWriter"]

Step = Any  # an integer of any class, or None
Time = float | None


def _growing_bins() -> list[float]:
    """TensorFlow's: each a tenth wider than the last, from 1e-12 to 1e20 on both sides of 0."""
    edges = [1e-12]
    while edges[-1] * 1.1 < 1e20:
        edges.append(edges[-1] * 1.1)
    return [*(-edge for edge in reversed(edges)), 0, *edges]


class FileWriter:
    """One event file, which a background thread writes."""

    def __init__(
        self, log_dir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        self._settings = str(log_dir), max_queue, flush_secs, filename_suffix
        self.event_writer = EventFileWriter(*self._settings)

    def get_logdir(self) -> str:
        """The folder of the event files."""
        return self._settings[0]

    def add_event(self, event: Event, step: Step = None, walltime: Time = None) -> None:
        """Writes an event, with its step and time."""
        event.wall_time = time.time() if walltime is None else walltime
        if step is not None:
            event.step = int(step)
        self.event_writer.add_event(event)

    def add_summary(self, summary: Any, global_step: Step = None, walltime: Time = None) -> None:
        """Writes a summary as an event."""
        self.add_event(Event(summary=summary), global_step, walltime)

    def flush(self) -> None:
        """Writes what is pending to disk."""
        self.event_writer.flush()

    def close(self) -> None:
        """Writes what is pending, and closes the files."""
        self.event_writer.close()

    def reopen(self) -> None:
        """Goes on in a new file."""
        self.close()
        self.event_writer = EventFileWriter(*self._settings)


class SummaryWriter:
    """Logs values to a folder for TensorBoard, by default `runs/<time>_<host><comment>`.

    Values may be tensors on any device, arrays or numbers. `purge_step` hides what an earlier run
    logged from that step on. Logging after `close` starts a new file.
    """

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        run = f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.log_dir = log_dir or os.path.join("runs", run)
        self.purge_step, self.max_queue = purge_step, max_queue
        self.flush_secs, self.filename_suffix = flush_secs, filename_suffix
        self.default_bins = _growing_bins()
        self.file_writer: FileWriter | None = None
        self.all_writers: dict[str, FileWriter] | None = None
        self._get_file_writer()

    def _writer_in(self, folder: str) -> FileWriter:
        writers = self.all_writers = self.all_writers or {}
        if folder not in writers:
            writers[folder] = FileWriter(
                folder, self.max_queue, self.flush_secs, self.filename_suffix
            )
        return writers[folder]

    def _get_file_writer(self) -> FileWriter:
        writer = self.file_writer = self._writer_in(str(self.log_dir))
        if self.purge_step is not None:
            writer.add_event(Event(file_version="brain.Event:2"), self.purge_step)
            writer.add_event(Event(session_log={"status": "START"}), self.purge_step)
            self.purge_step = None
        return writer

    def _add(self, value: Any, step: Step = None, walltime: Time = None) -> None:
        self._get_file_writer().add_summary(value, step, walltime)

    def get_logdir(self) -> Any:
        """The folder of the event files."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Step = None,
        walltime: Time = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Logs one number at a step. Slashes in the tag group the charts."""
        value = summary.scalar(
            tag, scalar_value, new_style=new_style, double_precision=double_precision
        )
        self._add(value, global_step, walltime)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: dict[str, Any],
        global_step: Step = None,
        walltime: Time = None,
    ) -> None:
        """Several curves in one chart. Each is a run of its own, in a folder inside this one."""
        values = {name: summary.scalar(main_tag, value) for name, value in tag_scalar_dict.items()}
        walltime = time.time() if walltime is None else walltime
        for name, value in values.items():
            folder = f"{self.log_dir}/{main_tag.replace('/', '_')}_{name}"
            self._writer_in(folder).add_summary(value, global_step, walltime)

    def add_tensor(
        self, tag: str, tensor: Any, global_step: Step = None, walltime: Time = None
    ) -> None:
        """Logs a whole tensor at a step."""
        self._add(summary.tensor_proto(tag, tensor), global_step, walltime)

    def add_text(
        self, tag: str, text_string: str, global_step: Step = None, walltime: Time = None
    ) -> None:
        """Logs text, which is shown as Markdown."""
        self._add(summary.text(tag, text_string), global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Step = None,
        bins: Any = "tensorflow",
        walltime: Time = None,
        max_bins: int | None = None,
    ) -> None:
        """`bins` is "tensorflow", or anything that `numpy.histogram` takes."""
        bins = self.default_bins if isinstance(bins, str) and bins == "tensorflow" else bins
        self._add(summary.histogram(tag, values, bins, max_bins), global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Step = None,
        walltime: Time = None,
    ) -> None:
        """Logs a histogram whose buckets are counted already."""
        figures = min, max, num, sum, sum_squares, bucket_limits, bucket_counts
        self._add(summary.histogram_raw(tag, *figures), global_step, walltime)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        dataformats: str = "CHW",
    ) -> None:
        """Values go from 0 to 1, or to 255 in uint8. `dataformats` names the axes, as "HW" does."""
        self._add(summary.image(tag, img_tensor, dataformats=dataformats), global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Logs a batch of images as one grid."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        """Each row of `box_tensor` is left, top, right, bottom."""
        labels = [labels] if isinstance(labels, str) else labels
        value = summary.image_boxes(tag, img_tensor, box_tensor, rescale, dataformats, labels)
        self._add(value, global_step, walltime)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: Step = None,
        close: bool = True,
        walltime: Time = None,
    ) -> None:
        """A Matplotlib figure, or a list of them."""
        figures = figure if isinstance(figure, list) else [figure]
        images = np.stack([_media.figure_pixels(each, close) for each in figures])
        self.add_image(tag, images, global_step, walltime, "NHWC")

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: Step = None,
        fps: float = 4,
        walltime: Time = None,
    ) -> None:
        """Logs a batch of clips, of shape (batch, frames, channels, height, width)."""
        self._add(summary.video(tag, vid_tensor, fps), global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Step = None,
        sample_rate: int = 44100,
        walltime: Time = None,
    ) -> None:
        """Logs a mono sound, whose samples lie between -1 and 1."""
        self._add(summary.audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Any = None,
        global_step: Step = None,
        walltime: Time = None,
    ) -> None:
        """Logs points in 3D, with colours and triangles if given."""
        self._add(summary.mesh(tag, vertices, colors, faces, config_dict), global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        """Logs precision against recall, from 0/1 labels and probabilities."""
        value = summary.pr_curve(tag, labels, predictions, num_thresholds, weights)
        self._add(value, global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        """Logs precision against recall, from counts at each threshold."""
        if weights is not None:
            raise ValueError("add_pr_curve_raw: weights must be applied to the counts beforehand")
        positives = true_positive_counts, false_positive_counts
        negatives = true_negative_counts, false_negative_counts
        value = summary.pr_curve_raw(tag, *positives, *negatives, precision, recall, num_thresholds)
        self._add(value, global_step, walltime)

    def add_custom_scalars(self, layout: dict[str, dict[str, Any]]) -> None:
        """Charts that combine scalars. TensorBoard reads one layout for each run."""
        self._add(summary.custom_scalars(layout))

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """Charts several scalar tags together."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """Charts three scalar tags as a value with its lower and upper bounds."""
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: dict[str, list[Any]] | None = None,
        run_name: str | None = None,
        global_step: Step = None,
    ) -> None:
        """Settings and their results, as a run in a folder inside this one."""
        values = [
            *summary.hparams(hparam_dict, metric_dict, hparam_domain_discrete),
            *(summary.scalar(tag, value) for tag, value in metric_dict.items()),
        ]
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for value in values:
                run._add(value, global_step)

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Step = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """A point for each row of `mat`, with a label or a row of them, and an NCHW image."""
        step = f"{int(global_step or 0):05}"
        folder = step + "/" + tag.translate({ord(each): f"%{ord(each):x}" for each in "%/\\"})
        _projector.add(
            str(self.log_dir), f"{tag}:{step}", folder, mat, metadata, label_img, metadata_header
        )

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Raises NotImplementedError: mytorch does not draw models."""
        raise NotImplementedError(_not_yet.message("SummaryWriter.add_graph"))

    def add_onnx_graph(self, prototxt: Any) -> None:
        """Raises NotImplementedError: mytorch does not draw models."""
        raise NotImplementedError(_not_yet.message("SummaryWriter.add_onnx_graph"))

    def flush(self) -> None:
        """Writes what is pending to disk."""
        for writer in (self.all_writers or {}).values():
            writer.flush()

    def close(self) -> None:
        """Writes what is pending, and closes the files."""
        for writer in (self.all_writers or {}).values():
            writer.close()
        self.file_writer = self.all_writers = None

    def __enter__(self) -> "SummaryWriter":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
