"""nn.Module and the containers. Most scenarios run on both libraries and must tell the same."""

import copy
import gc
import inspect
import io
import pickle
import sys
import warnings
import weakref
from collections import OrderedDict

import pytest
import torch

import mytorch
from mytorch import nn


def agrees(scenario):
    """Makes a test of a generator of plain values."""

    def test():
        assert list(scenario(mytorch)) == list(scenario(torch))

    return test


def outcome(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            action()
        except Exception as error:
            return type(error)
    return [warning.category for warning in caught]


def plain(value):
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def network(lib):
    lib.manual_seed(0)
    model = lib.nn.Sequential(lib.nn.Linear(2, 2), lib.nn.Sequential(lib.nn.Linear(2, 2, False)))
    model[1][0].weight = model[0].weight
    model[1].count = lib.nn.Buffer(lib.ones(1, dtype=lib.int64))
    model[1].scratch = lib.nn.Buffer(lib.ones(1), persistent=False)
    return model


@agrees
def test_fields_traversal_and_text(lib):
    yield vars(lib.nn.Module())
    model = network(lib)
    model.again = model[1]
    for unique in (True, False):
        for walk in (model.named_modules, model.named_parameters, model.named_buffers):
            yield [name for name, _ in walk(prefix="top", remove_duplicate=unique)]
    yield repr(model), repr(model[0].weight), list(model.state_dict()), model.state_dict()._metadata
    yield [name in dir(model) for name in ("0", "again", "forward", "training")]


@agrees
def test_assignment_moves_a_name_between_kinds(lib):
    module, tensor = lib.nn.Module(), lib.ones(1)
    values = [1, tensor, None, lib.nn.Parameter(tensor), lib.nn.Buffer(tensor), lib.nn.ReLU()]
    for first in values:
        for second in values:
            module.item = first
            yield outcome(lambda second=second: setattr(module, "item", second))
            tables = (vars(module), module._parameters, module._buffers, module._modules)
            yield ["item" in table for table in tables]
            del module.item
    for name in ("", "a.b", 1, "training"):
        for register in (module.register_parameter, module.register_buffer, module.add_module):
            yield outcome(lambda register=register, name=name: register(name, None))


@agrees
def test_paths(lib):
    model = network(lib)
    for path in ("", "1.0", "0.weight", "1.count", "1.0.bias", "2", "0.weight.x"):
        for find in (model.get_submodule, model.get_parameter, model.get_buffer):
            yield outcome(lambda find=find, path=path: find(path))
        for strict in (True, False):
            yield outcome(lambda p=path, s=strict: network(lib).set_submodule(p, lib.nn.ReLU(), s))


@agrees
def test_module_containers(lib):
    layers = [lib.nn.ReLU(), lib.nn.ReLU(), lib.nn.Tanh(), lib.nn.Linear(1, 1)]
    for box in (lib.nn.Sequential(*layers), lib.nn.ModuleList(layers)):
        box.insert(1, layers[2])
        box[-1] = box.pop(0)
        box += box[1:3]
        del box[:1]
        yield repr(box), repr(box[1:]), repr(box + box), outcome(lambda box=box: box[9])
    yield repr(2 * lib.nn.Sequential(OrderedDict(a=layers[0], b=layers[3])))
    named = lib.nn.ModuleDict({"b": layers[0], "a": layers[3]})
    named.update([("c", layers[2])])
    yield repr(named.pop("b")), repr(named), list(named), outcome(lambda: named.update([1]))


@agrees
def test_parameter_containers(lib):
    listed = lib.nn.ParameterList([lib.ones(2, 3), "text"]).append(lib.ones(1))
    yield repr(listed), repr(listed[1:]), list(listed.state_dict()), outcome(listed)
    named = lib.nn.ParameterDict({"b": lib.ones(2), "a": 3}) | {"c": lib.ones(1)}
    named.setdefault("d", lib.ones(4))
    yield repr(named), named.popitem()[0], list(reversed(named.copy())), named.get("z", 5)


@agrees
def test_forward_hooks_run_in_order_and_rewrite(lib):
    class Scale(lib.nn.Module):
        def forward(self, x, by=1):
            return x * by

    module, log, everywhere = Scale(), [], lib.nn.modules.module
    module.register_forward_pre_hook(lambda m, args: args[0] + 1)
    module.register_forward_pre_hook(
        lambda m, args, kwargs: ((args[0] * 2,), {"by": 3}), prepend=True, with_kwargs=True
    )
    module.register_forward_hook(lambda m, *seen: log.append(seen), with_kwargs=True)
    module.register_forward_hook(lambda m, args, out: log.append(out), always_call=True)
    with (
        everywhere.register_module_forward_hook(lambda m, args, out: out - 1),
        everywhere.register_module_forward_pre_hook(lambda m, args: log.append(args)),
    ):
        yield module(5), Scale()(5), outcome(lambda: module("text")), log
    yield Scale()(5)


@agrees
def test_backward_hooks(lib):
    class Pair(lib.nn.Module):
        def forward(self, a, number, b):
            return a * b * number, "text", a + b

    for needs in (True, False):
        module, log = Pair(), []
        module.register_full_backward_pre_hook(lambda m, out: (out[0] * 2, *out[1:]))
        module.register_full_backward_hook(lambda m, *grads, log=log: log.append(plain(grads)))
        a, b = lib.full((1,), 3.0, requires_grad=needs), lib.full((1,), 5.0)
        result = module(a, 2, b=b.requires_grad_(not needs))[0]
        yield outcome(result.backward), log, plain((a.grad, b.grad))
        yield outcome(lambda module=module: module.register_backward_hook(print))
    legacy, x = lib.nn.Tanh(), lib.zeros(1, requires_grad=True)
    legacy.register_backward_hook(lambda m, inputs, outputs: (inputs[0] + outputs[0],))
    yield outcome(lambda: legacy(x).backward()), x.grad.item()


@agrees
def test_extra_state_and_key_reports(lib):
    class Tagged(lib.nn.Module):
        def get_extra_state(self):
            return {"tag": 1}

        def set_extra_state(self, state):
            self.tag = state["tag"]

    model = network(lib).append(Tagged())
    state = OrderedDict((f"module.{key}", value) for key, value in model.state_dict().items())
    lib.nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    yield list(state), repr(model.load_state_dict(state)), model[2].tag
    strays = dict.fromkeys(["x", "0.x", "0.weight.x", "1.scratch", "0._extra_state", "9.y"], 1)
    yield [sorted(keys) for keys in model.load_state_dict(strays, strict=False)]


@agrees
def test_conversion_keeps_or_replaces_parameters(lib):
    for switch in (None, "overwrite", "swap"):
        for target in (lib.float64, "meta", "cpu"):
            model = network(lib)
            model(lib.ones(2)).sum().backward()
            before = model[0].bias
            turn = getattr(lib.__future__, f"set_{switch}_module_params_on_conversion", bool)
            turn(True)
            try:
                after = model.to(target)[0].bias
            finally:
                turn(False)
            yield after is before, str(after.grad.dtype), after.grad.is_meta, after.requires_grad
    conv = lib.nn.Conv2d(2, 3, 2).to(memory_format=lib.channels_last)
    yield conv.weight.stride(), str(network(lib).half()[1].count.dtype)


@agrees
def test_lazy_modules_copy_and_materialize(lib):
    layer = lib.nn.LazyLinear(2, dtype=lib.float64)
    yield repr(layer), repr(layer.weight), outcome(lambda: layer.weight + 1)
    for each in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)).double(), layer):
        lib.manual_seed(0)
        each(lib.ones(3, dtype=lib.float64))
        yield repr(each), type(each.bias).__name__, sorted(vars(each)), len(each._forward_pre_hooks)


