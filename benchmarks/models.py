"""Training beyond the usual shapes: separable convolutions, embeddings, odd sizes and float64."""

from collections.abc import Callable
from functools import partial
from typing import Any

from workloads import WORKLOADS, Step, Workload, gpt, mlp, resnet, trainer, workload


def passes(
    make: Callable[[Any], Any], shape: tuple[int, ...], torch: Any, device: str, **options: str
) -> Step:
    """A layer's forward and backward pass. `options` name its dtype or memory format."""
    form = {key: getattr(torch, value) for key, value in options.items()}
    layer = make(torch.nn).to(device, **form)
    x = torch.randn(shape).to(device, **form).requires_grad_()
    y = layer(x)
    grad = torch.randn(y.shape).to(device, **form)
    return lambda: torch.autograd.grad(layer(x), [x, *layer.parameters()], grad)[0]


def inverted_residual(nn: Any) -> Any:
    """The body of a MobileNetV2 block."""
    return nn.Sequential(
        *(nn.Conv2d(32, 192, 1, bias=False), nn.BatchNorm2d(192), nn.ReLU6(inplace=True)),
        nn.Conv2d(192, 192, 3, 1, 1, groups=192, bias=False),
        *(nn.BatchNorm2d(192), nn.ReLU6(inplace=True)),
        *(nn.Conv2d(192, 32, 1, bias=False), nn.BatchNorm2d(32)),
    )


SEPARABLE: dict[str, tuple[Callable[[Any], Any], tuple[int, ...]]] = {
    "depthwise": (lambda nn: nn.Conv2d(96, 96, 3, 1, 1, groups=96), (8, 96, 28, 28)),
    "depthwise_s2": (lambda nn: nn.Conv2d(96, 96, 3, 2, 1, groups=96), (8, 96, 56, 56)),
    "depthwise_7": (lambda nn: nn.Conv2d(192, 192, 7, 1, 3, groups=192), (8, 192, 14, 14)),
    "conv_1x1": (lambda nn: nn.Conv2d(96, 192, 1), (8, 96, 28, 28)),
    "mobilenet": (inverted_residual, (8, 32, 28, 28)),
}
for name, (make, shape) in SEPARABLE.items():
    for suffix, layout in [("", "contiguous_format"), ("_last", "channels_last")]:
        build = partial(passes, make, shape, memory_format=layout)
        WORKLOADS[name + suffix] = Workload("separable", 1, build)


@workload("embeddings", 1)
def embedding_table(torch: Any, device: str) -> Step:
    nn = torch.nn
    model = nn.Sequential(nn.Embedding(100_000, 64), nn.Flatten(), nn.Linear(16 * 64, 10))
    return trainer(torch, device, model, torch.randint(100_000, (512, 16)), torch.arange(512) % 10)


@workload("embeddings", 1)
def embedding_bag(torch: Any, device: str) -> Step:
    model = torch.nn.Sequential(torch.nn.EmbeddingBag(50_000, 64), torch.nn.Linear(64, 10))
    return trainer(torch, device, model, torch.randint(50_000, (1024, 64)), torch.arange(1024) % 10)


@workload("embeddings", 1)
def bag_lookup(torch: Any, device: str) -> Step:
    table = torch.randn(200_000, 64).to(device)
    indices = torch.randint(200_000, (40_960,)).to(device)
    offsets = torch.arange(0, 40_960, 20).to(device)
    return lambda: torch.nn.functional.embedding_bag(indices, table, offsets, mode="sum")


def product(m: int, k: int, n: int, dtype: str, torch: Any, device: str) -> Step:
    a, b = (torch.randn(shape).to(device, getattr(torch, dtype)) for shape in [(m, k), (k, n)])
    return lambda: a @ b


for m, k, n in [(67, 131, 45), (257, 511, 129), (1001, 999, 1003), (3, 4099, 1031), (5003, 37, 7)]:
    WORKLOADS[f"mm_{m}x{k}x{n}"] = Workload("odd", 1, partial(product, m, k, n, "float32"))


@workload("odd", 1)
def mlp_odd(torch: Any, device: str) -> Step:
    return mlp(torch, device, 37, [301, 517, 129, 11])


@workload("odd", 1)
def resnet_odd(torch: Any, device: str) -> Step:
    return resnet(torch, device, 7, 37, [19, 35, 67])


@workload("odd", 1)
def gpt_odd(torch: Any, device: str) -> Step:
    return gpt(torch, device, 3, 77, 160, 2)


for side in (96, 768):
    build = partial(product, side, side, side, "float64")
    WORKLOADS[f"matmul_{side}_double"] = Workload("float64", 0.97, build)

WORKLOADS["conv_double"] = Workload(
    "float64",
    1,
    partial(passes, lambda nn: nn.Conv2d(32, 64, 3, 1, 1), (8, 32, 28, 28), dtype="float64"),
)


@workload("float64", 1)
def mlp_double(torch: Any, device: str) -> Step:
    nn = torch.nn
    hidden = (nn.Linear(784, 256), nn.Tanh(), nn.Linear(256, 256), nn.Tanh())
    model = nn.Sequential(*hidden, nn.Linear(256, 10)).double()
    return trainer(torch, device, model, torch.randn(64, 784).double(), torch.randint(10, (64,)))
