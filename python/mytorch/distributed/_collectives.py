"""Operations in which all the ranks of a group take part.

Each returns None when it is done, or with `async_op=True` a `Work` at once. Ranks are global ones,
unless the parameter's name begins with `group_`. None is differentiable: see `nn.functional`.
"""

import math
import operator
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import mytorch
from mytorch import Tensor

from ._checks import alike, fit, one, several, whole_of
from ._exchange import Reduction
from ._process_group import ProcessGroup
from ._reduce_op import ReduceOp
from ._registry import membership, peer_in
from ._signatures import balance, sign
from ._work import Work, seconds_of


def _end(work: Work, async_op: bool) -> Any:
    if async_op:
        return work
    work.wait()
    return None


def _counts(tensors: Sequence[Tensor]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def start_all_reduce(name: str, group: ProcessGroup, tensors: list[Tensor], op: Any) -> Work:
    exchange = group._exchange(alike(name, *tensors))
    reduction = Reduction(name, exchange, op, tensors[0].dtype, group.size())
    exchange.all_reduce(reduction.target(*tensors, fill=True), reduction.op)
    return exchange.start(sign(name, tensors, reduction.name), tensors)


def all_reduce(
    tensor: Tensor, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """Leaves the combination of all ranks' tensors in each, with the same bits."""
    tensors = [one("all_reduce", "tensor", tensor)]
    group = membership("all_reduce", group)
    return group and _end(start_all_reduce("all_reduce", group, tensors, op), async_op)


def all_reduce_coalesced(
    tensors: Any, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """`all_reduce` of several tensors in one message. With `async_op` it gives a future."""
    name = "all_reduce_coalesced"
    tensors = several(name, "tensors", [tensors] if isinstance(tensors, Tensor) else tensors)
    group = membership(name, group)
    work = group and _end(start_all_reduce(name, group, tensors, op), async_op)
    return work and work.get_future()


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Leaves the combination in the tensor of `dst`, and the others as they are."""
    one("reduce", "tensor", tensor)
    if not (group := membership("reduce", group)):
        return None
    root, exchange = peer_in(group, "dst", dst, group_dst), group._exchange(tensor.device)
    reduction = Reduction("reduce", exchange, op, tensor.dtype, group.size())
    is_root = root == group.rank()
    buffer = reduction.target(tensor, fill=True) if is_root else reduction.source(tensor)
    exchange.reduce(buffer, reduction.op, root)
    signature = sign("reduce", [tensor], f"{reduction.name}, dst={group._ranks[root]}")
    return _end(exchange.start(signature, [tensor]), async_op)


def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Gives every rank's tensor the values that it has on `src`."""
    one("broadcast", "tensor", tensor)
    if not (group := membership("broadcast", group)):
        return None
    root, exchange = peer_in(group, "src", src, group_src), group._exchange(tensor.device)
    buffer = exchange.source(tensor) if root == group.rank() else exchange.target(tensor)
    exchange.broadcast(buffer, root)
    signature = sign("broadcast", [tensor], f"src={group._ranks[root]}")
    return _end(exchange.start(signature, [tensor]), async_op)


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    """Fills the list with each rank's tensor. Their shapes may differ, as the list's do."""
    one("all_gather", "tensor", tensor)
    if not (group := membership("all_gather", group)):
        return None
    parts = several("all_gather", "tensor_list", tensor_list, group.size())
    exchange = group._exchange(alike("all_gather", tensor, *parts))
    fit("all_gather", [parts[group.rank()]], tensor)
    exchange.all_gather(exchange.target(*parts), exchange.source(tensor), _counts(parts))
    return _end(exchange.start(sign("all_gather", parts), parts), async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    """Fills the output with the ranks' inputs, joined or stacked along the first dimension."""
    name = "all_gather_into_tensor"
    whole, part = one(name, "output_tensor", output_tensor), one(name, "input_tensor", input_tensor)
    if not (group := membership(name, group)):
        return None
    exchange = group._exchange(alike(name, whole, part))
    whole_of(name, whole, part, group.size())
    exchange.all_gather(
        exchange.target(whole), exchange.source(part), [part.numel()] * group.size()
    )
    return _end(exchange.start(sign(name, [part]), [whole]), async_op)


def all_gather_coalesced(
    output_tensor_lists: list[list[Tensor]],
    input_tensor_list: list[Tensor],
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """Fills a list for each rank with that rank's inputs. With `async_op` it gives a future."""
    name = "all_gather_coalesced"
    inputs = several(name, "input_tensor_list", input_tensor_list)
    if not (group := membership(name, group)):
        return None
    lists = [several(name, "output_tensor_lists", x, len(inputs)) for x in output_tensor_lists]
    if len(lists) != group.size():
        raise RuntimeError(f"{name}: there are {len(lists)} lists for {group.size()} ranks")
    outputs = [tensor for tensors in lists for tensor in tensors]
    for index, tensor in enumerate(inputs):
        fit(name, outputs[index :: len(inputs)], tensor)
    exchange = group._exchange(alike(name, *inputs, *outputs))
    counts = [sum(_counts(inputs))] * group.size()
    exchange.all_gather(exchange.target(*outputs), exchange.source(*inputs), counts)
    work = _end(exchange.start(sign(name, inputs), outputs), async_op)
    return work and work.get_future()


def _root_list(name: str, group: ProcessGroup, root: int, given: Any, like: Tensor) -> list[Tensor]:
    role = "destination" if name == "gather" else "source"
    if root != group.rank():
        if given:
            raise ValueError(f"Argument ``{name}_list`` must NOT be specified on non-{role} ranks.")
        return []
    if not given:
        raise ValueError(f"Argument ``{name}_list`` must be specified on {role} rank.")
    parts = several(name, f"{name}_list", given, group.size())
    fit(name, parts, like)
    return parts


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Fills the list, which only `dst` (by default 0) gives, with each rank's tensor."""
    one("gather", "tensor", tensor)
    if not (group := membership("gather", group)):
        return None
    root = peer_in(group, "dst", 0 if dst is None and group_dst is None else dst, group_dst)
    parts = _root_list("gather", group, root, gather_list, tensor)
    exchange = group._exchange(alike("gather", tensor, *parts))
    exchange.gather(exchange.target(*parts) if parts else None, exchange.source(tensor), root)
    signature = sign("gather", [tensor], f"dst={group._ranks[root]}")
    return _end(exchange.start(signature, parts), async_op)


def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Gives each rank its tensor of the list, which only `src` (by default 0) gives."""
    one("scatter", "tensor", tensor)
    if not (group := membership("scatter", group)):
        return None
    root = peer_in(group, "src", 0 if src is None and group_src is None else src, group_src)
    parts = _root_list("scatter", group, root, scatter_list, tensor)
    exchange = group._exchange(alike("scatter", tensor, *parts))
    exchange.scatter(exchange.target(tensor), exchange.source(*parts) if parts else None, root)
    signature = sign("scatter", [tensor], f"src={group._ranks[root]}")
    return _end(exchange.start(signature, [tensor]), async_op)


def _reduce_scatter(
    name: str, group: ProcessGroup, part: Tensor, inputs: list[Tensor], counts: list[int], op: Any
) -> Work:
    exchange = group._exchange(alike(name, part, *inputs))
    reduction = Reduction(name, exchange, op, part.dtype, group.size())
    counts = [count * (2 if part.is_complex() else 1) for count in counts]
    exchange.reduce_scatter(reduction.target(part), reduction.source(*inputs), reduction.op, counts)
    return exchange.start(sign(name, inputs, reduction.name), [part])


def reduce_scatter(
    output: Tensor,
    input_list: list[Tensor],
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """Gives rank i the combination of all ranks' `input_list[i]`."""
    name = "reduce_scatter"
    one(name, "output", output)
    if not (group := membership(name, group)):
        return None
    parts = several(name, "input_list", input_list, group.size())
    fit(name, [parts[group.rank()]], output)
    return _end(_reduce_scatter(name, group, output, parts, _counts(parts), op), async_op)


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    """Combines the inputs, and gives each rank its share along the first dimension."""
    name = "reduce_scatter_tensor"
    part, whole = one(name, "output", output), one(name, "input", input)
    if not (group := membership(name, group)):
        return None
    whole_of(name, whole, part, group.size())
    counts = [part.numel()] * group.size()
    return _end(_reduce_scatter(name, group, part, [whole], counts, op), async_op)


def _all_to_all(
    name: str,
    group: ProcessGroup,
    outputs: list[Tensor],
    inputs: list[Tensor],
    received: list[int],
    sent: list[int],
) -> Work:
    exchange = group._exchange(alike(name, *outputs, *inputs))
    exchange.all_to_all(exchange.target(*outputs), exchange.source(*inputs), received, sent)
    key = sign(name, [], str(inputs[0].dtype))[0]
    text = f"{name}({inputs[0].dtype}, sending {sent} elements and expecting {received})"
    return exchange.start((key, text), outputs, balance(group.rank(), sent, received))


def all_to_all(
    output_tensor_list: list[Tensor],
    input_tensor_list: list[Tensor],
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """Input j of rank i becomes output i of rank j."""
    name = "all_to_all"
    if not (group := membership(name, group)):
        return None
    outputs = several(name, "output_tensor_list", output_tensor_list, group.size())
    inputs = several(name, "input_tensor_list", input_tensor_list, group.size())
    work = _all_to_all(name, group, outputs, inputs, _counts(outputs), _counts(inputs))
    return _end(work, async_op)


def _split_counts(tensor: Tensor, sizes: Any, ranks: int) -> list[int]:
    rows = tensor.shape[0] if tensor.ndim else 1
    if sizes is None or len(sizes) == 0:
        if rows % ranks:
            raise RuntimeError(
                f"all_to_all_single: Tensor's dim 0 ({rows}) does not divide equally across "
                f"group size ({ranks})"
            )
        sizes = [rows // ranks] * ranks
    sizes = [operator.index(size) for size in sizes]
    if len(sizes) != ranks or sum(sizes) != rows or min(sizes) < 0:
        raise RuntimeError(
            f"all_to_all_single: Split sizes {sizes} do not cut {rows} rows among {ranks} ranks"
        )
    return [size * math.prod(tensor.shape[1:]) for size in sizes]


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    """`all_to_all` of the two tensors' rows, cut by the sizes or else evenly."""
    name = "all_to_all_single"
    outputs, inputs = [one(name, "output", output)], [one(name, "input", input)]
    if not (group := membership(name, group)):
        return None
    received = _split_counts(output, output_split_sizes, group.size())
    sent = _split_counts(input, input_split_sizes, group.size())
    return _end(_all_to_all(name, group, outputs, inputs, received, sent), async_op)


def barrier(
    group: Any = None,
    async_op: bool = False,
    device_ids: list[int] | None = None,
    timeout: timedelta | None = None,
) -> Any:
    """Waits for all ranks. With NCCL alone it runs on the first of `device_ids`."""
    if device_ids is not None and not isinstance(device_ids, list):
        raise TypeError(f"Invalid function argument: device_ids should be List[int]: {device_ids}")
    if not (group := membership("barrier", group)):
        return None
    device = group._own_device()
    if device_ids and device.type == "cuda":
        device = mytorch.device("cuda", device_ids[0])
    exchange = group._exchange(device)
    if timeout is not None:
        exchange.timeout = seconds_of(timeout) or exchange.timeout
    return _end(exchange.start(sign("barrier", ()), []), async_op)


def monitored_barrier(group: Any = None, timeout: Any = None, wait_all_ranks: bool = False) -> None:
    """A barrier whose error names the ranks that did not come. It always names all of them."""
    if isinstance(timeout, float | int):
        timeout = timedelta(seconds=timeout)
    if group := membership("monitored_barrier", group):
        if group._own_device().type != "cpu":
            raise ValueError("monitored_barrier is only implemented for the gloo and mpi backends")
        barrier(group, timeout=timeout)
