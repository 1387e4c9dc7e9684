// Derivatives and integrals of sampled functions.
#include "generated/ops/statistics/calculus.h"

#include "ops/reductions/reduction.h"

// All but the first, or the last, along a dimension.
static Tensor *later(Tensor *t, int64_t dim) { return mt_slice(t, dim, 1, INT64_MAX, 1); }
static Tensor *earlier(Tensor *t, int64_t dim) { return mt_slice(t, dim, 0, -1, 1); }

// A vector as a view that runs along `dim` of `ndim` dimensions.
static Tensor *laid_along(Tensor *vector, int64_t dim, int64_t ndim) {
    int64_t sizes[MAX_DIMS];
    for (int64_t d = 0; d < ndim; d++)
        sizes[d] = d == dim ? vector->numel : 1;
    return mt_view(vector, (IntList){sizes, ndim});
}

/* op _even_slopes(Tensor f, Scalar h, int dim, int edge_order) -> Tensor
 *   forms:     none
 *   let n:     f.shape[dim]
 *   let inner: (slice(f, dim, 2, n) - slice(f, dim, 0, n - 2)) / 2
 *   let first: narrow(f, dim, 1, 1) - narrow(f, dim, 0, 1)
 *   let last:  narrow(f, dim, -1, 1) - narrow(f, dim, -2, 1)
 *   is:        cat([first, inner, last], dim) / h if edge_order == 1
 *              else cat([2 * first - narrow(inner, dim, 0, 1), inner,
 *                        2 * last - narrow(inner, dim, -1, 1)], dim) / h
 */

/* op _uneven_slopes(Tensor f, Tensor h, int dim, int edge_order) -> Tensor
 *   The slope of the parabola through three neighbours, from Newton's divided differences.
 *   forms:      none
 *   let chords: diff(f, 1, dim) / h
 *   let spans:  earlier(h, dim) + later(h, dim)
 *   let bends:  diff(chords, 1, dim) / spans
 *   let inner:  earlier(chords, dim) * (later(h, dim) / spans)
 *               + later(chords, dim) * (earlier(h, dim) / spans)
 *   let first:  narrow(chords, dim, 0, 1)
 *   let last:   narrow(chords, dim, -1, 1)
 *   is:         cat([first, inner, last], dim) if edge_order == 1
 *               else cat([first - narrow(h, dim, 0, 1) * narrow(bends, dim, 0, 1), inner,
 *                         last + narrow(h, dim, -1, 1) * narrow(bends, dim, -1, 1)], dim)
 */

// One of the three ways to say how far apart the samples are. The lists are absent or complete.
typedef struct {
    Scalar everywhere;
    FloatList steps;
    TensorList coordinates;
} Spacing;

static Tensor *slopes_at(Tensor *f, Tensor *x, int dim, int64_t edge_order) {
    if (x->ndim != 1 || x->numel != f->sizes[dim])
        return fail(PyExc_RuntimeError,
                    "gradient expected each element of spacing to have one dimension, with a "
                    "coordinate for each sample, but got shape %s for dimension %d of shape %s",
                    SHAPE_TEXT(x), dim, SHAPE_TEXT(f));
    OWNED Tensor *wide = TRY(is_inexact(x->dtype) ? widened(x) : mt_long(x, FORMAT_NONE));
    OWNED Tensor *steps = TRY(mt_diff(wide, 1, 0, NULL, NULL));
    REPLACE(steps, TRY(mt_type_as(steps, f)));
    OWNED Tensor *h = TRY(laid_along(steps, dim, f->ndim));
    return mt__uneven_slopes(f, h, dim, edge_order);
}

