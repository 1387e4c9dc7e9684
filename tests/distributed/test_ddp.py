import collections
import copy
import dataclasses
import gc
import io
import pickle

import pytest

import mytorch as torch
from distributed.replicas import (
    TINY,
    assert_grads,
    batch,
    check_steps,
    grads,
    mean_grads,
    mlp,
    square,
)
from mytorch import distributed as dist
from mytorch import nn
from mytorch.distributed.algorithms import ddp_comm_hooks
from mytorch.distributed.algorithms.ddp_comm_hooks import (
    default_hooks,
    post_localSGD_hook,
    powerSGD_hook,
)
from mytorch.distributed.algorithms.model_averaging.averagers import PeriodicModelAverager
from mytorch.distributed.utils import _moved_to
from mytorch.nn.parallel import DistributedDataParallel as DDP
from mytorch.utils.checkpoint import checkpoint
from mytorch.utils.data import DistributedSampler

OPTIONS = [
    {},
    {"bucket_cap_mb": TINY},
    {"bucket_cap_mb_list": [TINY, 1e-4], "gradient_as_bucket_view": True},
    {"static_graph": True, "bucket_cap_mb": TINY},
    {"find_unused_parameters": True, "bucket_cap_mb": TINY, "gradient_as_bucket_view": True},
]


def on_training(rank, options):
    model = DDP(mlp(seed=rank), **options)
    torch.testing.assert_close(model.module.state_dict(), mlp().state_dict(), rtol=0, atol=0)
    assert next(iter(model.state_dict())) == "module.0.weight"
    check_steps(model)
    kept, values = grads(model), [grad.clone() for grad in grads(model)]
    model.zero_grad()
    square(model, rank, 7).backward()
    assert all(map(torch.equal, kept, values)) != options.get("gradient_as_bucket_view", False)

    kept = grads(model)
    model.zero_grad(set_to_none=False)
    with model.no_sync():
        square(model, rank, 1).backward()
    square(model, rank, 2).backward()
    assert_grads(model, mean_grads(model.module, lambda m, r: square(m, r, 1) + square(m, r, 2)))
    assert all(old is new for old, new in zip(kept, grads(model)))
    check_steps(model, lambda m, r, step: square(m, r, step) + square(m, r, step + 1), steps=1)
    return [grad.tolist() for grad in grads(model)]


@pytest.mark.parametrize("options", OPTIONS, ids=range(len(OPTIONS)))
def test_gradients_are_the_mean_over_ranks(pair, options):
    first, second = pair.run(on_training, options)
    assert first == second


def test_four_ranks_agree_bit_for_bit(quartet):
    first, *others = quartet.run(on_training, OPTIONS[1])
    assert others == [first] * 3


def on_overlap(rank):
    """Backward stops half way until the first bucket is done, which needs no help from it."""
    model, seen = DDP(mlp(), bucket_cap_mb=TINY), []
    expected = mean_grads(model.module, square)

    def pause(grad):
        bucket = model.reducer.buckets[0]
        while not bucket.reduction.is_completed():
            pass
        seen.append((bucket.buffer.clone(), model.module[0].weight.grad))

    model.module[1].register_forward_hook(lambda layer, x, y: y.register_hook(pause) and None)
    square(model, rank).backward()
    ((reduced, earlier_grad),) = seen
    torch.testing.assert_close(reduced, expected[-1])
    assert earlier_grad is None


def test_a_bucket_finishes_before_backward_ends(pair):
    pair.run(on_overlap)


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(3))

    def forward(self, x, path):
        for number in path:
            x = self.layers[number](x)
        return {"y": x * 2, "ignored": self.layers[2](x)}


def along(paths):
    def loss(model, rank, step=0):
        x = batch(rank, step).requires_grad_()
        return model(x, paths(rank, step))["y"].square().mean()

    return loss


