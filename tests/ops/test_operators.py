"""Checks every row of the operator table against PyTorch. `-k add` picks rows by name.

With MYTORCH_TEST_DEVICE=cuda our side runs on the GPU, or on the stand-in for one.
"""

import contextlib
import itertools
import operator

import numpy as np
import pytest
import torch

import mytorch
import ops.rows  # noqa: F401
from mytorch._registry import OPERATORS
from ops.compare import DEVICE, assert_match, build, device_for, dtype_name, tensors_in
from ops.table import ROWS

pytestmark = pytest.mark.filterwarnings("ignore")

# Rows with a result that is on the CPU wherever the arguments are.
TO_THE_HOST = {"cpu"}
# Fake tensors skip the kernel, so they cannot tell of one that calls autocast operators, or whose
# result dtypes differ by device.
UNKNOWN_TO_FAKES = {"F.affine_grid", "affine_grid_generator", "native_batch_norm", "trace"}


def find(lib, row):
    if row.call:
        return lambda *args, **kwargs: row.call(lib, *args, **kwargs)
    with contextlib.suppress(AttributeError):
        found = operator.attrgetter(row.name.replace("F.", "nn.functional."))(lib)
        if callable(found):
            return found
    attribute = getattr(lib.Tensor, row.name.removeprefix("Tensor."))
    return attribute if callable(attribute) else attribute.__get__


def invoke(lib, row, args, kwargs, call=None):
    call = call or find(lib, row)
    lib.manual_seed(0)
    if device_for(lib) == "cpu":
        return call(*args, **kwargs)
    # Any other operator has to learn the device from its arguments.
    makes_tensors = row.call or not tensors_in([args, list(kwargs.values())])
    with lib.device(DEVICE) if makes_tensors else contextlib.nullcontext():
        result = call(*args, **kwargs)
    lib.cuda.synchronize()  # which raises what a kernel has found
    return result


def run(lib, row, case, dtype, **options):
    args, kwargs, _ = build(lib, case, dtype, **options)
    return invoke(lib, row, args, kwargs), tensors_in([args, list(kwargs.values())])


def values_can_agree():
    """Not if PyTorch's last call drew random numbers, and ours come from another device."""
    if DEVICE == "cpu":
        return True
    return torch.get_rng_state().equal(torch.Generator().manual_seed(0).get_state())


@contextlib.contextmanager
def naming(*details):
    try:
        yield
    except Exception as error:
        raise AssertionError(f"in {details}: {type(error).__name__}: {error}") from error


def assert_refused_alike(row, case, dtype, expected):
    with pytest.raises(Exception) as caught:
        run(mytorch, row, case, dtype)
    if DEVICE == "cuda" and caught.type is IndexError and "earlier kernel" in str(caught.value):
        return  # any operator's index that a kernel finds out of range; PyTorch's CUDA aborts
    assert isinstance(caught.value, type(expected)), f"{caught.value!r}, but PyTorch: {expected!r}"


def check_values(row, dtype):
    for case in row.cases:
        try:
            run(torch, row, case, dtype)
        except Exception as error:
            assert dtype != row.dtypes[0], f"PyTorch refuses {case}: {error}"
            if not isinstance(error, NotImplementedError):  # lacking a dtype is no rule to follow
                with naming(case):
                    assert_refused_alike(row, case, dtype, error)
            continue
        exact = None
        if dtype in ("bfloat16", "float16"):
            with contextlib.suppress(RuntimeError):
                exact = run(torch, row, case, dtype, widened=True)
        for strided in (False, True):
            try:
                expected = run(torch, row, case, dtype, strided=strided)
            except RuntimeError:  # a view that these strides do not allow
                with pytest.raises(RuntimeError):
                    run(mytorch, row, case, dtype, strided=strided)
                continue
            with naming(case, f"strided={strided}"):
                ours = run(mytorch, row, case, dtype, strided=strided)
                assert_match(ours, expected, row.slack, values_can_agree(), exact)
                if row.name not in TO_THE_HOST:
                    assert all(tensor.device.type == DEVICE for tensor in tensors_in(ours))


def weighted_gradients(lib, outputs, leaves, create_graph):
    """The gradients of a random combination of the outputs, and the weights used."""
    rng = np.random.default_rng(0)
    outputs = [output for output in outputs if output is not None and output.requires_grad]
    weights = []
    for output in outputs:
        real, imag = rng.uniform(-1, 1, (2, *output.shape))
        weight = lib.tensor(np.array(real + 1j * imag if output.is_complex() else real))
        weights.append(weight.to(output.dtype).to(output.device).requires_grad_(create_graph))
    found = [None] * len(leaves)
    if outputs:
        found = lib.autograd.grad(outputs, leaves, weights, True, create_graph, allow_unused=True)
    return [lib.zeros_like(x) if g is None else g for g, x in zip(found, leaves)], weights


