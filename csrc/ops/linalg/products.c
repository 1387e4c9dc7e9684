// Products of vectors, and of chains of matrices.
#include "generated/ops/linalg/products.h"

#include "ops/linalg/linalg.h"
#include "ops/reductions/reduction.h"

/* op linalg_matmul(Tensor self, Tensor other) -> Tensor
 *   The same as matmul.
 *   module: linalg
 *   forms:  function out
 *   is:     matmul(self, other)
 */

/* op linalg_diagonal(Tensor A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
 *   A view of a diagonal, by default of the last two dimensions.
 *   module: linalg
 *   is:     diagonal(A, offset, dim1, dim2)
 */

/* op _cross(Tensor a, Tensor b, int dim) -> Tensor
 *   forms: none
 *   is:    contiguous(roll(a * roll(b, -1, dim) - roll(a, -1, dim) * b, -1, dim))
 */

/* op linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
 *   The cross products of the 3-vectors along `dim`. The other dimensions broadcast.
 *   module:  linalg
 *   forms:   function out
 *   d self:  linalg_cross(conj(other), grad, dim=dim)
 *   d other: linalg_cross(grad, conj(self), dim=dim)
 */
static Tensor *linalg_cross(Tensor *self, Tensor *other, int64_t dim) {
    if (self->ndim != other->ndim)
        return fail(PyExc_RuntimeError,
                    "linalg.cross: inputs must have the same number of dimensions. Got shapes %s "
                    "and %s",
                    SHAPE_TEXT(self), SHAPE_TEXT(other));
    int along = TRY_INT(wrap_dim(dim, self->ndim));
    if (size_at(self, along) != 3 || size_at(other, along) != 3)
        return fail(PyExc_RuntimeError,
                    "linalg.cross: inputs dimension %ld must have length 3. Got %ld and %ld", dim,
                    size_at(self, along), size_at(other, along));
    TRY(check_same_dtype("linalg.cross", "input", self, "other", other));
    TRY(check_kind("linalg.cross", self, KIND_INTEGER | KINDS_INEXACT));
    OWNED Tensor *a = TRY(widened(self));
    OWNED Tensor *b = TRY(widened(other));
    OWNED Tensor *result = TRY(mt__cross(a, b, along));
    return mt_type_as(result, self);
}

/* op cross(Tensor self, Tensor other, int? dim=None) -> Tensor
 *   linalg.cross, by default along the first dimension of size 3.
 *   forms:    function method out
 *   autocast: cuda=promote
 */
static Tensor *cross(Tensor *self, Tensor *other, OptionalInt dim) {
    static bool warned;
    if (dim.given)
        return mt_linalg_cross(self, other, dim.value);
    TRY(warned || warn(PyExc_UserWarning, "Using torch.cross without specifying the dim arg is "
                                          "deprecated. Pass it, or use torch.linalg.cross"));
    warned = true;
    for (int d = 0; d < self->ndim; d++)
        if (self->sizes[d] == 3)
            return mt_linalg_cross(self, other, d);
    return fail(PyExc_RuntimeError, "cross: no dimension of size 3 in input of shape %s",
                SHAPE_TEXT(self));
}

/* op _vecdot(Tensor x, Tensor y, int dim) -> Tensor
 *   forms: none
 *   is:    vdot(x, y) if x.ndim == 1 and y.ndim == 1 and (dim == 0 or dim == -1)
 *          else type_as(sum(conj(widened(x)) * y, dim), x)
 */

/* op linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor
 *   The dot products along `dim`, with `x` conjugated. The other dimensions broadcast.
 *   module:   linalg
 *   forms:    function out
 *   autocast: lower
 */
static Tensor *vecdot(Tensor *x, Tensor *y, int64_t dim) {
    TRY(check_inexact("linalg.vecdot", x));
    TRY(check_same_dtype("linalg.vecdot", "x", x, "y", y));
    return mt__vecdot(x, y, dim);
}

// The cheapest way to multiply a run of the matrices: where to cut it, and the multiplications.
typedef struct {
    int64_t cut;
    double cost;
} Grouping;

