import struct

import pytest
import torch

import mytorch


@pytest.mark.parametrize("draws", [0, 1, 623, 624, 625])
def test_state_passes_to_and_from_pytorch(draws):
    theirs, ours = torch.Generator().manual_seed(2**40 + 3), mytorch.Generator()
    torch.rand(draws, generator=theirs)
    ours.set_state(mytorch.tensor(theirs.get_state().tolist(), dtype=mytorch.uint8))
    assert ours.initial_seed() == 2**40 + 3
    assert mytorch.rand(700, generator=ours).tolist() == torch.rand(700, generator=theirs).tolist()
    assert ours.get_state().tolist() == theirs.get_state().tolist()


def test_new_generator_has_pytorchs_seed():
    assert mytorch.Generator().get_state().tolist() == torch.Generator().get_state().tolist()


@pytest.mark.parametrize(
    ("left", "seeded", "position"),
    [(0, 1, 0), (625, 1, 0), (5, 0, 0), (600, 1, 600), (1, 1, 2**63)],
)
def test_state_that_would_read_outside_the_words_is_refused(left, seeded, position):
    generator = mytorch.Generator()
    good = generator.get_state().tolist()
    bad = [*struct.pack("=QiiQ", 1, left, seeded, position), *good[24:]]
    with pytest.raises(RuntimeError, match="Invalid mt19937 state"):
        generator.set_state(mytorch.tensor(bad, dtype=mytorch.uint8))
    with pytest.raises(RuntimeError, match="Invalid mt19937 state"):
        generator.__setstate__((9, None, mytorch.tensor(bad, dtype=mytorch.uint8)))
    assert generator.get_state().tolist() == good


@pytest.mark.parametrize(
    ("seed", "error"), [(2**64, ValueError), (-(2**63) - 1, ValueError), (1.5, RuntimeError)]
)
def test_bad_seed_is_refused(seed, error):
    generator = mytorch.Generator().manual_seed(3)
    with pytest.raises(error):
        generator.manual_seed(seed)
    assert generator.initial_seed() == 3


def test_seed_is_fresh_and_reported():
    assert mytorch.seed() != mytorch.seed() == mytorch.initial_seed()


def test_clone_continues_on_its_own():
    generator = mytorch.Generator().manual_seed(1)
    mytorch.randn(1, generator=generator)
    twin = generator.clone_state()
    first, second = (mytorch.randn(3, generator=each).tolist() for each in (generator, twin))
    assert first == second


@pytest.mark.parametrize("enabled", [True, False])
def test_fork_rng_restores_even_after_an_error(enabled):
    before = mytorch.get_rng_state().tolist()
    with pytest.raises(KeyError), mytorch.random.fork_rng(devices=[], enabled=enabled):
        mytorch.rand(3)
        raise KeyError
    assert (mytorch.get_rng_state().tolist() == before) == enabled


def test_meta_tensors_draw_nothing():
    before = mytorch.get_rng_state().tolist()
    mytorch.randn(30, device="meta")
    assert mytorch.get_rng_state().tolist() == before