def gradients(lib, row, case, dtype, order, call=None, **options):
    args, kwargs, leaves = build(lib, case, dtype, grad=True, **options)
    if not leaves:
        return []
    # An in-place operator may not write to a leaf.
    if (call or row.name.endswith("_")) and tensors_in(args[:1]) and hasattr(args[0], "clone"):
        args = (args[0].clone(), *args[1:])
    outputs = tensors_in(invoke(lib, row, args, kwargs, call))
    first, weights = weighted_gradients(lib, outputs, leaves, order == 2)
    second = weighted_gradients(lib, first, leaves + weights, False)[0] if order == 2 else []
    if dtype in ("float32", "bfloat16") and not options.get("widened"):
        # A float64 argument beside narrower ones gets a gradient only as precise as they are.
        assert [g.dtype for g in first] == [leaf.dtype for leaf in leaves]
        first = [g.to(getattr(lib, dtype)) if g.is_floating_point() else g for g in first]
    return [[output.requires_grad for output in outputs], first, second]


def check_gradients(row, dtype):
    """Without create_graph a fused kernel may run, so the first order is checked on its own too."""
    orders = range(1, (row.gradients if dtype in ("float64", "complex128") else 1) + 1)
    for case in row.cases:
        for order, strided in [(order, False) for order in orders] + [(1, True)]:
            try:
                run(torch, row, case, dtype, strided=strided)
            except (RuntimeError, TypeError, ValueError):
                continue  # check_values has compared the refusal
            with naming(case, f"order={order}", f"strided={strided}"):
                expected = gradients(torch, row, case, dtype, order, strided=strided)
                exact = None
                if dtype == "bfloat16":
                    exact = gradients(torch, row, case, dtype, order, widened=True)
                ours = gradients(mytorch, row, case, dtype, order, strided=strided)
                assert_match(ours, expected, 4 * row.slack, values_can_agree(), exact)


def check_in_place(row, case, dtype):
    def call(first, *args, **kwargs):
        result = getattr(first, f"{row.name}_")(*args, **kwargs)
        assert result is first
        return result

    args, kwargs, _ = build(torch, case, dtype, strided=True)
    torch.manual_seed(0)
    try:
        expected = call(*args, **kwargs)
    except (RuntimeError, TypeError, AttributeError):
        return  # the result does not fit in the first argument, or that is no tensor
    ours, kwargs, _ = build(mytorch, case, dtype, strided=True)
    assert_match(invoke(mytorch, row, ours, kwargs, call), expected, row.slack, values_can_agree())
    if row.gradients and dtype_name(expected) == "float32":
        functional = gradients(mytorch, row, case, dtype, 1)
        assert_match(gradients(mytorch, row, case, dtype, 1, call)[1:], functional[1:])


def check_forms(row, dtype):
    declared = OPERATORS[row.name]
    for name in (row.name, *declared["aliases"]):
        assert hasattr(torch, name) or hasattr(torch.Tensor, name), f"PyTorch has no {name}"
    for case in row.cases:
        expected = run(torch, row, case, dtype)[0]
        values = values_can_agree()
        with naming(case, "in place"):
            if "inplace" in declared["forms"] and hasattr(torch.Tensor, f"{row.name}_"):
                check_in_place(row, case, dtype)
        if "out" in declared["forms"]:
            args, kwargs, _ = build(mytorch, case, dtype)
            dtypes = [getattr(mytorch, dtype_name(t)) for t in tensors_in(expected)]
            outs = [mytorch.empty(0, dtype=each, device=DEVICE) for each in dtypes]
            out = tuple(outs) if isinstance(expected, tuple) else outs[0]
            mytorch.manual_seed(0)
            with naming(case, "out="):
                result = getattr(mytorch, row.name)(*args, **kwargs, out=out)
                assert all(a is b for a, b in zip(tensors_in(result), outs, strict=True))
                assert_match(outs, tensors_in(expected), row.slack, values)


def check_meta(row, dtype):
    for case in row.cases:
        with naming(case):
            result, inputs = run(mytorch, row, case, dtype, device="meta")
            assert_match(result, run(torch, row, case, dtype)[0], values=False)
            assert not inputs or all(tensor.is_meta for tensor in tensors_in(result))


