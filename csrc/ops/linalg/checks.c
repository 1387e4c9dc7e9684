// The argument checks of linear algebra, and its reports of matrices that cannot be factored.
#include "generated/ops/linalg/checks.h"

#include "ops/linalg/linalg.h"

PyObject *linalg_error;

bool check_matrices(const char *name, const char *parameter, const Tensor *t) {
    return t->ndim >= 2 ||
           fail(PyExc_RuntimeError,
                "%s: The input tensor %s must have at least 2 dimensions. Its shape is %s", name,
                parameter, SHAPE_TEXT(t));
}

bool check_square(const char *name, const Tensor *t) {
    TRY(check_matrices(name, "A", t));
    return rows_of(t) == columns_of(t) ||
           fail(PyExc_RuntimeError,
                "%s: A must be batches of square matrices, but they are %ld by %ld matrices", name,
                rows_of(t), columns_of(t));
}

bool check_inexact(const char *name, const Tensor *t) {
    if (!is_inexact(t->dtype))
        return fail(PyExc_NotImplementedError,
                    "%s: Expected a floating point or complex tensor as input. Got %s", name,
                    dtype_info[t->dtype].legacy_name);
    return check_kind(name, t, KINDS_INEXACT);
}

static bool check_sides(const char *name, const Tensor *t) {
    return max_int(rows_of(t), columns_of(t)) <= INT32_MAX ||
           fail(PyExc_RuntimeError, "%s: a side of a matrix can be at most %d, but the shape is %s",
                name, INT32_MAX, SHAPE_TEXT(t));
}

bool check_factorable(const char *name, const Tensor *t) {
    TRY(check_matrices(name, "A", t));
    TRY(check_inexact(name, t));
    if (is_16_bit_float(real_dtype(t->dtype)) && t->numel)
        return fail(PyExc_NotImplementedError, "%s: Low precision dtypes not supported. Got %s",
                    name, dtype_info[t->dtype].legacy_name);
    return check_sides(name, t);
}

bool check_invertible(const char *name, const Tensor *t) {
    return check_square(name, t) && check_factorable(name, t);
}

bool check_beside(const char *name, const Tensor *a, const Tensor *b) {
    TRY(check_same_dtype(name, "A", a, "B", b));
    return same_device(a->device, b->device) ||
           fail(PyExc_RuntimeError,
                "%s: Expected all tensors to be on the same device, but A is on %s and B on %s",
                name, device_text(a->device).text, device_text(b->device).text);
}

bool check_system(const char *name, const Tensor *a, const Tensor *b, bool left, Shape *batch) {
    TRY(check_invertible(name, a));
    TRY(check_matrices(name, "B", b));
    TRY(check_sides(name, b));
    if ((left ? rows_of(b) : columns_of(b)) != rows_of(a))
        return fail(PyExc_RuntimeError,
                    "%s: Incompatible shapes of A and B for the equation %s = B (%ldx%ld and "
                    "%ldx%ld)",
                    name, left ? "AX" : "XA", rows_of(a), columns_of(a), rows_of(b), columns_of(b));
    TRY(check_beside(name, a, b));
    shape_assign(batch, batch_of(a));
    return broadcast_into(name, batch, batch_of(b));
}

bool holds_vectors(const Tensor *a, const Tensor *b) {
    return b->ndim == 1 || ints_equal(shape_of(b), (IntList){a->sizes, a->ndim - 1});
}

int any_set(Tensor *flags) {
    if (is_meta(flags) || flags->numel == 0)
        return false;
    OWNED Tensor *any = flags->numel == 1 ? RETAIN(flags) : mt_any(flags, NO_INTS, DROP_DIM);
    Scalar value;
    return any && read_scalar(any, &value) ? !scalar_equals(value, 0) : -1;
}

// What comes before and after the number in `info`.
static const char *const reports[][2] = {
    [FAILURE_INDEFINITE] = {"The factorization could not be completed because the input is not "
                            "positive-definite (the leading minor of order ",
                            " is not positive-definite)."},
    [FAILURE_SINGULAR] = {"The diagonal element ",
                          " is zero, the inversion could not be completed because the input matrix "
                          "is singular."},
    [FAILURE_UNSOLVABLE] = {"The solver failed because the input matrix is singular (pivot ",
                            " is zero)."},
    [FAILURE_ZERO_PIVOT] = {"Pivot ", " is zero and solving with it would result in a division by "
                                      "zero. The _ex form factors a singular matrix too."},
    [FAILURE_EIGENVALUES] = {"The algorithm failed to converge because the input matrix is "
                             "ill-conditioned or has too many repeated eigenvalues (error code: ",
                             ")."},
    [FAILURE_SINGULAR_VALUES] = {"The algorithm failed to converge because the input matrix is "
                                 "ill-conditioned or has too many repeated singular values (error "
                                 "code: ",
                                 ")."},
    [FAILURE_DEFICIENT] = {"The least squares solution could not be computed because the input "
                           "matrix does not have full rank (error code: ",
                           ")."},
};

// 1 for the first element of the last dimension that is set, and so on, or 0 if none is.
static Tensor *first_set(Tensor *flags) {
    OWNED Tensor *zero = TRY(wrap_number(scalar_int(0)));
    OWNED Tensor *set = TRY(mt_ne(flags, zero));
    OWNED Tensor *seen = TRY(mt_cumsum(set, -1, DTYPE_NONE));
    OWNED Tensor *before = TRY(mt_eq(seen, zero));
    OWNED Tensor *count = TRY(mt_sum(before, INTS(-1), DROP_DIM, DTYPE_NONE));
    OWNED Tensor *found = TRY(mt_any(set, INTS(-1), DROP_DIM));
    OWNED Tensor *place = TRY(mt_add(count, found));
    return mt_mul(place, found);
}

bool check_info(const char *name, Tensor *info, Failure failure) {
    if (!TRY_INT(any_set(info)))
        return true;
    Scalar place, code;
    OWNED Tensor *flat = TRY(mt_reshape(info, INTS(-1)));
    OWNED Tensor *first = TRY(first_set(flat));
    TRY(read_scalar(first, &place));
    OWNED Tensor *item = TRY(mt_select(flat, 0, place.integer - 1));
    TRY(read_scalar(item, &code));
    Text where = {""};
    if (info->ndim)
        snprintf(where.text, sizeof where.text, "(Batch element %ld): ", place.integer - 1);
    if (code.integer == INFO_NOT_FINITE)
        return fail(linalg_error,
                    "%s: %sThe algorithm failed to converge because the input matrix contained "
                    "non-finite values.",
                    name, where.text);
    return fail(linalg_error, "%s: %s%s%ld%s", name, where.text, reports[failure][0], code.integer,
                reports[failure][1]);
}

bool check_diagonal(const char *name, Tensor *triangles, Failure failure) {
    OWNED Tensor *diagonal = TRY(diagonal_of(triangles));
    OWNED Tensor *zeros = TRY(mt_logical_not(diagonal));
    if (!TRY_INT(any_set(zeros)))
        return true;
    OWNED Tensor *info = TRY(first_set(zeros));
    return check_info(name, info, failure);
}
