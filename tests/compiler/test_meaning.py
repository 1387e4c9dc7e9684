"""A compiled program does what the eager one does."""

import copy
import io
import pickle
import sys
import threading
import warnings

import numpy as np
import pytest

import mytorch
import mytorch.nn.functional as F
from mytorch import nn
from mytorch.testing import assert_close
from mytorch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("error")
is_pending = mytorch._C._compile.is_pending
SCALE = 2.0


def ramp(*shape, grad=False):
    return mytorch.linspace(-1, 2, int(np.prod(shape))).view(shape).clone().requires_grad_(grad)


def agree(compile, function, make=lambda: ramp(3, 4)):
    compiled = compile(function)
    for _ in range(2):
        mytorch.manual_seed(0)
        ours = make()
        got = compiled(ours)
        mytorch.manual_seed(0)
        theirs = make()
        assert_close((got, ours, ours.grad), (function(theirs), theirs, theirs.grad))


def test_results_wait_until_they_are_read(compile):
    def function(x):
        y = x.sin() + 1
        before = is_pending(y), tuple(y.t().stride())
        y[0, 0].item()
        return before, is_pending(y)

    assert compile(function)(ramp(3, 4)) == ((True, (1, 4)), False)


def test_side_effects_happen_on_every_call(compile, capsys):
    log = []

    @compile
    def function(x):
        log.append(x * 2 + 1)
        print(len(log), (x + 1).sum())

    function(mytorch.ones(2))
    function(mytorch.zeros(2))
    assert [each.tolist() for each in log] == [[3, 3], [1, 1]]
    assert capsys.readouterr().out == "1 tensor(4.)\n2 tensor(2.)\n"


def test_changed_globals_attributes_and_closures_are_seen(compile, monkeypatch):
    holder, shift = nn.Identity(), 1
    holder.act = mytorch.neg
    function = compile(lambda x: holder.act(x * SCALE) + shift)
    x = mytorch.ones(2)
    assert function(x).tolist() == [-1, -1]
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert function(x).tolist() == [-2, -2]
    holder.act = mytorch.square
    assert function(x).tolist() == [10, 10]
    shift = 5
    assert function(x).tolist() == [14, 14]


def test_numbers_that_python_takes_for_equal_are_told_apart(compile):
    function, x = compile(lambda x, k: 1 / (x * k)), mytorch.ones(2, dtype=mytorch.int64)
    for k in (0.0, -0.0, 1, 1.0, True, float("nan"), 2.0, 1j):
        assert_close(function(x, k), 1 / (x * k), equal_nan=True)


def write_input(x):
    y = x * 2 + 1
    x.mul_(3)
    return y, x.sin() + y


def write_through_views(x):
    y = x.exp() + 1
    row, z = y[1], y * 2
    row.add_(5)
    y.t()[0] = -1
    y.relu_().mul_(y.sum())
    return y, row, z


def write_overlapping(x):
    y = (x[:, :3] + 1) * 2
    y.add_(y.t())
    y[1:].copy_(y[:-1])
    return y


def write_through_numpy(x):
    y = x * 2 + 1
    np.asarray(x)[0] = 7
    memory = np.asarray(x)
    z = x * 2 + 1
    memory[1] = 9
    return y, z, x + 0


def write_through_storage_or_data(x):
    y = x * 2 + 1
    x.untyped_storage().fill_(0)
    z = x + 1
    x.data = x.data + 4
    w = z * x
    z.resize_(40).zero_()
    return y, w, z


def write_with_out(x):
    y = x + 1
    z = y * 2
    mytorch.mul(z, z, out=y)
    mytorch.add(z, 1, out=x)
    return y, z, (z + 1).view(mytorch.int32) // 2


def draws(x):
    y = F.dropout(x * 2, 0.5) + mytorch.rand_like(x + 1)
    state = mytorch.get_rng_state()
    z = mytorch.randn(3, 4) * y
    mytorch.manual_seed(5)
    return z, state, (y + 1).uniform_(), mytorch.bernoulli(y.sigmoid())


def modes(x):
    with mytorch.autocast("cpu"):
        low = (x + 1) @ x.t() * 2
    with mytorch.inference_mode():
        frozen = x * 2 + 1
    whole = mytorch.arange(4)
    narrow = whole / 3 + 1
    mytorch.set_default_dtype(mytorch.float64)
    wide = whole / 3 + 1
    mytorch.set_default_dtype(mytorch.float32)
    return low, frozen, frozen.is_inference(), narrow, wide


