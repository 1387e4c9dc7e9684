"""One table of distributions and one of transforms, each compared with PyTorch in float64."""

import importlib
import pickle

import numpy as np
import pytest
import torch

import mytorch

pytestmark = pytest.mark.filterwarnings("ignore")

LOC, SCALE = [[-0.5], [1.2]], [0.7, 1.5, 2.5]
BIG, CHANCE = [[4.5], [6.0]], [0.2, 0.45, 0.85]
WEIGHTS = [[0.1, 0.6, 0.3], [2.0, 1.0, 4.0]]
MATRIX = [[2.0, 0.5, 0.1], [0.5, 1.0, 0.2], [0.1, 0.2, 1.5]]
TABLE = [
    *((name, LOC, SCALE) for name in "Normal Cauchy Laplace Gumbel LogNormal VonMises".split()),
    *((name, BIG, SCALE) for name in "Gamma Beta InverseGamma Kumaraswamy".split()),
    *((name, SCALE, BIG) for name in "Pareto Weibull FisherSnedecor".split()),
    *((name, SCALE) for name in "Exponential Chi2 HalfNormal HalfCauchy Poisson".split()),
    *((name, CHANCE) for name in "Bernoulli Geometric ContinuousBernoulli".split()),
    *((name, None, SCALE) for name in "Bernoulli Geometric ContinuousBernoulli".split()),
    *((name, WEIGHTS) for name in "Categorical OneHotCategorical Dirichlet".split()),
    ("Categorical", None, WEIGHTS),
    ("OneHotCategoricalStraightThrough", None, WEIGHTS),
    ("LogisticNormal", LOC, SCALE),
    ("Uniform", [[0.1], [0.3]], [0.5, 0.6, 0.9]),
    ("StudentT", SCALE, LOC, SCALE),
    ("GeneralizedPareto", LOC, SCALE, [-0.3, 0.2, 0.7]),
    ("Binomial", 50, CHANCE),
    ("NegativeBinomial", BIG, CHANCE),
    ("Multinomial", 6, WEIGHTS),
    ("RelaxedBernoulli", [1.5], CHANCE),
    ("RelaxedOneHotCategorical", [1.5], WEIGHTS),
    ("MultivariateNormal", WEIGHTS, MATRIX),
    ("MultivariateNormal", SCALE, None, [MATRIX, MATRIX]),
    ("LowRankMultivariateNormal", WEIGHTS, [[1.0], [0.5], [-0.3]], SCALE),
    ("Wishart", [4.5, 6.0], MATRIX),
    ("LKJCholesky", 4, SCALE),
    ("Independent", ("Normal", LOC, SCALE), 1),
    ("MixtureSameFamily", ("Categorical", WEIGHTS), ("Normal", LOC, SCALE)),
    ("MixtureSameFamily", ("Categorical", [0.3, 0.7]), ("Dirichlet", WEIGHTS)),
    ("TransformedDistribution", ("Normal", LOC, SCALE), ("TanhTransform",)),
    ("TransformedDistribution", ("Normal", [0.0], [1.0]), ("AffineTransform", LOC, [-2.0, 3.0])),
]
PIECES = {("ExpTransform",): 0, ("SigmoidTransform",): 1}  # a dict stands for a list of objects
TRANSFORMS = [
    *(
        (f"{name}Transform",)
        for name in "Abs Exp Sigmoid Softplus Tanh Softmax StickBreaking CorrCholesky".split()
    ),
    ("LowerCholeskyTransform",),
    ("PositiveDefiniteTransform",),
    ("PowerTransform", SCALE),
    ("AffineTransform", SCALE, -2.0, 1),
    ("ReshapeTransform", range(3, 4), range(1, 4, 2)),
    ("IndependentTransform", ("ExpTransform",), 1),
    ("CumulativeDistributionTransform", ("Normal", SCALE, SCALE)),
    ("ComposeTransform", {**PIECES, ("StickBreakingTransform",): 2}),
    ("CatTransform", PIECES, -1, range(1, 3)),
    ("StackTransform", {**PIECES, ("TanhTransform",): 2}, -1),
]

# Where PyTorch is wrong, and test_where_pytorch_is_wrong checks ours.
UNMATCHED = {"Kumaraswamy": ("mode",), "LKJCholesky": ("sample", "expanded sample")}


