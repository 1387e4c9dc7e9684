"""Two ranks with a GPU each, or with the stand-in's two devices and its NCCL."""

import copy

import pytest

import mytorch as torch
from distributed.replicas import TINY, assert_grads, batch, grads, mean_grads, mlp, square
from mytorch import nn
from mytorch.distributed.algorithms.ddp_comm_hooks import default_hooks
from mytorch.distributed.optim import ZeroRedundancyOptimizer
from mytorch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe
from mytorch.nn.parallel import DistributedDataParallel as DDP

pytestmark = pytest.mark.cuda
NEAR = {"check_device": False, "rtol": 2e-3, "atol": 2e-3}


def on_replicas(rank):
    torch.cuda.set_device(rank)
    for hook, unused in ((None, False), (default_hooks.fp16_compress_hook, True)):
        model = DDP(mlp(rank).cuda(), [rank], bucket_cap_mb=TINY, find_unused_parameters=unused)
        if hook:
            model.register_comm_hook(None, hook)
        for _ in range(2):
            model.zero_grad()
            square(model, rank).backward()  # its input is on the CPU
            assert_grads(model, mean_grads(mlp(), square), **NEAR)

    plain = mlp().insert(1, nn.BatchNorm1d(8))
    model = DDP(nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(plain)).cuda(), [rank])
    square(model, rank).backward()
    ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1).step()
    plain(torch.cat([batch(0), batch(1)])).square().mean().backward()
    torch.optim.SGD(plain.parameters(), lr=0.1).step()
    torch.testing.assert_close(model.module.state_dict(), plain.state_dict(), **NEAR)


def test_replicas_match_one_process_on_the_cpu(gpus):
    gpus.run(on_replicas)


def on_pipeline(rank):
    torch.cuda.set_device(rank)
    whole, own = mlp(), slice(2 * rank, 2 + 3 * rank)
    x, target = batch(0), batch(1, shape=(3, 2))
    nn.functional.mse_loss(whole(x), target).backward()
    for schedule in (ScheduleGPipe, Schedule1F1B):
        stage = PipelineStage(mlp()[own].cuda(), rank, 2, f"cuda:{rank}")
        schedule(stage, 3, nn.functional.mse_loss).step(x.cuda(), target=target.cuda())
        assert_grads(stage.submod, grads(whole[own]), **NEAR)


def test_pipelines_match_the_unsplit_model(gpus):
    gpus.run(on_pipeline)
