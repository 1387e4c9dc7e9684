"""Everyday PyTorch with annotations. test_types.py runs it, and checks it with `mypy --strict`."""

from typing import Any

import numpy as np
from typing_extensions import assert_type

import mytorch as torch
import mytorch.nn.functional as F
from mytorch import Tensor, nn
from mytorch.utils.data import DataLoader, Dataset, random_split


class Pairs(Dataset[tuple[Tensor, int]]):
    def __len__(self) -> int:
        return 8

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.randn(1, 4, 4), index % 2


class Net(nn.Module):
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 2, 3, padding="same"), nn.BatchNorm2d(2), nn.ReLU())
        self.blocks = nn.ModuleList([nn.Linear(8, 8) for _ in range(2)])
        self.head = nn.Linear(8, 2)
        self.gain = nn.Parameter(torch.ones(2))
        self.register_buffer("offset", torch.zeros(2))
        nn.init.kaiming_normal_(self.head.weight, nonlinearity="relu")
        nn.init.zeros_(self.head.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(self.stem(x), 2).view(x.size(0), -1)
        for block in self.blocks:
            x = x + F.dropout(F.gelu(block(x)), p=0.1, training=self.training)
        return F.linear(x, self.head.weight) * self.gain + self.offset


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return 2 * x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return 2 * grad


@torch.no_grad()
def accuracy(model: nn.Module, x: Tensor, y: torch.LongTensor) -> float:
    logits: Tensor = model.eval()(x)
    return (logits.argmax(dim=-1) == y).float().mean().item()


def pooled(x: Tensor) -> Tensor:
    return F.max_pool2d(x, kernel_size=(2, 2))


torch.manual_seed(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
model = Net().to(device)
assert_type(model, Net)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, betas=(0.9, 0.95))
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=4)
scaler = torch.amp.GradScaler(device.type, enabled=False)
train, _ = random_split(Pairs(), [6, 2], generator=torch.Generator().manual_seed(1))
total = 0.0
for images, labels in DataLoader(train, batch_size=3, shuffle=True):
    optimizer.zero_grad(set_to_none=True)
    with torch.autocast(device.type, dtype=torch.bfloat16):
        loss = F.cross_entropy(model(images.to(device)), labels.to(device), label_smoothing=0.1)
    scaler.scale(loss).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(optimizer)
    scaler.update()
    schedule.step()
    total += loss.item()
with torch.no_grad():
    for parameter in model.parameters():
        if parameter.grad is not None:
            parameter -= 0.1 * parameter.grad
    torch._foreach_mul_(list(model.parameters()), 0.9)
torch.save({"model": model.state_dict()}, "net.pt")
model.load_state_dict(torch.load("net.pt", map_location="cpu")["model"])
assert_type(accuracy(model, torch.ones(1, 1, 4, 4, device=device), torch.ones(1).to(device)), float)

x = torch.from_numpy(np.eye(3, dtype=np.float32)).requires_grad_()
rows, columns = x.shape
values, indices = torch.topk(x, k=2, dim=1)
(slope,) = torch.autograd.grad(Double.apply(x).sum(), x)
x.register_hook(lambda grad: grad).remove()
assert_type(x.size(), torch.Size)
assert_type(x.shape[1:], torch.Size)
assert_type(x.size(-1), int)
assert_type(x.max(dim=0).indices, Tensor)
assert_type(x.sort(), torch.return_types.sort)
assert_type(torch.linalg.svd(x).Vh, Tensor)
assert_type(torch.fft.rfft(x).abs(), Tensor)
assert_type(torch.special.expit(x), Tensor)
assert_type(torch.einsum("ij,jk->ik", x, x), Tensor)
assert_type(torch.cat([x, x @ x.T], dim=0).split(2)[0], Tensor)
assert_type(torch.where(x > 0, x, 0.0).clamp(min=0).sum(dim=(0, 1), keepdim=True), Tensor)
assert_type(x[None, ..., 1:].masked_fill(torch.tensor([True, False]), -torch.inf), Tensor)
assert_type(torch.arange(0, 6, 2, dtype=torch.long).unsqueeze(0).expand(2, -1), Tensor)
assert_type(x.to("cpu", torch.float64, non_blocking=True).permute(1, 0).contiguous(), Tensor)
assert_type(x.nonzero(), Tensor)
assert_type(torch.distributions.Normal(x, 1.0).rsample((2,)), Tensor)
assert_type(torch.distributed.is_available(), bool)
assert_type(F.interpolate(pooled(torch.ones(1, 1, 2, 2)), scale_factor=2.0), Tensor)
assert torch.finfo(x.dtype).eps > 0 and x.detach().numpy().shape == (rows, columns)
torch.backends.cudnn.benchmark = False
torch.testing.assert_close(torch.compile(pooled, backend="eager")(x[None]), pooled(x[None]))