def retyped_arguments(lib, case, dtypes, place):
    """The floating arguments take `dtypes` in turn, and every tensor passes through `place`."""
    turns = itertools.cycle(dtypes)

    def retyped(item):
        if type(item) in (list, tuple):
            return type(item)(map(retyped, item))
        if not isinstance(item, lib.Tensor):
            return item
        return place(item.to(getattr(lib, next(turns))) if item.dtype is lib.float32 else item)

    args, kwargs, _ = build(lib, case, "float32", device="cpu")
    return retyped(args), {name: retyped(value) for name, value in kwargs.items()}


def under_autocast(lib, row, case, dtypes):
    """The dtypes of the results."""
    args, kwargs = retyped_arguments(lib, case, dtypes, lambda x: x.to(device_for(lib)))
    with lib.autocast(device_for(lib)):
        return [dtype_name(tensor) for tensor in tensors_in(invoke(lib, row, args, kwargs))]


def check_autocast(row, dtype):
    for case in row.cases:
        for dtypes in ([dtype], ["bfloat16"], [dtype, "bfloat16"], ["bfloat16", dtype]):
            try:
                expected = under_autocast(torch, row, case, dtypes)
            except (RuntimeError, TypeError, ValueError):
                continue  # it has no policy, and does not take these dtypes
            with naming(case, dtypes):
                assert under_autocast(mytorch, row, case, dtypes) == expected


def on_fake_gpu(row, case, dtypes, autocast):
    """PyTorch's result dtypes, or None. Its tensors without data need no GPU to be autocast."""
    from torch._subclasses.fake_tensor import FakeTensorMode

    mode = FakeTensorMode()

    def place(tensor):
        with mode:
            return torch.empty(tensor.shape, dtype=tensor.dtype, device="cuda")

    args, kwargs = retyped_arguments(torch, case, dtypes, place)
    torch.set_autocast_enabled("cuda", autocast)
    try:
        with mode:
            return [dtype_name(tensor) for tensor in tensors_in(find(torch, row)(*args, **kwargs))]
    except Exception:  # it needs values, or a build with CUDA
        return None
    finally:
        torch.set_autocast_enabled("cuda", False)


def check_cuda_autocast(row, dtype):
    for case in row.cases:
        for dtypes in ([dtype], ["float16"], [dtype, "float16"]):
            expected = on_fake_gpu(row, case, dtypes, autocast=True)
            if expected is None:
                continue
            with naming(case, dtypes):
                try:
                    assert under_autocast(mytorch, row, case, dtypes) == expected
                except (RuntimeError, TypeError):
                    # Fake tensors take dtypes that real ones refuse: only a cast has to work.
                    if dtypes == [dtype] or on_fake_gpu(row, case, dtypes, False) != expected:
                        raise


def check_errors(row, dtype):
    for case in row.errors:
        with naming(case):
            with pytest.raises(Exception) as expected:
                run(torch, row, case, dtype)
            assert_refused_alike(row, case, dtype, expected.value)


def checks_of(row):
    first = row.dtypes[0]
    yield from ((check_values, dtype) for dtype in row.dtypes)
    for dtype in ("float64", "complex128", "float32", "bfloat16"):
        if row.gradients and dtype in row.dtypes:
            yield check_gradients, dtype
    if row.call is None and row.name in OPERATORS:
        yield check_forms, first
    if row.meta and DEVICE == "cpu":
        yield check_meta, first
    if "float32" in row.dtypes and DEVICE == "cpu":
        yield check_autocast, "float32"
    elif "float32" in row.dtypes and row.name not in UNKNOWN_TO_FAKES:
        yield check_cuda_autocast, "float32"
    if row.errors:
        yield check_errors, first


def parameters():
    for row in ROWS:
        for check, dtype in checks_of(row):
            is_main = dtype == row.dtypes[0] and check is not check_cuda_autocast
            marks = [pytest.mark.main_dtype] * is_main
            name = f"{row.name}-{check.__name__[6:]}-{dtype}"
            yield pytest.param(row, check, dtype, id=name, marks=marks)


@pytest.mark.parametrize(("row", "check", "dtype"), list(parameters()))
def test_operator_matches_pytorch(row, check, dtype):
    check(row, dtype)


def test_every_operator_has_a_row():
    covered = {name.rpartition(".")[2] for row in ROWS for name in (row.name, *row.covers)}
    assert sorted(set(OPERATORS) - covered) == []
