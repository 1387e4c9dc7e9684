"""Tensors on their way between the host and the GPUs."""

import copy
import io
import itertools
import pickle

import pytest

import mytorch
from mytorch import cuda
from mytorch.utils.data import DataLoader

pytestmark = pytest.mark.cuda
two_gpus = pytest.mark.skipif("cuda.device_count() < 2", reason="needs two GPUs")

LAYOUTS = {
    "contiguous": lambda make, rows: make(rows, 6),
    "transposed": lambda make, rows: make(6, rows).t(),
    "gapped": lambda make, rows: make(rows + 1, 12)[1:, ::2],
}
ROUTES = [
    ("cpu", "cuda"),
    ("cuda", "cpu"),
    ("pinned", "cuda"),
    ("cuda", "pinned"),
    pytest.param("cuda:0", "cuda:1", marks=two_gpus),
]


def placed(tensor, place):
    return tensor.pin_memory() if place == "pinned" else tensor.to(place)


def counting(*shape):
    return mytorch.arange(shape[0] * shape[1], dtype=mytorch.float32).view(shape)


@pytest.mark.parametrize("source, target", ROUTES)
@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("rows", [5, 2800])
def test_copy_between_any_layouts_and_dtypes(source, target, non_blocking, rows):
    def on_source(*shape):
        return placed(counting(*shape), source)

    readers = [*LAYOUTS.values(), lambda make, rows: make(1, 6), lambda make, rows: make(1, 1)]
    writers = list(LAYOUTS.values())
    if rows > 5:  # only dense tensors take another way when they are large
        readers, writers = readers[:2], writers[:1]
    for read, write, dtype in itertools.product(readers, writers, (mytorch.float32, mytorch.int64)):
        result = write(lambda *s, d=dtype: placed(mytorch.zeros(s, dtype=d), target), rows)
        result.copy_(read(on_source, rows), non_blocking)
        cuda.synchronize()
        assert result.cpu().equal(read(counting, rows).to(dtype).expand(rows, 6))


def test_to_keeps_the_layout_and_the_pending_conjugation():
    images = mytorch.randn(2, 3, 4, 5).contiguous(memory_format=mytorch.channels_last)
    assert images.cuda().stride() == images.cuda().cpu().stride() == images.stride()
    assert mytorch.tensor([1 + 2j]).conj().cuda().tolist() == [1 - 2j]
    assert mytorch.tensor([1 + 2j], device="cuda").conj().item() == 1 - 2j


def test_values_come_back_in_every_form():
    x = mytorch.tensor([[1.5, 2.0]], device="cuda")
    assert (x.device, x.is_cuda, x.get_device()) == (mytorch.device("cuda", 0), True, 0)
    assert repr(x) == "tensor([[1.5000, 2.0000]], device='cuda:0')"
    assert (x.tolist(), x[0, 1].item(), float(x[0, 0]), f"{x[0, 1]:.1f}") == (
        [[1.5, 2.0]],
        2.0,
        1.5,
        "2.0",
    )
    assert x.numpy(force=True).tolist() == [[1.5, 2.0]]
    with pytest.raises(TypeError, match="can't convert cuda:0 device type tensor to numpy"):
        x.numpy()
    assert x.cuda() is x and x.to(0) is x
    with pytest.raises(RuntimeError, match="must be cuda device"):
        x.cuda("cpu")


def test_empty_tensors_take_no_memory():
    before = cuda.memory_allocated()
    x = mytorch.empty(0, 3).cuda()
    assert (x.cpu().shape, x.data_ptr(), cuda.memory_allocated()) == ((0, 3), 0, before)


def test_numbers_and_non_blocking_copies_do_not_wait(standin):
    x, pageable, pinned = mytorch.zeros(4, device="cuda"), mytorch.ones(4), mytorch.ones(4)
    pinned = pinned.pin_memory()
    waits = standin.count("waits")
    x.fill_(x[1] + 1)
    x[0] = 5
    x[1:].copy_(mytorch.tensor(7))
    total = x + pageable.cuda(non_blocking=True) + pinned.cuda(non_blocking=True)
    pageable.zero_()
    result = total.to("cpu", non_blocking=True)
    assert standin.count("waits") == waits and result.is_pinned()
    cuda.synchronize()
    assert result.tolist() == [7, 9, 9, 9]


