"""Scripted functions and modules mean what their source meant when they were scripted."""

# ruff: noqa: UP006, UP035, UP045, F821
import copy
import dataclasses
import enum
import math
import pickle
import threading
from typing import Dict, Final, List, NamedTuple, Optional, Tuple

import numpy as np
import pytest

import mytorch as torch
from mytorch import Tensor, jit, nn
from mytorch.nn import functional as F
from mytorch.testing import assert_close

X = torch.arange(6.0).reshape(2, 3)


@jit.script
def typed(
    x,
    n: int = 1,
    s: float = 2,
    sizes: List[int] = (1,),
    pair: Optional[Tuple[int, int]] = None,
    named: Optional[Dict[str, Tensor]] = None,
    both: jit.annotations.BroadcastingList2[int] = 3,
):
    sizes.append(0) if n == 9 else None
    return n, s, sizes, pair, both


def test_arguments_are_converted_and_containers_copied():
    assert repr(typed(X)) == "(1, 2.0, [1], None, [3, 3])"
    given = typed(X, torch.tensor(2), 1, X.shape, [1, 2], both=(4, 5))
    assert repr(given) == "(2, 1.0, [2, 3], (1, 2), [4, 5])"
    sizes = [5]
    assert (typed(X, 9, sizes=sizes)[2], sizes) == ([5, 0], [5])