static Tensor *slopes(Tensor *self, const Spacing *spacing, int64_t i, int dim,
                      int64_t edge_order) {
    if (self->ndim == 0 || self->sizes[dim] <= edge_order)
        return fail(PyExc_RuntimeError,
                    "gradient expected each dimension size to be at least edge_order+1, but "
                    "edge_order is %ld and the shape is %s",
                    edge_order, SHAPE_TEXT(self));
    Tensor *x = spacing->coordinates.count > 0 ? spacing->coordinates.items[i] : NULL;
    Scalar h =
        spacing->steps.count > 0 ? scalar_float(spacing->steps.items[i]) : spacing->everywhere;
    DType dtype = x ? TRY(common_dtype("gradient", TENSORS(self, x)))
                    : promote_minor(self->dtype, default_dtype_of(h.kind));
    dtype = is_inexact(dtype) ? dtype : default_dtype;
    OWNED Tensor *f = TRY(mt_to_dtype(self, arithmetic_dtype(dtype), false, false, FORMAT_NONE));
    OWNED Tensor *result =
        TRY(x ? slopes_at(f, x, dim, edge_order) : mt__even_slopes(f, h, dim, edge_order));
    return mt_to_dtype(result, dtype, false, false, FORMAT_NONE);
}

static Tensors *all_slopes(Tensor *self, Spacing spacing, IntList dims, int64_t edge_order) {
    if (self->dtype == DTYPE_UINT8 || self->dtype == DTYPE_BOOL)
        return fail(PyExc_RuntimeError, "gradient does not support %s input.",
                    dtype_name(self->dtype));
    if (edge_order != 1 && edge_order != 2)
        return fail(PyExc_RuntimeError,
                    "gradient only supports edge_order=1 and edge_order=2, but got %ld",
                    edge_order);
    DimMask mask;
    TRY(wrap_dims("gradient", dims, self->ndim, &mask));
    int64_t count = dims.count < 0 ? self->ndim : dims.count;
    int64_t given = max_int(spacing.steps.count, spacing.coordinates.count);
    if (given >= 0 && given != count)
        return fail(PyExc_RuntimeError,
                    "gradient expected spacing to be unspecified, a scalar, or a list with an item "
                    "for each of %ld dimensions, but got a list of length %ld",
                    count, given);
    OWNED Tensors *results = TRY(tensors_new(count));
    for (int64_t i = 0; i < count; i++) {
        int dim = wrap_dim(dims.count < 0 ? i : dims.items[i], self->ndim);
        TRY(tensors_put(results, i, slopes(self, &spacing, i, dim, edge_order)));
    }
    return RETAIN(results);
}

/* op gradient(Tensor self, *, Scalar? spacing=None, int[1]? dim=None, int edge_order=1) -> Tensor[]
 *   Central differences along each dimension. `spacing` is the distance between samples, or for
 *   each dimension a distance or the coordinates.
 *   forms: function
 */
static Tensors *gradient(Tensor *self, Scalar spacing, IntList dim, int64_t edge_order) {
    Scalar h = spacing.kind ? spacing : scalar_int(1);
    return all_slopes(self, (Spacing){h, NO_FLOATS, NO_TENSORS}, dim, edge_order);
}

/* op gradient.at(Tensor self, *, Tensor[] spacing, int[1]? dim=None, int edge_order=1) -> Tensor[]
 *   forms: function
 */
static Tensors *gradient_at(Tensor *self, TensorList spacing, IntList dim, int64_t edge_order) {
    return all_slopes(self, (Spacing){NO_SCALAR, NO_FLOATS, spacing}, dim, edge_order);
}

/* op gradient.by(Tensor self, *, float[] spacing, int[1]? dim=None, int edge_order=1) -> Tensor[]
 *   forms: function
 */
static Tensors *gradient_by(Tensor *self, FloatList spacing, IntList dim, int64_t edge_order) {
    return all_slopes(self, (Spacing){NO_SCALAR, spacing, NO_TENSORS}, dim, edge_order);
}