def test_pinned_memory_is_reused_but_not_during_a_copy():
    host = mytorch.full((30011,), 3.0, pin_memory=True)
    address, x = host.data_ptr(), host.cuda(non_blocking=True)
    del host
    other = mytorch.zeros(30011, pin_memory=True)
    assert x.cpu().eq(3).all()
    assert address in (other.data_ptr(), mytorch.empty(30011, pin_memory=True).data_ptr())


def test_pinning():
    x = mytorch.ones(2, 3, requires_grad=True)
    pinned = x.t().pin_memory()
    assert pinned.is_pinned() and pinned[0].is_pinned() and pinned.pin_memory() is pinned
    assert pinned.stride() == (1, 3) and not x.is_pinned() and not pinned.clone().is_pinned()
    pinned.sum().backward()
    assert x.grad.eq(1).all()
    assert mytorch.tensor([1.0], pin_memory=True, requires_grad=True).is_leaf
    for make in (lambda: x.cuda().pin_memory(), lambda: mytorch.ones(1, device=0, pin_memory=True)):
        with pytest.raises(RuntimeError, match="dense CPU tensors can be pinned"):
            make()


@pytest.mark.parametrize("workers", [0, 1])
def test_loader_pins_batches(workers):
    items = [{"pair": (mytorch.ones(2), index), "name": "a"} for index in range(2)]
    (batch,) = DataLoader(items, 2, pin_memory=True, num_workers=workers)
    assert [tensor.is_pinned() for tensor in batch["pair"]] == [True, True]
    assert (batch["pair"][1].tolist(), batch["name"]) == ([0, 1], ["a", "a"])


@pytest.mark.parametrize("non_blocking", [False, True])
def test_gradients_cross_devices(non_blocking):
    x = mytorch.tensor([1.0, 2.0], requires_grad=True)
    y = x.to("cuda", mytorch.float64, non_blocking)
    z = mytorch.empty(3, 2).copy_(y * y)
    (grad,) = mytorch.autograd.grad(z.sum(), x, create_graph=True)
    assert grad.tolist() == [6, 12]
    assert mytorch.autograd.grad(grad.sum(), x)[0].tolist() == [6, 6]


def saved(value, **options):
    file = io.BytesIO()
    mytorch.save(value, file)
    file.seek(0)
    return mytorch.load(file, **options)


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), saved])
def test_copies_stay_on_the_device_and_share_memory(twin):
    base = counting(2, 3).cuda()
    whole, row = twin([base, base[1]])
    row.zero_()
    assert (whole.device, whole.tolist()) == (base.device, [[0, 1, 2], [0, 0, 0]])
    assert base[1].tolist() == [3, 4, 5]


def test_map_location():
    x = mytorch.ones(2)
    assert saved(x.cuda(), map_location="cpu").is_cpu
    assert saved(x, map_location="cuda").is_cuda
    assert saved(x, map_location=lambda storage, _: storage.cuda(0)).is_cuda
    with pytest.raises(RuntimeError, match="CUDA device 99 but"):
        saved(x, map_location={"cpu": "cuda:99"})


def test_resizing_keeps_the_leading_values():
    x = mytorch.tensor([1, 2], device="cuda")
    assert x.resize_(1000)[:2].tolist() == [1, 2]
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="resized to 0"):
        x.cpu()


def test_legacy_types():
    x = cuda.FloatTensor([1, 2])
    assert x.type() == "torch.cuda.FloatTensor"
    assert isinstance(x, cuda.FloatTensor) and not isinstance(x, mytorch.FloatTensor)
    assert isinstance(mytorch.ones(1).type(cuda.DoubleTensor), cuda.DoubleTensor)
    assert x.type("torch.FloatTensor").is_cpu