@pytest.fixture(autouse=True)
def _float64():
    for lib in (torch, mytorch):
        lib.set_default_dtype(lib.float64)
    yield
    for lib in (torch, mytorch):
        lib.set_default_dtype(lib.float32)


def build(lib, spec, leaves):
    if isinstance(spec, tuple):
        return getattr(lib.distributions, spec[0])(*(build(lib, s, leaves) for s in spec[1:]))
    if isinstance(spec, dict):
        return [build(lib, part, leaves) for part in spec]
    if isinstance(spec, list):
        leaves.append(lib.tensor(spec, dtype=lib.float64, requires_grad=True))
        return leaves[-1]
    return spec


def observed(lib, compute, leaves):
    """A result and its gradients as arrays, or the kind of refusal."""
    lib.manual_seed(3)
    try:
        result = compute()
    except (NotImplementedError, ValueError) as error:
        return type(error)
    arrays = [np.array(result.tolist()), np.array(lib.rand(1).tolist())]
    if leaves and result.isfinite().all():
        total = result.double().sin().sum() + 0 * sum(leaf.sum() for leaf in leaves)
        arrays += [g.numpy() for g in lib.autograd.grad(total, leaves, retain_graph=True)]
    return arrays


def compare(look):
    ours, theirs = look(mytorch), look(torch)
    wrong = {}
    for name, expected in theirs.items():
        if not isinstance(expected, list) or not isinstance(ours[name], list):
            same = ours[name] == expected
        else:
            # PyTorch's gamma and Dirichlet samples have approximate gradients.
            rtols = [1e-6, 0] + [1e-2 if name == "rsample" else 1e-6] * len(expected)
            same = all(
                a.shape == b.shape and np.allclose(a, b, rtol, rtol / 10, equal_nan=True)
                for a, b, rtol in zip(ours[name], expected, rtols, strict=False)
            )
        if not same:
            wrong[name] = ours[name], expected
    assert not wrong, f"{list(wrong)}: {next(iter(wrong.values()))}"


@pytest.mark.parametrize("spec", TABLE, ids=lambda spec: spec[0])
def test_distribution_matches_pytorch(spec):
    torch.manual_seed(0)
    points = build(torch, spec, []).sample((4,)).numpy()

    def look(lib):
        leaves = []
        d, x = build(lib, spec, leaves), lib.tensor(points)
        wide = d.expand((2, *d.batch_shape))
        computations = {
            "sample": lambda: d.sample((5,)),
            "rsample": lambda: d.rsample((2,)),
            "log_prob": lambda: d.log_prob(x),
            "expanded sample": wide.sample,
            "expanded log_prob": lambda: wide.log_prob(x[:, None]),
            "nan": lambda: d.log_prob(x * np.nan),
            "cdf": lambda: d.cdf(x.double()).detach(),
            "icdf": lambda: d.icdf(lib.tensor(0.3, dtype=lib.float64)),
            "entropy": d.entropy,
            "enumerate_support": d.enumerate_support,
            **{n: lambda n=n: getattr(d, n) for n in ("mean", "mode", "variance", "stddev")},
        }
        if spec[0] == "Wishart":  # PyTorch's own backward pass raises
            computations["rsample"] = lambda: d.rsample((2,)).detach()
        for name in UNMATCHED.get(spec[0], ()):
            del computations[name]
        return {name: observed(lib, f, leaves) for name, f in computations.items()} | {
            "shapes": (tuple(d.batch_shape), tuple(d.event_shape), tuple(wide.batch_shape)),
            "flags": (d.has_rsample, d.has_enumerate_support, type(d.support).__name__),
            "module": type(d).__module__.removeprefix("my"),
        }

    compare(look)
    d = build(mytorch, spec, [])
    assert getattr(importlib.import_module(type(d).__module__), spec[0]) is type(d)
    with mytorch.no_grad():
        d, x = build(mytorch, spec, []), mytorch.tensor(points)
        assert pickle.loads(pickle.dumps(d)).log_prob(x).equal(d.log_prob(x))


