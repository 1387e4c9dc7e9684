"""Reading and writing with [], against PyTorch. NumPy answers for negative steps."""

import ctypes
import math

import numpy as np
import pytest
import torch

import mytorch

pytestmark = pytest.mark.filterwarnings("ignore:Using a non-tuple", "ignore:indexing with dtype")


class Wrapped:
    """An array that becomes a tensor of the library under test."""

    def __init__(self, array):
        self.array = np.array(array)

    def __repr__(self):
        return f"tensor({self.array.tolist()})"


def draw_item(rng, sizes, common):
    """An index item, and how many of `sizes` it takes."""
    size = sizes[0]
    form = [Wrapped, np.array, np.ndarray.tolist][rng.integers(3)]
    match rng.integers(10):
        case 0:
            return [None, None, True, False, Wrapped(True)][rng.integers(5)], 0
        case 1 | 2:
            return [int, np.int32, Wrapped][rng.integers(3)](rng.integers(-size, size)), 1
        case 3 | 4:
            start, stop = (int(x) if abs(x) < 6 else None for x in rng.integers(-9, 9, 2))
            return slice(start, stop, int(rng.integers(1, 4))), 1
        case 5:
            return slice(None), 1
        case 6:
            count = rng.integers(1, len(sizes) + 1)
            return Wrapped(rng.random(sizes[:count]) < 0.6), count
    shape = [length if rng.random() < 0.7 else 1 for length in common[rng.integers(len(common)) :]]
    return form(rng.integers(-size, size, shape, dtype=["int64", "int32"][rng.integers(2)])), 1


def draw_index(rng, shape):
    items, sizes, common = [], list(shape), rng.integers(1, 4, rng.integers(1, 3))
    while sizes and rng.random() < 0.85:
        if all(item is not ... for item in items) and rng.random() < 0.1:
            item, taken = ..., rng.integers(len(sizes) + 1)
        else:
            item, taken = draw_item(rng, sizes, common)
        items.append(item)
        del sizes[:taken]
    return items[0] if len(items) == 1 and rng.random() < 0.5 else tuple(items)


def index_for(lib, index):
    if isinstance(index, tuple):
        return tuple(index_for(lib, item) for item in index)
    return lib.tensor(index.array) if isinstance(index, Wrapped) else index


def numbered(lib, shape, first=1.0):
    return (lib.arange(math.prod(shape), dtype=lib.float64) + first).reshape(shape)


def read(lib, shape, order, index):
    leaf = numbered(lib, shape).requires_grad_()
    part = leaf.permute(order)[index_for(lib, index)]
    part.backward(numbered(lib, part.shape))
    return part.shape, part.tolist(), part._base is leaf, leaf.grad.tolist()


def write(lib, shape, order, index, value_shape):
    """Values are equal where an index repeats, since PyTorch leaves open which one stays."""
    leaf = numbered(lib, shape).requires_grad_()
    whole = leaf * 1
    target, index = whole.permute(order), index_for(lib, index)
    if value_shape is None:
        value, target[index] = leaf, -1.5
    else:
        value = -target.detach()[index] if value_shape == "full" else numbered(lib, value_shape, -9)
        target[index] = value.requires_grad_()
    whole.backward(numbered(lib, shape))
    return whole.tolist(), leaf.grad.tolist(), None if value.numel() == 0 else value.grad.tolist()


def draw_problems(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        shape = rng.integers(1, 5, rng.integers(1, 5)).tolist()
        order = rng.permutation(len(shape)).tolist()
        yield shape, order, draw_index(rng, [shape[d] for d in order])


@pytest.mark.parametrize("seed", range(6))
def test_random_indices_read_and_write_as_in_pytorch(seed):
    accepted = 0
    for problem in draw_problems(seed):
        try:
            expected = read(torch, *problem)
        except IndexError:
            with pytest.raises(IndexError):
                read(mytorch, *problem)
            continue
        accepted += 1
        assert read(mytorch, *problem) == expected, problem
        for value_shape in (None, "full", ()) if expected[0].numel() else (None,):
            assert write(mytorch, *problem, value_shape) == write(torch, *problem, value_shape), (
                problem,
                value_shape,
            )
    assert accepted > 100


@pytest.mark.parametrize(
    "index",
    [
        np.s_[::-1],
        np.s_[1, 3:0:-2],
        np.s_[..., -2::-3],
        np.s_[0:2:-1],
        np.s_[::-1, None, [3, 0], ::-2],
        np.s_[:: -(2**70)],
    ],
)
def test_negative_steps_follow_numpy(index):
    array = np.arange(60.0).reshape(3, 4, 5)
    leaf = mytorch.tensor(array, requires_grad=True)
    assert leaf[index].tolist() == array[index].tolist()
    values, gradient = -array[index] - 1, np.zeros_like(array)
    leaf[index].backward(mytorch.tensor(values))
    gradient[index] = values
    assert leaf.grad.tolist() == gradient.tolist()
    target = leaf.detach()
    target[index], array[index] = mytorch.tensor(values), values
    assert target.tolist() == array.tolist()


def shift_right(lib, x):
    x[1:] = x[:-1].clone()


def through_rows(lib, x):
    x[0].mul_(x[1].clone())
    x.t()[1:].exp_()


def through_stale_view(lib, x):
    column = x[:, 1]
    x.mul_(3)
    column += column.sum()


def through_diagonal(lib, x):
    x.diagonal().fill_(2)
    x.unfold(1, 2, 2)[0] *= 5


def through_indices(lib, x):
    x[lib.tensor([0, 0, 2]), 1:] += 1
    x[x > 0.5] *= 2
    x.view(-1).index_add_(0, lib.tensor([1, 1]), x[2, :2].clone())
    x.T.scatter_(0, lib.tensor([[3, 1, 0]]), x[:1, :3] * 2)


@pytest.mark.parametrize(
    "program", [shift_right, through_rows, through_stale_view, through_diagonal, through_indices]
)
def test_writes_through_views_are_differentiated(program):
    def run(lib):
        leaf = (numbered(lib, (3, 4)) / 12).requires_grad_()
        x = leaf * leaf
        program(lib, x)
        (first,) = lib.autograd.grad((x * x).sum(), leaf, create_graph=True)
        return [t.tolist() for t in (x, first, *lib.autograd.grad(first.sum(), leaf))]

    np.testing.assert_allclose(run(mytorch), run(torch), rtol=1e-12)


def test_source_and_index_may_share_memory_with_the_target():
    x = mytorch.tensor([1, 2, 3, 0])
    x[x] = x
    assert x.tolist() == [0, 1, 2, 3]
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2]
    flags = mytorch.tensor([[True, True], [False, True]])
    flags[flags.t()] = False
    assert flags.tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.bfloat16])
