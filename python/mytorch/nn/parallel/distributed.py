"""`DistributedDataParallel`: a copy of a module in each process, kept the same by training."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import mytorch
from mytorch import Tensor, _not_yet
from mytorch import distributed as dist
from mytorch.distributed import utils
from mytorch.distributed.algorithms.join import Join, Joinable, JoinHook
from mytorch.distributed.distributed_c10d import _get_default_group
from mytorch.nn.modules.module import Module
from mytorch.nn.parameter import is_lazy
from mytorch.utils._pytree import tree_leaves

from ._reducer import Reducer
from ._uneven import UnevenSteps

__all__ = ["DistributedDataParallel"]

_MEBIBYTE = 1 << 20
_DEFAULT_CAPS = [_MEBIBYTE, 25 * _MEBIBYTE]  # a small first bucket sets the network going early


def _find_tensors(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    parts: Iterable[Any]
    if isinstance(value, Mapping):
        parts = value.values()
    elif isinstance(value, (tuple, list)):
        parts = value
    elif dataclasses.is_dataclass(value):
        parts = (getattr(value, field.name, None) for field in dataclasses.fields(value))
    else:
        parts = (leaf for leaf in tree_leaves(value) if leaf is not value)
    return [tensor for part in parts for tensor in _find_tensors(part)]


def _caps_in_bytes(cap: float | None, caps: Sequence[float] | None) -> list[int]:
    given = list(caps or ([] if cap is None else [cap]))
    if not all(size >= 0 for size in given):
        raise ValueError(f"a bucket's cap must be 0 MB or more, but got {caps or cap}")
    return [int(size * _MEBIBYTE) for size in given] or list(_DEFAULT_CAPS)


def _choose_group(process_group: Any, device_mesh: Any) -> Any:
    if device_mesh is not None:
        if process_group is not None:
            raise RuntimeError("Cannot specify both process_group and device_mesh arguments.")
        if device_mesh.ndim != 1:
            raise RuntimeError(f"Only 1D device mesh is supported, but got {device_mesh}.")
        return device_mesh.get_group(0)
    group = _get_default_group() if process_group is None else process_group
    if dist.get_rank(group) < 0:
        raise ValueError(f"rank {dist.get_rank()} is not a member of the given process_group")
    return group


class DistributedDataParallel(Module, Joinable):
    """Starts every rank from rank 0's weights, and averages gradients during the backward pass.

    Each rank feeds it its own part of a batch. All ranks must make the same calls in the same
    order. docs/data-parallel.md describes the options.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        delay_all_reduce_named_params: Any = None,
        param_to_hook_all_reduce: Any = None,
        mixed_precision: Any = None,
        device_mesh: Any = None,
        skip_all_reduce_unused_params: bool = False,
        bucket_cap_mb_list: Sequence[float] | None = None,
        batched_grad_copy: bool = False,
        forward_sync_buffers: bool | None = None,
    ) -> None:
        super().__init__()
        Joinable.__init__(self)
        for name, value in (
            ("delay_all_reduce_named_params", delay_all_reduce_named_params),
            ("param_to_hook_all_reduce", param_to_hook_all_reduce),
            ("mixed_precision", mixed_precision),
        ):
            if value is not None:
                raise NotImplementedError(_not_yet.message(f"DistributedDataParallel's {name}"))
        if not isinstance(module, Module):
            raise TypeError(f"module must be an nn.Module, not {type(module).__name__}")
        if check_reduction:
            message = "check_reduction is deprecated: every step checks the reduction before it"
            warnings.warn(message, FutureWarning, stacklevel=2)
        self.process_group = _choose_group(process_group, device_mesh)
        self.module, self.dim = module, dim
        self.parameters_to_ignore = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
        self._place(device_ids, output_device)
        self.find_unused_parameters, self.static_graph = find_unused_parameters, static_graph
        self.gradient_as_bucket_view = gradient_as_bucket_view
        self.skip_all_reduce_unused_params = skip_all_reduce_unused_params
        self.batched_grad_copy = batched_grad_copy  # either way, a bucket is filled all at once
        self.bucket_bytes_cap_list = _caps_in_bytes(bucket_cap_mb, bucket_cap_mb_list)
        self.bucket_bytes_cap = max(self.bucket_bytes_cap_list)
        self.broadcast_bucket_size = 250 * _MEBIBYTE
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        # Only the older of the two options also keeps the ranks' own buffers at the start.
        shares_buffers = forward_sync_buffers is not None or broadcast_buffers in (None, True)
        self.forward_sync_buffers = (
            shares_buffers if forward_sync_buffers is None else forward_sync_buffers
        )
        if init_sync:
            states = utils._named_states(module, self.parameters_to_ignore, shares_buffers)
            utils._verify_same_tensors(states, self.process_group, self.device)
            self._sync_states(0, shares_buffers)
        self._attach()

    def _place(self, device_ids: Sequence[Any] | None, output_device: Any) -> None:
        """Checks the parameters, and finds the device to which inputs go."""
        parameters = utils._named_states(self.module, self.parameters_to_ignore, False).values()
        if any(map(is_lazy, parameters)):
            raise RuntimeError(
                "Modules with uninitialized parameters can't be used with "
                "`DistributedDataParallel`. Call the module once before wrapping it."
            )
        if not any(parameter.requires_grad for parameter in parameters):
            raise RuntimeError(
                "DistributedDataParallel is not needed when a module doesn't have any parameter "
                "that requires a gradient."
            )
        if device_ids is not None and len(device_ids) > 1:
            raise ValueError(
                f"device_ids can only be None or contain a single element, but got {device_ids}"
            )
        devices = list(dict.fromkeys(parameter.device for parameter in parameters))
        places = ", ".join(map(str, devices))
        if len({device.type for device in devices}) > 1 or devices[0].type == "meta":
            raise ValueError(
                "DistributedDataParallel's input module must be on the same type of devices, the "
                f"CPU or GPUs, but its parameters are on {places}"
            )
        self.device, self.device_type = devices[0], devices[0].type
        self.is_multi_device_module = len(devices) > 1
        self.device_ids: list[int] | None = None
        self.output_device: int | None = None
        if device_ids and self.device_type != "cpu" and len(devices) == 1:
            index = functools.partial(mytorch.cuda._get_device_index, optional=True)
            self.device_ids = [index(device_ids[0])]
            self.output_device = index(device_ids[0] if output_device is None else output_device)
        elif device_ids or output_device:
            raise ValueError(
                "DistributedDataParallel device_ids and output_device arguments only work with a "
                f"module on one GPU, but got device_ids {device_ids} and output_device "
                f"{output_device} for parameters on {places}"
            )

    def _attach(self) -> None:
        """Makes what a pickle leaves out."""
        named = utils._named_states(self.module, self.parameters_to_ignore, False)
        self.reducer = Reducer(
            {name: parameter for name, parameter in named.items() if parameter.requires_grad},
            self.process_group,
            self.bucket_bytes_cap_list,
            holds_grads=self.gradient_as_bucket_view,
            find_unused=self.find_unused_parameters,
            static_graph=self.static_graph,
            skip_unused=self.skip_all_reduce_unused_params,
        )
        # A module may replace its buffers, so they are looked up in each step.
        self._buffer_places = [
            (owner, name)
            for path, owner in self.module.named_modules()
            for name in owner._buffers
            if f"{path}.{name}".removeprefix(".") not in self.parameters_to_ignore
        ]
        self._uneven: UnevenSteps | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not _get_default_group():
            raise RuntimeError(
                "DDP Pickling/Unpickling are only supported when using DDP with the default "
                "process group. Save its `module` or its state dict instead."
            )
        remade = ("process_group", "reducer", "_buffer_places", "_uneven", "_join_config")
        return {name: value for name, value in vars(self).items() if name not in remade}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        Joinable.__init__(self)
        self.process_group = _get_default_group()
        self._attach()

    @property
    def broadcast_buffers(self) -> bool:
        """The older name of `forward_sync_buffers`."""
        return self.forward_sync_buffers

    @broadcast_buffers.setter
    def broadcast_buffers(self, value: bool) -> None:
        self.forward_sync_buffers = value

    @property
    def modules_buffers(self) -> list[Tensor]:
        """The buffers that follow rank 0's."""
        found = (owner._buffers.get(name) for owner, name in self._buffer_places)
        return list({id(buffer): buffer for buffer in found if buffer is not None}.values())

    def will_sync_module_buffers(self) -> bool:
        """Whether the next forward pass starts with a broadcast."""
        wanted = self.require_forward_param_sync and self.forward_sync_buffers
        return wanted and bool(self._buffer_places)

    def _sync_module_buffers(self, source: int) -> None:
        utils._broadcast_tensors([(source, self.modules_buffers)], self.process_group)

    def _sync_states(self, source: int, buffers: bool) -> None:
        ignored, size = self.parameters_to_ignore, self.broadcast_bucket_size
        utils._sync_module_states(self.module, self.process_group, size, source, ignored, buffers)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Calls the module, and has the next backward pass average its gradients."""
        recording = mytorch.is_grad_enabled()
        if recording:
            self.reducer.prepare_for_forward()
        source, syncs_buffers = 0, self.will_sync_module_buffers()
        if self._join_config.enable and self._uneven is not None:
            Join.notify_join_context(self)
            syncs_grads = recording and self.require_backward_grad_sync
            source = self._uneven.announce_step(syncs_buffers, syncs_grads)
        elif self._uneven is not None:
            self._uneven, self.reducer.divisor = None, dist.get_world_size(self.process_group)
        if syncs_buffers:
            self._sync_module_buffers(source)
        if self.device_ids:
            device = mytorch.device(self.device_type, self.device_ids[0])
            inputs, kwargs = utils._moved_to((inputs, kwargs), device)
        output = self.module(*inputs, **kwargs)
        # Read only now, since Lightning changes it from inside the module.
        syncs_grads = recording and self.require_backward_grad_sync
        if syncs_grads != self.require_forward_param_sync:
            self.require_forward_param_sync = syncs_grads
        if syncs_grads:
            may_skip = self.find_unused_parameters or self.static_graph
            self.reducer.prepare_for_backward(_find_tensors(output) if may_skip else ())
            rpc = sys.modules.get("mytorch.distributed.rpc._gradients")
            if rpc and rpc.thread.context:  # the gradients will go there
                rpc.thread.context.reducers[self.reducer] = None
        return output

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Forward passes inside it leave their gradients local, until a later step averages all."""
        outer, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = outer

    def register_comm_hook(self, state: object, hook: Callable[[Any, Any], Any]) -> None:
        """`hook(state, bucket)` replaces the averaging, and returns a future of the new vector."""
        if not callable(hook):
            raise TypeError(f"Communication hook must be callable, but got {type(hook).__name__}")
        if self.reducer.comm_hook is not None:
            raise RuntimeError("register_comm_hook can only be called once.")
        self.reducer.prepare_for_forward()
        self.reducer.comm_hook = functools.partial(hook, state)

    def join(
        self,
        divide_by_initial_world_size: bool = True,
        enable: bool = True,
        throw_on_early_termination: bool = False,
    ) -> Join:
        """A context for a loop in which the ranks have different numbers of batches."""
        return Join(
            [self],
            enable,
            throw_on_early_termination,
            divide_by_initial_world_size=divide_by_initial_world_size,
        )

    def join_hook(self, **kwargs: Any) -> JoinHook:
        """What a rank does for this object once it has run out of data."""
        if self.skip_all_reduce_unused_params:
            raise NotImplementedError(_not_yet.message("Join with skip_all_reduce_unused_params"))
        self.reducer.divisor = dist.get_world_size(self.process_group)
        self._uneven = UnevenSteps(self, kwargs.get("divide_by_initial_world_size", True))
        return self._uneven

    @property
    def join_device(self) -> mytorch.device:
        """Where `Join` keeps its count of ranks."""
        return self.device

    @property
    def join_process_group(self) -> Any:
        """The ranks that take part in `Join`."""
        return self.process_group

    @staticmethod
    def _set_params_and_buffers_to_ignore_for_model(
        module: Module, params_and_buffers_to_ignore: Iterable[str]
    ) -> None:
        """Names, before the module is wrapped, the tensors that each rank keeps to itself."""
        vars(module)["_ddp_params_and_buffers_to_ignore"] = list(params_and_buffers_to_ignore)

    def _set_static_graph(self) -> None:
        """The same as `static_graph=True`, before the first step."""
        if self.reducer.steps and not self.static_graph:
            raise RuntimeError("_set_static_graph() should be called before training loop starts")
        self.static_graph = self.reducer.static_graph = True

    def _remove_autograd_hooks(self) -> None:
        self.reducer._remove_autograd_hooks()

    def _get_ddp_logging_data(self) -> dict[str, Any]:
        """The options and the buckets, under PyTorch's keys. Nothing is timed."""
        reducer = self.reducer
        sizes = [bucket.buffer.nbytes for bucket in reducer.buckets]
        options = "broadcast_buffers find_unused_parameters gradient_as_bucket_view static_graph"
        return {name: int(getattr(self, name)) for name in options.split()} | {
            "backend_name": dist.get_backend(self.process_group),
            "rank": dist.get_rank(self.process_group),
            "world_size": dist.get_world_size(self.process_group),
            "module_name": type(self.module).__name__,
            "iteration": reducer.steps,
            "num_parameter_tensors": len(reducer.parameters),
            "total_parameter_size_bytes": sum(sizes),
            "bucket_cap_bytes": self.bucket_bytes_cap,
            "bucket_sizes": ", ".join(map(str, sizes)),
        }
