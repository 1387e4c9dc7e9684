"""The work that mytorch and PyTorch are timed on.

A workload takes the library and a device, and returns a function that does one step and
returns a tensor. The first steps' results must agree between the two libraries, or the
time does not count. `goal` is how many times faster than PyTorch eager the CPU must be.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Step = Callable[[], Any]
Build = Callable[[Any, str], Step]


@dataclass(frozen=True)
class Workload:
    group: str
    goal: float
    build: Build


WORKLOADS: dict[str, Workload] = {}


def workload(group: str, goal: float) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        WORKLOADS[build.__name__] = Workload(group, goal, build)
        return build

    return register


def expression(name: str, group: str, goal: float, shape: tuple[int, ...], source: str) -> None:
    """Register an expression over random tensors `a`, `b` and `w` (which requires grad)."""

    def build(torch: Any, device: str) -> Step:
        a, b, w = (torch.randn(shape).to(device) for _ in range(3))
        names = {"torch": torch, "F": torch.nn.functional, "a": a, "b": b, "w": w.requires_grad_()}
        step: Step = eval(f"lambda: {source}", names)
        return step

    WORKLOADS[name] = Workload(group, goal, build)


expression("add", "calls", 6, (8,), "a + b")
expression("mul_scalar", "calls", 10, (8,), "a * 2.0")
expression("add_recorded", "calls", 6, (8,), "w + b")
expression("slice", "calls", 6, (8,), "a[1:3]")
expression("sum_keyword", "calls", 6, (8, 8), "torch.sum(a, dim=1)")
expression("matmul_8", "calls", 5, (8, 8), "a @ b")
expression("backward", "calls", 10, (8,), "torch.autograd.grad((w * b).tanh().sum(), w)[0]")

expression("add_64MB", "kernels", 3, (4096, 4096), "a + b")
expression("tanh", "kernels", 3, (1024, 1024), "a.tanh()")
expression("gelu", "kernels", 1.2, (1024, 1024), "F.gelu(a)")
expression("softmax", "kernels", 1.2, (4096, 256), "a.softmax(-1)")
expression("layer_norm", "kernels", 1.2, (4096, 256), "F.layer_norm(a, (256,))")
expression("sum_columns", "kernels", 1, (1024, 1024), "a.sum(0)")
expression("transpose_copy", "kernels", 2, (1024, 1024), "a.t().contiguous()")
expression("dropout", "kernels", 5, (1024, 1024), "F.dropout(a, 0.1)")
expression("randn", "kernels", 3, (1024, 1024), "torch.randn_like(a)")
expression("sort", "kernels", 3, (1 << 19,), "a.sort().values")
expression("matmul_1024", "kernels", 0.97, (1024, 1024), "a @ b")


def trainer(torch: Any, device: str, model: Any, x: Any, y: Any, amp: Any = None) -> Step:
    """One AdamW step on a classification loss, written as users write it."""
    model, x, y = model.to(device), x.to(device), y.to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    scaler = torch.amp.GradScaler(device, init_scale=256.0, enabled=amp is torch.float16)

    def step() -> Any:
        optimizer.zero_grad()
        with torch.amp.autocast(device, dtype=amp, enabled=amp is not None):
            loss = torch.nn.functional.cross_entropy(model(x).flatten(0, -2), y.flatten())
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss

    return step


def mlp(torch: Any, device: str, batch: int, widths: list[int], amp: Any = None) -> Step:
    nn = torch.nn
    layers = [m for i, o in itertools.pairwise(widths) for m in (nn.Linear(i, o), nn.ReLU())]
    x, y = torch.randn(batch, widths[0]), torch.randint(widths[-1], (batch,))
    return trainer(torch, device, nn.Sequential(*layers[:-1]), x, y, amp)


def gpt(
    torch: Any, device: str, batch: int, length: int, width: int, depth: int, amp: Any = None
) -> Step:
    nn, vocabulary, heads = torch.nn, 256, width // 32

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
            self.out = nn.Sequential(nn.Linear(width, width), nn.Dropout(0.1))
            self.mlp = nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, 4 * width),
                nn.GELU(),
                nn.Linear(4 * width, width),
                nn.Dropout(0.1),
            )

        def forward(self, x: Any) -> Any:
            q, k, v = self.qkv(x).view(batch, length, 3, heads, 32).permute(2, 0, 3, 1, 4)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
            return x + self.mlp(x)

    model = nn.Sequential(
        nn.Embedding(vocabulary, width),
        *(Block() for _ in range(depth)),
        nn.LayerNorm(width),
        nn.Linear(width, vocabulary),
    )
    tokens = torch.randint(vocabulary, (batch, length + 1))
    return trainer(torch, device, model, tokens[:, :-1], tokens[:, 1:], amp)


def recurrent(torch: Any, kind: str) -> Any:
    nn = torch.nn

    class Model(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.embed, self.head = nn.Embedding(256, 64), nn.Linear(128, 256)
            self.layers = getattr(nn, kind)(64, 128, num_layers=2)

        def forward(self, x: Any) -> Any:
            return self.head(self.layers(self.embed(x))[0])

    return Model()


def recurrent_training(torch: Any, device: str, kind: str) -> Step:
    tokens = torch.randint(256, (65, 16))
    return trainer(torch, device, recurrent(torch, kind), tokens[:-1], tokens[1:])


def recurrent_inference(torch: Any, device: str, kind: str, length: int) -> Step:
    model, tokens = recurrent(torch, kind).to(device), torch.randint(256, (length, 1)).to(device)
    step: Step = torch.no_grad()(lambda: model(tokens))
    return step


def resnet(
    torch: Any, device: str, batch: int, side: int, widths: list[int], amp: Any = None
) -> Step:
    nn = torch.nn

    def conv(i: int, o: int, stride: int = 1) -> Any:
        return nn.Sequential(nn.Conv2d(i, o, 3, stride, 1, bias=False), nn.BatchNorm2d(o))

    class Stage(nn.Module):
        def __init__(self, i: int, o: int) -> None:
            super().__init__()
            self.down = nn.Sequential(conv(i, o, 1 if i == 3 else 2), nn.ReLU(inplace=True))
            self.body = nn.Sequential(conv(o, o), nn.ReLU(inplace=True), conv(o, o))

        def forward(self, x: Any) -> Any:
            x = self.down(x)
            return (x + self.body(x)).relu()

    stages = [Stage(i, o) for i, o in zip([3, *widths], widths)]
    model = nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10))
    x, y = torch.randn(batch, 3, side, side), torch.randint(10, (batch,))
    return trainer(torch, device, model, x, y, amp)


@workload("training", 6)
def mlp_tiny(torch: Any, device: str) -> Step:
    return mlp(torch, device, 32, [16, 64, 64, 4])


@workload("training", 2)
def mlp_mnist(torch: Any, device: str) -> Step:
    return mlp(torch, device, 64, [784, 256, 256, 10])


@workload("training", 2)
def cnn_mnist(torch: Any, device: str) -> Step:
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(800, 10)),
    )
    return trainer(torch, device, model, torch.randn(64, 1, 28, 28), torch.randint(10, (64,)))


@workload("training", 1.2)
def resnet_cifar(torch: Any, device: str) -> Step:
    return resnet(torch, device, 32, 32, [32, 64, 128])


@workload("training", 1.5)
def gpt_char(torch: Any, device: str) -> Step:
    return gpt(torch, device, 12, 64, 128, 4)


@workload("training", 1.3)
def lstm_char(torch: Any, device: str) -> Step:
    return recurrent_training(torch, device, "LSTM")


@workload("training", 1)
def gru_char(torch: Any, device: str) -> Step:
    return recurrent_training(torch, device, "GRU")


@workload("inference", 1)
def lstm_batch_1(torch: Any, device: str) -> Step:
    return recurrent_inference(torch, device, "LSTM", 64)


@workload("inference", 1)
def lstm_one_token(torch: Any, device: str) -> Step:
    return recurrent_inference(torch, device, "LSTM", 1)


@workload("inference", 1)
def gru_batch_1(torch: Any, device: str) -> Step:
    return recurrent_inference(torch, device, "GRU", 64)


# These goals hold on a CPU without native 16-bit arithmetic; with it, the goal is 1.2.
@workload("autocast", 10)
def gpt_bfloat16(torch: Any, device: str) -> Step:
    return gpt(torch, device, 4, 64, 128, 2, torch.bfloat16)


@workload("autocast", 10)
def mlp_float16(torch: Any, device: str) -> Step:
    return mlp(torch, device, 64, [784, 256, 256, 10], torch.float16)


@workload("autocast", 10)
def resnet_bfloat16(torch: Any, device: str) -> Step:
    return resnet(torch, device, 8, 32, [32, 64], torch.bfloat16)


# The same steps without autocast, to show what it costs.
FLOAT32_TWINS = {
    "gpt_bfloat16": "gpt_float32",
    "mlp_float16": "mlp_mnist",
    "resnet_bfloat16": "resnet_float32",
}


@workload("twins", 1.2)
def gpt_float32(torch: Any, device: str) -> Step:
    return gpt(torch, device, 4, 64, 128, 2)


@workload("twins", 1.2)
def resnet_float32(torch: Any, device: str) -> Step:
    return resnet(torch, device, 8, 32, [32, 64])


# Sized to fill a GPU; run only with --device cuda.
@workload("gpu", 1.1)
def gpt_124m_shape(torch: Any, device: str) -> Step:
    return gpt(torch, device, 16, 1024, 768, 12, torch.bfloat16)


@workload("gpu", 1.1)
def resnet_wide(torch: Any, device: str) -> Step:
    return resnet(torch, device, 256, 64, [64, 128, 256, 512], torch.float16)
