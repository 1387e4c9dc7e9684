"""The rejection samplers on each device, and the exactness of their gradients."""

import pytest

import mytorch

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("mean", [0.4, 4.0, 300.0])
def test_samples_have_their_mean_and_variance(device, mean):
    mytorch.manual_seed(0)
    means = mytorch.full((20000,), mean, device=device)
    for samples, variance in [
        (mytorch.poisson(means), mean),
        (mytorch._standard_gamma(means), mean),
        (mytorch.binomial(means * 0 + 400, means / 400), mean * (1 - mean / 400)),
    ]:
        assert samples.mean().item() == pytest.approx(mean, abs=4 * (variance / 20000) ** 0.5)
        assert samples.var().item() == pytest.approx(variance, rel=0.1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [0.1, 1.0, 3.0, 70.0, 9e3, 2e4])
def test_gamma_gradient_keeps_the_quantile(device, shape):
    mytorch.manual_seed(0)
    a, step = mytorch.full((50,), shape, dtype=mytorch.float64, device=device), 1e-5 * shape**0.5
    x = mytorch._standard_gamma(a)
    rise = (mytorch.igamma(a + step, x) - mytorch.igamma(a - step, x)) / (2 * step)
    density = ((a - 1) * x.log() - x - a.lgamma()).exp()
    assert mytorch._standard_gamma_grad(a, x).allclose(-rise / density, rtol=1e-6, atol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [0.3, 1.0, 2.5, 12.0])
def test_dirichlet_gradient_keeps_the_quantile(device, shape):
    """Beta(a, 2) has the cdf x^a (a + 1 - a x)."""
    x = mytorch.linspace(0.02, 0.98, 25, dtype=mytorch.float64, device=device)
    a = mytorch.full_like(x, shape)
    slope = -x * (x.log() * (a + 1 - a * x) + 1 - x) / (a * (a + 1) * (1 - x))
    assert mytorch._dirichlet_grad(x, a, a + 2).allclose(slope / (1 - x), rtol=1e-10, atol=0)
