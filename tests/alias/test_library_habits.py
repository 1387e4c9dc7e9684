"""What libraries do to torch, beyond its documented use. Each test holds for PyTorch too."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import mytorch

pytestmark = pytest.mark.parametrize("lib", [torch, mytorch], ids=["torch", "mytorch"])


@pytest.mark.parametrize("count", [0, 6])
def test_tensor_from_a_slice_of_a_mapped_file(lib, tmp_path, count):
    path = tmp_path / "weights"
    path.write_bytes(contents := bytes(8) + lib.arange(6.0).numpy().tobytes())
    storage = lib.UntypedStorage.from_file(str(path), shared=False, nbytes=len(contents))
    part = storage.untyped()[8 : 8 + 4 * count]
    values = lib.asarray(part, dtype=lib.uint8, device="cpu").view(dtype=lib.float32)
    assert values.reshape([count // 3, 3]).add_(1).flatten().tolist() == [*range(1, count + 1)]
    assert path.read_bytes() == contents


def test_legacy_types_serve_isinstance(lib):
    image = lib.zeros(2, dtype=lib.uint8)
    assert isinstance(image, lib.ByteTensor) and not isinstance(image.float(), lib.ByteTensor)


def test_wrapper_takes_the_class_of_an_optimizer(lib):
    class Wrapper:
        def __init__(self, inner):
            self.inner = inner
            self.__class__ = type("Wrapped", (Wrapper, type(inner)), {})

        def __getattr__(self, name):
            return getattr(self.inner, name)

    weight = lib.ones(1, requires_grad=True)
    wrapper = Wrapper(lib.optim.SGD([weight], lr=0.5))
    weight.sum().backward()
    wrapper.step()
    wrapper.zero_grad()
    assert isinstance(wrapper, lib.optim.SGD) and (weight.item(), weight.grad) == (0.5, None)


def test_layers_obey_patched_initialisers(lib, monkeypatch):
    for name in ("uniform_", "normal_", "kaiming_uniform_", "ones_"):
        monkeypatch.setattr(lib.nn.init, name, lambda tensor, *_, **__: tensor.data.fill_(7))
    nn = lib.nn
    layers = [nn.Linear(2, 2), nn.Conv2d(1, 1, 1), nn.Embedding(2, 2), nn.LayerNorm(2)]
    layers += [nn.BatchNorm1d(2), nn.GroupNorm(1, 2), nn.GRU(1, 1)]
    for layer in layers:
        assert (next(layer.parameters()) == 7).all(), layer


def test_assignment_obeys_a_patched_register_parameter(lib, monkeypatch):
    original = lib.nn.Module.register_parameter

    def register_on_meta(module, name, value):
        original(module, name, value)
        if value is not None:
            options = {**vars(value), "requires_grad": value.requires_grad}
            module._parameters[name] = type(value)(value.to("meta"), **options)

    monkeypatch.setattr(lib.nn.Module, "register_parameter", register_on_meta)
    assert all(value.is_meta for value in lib.nn.TransformerEncoderLayer(2, 1, 2).parameters())


def test_model_is_built_on_meta_and_filled_by_threads(lib):
    with lib.device("meta"):
        assert lib.tensor([]).device.type == "meta"
        assert lib.Tensor([0.5]).tolist() == [0.5] and lib.Tensor(2, 3).is_cpu
        with ThreadPoolExecutor(1) as pool:
            weight = pool.submit(lib.ones, 2, 2).result()
        layer = lib.nn.Linear(2, 2, bias=False)
        lib.nn.init.trunc_normal_(layer.weight)
    layer.weight._is_hf_initialized = True
    layer.load_state_dict({"weight": weight}, assign=True)
    assert layer(lib.ones(2)).tolist() == [2, 2]


def test_mode_sees_the_initialisers(lib):
    seen = []

    class Skipping(lib.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            if getattr(func, "__module__", None) == f"{lib.__name__}.nn.init":
                seen.append(func.__name__)
                return kwargs["tensor"]
            return func(*args, **(kwargs or {}))

    with Skipping():
        lib.nn.Linear(2, 2), lib.nn.Embedding(2, 2)
    assert seen == ["kaiming_uniform_", "uniform_", "normal_"]


def test_loader_can_be_rebuilt_from_its_signature(lib):
    names = list(inspect.signature(lib.utils.data.DataLoader.__init__).parameters)
    assert names == list(inspect.signature(torch.utils.data.DataLoader.__init__).parameters)
    loader = lib.utils.data.DataLoader(range(4))
    assert {name for name in names[1:] if not hasattr(loader, name)} == {"shuffle"}


def test_exhausted_memory_has_the_phrase_that_libraries_match(lib):
    with pytest.raises(RuntimeError, match="DefaultCPUAllocator: can't allocate memory"):
        lib.empty(2**60, dtype=lib.uint8)
