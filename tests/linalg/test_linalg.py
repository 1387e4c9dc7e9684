"""What the operator table cannot express: failures, layouts, singular points and large batches."""

import pickle

import pytest
import torch

import mytorch
from mytorch import linalg
from ops.compare import DEVICE, assert_match

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
on_the_cpu = pytest.mark.skipif(DEVICE != "cpu", reason="a rule of the CPU's kernels")


def sample(lib, *shape, dtype="float64", seed=0):
    generator = lib.Generator().manual_seed(seed)
    values = lib.randn(shape, dtype=getattr(lib, dtype), generator=generator)
    return values if lib is torch else values.to(DEVICE)


def matrix(rows, **options):
    return mytorch.tensor(rows, dtype=mytorch.float64, device=DEVICE, **options)


def definite(a):
    return a @ a.mH + a.new_ones(a.size(-1)).diag()


def assert_near(ours, expected, tolerance=1e-9):
    mytorch.testing.assert_close(ours, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (linalg.cholesky, "leading minor of order 2 is not positive-definite"),
        (linalg.inv, "diagonal element 2 is zero"),
        (lambda a: linalg.solve(a, a), "input matrix is singular"),
        (linalg.lu_factor, "Pivot 2 is zero"),
        (linalg.ldl_factor, "Pivot 2 is zero"),
        (mytorch.cholesky_inverse, "diagonal element 2 is zero"),
        (lambda a: linalg.lstsq(a, a, driver="gels"), "does not have full rank"),
    ],
)
def test_a_failure_names_the_first_bad_matrix(call, phrase):
    good, bad = [[1, 0], [0, 1]], [[1, 0], [0, 0]]
    with pytest.raises(linalg.LinAlgError, match=rf"\(Batch element 1\): .*{phrase}") as caught:
        call(matrix([good, bad, bad]))
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), RuntimeError)


def test_ex_forms_report_instead_of_raising():
    a = matrix([[[1, 0], [0, 1]], [[1, 0], [0, 0]]])
    for call in (linalg.cholesky_ex, linalg.inv_ex, linalg.lu_factor_ex, linalg.ldl_factor_ex):
        assert call(a).info.tolist() == [0, 2]
        with pytest.raises(linalg.LinAlgError):
            call(a, check_errors=True)


@on_the_cpu
@pytest.mark.parametrize("value", [mytorch.nan, -mytorch.inf])
def test_matrices_that_are_not_finite_are_refused_quietly(value, capfd):
    a = definite(sample(mytorch, 30, 30))
    a[5, 5] = value
    for call in (
        linalg.svd,
        linalg.eig,
        linalg.eigh,
        linalg.cholesky,
        lambda a: linalg.lstsq(a, a),
    ):
        with pytest.raises(linalg.LinAlgError):
            call(a)
    assert linalg.matrix_exp(a).isnan().all()
    assert capfd.readouterr() == ("", "")


def test_the_other_triangle_is_never_read():
    a = definite(sample(mytorch, 2, 4, 4))
    spoiled = a + mytorch.full_like(a, mytorch.nan).triu(1)
    for call in (
        linalg.cholesky,
        linalg.eigvalsh,
        linalg.ldl_factor,
        lambda m: linalg.solve_triangular(m, a, upper=False),
    ):
        assert_near(call(spoiled), call(a), 0)


@pytest.mark.parametrize("pivots", [[0, 2, 3], [1, 2, 4], [1, 2, -3], [-1, 2, 3]])
def test_bad_pivots_are_refused(pivots):
    a, pivots = sample(mytorch, 3, 3), mytorch.tensor(pivots, dtype=mytorch.int32, device=DEVICE)
    for call in (linalg.lu_solve, linalg.ldl_solve, lambda a, p, _: mytorch.lu_unpack(a, p)[0]):
        with pytest.raises(RuntimeError, match="pivots must"):
            call(a, pivots, a).cpu()


@pytest.mark.parametrize("call", [linalg.solve, linalg.lstsq, mytorch.cholesky_solve])
def test_operands_on_two_devices_are_refused(call):
    a = sample(mytorch, 2, 2)
    with pytest.raises(RuntimeError, match="same device"):
        call(a.to("meta"), a)


def test_ldl_solve_broadcasts_its_pivots():
    a, b = sample(mytorch, 2, 1, 4, 4), sample(mytorch, 3, 4, 2, seed=1)
    a = a + a.mT
    assert_near(a @ linalg.ldl_solve(*linalg.ldl_factor(a), b), b.expand(2, 3, 4, 2))


@on_the_cpu
def test_hermitian_ldl():
    a = sample(mytorch, 4, 4, dtype="complex128")
    factors = linalg.ldl_factor(a + a.mH, hermitian=True)
    assert_near((a + a.mH) @ linalg.ldl_solve(*factors, a, hermitian=True), a)


