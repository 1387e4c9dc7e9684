"""The caching allocator."""

import gc
import os
import random
from itertools import pairwise

import pytest

import mytorch
from mytorch import cuda

MIB = 1 << 20
pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif("MYTORCH_NO_CUDA_MEMORY_CACHING" in os.environ, reason="the cache is off"),
]


def block(nbytes):
    return mytorch.empty(nbytes, dtype=mytorch.uint8, device="cuda")


@pytest.fixture(autouse=True)
def _own_stream():
    """Cached blocks belong to a stream, so this one starts with none."""
    gc.collect()
    cuda.empty_cache()
    with cuda.Stream(priority=-1):
        yield


def test_sizes_are_rounded_and_counted():
    used, held = cuda.memory_allocated(), cuda.memory_reserved()
    cuda.reset_peak_memory_stats()
    blocks = [block(1), block(513), block(2 * MIB), block(21 * MIB + 1)]
    total = 512 + 1024 + 2 * MIB + 22 * MIB  # what is left of the last segment is too little to cut
    assert cuda.memory_allocated() - used == total
    assert cuda.memory_reserved() - held == (2 + 20 + 22) * MIB
    del blocks
    assert (cuda.memory_allocated(), cuda.max_memory_allocated()) == (used, used + total)
    cuda.empty_cache()
    assert (cuda.memory_reserved(), cuda.max_memory_reserved()) == (held, held + 44 * MIB)
    assert cuda.memory_stats()["reserved_bytes.all.current"] == held
    assert f"{held + 44 * MIB:,}" in cuda.memory_summary()


def test_neighbours_merge():
    blocks = [block(4 * MIB) for _ in range(5)]
    start, held = blocks[0].data_ptr(), cuda.memory_reserved()
    for index in (1, 3, 2, 0, 4):
        blocks[index] = None
    assert (block(20 * MIB).data_ptr(), cuda.memory_reserved()) == (start, held)


def test_live_blocks_never_overlap_and_all_come_back():
    before, chance, live = cuda.memory_stats(), random.Random(0), []
    for _ in range(6000):
        if live and chance.random() < 0.3:
            live.pop(chance.randrange(len(live)))
        else:
            live.append(block(int(2 ** chance.uniform(0, 22 if chance.random() < 0.05 else 14))))
    spans = sorted((x.data_ptr(), x.numel()) for x in live)
    assert all(start % 256 == 0 for start, _ in spans)
    assert all(start + size <= after for (start, size), (after, _) in pairwise(spans))
    live.clear()
    cuda.empty_cache()
    after = cuda.memory_stats()
    assert all(after[key] == before[key] for key in before if key.endswith(".current"))


def test_a_block_is_not_reused_on_another_stream():
    address = block(100).data_ptr()
    with cuda.Stream():
        assert block(100).data_ptr() != address
    assert block(100).data_ptr() == address


def test_record_stream_delays_reuse():
    x, side = block(100).fill_(7), cuda.Stream()
    address = x.data_ptr()
    side.wait_stream(cuda.current_stream())
    with side:
        y = x.clone()
    x.record_stream(side)
    del x
    overwriter = block(100).fill_(1)
    cuda.current_stream().synchronize()
    side.synchronize()
    assert y.tolist() == [7] * 100
    assert address in (overwriter.data_ptr(), block(100).data_ptr())
    with pytest.raises(TypeError, match="must be a Stream"):
        y.record_stream(0)


@pytest.mark.parametrize("nbytes", [1 << 45, (1 << 63) - 1])
def test_out_of_memory_gives_the_numbers_and_changes_nothing(nbytes):
    used, failures = cuda.memory_allocated(), cuda.memory_stats()["num_ooms"]
    with pytest.raises(
        mytorch.OutOfMemoryError, match=r"CUDA out of memory. Tried to allocate .*GiB"
    ):
        block(nbytes)
    assert (cuda.memory_allocated(), cuda.memory_stats()["num_ooms"]) == (used, failures + 1)
    assert block(3).fill_(1).tolist() == [1, 1, 1]


def test_the_cache_is_emptied_before_giving_up():
    spare, total = cuda.mem_get_info()
    assert 0 < spare <= total == cuda.get_device_properties().total_memory
    cuda.set_per_process_memory_fraction((cuda.memory_reserved() + 51 * MIB) / total)
    try:
        block(30 * MIB)
        kept = block(40 * MIB)
        with pytest.raises(cuda.OutOfMemoryError, match=r"30.00 MiB.* allowed"):
            block(30 * MIB)
        assert kept.numel() == 40 * MIB
    finally:
        cuda.set_per_process_memory_fraction(1.0)
    with pytest.raises(ValueError, match=r"1.5"):
        cuda.set_per_process_memory_fraction(1.5)