// The entry for the run from `first` to `last` is at first * count + last.
static void plan_chain(TensorList matrices, Grouping *plan) {
    int64_t count = matrices.count;
    for (int64_t first = count - 2; first >= 0; first--) {
        for (int64_t last = first + 1; last < count; last++) {
            Grouping *best = &plan[first * count + last];
            double area =
                (double)rows_of(matrices.items[first]) * (double)columns_of(matrices.items[last]);
            for (int64_t cut = first + 1; cut <= last; cut++) {
                double cost = plan[first * count + cut - 1].cost + plan[cut * count + last].cost +
                              area * (double)rows_of(matrices.items[cut]);
                if (!best->cut || cost <= best->cost)
                    *best = (Grouping){cut, cost};
            }
        }
    }
}

static Tensor *multiply_run(TensorList matrices, const Grouping *plan, int64_t first,
                            int64_t last) {
    if (first == last)
        return RETAIN(matrices.items[first]);
    int64_t cut = plan[first * matrices.count + last].cut;
    OWNED Tensor *left = TRY(multiply_run(matrices, plan, first, cut - 1));
    OWNED Tensor *right = TRY(multiply_run(matrices, plan, cut, last));
    return mt_mm(left, right);
}

// The i-th factor as a matrix: a vector is a row at the start and a column at the end.
static Tensor *chain_link(TensorList tensors, int64_t i) {
    Tensor *t = tensors.items[i];
    bool outer = i == 0 || i == tensors.count - 1;
    if (t->ndim != 2 && !(outer && t->ndim == 1))
        return fail(PyExc_RuntimeError, "multi_dot(): tensor %ld must be %s but got %dD", i,
                    outer ? "1D or 2D" : "2D", t->ndim);
    TRY(check_same_dtype("multi_dot()", "the first tensor", tensors.items[0], "the others", t));
    return t->ndim == 2 ? RETAIN(t) : mt_unsqueeze(t, i ? 1 : 0);
}

/* op linalg_multi_dot(Tensor[] tensors) -> Tensor
 *   The product of two or more matrices, in the cheapest order. The outer two may be vectors.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cuda=lower
 */
static Tensor *multi_dot(TensorList tensors) {
    int64_t count = tensors.count;
    if (count < 2)
        return fail(PyExc_RuntimeError, "multi_dot(): expected at least 2 tensors but got %ld",
                    count);
    OWNED Tensors *links = TRY(tensors_new(count));
    for (int64_t i = 0; i < count; i++) {
        TRY(tensors_put(links, i, chain_link(tensors, i)));
        if (i && columns_of(tensors_at(links, i - 1)) != rows_of(tensors_at(links, i)))
            return fail(PyExc_RuntimeError,
                        "multi_dot(): tensors %ld and %ld with shapes %s and %s cannot be "
                        "multiplied",
                        i - 1, i, SHAPE_TEXT(tensors.items[i - 1]), SHAPE_TEXT(tensors.items[i]));
    }
    Grouping *plan = PyMem_Calloc(count * count, sizeof(Grouping));
    if (!plan)
        return (Tensor *)PyErr_NoMemory();
    plan_chain(tensors_list(links), plan);
    OWNED Tensor *result = multiply_run(tensors_list(links), plan, 0, count - 1);
    PyMem_Free(plan);
    TRY(result);
    if (tensors.items[count - 1]->ndim == 1)
        REPLACE(result, TRY(mt_squeeze(result, INTS(1))));
    return tensors.items[0]->ndim == 1 ? mt_squeeze(result, INTS(0)) : RETAIN(result);
}

/* op _chain_matmul(Tensor[] matrices) -> Tensor
 *   module:   _C
 *   forms:    function out
 *   autocast: cuda=lower
 */
static Tensor *chain_matmul(TensorList matrices) {
    WARN_DEPRECATED("chain_matmul", "multi_dot");
    if (matrices.count == 0)
        return fail(PyExc_RuntimeError, "chain_matmul(): Expected one or more matrices");
    for (int64_t i = 0; i < matrices.count; i++)
        if (matrices.items[i]->ndim != 2)
            return fail(PyExc_RuntimeError,
                        "chain_matmul(): Tensor dimension is %d, expected 2 instead.",
                        matrices.items[i]->ndim);
    return matrices.count == 1 ? mt_clone(matrices.items[0], FORMAT_PRESERVE) : multi_dot(matrices);
}

#include "generated/ops/linalg/products.inc"
