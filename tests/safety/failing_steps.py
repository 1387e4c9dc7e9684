"""Fails each allocation of a training step in turn. Usage: failing_steps.py PROGRAM

It needs failing_malloc.c preloaded, and PYTHONMALLOC=malloc so that Python's objects count too.
"""

import contextlib
import copy
import ctypes
import gc
import itertools
import sys

import mytorch as torch
from mytorch import nn
from mytorch.nn import functional as F

SHIM = ctypes.CDLL(None)
COUNTDOWN, LIVE = (ctypes.c_long.in_dll(SHIM, name) for name in ("countdown", "live_blocks"))
FOR_EXTENSION = ctypes.c_bool.in_dll(SHIM, "failed_for_extension")


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.recur = nn.Embedding(5, 8), nn.LSTM(8, 8, batch_first=True)
        self.attend = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, tokens):
        x = self.attend(self.recur(self.embed(tokens))[0]).clone()
        x[:, 0, 1:].mul_(2)
        return torch.cat([x[:, -1], x[:, [0, 2]].amax(1)], 1)


def images():
    layers = [nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Dropout(), nn.Linear(392, 200))
    return model, torch.optim.SGD(model.parameters(), 0.1, 0.9), torch.randn(4, 8, 16, 16)


def sequences():
    model = Sequences()
    return model, torch.optim.AdamW(model.parameters()), torch.randint(5, (4, 6))


def perceptron():
    model = nn.Sequential(nn.Linear(30, 40), nn.GELU(), nn.Linear(40, 4))
    return model, torch.optim.Adam(model.parameters()), torch.randn(4, 30)


class Run:
    def __init__(self, name):
        self.model, self.optimizer, self.x = globals()[name]()
        self.mixed = name == "perceptron"
        self.scaler = torch.amp.GradScaler("cpu", 4.0, enabled=self.mixed)

    def step(self):
        with torch.autocast("cpu", torch.float16, enabled=self.mixed):
            loss = F.cross_entropy(self.model(self.x), torch.arange(4))
        self.scaler.scale(loss).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 100.0)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    def tensors(self):
        """Their bytes by name. The optimizer's state appears during the first step."""
        named = dict(self.model.state_dict())
        for index, state in self.optimizer.state_dict()["state"].items():
            named |= {f"{index}.{key}": value for key, value in state.items() if value is not None}
        return {name: tensor.numpy().tobytes() for name, tensor in named.items()}


def empty_caches():
    """While the result is held, mytorch must ask the system for all that it needs."""
    leaf = torch.ones(1, requires_grad=True)
    hoard = [(leaf.neg(), torch.empty(0, device="meta")) for _ in range(600)]
    with contextlib.suppress(RuntimeError):
        torch.empty(2**50)
    return hoard


def attempt(start, failing):
    """The tensors after a step, whether it raised, and whether it had that many allocations."""
    run = copy.deepcopy(start)
    gc.collect()  # which empties Python's free lists, so that each attempt allocates alike
    torch.manual_seed(0)
    _hoard, raised, COUNTDOWN.value = empty_caches(), False, failing
    try:
        run.step()
    except MemoryError:
        raised = True
    except RuntimeError as error:
        raised = True
        assert "can't allocate" in str(error)
    reached, COUNTDOWN.value = COUNTDOWN.value == 0, 0
    return run.tensors(), raised, reached


def live_blocks():
    gc.collect()
    sys._clear_type_cache()
    _hoard = empty_caches()
    return LIVE.value


def leaks(start, failing):
    before = live_blocks()
    attempt(start, failing)
    return FOR_EXTENSION.value and live_blocks() > before + 1  # `before` is a block too


def sweep(start):
    """Gives the number of allocations that the extension made."""
    before, after, ours = start.tensors(), attempt(start, 0)[0], 0
    for failing in itertools.count(1):
        print("allocation", failing, flush=True)
        now, raised, reached = attempt(start, failing)
        if not reached:
            return ours
        assert torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
        assert raised or now == after, "the failure was swallowed"
        for name, data in now.items():
            assert data in (before.get(name, bytes(len(data))), after[name]), f"{name} is torn"
        # CPython can leak a frame when an allocation of its own fails.
        if FOR_EXTENSION.value:
            ours += 1
            assert not (leaks(start, failing) and leaks(start, failing)), "it leaks each time"


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    SHIM.watch_loaded_code()
    # Out of memory, CPython 3.10 can skip an `__exit__`, and 3.13.0 crashes in making a function.
    ctypes.c_bool.in_dll(SHIM, "spare_interpreter").value = sys.version_info[:2] != (3, 11)
    fresh, warm = Run(sys.argv[1]), Run(sys.argv[1])
    warm.step()
    gc.freeze()
    print(sweep(fresh) + sweep(warm))
