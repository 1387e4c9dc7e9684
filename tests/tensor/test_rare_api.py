"""Small corners of the top-level and Tensor API, run on both libraries."""

import importlib
import itertools

import pytest
import torch

import mytorch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=[mytorch, torch], ids=["mytorch", "torch"])
def lib(request):
    return request.param


def test_python_functions_map_over_elements(lib):
    x = lib.tensor([[1, 2], [3, 4]]).T
    assert x.apply_(lambda a: a * 2.6) is x
    assert x.map_(lib.tensor([1, -1]), lambda a, b: a * b).tolist() == [[2, -7], [5, -10]]
    assert x.map2_(x.clone(), lib.tensor(1), lambda a, b, c: a - b + c).tolist() == [[1, 1]] * 2
    with pytest.raises(RuntimeError, match="requires grad"):
        lib.ones(1, requires_grad=True).apply_(abs)
    with pytest.raises(TypeError, match="expected"):
        x.map_(lib.ones(2), max)


def outcome(call, *args, **kwargs):
    try:
        return call(*args, **kwargs)
    except RuntimeError:
        return RuntimeError


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (2, 1, 4, 5), (2, 3, 1, 1), (1, 3, 2)])
def test_dim_order_matches_pytorch(shape):
    def orders(lib, permutation):
        x = lib.empty_permuted(shape, permutation)
        checks = (False, True, [lib.contiguous_format], [lib.contiguous_format, lib.channels_last])
        return [outcome(x.dim_order, ambiguity_check=check) for check in checks]

    for permutation in itertools.permutations(range(len(shape))):
        assert orders(mytorch, permutation) == orders(torch, permutation), permutation


def test_small_attributes(lib):
    x = lib.arange(6.0)
    assert (x.dense_dim(), x.sparse_dim(), x.is_distributed()) == (1, 0, False)
    assert x.storage_type() is lib.FloatStorage
    assert x.const_data_ptr() == x.data_ptr()
    assert x.resize(2, 3).shape == x.resize_as(lib.empty(2, 3)).shape == (2, 3)
    assert x.__div__(2).tolist() == (x / 2).tolist()
    assert lib.as_strided_(x, (2,), (3,), 1).tolist() == x.tolist() == [1, 4]
    with pytest.raises(RuntimeError):
        x.resize(7)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: x.masked_fill(x > 0, 1),
        lambda x, i: x.masked_fill(x > 0, x[0, 0]),
        lambda x, i: x.scatter(0, i[None], x),
        lambda x, i: x.scatter_add(0, i[None], x),
        lambda x, i: x.scatter_reduce(0, i[None], x, "mean"),
        lambda x, i: x.index_add(1, i, x),
        lambda x, i: x.index_copy(1, i, x),
        lambda x, i: x.index_fill(1, i, 1),
        lambda x, i: x.index_put((i,), x[0]),
    ],
)
def test_indexed_writes_to_a_copy_have_the_strides_of_pytorch(call):
    ours, theirs = (call(lib.ones(2, 3).T, lib.arange(2)).stride() for lib in (mytorch, torch))
    assert ours == theirs


def test_tensors_in_place_of_numbers(lib):
    x, one = lib.arange(4), lib.tensor(1.0, requires_grad=True)
    assert lib.linspace(one, 3, 3).tolist() == [1, 2, 3]
    assert lib.logspace(0, one, 2).tolist() == [1, 10]
    for call in (
        lambda: lib.linspace(x, x, 2),
        lambda: x.narrow(0, x, 1),
        lambda: x.masked_fill(x > 0, lib.tensor(1j)),
    ):
        with pytest.raises(RuntimeError):
            call()


def test_symbolic_helpers_take_plain_numbers(lib):
    values = [lib.sym_int(-2.7), lib.sym_float(2), lib.sym_max(1, 0.5), lib.sym_min(1, 2)]
    values += [lib.sym_ite(False, 1, 2), lib.sym_not(0), lib.sym_sum([1, 2]), lib.sym_sqrt(4)]
    assert repr(values) == "[-2, 2.0, 1.0, 1, 2, True, 3, 2.0]"
    assert not isinstance(3, lib.SymInt)
    assert isinstance(3, importlib.import_module(f"{lib.__name__}.types").Number)
    with pytest.raises(RuntimeError, match="Invalid value range"):
        lib.sym_constrain_range_for_size(-1)


def test_control_flow_runs_eagerly():
    x = mytorch.tensor(1)
    assert mytorch.cond(x > 0, mytorch.neg, mytorch.abs, (x,)).item() == -1
    assert mytorch.while_loop(lambda n: n < 9, lambda n: (n * 2,), (x,))[0].item() == 16


def test_default_tensor_type_sets_the_default_dtype(lib):
    try:
        lib.set_default_tensor_type(lib.DoubleTensor)
        assert lib.ones(1).dtype == lib.float64
        with pytest.raises(TypeError):
            lib.set_default_tensor_type(lib.LongTensor)
    finally:
        lib.set_default_tensor_type("torch.FloatTensor")
    assert lib.ones(1).dtype == lib.float32


def test_flush_denormal_reaches_every_thread():
    tiny = mytorch.full((1 << 17,), 1e-40)
    try:
        assert mytorch.set_flush_denormal(True)
        flushed = tiny * 2
    finally:
        mytorch.set_flush_denormal(False)
    assert not flushed.any()
    assert (tiny * 2).all()


def test_from_file_maps_a_file(lib, tmp_path):
    path = str(tmp_path / "numbers")
    lib.from_file(path, shared=True, size=3, dtype=lib.int16).copy_(lib.tensor([4, 5, 6]))
    lib.from_file(path, size=2, dtype=lib.int16).zero_()
    assert lib.from_file(path, size=2, dtype=lib.int16).tolist() == [4, 5]


def test_a_leaf_may_accumulate_its_gradient_in_a_wider_dtype(lib):
    x = lib.ones(2, dtype=lib.bfloat16, requires_grad=True)
    assert x.grad_dtype == lib.bfloat16
    x.grad_dtype = lib.float32
    for factor in (1024, 1):
        (x * factor).sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (lib.float32, [1025, 1025])
    with pytest.raises(RuntimeError, match="dtype"):
        x.grad = x.detach()
    with pytest.raises(RuntimeError, match="already a gradient"):
        x.grad_dtype = lib.float64
    with pytest.raises(RuntimeError, match="leaf"):
        _ = (x * 2).grad_dtype


def test_nonzero_takes_out_beside_as_tuple(lib):
    out = lib.empty(0, dtype=lib.int64)
    assert lib.nonzero(lib.tensor([0, 3]), as_tuple=False, out=out) is out
    assert out.tolist() == [[1]]