@pytest.mark.parametrize("writer, reader", [(torch, mytorch), (mytorch, torch)])
def test_whole_modules_with_hooks_travel_between_libraries(writer, reader):
    model, file = network(writer), io.BytesIO()
    model.append(writer.nn.utils.spectral_norm(writer.nn.Linear(2, 2))).eval()
    writer.save(model, file)
    twin = reader.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert type(twin) is reader.nn.Sequential and twin[0].weight is twin[1][0].weight
    assert twin(reader.ones(2)).tolist() == pytest.approx(model(writer.ones(2)).tolist(), 1e-5)


def test_parameters_follow_overridden_traversals():
    class Opaque(nn.Sequential):
        def named_modules(self, memo=None, prefix="", remove_duplicate=True):
            yield prefix, self

    model = nn.Sequential(network(mytorch), Opaque(nn.Linear(1, 1)), nn.Linear(1, 1))
    named = [id(parameter) for _, parameter in model.named_parameters()]
    assert list(map(id, model.parameters())) == named and len(named) == 4


def test_old_pickles_gain_the_newer_fields():
    module = nn.ReLU()
    del module._forward_pre_hooks, module._non_persistent_buffers_set
    assert vars(pickle.loads(pickle.dumps(module))) == vars(nn.ReLU())


