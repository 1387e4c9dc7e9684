"""Products of matrices that come in groups of different sizes, as in a mixture of experts."""

from itertools import pairwise

import mytorch
from mytorch import Tensor
from mytorch.nn.functional._overriding import overridable

__all__ = ["grouped_mm"]


@overridable
def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: mytorch.dtype | None = None,
) -> Tensor:
    """One product per group. A 3D operand has a matrix for each, and a 2D one is cut at `offs`.

    The cuts run between the rows of `mat_a` or the columns of `mat_b`, or, if both are 2D, across
    the dimension that they share. Rows or columns past the last cut give zeros.
    """
    ranks = (mat_a.ndim, mat_b.ndim)
    if not set(ranks) <= {2, 3}:
        raise RuntimeError(
            f"grouped_mm: the operands have to be 2D or 3D, but their ranks are {ranks}"
        )
    if bias is not None:
        raise NotImplementedError("grouped_mm: a bias is not supported")
    if out_dtype not in (None, mat_a.dtype):
        raise RuntimeError(f"grouped_mm: output dtype {out_dtype} must match {mat_a.dtype}")
    if (offs is None) != (ranks == (3, 3)):
        raise RuntimeError("grouped_mm: give offs if there is a 2D operand, and only then")
    if offs is None:
        return mat_a.bmm(mat_b)
    if offs.ndim != 1 or offs.dtype != mytorch.int32:
        raise RuntimeError(f"grouped_mm: offs must be 1D int32, not {offs.ndim}D {offs.dtype}")
    ends = offs.tolist()
    if ranks == (2, 2):
        lefts, rights = _cut(mat_a, ends, 1), _cut(mat_b, ends, 0)
        return mytorch.stack([a @ b for a, b in zip(lefts[:-1], rights[:-1], strict=True)])
    if ranks == (3, 2):
        return _by_rows(mat_b.mT, mat_a.mT, ends).mT.contiguous()
    return _by_rows(mat_a, mat_b, ends)


def _cut(matrix: Tensor, ends: list[int], dim: int) -> tuple[Tensor, ...]:
    """The groups, and then the remainder."""
    bounds = [0, *ends, matrix.size(dim)]
    if bounds != sorted(bounds):
        raise RuntimeError(f"grouped_mm: offs must rise from 0 to at most {bounds[-1]}, got {ends}")
    return matrix.split([end - start for start, end in pairwise(bounds)], dim)


def _by_rows(rows: Tensor, matrices: Tensor, ends: list[int]) -> Tensor:
    if len(ends) != len(matrices):
        raise RuntimeError(f"grouped_mm: there are {len(ends)} offs for {len(matrices)} matrices")
    *groups, rest = _cut(rows, ends, 0)
    products = [group @ matrix for group, matrix in zip(groups, matrices.unbind(), strict=True)]
    return mytorch.cat([*products, rest.new_zeros(len(rest), matrices.size(2))])
