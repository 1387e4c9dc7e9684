"""__torch_function__: subclasses, tensor-likes and modes."""

import pytest

from autograd.support import leaf, same_as_pytorch


def recording_mode(t, log, label=""):
    class Recorder(t.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            log.append(label + func.__name__)
            return func(*args, **(kwargs or {}))

    return Recorder()


@same_as_pytorch
def test_subclass_survives_operators_and_autograd(t):
    class Tagged(t.Tensor):
        pass

    class Child(Tagged):
        pass

    x = leaf(t, 2, 2)
    a, b = x.as_subclass(Tagged), x.as_subclass(Child)
    results = [a + 1, 1 - a, x * a, a * b, t.cat([x, a]), a[0], a.T, *a.split(1), a.detach()]
    results += t.autograd.grad((a * a).sum(), a)
    (a * b).sum().backward()
    with t._C.DisableTorchFunctionSubclass():
        results.append(a + 1)
    return [type(r).__name__ for r in results], x.grad


@same_as_pytorch
def test_tensor_like_takes_calls_over_or_declines(t):
    class Like:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            if func is t.mul:
                return NotImplemented
            return func.__name__, types == (Like,), len(args), sorted(kwargs or {})

    like, x, o = Like(), t.ones(2), t.overrides
    with pytest.raises(TypeError):
        t.mul(x, like)
    return [
        [t.add(x, like, alpha=2), t.stack([x, like]), x + like, x.sub(like), t.sin(input=like)],
        [o.is_tensor_like(value) for value in (like, x, 1)],
        [o.has_torch_function_unary(like), o.has_torch_function_variadic(x, 1)],
    ]


@same_as_pytorch
def test_modes_stack_see_each_call_once_and_survive_errors(t):
    log, x = [], leaf(t, 2)
    with recording_mode(t, log, "outer "), recording_mode(t, log, "inner "):
        y = t.mean(x * t.ones(2))
        with pytest.raises(IndexError):
            x.sum(5)
        with t._C.DisableTorchFunction():
            x.cos()
        t.autograd.grad(y, x, retain_graph=True)
        y.backward()
    x.sin()
    return log


@same_as_pytorch
def test_python_functions_join_the_protocol(t):
    o, log = t.overrides, []

    def by_hand(x, k=1):
        if o.has_torch_function((x,)):
            return o.handle_torch_function(by_hand, (x,), x, k=k)
        return x * k

    @o.wrap_torch_function(lambda x: (x,))
    def wrapped(x):
        return x.neg()

    x = t.ones(2)
    with recording_mode(t, log):
        results = by_hand(x, 3), wrapped(x)
    return log, results, [o.is_tensor_method_or_property(f) for f in (t.Tensor.add, t.add)]


@same_as_pytorch
def test_functions_have_names_and_namespaces(t):
    o = t.overrides
    functions = [t.add, t.Tensor.add, t.Tensor.T.__get__, t.linalg.norm, t.nn.functional.gelu, len]
    overridable = o.get_overridable_functions()
    return [
        [o.resolve_name(function) for function in functions],
        [t.sin in overridable[t], t.Tensor.sin in overridable[t.Tensor]],
        [function in o.get_ignored_functions() for function in (t.save, t.sin)],
    ]


@same_as_pytorch
def test_the_stack_of_modes_can_be_read_and_lifted(t):
    o, log = t.overrides, []
    with recording_mode(t, log, "outer ") as outer, recording_mode(t, log, "inner ") as inner:
        assert o._get_current_function_mode_stack() == [outer, inner]
        with o._pop_mode_temporarily() as lifted:
            assert (lifted, o._get_current_function_mode()) == (inner, outer)
            t.ones(1)
        t.zeros(1)
    return log, o._get_current_function_mode()
