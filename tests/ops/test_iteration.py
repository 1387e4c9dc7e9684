"""Broadcasting, promotion, layout and overlap, which all pointwise operators share."""

import itertools
import random
import warnings

import pytest
import torch

import mytorch
from ops.compare import assert_match, device_for, dtype_name
from ops.table import ALL

DTYPES = (*ALL, "int16")


def operand(lib, rng, shape, dtype):
    """Small whole numbers, in a view that is permuted, stepped and broadcast at random."""
    shape = [1 if rng.random() < 0.15 else size for size in shape][rng.choice([0, 0, 0, 1]) :]
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.6 else range(len(shape))
    steps = [rng.choice([1, 1, 1, 2]) for _ in shape]
    stored = [shape[d] * steps[d] for d in order]
    values = (lib.arange(lib.Size(stored).numel()) * 7 % 11).to(getattr(lib, dtype)).view(stored)
    restored = values.to(device_for(lib)).permute([list(order).index(d) for d in range(len(shape))])
    return restored[tuple(slice(None, None, step) for step in steps)]


@pytest.mark.parametrize("seed", range(8))
def test_random_layouts_give_the_values_and_strides_of_pytorch(seed):
    def results(lib):
        rng = random.Random(seed)
        for _ in range(40):
            shape = [rng.choice([2, 3, 5, 9, 33]) for _ in range(rng.randint(1, 3))]
            shape.insert(
                rng.randint(0, len(shape)),
                rng.choice([2, 4, 70] if len(shape) == 3 else [3, 130, 1100]),
            )
            dtypes = rng.choices(DTYPES, k=2) if rng.random() < 0.5 else ["float32"] * 2
            a, b = (operand(lib, rng, shape, dtype) for dtype in dtypes)
            yield from (a + b, a == b, a.clone(), b.to(lib.complex128), a.contiguous())
            if a.shape == (a + b).shape and lib.can_cast(b.dtype, a.dtype):
                yield a.mul_(b)

    for ours, theirs in zip(results(mytorch), results(torch), strict=True):
        assert_match(ours, theirs, slack=0)
        spread = [d for d, size in enumerate(theirs.shape) if size > 1]
        assert [ours.stride(d) for d in spread] == [theirs.stride(d) for d in spread]


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_promotion_of_tensors_0d_tensors_and_numbers():
    def operands(lib):
        return [
            lib.ones(shape, dtype=getattr(lib, name)) for name in DTYPES for shape in ((1,), ())
        ] + [True, 2, 2.5, 2j]

    for ours, theirs in zip(
        *(itertools.product(operands(lib), repeat=2) for lib in (mytorch, torch))
    ):
        expected = str(torch.result_type(*theirs)).removeprefix("torch.")
        assert dtype_name(mytorch.mul(*ours)) == expected, theirs


@pytest.mark.parametrize("size", [6, 50_000])
def test_partly_overlapping_writes_use_the_old_values(size):
    expected = mytorch.arange(size)
    shifted, added = expected.clone(), expected.clone()
    shifted[1:] = shifted[:-1]
    added[1:] += added[:-1]
    assert shifted[1:].equal(expected[:-1]) and added[1:].equal(expected[1:] + expected[:-1])


@pytest.mark.parametrize(
    ("write", "phrase"),
    [
        (lambda x: x.add_(0.5), "can't be cast"),
        (lambda x: x.add_(mytorch.ones(2, 3).long()), r"\[3\].*\[2, 3\]"),
        (lambda x: x[:1].expand(3).add_(1), "^add: .* single memory location"),
        (lambda x: x.floor_divide_(mytorch.tensor([1, 2, 0])), "ZeroDivisionError"),
        (lambda x: x.add_(mytorch.ones(3, device="meta").long()), "cpu"),
    ],
)
def test_refused_write_changes_nothing(write, phrase):
    x = mytorch.tensor([4, 5, 6])
    with pytest.raises(RuntimeError, match=phrase):
        write(x)
    assert (x.tolist(), x._version) == ([4, 5, 6], 0)


def test_out_is_resized_with_a_warning_unless_it_is_empty():
    x, empty, wrong = mytorch.ones(2, 2), mytorch.empty(0), mytorch.empty(3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert mytorch.add(x, x, out=empty).tolist() == [[2, 2], [2, 2]]
    with pytest.warns(UserWarning, match=r"shape \[3\]"):
        assert mytorch.sum(x, 0, out=wrong).tolist() == [2, 2]


def test_writing_to_a_conjugate_view_writes_through_it():
    z = mytorch.tensor([1 + 2j])
    z.conj().add_(1j).mul_(2)
    z.conj().imag.add_(1)
    assert z.tolist() == [2 + 1j]


def test_dimensions_are_limited_to_64():
    assert (mytorch.ones([1] * 64) + 1).sum().item() == 2
    for make in (
        lambda: mytorch.ones([1] * 65),
        lambda: mytorch.ones([1] * 64).unsqueeze(0),
        lambda: mytorch.ones(1).view([1] * 1000),
    ):
        with pytest.raises(RuntimeError, match="at most 64"):
            make()
