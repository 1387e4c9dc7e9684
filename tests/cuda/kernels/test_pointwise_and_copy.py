"""Packs, tails, broadcasting, casts and tiles give the CPU's values."""

import os
import subprocess
import sys

import pytest

import mytorch
from mytorch.testing import assert_close

pytestmark = pytest.mark.cuda

DTYPES = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex32 complex64 complex128 float8_e4m3fn float8_e5m2".split()  # noqa: E501

LAYOUTS = {
    "tail": lambda x: (x.flatten()[:1003], x.flatten()[:1003]),
    "misaligned": lambda x: (x.flatten()[1:1001], x.flatten()[:1000]),
    "row": lambda x: (x, x[0, 0]),
    "column": lambda x: (x, x[..., :1]),
    "gaps": lambda x: (x[:, ::2, :16], x[:, 1::2, 8:24]),
    "transposed": lambda x: (x[:, :24].mT, x[:, :24]),
    "device number": lambda x: (x, x[1, 2, 3]),
    "many dims": lambda x: (y := x.flatten()[:1024].view([2] * 10), y.permute(*range(9, -1, -1))),
}


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float16], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dtype):
    x = mytorch.randn(3, 34, 24, dtype=dtype)
    assert_close(mytorch.sub(*LAYOUTS[layout](x.cuda())).cpu(), mytorch.sub(*LAYOUTS[layout](x)))


def test_a_cpu_number_travels_with_the_launch():
    x, number = mytorch.randn(9).half(), mytorch.tensor(1e5)
    on_gpu = (
        x.cuda() / number,
        x.cuda() < mytorch.tensor(0.1),
        mytorch.where(x.cuda() > 0, number, 2),
    )
    number.zero_()
    assert_close([t.cpu() for t in on_gpu], [x / 1e5, x < 0.1, mytorch.where(x > 0, 1e5, 2.0)])


@pytest.mark.parametrize("name", DTYPES)
def test_casts_round_as_on_the_cpu(name):
    dtype, x = getattr(mytorch, name), mytorch.rand(37) * 100
    assert mytorch.equal(
        x.cuda().to(dtype).to(mytorch.cfloat).cpu(), x.to(dtype).to(mytorch.cfloat)
    )


@pytest.mark.parametrize("shape", [(2, 33, 70), (1, 16, 16), (3, 64, 17)])
def test_transposing_copies(shape):
    x = mytorch.randn(shape)
    assert mytorch.equal(x.cuda().mT.contiguous().cpu(), x.mT)
    narrowed = mytorch.empty(x.mT.shape, dtype=mytorch.half, device="cuda").copy_(x.cuda().mT)
    assert mytorch.equal(narrowed.cpu(), x.mT.half())


def test_integer_division_by_zero_is_raised_by_the_next_wait():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        (mytorch.ones(3, dtype=mytorch.int64, device="cuda") // 0).cpu()
    assert mytorch.ones(2, device="cuda").sum().item() == 2


def run(program, **environment):
    command = [sys.executable, "-c", f"import mytorch\n{program}"]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_work_beyond_the_index_range_is_cut_into_pieces():
    program = """
x, rows = mytorch.randn(5, 7, 40), mytorch.tensor([4, 0, 4])
for f in (lambda t: t * t, lambda t: t * t[:, :1], lambda t: t.mT * t.mT[0], lambda t: t[rows],
          lambda t: t.flatten()[:900].view(30, 30).T.contiguous()):
    assert mytorch.equal(f(x.cuda()).cpu(), f(x))
"""
    run(program, MYTORCH_CUDA_INDEX_BITS="5")


def test_compiled_kernels_are_kept_and_a_damaged_file_is_replaced(tmp_path):
    program = "assert mytorch.ones(3, device='cuda').tolist() == [1, 1, 1]"
    run(program, MYTORCH_CACHE=str(tmp_path))
    [kept] = (tmp_path / "kernels").iterdir()
    whole, written = kept.read_bytes(), kept.stat().st_mtime_ns
    run(program, MYTORCH_CACHE=str(tmp_path))
    assert kept.stat().st_mtime_ns == written
    for damaged in (whole[:100], bytes(8) + whole[8:], b""):
        kept.write_bytes(damaged)
        run(program, MYTORCH_CACHE=str(tmp_path))
        assert len(kept.read_bytes()) == len(whole)
        assert kept.read_bytes()[:8] == whole[:8]