def sizes_from_data(x):
    y = (x * 2 - 1)[x > 0] + 1
    return y, (y * 2).unique(), y.repeat_interleave((y > 2).long() + 1)


def copies_and_pickles(x):
    y, file = x * 2 + 1, io.BytesIO()
    mytorch.save(y.cos() + 1, file)
    loaded = mytorch.load(io.BytesIO(file.getvalue()))
    return loaded, pickle.loads(pickle.dumps(y * y + 1)), copy.deepcopy(y.sin() + 1)


def complex_and_empty(x):
    z = mytorch.complex(x, x + 1) * 2
    return z.conj() * z, mytorch.view_as_real(z + 1) * 2, z.imag + 1, (x[:0] + 1) * 2


@pytest.mark.parametrize(
    "function",
    [
        write_input,
        write_through_views,
        write_overlapping,
        write_through_numpy,
        write_through_storage_or_data,
        write_with_out,
        draws,
        modes,
        sizes_from_data,
        copies_and_pickles,
        complex_and_empty,
    ],
)
def test_program_gives_eager_results(compile, function):
    agree(compile, function)


class Cube(mytorch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x * x

    @staticmethod
    def backward(ctx, grad):
        return 5 * grad * ctx.saved_tensors[0].square()  # not the true one


def hooked(x):
    y = x.sin() * 2
    y.register_hook(lambda grad: grad * 3 + 1)
    with mytorch.no_grad():
        constant = y + 1
    return y.exp() * constant


@pytest.mark.parametrize(
    "function",
    [
        hooked,
        lambda x: Cube.apply(x + 1) * 2,
        lambda x: checkpoint(lambda y: F.dropout(y.sin() * y), x + 1, use_reentrant=False) * x,
        lambda x: checkpoint(lambda y: F.dropout(y.sin() * y), x + 1, use_reentrant=True) * x,
        lambda x: mytorch.autograd.grad((x.sin() * x).sum(), x, create_graph=True)[0] * x,
        lambda x: mytorch.func.jvp(lambda y: y.sin() * y, (x + 1,), (x * 2,))[1] + x,
    ],
)
def test_gradients_are_eager_ones(compile, function):
    def step(run):
        def run_step(x):
            run(x).square().sum().backward()

        return run_step

    def make():
        return ramp(3, 4, grad=True)

    agree(compile, step(function), make)
    agree(lambda _: step(compile(function)), step(function), make)


def test_double_backward_after_the_call(compile):
    def second(function):
        x = ramp(5, grad=True)
        (first,) = mytorch.autograd.grad(function(x).sum(), x, create_graph=True)
        return first, mytorch.autograd.grad(first.square().sum(), x)

    assert_close(second(compile(lambda x: x.tanh() * x)), second(lambda x: x.tanh() * x))


def test_a_write_to_a_saved_tensor_is_still_refused(compile):
    result = compile(lambda x: x.exp().add_(1))(ramp(3, grad=True))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


@pytest.mark.parametrize("optimizer", [mytorch.optim.AdamW, mytorch.optim.RMSprop])
def test_whole_training_steps(compile, optimizer):
    def train(wrap):
        mytorch.manual_seed(0)
        layers = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2)
        model = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(), nn.Linear(16, 3))
        updater = optimizer(model.parameters())

        @wrap
        def step(x, target):
            updater.zero_grad()
            F.cross_entropy(model(x), target).backward()
            updater.step()

        for _ in range(3):
            step(mytorch.randn(5, 2, 6, 6), mytorch.randint(3, (5,)))
        return model.state_dict()

    assert_close(train(compile), train(lambda step: step))


