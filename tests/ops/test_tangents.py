"""Forward mode agrees with reverse mode on every row: <w, J t> = <J* w, t>."""

import numpy as np
import pytest

import mytorch
from mytorch.autograd import forward_ad
from mytorch.utils._pytree import tree_map
from ops.compare import build, tensors_in
from ops.table import ROWS
from ops.test_operators import invoke, weighted_gradients

pytestmark = pytest.mark.filterwarnings("ignore")


def dot(left, right):
    return sum((a.conj() * b).real.sum().item() for a, b in zip(left, right) if b is not None)


def call(row, args, kwargs, replace):
    args, kwargs = tree_map(replace, (args, kwargs))
    return tensors_in(invoke(mytorch, row, args, kwargs))


@pytest.mark.parametrize(
    ("row", "dtype"),
    [
        pytest.param(row, dtype, id=f"{row.name}-{dtype}")
        for row in ROWS
        for dtype in ("float64", "complex128")
        if row.gradients and dtype in row.dtypes
    ],
)
def test_tangents_are_the_transpose_of_gradients(row, dtype):
    rng = np.random.default_rng(1)
    for case in row.cases:
        args, kwargs, leaves = build(mytorch, case, dtype, grad=True)
        steps = {id(x): mytorch.tensor(rng.uniform(-1, 1, x.shape)).to(x) for x in leaves}
        steps = {key: s * (1 + 2j) if s.is_complex() else s for key, s in steps.items()}
        try:
            outputs = call(row, args, kwargs, lambda x: x.clone() if id(x) in steps else x)
        except (RuntimeError, TypeError, ValueError):
            continue  # test_operators.py has compared the refusal
        if not leaves or any(y.isnan().any() for y in outputs):
            continue  # there is no derivative
        gradients, weights = weighted_gradients(mytorch, outputs, leaves, False)

        def dual(x):
            return forward_ad.make_dual(x.detach().clone(), steps[id(x)]) if id(x) in steps else x

        with forward_ad.dual_level():
            results = zip(call(row, args, kwargs, dual), outputs)
            tangents = [
                forward_ad.unpack_dual(y).tangent for y, was in results if was.requires_grad
            ]
        narrow = any(t.dtype not in (mytorch.float64, mytorch.complex128) for t in weights + leaves)
        expected = pytest.approx(
            dot(gradients, steps.values()), 2e-2 if narrow else 1e-7, nan_ok=True
        )
        assert dot(weights, tangents) == expected, case
