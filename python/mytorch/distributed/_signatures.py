"""What a rank believes an operation to be: a key that the ranks compare, and words for errors."""

import functools
import hashlib
from collections.abc import Iterable, Mapping, Sequence

from mytorch import Tensor

Signature = tuple[int, str]


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(value).encode(), digest_size=7).digest(), "little")


@functools.lru_cache(4096)
def _sign(name: str, layouts: tuple, detail: str, role: str | None) -> Signature:
    # Programs mix the shapes [] and [1] freely, so dimensions of size 1 are not compared.
    compared = [([size for size in shape if size != 1], dtype) for shape, dtype in layouts]
    shown = [f"{str(dtype).partition('.')[2]} {list(shape)}" for shape, dtype in layouts]
    shown[3:] = [f"and {len(shown) - 3} more"] * (len(shown) > 3)
    text = f"{name}({', '.join(filter(None, [*shown, detail]))})"
    return _digest((name, compared, detail) if role is None else (role, compared)), text


def sign(
    name: str, tensors: Iterable[Tensor], detail: str = "", role: str | None = None
) -> Signature:
    """With a `role`, that is compared in place of the name and the detail."""
    return _sign(name, tuple([(tensor.shape, tensor.dtype) for tensor in tensors]), detail, role)


def balance(rank: int, sent: Sequence[int], received: Sequence[int]) -> int:
    """Adds up to zero over the ranks, modulo 2^64, if each expects what the others send it."""
    total = sum(_digest((rank, peer, count)) for peer, count in enumerate(sent))
    total -= sum(_digest((peer, rank, count)) for peer, count in enumerate(received))
    return (total + 2**63) % 2**64 - 2**63


def name_ranks(ranks: Sequence[int]) -> str:
    more = f" and {len(ranks) - 16} more" if len(ranks) > 16 else ""
    return f"rank{'s' * (len(ranks) != 1)} {', '.join(map(str, ranks[:16]))}{more}"


def describe_mismatch(number: int, calls: Mapping[int, str]) -> str:
    callers: dict[str, list[int]] = {}
    for rank, call in sorted(calls.items()):
        callers.setdefault(call, []).append(rank)
    listed = "; ".join(f"{name_ranks(ranks)} called {call}" for call, ranks in callers.items())
    return f"Mismatch between ranks in the shapes, dtypes or kind of collective {number}: {listed}"