@pytest.mark.parametrize(
    ("args", "kwargs", "phrase"),
    [
        ((1,), {}, r"'Tensor \(inferred\)' for argument 'x' but instead found type 'int'"),
        ((X, 1.5), {}, "type 'int' for argument 'n'"),
        ((X,), {"sizes": [1.5]}, r"List\[int\]"),
        ((X,), {"pair": (1,)}, r"Optional\[Tuple\[int, int\]\]"),
        ((X,), {"named": {"a": 1}}, r"Dict\[str, Tensor\]"),
        ((X,), {"z": 1}, "Unknown keyword argument 'z'"),
        ((), {}, "missing value for argument 'x'"),
        ((X,) * 9, {}, "at most 7"),
    ],
)
def test_wrong_arguments_are_refused(args, kwargs, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        typed(*args, **kwargs)


def test_type_comments_results_and_variables_are_checked():
    @jit.script
    def commented(x, n):
        # type: (Tensor, int) -> Tensor
        rows: List[int] = [n, x] if n == 2 else [n]
        return x.shape if n == 1 else x * len(rows)

    assert_close(commented(X, 3), X)
    for n, phrase in ((0.5, "argument 'n'"), (1, "Return value"), (2, r"type List\[int\]")):
        with pytest.raises(RuntimeError, match=phrase):
            commented(X, n)


def test_sizes_are_lists_and_tolist_takes_any_hint():
    @jit.script
    def sizes(x) -> Tuple[List[int], bool, List[float]]:
        shape = x.shape[:1] + [1, 3]  # noqa: RUF005
        return x.view(shape).size(), x.shape == [2, 3], jit.annotate(List[float], x[0].tolist())

    assert repr(sizes(X)) == "([2, 1, 3], True, [0.0, 1.0, 2.0])"


def test_globals_and_closures_are_frozen(reloaded):
    gain, offsets = 2, [1.0]

    def helper(x):
        return x + offsets[0]

    scripted = jit.script(lambda x: helper(x) * gain * math.cos(0))
    gain, offsets[0] = 5, 7.0
    assert_close(scripted(X), (X + 1) * 2)
    assert_close(reloaded(scripted)(X), (X + 1) * 2)


def test_recursion_and_fork(reloaded):
    def power(x, n: int):
        return x if n == 1 else x * jit.wait(jit.fork(power, x, n - 1))

    assert_close(reloaded(jit.script(power))(X, 3), X**3)


def undefined(x):
    return nowhere(x)


def foreign(x):
    return np.sin(x)


def misspelt(x):
    return torch.rleu(x)


def imports(x):
    import os

    return os


def mistyped(x) -> int:
    return "one"


def strings(x):
    values: List[str] = x.tolist()
    return values


def indirect(x):
    return undefined(x)


@pytest.mark.parametrize(
    ("function", "phrase"),
    [
        (undefined, r"undefined value nowhere:\n.*test_script.py.*\n +return nowhere\(x\)\n +~+ <"),
        (foreign, "ufunc"),
        (misspelt, "rleu"),
        (imports, "import statements"),
        (mistyped, "type int but is actually of type str"),
        (strings, "supported element types"),
        (indirect, r"(?s)nowhere.*'undefined' is used here"),
    ],
)
def test_faults_are_found_at_scripting(function, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        jit.script(function)


def test_a_failure_is_a_jit_error_that_shows_its_line(reloaded):
    @jit.script
    def positive(x):
        if x.min() <= 0:
            raise ValueError("not positive")
        return x

    for program in (positive, reloaded(positive)):
        with pytest.raises(jit.Error, match=r"ValueError: not positive\n.*\n +raise") as caught:
            program(X)
        assert isinstance(caught.value, ValueError)
    assert "not positive" in str(pickle.loads(pickle.dumps(caught.value)))


class Marked(nn.Module):
    __constants__ = ["exotic"]
    scale: Final[int] = 3

    def __init__(self):
        super().__init__()
        self.exotic, self.calls, self.lock = False, jit.Attribute(0, int), threading.Lock()

    def forward(self, x, mode: str = ""):
        self.calls += 1
        if not jit.is_scripting():
            return np.sin(x)
        if self.exotic:
            return np.cos(x)
        return self.missing(x) if mode == "unused" else x * self.scale

    @jit.unused
    def missing(self, x):
        return np.sin(x)

    @jit.ignore
    def in_python(self):
        return jit.is_scripting(), self.lock.locked()

    @jit.export
    def count(self) -> int:
        return self.calls

    def unreached(self):
        return nowhere


def test_marks_on_methods(reloaded):
    scripted = jit.script(Marked())
    assert scripted.in_python() == (False, False)
    for program in (scripted, reloaded(scripted)):
        assert_close(program(X), X * 3)
        with pytest.raises(jit.Error, match="annotated to be ignored"):
            program(X, "unused")
        assert program.count() == 2 and not hasattr(program, "unreached")
        with pytest.raises(AttributeError, match="constant"):
            program.exotic = True
    assert "np.sin" not in scripted.code and scripted.original_name == "Marked"


def test_an_ignored_call_runs_but_is_not_saved(tmp_path):
    @jit.ignore
    def through_numpy(x):
        return torch.from_numpy(np.sin(x.numpy()))

    scripted = jit.script(lambda x: through_numpy(x) + 1)
    assert_close(scripted(X), X.sin() + 1)
    with pytest.raises(RuntimeError, match="Could not export Python function call 'through_numpy'"):
        scripted.save(tmp_path / "a.pt")
    assert not list(tmp_path.iterdir())


def test_a_scripted_module_shares_parameters_and_trains():
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Dropout(), Marked())
    scripted = jit.script(model)
    assert all(isinstance(each, jit.RecursiveScriptModule) for each in scripted.modules())
    assert [*scripted.state_dict()] == [*model.state_dict()] and scripted[0].weight is model[
        0
    ].weight
    scripted(X).sum().backward()
    assert model[0].weight.grad is not None and model[1].num_batches_tracked == 1
    twin = copy.deepcopy(scripted.eval())
    assert model.training and twin[0].weight is not model[0].weight
    assert_close(twin(X), model[:3].eval()(X) * 3)
    assert "(0): RecursiveScriptModule(original_name=Linear)" in repr(scripted)
    with pytest.raises(RuntimeError, match=r"jit\.save"):
        pickle.dumps(scripted)


def test_missing_attributes_and_writes_to_constants_are_refused():
    class Missing(nn.Module):
        def forward(self, x):
            return x * self.gain

    class Writes(Marked):
        def forward(self, x):
            self.scale = 2

    with pytest.raises(RuntimeError, match="Module 'Missing' has no attribute 'gain'"):
        jit.script(Missing())
    with pytest.raises(RuntimeError, match="constant attribute scale"):
        jit.script(Writes())
    with pytest.raises(RuntimeError, match="pass an instance"):
        jit.script(Missing)


def test_subclass_of_script_module(reloaded):
    class Cell(jit.ScriptModule):
        def __init__(self):
            super().__init__()
            self.layer, self.steps = nn.Linear(3, 3), 0

        @jit.script_method
        def forward(self, x, n: int):
            for _ in range(n):
                x = self.layer(x)
                self.steps += 1
            return x, jit.is_scripting()

    cell = Cell()
    for program in (copy.deepcopy(cell), reloaded(cell), reloaded(jit.script(cell)), cell):
        assert_close(program(X, 2), (cell.layer(cell.layer(X)), True))
        assert program.steps == 2 and "range(n)" in program.code


class Color(enum.Enum):
    RED = 1
    BLUE = 2


class Point(NamedTuple):
    x: Tensor
    y: int = 2


@dataclasses.dataclass
class Box:
    width: float
    tags: List[str] = dataclasses.field(default_factory=list)

    def area(self):
        return self.width**2


@jit.script
class Counter:
    def __init__(self, start: int):
        self.total = start

    def add(self, n: int):
        self.total += n
        return self


def test_classes_named_tuples_and_enums(reloaded):
    @jit.script
    def mix(color: Color, point: Point, counter: Counter, box: Box):
        step = point.y if color == Color.RED else int(box.area() + Box(1.0).area())
        return Point(point.x + 1), counter.add(step), Counter(1).add(2).total, Color.BLUE

    for program in (mix, reloaded(mix)):
        for color, total in ((Color.RED, 7), (Color.BLUE, 15)):
            point, counter, three, blue = program(color, Point(X), Counter(5), Box(3.0))
            assert (point.y, counter.total, three, blue) == (2, total, 3, Color.BLUE)
        with pytest.raises(RuntimeError, match="'Color' for argument 'color'"):
            program(1, Point(X), Counter(5), Box(3.0))
    assert type(mix(Color.RED, Point(X), Counter(5), Box(3.0))[1]) is Counter


def test_overloads_interfaces_and_isinstance():
    @jit.interface
    class Step(nn.Module):
        def forward(self, x: Tensor) -> Tensor:
            pass

    class Either(nn.Module):
        def __init__(self):
            super().__init__()
            self.steps = nn.ModuleDict({"a": nn.ReLU(), "b": nn.Tanh()})

        @jit._overload_method
        def forward(self, x: List[Tensor]) -> Tensor:
            pass

        def forward(self, x):  # noqa: F811
            step: Step = self.steps["b"]
            return step.forward(torch.cat(x) if jit.isinstance(x, List[Tensor]) else x)

    scripted = jit.script(Either())
    assert_close(scripted([X, X])[:2], scripted(X))
    assert not jit.isinstance([1], List[Tensor]) and jit.isinstance({"a": 1}, Dict[str, int])


def test_layers_of_the_library_and_their_subclasses(reloaded):
    class Padded(nn.Conv1d):
        def forward(self, x):
            return super().forward(F.pad(x, [1, 1]))

    sequence = torch.randn(4, 2, 8)
    parametrized = nn.utils.parametrizations.weight_norm(nn.Linear(8, 2))
    transformer = nn.Transformer(8, 2, 1, 1, 8, activation=lambda x: x * 2)
    graph_module = torch.fx.symbolic_trace(nn.Sequential(nn.Linear(8, 2), nn.ReLU()))
    for model in (Padded(2, 2, 3), nn.LSTM(8, 3, 2), parametrized, transformer, graph_module):
        args = [sequence] * (1 + (model is transformer))
        assert_close(reloaded(jit.script(model.eval()))(*args), model(*args))


def test_freeze(reloaded):
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
    with pytest.raises(RuntimeError, match="eval mode"):
        jit.freeze(jit.script(model))
    expected = model.eval()(X)
    frozen, partly = jit.freeze(jit.script(model)), jit.freeze(jit.script(model), ["0.bias"])
    optimized = jit.optimize_for_inference(jit.trace(model, X))
    nn.init.zeros_(model[0].weight)
    assert (frozen.state_dict(), [*partly.state_dict()]) == ({}, ["0.bias"])
    for program in (frozen, partly, reloaded(frozen), optimized):
        assert_close(program(X), expected)


def test_the_environment_turns_it_off(monkeypatch):
    monkeypatch.setenv("PYTORCH_JIT", "0")
    layer = nn.ReLU()
    assert jit.script(layer) is jit.trace(layer, X) is layer and jit.script(foreign) is foreign


def test_exported_state_methods_and_helpers_of_ignored_methods(reloaded):
    class Aging(nn.Module):
        def __init__(self):
            super().__init__()
            self.age = 1

        @jit.export
        def __getstate__(self):
            return (self.age,)

        @jit.export
        def __setstate__(self, state):
            self.age = state[0] + 1

        @jit.ignore
        def doubled(self):
            return self.helper()

        def helper(self):
            return np.multiply(self.age, 2)

    scripted = jit.script(Aging())
    assert (scripted.doubled(), reloaded(scripted).age) == (2, 2)
