// Norms of vectors and matrices, and condition numbers.
#include "generated/ops/linalg/norms.h"

#include "ops/linalg/linalg.h"

// The orders "fro" and "nuc" travel as these numbers, which are refused as orders themselves.
enum { FROBENIUS = 3, NUCLEAR = 4 };

// The dtype to compute in, or DTYPE_NONE. An out= tensor chooses it, but is real for complex input.
static DType norm_dtype(const char *name, const Tensor *self, DType given, Into into) {
    if (!check_inexact(name, self))
        return DTYPE_NONE;
    bool parts = into.tensor && is_complex(self->dtype) && is_floating(given);
    DType dtype = dtype_or(parts ? complex_dtype(given) : given, self->dtype);
    if (dtype_kind(dtype) == dtype_kind(self->dtype) && promote_dtypes(self->dtype, dtype) == dtype)
        return dtype;
    set_error(PyExc_RuntimeError,
              "%s: the dtype of the input (%s) should be convertible without narrowing to the "
              "specified dtype (%s), and of the same kind",
              name, dtype_name(self->dtype), dtype_name(dtype));
    return DTYPE_NONE;
}

/* op linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *,
 *                       DType? dtype=None) -> Tensor
 *   The p-norm of the elements along some or all dimensions.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cuda=float32
 */
static Tensor *vector_norm(Tensor *self, Scalar ord, IntList dim, bool keepdim, DType dtype,
                           Into into) {
    if (ord.kind == KIND_COMPLEX)
        return fail(PyExc_RuntimeError,
                    "linalg.vector_norm: Expected a non-complex scalar as the order of norm, but "
                    "got %s",
                    scalar_text(ord).text);
    dtype = TRY(norm_dtype("linalg.vector_norm", self, dtype, into));
    return mt_norm_into(self, SOME_FLOAT(scalar_as_double(ord)), dim, keepdim, dtype, into);
}

/* op _extreme(Tensor sizes, float order, int[] dim, bool keepdim) -> Tensor
 *   The largest, which is 0 among none, or for a negative order the smallest.
 *   forms: none
 *   is:    amin(sizes, dim, keepdim) if order < 0 else amax(sizes, dim, keepdim) if sizes.numel > 0
 *          else sum(sizes, dim, keepdim)
 */

/* op _matrix_norm(Tensor self, float order, int rows, int columns, bool keepdim) -> Tensor
 *   forms:      none
 *   let both:   [rows, columns]
 *   let values: linalg_svdvals(movedim(self, both, [-2, -1]))
 *   let size:   sum(values, -1) if order == NUCLEAR else _extreme(values, order, -1, False)
 *   let sums:   norm(self, 1, rows if order == 1 or order == -1 else columns, True)
 *   is: norm(self, 2, both, keepdim) if order == FROBENIUS
 *       else (movedim(as_matrix_scale(size), [-2, -1], both) if keepdim else size)
 *           if order == NUCLEAR or order == 2 or order == -2
 *       else _extreme(sums, order, both, keepdim)
 */

static bool check_order(const char *name, Scalar ord) {
    double size = fabs(scalar_as_double(ord));
    return (ord.kind != KIND_COMPLEX && (size == 1 || size == 2 || isinf(size))) ||
           fail(PyExc_RuntimeError, "%s: Order %s not supported. It is an invalid norm type", name,
                scalar_text(ord).text);
}

static int named_order(const char *name, const char *ord) {
    if (strcmp(ord, "fro") == 0 || strcmp(ord, "nuc") == 0)
        return *ord == 'f' ? FROBENIUS : NUCLEAR;
    set_error(PyExc_RuntimeError, "%s: Order %s not supported. It is an invalid norm type", name,
              ord);
    return -1;
}

static Tensor *any_matrix_norm(Tensor *self, double order, IntList dim, bool keepdim, DType dtype,
                               Into into) {
    const char *name = "linalg.matrix_norm";
    TRY(check_matrices(name, "A", self));
    dtype = TRY(norm_dtype(name, self, dtype, into));
    if (dim.count != 2)
        return fail(PyExc_RuntimeError, "%s: dim must be a 2-tuple. Got %s", name, INTS_TEXT(dim));
    int rows = TRY_INT(wrap_dim(dim.items[0], self->ndim));
    int columns = TRY_INT(wrap_dim(dim.items[1], self->ndim));
    if (rows == columns)
        return fail(PyExc_RuntimeError, "%s: dims must be different. Got %s", name, INTS_TEXT(dim));
    OWNED Tensor *wide = TRY(mt_to_dtype(self, dtype, false, false, FORMAT_NONE));
    return mt__matrix_norm_into(wide, order, rows, columns, keepdim, into);
}

/* op linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2,-1], bool keepdim=False, *,
 *                       DType? dtype=None) -> Tensor
 *   The largest column sum (1), singular value (2) or row sum (inf), or for a negative order the
 *   smallest. "fro" is the 2-norm of the elements, and "nuc" the sum of the singular values.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cuda=float32
 */
