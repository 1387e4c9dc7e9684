"""What only cuSOLVER offers. tests/ops and tests/linalg check the rest on any device."""

import pytest

import mytorch
from mytorch import linalg
from mytorch.testing import assert_close

pytestmark = pytest.mark.cuda


def sample(*shape):
    generator = mytorch.Generator().manual_seed(0)
    return mytorch.randn(shape, dtype=mytorch.complex128, generator=generator).cuda()


def assert_is_svd(a, **options):
    u, s, vh = linalg.svd(a, **options)
    k = s.size(-1)
    assert_close(u[..., :k] * s.unsqueeze(-2) @ vh[..., :k, :], a)
    for basis in (u, vh.mH):
        gram = (basis.mH @ basis).cpu()
        assert_close(gram, mytorch.eye(gram.size(-1), dtype=a.dtype).expand_as(gram))


@pytest.mark.parametrize("driver", ["gesvd", "gesvdj"])
@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 3, 5), (2, 3, 40), (40, 3)])
def test_svd_drivers(driver, shape):
    a = sample(*shape)
    for full in (False, True):
        assert_is_svd(a, full_matrices=full, driver=driver)
    assert_close(linalg.svdvals(a, driver=driver).cpu(), linalg.svdvals(a.cpu()))


def test_the_default_svd_recovers_when_jacobi_fails(standin, monkeypatch):
    monkeypatch.setenv("MYTORCH_STANDIN_JACOBI_FAILS", "1")
    assert_is_svd(sample(2, 3, 5))
    with pytest.raises(linalg.LinAlgError, match="failed to converge"):
        linalg.svd(sample(3, 3), driver="gesvdj")


@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 3), (2, 4, 3)])
def test_lu_without_pivoting(shape):
    a = sample(*shape)
    p, lower, upper = linalg.lu(a, pivot=False)
    assert p.numel() == 0
    assert_close(lower @ upper, a)
    assert linalg.lu_factor(a, pivot=False).pivots.flatten().tolist()[-3:] == [1, 2, 3]


def test_ex_forms_do_not_wait(standin):
    a = sample(2, 3, 3).requires_grad_()
    waits = standin.count("waits")
    loss = linalg.solve_ex(a, a)[0] + linalg.inv_ex(a)[0] + linalg.cholesky_ex(a @ a.mH)[0]
    (loss.sum().abs() + linalg.slogdet(a)[1].sum() + linalg.det(a).abs().sum()).backward()
    assert standin.count("waits") == waits


def test_what_cusolver_lacks_is_refused():
    a = sample(3, 3)
    with pytest.raises(NotImplementedError, match="hermitian=True"):
        linalg.ldl_factor(a, hermitian=True)
    with pytest.raises(NotImplementedError, match="gesvda"):
        linalg.svd(a, driver="gesvda")
    with pytest.raises(RuntimeError, match="driver on CUDA"):
        linalg.lstsq(a, a, driver="gelsd")
