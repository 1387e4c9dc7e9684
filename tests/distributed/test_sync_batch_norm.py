import copy

import pytest

import mytorch as torch
from distributed.replicas import batch
from mytorch import nn


def on_shares(rank, sizes, options, offset, dtype):
    plain = nn.BatchNorm2d(3, **options)
    for parameter in plain.parameters():
        parameter.data = batch(1, shape=(3,))
    layer = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(plain))
    error = 1e-2 if offset or dtype == "bfloat16" else 1e-5
    for step in range(2):
        whole = (batch(0, step, (sum(sizes), 3, 2, 2)) + offset).to(getattr(torch, dtype))
        whole = whole.contiguous(memory_format=torch.channels_last).requires_grad_()
        x = whole.detach().split(sizes)[rank].requires_grad_()
        weights = batch(2, step, whole.shape)
        expected, y = plain(whole), layer(x)
        (expected * weights).sum().backward()
        (y * weights.split(sizes)[rank]).sum().backward()
        wanted = [expected.split(sizes)[rank], whole.grad.split(sizes)[rank], *plain.buffers()]
        torch.testing.assert_close([y, x.grad, *layer.buffers()], wanted, rtol=error, atol=error)
    for ours, theirs in zip(layer.parameters(), plain.parameters(), strict=True):
        torch.distributed.all_reduce(ours.grad)
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=error, atol=error)
    with pytest.raises(RuntimeError, match="3"):
        nn.SyncBatchNorm(3)(torch.ones(2, 4))
    if rank and plain.track_running_stats:  # alone, since evaluation does not communicate
        torch.testing.assert_close(layer.eval()(whole), plain.eval()(whole), rtol=error, atol=error)


@pytest.mark.parametrize(
    ("sizes", "options", "offset", "dtype"),
    [
        ([2, 2], {}, 0, "float32"),
        ([1, 5], {"momentum": None, "bias": False}, 0, "float32"),
        ([0, 3], {"affine": False, "track_running_stats": False}, 0, "float32"),
        ([3, 0], {}, 0, "bfloat16"),
        ([4, 3], {}, 3000, "float32"),
    ],
)
def test_ranks_normalize_as_one_batch(pair, sizes, options, offset, dtype):
    pair.run(on_shares, sizes, options, offset, dtype)


def test_conversion_shares_tensors_and_works_with_no_group():
    model = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.BatchNorm1d(4).eval()))
    before, expected = model.state_dict(keep_vars=True), model(batch(0))
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    assert type(converted[1][0]) is nn.SyncBatchNorm and converted(batch(0)).equal(expected)
    assert all(before[name] is x for name, x in converted.state_dict(keep_vars=True).items())
    assert converted.train()(batch(0)).mean(0).abs().max() < 1e-6
