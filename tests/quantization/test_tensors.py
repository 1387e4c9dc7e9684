import copy
import io
import pickle

import pytest
import torch

import mytorch
from mytorch.nn import functional as F

from .support import QUIET, agree, compare, needs_fbgemm

pytestmark = QUIET


def per_tensor(lib, dtype="quint8", scale=0.03):
    return lib.quantize_per_tensor(lib.randn(2, 4, 6, 6) * 2, scale, 70, getattr(lib, dtype))


def per_channel(lib, dtype="qint8", zero_points=(0, 5, 9)):
    scales, zeros = lib.tensor([0.02, 0.1, 0.3]), lib.tensor(zero_points)
    return lib.quantize_per_channel(lib.rand(2, 3, 4) * 4, scales, zeros, 1, getattr(lib, dtype))


@pytest.mark.parametrize("dtype", ["quint8", "qint8", "qint32"])
@pytest.mark.parametrize("make", [per_tensor, per_channel])
def test_codes_values_and_text_are_pytorchs(make, dtype):
    def program(lib):
        x = make(lib, dtype)
        facts = x.is_quantized, x.type(), x.element_size(), x.stride(), x.is_floating_point()
        return x, x.dequantize(), repr(x), facts, x[0, 1, 2].flatten()[0].item()

    compare(program, tolerance=1e-7)


@needs_fbgemm
@pytest.mark.parametrize("reduce_range", [False, True])
@pytest.mark.parametrize("dtype", ["quint8", "qint8"])
def test_dynamic_grids_are_pytorchs(dtype, reduce_range):
    def program(lib):
        x = lib.randn(50)
        inputs = x, x.abs(), -x.abs(), x * 0, x * 1e-5, x + 9
        return [
            lib.quantize_per_tensor_dynamic(v, getattr(lib, dtype), reduce_range) for v in inputs
        ]

    compare(program, tolerance=1e-7)


EXACT = """
    x.view(8, -1); x.permute(0, 2, 3, 1).contiguous(); x[1, :, 2:]; x[[1, 0]]; x.chunk(2, 1)
    x.flatten(1).t(); x[:1].expand(3, 4, 6, 6); x.unsqueeze(0).squeeze(); list(x); x.clone()
    x.index_select(1, lib.tensor([3, 0])); x.repeat(1, 2, 1, 1); F.channel_shuffle(x, 2)
    lib.cat([x, x], 1); lib.stack([x, x]); F.relu(x); F.relu(x, True); x.relu_(); F.relu6(x)
    x.clamp(-0.5, 1); F.hardtanh(x); F.max_pool2d(x, 3, 2, 1); F.max_pool1d(x[0], 2); x.max()
    x.flatten(1).topk(3).values; F.interpolate(x, size=9); F.pad(x, (1, 2), value=0.5); x > 0.3
    F.pad(x, (1, 1, 2, 0), "reflect"); x == x; lib.equal(x, x.clone()); x.fill_(1); len(x)
    x.copy_(lib.randn(2, 4, 6, 6)); x.to(lib.quint8); F.dropout(x, training=False); x.data
    F.max_pool2d(x.contiguous(memory_format=lib.channels_last), 3, 2, 1, ceil_mode=True)
    lib.flatten(input=x, start_dim=2); x.to(memory_format=lib.channels_last).stride()
"""
ROUNDED = """
    F.avg_pool2d(x, 3, 2, 1); F.adaptive_avg_pool2d(x, 2); x.mean((2, 3)); F.avg_pool3d(x[None], 2)
    F.interpolate(x, scale_factor=2, mode="bilinear"); x.sigmoid(); x.tanh(); F.hardsigmoid(x)
    F.leaky_relu(x, 0.2); F.gelu(x); lib.cat([x, per_tensor(lib, scale=0.05)])
"""


