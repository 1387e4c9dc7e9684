"""Custom operators, and `ops`."""

import copy
import pickle
from collections.abc import Sequence

import pytest
import torch

import mytorch
from mytorch import Tensor, library, ops
from ops.compare import assert_match


def weighted_run(t):
    def weighted(xs: list[t.Tensor], by: t.Tensor, *, gain: float = 2.0) -> list[t.Tensor]:
        return [t.from_numpy(x.numpy() * by.numpy() * gain) for x in xs]

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(inputs[1], *inputs[0])
        ctx.gain = keyword_only_inputs["gain"]

    def backward(ctx, grads):
        by, *xs = ctx.saved_tensors
        assert ctx.needs_input_grad == ([True, False], True)
        return [g * by * ctx.gain for g in grads], sum(g * x for g, x in zip(grads, xs)) * ctx.gain

    op = t.library.custom_op("tests::weighted", weighted, mutates_args=())
    op.register_autograd(backward, setup_context=setup_context)
    op.register_fake(lambda xs, by, gain=2.0: [t.empty_like(x) for x in xs])
    a, by = (t.tensor(v, requires_grad=True) for v in ([1.0, 2.0], [3.0, 4.0]))
    results = t.ops.tests.weighted([a, t.ones(2)], by=by, gain=3)
    (results[0] * results[1]).sum().backward()
    assert op([a.to("meta")], by.to("meta"))[0].is_meta
    return results, a.grad, by.grad


def test_custom_op_with_lists_and_keywords_differentiates_as_in_pytorch():
    assert_match(weighted_run(mytorch), weighted_run(torch))


def test_inferred_schema_is_pytorchs():
    def schema(t):
        def prototype(
            x: t.Tensor | None,
            out: list[t.Tensor],
            sizes: Sequence[int],
            *,
            mode: str = "a, b",
            dtype: t.dtype | None = t.float32,
            fill: int | float | bool = 1,
        ) -> tuple[t.Tensor, int]: ...

        return t.library.infer_schema(prototype, mutates_args=["out"])

    assert schema(mytorch) == schema(torch)
    library.define("tests::inferred", schema(mytorch))
    library.impl("tests::inferred", "default", lambda *args, **keywords: keywords)
    defaults = {"mode": "a, b", "dtype": mytorch.float32, "fill": 1}
    assert ops.tests.inferred(None, [], (1,)) == defaults
    with pytest.raises(ValueError, match="Parameter x must have a type annotation"):
        library.infer_schema(lambda x: x, mutates_args=())


def test_misuse_of_a_custom_op_is_explained():
    @library.custom_op("tests::twice", mutates_args=())
    def twice(x: Tensor, cheat: bool = False) -> Tensor:
        return x[:] if cheat else x * 2

    x = mytorch.ones(2, requires_grad=True)
    for misuse, text in [
        (lambda: twice(x).sum().backward(), "no autograd formula"),
        (lambda: twice(x.to("meta")), "no fake impl"),
        (lambda: twice(x, True), "alias"),
        (lambda: twice(1), "type 'Tensor' for argument 'x'"),
        (lambda: twice(), "missing value for argument 'x'"),
        (lambda: twice(x, x=x), "repeated"),
        (lambda: library.define("tests::twice", "() -> ()"), "multiple times"),
    ]:
        with pytest.raises(RuntimeError, match=text):
            misuse()


def test_a_write_through_numpy_counts_as_a_new_version():
    @library.custom_op("tests::clear", mutates_args=["x"])
    def clear(x: Tensor) -> None:
        x.numpy()[:] = 0

    x = mytorch.ones(2)
    product = x * mytorch.ones(2, requires_grad=True)
    clear(x)
    assert x.tolist() == [0, 0]
    with pytest.raises(RuntimeError, match="modified"):
        product.sum().backward()


def test_library_overloads_autocast_and_removal():
    lib = library.Library("scratch", "DEF")
    lib.define("scale(Tensor x, Tensor by) -> Tensor")
    lib.define("scale.number(Tensor x, float by=2.0) -> Tensor")
    lib.impl("scale", mytorch.mul)
    library.impl(lib, "scale.number", "CPU")(lambda x, by: x * by + 1)
    library.register_autocast("scratch::scale", "cpu", mytorch.bfloat16, lib=lib)
    x = mytorch.tensor(3.0, requires_grad=True)
    assert ops.scratch.scale(x).item() == 7
    assert mytorch.autograd.grad(ops.scratch.scale(x, x), x)[0].item() == 6
    with mytorch.autocast("cpu"):
        assert ops.scratch.scale(x, x).dtype == mytorch.bfloat16
    with pytest.raises(NotImplementedError, match="'Meta' backend"):
        ops.scratch.scale.number(x.to("meta"))
    with pytest.raises(RuntimeError, match="no overload"):
        ops.scratch.scale(x, "text")
    traced = pickle.loads(pickle.dumps(mytorch.fx.symbolic_trace(lambda v: ops.scratch.scale(v))))
    assert "torch.ops.scratch.scale(v)" in traced.code and traced(x).item() == 7
    lib._destroy()
    assert not hasattr(ops.scratch, "scale")


def test_a_fake_may_come_before_its_operator():
    library.register_fake("tests::late")(lambda x: x.new_empty(7))
    assert not hasattr(ops.tests, "late")
    library.define("tests::late", "(Tensor x) -> Tensor")
    assert ops.tests.late(mytorch.empty(1, device="meta")).shape == (7,)


def test_aten_reaches_the_operators():
    def run(t):
        aten, x = t.ops.aten, t.arange(6.0).view(2, 3)
        return [
            aten.add.Tensor(x, x, alpha=2),
            aten.mul_(x.clone(), 2),
            aten.view.default(x, [3, 2]),
            aten.gelu(x),
            aten.linalg_vector_norm(x),
            aten.slice.Tensor(x, -1, 1, 3),
            aten.index.Tensor(x, [None, t.tensor([2])]),
            aten._softmax(x, 1, False),
            aten._to_copy(x, dtype=t.int32),
        ]

    assert_match(run(mytorch), run(torch))
    assert copy.deepcopy(ops.aten.add.Tensor) is ops.aten.add.Tensor
    assert not hasattr(ops.aten, "nothing")


def test_compiled_extensions_are_refused(tmp_path):
    with pytest.raises(OSError, match="cannot run on mytorch"):
        ops.load_library(tmp_path / "_C.so")
