"""Keeping the copies of a module on several ranks the same."""

from __future__ import annotations

import copy
import itertools
import zlib
from collections.abc import Container, Iterable, Iterator
from typing import Any

import mytorch
from mytorch import Tensor
from mytorch import distributed as dist
from mytorch.nn import Module
from mytorch.nn.utils.rnn import PackedSequence

# A tensor of this many bytes is worth a message of its own, which spares two copies.
_SENT_ALONE = 1 << 18


def _parcels(tensors: Iterable[Tensor], limit: int) -> Iterator[list[Tensor]]:
    """Groups of one dtype and device. They depend on nothing that may differ between ranks."""
    filling: dict[Any, tuple[list[Tensor], int]] = {}
    for tensor in tensors:
        size = tensor.nbytes
        if size >= _SENT_ALONE:
            yield [tensor]
        elif size:
            kind = tensor.dtype, tensor.device
            parcel, used = filling.pop(kind, ([], 0))
            parcel.append(tensor)
            if used + size >= limit:
                yield parcel
            else:
                filling[kind] = parcel, used + size
    yield from (parcel for parcel, _ in filling.values())


def _broadcast_tensors(
    shares: Iterable[tuple[int, Iterable[Tensor]]], group: Any, limit: int = 1 << 24
) -> None:
    """Overwrites each list of tensors with that of the rank, in the group, which it is paired with.

    Autograd does not see the writes, so graphs that saved a buffer stay usable.
    """
    rank, started = dist.get_rank(group), []
    for source, tensors in shares:
        for parcel in _parcels((tensor.data for tensor in tensors), limit):
            first = parcel[0]
            if len(parcel) == 1 and first.is_contiguous():
                flat, parcel = first.view(-1), []
            elif rank == source:
                flat, parcel = mytorch.cat([tensor.reshape(-1) for tensor in parcel]), []
            else:
                flat = first.new_empty(sum(tensor.numel() for tensor in parcel))
            work = dist.broadcast(flat, group=group, async_op=True, group_src=source)
            started.append((work, flat, parcel))
    for work, flat, parcel in started:
        work.wait()
        if parcel:
            for tensor, piece in zip(parcel, flat.split([tensor.numel() for tensor in parcel])):
                tensor.copy_(piece.view_as(tensor))


def _named_states(module: Module, ignored: Container[str], buffers: bool) -> dict[str, Tensor]:
    named = itertools.chain(module.named_parameters(), module.named_buffers() if buffers else ())
    return {name: tensor for name, tensor in named if name not in ignored}


def _sync_module_states(
    module: Module,
    process_group: Any,
    broadcast_bucket_size: int,
    src: int,
    params_and_buffers_to_ignore: Container[str],
    broadcast_buffers: bool = True,
) -> None:
    """Gives every rank the parameters and buffers of rank `src` of the group."""
    states = _named_states(module, params_and_buffers_to_ignore, broadcast_buffers)
    _broadcast_tensors([(src, states.values())], process_group, broadcast_bucket_size)


def _outline(tensor: Tensor) -> str:
    text = f"{tensor.dtype} {list(tensor.shape)}"
    if not tensor.requires_grad:
        return f"{text} without a gradient"
    # Gradients are added as they lie in memory.
    like = mytorch.empty_like(tensor, device="meta")
    return text if like.is_contiguous() else f"{text} with strides {list(like.stride())}"


def _verify_same_tensors(states: dict[str, Tensor], group: Any, device: mytorch.device) -> None:
    """Raises on every rank, unless all have the same shapes and dtypes in the same order."""
    outlines = [_outline(tensor) for tensor in states.values()]
    world = dist.get_world_size(group)
    digest = mytorch.tensor([zlib.crc32(repr(outlines).encode())], device=device)
    digests = digest.new_empty(world)
    dist.all_gather_into_tensor(digests, digest, group)
    if len(set(digests.tolist())) == 1:
        return
    everyone: list[Any] = [None] * world
    dist.all_gather_object(everyone, list(zip(states, outlines)), group)
    for rank, theirs in enumerate(everyone):
        for pair in itertools.zip_longest(everyone[0], theirs, fillvalue=("", "nothing more")):
            if pair[0][1] != pair[1][1]:
                left, right = (": ".join(filter(None, entry)) for entry in pair)
                raise RuntimeError(
                    f"DDP expects same model across all ranks, but where rank 0 has {left}, "
                    f"rank {rank} has {right}"
                )


def _moved_to(value: Any, device: mytorch.device) -> Any:
    """Moves the tensors in tuples, lists and dicts. What holds none to move stays itself."""
    if isinstance(value, (Tensor, PackedSequence)):
        return value.to(device)
    if not isinstance(value, (tuple, list, dict)):
        return value
    keys = list(value) if isinstance(value, dict) else range(len(value))
    items = [_moved_to(value[key], device) for key in keys]
    if all(item is value[key] for key, item in zip(keys, items)):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", type(value))(items)
    moved = copy.copy(value)
    for key, item in zip(keys, items):
        moved[key] = item
    return moved