static Tensor *matrix_norm(Tensor *self, Scalar ord, IntList dim, bool keepdim, DType dtype,
                           Into into) {
    TRY(check_order("linalg.matrix_norm", ord));
    return any_matrix_norm(self, scalar_as_double(ord), dim, keepdim, dtype, into);
}

/* op linalg_matrix_norm.named(Tensor self, str ord="fro", int[] dim=[-2,-1], bool keepdim=False, *,
 *                             DType? dtype=None) -> Tensor
 *   module:   linalg
 *   forms:    function out
 *   autocast: cuda=float32
 */
static Tensor *named_matrix_norm(Tensor *self, const char *ord, IntList dim, bool keepdim,
                                 DType dtype, Into into) {
    int order = TRY_INT(named_order("linalg.matrix_norm", ord));
    return any_matrix_norm(self, order, dim, keepdim, dtype, into);
}

static bool check_norm_dims(const Tensor *self, IntList dim) {
    if (dim.count < 0 && self->ndim != 1 && self->ndim != 2)
        return fail(PyExc_RuntimeError,
                    "linalg.norm: If dim is not specified but ord is, the input must be 1D or 2D. "
                    "Got %dD.",
                    self->ndim);
    return (dim.count != 0 && dim.count <= 2) ||
           fail(PyExc_RuntimeError,
                "linalg.norm: If dim is specified, it must be of length 1 or 2. Got %s",
                INTS_TEXT(dim));
}

/* op linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *,
 *                DType? dtype=None) -> Tensor
 *   A vector norm over one dimension, or a matrix norm over two. Without `ord`, the 2-norm of the
 *   elements.
 *   module: linalg
 *   forms:  function out
 */
static Tensor *either_norm(Tensor *self, Scalar ord, IntList dim, bool keepdim, DType dtype,
                           Into into) {
    if (ord.kind || dim.count >= 0)
        TRY(check_norm_dims(self, dim));
    if (ord.kind && (dim.count < 0 ? self->ndim : dim.count) == 2)
        return mt_linalg_matrix_norm_into(self, ord, dim.count < 0 ? INTS(0, 1) : dim, keepdim,
                                          dtype, into);
    return mt_linalg_vector_norm_into(self, ord.kind ? ord : scalar_int(2), dim, keepdim, dtype,
                                      into);
}

/* op linalg_norm.named(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *,
 *                      DType? dtype=None) -> Tensor
 *   module: linalg
 *   forms:  function out
 */
static Tensor *named_norm(Tensor *self, const char *ord, IntList dim, bool keepdim, DType dtype,
                          Into into) {
    TRY(check_norm_dims(self, dim));
    return mt_linalg_matrix_norm_named_into(self, ord, dim.count < 0 ? INTS(0, 1) : dim, keepdim,
                                            dtype, into);
}

/* op nuclear_norm(Tensor self, bool keepdim=False) -> Tensor
 *   The sum of the singular values.
 *   forms: function out
 *   is:    linalg_matrix_norm(self, "nuc", keepdim=keepdim)
 */

/* op nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor
 *   forms: function out
 *   is:    linalg_matrix_norm(self, "nuc", dim, keepdim)
 */

/* op frobenius_norm(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
 *   The 2-norm of the elements along at most two dimensions.
 *   forms: function out
 *   is:    linalg_norm(self, None, dim, keepdim) if is_listed(dim) else norm(self, 2, dim, keepdim)
 */
static bool is_listed(IntList dim) { return dim.count > 0; }

/* op _condition(Tensor self, float order) -> Tensor
 *   forms:        none
 *   let values:   linalg_svdvals(self)
 *   let inverted: linalg_inv_ex(self)
 *   let product:  _matrix_norm(self, order, -2, -1, False)
 *                 * _matrix_norm(inverted[0], order, -2, -1, False)
 *   is: zeros(batch_of(self), dtype=real_dtype(self.dtype), device=self.device) if self.numel == 0
 *       else select(values, -1, 0) / select(values, -1, -1) if order == 2
 *       else select(values, -1, -1) / select(values, -1, 0) if order == -2
 *       else sum(values, -1) * sum(reciprocal(values), -1) if order == NUCLEAR
 *       else masked_fill(product, isnan(product) | (inverted[1] > 0), INFINITY)
 */

static Tensor *condition(Tensor *self, double order) {
    TRY(fabs(order) == 2 ? check_factorable("linalg.cond", self)
                         : check_invertible("linalg.cond", self));
    return mt__condition(self, order);
}

/* op linalg_cond(Tensor self, Scalar? p=None) -> Tensor
 *   The norm of each matrix times that of its inverse. The default order is 2.
 *   module:   linalg
 *   forms:    function out
 *   autocast: cpu=float32
 */
static Tensor *cond(Tensor *self, Scalar p) {
    TRY(!p.kind || check_order("linalg.cond", p));
    return condition(self, p.kind ? scalar_as_double(p) : 2);
}

/* op linalg_cond.named(Tensor self, str p) -> Tensor
 *   module:   linalg
 *   forms:    function out
 *   autocast: float32
 *   is:       condition(self, named_order("linalg.cond", p))
 */

#include "generated/ops/linalg/norms.inc"