def test_attribute_overrides_win_even_after_the_fast_lookup_is_in_use(monkeypatch):
    class Layer(nn.Linear):
        @property
        def broken(self):
            raise AttributeError("inner")

    layer = Layer(1, 1)
    assert layer.weight is layer.weight is layer._parameters["weight"]
    with pytest.raises(AttributeError, match="'Layer' object has no attribute 'broken'"):
        _ = layer.broken
    stock = nn.Module.__getattr__
    with monkeypatch.context() as patch:
        patch.setattr(Layer, "__getattr__", lambda self, name: [stock(self, name)], raising=False)
        assert [type(layer.weight) for _ in range(3)] == [list] * 3
    with monkeypatch.context() as patch:
        patch.setattr(Layer, "__getattribute__", lambda self, name: name, raising=False)
        assert stock(layer, "bias") is not None and layer.weight == "weight"
    layer._parameters = OrderedDict(layer._parameters)
    assert layer.bias.shape == (1,)


def test_calls_obey_patches(monkeypatch):
    module = nn.Identity()
    assert module(1) == 1 and "kwargs" in inspect.signature(module).parameters
    module.forward = lambda x: x + 1
    assert module(x=1) == 2
    monkeypatch.setattr(nn.Module, "_call_impl", lambda self, x: "class")
    assert module(1) == "class"
    monkeypatch.setattr(nn.Module, "__call__", lambda self, x: "call")
    assert module(1) == "call"
    monkeypatch.undo()
    module._call_impl = lambda x: "instance"
    assert module(1) == "instance"


def test_a_module_that_calls_itself_forever_raises():
    module = nn.Module()
    module.forward = module.__call__
    with pytest.raises(RecursionError):
        module()


@pytest.mark.skipif(sys.version_info < (3, 11), reason="exceptions have no notes")
@pytest.mark.parametrize("hooked", [False, True])
def test_an_error_has_one_note_with_the_whole_path(hooked):
    model = nn.Sequential(OrderedDict(body=nn.Sequential(nn.ReLU(), nn.Linear(3, 1))))
    if hooked:
        model.body.register_forward_hook(print)
    with pytest.raises(RuntimeError) as caught:
        model(mytorch.ones(2))
    assert caught.value.__notes__ == ["Raised inside the submodule 'body.1' (Linear) of Sequential"]


def test_a_used_module_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        model = network(mytorch)
        model.register_load_state_dict_pre_hook(lambda *_: None)
        model.load_state_dict(model.state_dict())
        model(mytorch.ones(2))
        outcome(lambda model=model: model(mytorch.ones(3)))
        reference = weakref.ref(model)
        del model
        assert reference() is None
    finally:
        gc.enable()
