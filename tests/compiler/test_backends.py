"""What backends are given, when, and what happens if they fail."""

import copy
import operator
import pickle

import pytest

import mytorch
import mytorch.nn.functional as F
from mytorch import _dynamo, compiler, nn
from mytorch._dynamo import exc
from mytorch.testing import assert_close


def targets(module):
    return [node.target for node in module.graph.nodes if node.op.startswith("call")]


def test_graph_has_public_functions_views_and_writes(recorder):
    def function(x):
        x.add_(1)
        values, _ = (x.t().erf() * 2).sort()
        return values

    x = mytorch.zeros(2, 3)
    assert_close(mytorch.compile(function, backend=recorder)(x), function(mytorch.zeros(2, 3)))
    (graph,) = recorder.graphs
    assert targets(graph)[:4] == ["add_", "t", mytorch.erf, mytorch.mul]
    assert operator.getitem in targets(graph) and x.eq(1).all()


def test_what_the_backend_returns_is_what_runs():
    def backend(module, inputs):
        module(*inputs)  # must not write to the program's tensors
        for node in module.graph.find_nodes(op="call_function", target=mytorch.add):
            node.target = mytorch.mul
        module.recompile()
        return module

    x = mytorch.full((1,), 2.0)
    assert mytorch.compile(lambda x: x.mul_(2) + 5, backend=backend)(x).item() == 20


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.TransformerEncoderLayer(8, 2, 16), (3, 2, 8)),
        (lambda: nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(True)), (2, 2, 5, 5)),
    ],
)
def test_a_training_model_is_one_graph_and_backward_adds_none(recorder, make, shape):
    model, x = make(), mytorch.randn(shape)
    twin = copy.deepcopy(model)
    for run in (mytorch.compile(model, backend=recorder, fullgraph=True), twin):
        mytorch.manual_seed(0)
        for _ in range(2):
            run(x).sin().sum().backward()
    assert recorder.frame_count == 1
    assert_close([p.grad for p in model.parameters()], [p.grad for p in twin.parameters()])
    assert_close(model.state_dict(), twin.state_dict())


def test_changing_numbers_become_inputs(recorder):
    function = mytorch.compile(lambda x, k: x * k + 1, backend=recorder)
    assert [function(mytorch.ones(1), k).item() for k in range(20)] == list(range(1, 21))
    assert recorder.frame_count == 2


def test_changing_shapes_stop_compiling_or_share_a_dynamic_graph(recorder):
    function = mytorch.compile(lambda x: x * 2 + 1, backend=recorder)
    with pytest.warns(UserWarning, match="recompile_limit"):
        assert all(function(mytorch.ones(n)).sum() == 3 * n for n in range(1, 20))
    assert recorder.frame_count == 8
    function = mytorch.compile(lambda x: x * 2 + 1, backend=recorder, dynamic=True)
    assert all(function(mytorch.ones(n)).sum() == 3 * n for n in range(1, 20))
    assert recorder.frame_count == 9


def test_the_default_cache_is_bounded(monkeypatch):
    from mytorch.compiler._cache import default_cache

    monkeypatch.setattr(default_cache, "CAPACITY", 10)
    function = mytorch.compile(lambda x, k: x * k + 1)
    assert all(function(mytorch.ones(n), 2).sum() == 3 * n for n in range(1, 60))
    assert len(default_cache.graphs) == 10 and default_cache.compilations.total() == 32


def test_branches_and_disabled_functions_break_the_graph(recorder):
    @compiler.disable
    def eager(x):
        assert not compiler.is_compiling()
        return x.cos()

    def function(x):
        assert compiler.is_compiling()
        x = eager(x.sin()).exp()
        _dynamo.graph_break()
        return x.neg() if x.sum() else x

    mytorch.compile(function, backend=recorder)(mytorch.ones(2))
    expected = [[mytorch.sin], [mytorch.exp], [mytorch.sum], [mytorch.neg]]
    assert [targets(graph) for graph in recorder.graphs] == expected
    report = _dynamo.explain(function)(mytorch.ones(2))
    assert (report.graph_count, report.graph_break_count, report.op_count) == (4, 3, 4)
    assert "Data-dependent branching" in str(report) and len(report.break_reasons) == 3


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x if x.sum() > 0 else -x, "Data-dependent branching"),
        (lambda x: x if 2 * x.sum().item() > 0 else -x, "Data-dependent branching"),
        (lambda x: x if x.numpy().sum() > 0 else -x, "Data-dependent branching"),
        (lambda x: x if float(x.sum()) * 2 > x.ndim else -x, "Data-dependent branching"),
        (lambda x: x if int(x[0]) == 0 else -x, "Data-dependent branching"),
        (lambda x: x if x.equal(x) else -x, "equal"),
        (lambda x: _dynamo.graph_break(), "graph_break"),
        (lambda x: compiler.disable(abs)(x), "abs was given to compiler.disable"),
    ],
)
def test_fullgraph_names_the_reason_and_the_line(compile, function, reason):
    with pytest.raises(exc.Unsupported, match=reason) as caught:
        compile(function, fullgraph=True)(mytorch.ones(2))
    assert f'{__file__}", line {function.__code__.co_firstlineno}' in str(caught.value)