def on_varying_graphs(rank):
    check_steps(DDP(Branches(), bucket_cap_mb=TINY), along(lambda r, s: [r, 2, 1 - r]))
    for view in (False, True):
        model = DDP(
            Branches(),
            bucket_cap_mb=TINY,
            find_unused_parameters=True,
            gradient_as_bucket_view=view,
        )
        check_steps(model, along(lambda r, s: [[r], [0] * r, [], [2 - r]][s]), steps=4)
    first, second = along(lambda r, s: [r]), along(lambda r, s: [2])
    model.zero_grad()
    with model.no_sync():
        first(model, rank).backward()
    second(model, rank).backward()
    assert_grads(model, mean_grads(model.module, lambda m, r: first(m, r) + second(m, r)))
    skipping = {"find_unused_parameters": True, "skip_all_reduce_unused_params": True}
    check_steps(DDP(Branches(), bucket_cap_mb=TINY, **skipping), along(lambda r, s: [s]))

    static = DDP(Branches(), static_graph=True, bucket_cap_mb=TINY)
    check_steps(static, first)
    with pytest.raises(RuntimeError, match=r"graph has changed.*layers.2"):
        second(static, rank).backward()

    strict = DDP(Branches())
    along(lambda r, s: [0, 2])(strict, rank).backward()
    with pytest.raises(RuntimeError, match=r"finished reduction.*layers.1.weight.*find_unused"):
        second(strict, rank)
    check_steps(strict, along(lambda r, s: [0, 1, 2]))


def test_graphs_that_differ_between_ranks_and_steps(pair):
    pair.run(on_varying_graphs)


@dataclasses.dataclass
class Output:
    parts: collections.UserDict


class Skipping(nn.Linear):
    def forward(self, x, skips):
        return Output(collections.UserDict(y=x * 2 if skips else super().forward(x)))


def on_wrapped_outputs(rank):
    def loss(model, rank, step):
        return model(batch(rank, step).requires_grad_(), rank == step).parts["y"].sum()

    check_steps(DDP(Skipping(4, 4), find_unused_parameters=True), loss)


def test_a_rank_that_uses_no_parameter_is_seen_through_a_dataclass(pair):
    pair.run(on_wrapped_outputs)


class Recomputing(nn.Module):
    def __init__(self, reentrant, times):
        super().__init__()
        self.first, self.middle = nn.Linear(4, 4), nn.Linear(4, 4)
        self.reentrant, self.times = reentrant, times

    def forward(self, x):
        x = self.first(x)
        for _ in range(self.times):
            x = checkpoint(self.middle, x.tanh(), use_reentrant=self.reentrant)
        return x


def on_checkpoints(rank):
    for options in OPTIONS:
        check_steps(DDP(Recomputing(False, 2), **options))
    check_steps(DDP(Recomputing(True, 1), bucket_cap_mb=TINY))
    check_steps(DDP(Recomputing(True, 2), static_graph=True, bucket_cap_mb=TINY))
    model = DDP(Recomputing(True, 2))
    with pytest.raises(RuntimeError, match="ready only once, but middle"):
        square(model, rank).backward()


def test_activation_checkpoints(pair):
    pair.run(on_checkpoints)


