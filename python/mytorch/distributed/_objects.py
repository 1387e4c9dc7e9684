"""Collectives and messages for Python objects. They unpickle what arrives, so trust the peers."""

import pickle
from typing import Any

import mytorch
from mytorch import Tensor

from ._collectives import all_gather, all_gather_into_tensor, all_to_all_single, broadcast
from ._point_to_point import recv, send
from ._process_group import ProcessGroup
from ._registry import membership, peer_in


def _pack(value: Any, device: Any) -> Tensor:
    data = bytearray(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    return mytorch.frombuffer(data, dtype=mytorch.uint8).to(device)


def _unpack(data: Tensor) -> Any:
    return pickle.loads(data.cpu().numpy().data)


def _room(size: Any, device: Any) -> Tensor:
    return mytorch.empty(int(size), dtype=mytorch.uint8, device=device)


def _numbers(values: list[int], device: Any) -> Tensor:
    return mytorch.tensor(values, dtype=mytorch.int64, device=device)


def _all_sizes(data: Tensor, group: ProcessGroup) -> list[int]:
    sizes = _numbers([0] * group.size(), data.device)
    all_gather_into_tensor(sizes, _numbers([data.numel()], data.device), group)
    return sizes.tolist()


def _check_list(name: str, values: Any, least: int) -> None:
    if not isinstance(values, list) or len(values) < least:
        given = f"one of {len(values)}" if isinstance(values, list) else type(values).__name__
        raise ValueError(f"Argument ``{name}`` must be a list of at least {least}, not {given}")


def _fill(name: str, object_list: list[Any], values: list[Any]) -> None:
    if len(object_list) != len(values):
        raise RuntimeError(
            f"Mismatch: {name} got {len(values)} objects for a list of {len(object_list)}"
        )
    object_list[:] = values


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """Fills the list with each rank's object."""
    if not (group := membership("all_gather_object", group)):
        return
    _check_list("object_list", object_list, group.size())
    data = _pack(obj, group._own_device())
    parts = [_room(size, data.device) for size in _all_sizes(data, group)]
    all_gather(parts, data, group)
    object_list[: len(parts)] = map(_unpack, parts)


def gather_object(
    obj: Any,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Any = None,
    group_dst: int | None = None,
) -> None:
    """Fills the list, which only `dst` (by default 0) gives, with each rank's object."""
    if not (group := membership("gather_object", group)):
        return
    root = peer_in(group, "dst", 0 if dst is None and group_dst is None else dst, group_dst)
    is_root = root == group.rank()
    if is_root:
        _check_list("object_gather_list", object_gather_list, group.size())
    elif object_gather_list:
        raise ValueError("Argument ``gather_list`` must NOT be specified on non-destination ranks.")
    data = _pack(obj, group._own_device())
    received = [size * is_root for size in _all_sizes(data, group)]
    sent = [data.numel() * (rank == root) for rank in range(group.size())]
    whole = _room(sum(received), data.device)
    all_to_all_single(whole, data, received, sent, group)
    if is_root and object_gather_list is not None:
        object_gather_list[: group.size()] = map(_unpack, whole.split(received))


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: Any = None,
    group_src: int | None = None,
) -> None:
    """Replaces the items of the list by those of `src`, by default 0. They go through `device`."""
    if not (group := membership("broadcast_object_list", group)):
        return
    root = peer_in(group, "src", 0 if src is None and group_src is None else src, group_src)
    device, is_root = device or group._own_device(), root == group.rank()
    data = _pack(list(object_list), device) if is_root else _room(0, device)
    size = _numbers([data.numel()], device)
    broadcast(size, group=group, group_src=root)
    data = data if is_root else _room(size, device)
    broadcast(data, group=group, group_src=root)
    if not is_root:
        _fill("broadcast_object_list", object_list, _unpack(data))


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int | None = None,
    group: Any = None,
    group_src: int | None = None,
) -> None:
    """Puts this rank's item of the inputs of `src`, by default 0, first in the output list."""
    if not (group := membership("scatter_object_list", group)):
        return
    root = peer_in(group, "src", 0 if src is None and group_src is None else src, group_src)
    _check_list("scatter_object_output_list", scatter_object_output_list, 1)
    device, ranks = group._own_device(), group.size()
    parts = [_room(0, device)] * ranks
    if root == group.rank():
        inputs = scatter_object_input_list or []
        if len(inputs) != ranks:
            raise ValueError(
                f"the source must give an object to each of {ranks}, not {len(inputs)}"
            )
        parts = [_pack(value, device) for value in inputs]
    sent = [part.numel() for part in parts]
    sizes = _numbers(sent, device)
    broadcast(sizes, group=group, group_src=root)
    data = _room(sizes[group.rank()], device)
    received = [data.numel() * (rank == root) for rank in range(ranks)]
    all_to_all_single(data, mytorch.cat(parts), received, sent, group)
    scatter_object_output_list[0] = _unpack(data)


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Any = None,
    device: Any = None,
    group_dst: int | None = None,
    use_batch: bool = False,
) -> None:
    """With or without `use_batch`, it matches any `recv_object_list`."""
    if group := membership("send_object_list", group):
        data = _pack(list(object_list), device or group._own_device())
        for tensor in (_numbers([data.numel()], data.device), data):
            send(tensor, dst, group, group_dst=group_dst)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: Any = None,
    group_src: int | None = None,
    use_batch: bool = False,
) -> int:
    """Replaces the items of the list, and returns the sender's global rank."""
    if not (group := membership("recv_object_list", group)):
        return -1
    size = _numbers([0], device or group._own_device())
    sender = recv(size, src, group, group_src=group_src)
    data = _room(size, size.device)
    recv(data, sender, group)
    _fill("recv_object_list", object_list, _unpack(data))
    return sender