def test_fullgraph_allows_arithmetic_on_values(compile):
    def function(x):
        mytorch.distributions.Normal(x, x)  # which checks its arguments
        return x * x.sum().item(), x.sum().item() + 1

    scaled, number = compile(function, fullgraph=True)(mytorch.ones(2))
    assert scaled.tolist() == [2, 2] and type(number) is float and number == 3


def test_disallowing_a_composite_and_allowing_it_again(recorder):
    def function(x):
        return F.linear(x + 1, x).sin()

    _dynamo.disallow_in_graph(F.linear)
    try:
        mytorch.compile(function, backend=recorder)(mytorch.ones(2, 2))
    finally:
        _dynamo.allow_in_graph(F.linear)
    assert [targets(graph) for graph in recorder.graphs] == [[mytorch.add], [mytorch.sin]]
    mytorch.compile(function, backend=recorder)(mytorch.ones(2, 2))
    assert recorder.frame_count == 3
    with pytest.raises(RuntimeError, match="already allowed"):
        _dynamo.disallow_in_graph(function)


def broken(module, inputs):
    raise ValueError("no")


def interrupted(*inputs):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("backend", "error", "message"),
    [
        (broken, exc.BackendCompilerFailed, "'broken' raised:\nValueError: no"),
        (lambda *_: None, exc.BackendCompilerFailed, "must return a callable"),
        (lambda *_: lambda x: (), RuntimeError, "must return 1 tensor"),
        (lambda *_: lambda x: (3,), TypeError, "int in place of a tensor"),
        (lambda *_: lambda x: (x[:1],), RuntimeError, r"returned float32 \[1\]"),
        (lambda *_: interrupted, KeyboardInterrupt, None),
    ],
)
def test_a_failing_backend_raises_and_leaves_whole_tensors(backend, error, message):
    kept = []
    with pytest.raises(error, match=message):
        mytorch.compile(lambda x: kept.append(x * 2 + 1), backend=backend)(mytorch.ones(2))
    assert kept[0].tolist() == [3, 3]


def test_a_backend_cannot_give_away_its_inputs_or_its_buffers():
    x = mytorch.ones(100)
    result = mytorch.compile(lambda x: x * 1, backend=lambda *_: lambda x: (x,))(x)
    assert result.zero_().sum() == 0 and x.sum() == 100


def test_suppressed_errors_are_warnings():
    with _dynamo.config.patch(suppress_errors=True), pytest.warns(UserWarning, match="ValueError"):
        assert mytorch.compile(lambda x: x + 1, backend=broken)(mytorch.ones(1)).item() == 2