@pytest.mark.parametrize("spec", TRANSFORMS, ids=lambda spec: spec[0])
def test_transform_matches_pytorch(spec):
    def look(lib):
        leaves = []
        t, x = build(lib, spec, leaves), build(lib, MATRIX, leaves)
        computations = {
            "image": lambda: t(x),
            "inverse": lambda: t.inv(t(x)),
            "jacobian": lambda: t.log_abs_det_jacobian(x, t(x)),
            "inside": lambda: t.codomain.check(t(x)),
        }
        return {name: observed(lib, f, leaves) for name, f in computations.items()} | {
            "facts": (repr(t.domain), repr(t.codomain), t.bijective, t == t.inv.inv),
            "shape": tuple(t.forward_shape(x.shape)),
        }

    compare(look)


def shifted(spec):
    return tuple((np.array(s) * 1.05).tolist() if isinstance(s, list) else s for s in spec)


FIRST = {spec[0]: spec for spec in TABLE[::-1]}
PAIRS = [(p.__name__, q.__name__) for p, q in torch.distributions.kl._KL_REGISTRY]


@pytest.mark.parametrize(("p", "q"), [pair for pair in PAIRS if pair[0] != "ExponentialFamily"])
def test_divergence_matches_pytorch(p, q):
    def look(lib):
        leaves = []
        pair = build(lib, FIRST[p], leaves), build(lib, shifted(FIRST[q]), leaves)
        divergence = lib.distributions.kl_divergence(*pair)
        shape = lib.broadcast_shapes(*(d.batch_shape for d in pair))
        assert lib is torch or divergence.shape == shape  # PyTorch's infinities may lack q's batch
        return {"kl": observed(lib, lambda: divergence.expand(shape), leaves)}

    compare(look)


@pytest.mark.parametrize("name", ["Normal", "Gamma", "Exponential", "Bernoulli"])
def test_exponential_families_derive_entropy_and_divergence(name):
    D = mytorch.distributions
    p, q = build(mytorch, FIRST[name], []), build(mytorch, shifted(FIRST[name]), [])
    assert D.ExponentialFamily.entropy(p).allclose(p.entropy())
    assert D.kl._bregman(p, q).allclose(D.kl_divergence(p, q))


@pytest.mark.parametrize("registry", ["biject_to", "transform_to"])
@pytest.mark.parametrize("name", "real positive unit_interval simplex corr_cholesky".split())
def test_registries_match_pytorch(registry, name):
    def look(lib):
        t = getattr(lib.distributions, registry)(getattr(lib.distributions.constraints, name))
        return {"image": observed(lib, lambda: t(build(lib, WEIGHTS, [])), [])}

    compare(look)


@pytest.mark.parametrize(
    "spec",
    [
        ("Normal", 0.0, -1.0),
        ("Normal", "a", 1.0),
        ("Uniform", 2.0, 1.0),
        ("Bernoulli", 0.5, 0.5),
        ("Geometric", 0.0),
        ("Binomial", 2.5, 0.5),
        ("Categorical", [-1.0, 2.0]),
        ("MultivariateNormal", [0.0, 0.0], [[1.0, 2.0], [2.0, 1.0]]),
        ("Independent", ("Normal", 0.0, 1.0), 1),
    ],
)
@pytest.mark.parametrize("lib", [torch, mytorch])
def test_bad_parameters_are_refused(lib, spec):
    with pytest.raises(ValueError, match=r"\w"):
        build(lib, spec, [])


def test_where_pytorch_is_wrong():
    D = mytorch.distributions
    assert D.Kumaraswamy(2.0, 2.0).mode.item() == pytest.approx(3**-0.5)
    even = mytorch.tensor(0.0, requires_grad=True)
    assert mytorch.autograd.grad(D.ContinuousBernoulli(logits=even).icdf(0.5), even)[0] == 1 / 8
    mytorch.manual_seed(0)
    factors = D.LKJCholesky(4, 1.0).sample((8000,))
    variances = D.utils.tril_matrix_to_vec((factors @ factors.mT).var(0), -1)
    assert variances.tolist() == pytest.approx([1 / 5] * 6, rel=0.05)


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["Normal", "Beta", "Categorical", "MultivariateNormal"])
def test_distribution_on_cuda(name):
    here = build(mytorch, FIRST[name], [])
    with mytorch.device("cuda"):
        there = build(mytorch, FIRST[name], [])
    samples = there.sample((3,))
    assert there.log_prob(samples).cpu().allclose(here.log_prob(samples.cpu()))
