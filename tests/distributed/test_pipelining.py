import pytest

import mytorch as torch
from distributed.replicas import assert_grads, batch, grads, mlp
from mytorch import distributed as dist
from mytorch import nn
from mytorch.distributed import pipelining
from mytorch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe
from mytorch.distributed.pipelining.microbatch import TensorChunkSpec, merge_chunks
from mytorch.nn import functional as F
from mytorch.nn.parallel import DistributedDataParallel as DDP


class Block(nn.Module):
    """Passes on a skip connection, integers, and a tensor that the next block does not use."""

    def __init__(self, last):
        super().__init__()
        self.layer, self.last = nn.Linear(4, 4), last

    def forward(self, x, skip, ids, spare=None, *, gain, shift):
        y = (self.layer(x) * gain + shift + ids).tanh() + skip
        return y if self.last else (y.T.contiguous().T, x, ids + 1, y * 2)


def on_pipeline(rank, name, count):
    ranks = dist.get_world_size()
    torch.manual_seed(0)
    blocks = [Block(i == ranks - 1) for i in range(ranks)]
    stage = PipelineStage(blocks[rank], rank, ranks, "cpu")
    schedule = getattr(pipelining, name)(stage, count, F.mse_loss)
    for rows in (2 * count, count):
        x, skip, shift, target = (batch(i, rows, (rows, 4)) for i in range(4))
        value = inputs = (x, skip, torch.arange(rows)[:, None] % 2)
        for block in blocks:
            value = block(*value, gain=0.5, shift=shift)
        loss, losses = F.mse_loss(value, target), []
        expected = torch.autograd.grad(loss, list(blocks[rank].parameters()))
        blocks[rank].zero_grad()
        for run in (schedule.step, schedule.eval, schedule.step):
            output = run(*inputs, target=target, losses=losses, gain=0.5, shift=shift)
            torch.testing.assert_close(output, value if stage.is_last else None)
            assert len(losses) == count * stage.is_last
        assert_grads(blocks[rank], [2 * grad for grad in expected])
    if stage.is_last:
        torch.testing.assert_close(sum(losses) / count, loss)


@pytest.mark.parametrize("name", ["ScheduleGPipe", "Schedule1F1B"])
@pytest.mark.parametrize(("ranks", "count"), [("pair", 3), ("quartet", 6), ("quartet", 2)])
def test_stages_match_the_unsplit_model(request, ranks, name, count):
    request.getfixturevalue(ranks).run(on_pipeline, name, count)


def on_order(rank, name):
    layer, order = nn.Linear(4, 4), []
    layer.register_forward_hook(lambda *_: order.append("F"))
    layer.bias.register_hook(lambda _: order.append("B"))
    schedule = getattr(pipelining, name)(PipelineStage(layer, rank, 2, "cpu"), 3, F.mse_loss)
    assert schedule.step(batch(0), target=batch(1), return_outputs=False) is None
    return "".join(order)


def test_each_schedule_has_its_order(pair):
    assert pair.run(on_order, "ScheduleGPipe") == ["FFFBBB"] * 2
    assert pair.run(on_order, "Schedule1F1B") == ["FFBFBB", "FBFBFB"]


def on_replicated_pipelines(rank):
    replica, index = divmod(rank, 2)
    pipe = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3])][replica]
    copies = [dist.new_group(ranks) for ranks in ([0, 2], [1, 3])][index]
    whole, part = mlp(), mlp()[2 * index : 2 + 3 * index]
    x, target = batch(0, shape=(2, 7, 4)), batch(1, shape=(2, 7, 2))
    (F.mse_loss(whole(x), target, reduction="sum") / 2).backward()
    stage = PipelineStage(DDP(part, process_group=copies), index, 2, "cpu", group=pipe)
    schedule = Schedule1F1B(stage, 3, F.mse_loss, scale_grads=False)
    for _ in range(2):
        part.zero_grad()
        schedule.step(x[replica], target=target[replica], loss_kwargs={"reduction": "sum"})
        assert_grads(part, grads(whole[2 * index : 2 + 3 * index]))


def test_pipelines_of_data_parallel_stages_with_uneven_microbatches(quartet):
    quartet.run(on_replicated_pipelines)


def on_specs_and_faults(rank):
    class Add(nn.Module):
        def forward(self, x, y=1):
            return x + y

    x, y, columns = batch(0), batch(1, shape=(3, 1)), TensorChunkSpec(1)
    stage = PipelineStage(Add(), rank, 2, "cpu", input_args=(x[:, :2], y)[: 2 - rank])
    schedule = ScheduleGPipe(stage, 2, args_chunk_spec=(columns, None), output_merge_spec=columns)
    torch.testing.assert_close(schedule.step(x, y), x + y + 1 if rank else None)
    if rank == 0:
        with pytest.raises(RuntimeError, match=r"expected the inputs.*\[3, 2\].*\[3, 1\]"):
            schedule.step(x[:, :2], y)
        with pytest.raises(ValueError, match=r"\[3, 1\] into 2"):
            schedule.step(y, y)
    with pytest.raises(ValueError, match="stage i on rank i"):
        ScheduleGPipe(PipelineStage(Add(), 1 - rank, 2, "cpu"), 2)


def test_chunk_specs_and_examples(pair):
    pair.run(on_specs_and_faults)


def test_outputs_with_no_dimension_must_agree():
    merged = merge_chunks([{"y": torch.ones(1), "name": "a"}] * 2, None)
    assert (merged["y"].tolist(), merged["name"]) == ([1, 1], "a")
    with pytest.raises(ValueError, match="differ"):
        merge_chunks([torch.tensor(1.0), torch.tensor(2.0)], None)