// The dimension to integrate over, counted from the front.
static int integral_dim(const char *name, const Tensor *y, int64_t dim) {
    if (y->ndim == 0)
        set_error(PyExc_IndexError, "%s: Dimension specified as %ld but tensor has no dimensions",
                  name, dim);
    else if (y->dtype == DTYPE_BOOL)
        set_error(PyExc_RuntimeError,
                  "%s: received a bool input for `y`, but bool is not supported", name);
    else
        return wrap_dim(dim, y->ndim);
    return -1;
}

// Twice the area of each trapezoid.
static Tensor *double_areas(const char *name, Tensor *y, Tensor *x, int dim) {
    if (x->dtype == DTYPE_BOOL)
        return fail(PyExc_RuntimeError,
                    "%s: received a bool input for `x`, but bool is not supported", name);
    if (x->ndim == 1 && x->numel != y->sizes[dim])
        return fail(PyExc_RuntimeError,
                    "%s: There must be one `x` value for each sample point, but got %ld for %ld",
                    name, x->numel, y->sizes[dim]);
    OWNED Tensor *places = x->ndim == 1 ? TRY(laid_along(x, dim, y->ndim)) : RETAIN(x);
    while (places->ndim < y->ndim)
        REPLACE(places, TRY(mt_unsqueeze(places, 0)));
    return mt__width_times_heights(y, places, dim);
}

/* op _width_times_heights(Tensor y, Tensor x, int dim) -> Tensor
 *   forms: none
 *   is:    (earlier(y, dim) + later(y, dim)) * (later(x, dim) - earlier(x, dim))
 */

/* op trapezoid.at(Tensor y, Tensor x, *, int dim=-1) -> Tensor
 *   The integral along a dimension by the trapezoidal rule, of samples at `x` or `dx` apart.
 *   forms:  function
 *   alias:  trapz
 *   let at: integral_dim("trapezoid", y, dim)
 *   is:     sum(double_areas("trapezoid", y, x, at), [at]) / 2
 */

static bool check_width(const char *name, Scalar dx) {
    return dx.kind == KIND_INTEGER || dx.kind == KIND_FLOATING ||
           fail(PyExc_RuntimeError, "%s: dx must be a real number, but got %s", name,
                scalar_text(dx).text);
}

/* op _even_integral(Tensor y, int dim, Scalar dx) -> Tensor
 *   forms:    none
 *   let ends: select(y, dim, 0) * 0.5 + select(y, dim, -1) * 0.5
 *   is:       sum(y, [dim]) * 1.0 if y.numel == 0 else (sum(y, [dim]) - ends) * dx
 */

/* op trapezoid(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
 *   forms:    function
 *   alias:    trapz
 *   autocast: cuda=float32
 */
static Tensor *trapezoid(Tensor *y, Scalar dx, int64_t dim) {
    int at = TRY_INT(integral_dim("trapezoid", y, dim));
    TRY(check_width("trapezoid", dx));
    OWNED Tensor *wide = TRY(widened(y));
    OWNED Tensor *result = TRY(mt__even_integral(wide, at, dx));
    return wide == y ? RETAIN(result) : mt_type_as(result, y);
}

/* op cumulative_trapezoid.at(Tensor y, Tensor x, *, int dim=-1) -> Tensor
 *   trapezoid() up to each sample but the first.
 *   forms:  function
 *   let at: integral_dim("cumulative_trapezoid", y, dim)
 *   is:     cumsum(double_areas("cumulative_trapezoid", y, x, at), at) / 2
 */

/* op _running_integral(Tensor y, int dim, float half_dx) -> Tensor
 *   forms: none
 *   is:    cumsum((earlier(y, dim) + later(y, dim)) * half_dx, dim)
 */

/* op cumulative_trapezoid(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
 *   forms: function
 */
static Tensor *cumulative_trapezoid(Tensor *y, Scalar dx, int64_t dim) {
    int at = TRY_INT(integral_dim("cumulative_trapezoid", y, dim));
    TRY(check_width("cumulative_trapezoid", dx));
    return mt__running_integral(y, at, scalar_as_double(dx) / 2);
}

#include "generated/ops/statistics/calculus.inc"
