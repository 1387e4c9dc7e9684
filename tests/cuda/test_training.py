"""Whole training steps on CUDA: they agree with the CPU, never wait, and resume exactly."""

import copy
import io

import pytest

import mytorch
import mytorch.nn.functional as F
from mytorch import nn, optim

pytestmark = pytest.mark.cuda


class Language(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.embed, self.norm, self.qkv = nn.Embedding(5, 16), nn.LayerNorm(16), nn.Linear(16, 48)
        self.head = nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Linear(16, 4))

    def forward(self, tokens):
        x = self.embed(tokens)
        qkv = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(*qkv, is_causal=True).transpose(1, 2).flatten(2)
        return self.head(x + mixed).mean(1)


def vision(dropout):
    return nn.Sequential(
        *(nn.Conv2d(2, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU()),
        *(nn.MaxPool2d(3, 2), nn.Conv2d(8, 8, 1), nn.AdaptiveAvgPool2d(2), nn.Flatten()),
        *(nn.Dropout(dropout), nn.Linear(32, 4)),
    )


def problem(kind, dropout=0.1):
    """A model, inputs and labels on the CPU. Tokens and windows collide in the backward pass."""
    mytorch.manual_seed(0)
    if kind == "language":
        return Language(dropout), mytorch.randint(5, (4, 9)), mytorch.arange(4)
    return vision(dropout), mytorch.randn(4, 2, 7, 7), mytorch.arange(4)


class Run:
    def __init__(self, kind, optimizer=optim.AdamW, **options):
        self.model, self.inputs, self.labels = (part.cuda() for part in problem(kind))
        self.optimizer = optimizer(self.model.parameters(), lr=0.01, **options)
        self.scaler = mytorch.amp.GradScaler(init_scale=256.0, growth_interval=2)

    def step(self):
        self.optimizer.zero_grad()
        with mytorch.autocast("cuda"):
            loss = F.cross_entropy(self.model(self.inputs), self.labels)
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    def parts(self):
        return self.model, self.optimizer, self.scaler

    def weights(self):
        return {name: value.tolist() for name, value in self.model.state_dict().items()}


@pytest.mark.parametrize("kind", ["language", "vision"])
def test_gradients_agree_with_the_cpu(kind, monkeypatch):
    monkeypatch.setattr(mytorch.backends.cudnn, "allow_tf32", False)
    on_host = problem(kind, dropout=0)
    on_device = [copy.deepcopy(part).cuda() for part in on_host]
    for model, inputs, labels in (on_host, on_device):
        F.cross_entropy(model(inputs), labels).backward()
    for ours, expected in zip(on_device[0].parameters(), on_host[0].parameters()):
        mytorch.testing.assert_close(ours.grad.cpu(), expected.grad, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "optimizer", "options"),
    [
        ("language", optim.AdamW, {"fused": True}),
        ("language", optim.Adam, {"fused": True, "amsgrad": True}),
        ("vision", optim.SGD, {"fused": True, "momentum": 0.9}),
    ],
)
def test_a_mixed_precision_step_never_waits_for_the_device(standin, kind, optimizer, options):
    run = Run(kind, optimizer, **options)
    run.step()
    before = run.weights()
    waits = standin.count("waits")
    for _ in range(3):  # the scale grows in one of them
        run.step()
    assert standin.count("waits") == waits
    assert run.weights() != before and run.scaler.get_scale() == 1024


@pytest.fixture
def deterministic():
    mytorch.use_deterministic_algorithms(True)
    yield
    mytorch.use_deterministic_algorithms(False)


@pytest.mark.usefixtures("deterministic")
@pytest.mark.parametrize("kind", ["language", "vision"])
def test_a_resumed_deterministic_run_continues_bit_for_bit(kind):
    whole, file = Run(kind), io.BytesIO()
    whole.step()
    mytorch.save([[p.state_dict() for p in whole.parts()], mytorch.cuda.get_rng_state()], file)
    for _ in range(3):
        whole.step()

    resumed = Run(kind)
    file.seek(0)
    states, random_state = mytorch.load(file)
    for part, state in zip(resumed.parts(), states):
        part.load_state_dict(state)
    mytorch.cuda.set_rng_state(random_state)
    for _ in range(3):
        resumed.step()
    assert resumed.weights() == whole.weights()
    assert resumed.scaler.state_dict() == whole.scaler.state_dict()
