"""Philox streams: their bits, their distributions, and their state."""

import copy
import math
import pickle

import pytest

import mytorch

pytestmark = pytest.mark.cuda

COUNT = 20_001


def test_the_first_block_is_the_published_one():
    """Random123's known answer for a zero key and counter: 6627e8d5 e169c58d bc57ac4c 9b00dbd8."""
    drawn = mytorch.rand(4, device="cuda", generator=mytorch.Generator("cuda").manual_seed(0))
    assert (drawn * 2**24).tolist() == [0x6627E8, 0xE169C5, 0xBC57AC, 0x9B00DB]


@pytest.mark.parametrize("dtype", [mytorch.float32, mytorch.float64], ids=str)
@pytest.mark.parametrize(
    ("fill", "cdf"),
    [
        (lambda x: x.uniform_(-1, 3), lambda x: (x + 1) / 4),
        (lambda x: x.normal_(1, 2), lambda x: (1 + ((x - 1) / 8**0.5).erf()) / 2),
        (lambda x: x.log_normal_(0, 1), lambda x: (1 + (x.log() / 2**0.5).erf()) / 2),
        (lambda x: x.exponential_(3), lambda x: 1 - (-3 * x).exp()),
        (lambda x: x.cauchy_(1, 2), lambda x: 0.5 + ((x - 1) / 2).atan() / math.pi),
    ],
    ids=["uniform", "normal", "log_normal", "exponential", "cauchy"],
)
def test_continuous_distributions(fill, cdf, dtype):
    mytorch.manual_seed(0)
    units = cdf(fill(mytorch.empty(COUNT, dtype=dtype, device="cuda")).cpu().double())
    distance = (units.sort().values - mytorch.arange(COUNT) / COUNT).abs().max()
    assert distance < 1.95 / COUNT**0.5  # Kolmogorov's bound at a level of 0.001
    assert ((units[1:] - 0.5) * (units[:-1] - 0.5)).mean().abs() * 12 < 4 / COUNT**0.5


WEIGHTS = mytorch.tensor([0, 1, 0, 3, 4, 0]) / 8


@pytest.mark.parametrize(
    ("draw", "chances"),
    [
        (lambda x: x.bernoulli_(0.25), [0.75, 0.25]),
        (lambda x: x.random_(1, 4), [0, 1 / 3, 1 / 3, 1 / 3]),
        (lambda x: x.geometric_(0.5).clamp(max=3), [0, 0.5, 0.25, 0.25]),
        (lambda x: (WEIGHTS * 5).cuda().multinomial(COUNT, True), WEIGHTS[:5].tolist()),
    ],
    ids=["bernoulli", "integers", "geometric", "multinomial"],
)
def test_discrete_distributions(draw, chances):
    mytorch.manual_seed(0)
    shares = draw(mytorch.empty(COUNT, dtype=mytorch.int64, device="cuda")).cpu().bincount() / COUNT
    assert shares.tolist() == pytest.approx(chances, abs=2 / COUNT**0.5)
    assert [share == 0 for share in shares] == [chance == 0 for chance in chances]


def test_narrow_uniforms_never_reach_their_end():
    assert mytorch.rand(COUNT, dtype=mytorch.bfloat16, device="cuda").max() < 1


def test_randperm_and_strided_targets():
    order = mytorch.randperm(300, device="cuda").cpu()
    assert order.tolist() != order.sort().values.tolist() == list(range(300))
    x = mytorch.zeros(6, 8, device="cuda")
    x[:, ::2].uniform_(1, 2)
    assert x[:, ::2].min() >= 1
    assert not x[:, 1::2].any()


def test_a_generator_continues_after_pickle_copy_and_state():
    generator = mytorch.Generator("cuda").manual_seed(5)

    def draw(source):
        return mytorch.randn(9, device="cuda", generator=source).tolist()

    first = draw(generator)
    twins = [
        pickle.loads(pickle.dumps(generator)),
        copy.deepcopy(generator),
        generator.clone_state(),
    ]
    twins.append(mytorch.Generator("cuda").set_state(generator.get_state()))
    twins.append(mytorch.Generator("cuda").manual_seed(5).set_offset(generator.get_offset()))
    assert [draw(twin) for twin in twins] == [draw(generator)] * 5 != [first] * 5


def test_seeding_and_forking_reach_the_gpu():
    mytorch.manual_seed(3)
    assert mytorch.cuda.initial_seed() == 3
    with mytorch.random.fork_rng():
        inside = mytorch.rand(5, device="cuda")
    assert mytorch.equal(mytorch.rand(5, device="cuda"), inside)


def test_each_replay_draws_what_eager_calls_would():
    graph = mytorch.cuda.CUDAGraph()
    with mytorch.cuda.graph(graph):
        drawn = mytorch.rand(5, device="cuda") + mytorch.randn(5, device="cuda")
    mytorch.manual_seed(1)
    replays = [(graph.replay(), drawn.tolist())[1] for _ in range(2)]
    mytorch.manual_seed(1)
    for replay in replays:
        assert replay == (mytorch.rand(5, device="cuda") + mytorch.randn(5, device="cuda")).tolist()


def test_bad_input_is_refused():
    with pytest.raises(RuntimeError, match="Expected a 'cuda' device type for generator"):
        mytorch.rand(1, device="cuda", generator=mytorch.Generator())
    with pytest.raises(RuntimeError, match="Expected a 'cpu' device type for generator"):
        mytorch.rand(1, generator=mytorch.Generator("cuda"))
    with pytest.raises(RuntimeError, match="multiple of 4, but got 6"):
        mytorch.Generator("cuda").set_offset(6)
    with pytest.raises(RuntimeError, match="size 16, but its size is 5056"):
        mytorch.Generator("cuda").set_state(mytorch.get_rng_state())
    with pytest.raises(RuntimeError, match="element < 0"):
        mytorch.tensor([1.0, -1], device="cuda").multinomial(3, True).cpu()
