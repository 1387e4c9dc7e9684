"""Inference at batch 1, and token-by-token decoding with a key-value cache."""

from collections.abc import Callable
from functools import partial
from typing import Any

from workloads import WORKLOADS, Step, Workload

Model = Callable[[Any], tuple[Any, Any]]


def mlp(torch: Any) -> tuple[Any, Any]:
    nn = torch.nn
    hidden = (nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU())
    return nn.Sequential(*hidden, nn.Linear(256, 10)), torch.randn(1, 784)


def resnet18(torch: Any) -> tuple[Any, Any]:
    nn = torch.nn

    def conv(i: int, o: int, kernel: int, stride: int = 1) -> Any:
        layer = nn.Conv2d(i, o, kernel, stride, kernel // 2, bias=False)
        return nn.Sequential(layer, nn.BatchNorm2d(o))

    class Block(nn.Module):
        def __init__(self, i: int, o: int) -> None:
            super().__init__()
            self.body = nn.Sequential(conv(i, o, 3, o // i), nn.ReLU(inplace=True), conv(o, o, 3))
            self.skip = nn.Identity() if i == o else conv(i, o, 1, 2)

        def forward(self, x: Any) -> Any:
            y = self.body(x)
            y += self.skip(x)
            return y.relu_()

    widths = [64, 64, 128, 128, 256, 256, 512, 512]
    model = nn.Sequential(
        *(conv(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)),
        *map(Block, [64, *widths], widths),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)),
    )
    return model, torch.randn(1, 3, 224, 224)


def bert(torch: Any, length: int) -> tuple[Any, Any]:
    """Four layers of BERT-base."""
    nn, width, heads = torch.nn, 768, 12

    class Layer(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.qkv = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
            self.out = nn.Sequential(nn.Linear(width, width), nn.Dropout(0.1))
            self.mlp = nn.Sequential(
                nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), nn.Dropout(0.1)
            )
            self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

        def forward(self, x: Any) -> Any:
            q, k, v = (f(x).view(1, length, heads, -1).transpose(1, 2) for f in self.qkv)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v)
            x = self.norms[0](x + self.out(mixed.transpose(1, 2).reshape(x.shape)))
            return self.norms[1](x + self.mlp(x))

    model = nn.Sequential(nn.Embedding(1000, width), *(Layer() for _ in range(4)))
    return model, torch.randint(1000, (1, length))


def predictor(make: Model, mode: str, torch: Any, device: str) -> Step:
    model, x = make(torch)
    model, x = model.to(device).eval(), x.to(device)

    def step() -> Any:
        with getattr(torch, mode)():
            return model(x)

    return step


def decoder(dtype_name: str, batch: int, width: int, torch: Any, device: str) -> Step:
    """One more token after 256, through four Llama blocks, written as `transformers` writes it.

    At width 1024 the weights take 180 MB in float32.
    """
    nn, dtype, past, size = torch.nn, getattr(torch, dtype_name), 256, 64
    linear = partial(nn.Linear, bias=False)

    class RMSNorm(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.weight = nn.Parameter(torch.ones(width))

        def forward(self, x: Any) -> Any:
            x = x.to(torch.float32)
            return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)).to(dtype)

    def rotate(x: Any, cos: Any, sin: Any) -> Any:
        return x * cos + torch.cat((-x[..., size // 2 :], x[..., : size // 2]), dim=-1) * sin

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.before, self.between = RMSNorm(), RMSNorm()
            self.qkv = nn.ModuleList(linear(width, width // share) for share in (1, 4, 4))
            self.out, self.down = linear(width, width), linear(width * 5 // 2, width)
            self.gate, self.up = (linear(width, width * 5 // 2) for _ in range(2))
            self.register_buffer("cache", torch.randn(2, batch, width // 4 // size, past, size))

        def forward(self, x: Any, cos: Any, sin: Any) -> Any:
            h = self.before(x)
            q, k, v = (f(h).view(batch, 1, -1, size).transpose(1, 2) for f in self.qkv)
            k = torch.cat((self.cache[0], rotate(k, cos, sin)), dim=-2)
            v = torch.cat((self.cache[1], v), dim=-2)
            q = rotate(q, cos, sin)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)
            x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
            h = self.between(x)
            return x + self.down(nn.functional.silu(self.gate(h)) * self.up(h))

    ends = [nn.Embedding(4096, width), RMSNorm(), linear(width, 4096)]
    embed, norm, head, *blocks = nn.ModuleList(ends + [Block() for _ in range(4)]).to(device, dtype)
    rates = (10000.0 ** (-torch.arange(0, size, 2) / size)).to(device)
    tokens = torch.randint(4096, (batch, 1)).to(device)

    def step() -> Any:
        with torch.no_grad():
            angles = torch.cat((rates, rates)) * past
            x, cos, sin = embed(tokens), angles.cos().to(dtype), angles.sin().to(dtype)
            for block in blocks:
                x = block(x, cos, sin)
            logits = head(norm(x))[:, -1].float()
            logits.argmax(-1)
            return logits

    return step


PREDICTORS: list[tuple[str, Model, str]] = [
    ("infer_mlp", mlp, "no_grad"),
    ("infer_mlp_mode", mlp, "inference_mode"),
    ("infer_resnet18", resnet18, "inference_mode"),
    ("infer_bert_16", partial(bert, length=16), "no_grad"),
    ("infer_bert_128", partial(bert, length=128), "inference_mode"),
]
for name, make, mode in PREDICTORS:
    WORKLOADS[name] = Workload("inference", 1, partial(predictor, make, mode))

for name, dtype_name, batch, width in [
    ("decode_float32", "float32", 1, 1024),
    ("decode_bfloat16", "bfloat16", 1, 1024),
    ("decode_4_beams", "float32", 4, 1024),
    ("decode_small", "float32", 1, 256),
]:
    WORKLOADS[name] = Workload("decoding", 1, partial(decoder, dtype_name, batch, width))
