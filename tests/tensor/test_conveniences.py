"""Small attributes and habits that programs rely on, compared with PyTorch."""

import pickle
import warnings

import numpy as np
import pytest
import torch

import mytorch

ARRAY = np.array([1.0, 4.0])
EXPRESSIONS = """
x.nbytes, x.itemsize, x.half().expand(3, 2).nbytes, x.get_device(), lib.get_device(x)
x.is_sparse, x.is_mps, x.is_nested, x.is_quantized, x.is_pinned(), x.to_dense() is x
[x.to(dtype).is_signed() for dtype in (lib.bool, lib.uint8, lib.int8, lib.cfloat)]
x[0].is_nonzero(), lib.is_nonzero(x[:1] * 0)
x.is_nonzero()
x.pin_memory()
x.is_same_size(x + 1), x.is_same_size(x[None])
x.is_set_to(x.view(2)), x.is_set_to(x.clone()), x[:1].is_set_to(x[1:]), x.is_set_to(x[:1])
x == array, array == x, array / x, x / array, x + array
x < array
array + x
x + [1, 2]
[type(row).__name__ for row in Sub([1, 2])], len(Sub(3, 2))
iter(x[0])
Sub(data=[1]), lib.Tensor(size=(2, 3)).shape, lib.Tensor(x.long())
lib.Tensor(2, data=[1])
lib.FloatTensor(x.long())
lib.tensor(x)
x.new_tensor(x)
lib.empty(0).set_(x.untyped_storage(), 1, (2, 2))[0, 0], x.untyped_storage().nbytes()
lib.empty(0).set_(x.untyped_storage(), 0, (2,), (3,))[0], x.untyped_storage().nbytes()
x.set_(x.untyped_storage(), -1, (1,))
x.set_(3)
lib.zeros(7, 2).fill_diagonal_(1, wrap=True), lib.zeros(4, 2).fill_diagonal_(1)
lib.zeros(2, 2, 2).fill_diagonal_(1), lib.zeros(2, 3).fill_diagonal_(1, True)
lib.zeros(2, 3, 2).fill_diagonal_(1)
lib.typename(x), lib.typename(3), lib.typename(len), lib.typename(array), x[lib.newaxis]
lib._assert(x[0] > 1, "too small")
"""


def outcome(lib, expression):
    subclass = type("Sub", (lib.Tensor,), {})
    names = {"lib": lib, "x": lib.tensor([1.0, 2.0]), "Sub": subclass, "array": ARRAY}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = repr(eval(expression, names))
        except (AssertionError, RuntimeError, TypeError) as error:
            return type(error)
    return result, any(warning.category is UserWarning for warning in caught)


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().splitlines())
def test_same_result_error_or_warning(expression):
    assert outcome(mytorch, expression) == outcome(torch, expression)


def test_unequal_to_an_array_is_elementwise():
    """PyTorch answers a plain True here, although its `==` is elementwise."""
    assert (mytorch.tensor([1.0, 2.0]) != ARRAY).tolist() == [False, True]


def test_named_results_survive_pickling():
    best = pickle.loads(pickle.dumps(mytorch.tensor([1.0, 3.0]).topk(1)))
    assert isinstance(best, mytorch.return_types.topk)
    assert (best.values.item(), best.indices.item()) == (3.0, 1)
