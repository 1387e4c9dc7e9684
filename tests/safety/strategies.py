"""Hypothesis strategies for tensors and index expressions that either library can build."""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

DTYPES = "float32 float64 float16 bfloat16 int64 int32 int8 uint8 bool complex64".split()


class Layout(NamedTuple):
    """A tensor of small whole numbers, on which arithmetic is exact in any order."""

    shape: tuple
    dtype: str
    order: tuple  # of the dimensions in memory
    steps: tuple  # 0 expands a dimension, and 2 leaves gaps
    seed: int

    def build(self, lib):
        strides, reach = [0] * len(self.shape), 1
        for dim in self.order:
            strides[dim] = reach * self.steps[dim]
            reach = max(reach, strides[dim] * self.shape[dim])
        values = np.random.default_rng(self.seed).integers(
            -3 * (self.dtype != "uint8"), 4, reach + 2
        )
        whole = lib.tensor(values * (1 + 1j) if "complex" in self.dtype else values)
        return whole.to(getattr(lib, self.dtype)).as_strided(self.shape, strides, self.seed % 3)


def shapes(min_dims=0, min_side=0):
    """Mostly small, but now and then with a side that fills several vectors."""
    side = st.sampled_from([min_side, 1, 2, 2, 3, 3, 4, 5, 17, 67])
    return (
        st.lists(side, min_size=min_dims, max_size=5)
        .map(tuple)
        .filter(lambda s: math.prod(s) < 6000)
    )


@st.composite
def layouts(draw, shape=None, dtypes=DTYPES, steps=(1, 1, 1, 2, 0)):
    shape = draw(shapes()) if shape is None else shape
    return Layout(
        shape,
        draw(st.sampled_from(dtypes)),
        tuple(draw(st.permutations(range(len(shape))[::-1]))),
        tuple(draw(st.sampled_from(steps)) for _ in shape),
        draw(st.integers(0, 99)),
    )


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(draw(st.sampled_from([side, side, 1])) for side in kept)


@st.composite
def index_items(draw, sides, advanced):
    """An item of an index, and how many of `sides` it takes."""
    side, bound = sides[0], st.none() | st.integers(-sides[0] - 2, sides[0] + 2)
    kind = draw(
        st.sampled_from(["slice", "int", "new", *["array", "list", "mask", "flag"] * advanced])
    )
    if kind in ("new", "flag"):
        return (None if kind == "new" else draw(st.booleans())), 0
    if kind == "mask":
        count = draw(st.integers(1, min(2, len(sides))))
        return draw(arrays.arrays(bool, sides[:count])), count
    if kind == "slice" or not side:
        return slice(draw(bound), draw(bound), draw(st.none() | st.integers(1, 3))), 1
    position = st.integers(-side, side - 1)
    if kind == "int":
        return draw(position), 1
    shape = draw(st.sampled_from([(2,), (2,), (1,), (3, 1), (), (0,)]))
    chosen = draw(
        arrays.arrays(draw(st.sampled_from(["int64", "int32"])), shape, elements=position)
    )
    return (chosen.tolist() if kind == "list" and shape in ((1,), (2,)) else chosen), 1


@st.composite
def indices(draw, shape, advanced=True):
    items, sides, skipped = [], shape, False
    while sides and len(items) < 6 and draw(st.integers(0, 5)):
        if not skipped and not draw(st.integers(0, 5)):
            items.append(...)
            sides, skipped = sides[draw(st.integers(0, len(sides))) :], True
        else:
            item, taken = draw(index_items(sides, advanced))
            items.append(item)
            sides = sides[taken:]
    return (*items, *[slice(None)] * (len(sides) * skipped))


def build_index(lib, index):
    return tuple(lib.tensor(item) if isinstance(item, np.ndarray) else item for item in index)