LAYOUTS = {
    "cholesky": lambda lib, a: lib.linalg.cholesky(definite(a)),
    "cholesky upper": lambda lib, a: lib.linalg.cholesky(definite(a), upper=True),
    "cholesky_inverse": lambda lib, a: lib.cholesky_inverse(a),
    "cholesky_solve": lambda lib, a: lib.cholesky_solve(a, a),
    "inv": lambda lib, a: lib.linalg.inv(a),
    "solve": lambda lib, a: lib.linalg.solve(a, a),
    "solve right": lambda lib, a: lib.linalg.solve(a, a, left=False),
    "solve_triangular": lambda lib, a: lib.linalg.solve_triangular(a, a, upper=True),
    "lu": lambda lib, a: lib.linalg.lu(a),
    "lu_factor": lambda lib, a: lib.linalg.lu_factor(a),
    "qr": lambda lib, a: lib.linalg.qr(a[..., :2]),
    "orgqr": lambda lib, a: lib.orgqr(*lib.geqrf(a)),
    "eigh": lambda lib, a: lib.linalg.eigh(a),
    "eig": lambda lib, a: lib.linalg.eig(a),
    "svd": lambda lib, a: lib.linalg.svd(a[..., :2]),
    "pinv": lambda lib, a: lib.linalg.pinv(a),
    "cross": lambda lib, a: lib.linalg.cross(a.mT, a.mT),
    "matrix_exp": lambda lib, a: lib.linalg.matrix_exp(a),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_strides_are_those_of_pytorch(name):
    def strides(lib):
        results = LAYOUTS[name](lib, sample(lib, 2, 3, 3))
        return [t.stride() for t in (results if isinstance(results, tuple) else [results])]

    assert strides(mytorch) == strides(torch)


def test_out_forms():
    a = sample(mytorch, 3, 3, dtype="complex128")
    values, vectors = a.real.new_empty(0), a.new_empty(3, 3)
    result = linalg.eigh(a, out=(values, vectors))
    assert result.eigenvalues is values and result.eigenvectors is vectors
    assert_near(result, linalg.eigh(a), 0)
    for norm in (linalg.vector_norm, linalg.matrix_norm, linalg.norm):
        assert_near(norm(a, out=values.new_empty(0)), a.abs().square().sum().sqrt())
    expected = linalg.inv(a)
    assert_near(linalg.inv(a, out=a), expected, 0)
    out = (a.new_empty(0), a.new_empty(0).real.int())
    assert_near(mytorch.lu(a, out=out), tuple(linalg.lu_factor(a)), 0)
    assert_near(out[0], linalg.lu_factor(a).LU, 0)
    with pytest.raises(RuntimeError, match="can't be cast"):
        linalg.det(a, out=values)


@on_the_cpu
@pytest.mark.parametrize("driver", ["gelsy", "gelsd", "gelss"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_least_squares_drivers_that_find_the_rank(driver, dtype):
    def solve(lib, rows, columns, rank):
        a = sample(lib, 1, rows, rank, dtype=dtype) @ sample(
            lib, rank, columns, dtype=dtype, seed=1
        )
        return lib.linalg.lstsq(a, sample(lib, 2, rows, 2, dtype=dtype), 1e-4, driver=driver)

    for sizes in [(5, 3, 3), (5, 3, 2), (3, 5, 3), (0, 2, 0)]:
        assert_match(solve(mytorch, *sizes), solve(torch, *sizes), slack=100)


@pytest.mark.parametrize(
    "rows", [[[1, 2, 3], [2, 4, 6], [1, 0, 1]], [[0, 1, 2], [0, 3, 5], [0, 1, 1]], [[0] * 3] * 3]
)
@pytest.mark.parametrize("create_graph", [False, True])
def test_the_gradient_of_a_zero_determinant_is_the_cofactors(rows, create_graph):
    a = matrix(rows, requires_grad=True)
    (grad,) = mytorch.autograd.grad(linalg.det(a), a, create_graph=create_graph)
    assert_near(grad, linalg.cross(a.roll(-1, 0), a.roll(-2, 0)))


@pytest.mark.parametrize("order", [1, -mytorch.inf, "fro"])
def test_gradient_of_the_condition_number(order):
    a = sample(mytorch, 2, 3, 3).requires_grad_()
    assert mytorch.autograd.gradcheck(lambda a: linalg.cond(a, order), a, fast_mode=True)


def test_second_derivative_of_a_zero_determinant():
    a = matrix([[[1, 2, 3], [2, 4, 6], [1, 0, 1]], [[2, 0, 0], [0, 2, 0], [0, 0, 2]]])
    assert mytorch.autograd.gradgradcheck(linalg.det, a.requires_grad_(), fast_mode=True)


@pytest.mark.parametrize("values", [lambda a: linalg.svd(a).S, lambda a: linalg.eigh(a)[0]])
def test_repeated_values_have_a_gradient_while_the_vectors_are_unused(values):
    a = matrix([[2, 0], [0, 2]], requires_grad=True)
    values(a).sum().backward()
    assert_near(a.grad, matrix([[1, 0], [0, 1]]))


@pytest.mark.parametrize("call", [linalg.eigh, linalg.eig, lambda a: linalg.svd(a)[::2]])
def test_a_loss_that_depends_on_phases_is_refused(call):
    a = sample(mytorch, 3, 3, dtype="complex128").requires_grad_()
    with pytest.raises(RuntimeError, match="ill-defined"):
        call(a)[1].imag.sum().backward()


@pytest.mark.parametrize(
    "call", [mytorch.geqrf, linalg.ldl_factor, lambda a: linalg.qr(a, "r")[1:]]
)
def test_missing_derivatives_raise(call):
    with pytest.raises(RuntimeError, match=r"derivative for .* is not implemented"):
        call(sample(mytorch, 3, 3).requires_grad_())[0].sum().backward()


def test_each_exponential_of_a_batch_gets_its_own_scaling():
    angles = matrix([1e-9, 1, 40, 3000])
    result = linalg.matrix_exp(angles[:, None, None] * matrix([[0, -1], [1, 0]]))
    assert_near(result[..., 0], mytorch.stack([angles.cos(), angles.sin()], -1), 1e-11)


@pytest.mark.parametrize(("batch", "n", "sides"), [(33000, 2, 1), (1, 130, 300), (2, 40, 600)])
def test_work_that_is_split_into_parts(batch, n, sides):
    a, b = definite(sample(mytorch, n, n)), sample(mytorch, batch, n, sides, seed=1)
    a = a * mytorch.linspace(1, 2, batch).to(a)[:, None, None]
    factor = linalg.cholesky(a)
    assert_near(a @ mytorch.cholesky_solve(b, factor), b)
    assert_near(a @ linalg.solve(a, b), b)
    assert_near(linalg.solve_triangular(factor, b.mT, upper=False, left=False) @ factor, b.mT)
    assert_near(linalg.eigvalsh(a), linalg.svdvals(a).flip(-1))


@on_the_cpu
def test_the_thread_count_does_not_change_the_bits():
    a, threads, results = (
        sample(mytorch, 6, 200, 200, dtype="float32"),
        mytorch.get_num_threads(),
        [],
    )
    try:
        for count in (1, 4):
            mytorch.set_num_threads(count)
            results.append(linalg.inv(a))
    finally:
        mytorch.set_num_threads(threads)
    assert results[0].equal(results[1])


@on_the_cpu
def test_options_that_only_cuda_has_are_refused():
    with pytest.raises(RuntimeError, match="only supported on CUDA"):
        linalg.svd(mytorch.eye(2), driver="gesvd")
    with pytest.raises(NotImplementedError, match="without pivoting"):
        linalg.lu(mytorch.eye(2), pivot=False)


def test_removed_functions_name_their_successors():
    a = mytorch.eye(2)
    for name, arguments in {"eig": [], "symeig": [], "solve": [a], "lstsq": [a]}.items():
        with pytest.raises(RuntimeError, match=r"removed.*linalg\."):
            getattr(mytorch, name)(a, *arguments)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex32"])
@pytest.mark.parametrize("name", "svdvals inv det qr cholesky eigvals eigvalsh lu pinv".split())
def test_types_that_lapack_lacks_are_refused(name, dtype):
    with pytest.raises(NotImplementedError, match="Low precision"):
        getattr(mytorch.linalg, name)(mytorch.eye(3).to(getattr(mytorch, dtype)))


@on_the_cpu
@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-4), ("float64", 1e-12)])
@pytest.mark.parametrize("shape", [(9, 9), (16, 5), (37, 22), (13, 50), (130, 129)])
def test_qr_of_matrices_wider_than_a_vector(shape, dtype, tolerance):
    ours, theirs = (
        [*lib.geqrf(a := sample(lib, 2, *shape, dtype=dtype)), *lib.linalg.qr(a, "complete")]
        for lib in (mytorch, torch)
    )
    for found, expected in zip(ours, theirs):
        assert abs(found.numpy() - expected.numpy()).max() < tolerance


@on_the_cpu
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("rank", [19, 20])
def test_least_squares_of_many_columns_finds_the_rank_at_any_scale(rank, scale):
    a = sample(mytorch, 33, rank) @ sample(mytorch, rank, 20, seed=1)
    b = sample(mytorch, 33, 3, seed=2)
    found = linalg.lstsq(a * scale, b, 1e-10)
    assert found.rank == rank
    assert_near(found.solution * scale, linalg.pinv(a, 1e-10) @ b)
    assert_near(linalg.qr(a * scale).R[:19] / scale, linalg.qr(a).R[:19])
