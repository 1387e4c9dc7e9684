// Covariance and correlation between the rows of a matrix.
#include "generated/ops/statistics/covariance.h"

#include "ops/op.h"

static bool check_samples(const char *name, const Tensor *self) {
    if (self->ndim > 2)
        return fail(PyExc_RuntimeError,
                    "%s(): expected input to have two or fewer dimensions but got shape %s", name,
                    SHAPE_TEXT(self));
    return self->dtype != DTYPE_BOOL ||
           fail(PyExc_RuntimeError, "%s(): bool dtype is not supported for input", name);
}

// The value of a real 0-d tensor, or 1 where there is no data to object to.
static bool read_real(Tensor *t, double *value) {
    Scalar number = scalar_int(1);
    TRY(is_meta(t) || read_scalar(t, &number));
    *value = scalar_as_double(number);
    return true;
}

static bool check_weights(const char *which, Tensor *weights, Kind kind, int64_t observations) {
    if (weights->ndim > 1 || weights->numel != observations || dtype_kind(weights->dtype) != kind)
        return fail(PyExc_RuntimeError,
                    "cov(): expected %s to be a vector of %s dtype with a weight for each of %ld "
                    "observations, but got %s of shape %s",
                    which, kind == KIND_INTEGER ? "integral" : "floating point", observations,
                    dtype_name(weights->dtype), SHAPE_TEXT(weights));
    if (observations == 0)
        return true;
    double least;
    OWNED Tensor *smallest = TRY(mt_min(weights));
    TRY(read_real(smallest, &least));
    return least >= 0 ||
           fail(PyExc_RuntimeError, "cov(): %s cannot be negative, but one is %g", which, least);
}

/* op _weighted_products(Tensor rows, Tensor weights, Tensor total) -> Tensor
 *   forms:        none
 *   let centered: rows - sum(rows * weights, [1], True) / total
 *   is:           mm(centered, conj(t(centered * weights)))
 */

/* op _centered_products(Tensor rows) -> Tensor
 *   forms:        none
 *   let centered: rows - sum(rows, [1], True) / rows.shape[1]
 *   is:           mm(centered, conj(t(centered)))
 */

/* op _weighted_freedom(Tensor weights, Tensor total, Tensor? aweights, int correction) -> Tensor
 *   forms: none
 *   is:    clamp_min(total - correction if aweights is None
 *                    else total - correction * sum(weights * aweights) / total, 0)
 */

static bool warn_of_freedom(double freedom) {
    return freedom > 0 ||
           warn(PyExc_UserWarning, "cov(): degrees of freedom is <= 0. The correction should be "
                                   "strictly less than the number of observations.");
}

static Tensor *plain_covariance(Tensor *rows, int64_t correction) {
    double freedom = fmax((double)rows->sizes[1] - (double)correction, 0);
    TRY(warn_of_freedom(freedom));
    OWNED Tensor *products = TRY(mt__centered_products(rows));
    OWNED Tensor *divisor = TRY(wrap_number(scalar_float(freedom)));
    return mt_div(products, divisor);
}

static Tensor *weighted_covariance(Tensor *rows, int64_t correction, Tensor *fweights,
                                   Tensor *aweights) {
    TRY(!fweights || check_weights("fweights", fweights, KIND_INTEGER, rows->sizes[1]));
    TRY(!aweights || check_weights("aweights", aweights, KIND_FLOATING, rows->sizes[1]));
    OWNED Tensor *weights = fweights && aweights ? TRY(mt_mul(fweights, aweights))
                                                 : RETAIN(fweights ? fweights : aweights);
    OWNED Tensor *total = TRY(mt_sum(weights, NO_INTS, DROP_DIM, DTYPE_NONE));
    double sum, freedom;
    TRY(read_real(total, &sum));
    if (sum == 0)
        return fail(PyExc_RuntimeError, "cov(): weights sum to zero, can't be normalized");
    OWNED Tensor *divisor = TRY(mt__weighted_freedom(weights, total, aweights, correction));
    TRY(read_real(divisor, &freedom) && warn_of_freedom(freedom));
    OWNED Tensor *products = TRY(mt__weighted_products(rows, weights, total));
    return mt_div(products, divisor);
}

/* op cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
 *   The covariance of each pair of rows. `fweights` say how often each column was observed, and
 *   `aweights` how much it matters.
 */
static Tensor *cov(Tensor *self, int64_t correction, Tensor *fweights, Tensor *aweights) {
    TRY(check_samples("cov", self));
    OWNED Tensor *rows = TRY(mt_atleast_2d(self));
    OWNED Tensor *matrix =
        TRY(fweights || aweights ? weighted_covariance(rows, correction, fweights, aweights)
                                 : plain_covariance(rows, correction));
    return mt_squeeze(matrix, NO_INTS);
}

/* op _correlations(Tensor c) -> Tensor
 *   Rounding could take them past 1.
 *   forms:      none
 *   let spread: sqrt(real(diagonal(c)))
 *   let ratios: c / unsqueeze(spread, 1) / spread
 *   is:         c / c if c.ndim == 0
 *               else complex(clamp(real(ratios), -1, 1), clamp(imag(ratios), -1, 1))
 *                   if is_complex(c.dtype)
 *               else clamp(ratios, -1, 1)
 */

/* op corrcoef(Tensor self) -> Tensor
 *   Pearson's correlation coefficient of each pair of rows.
 */
static Tensor *corrcoef(Tensor *self) {
    TRY(check_samples("corrcoef", self));
    OWNED Tensor *covariance = TRY(cov(self, 1, NULL, NULL));
    return mt__correlations(covariance);
}

#include "generated/ops/statistics/covariance.inc"
