"""NumPy calls on `tensor.numpy()` join the graph, and give NumPy's answers."""

import collections
import copy
import dataclasses
import hashlib
import json
import types

import numpy as np
import pytest

import mytorch
from mytorch.compiler import _numpy_rules

CAPTURED = [
    lambda a, b: a * 2 + b / 3,
    lambda a, b: 1.5 - np.maximum(a, b) * np.float32(2) + np.arange(3),
    lambda a, b: (a.sum(), a.mean(axis=0), np.max(a, 1, keepdims=True), b.argmin(), (a > 1).all()),
    lambda a, b: (a.std(), np.var(a, axis=1, ddof=1)),
    lambda a, b: (np.where(a > 2, a, 0.5), np.clip(a, 1, 3)),
    lambda a, b: (a.T[1:], a[0, 1], a[None, :, ::2], a.reshape(3, 2), a.flatten()),
    lambda a, b: (np.concatenate([a, a * 1.5], axis=1), np.stack((b, b)), np.meshgrid(b, a)),
    lambda a, b: a.astype(np.float64) @ b,
    lambda a, b: (mytorch.tensor(a + 1) * 2, mytorch.as_tensor(b * 2, dtype=mytorch.float64) + 1),
]
OTHERS = [
    lambda a, b: (hashlib.sha1(a + 1).digest(), np.frombuffer(b, np.uint8), divmod(7, b)),
    lambda a, b: (a // 0, a % 0, a**2, -1 * a if a.dtype.kind == "f" else a),
    lambda a, b: (np.sort(a)[::-1], a[a > 1], a[[0, 0]], np.linalg.norm(a), a.cumsum()),
    lambda a, b: (np.add.reduce(a), a.sum(dtype=np.float64), np.divmod(a, 2), a.tolist()),
    lambda a, b: (len(a), list(b), repr(a), f"{a.sum():.1f}", float(b[1]), copy.deepcopy(a)),
    lambda a, b: (isinstance(a, np.ndarray), isinstance(a.sum(), np.generic), np.asarray(a)),
    lambda a, b: (mytorch.tensor([b[0], b[1]]), mytorch.ones(1).new_tensor(a), mytorch.asarray(b)),
    lambda a, b: (mytorch.ones(3) * b[1], mytorch.ones(6)[a.astype(int)], mytorch.Tensor(b)),
]


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, (tuple, list)):
        for ours, theirs in zip(got, expected, strict=True):
            assert_same(ours, theirs)
    elif isinstance(expected, (np.ndarray, np.generic, mytorch.Tensor)):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(np.asarray(got, float), np.asarray(expected, float), rtol=1e-6)
    else:
        assert got == expected


def on_arrays(function):
    return lambda *tensors: function(*(tensor.numpy() for tensor in tensors))


def operands(dtype):
    return mytorch.arange(6).view(2, 3).to(dtype), mytorch.tensor([2.0, 0.5, 3.0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.int32, mytorch.uint8])
def test_answers_and_types_are_numpys(compile, dtype):
    for function in map(on_arrays, CAPTURED + OTHERS):
        assert_same(compile(function, fullgraph=True)(*operands(dtype)), function(*operands(dtype)))


@pytest.mark.parametrize("function", CAPTURED)
def test_calls_form_one_graph(recorder, function):
    mytorch.compile(on_arrays(function), backend=recorder)(*operands(mytorch.float32))
    assert recorder.frame_count == 1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.int16, mytorch.int64, mytorch.bool])
def test_each_ufunc(dtype):
    x, y = mytorch.tensor([-3, 0, 1, 2.5]).to(dtype), mytorch.tensor([2, 1, -1.5, 0]).to(dtype)
    for ufunc in (key for key in _numpy_rules.RULES if isinstance(key, np.ufunc)):
        function, inputs = on_arrays(ufunc), (x.clone(), y.clone())[: ufunc.nin]
        try:
            expected = function(*inputs)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)):
                mytorch.compile(function)(*inputs)
        else:
            assert_same(mytorch.compile(function)(*inputs), expected)


def test_arrays_share_memory_with_their_tensors(compile):
    def function(x):
        array = x.numpy()
        before, view = array * 2 + 1, array[1:]
        view += 10
        x.mul_(2)
        np.multiply(array, 2, out=array)
        mytorch.from_numpy(array)[0] = 7
        return before, view, array.reshape(1, 3) + 0

    ours, theirs = mytorch.ones(3), mytorch.ones(3)
    got = compile(function)(ours)
    assert_same((got, ours), (function(theirs), theirs))
    assert np.shares_memory(got[1], ours.numpy())


def test_arrays_that_escape_are_real(compile):
    log, holder, cell = [], types.SimpleNamespace(), None

    @compile
    def function(x):
        nonlocal cell
        holder.array = cell = x.numpy() + 1
        log.append(cell)
        return {"a": (cell,)}

    returned = function(mytorch.ones(2))["a"][0]
    assert type(returned) is np.ndarray and returned is log[0] is holder.array is cell


def test_wrap_numpy(compile):
    function = compile(mytorch.compiler.wrap_numpy(lambda a: np.sum(a * a, axis=0)))
    assert_same(function(mytorch.ones(2, 3)), mytorch.full((3,), 2.0))


def test_arrays_that_escape_in_tuples_queues_and_slots_are_real(compile):
    record = dataclasses.make_dataclass("Record", ["array", "other"], slots=True)(None, 1)
    pair, log, queue = collections.namedtuple("Pair", "array rest"), [], collections.deque()

    @compile
    def function(x):
        record.array = array = x.numpy() + 1
        log.append(pair(array, (1, (array,))))
        queue.append(array)

    function(mytorch.ones(2))
    assert type(record.array) is np.ndarray and type(log[0]) is pair
    assert record.array is log[0].array is log[0].rest[1][0] is queue[0]


def test_the_default_backend_gives_real_arrays_where_it_would_fuse_nothing():
    def function(x):
        array = x.numpy()
        return type(array[:]) is np.ndarray, json.dumps((array - array.mean()).max())

    with mytorch._dynamo.config.patch(least_fused_elements=4):
        assert mytorch.compile(function)(mytorch.arange(3.0).double()) == (True, "1.0")
        assert mytorch.compile(function)(mytorch.arange(5.0).double()) == (False, "2.0")
