"""Editing, printing, copying and rewriting graphs."""

import copy
import operator
import pickle
from pathlib import Path

import pytest
import torch

import mytorch
from mytorch import fx, nn
from mytorch.fx.passes.shape_prop import ShapeProp

X = mytorch.tensor([[-1.0, 2.0]])


def chain():
    traced = fx.symbolic_trace(lambda x: x.neg().exp())
    return traced, traced.graph, *traced.graph.nodes


def stored_module():
    """What fixtures/graph-module-1.pkl holds."""

    def program(x: mytorch.Tensor, scale=2):
        return mytorch.cat([x[:, 1:] * scale, nn.functional.relu(x) + X], dim=1).double()

    return fx.symbolic_trace(program)


def test_text_and_code_are_pytorchs():
    def texts(t):
        traced = t.fx.symbolic_trace(lambda x, y=1: t.cat([x + y, x.T[0]], dim=0).sum(0))
        return str(traced.graph), traced.code.strip()

    assert texts(mytorch) == texts(torch)


def test_insert_redirect_and_erase_while_looping():
    traced, graph, x, neg, exp, _ = chain()
    for node in graph.nodes:
        if node is neg:
            with graph.inserting_after(node):
                double = graph.call_function(operator.mul, (x, 2))
            assert node.replace_all_uses_with(double) == [exp]
            graph.erase_node(node)
    graph.lint()
    traced.recompile()
    assert list(x.users) == [double] and len(graph.nodes) == 4
    assert traced(X).equal((X * 2).exp())


def test_invalid_edits_are_refused():
    _, graph, x, neg, exp, _ = chain()
    with pytest.raises(RuntimeError, match="still had 1 users"):
        graph.erase_node(neg)
    with pytest.raises(TypeError, match="does not support mutation"):
        neg.kwargs["out"] = x
    with pytest.raises(ValueError, match="Callable"):
        graph.call_function("relu")
    with pytest.raises(RuntimeError, match="another graph"):
        x.append(fx.Graph().placeholder("y"))
    graph.lint()
    exp.append(neg)
    with pytest.raises(RuntimeError, match="used before it has been defined"):
        graph.lint()
    exp.prepend(neg)
    graph.get_attr("missing")
    with pytest.raises(RuntimeError, match="nonexistent attribute"):
        graph.lint()


def test_dead_code_goes_and_effects_stay():
    def program(x):
        x.sin().cos()
        mytorch.rand_like(x)
        x[0] = 1

    graph = fx.symbolic_trace(program).graph
    assert graph.eliminate_dead_code() and not graph.eliminate_dead_code()
    assert list(map(str, graph.nodes)) == ["x", "rand_like", "setitem", "output"]


def test_submodules_are_added_and_deleted():
    traced = fx.symbolic_trace(nn.Sequential(nn.Sequential(nn.Linear(2, 2))))
    assert traced.add_submodule("a.b", nn.ReLU()) and not traced.delete_submodule("a.c")
    assert not traced.add_submodule("0.0.weight.c", nn.ReLU())
    traced.delete_all_unused_submodules()
    assert [name for name, _ in traced.named_modules()] == ["", "0", "0.0"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_of_a_deep_module_are_independent(clone):
    def program(x):
        for _ in range(1500):
            x = x + 1
        return x

    traced = fx.symbolic_trace(nn.Sequential(nn.Linear(2, 2), fx.symbolic_trace(program)))
    traced.last = traced.graph.output_node()
    twin = clone(traced)
    assert type(twin).__name__ == "Sequential" and twin.code == traced.code
    assert twin.graph.owning_module is twin and twin.last is twin.graph.output_node()
    assert twin(X).equal(traced(X))
    nn.init.zeros_(twin.get_parameter("0.weight"))
    assert not twin(X).equal(traced(X))


def test_stored_module_opens():
    stored = pickle.loads((Path(__file__).parent / "fixtures/graph-module-1.pkl").read_bytes())
    assert stored(X).tolist() == stored_module()(X).tolist() == [[4, -1, 4]]


def test_interpreter_takes_known_values_and_names_a_failing_node():
    traced, _, _, neg, *_ = chain()
    assert fx.Interpreter(traced).run(X, initial_env={neg: X}).equal(X.exp())
    with pytest.raises(AttributeError) as caught:
        fx.Interpreter(traced).run("text")
    assert "While executing %neg" in caught.value.__notes__[0]


def test_transformer_and_shapes():
    class Doubling(fx.Transformer):
        def call_method(self, target, args, kwargs):
            return mytorch.cat([args[0]] * 2) if target == "neg" else args[0].exp()

    changed = Doubling(chain()[0]).transform()
    assert ShapeProp(changed).propagate(X).equal(X.repeat(2, 1).exp())
    assert changed.graph.output_node().meta["tensor_meta"].shape == (2, 2)
    assert "float32[2, 2]" in changed.print_readable(False)


REWRITES = {
    "chained": (lambda x: x.neg().neg().neg(), lambda a: a.neg(), lambda a: a + 1),
    "overlapping": (lambda x: x.neg().neg().neg(), lambda a: a.neg().neg(), lambda a: a * 3),
    "used inside": (lambda x: (y := x.neg()).exp() + y, lambda a: a.neg().exp(), lambda a: a),
    "same input": (lambda x: (x + x) * (x + x.sin()), lambda a: a + a, lambda a: a * 5),
    "literals": (lambda x: x * 2 + x * 3, lambda a: a * 3, lambda a: a.sin()),
    "literal input": (lambda x: x * 2, lambda a, b: a * b, lambda a, b: a - b),
    "two results": (
        lambda x: x.sin() - x.cos(),
        lambda a: (a.sin(), a.cos()),
        lambda a: (a.exp(), a.abs()),
    ),
}


@pytest.mark.parametrize("name", REWRITES)
def test_replace_pattern_as_pytorch_does(name):
    program, *rule = REWRITES[name]
    ours, theirs = fx.symbolic_trace(program), torch.fx.symbolic_trace(program)
    assert len(fx.replace_pattern(ours, *rule)) == len(torch.fx.replace_pattern(theirs, *rule))
    ours.graph.lint()
    assert len(ours.graph.nodes) == len(theirs.graph.nodes)
    assert ours(X)[0].tolist() == pytest.approx(theirs(torch.tensor(X.tolist()))[0].tolist())
