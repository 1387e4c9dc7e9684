// Distributions that are sampled by rejection, in float64 whatever the dtype.
#include "generated/ops/random/rejection.h"

#include <float.h>

#include "core/params/samplers.h"
#include "ops/random/generator.h"

static Tensor *converted(Tensor *self, DType dtype) {
    return mt_to_dtype(self, dtype, false, false, FORMAT_NONE);
}

static Tensor *packed_doubles(Tensor *self, IntList shape) {
    OWNED Tensor *packed = TRY(tensor_empty(shape, DTYPE_FLOAT64, self->device));
    return mt_copy_(packed, self, false);
}

// The samples are float64, in the shape of `first`.
static Tensor *draw_each(Sampler sampler, Tensor *first, Tensor *second, Generator *generator) {
    OWNED Tensor *samples = TRY(packed_doubles(first, shape_of(first)));
    OWNED Tensor *others = second ? TRY(packed_doubles(second, shape_of(first))) : NULL;
    TRY(run_draw_each(samples, samples, others, sampler, TRY(stream_for(first, generator))));
    return RETAIN(samples);
}

// Keeps samples from rounding to an end of their support, where the log-density is not finite.
static Tensor *kept_inside(Tensor *samples, DType dtype, double high) {
    double low = dtype == DTYPE_FLOAT64 ? DBL_MIN : dtype == DTYPE_FLOAT16 ? 0x1p-14 : FLT_MIN;
    OWNED Tensor *floor = TRY(wrap_number(scalar_float(low)));
    OWNED Tensor *ceiling = TRY(wrap_number(scalar_float(high)));
    OWNED Tensor *raised = TRY(mt_maximum(samples, floor));
    OWNED Tensor *inside = TRY(high == INFINITY ? RETAIN(raised) : mt_minimum(raised, ceiling));
    return converted(inside, dtype);
}

static double last_below_one(DType dtype) {
    switch (dtype) {
    case DTYPE_BFLOAT16: return 1 - 0x1p-8;
    case DTYPE_FLOAT16: return 1 - 0x1p-11;
    case DTYPE_FLOAT32: return 1 - 0x1p-24;
    default: return 1 - 0x1p-53;
    }
}

/* op poisson(Tensor self, Generator? generator=None) -> Tensor
 *   Counts of events, where each element is their expected number.
 *   forms:  function
 *   d self: zeros_like(grad)
 */
static Tensor *poisson(Tensor *self, Generator *generator) {
    TRY(check_kind("poisson", self, KIND_FLOATING));
    TRY(check_values(self, 0, INFINITY, "invalid Poisson rate, expected rate to be non-negative"));
    OWNED Tensor *samples = TRY(draw_each(SAMPLE_POISSON, self, NULL, generator));
    return converted(samples, self->dtype);
}

/* op binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
 *   Numbers of successes in `count` trials, which each succeed with probability `prob`.
 *   forms:   function
 *   d count: missing_derivative("binomial")
 *   d prob:  missing_derivative("binomial")
 */
static Tensor *binomial(Tensor *count, Tensor *prob, Generator *generator) {
    bool bad_count = !is_floating(count->dtype);
    if (bad_count || !is_floating(prob->dtype))
        return fail(PyExc_ValueError,
                    "binomial only supports floating-point dtypes for %s, got: %s",
                    bad_count ? "count" : "prob",
                    dtype_info[(bad_count ? count : prob)->dtype].legacy_name);
    TRY(check_kind("binomial", count, KIND_FLOATING));
    TRY(check_same_dtype("binomial", "count", count, "prob", prob));
    OWNED Tensors *both = TRY(mt_broadcast_tensors(TENSORS(count, prob)));
    OWNED Tensor *samples =
        TRY(draw_each(SAMPLE_BINOMIAL, tensors_at(both, 0), tensors_at(both, 1), generator));
    return converted(samples, count->dtype);
}

/* op _standard_gamma(Tensor self, Generator? generator=None) -> Tensor
 *   Gamma samples of rate 1, where each element is the shape.
 *   forms:  function
 *   d self: grad * _standard_gamma_grad(self, result)
 */
static Tensor *_standard_gamma(Tensor *self, Generator *generator) {
    TRY(check_kind("_standard_gamma", self, KIND_FLOATING));
    OWNED Tensor *samples = TRY(draw_each(SAMPLE_GAMMA, self, NULL, generator));
    return kept_inside(samples, self->dtype, INFINITY);
}

/* op _sample_dirichlet(Tensor self, Generator? generator=None) -> Tensor
 *   Points of the simplex, for the concentrations along the last dimension.
 *   forms:  function
 *   d self: _dirichlet_grad(result, self, sum(self, [-1], True))
 *               * (grad - sum(grad * result, [-1], True))
 */
static Tensor *_sample_dirichlet(Tensor *self, Generator *generator) {
    TRY(check_kind("_sample_dirichlet", self, KIND_FLOATING));
    OWNED Tensor *samples = TRY(draw_each(SAMPLE_GAMMA, self, NULL, generator));
    OWNED Tensor *weights = TRY(kept_inside(samples, DTYPE_FLOAT64, INFINITY));
    OWNED Tensor *totals = TRY(mt_sum(weights, INTS(-1), KEEP_DIM, DTYPE_NONE));
    OWNED Tensor *shares = TRY(mt_div(weights, totals));
    return kept_inside(shares, self->dtype, last_below_one(self->dtype));
}

#include "generated/ops/random/rejection.inc"
