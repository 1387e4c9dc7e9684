// Running sums, products and extremes, and the product, whose gradient is made of running ones.
#include "generated/ops/reductions/scan.h"

#include "ops/reductions/reduction.h"

static Tensor *accumulate(const char *name, Tensor *self, int64_t dim, DType dtype,
                          ReduceKind kind) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    dtype = total_dtype(self, dtype);
    OWNED Tensor *result = TRY(tensor_empty(shape_of(self), dtype, self->device));
    TRY(check_kind(name, result, KINDS_ALL));
    OWNED Tensor *input = TRY(rounded_to(self, dtype));
    return run_scan(result, NULL, input, at, kind) ? RETAIN(result) : NULL;
}

/* op _sum_from_end(Tensor self, int dim) -> Tensor
 *   forms: none
 *   is:    self if self.ndim == 0 else flip(cumsum(flip(self, [dim]), dim), [dim])
 */

/* op cumsum(Tensor self, int dim, *, DType? dtype=None) -> Tensor
 *   The running sum along a dimension. Integers are summed as int64.
 *   forms:    function method inplace out
 *   autocast: cuda=float32
 *   d self:   _sum_from_end(grad, dim)
 */
static Tensor *cumsum(Tensor *self, int64_t dim, DType dtype) {
    return accumulate("cumsum", self, dim, dtype, REDUCE_SUM);
}

// Element i is t[i + by] along `dim`, or `fill` where that lies outside.
static Tensor *shifted(Tensor *t, int64_t dim, int64_t by, int64_t fill) {
    int64_t length = t->sizes[TRY_INT(wrap_dim(dim, t->ndim))], gap = min_int(labs(by), length);
    OWNED Tensor *kept = TRY(mt_narrow(t, dim, by > 0 ? gap : 0, length - gap));
    OWNED Tensor *edge = TRY(mt_narrow(t, dim, 0, gap));
    OWNED Tensor *padding = TRY(mt_full(shape_of(edge), scalar_int(fill), t->dtype, t->device));
    return mt_cat(by > 0 ? TENSORS(kept, padding) : TENSORS(padding, kept), dim);
}

// Whether the gradient of a product may simply divide by each factor.
static bool find_divisible(Tensor *factors, bool *divisible) {
    Scalar none_is_zero = scalar_bool(true);
    OWNED Tensor *all = TRY(mt_all(factors, NO_INTS, DROP_DIM));
    TRY(is_meta(all) || read_scalar(all, &none_is_zero));
    *divisible = none_is_zero.integer;
    return true;
}

// Solves s[i] = terms[i] + factors[i] * s[i + 1] without division, by doubling its reach.
static Tensor *discounted_sums(Tensor *terms, Tensor *factors, int64_t dim) {
    OWNED Tensor *sums = RETAIN(terms);
    OWNED Tensor *links = RETAIN(factors);
    int64_t length = terms->sizes[TRY_INT(wrap_dim(dim, terms->ndim))];
    for (int64_t reach = 1; reach < length; reach *= 2) {
        OWNED Tensor *later_sums = TRY(shifted(sums, dim, reach, 0));
        OWNED Tensor *later_links = TRY(shifted(links, dim, reach, 0));
        REPLACE(sums, TRY(mt_addcmul(sums, links, later_sums, scalar_int(1))));
        REPLACE(links, TRY(mt_mul(links, later_links)));
    }
    return RETAIN(sums);
}

// The gradient at i is result[i - 1] * s[i], where s[i] = grad[i] + x[i + 1] * s[i + 1].
static Tensor *cumprod_grad(Tensor *grad, Tensor *x, Tensor *result, int64_t dim) {
    bool divisible;
    if (x->ndim == 0)
        return RETAIN(grad);
    TRY(find_divisible(x, &divisible));
    if (divisible) {
        OWNED Tensor *weighted = TRY(mt_mul(grad, result));
        OWNED Tensor *total = TRY(mt__sum_from_end(weighted, dim));
        return mt_div(total, x);
    }
    OWNED Tensor *links = TRY(shifted(x, dim, 1, 0));
    OWNED Tensor *sums = TRY(discounted_sums(grad, links, dim));
    OWNED Tensor *before = TRY(shifted(result, dim, -1, 1));
    return mt_mul(before, sums);
}

/* op cumprod(Tensor self, int dim, *, DType? dtype=None) -> Tensor
 *   The running product along a dimension. Integers are multiplied as int64.
 *   forms:    function method inplace out
 *   autocast: cuda=float32
 *   d self:   cumprod_grad(widened(grad), conj(widened(self)), conj(result), dim)
 */
static Tensor *cumprod(Tensor *self, int64_t dim, DType dtype) {
    return accumulate("cumprod", self, dim, dtype, REDUCE_PRODUCT);
}