def expressions(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


@needs_fbgemm
@pytest.mark.parametrize("expression", expressions(EXACT) + expressions(ROUNDED))
def test_operators_give_pytorchs_codes(expression):
    def program(lib):
        names = {"x": per_tensor(lib), "lib": lib, "F": lib.nn.functional, "per_tensor": per_tensor}
        return eval(expression, names), names["x"]

    compare(program, steps=int(expression in expressions(ROUNDED)))


@pytest.mark.parametrize(
    "expression",
    expressions(
        "x[1]; x[:, 1]; x[:, 1:]; x.permute(1, 2, 0); x[None]; x.flip(1); x.view(2, 3, 2, 2)"
    ),
)
def test_channels_keep_their_grids_as_they_move(expression):
    x = per_channel(mytorch)
    moved = eval(expression, {"x": x})
    assert moved.is_quantized and moved.dequantize().equal(eval(expression, {"x": x.dequantize()}))


def test_channels_cannot_be_mixed():
    with pytest.raises(RuntimeError, match="along one axis"):
        per_channel(mytorch).view(6, 4).view(4, 6)
    with pytest.raises(RuntimeError, match="per tensor"):
        per_channel(mytorch).relu()


REFUSED = """
    x + 1; 1 - x; x * x; y + x; -x; x @ x; x.sum(); x.exp(); x.float(); x.to(lib.uint8); y.copy_(x)
    x.numpy(); x.tolist(); x.view(lib.int8); F.softmax(x, 1); F.conv2d(x, y); lib.max(x, x)
    lib.tensor(x); lib.zeros_like(x); y[x]; lib.where(y > 0, x, y); lib.clamp(y, 0, out=x)
    F.dropout(x); x.add_(1); y.__setitem__(0, x[0]); lib.zeros(2, dtype=lib.qint8); y.to(lib.qint8)
    y.q_scale(); y.int_repr(); lib.cat([y, x]); x.type_as(y); y.type_as(x); y.to(x)
"""


@pytest.mark.parametrize("expression", expressions(REFUSED))
def test_other_operators_refuse(expression):
    names = {"x": per_tensor(mytorch), "y": mytorch.ones(2, 4, 6, 6), "lib": mytorch, "F": F}
    with pytest.raises(RuntimeError, match="quantize"):
        eval(expression, names)


def test_codes_are_out_of_reach_without_the_override():
    x = per_tensor(mytorch)
    with mytorch._C.DisableTorchFunction(), pytest.raises(RuntimeError):
        x + 1
    with pytest.raises(TypeError):
        memoryview(x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0.1, 300, mytorch.quint8), "above upper bound"),
        ((0.1, -129, mytorch.qint8), "below lower bound"),
        ((0.1, 0, mytorch.int8), "not a quantized dtype"),
    ],
)
def test_bad_grids_are_refused(arguments, message):
    with pytest.raises(RuntimeError, match=message):
        mytorch.quantize_per_tensor(mytorch.ones(2), *arguments)


def test_values_beyond_the_grid_take_its_ends():
    x = mytorch.tensor([mytorch.inf, -mytorch.inf, 1e20, -1e20, mytorch.nan] * 9)
    assert mytorch.quantize_per_tensor(x, 0.1, 3, mytorch.qint8).int_repr().tolist() == (
        [127, -128, 127, -128, 127] * 9
    )


def test_views_share_codes_and_copies_do_not():
    x = per_tensor(mytorch)
    twins = copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.clone()
    assert all(twin.equal(x) and twin.dtype is mytorch.quint8 for twin in twins)
    x[0][1] = 0.3
    assert x[0, 1].int_repr().unique().tolist() == [80] and not any(map(x.equal, twins))


@pytest.mark.parametrize(("writer", "reader"), [(mytorch, torch), (torch, mytorch)])
def test_files_pass_between_the_libraries(writer, reader):
    saved = [per_tensor(writer)[1, 1:], per_channel(writer), per_tensor(writer, "qint32")]
    saved += [per_channel(writer, "quint8", (0.5, 2, 3)), writer.qint8, writer.per_tensor_affine]
    writer.save(saved, file := io.BytesIO())
    loaded = reader.load(io.BytesIO(file.getvalue()))
    agree(*((saved, loaded) if writer is mytorch else (loaded, saved)))


@pytest.mark.cuda
@pytest.mark.parametrize("make", [per_tensor, per_channel])
def test_tensors_move_to_a_gpu_and_back(make):
    x = make(mytorch)
    there = x.cuda()
    assert there.is_cuda and there.cpu().equal(x) and there.dequantize().cpu().equal(x.dequantize())
    assert there._grid.quantize(x.dequantize().cuda()).cpu().equal(x)
