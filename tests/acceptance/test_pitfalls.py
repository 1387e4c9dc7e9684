"""Faults that users of tensor libraries run into."""

import copy
import math
import pickle
import random
import re

import numpy as np

from framework import load, torch
from isolation import attempt, close, isolated, pytorch_fails, refused


@isolated()
def test_no_grad_pass_inside_autocast_does_not_cut_later_gradients():
    layer, x = load("nn").Linear(4, 3), torch.ones(2, 4)
    with load("amp").autocast("cpu", dtype=torch.bfloat16):
        with torch.no_grad():
            assert not layer(x).requires_grad
        out = layer(x)
    assert out.dtype == torch.bfloat16 and out.requires_grad, "the second pass recorded no graph"
    out.float().sum().backward()
    close(layer.weight.grad, 2)
    close(layer.bias.grad, 2)


@isolated()
def test_loss_scale_stops_growing_before_infinity():
    w = torch.zeros(1, requires_grad=True)
    optimizer = load("optim").SGD([w], lr=1.0)
    scaler = load("amp").GradScaler("cpu", init_scale=2.0**120, growth_interval=1)
    for _ in range(20):
        optimizer.zero_grad()
        scaler.scale(w.sum() * 2.0**-10).backward()
        scaler.step(optimizer)
        scaler.update()
        assert math.isfinite(scaler.get_scale())
    close(w, -20 * 2.0**-10)


@isolated()
def test_generator_copies_continue_the_stream_independently():
    generator = torch.Generator().manual_seed(11)
    torch.rand(5, generator=generator)
    copies = [copy.copy(generator), copy.deepcopy(generator)]
    copies += [pickle.loads(pickle.dumps(generator, p)) for p in (2, pickle.HIGHEST_PROTOCOL)]
    expected = torch.rand(700, generator=generator).tolist()
    for other in copies:
        assert other.initial_seed() == 11
        assert torch.rand(700, generator=other).tolist() == expected


@isolated()
def test_bfloat16_sums_do_not_stall():
    t = torch.full((8192, 3), 0.5, dtype=torch.bfloat16)
    close(t.sum(), 12288)
    close(t.sum(0), 4096)
    close(t.t().contiguous().sum(1), 4096)
    close(t.mean(0), 0.5)
    close(t.cumsum(0)[-1], 4096)


@isolated()
def test_layer_norm_is_accurate_far_from_zero():
    x = (np.random.default_rng(0).standard_normal((4, 96)) + 3000).astype(np.float32)
    exact = x.astype(np.float64)
    expected = (exact - exact.mean(1, keepdims=True)) / np.sqrt(exact.var(1, keepdims=True) + 1e-5)
    close(load("nn.functional").layer_norm(torch.tensor(x), (96,)), expected, atol=1e-2)
    close(torch.tensor(x).var(1), exact.var(1, ddof=1), rtol=1e-2)


@isolated()
def test_adding_own_transpose_in_place_is_right_or_refused():
    for n in (3, 300):
        start = np.arange(n * n, dtype=np.float32).reshape(n, n)
        t = torch.tensor(start)
        error = attempt(lambda: t.add_(t.t()))[1]
        close(t, start if error else start + start.T)
        t = torch.tensor(start)
        close(t.add_(t), 2 * start)  # an exact alias is always fine


@pytorch_fails("tensor() refuses negative strides although it copies")
@isolated()
def test_reversed_numpy_array_can_be_copied_in():
    reversed_rows = np.arange(12.0).reshape(3, 4)[::-1, ::-2]
    shared, error = attempt(lambda: torch.from_numpy(reversed_rows))  # sharing may be refused
    assert error is not None or shared.tolist() == reversed_rows.tolist()
    assert torch.tensor(reversed_rows).tolist() == reversed_rows.tolist()


@pytorch_fails("the write goes through, and crashes on a read-only mapping")
@isolated()
def test_read_only_numpy_array_is_readable_and_never_written():
    np.save("samples.npy", np.arange(6.0))
    frozen = np.arange(6.0)
    frozen.flags.writeable = False
    for array in (np.load("samples.npy", mmap_mode="r"), frozen):
        t = torch.from_numpy(array)
        assert t.sum().item() == 15
        attempt(lambda: t.add_(1))  # may be refused, or may work on a copy
        attempt(lambda: t[1:].zero_())
        assert array.tolist() == [0, 1, 2, 3, 4, 5]


@isolated()
def test_matmul_over_an_empty_dimension_gives_zeros():
    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        for batch in ((), (2,)):
            torch.full((*batch, 5, 7), 9, dtype=dtype)  # leave dirty memory for the result to reuse
            out = torch.ones(*batch, 5, 0, dtype=dtype) @ torch.ones(*batch, 0, 7, dtype=dtype)
            assert out.shape == (*batch, 5, 7)
            close(out, 0)


@isolated()
def test_integer_division_by_zero_raises():
    for dtype in (torch.uint8, torch.int32, torch.int64):
        t = torch.full((100_000,), 6, dtype=dtype)
        divisor = t.clone()
        divisor[-3] = 0
        for op in (torch.floor_divide, torch.remainder, torch.fmod):
            op(t, t)
            refused(lambda: op(t, divisor), (RuntimeError, ZeroDivisionError))
            refused(lambda: op(t, 0), (RuntimeError, ZeroDivisionError))
        assert (t / divisor)[-3].item() == math.inf


class RandomSamples:
    def __len__(self):
        return 8

    def __getitem__(self, i):
        return torch.tensor(
            [torch.rand(1, dtype=torch.float64).item(), np.random.rand(), random.random()],
            dtype=torch.float64,
        )


@isolated()
def test_loader_workers_draw_different_random_numbers():
    np.random.seed(0)
    loader = load("utils.data").DataLoader(RandomSamples(), batch_size=2, num_workers=2)
    rows = [row for _ in range(2) for batch in loader for row in batch.tolist()]
    for source, draws in zip(("the library", "NumPy", "random"), zip(*rows)):
        assert len(set(draws)) == 16, f"{source} repeats across workers or epochs"


@pytorch_fails("the message gives neither number")
@isolated()
def test_embedding_error_names_the_index_and_the_table_size():
    table = load("nn").Embedding(57, 4)
    message = str(refused(lambda: table(torch.tensor([1, 83])), IndexError))
    assert re.search(r"\b83\b", message) and re.search(r"\b5[67]\b", message), message


@isolated()
def test_views_keep_offsets_and_sharing_through_a_checkpoint():
    base = torch.arange(24.0)
    views = {
        "tail": base[9:],
        "grid": base[4:16].view(3, 4).t(),
        "none": base[24:],
        "one": base[10],
    }
    torch.save(views, "views.pt")
    loaded = torch.load("views.pt")
    assert {k: v.tolist() for k, v in loaded.items()} == {k: v.tolist() for k, v in views.items()}
    loaded["one"].fill_(-1)
    assert loaded["tail"][1].item() == loaded["grid"][2, 1].item() == -1
