// Values at fractional ranks.
#include "generated/ops/statistics/quantile.h"

#include "ops/random/generator.h"
#include "ops/reductions/reduction.h"

/* op _quantile_ranks(Tensor sorted, Tensor q, bool skip_nan) -> Tensor
 *   NaNs sort last, so the last rank gives NaN if a line has any.
 *   forms:    none
 *   let last: sorted.shape[-1] - 1
 *   is:       q * clamp_min(sum(sorted == sorted, [-1], True) - 1, 0) if skip_nan
 *             else where(isnan(narrow(sorted, -1, last, 1)), last, q * last)
 */

/* op _at_ranks(Tensor sorted, Tensor ranks, str method) -> Tensor
 *   forms:     none
 *   let below: gather(sorted, -1, long(ranks))
 *   let above: gather(sorted, -1, long(ceil(ranks)))
 *   is:        below if method == "lower" else above if method == "higher"
 *              else gather(sorted, -1, long(round(ranks))) if method == "nearest"
 *              else lerp(below, above, 0.5) if method == "midpoint"
 *              else lerp(below, above, to(frac(ranks), sorted.dtype))
 */

static bool check_fractions(const char *name, const Tensor *self, Tensor *q) {
    if (q->ndim > 1 || !(q->wrapped ? !is_complex(q->dtype) : q->dtype == self->dtype))
        return fail(PyExc_RuntimeError,
                    "%s() q must be a real number, or a scalar or 1D tensor of the same dtype as "
                    "the input tensor (%s), but got %s of shape %s",
                    name, dtype_name(self->dtype), dtype_name(q->dtype), SHAPE_TEXT(q));
    return check_values(q, 0, 1, "quantile() q values must be in the range [0, 1]");
}

static Tensor *quantiles(const char *name, Tensor *self, Tensor *q, OptionalInt dim, bool keepdim,
                         const char *method, bool skip_nan) {
    if (self->numel == 0 || (self->dtype != DTYPE_FLOAT32 && self->dtype != DTYPE_FLOAT64))
        return fail(PyExc_RuntimeError,
                    "%s() input tensor must be non-empty and either float or double dtype, but "
                    "got %s of shape %s",
                    name, dtype_name(self->dtype), SHAPE_TEXT(self));
    TRY_INT(choose(name, "interpolation", method, "linear|lower|higher|midpoint|nearest",
                   PyExc_RuntimeError));
    TRY(check_fractions(name, self, q));
    Reduction reduction;
    TRY(plan_reduction(name, shape_of(self), optional_dim(&dim), keepdim, &reduction));
    OWNED Tensor *lines = TRY(dim.given && self->ndim ? mt_movedim(self, INTS(dim.value), INTS(-1))
                                                      : mt_flatten(self, 0, -1));
    OWNED Tensors *both = TRY(mt_sort(lines, -1, false, NO_INT));
    Tensor *sorted = tensors_at(both, 0);

    DType exact = reduction.count > 1 << 24 ? DTYPE_FLOAT64 : self->dtype; // holds every rank
    OWNED Tensor *placed = TRY(mt_to(q, self->device, exact, false, false, FORMAT_NONE));
    OWNED Tensor *fractions = TRY(mt_flatten(placed, 0, -1));
    OWNED Tensor *ranks = TRY(mt__quantile_ranks(sorted, fractions, skip_nan));
    OWNED Tensor *values = TRY(mt__at_ranks(sorted, ranks, method));
    OWNED Tensor *leading = TRY(mt_movedim(values, INTS(-1), INTS(0)));

    int64_t sizes[MAX_DIMS + 1] = {q->numel};
    copy_ints(sizes + q->ndim, reduction.shape.sizes, reduction.shape.ndim);
    return mt_reshape(leading, (IntList){sizes, q->ndim + reduction.shape.ndim});
}

/* op quantile(Tensor self, Operand q, int? dim=None, bool keepdim=False, *,
 *             str interpolation="linear") -> Tensor
 *   The value that a fraction `q` of the others lie below. A vector `q` gives a first dimension.
 *   forms:    function method out
 *   autocast: cpu=float32
 *   is:       quantiles("quantile", self, q, dim, keepdim, interpolation, False)
 */

/* op nanquantile(Tensor self, Operand q, int? dim=None, bool keepdim=False, *,
 *                str interpolation="linear") -> Tensor
 *   The quantile of the values that are not NaN.
 *   forms:    function method out
 *   autocast: cpu=float32
 *   is:       quantiles("nanquantile", self, q, dim, keepdim, interpolation, True)
 */

#include "generated/ops/statistics/quantile.inc"