def test_registered_backends_options_and_wrong_arguments(monkeypatch):
    monkeypatch.setattr(_dynamo.backends.registry, "_backends", {})
    seen = []

    @_dynamo.register_backend
    def mine(module, inputs, **options):
        seen.append(options)
        return module

    mytorch.compile(backend="mine", options={"a": 1})(lambda x: x + 1)(mytorch.ones(1))
    assert compiler.list_backends() == ["mine"] and seen == [{"options": {"a": 1}}]
    monkeypatch.undo()
    for options, message in [
        ({"backend": "mine"}, "Invalid backend"),
        ({"mode": "quick"}, "Unrecognized mode"),
        ({"mode": "default", "options": {}}, "Either mode or options"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            mytorch.compile(abs, **options)


def test_stances_reset_and_turning_it_off(recorder, monkeypatch):
    function, x = mytorch.compile(lambda x: x + 1, backend=recorder), mytorch.ones(1)
    compiler.set_stance("force_eager")(function)(x)
    with compiler.set_stance("fail_on_recompile"), pytest.raises(RuntimeError, match="recompile"):
        function(x)
    assert recorder.frame_count == 0
    for _ in range(2):
        function(x)
        compiler.reset()
    assert recorder.frame_count == 2
    assert mytorch.compile(abs, disable=True) is abs
    monkeypatch.setenv("TORCH_COMPILE_DISABLE", "1")
    assert mytorch.compile(mode="max-autotune")(abs) is abs


def test_optimized_module_stands_for_the_original():
    layer, x = nn.Linear(2, 3), mytorch.ones(2)
    compiled = mytorch.compile(layer)
    assert isinstance(compiled, _dynamo.OptimizedModule) and compiled._orig_mod is layer
    assert list(compiled.state_dict()) == ["_orig_mod.weight", "_orig_mod.bias"]
    compiled.eval().note = "kept"
    assert not layer.training and not compiled.training and layer.note == "kept"
    for twin in copy.deepcopy(compiled), pickle.loads(pickle.dumps(compiled)):
        assert_close(twin(x), layer(x))
        twin.bias = None
        assert_close(twin(x), x @ layer.weight.t())
    assert layer.bias is not None


def test_module_compiles_in_place_with_its_hooks(recorder):
    layer, x = nn.Linear(2, 3), mytorch.ones(2)
    expected = layer(x)
    assert layer.compile(backend=recorder) is None
    assert_close(pickle.loads(pickle.dumps(layer))(x), expected)
    layer.register_forward_hook(lambda module, args, result: result.erf())
    assert_close(layer(x), expected.erf())
    assert recorder.frame_count == 1 and mytorch.erf in targets(recorder.graphs[0])
    assert list(layer.state_dict()) == ["weight", "bias"]


def test_fullgraph_allows_assertions_and_extremes_of_values(compile):
    def function(x):
        assert (x > 0).all(), "not positive"
        total = x.sum().item()
        mytorch._check(total < 100)
        mytorch._assert_async(x[0] < 7)
        return x * max(total, 1)

    compiled = compile(function, fullgraph=True)
    assert compiled(mytorch.ones(2)).tolist() == [2, 2]
    for value, message in (-1, "not positive"), (60, "cond to be True"), (8, "but got zero"):
        with pytest.raises((AssertionError, RuntimeError), match=message):
            compiled(mytorch.full((2,), value))


def test_fullgraph_does_not_look_into_custom_operators_and_allowed_functions(compile):
    def branching(x: mytorch.Tensor) -> mytorch.Tensor:
        _dynamo.graph_break()
        return x * x.numpy().ndim if x.sum() > 0 else -x

    def call(function):
        return compile(lambda x: function(x + 1) * 2, fullgraph=True)(mytorch.ones(1)).item()

    assert call(mytorch.library.custom_op("compiled::branching", mutates_args=())(branching)) == 4
    for mark in compiler.allow_in_graph, compiler.assume_constant_result:
        assert call(mark(branching)) == 4
        _dynamo.disallow_in_graph(branching)
        with pytest.raises(exc.Unsupported):
            call(branching)


def test_fullgraph_holds_in_a_function_that_a_laxer_one_calls(compile):
    inner = compile(lambda x: x if x.sum() > 0 else -x, fullgraph=True)
    with pytest.raises(exc.Unsupported, match="Data-dependent branching"):
        compile(lambda x: inner(x) + 1)(mytorch.ones(2))


def test_dead_code_elimination_keeps_writes():
    def backend(module, inputs):
        assert module.graph.eliminate_dead_code()
        module.recompile()
        return module

    def function(x):
        x.exp()
        norm(x)
        x[0].add_(1)

    norm, x = mytorch.nn.BatchNorm1d(1, momentum=1.0), mytorch.ones(2, 1)
    mytorch.compile(function, backend=backend)(x)
    assert x.tolist() == [[2], [1]] and norm.running_mean.item() == 1


def test_fullgraph_follows_a_converted_value_to_a_branch(compile):
    def computing(x, flag=True):
        scale = float(x.sum())
        assert scale > 0
        return mytorch.add(x * scale, scale, alpha=1 if flag else 2)

    def branching(x):
        half = float(x.sum()) / 2
        is_large = half > 3
        return x if is_large else -x

    assert compile(computing, fullgraph=True)(mytorch.ones(2)).tolist() == [4, 4]
    with pytest.raises(exc.Unsupported, match="Data-dependent branching"):
        compile(branching, fullgraph=True)(mytorch.ones(2))


def test_the_default_backend_refuses_unknown_options():
    assert mytorch.compile(abs, options={"triton.cudagraphs": True, "epilogue-fusion": 1})(-1) == 1
    with pytest.raises(RuntimeError, match="Unexpected optimization option epilog"):
        mytorch.compile(abs, options={"epilog": True})