// Folds into every (2 * reach)-th element, from `first` on, the one that lies `reach` before it.
static bool absorb_earlier(Tensor *sums, int dim, int64_t first, int64_t reach) {
    OWNED Tensor *later = TRY(mt_slice(sums, dim, first, INT64_MAX, 2 * reach));
    OWNED Tensor *earlier =
        TRY(mt_slice(sums, dim, first - reach, sums->sizes[dim] - reach, 2 * reach));
    OWNED Tensor *both = TRY(mt_logaddexp(earlier, later));
    return run_copy(later, both);
}

/* op logcumsumexp(Tensor self, int dim) -> Tensor
 *   The logarithm of the running sum of the exponentials, without overflow.
 *   forms:      function method out
 *   let y:      conj(widened(result))
 *   let n:      self.shape[dim]
 *   let ratios: exp(cat([slice(y, dim, 0, n - 1) - slice(y, dim, 1, n),
 *                        zeros_like(slice(y, dim, 0, 1))], dim))
 *   d self:     grad if self.numel <= 1
 *               else exp(conj(widened(self)) - y) * discounted_sums(widened(grad), ratios, dim)
 */
static Tensor *logcumsumexp(Tensor *self, int64_t dim) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    TRY(check_kind("logcumsumexp", self, KINDS_INEXACT));
    OWNED Tensor *sums =
        TRY(mt_to_dtype(self, arithmetic_dtype(self->dtype), false, true, FORMAT_CONTIGUOUS));
    // The Brent-Kung scan: twice the work of a serial one, but in a few whole-tensor steps.
    int64_t length = self->numel ? size_at(self, at) : 0, reach = 1;
    for (; 2 * reach <= length; reach *= 2)
        TRY(absorb_earlier(sums, at, 2 * reach - 1, reach));
    for (reach /= 2; reach; reach /= 2)
        TRY(3 * reach > length || absorb_earlier(sums, at, 3 * reach - 1, reach));
    return mt_to_dtype(sums, self->dtype, false, false, FORMAT_NONE);
}

/* op _product_of_others(Tensor self, int dim) -> Tensor
 *   forms: none
 *   is:    shifted(cumprod(self, dim), dim, -1, 1)
 *          * shifted(flip(cumprod(flip(self, [dim]), dim), [dim]), dim, 1, 1)
 */

static Tensor *prod_grad(Tensor *grad, Tensor *x, Tensor *result, OptionalInt dim) {
    bool divisible;
    TRY(find_divisible(result, &divisible));
    OWNED Tensor *others = NULL;
    if (divisible) {
        OWNED Tensor *whole = TRY(restore_dims(result, shape_of(x), optional_dim(&dim)));
        others = TRY(mt_div(whole, x));
    } else {
        OWNED Tensor *lines = dim.given && x->ndim ? RETAIN(x) : TRY(mt_flatten(x, 0, -1));
        OWNED Tensor *products = TRY(mt__product_of_others(lines, int_or(dim, 0)));
        others = TRY(mt_reshape(products, shape_of(x)));
    }
    OWNED Tensor *kept = TRY(restore_dims(grad, shape_of(x), optional_dim(&dim)));
    return mt_mul(kept, others);
}

/* op prod(Tensor self, int? dim=None, bool keepdim=False, *, DType? dtype=None) -> Tensor
 *   The product along a dimension, or of all values. Integers are multiplied as int64.
 *   forms:    function method out
 *   autocast: float32
 *   d self:   prod_grad(grad, conj(widened(self)), conj(result), dim)
 */
static Tensor *prod(Tensor *self, OptionalInt dim, bool keepdim, DType dtype) {
    Reduction reduction;
    TRY(plan_reduction("prod", shape_of(self), optional_dim(&dim), keepdim, &reduction));
    dtype = total_dtype(self, dtype);
    TRY(!dtype_info[dtype].storage_only || refuse_dtype("prod", dtype));
    OWNED Tensor *input = TRY(rounded_to(self, dtype));
    return reduce_to(dtype, input, &reduction, REDUCE_PRODUCT);
}

static Tensors *running_extreme(const char *name, Tensor *self, int64_t dim, ReduceKind kind) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    TRY(check_kind(name, self, KINDS_REAL));
    OWNED Tensor *values = TRY(tensor_empty(shape_of(self), self->dtype, self->device));
    OWNED Tensor *indices = TRY(tensor_empty(shape_of(self), DTYPE_INT64, self->device));
    TRY(run_scan(values, indices, self, at, kind));
    return PACK(values, indices);
}

/* op cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
 *   The largest value so far along a dimension, and where it last occurred.
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *cummax(Tensor *self, int64_t dim) {
    return running_extreme("cummax", self, dim, REDUCE_MAX);
}

/* op cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
 *   The smallest value so far along a dimension, and where it last occurred.
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *cummin(Tensor *self, int64_t dim) {
    return running_extreme("cummin", self, dim, REDUCE_MIN);
}

#include "generated/ops/reductions/scan.inc"