class Withholding(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        return x * weight

    @staticmethod
    def backward(ctx, grad):
        return grad, None


class Assorted(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 2).to(memory_format=torch.channels_last)
        self.tied, self.wide = self.conv, nn.Linear(2, 2).double()
        self.frozen = nn.Parameter(torch.randn(()), requires_grad=False)
        self.phase = nn.Parameter(torch.randn(2, dtype=torch.complex64))
        self.empty = nn.Parameter(torch.zeros(0))

    def forward(self, x):
        x = self.tied(self.conv(x)) * self.frozen + self.empty.sum()
        return self.wide((x * self.phase).abs().double())


def on_assorted_parameters(rank):
    torch.manual_seed(rank)
    for options in OPTIONS:
        model = DDP(Assorted(), **options)
        check_steps(model, lambda m, r, s: m(batch(r, s, (2, 2, 4, 4))).mean())
        assert model.module.conv.weight.grad.stride() == model.module.conv.weight.stride()

    layer = nn.Linear(4, 4)
    layer.forward = lambda x: Withholding.apply(x + layer.bias, layer.weight[0])
    model = DDP(layer)
    layer.bias.register_post_accumulate_grad_hook(
        lambda bias: bias.grad.fill_(rank) is bias or None
    )
    for _ in range(2):
        model(batch(rank)).sum().backward()
    assert not layer.weight.grad.any() and layer.bias.grad.tolist() == [0.5] * 4


def test_shared_frozen_strided_and_mixed_parameters(pair):
    pair.run(on_assorted_parameters)


def on_penalty(rank):
    def loss(model, rank, step):
        x = batch(rank, step).requires_grad_()
        y = model(x).sum()
        return y + torch.autograd.grad(y, x, create_graph=True)[0].square().sum()

    for options in OPTIONS:
        check_steps(DDP(mlp(), **options), loss)


def test_a_gradient_penalty_is_no_step(pair):
    pair.run(on_penalty)


def on_buffers(rank):
    def start(**options):
        layer = nn.BatchNorm1d(4)
        layer.running_mean.fill_(rank + 1)
        layer.running_var.fill_(rank + 1)
        nn.init.constant_(layer.bias, rank)
        DDP._set_params_and_buffers_to_ignore_for_model(layer, ["running_var", "bias"])
        return DDP(layer, **options).eval(), layer

    assert start(broadcast_buffers=False)[1].running_mean[0] == rank + 1
    assert start(init_sync=False)[1].running_mean[0] == rank + 1
    for syncs in (False, True):
        model, layer = start(forward_sync_buffers=syncs)
        assert (layer.running_mean[0], layer.running_var[0], layer.bias[0]) == (1, rank + 1, rank)
        layer.running_mean = torch.full((4,), rank + 5.0)
        ((model(batch(rank)) + model(batch(rank))).sum() * rank).backward()
        assert layer.running_mean[0] == (5 if syncs else rank + 5)
        assert layer.bias.grad[0] == 6 * rank
    with torch.no_grad():
        for _ in range(1 + 2 * rank):  # after the first, evaluation needs no other rank
            model(batch(rank))


def test_buffers_follow_rank_zero_unless_ignored(pair):
    pair.run(on_buffers)


def on_interruption(rank):
    model = DDP(mlp(), bucket_cap_mb=TINY)
    for _ in range(2):
        handle = model.module[0].bias.register_hook(lambda grad: 1 // 0)
        with pytest.raises(ZeroDivisionError):
            square(model, rank).backward()
        handle.remove()
        check_steps(model, steps=1)


def test_training_goes_on_after_an_exception_in_backward(pair):
    pair.run(on_interruption)


def on_copies(rank):
    model, file = DDP(mlp(), find_unused_parameters=True), io.BytesIO()
    check_steps(model, steps=1)
    torch.save(model, file)
    file.seek(0)
    loaded = torch.load(file, weights_only=False)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), loaded):
        assert twin.find_unused_parameters and twin.module is not model.module
        check_steps(twin, steps=2)
    module = model.module
    del model
    gc.collect()
    assert not module[0].weight._post_accumulate_grad_hooks


def test_pickles_and_copies_train_and_a_dropped_wrapper_lets_go(pair):
    pair.run(on_copies)


def on_refusals(rank):
    for error, phrase, module, options in [
        (
            RuntimeError,
            r"rank 0 has weight.*\[2, 3\].*rank 1.*\[3, 3\]",
            nn.Linear(3, 2 + rank),
            {},
        ),
        (RuntimeError, "rank 0 has nothing more", nn.Linear(3, 2, bias=bool(rank)), {}),
        (RuntimeError, "without a gradient", mlp().append(nn.PReLU().requires_grad_(not rank)), {}),
        (RuntimeError, "not needed", nn.ReLU(), {}),
        (RuntimeError, "uninitialized", nn.LazyLinear(2), {}),
        (ValueError, r"device_ids \[0\]", mlp(), {"device_ids": [0]}),
        (ValueError, "-1", mlp(), {"bucket_cap_mb": -1}),
        (NotImplementedError, "mixed_precision", mlp(), {"mixed_precision": object()}),
    ]:
        with pytest.raises(error, match=phrase):
            DDP(module, **options)
    model = DDP(mlp()).double()
    with pytest.raises(RuntimeError, match="before wrapping"):
        model(batch(0).double()).sum().backward()
    short = torch.futures.Future()
    short.set_result(torch.zeros(3))
    for answer, phrase in ((None, "must return a torch.futures"), (short, r"holds \[3\]")):
        model = DDP(mlp())
        model.register_comm_hook(answer, lambda state, bucket: state)
        with pytest.raises(RuntimeError, match="only be called once"):
            model.register_comm_hook(None, print)
        with pytest.raises(RuntimeError, match=phrase):
            square(model, rank).backward()


def test_bad_models_options_and_hooks_are_refused_on_every_rank(pair):
    pair.run(on_refusals)