def test_subclasses_and_modes_see_each_call_once(compile):
    class Tagged(mytorch.Tensor):
        pass

    class Log(mytorch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            names.append(function.__name__)
            return function(*args, **kwargs or {})

    names, x = [], ramp(3).as_subclass(Tagged)
    function = compile(lambda x: x.sin().cos())
    assert type(function(x)) is Tagged
    x = ramp(3)
    with Log():
        result = function(x)
    assert names == ["sin", "cos"]
    assert_close(result, x.sin().cos())


def test_errors_and_warnings_come_at_their_own_line(compile):
    @compile
    def function(x):
        y = x * 2 + 1
        with pytest.raises(RuntimeError, match="must match"):
            y + mytorch.ones(7)
        with pytest.raises(RuntimeError, match="same dtype"):
            y @ y.t().double()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            (y * 1j).float()
        return y, len(caught)

    assert_close(function(ramp(3, 4)), (ramp(3, 4) * 2 + 1, 1))


def test_the_default_backend_raises_errors_of_data_at_their_own_line():
    @mytorch.compile
    def function(x):
        with pytest.raises(RuntimeError, match="ZeroDivision"):
            (x + 1) // (x * 0)
        with pytest.raises(IndexError):
            (x + 1)[x + 10]

    function(mytorch.arange(3))


def test_an_error_of_data_stops_a_whole_graph_where_it_happens():
    kept, counter = [], mytorch.zeros(1)

    @mytorch.compile(backend="eager")
    def function(x):
        kept.append(x.index_select(0, x + 10))
        counter.add_(1)

    with pytest.raises(IndexError):
        function(mytorch.arange(3))
    assert counter.item() == 0
    with pytest.raises(RuntimeError, match="has no data"):
        kept[0].tolist()


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_tensors_that_escape_before_an_exception_have_their_values(compile, error):
    kept = []

    @compile
    def function(x):
        kept.append(x * 2 + 1)
        raise error

    with pytest.raises(error):
        function(mytorch.ones(2))
    assert not is_pending(kept[0]) and kept[0].tolist() == [3, 3]
    assert not mytorch.compiler.is_compiling()


def test_another_thread_reads_results_and_writes_inputs(compile):
    def elsewhere(action):
        thread = threading.Thread(target=action)
        thread.start()
        thread.join()

    @compile
    def function(x):
        y, seen = x * 2 + 1, []
        elsewhere(lambda: seen.extend((y.tolist(), mytorch.compiler.is_compiling())))
        z = x * 3 + 1
        elsewhere(x.zero_)
        w = z * 2 + 1
        elsewhere(lambda: seen.append(compile(lambda: w * 2 + 1)().tolist()))
        return seen, z.tolist()

    assert function(mytorch.ones(1)) == ([[3], False, [19]], [4])


def test_threads_share_a_compiled_function(compile):
    weight, results = ramp(40000), {}
    function = compile(lambda k: ((weight * k).sin() + weight).sum())

    def work(k):
        results[k] = [function(float(k)) for _ in range(10)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(4):
        assert_close(results[k], [((weight * k).sin() + weight).sum()] * 10)


def test_recursion_and_nested_calls(compile):
    inner = mytorch.compile(lambda x: x * 2)

    @compile
    def function(x, n):
        return function(inner(x) + 1, n - 1) if n else x

    assert function(mytorch.zeros(1), 4).item() == 15


def test_long_programs_are_cut_into_graphs(compile):
    def function(x):
        for _ in range(8300):
            x = x + 1
        return x

    with mytorch.compiler.set_stance("eager_on_recompile"):
        assert compile(function)(mytorch.zeros(2)).tolist() == [8300, 8300]


def test_the_default_backend_does_not_hoard_inputs():
    @mytorch.compile
    def function(total):
        waits = []
        for _ in range(20):
            previous, total = total, total + mytorch.ones(100)
            waits.append(is_pending(previous))
        return waits

    assert 3 <= function(mytorch.zeros(100)).count(False) <= 6


def test_an_operator_without_a_result_leaves_the_numbers_alone(compile):
    def function(x, found, scale):
        mytorch._amp_foreach_non_finite_check_and_unscale_([x], found, scale)
        return x + 1

    inputs = mytorch.full((2,), 4.0), mytorch.zeros(1), mytorch.full((1,), 0.5)
    assert compile(function)(*inputs).tolist() == [3, 3]


def test_a_view_may_reach_past_the_view_that_it_is_of(compile):
    function = compile(lambda x: (x * 2)[:2].as_strided((4,), (1,), 0) + 1)
    assert function(mytorch.arange(4.0)).tolist() == [1, 3, 5, 7]


def test_the_default_dtype_selects_the_graph(compile):
    function, x = compile(lambda x: x + 0 > 2.0**24), mytorch.tensor([2**24 + 1])
    assert not function(x)
    mytorch.set_default_dtype(mytorch.float64)
    try:
        assert function(x)
    finally:
        mytorch.set_default_dtype(mytorch.float32)


def test_threads_lose_no_retained_gradient():
    hidden = mytorch.ones(5, requires_grad=True) * 1
    hidden.retain_grad()
    loss = mytorch.compile(lambda x: (x * 2 + 1) * 3)(hidden).sum()

    def work():
        for _ in range(100):
            loss.backward(retain_graph=True)

    threads, interval = [threading.Thread(target=work) for _ in range(3)], sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert hidden.grad.tolist() == [300 * 6] * 5
