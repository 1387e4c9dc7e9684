"""einops: the functions, and a small mixer built from its torch layers."""

import json

import torch
from einops import einsum, pack, rearrange, reduce, repeat, unpack
from einops.layers.torch import EinMix, Rearrange, Reduce
from torch import nn

torch.manual_seed(5)
images, labels = torch.randn(6, 3, 8, 8), torch.randint(0, 4, (6,))
model = nn.Sequential(
    Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=4, q=4),
    nn.Linear(48, 16),
    nn.LayerNorm(16),
    EinMix("b t d -> b u d", weight_shape="t u", bias_shape="u", t=4, u=6),
    nn.GELU(),
    Reduce("b u d -> b d", "mean"),
    nn.Linear(16, 4),
)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
losses = []
for _ in range(8):
    loss = nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())

x = torch.randn(2, 5, 12, requires_grad=True)
packed, shapes = pack([repeat(torch.ones(12), "d -> b d", b=2), x], "b * d")
q, k, v = rearrange(packed, "b n (three h d) -> three b h n d", three=3, h=2)
weights = einsum(q, k, "b h i d, b h j d -> b h i j").softmax(-1)
summary, rest = unpack(
    einsum(weights, v, "b h i j, b h j d -> b i h d").flatten(2), shapes, "b * d"
)
(summary.sum() + reduce(rest, "b n d -> b", "max").sum()).backward()

print(
    json.dumps(
        {
            "losses": losses,
            "logits": model(images)[0].tolist(),
            "summary": summary.flatten().tolist(),
            "grad": x.grad[0, 0].tolist(),
            "reductions": {
                how: reduce(images[0, :, :2, :2], "c h w -> c", how).tolist()
                for how in ["min", "max", "sum", "mean", "prod"]
            },
        }
    )
)