def on_hooks(rank):
    seen = []

    def watching(state, bucket):
        seen.append((bucket.index(), bucket.is_last()))
        for parameter, grad in zip(bucket.parameters(), bucket.gradients(), strict=True):
            assert grad.equal(parameter.grad)
        return default_hooks.allreduce_hook(state, bucket)

    for hook, error in [
        (watching, 1e-6),
        (default_hooks.fp16_compress_hook, 1e-3),
        (default_hooks.bf16_compress_hook, 1e-2),
        (default_hooks.fp16_compress_wrapper(default_hooks.allreduce_hook), 1e-3),
        (default_hooks.bf16_compress_wrapper(default_hooks.allreduce_hook), 1e-2),
    ]:
        model = DDP(mlp(), **OPTIONS[-1])
        model.register_comm_hook(None, hook)
        check_steps(model, steps=2, rtol=error, atol=error)
        assert grads(model)[0].equal(grads(model)[0].half().float()) == (error > 1e-6)
    assert seen == [(index, index == 5) for index in range(6)] * 2

    model = DDP(mlp())
    ddp_comm_hooks.register_ddp_comm_hook(ddp_comm_hooks.DDPCommHookType.NOOP, model)
    square(model, rank).backward()
    assert_grads(model, mean_grads(model.module, lambda twin, _: square(twin, rank)))


def test_communication_hooks(pair):
    pair.run(on_hooks)


def on_power_sgd(rank):
    """With error feedback nothing is lost: what was sent and what is held back add up."""
    for hook in (powerSGD_hook.powerSGD_hook, powerSGD_hook.batched_powerSGD_hook):
        for width in (1, 3):
            model = DDP(nn.Linear(20, 20, bias=False))
            state = powerSGD_hook.PowerSGDState(None, width, start_powerSGD_iter=2)
            model.register_comm_hook(state, hook)
            total = torch.zeros(20, 20)
            for _ in range(6):
                model.zero_grad()
                (model(torch.eye(20)).T * batch(rank, 0, (20, 20))).sum().backward()
                total += model.module.weight.grad
            assert torch.linalg.matrix_rank(model.module.weight.grad) == width
            dist.all_reduce(held := state.error_dict[0].view(20, 20) / 2)
            exact = 3 * (batch(0, 0, (20, 20)) + batch(1, 0, (20, 20)))
            torch.testing.assert_close(total + held, exact, atol=1e-4, rtol=1e-4)
            assert pickle.loads(pickle.dumps(state)).compression_stats()[0] == 10 / width


def test_power_sgd_sends_low_ranks_and_keeps_the_rest(pair):
    pair.run(on_power_sgd)


def on_local_sgd(rank):
    model, weights = DDP(nn.Linear(1, 1, bias=False)), []
    nn.init.zeros_(model.module.weight)
    state = post_localSGD_hook.PostLocalSGDState(None, None, 1, post_local_gradient_allreduce=False)
    model.register_comm_hook(state, post_localSGD_hook.post_localSGD_hook)
    optimizer, averager = torch.optim.SGD(model.parameters(), lr=1), PeriodicModelAverager(2)
    for _ in range(3):
        optimizer.zero_grad()
        model(torch.tensor([-2.0 * rank])).backward()
        optimizer.step()
        averager.average_parameters(optimizer.param_groups)
        weights.append(model.module.weight.item())
    return weights


def test_local_sgd_drifts_between_averages(pair):
    assert pair.run(on_local_sgd) == [[1, 1, 3], [1, 3, 3]]


def on_subgroups(rank):
    group = [dist.new_group(ranks) for ranks in ([0, 2], [1, 3])][rank % 2]
    layer = nn.Linear(1, 1, bias=False)
    nn.init.constant_(layer.weight, rank)
    model = DDP(layer, process_group=group)
    for _ in range(2):
        model(torch.tensor([float(rank)])).backward()
    return (
        layer.weight.item(),
        layer.weight.grad.item(),
        list(DistributedSampler(range(8), shuffle=False)),
    )


def test_subgroups_train_apart_and_the_sampler_finds_its_rank(quartet):
    assert quartet.run(on_subgroups) == [(r % 2, 2 + r % 2 * 2, [r, r + 4]) for r in range(4)]


def test_nested_inputs_move_and_keep_their_types():
    point, x, plain = collections.namedtuple("Point", "x y"), torch.ones(1), [1, ("a",)]
    given = collections.OrderedDict(a=[point(x, 2), (x,)], b=plain)
    moved = _moved_to(given, torch.device("meta"))
    assert type(moved) is collections.OrderedDict and moved["b"] is plain
    assert moved["a"][0].x.is_meta and moved["a"][1][0].is_meta and given["a"][0].x is x
