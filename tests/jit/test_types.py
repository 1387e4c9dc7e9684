"""Annotations hold inside scripted code too, and an evident mistake fails as it is scripted."""

import pytest

import mytorch as torch
from mytorch import Tensor, jit, nn

X = torch.arange(4.0)


def halved(n: int) -> float:
    return n / 2


def gives_a_pair(x) -> Tensor:
    return x, x


def gives_a_short_pair(x, n: int) -> tuple[Tensor, int, int]:
    return x + 1, n


def gives_a_shape(x) -> int:
    return x.shape


def gives_a_quotient(n: int) -> int:
    return n / 2


def may_give_nothing(x) -> Tensor:
    if x.sum() > 0:
        return x


def holds_a_tensor(x):
    count: int = x * 2
    return count


def holds_text(x):
    sizes: list[int] = ["a"]
    return sizes


def passes_a_float(x):
    return halved(n=2.5)


def misspells(x):
    return x.rleu()


@pytest.mark.parametrize(
    ("function", "phrase"),
    [
        (gives_a_pair, r"type Tensor but is actually of type Tuple\[Tensor, Tensor\]"),
        (gives_a_short_pair, r"actually of type Tuple\[Tensor, int\]"),
        (gives_a_shape, r"type int but is actually of type List\[int\]"),
        (gives_a_quotient, "type int but is actually of type float"),
        (may_give_nothing, "does not return along all paths"),
        (holds_a_tensor, "type int but is actually of type Tensor"),
        (holds_text, r"List\[str\]"),
        (passes_a_float, r"Argument 'n' of halved\(\)"),
        (misspells, "no attribute or method 'rleu'"),
    ],
)
def test_evident_mistakes_are_refused(function, phrase):
    with pytest.raises(RuntimeError, match=f"(?s){phrase}.*HERE"):
        jit.script(function)


def test_what_only_looks_wrong_is_accepted():
    @jit.script
    def refined(x, y: Tensor | None, n: int = 1) -> tuple[Tensor, float, int]:
        if y is None:
            return x, n, x.argmax()
        if y is not None:
            return y, 0.5, len(x)

    assert repr(refined(X, None)[1:]) == "(1.0, 3)"


def test_inner_calls_convert_and_check(reloaded):
    def append(sizes: list[int], n: int) -> None:
        sizes.append(n)

    def outer(x):
        sizes = x.size()
        append(sizes, x[2])
        return sizes, halved(x[3])

    for program in (scripted := jit.script(outer), reloaded(scripted)):
        assert repr(program(X.long())) == "([4, 2], 1.5)"
        with pytest.raises(RuntimeError, match="type 'int' for argument 'n'"):
            program(X)


def test_a_tuple_that_became_a_list_still_joins_tuples():
    def wider(sizes: list[int]):
        return (1,) + sizes  # noqa: RUF005

    assert jit.script(wider)((2, 3)) == jit.script(lambda: wider((2, 3)))() == [1, 2, 3]


def test_a_callee_writes_to_the_list_that_it_is_given():
    def extend(values: list[float]):
        values.append(0.5)

    @jit.script
    def squares(n: int):
        extend(values := [n**2])
        return values

    assert squares(2) == [4, 0.5]


@pytest.mark.filterwarnings("error")
def test_pieces_and_the_views_of_a_dict_are_lists(reloaded):
    class Pieces(nn.Module):
        def split(self, x):
            return x, x

        def forward(self, x, table: dict[str, int]):
            parts = x.chunk(2)
            parts.append(x)
            corner = x.view(2, 2)[torch.ones(1, 2).long().unbind(dim=1)]
            return parts, torch.split(x, 2), self.split(x), table.keys()[0], table.items(), corner

    with jit.optimized_execution(False):
        parts, halves, own, *rest = reloaded(jit.script(Pieces()))(X, {"a": 1})
    assert (len(parts), type(parts), type(halves), type(own)) == (3, list, list, tuple)
    assert repr(rest) == "['a', [('a', 1)], tensor([3.])]"