@pytest.mark.parametrize(
    "write",
    [
        lambda x, i: x.__setitem__(i, 1),
        lambda x, i: x.__setitem__((i * 0, i), 1),
        lambda x, i: x.index_put_((i,), x.new_ones(()), accumulate=True),
        lambda x, i: x.index_add_(0, i, x.new_ones(len(i), 4)),
        lambda x, i: x.index_fill_(1, i, 1),
        lambda x, i: x.scatter_(1, i[None], 1),
    ],
)
def test_one_bad_index_changes_nothing(write, dtype):
    x, index = mytorch.zeros(4, 4, dtype=dtype), mytorch.zeros(50_000, dtype=mytorch.int64)
    index[-7] = 41
    with pytest.raises((IndexError, RuntimeError), match=r"index 41 .* size 4"):
        write(x, index)
    assert x.tolist() == [[0] * 4] * 4


@pytest.mark.parametrize("dim", [0, 1])
def test_large_accumulation_keeps_the_order_of_the_indices(dim):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((500, 500), dtype=np.float32)
    index, expected = rng.integers(0, 7, 500), np.zeros((500, 500), dtype=np.float32)
    np.add.at(expected, (slice(None),) * dim + (index,), values)
    total = mytorch.zeros(500, 500).index_add_(dim, mytorch.tensor(index), mytorch.tensor(values))
    np.testing.assert_array_equal(total.numpy(), expected)


def test_16_bit_floats_accumulate_in_float32():
    ones = mytorch.ones(1024, dtype=mytorch.bfloat16)
    assert ones.new_zeros(1).scatter_add(0, ones.long() * 0, ones).item() == 1024


@pytest.mark.parametrize(
    ("index", "error", "words"),
    [
        (np.s_[0, None, 3], IndexError, "index 3 is out of bounds for dimension 1 with size 3"),
        (np.s_[:, [-4]], IndexError, "index -4 is out of bounds for dimension 1 with size 3"),
        (np.s_[0, 0, 0], IndexError, "too many indices"),
        ((None,) * 200, IndexError, "too many indices"),
        ((None,) * 70, RuntimeError, "at most 64 dimensions"),
        (np.s_[::0], ValueError, "zero"),
        (1.5, IndexError, "got float"),
        (2**70, IndexError, "cannot fit"),
        ([True] * 3, IndexError, "shape of the mask"),
        (([0, 1], [0, 1, 2]), IndexError, r"shapes \[2\], \[3\]"),
        (mytorch.ones(1), IndexError, "float32"),
    ],
)
def test_bad_indices_are_explained(index, error, words):
    x = mytorch.zeros(2, 3)
    with pytest.raises(error, match=words):
        x[index]
    with pytest.raises(error, match=words):
        x[index] = 1


def test_bad_values_are_refused():
    x = mytorch.zeros(2, 3, dtype=mytorch.uint8)
    with pytest.raises(TypeError, match="can't assign a list"):
        x[0] = [1, 2, 3]
    with pytest.raises(RuntimeError, match="overflow"):
        x[[0]] = 300
    with pytest.raises(RuntimeError, match="must match"):
        x[0] = x.new_ones(2)
    with pytest.raises(TypeError, match="deleting"):
        del x[0]


def test_iteration_and_sequence_protocol():
    x = mytorch.arange(4).view(2, 2)
    assert [row.tolist() for row in x] == [[0, 1], [2, 3]]
    with pytest.raises(TypeError, match="0-d"):
        iter(x[0, 0])
    assert not ctypes.pythonapi.PySequence_Check(ctypes.py_object(x))


def test_subclass_among_the_indices_takes_over():
    class Spy(mytorch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            calls.append(func.__name__)

    calls, x, spy = [], mytorch.zeros(2, 2), mytorch.tensor([0]).as_subclass(Spy)
    spy[0], x[:, spy]
    x[0] = spy
    assert calls == ["__getitem__", "__getitem__", "__setitem__"]
