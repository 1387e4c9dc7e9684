// Distributions whose parameters may be tensors, and the other discrete ones.
#include "generated/ops/random/distributions.h"

#include <float.h>

#include "ops/random/generator.h"

static Tensor *contiguous_like(Tensor *self) {
    return tensor_empty(shape_of(self), self->dtype, self->device);
}

/* op bernoulli_.tensor(Tensor! self, Tensor p, *, Generator? generator=None) -> Tensor
 *   Sets each element to 1 with probability p, and otherwise to 0.
 *   d self: zeros_like(grad)
 *   d p:    zeros_like(grad)
 */
static Tensor *bernoulli_tensor_(Tensor *self, Tensor *p, Generator *generator) {
    TRY(check_kind("bernoulli", self, KINDS_REAL));
    TRY(check_kind("bernoulli", p, KIND_FLOATING));
    if (!is_expandable(shape_of(p), shape_of(self)))
        return fail(PyExc_RuntimeError, "bernoulli_: p of shape %s does not broadcast to shape %s",
                    SHAPE_TEXT(p), SHAPE_TEXT(self));
    TRY(check_values(p, 0, 1, "bernoulli: Expected p_in >= 0 && p_in <= 1"));
    OWNED Tensor *units =
        TRY(mt_rand_like(self, generator, arithmetic_dtype(p->dtype), NO_DEVICE, FORMAT_PRESERVE));
    OWNED Tensor *hits = TRY(mt_lt(units, p));
    return mt_copy_(self, hits, false);
}

/* op bernoulli_(Tensor! self, float p=0.5, *, Generator? generator=None) -> Tensor
 *   d: none
 */
static Tensor *bernoulli_(Tensor *self, double p, Generator *generator) {
    if (!(p >= 0 && p <= 1))
        return fail(PyExc_RuntimeError, "bernoulli_ expects p to be in [0, 1], but got p=%g", p);
    TRY(check_kind("bernoulli_", self, KINDS_REAL));
    return draw_into(self, (Distribution){DRAW_BERNOULLI, .a = p}, generator);
}

/* op bernoulli.each(Tensor self, *, Generator? generator=None) -> Tensor
 *   Ones and zeros, where each element is the probability of a 1, unless `p` gives one for all.
 *   forms:  function method out
 *   d self: zeros_like(grad)
 *   is:     bernoulli_(contiguous_like(self), self, generator=generator)
 */

/* op bernoulli.same(Tensor self, float p, *, Generator? generator=None) -> Tensor
 *   d self: zeros_like(grad)
 */
static Tensor *bernoulli_same(Tensor *self, double p, Generator *generator) {
    OWNED Tensor *result = TRY(contiguous_like(self));
    return bernoulli_(result, p, generator);
}

/* op geometric_(Tensor! self, float p, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with counts of the trials up to a first success of probability p.
 *   d: none
 */
static Tensor *geometric_(Tensor *self, double p, Generator *generator) {
    if (!(p > 0 && p < 1))
        return fail(PyExc_RuntimeError, "geometric_ expects p to be in (0, 1), but got p=%g", p);
    TRY(check_kind("geometric_", self, KIND_INTEGER | KIND_FLOATING));
    return draw_into(self, (Distribution){DRAW_GEOMETRIC, .a = p}, generator);
}

// Standard normal samples, scaled and shifted. The result has the dtype of `like`.
static Tensor *normal_around(Tensor *mean, Tensor *std, const Tensor *like, Generator *generator) {
    if (is_complex(std->dtype))
        return fail(PyExc_RuntimeError, "normal expects standard deviation to be non-complex");
    TRY(check_values(std, 0, INFINITY, "normal expects all elements of std >= 0.0"));
    Shape shape;
    TRY(broadcast_shape("normal", TENSORS(mean, std), &shape));
    OWNED Tensor *result = TRY(mt_randn(shape_list(&shape), generator, like->dtype, like->device));
    DISCARD(mt_mul_(result, std));
    return mt_add_(result, mean);
}

/* op normal.tensors(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
 *   Normal samples. The mean and standard deviation are tensors, or numbers with a `size`.
 *   forms:  function out
 *   d mean: zeros_like(grad)
 *   d std:  zeros_like(grad)
 *   is:     normal_around(mean, std, mean, generator)
 */

/* op normal.means(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
 *   forms:  function out
 *   d mean: zeros_like(grad)
 */
static Tensor *normal_means(Tensor *mean, double std, Generator *generator) {
    OWNED Tensor *result = TRY(contiguous_like(mean));
    DISCARD(mt_normal_(result, 0, std, generator));
    return mt_add_(result, mean);
}

/* op normal.deviations(float mean, Tensor std, *, Generator? generator=None) -> Tensor
 *   forms: function out
 *   d std: zeros_like(grad)
 */
static Tensor *normal_deviations(double mean, Tensor *std, Generator *generator) {
    OWNED Tensor *centre = TRY(wrap_number(scalar_float(mean)));
    return normal_around(centre, std, std, generator);
}

/* op normal.sized(float mean, float std, int[] size, *, Generator? generator=None,
 *                 DType? dtype=None, Device? device=None) -> Tensor
 *   forms: function out factory
 *   is:    normal_(empty(size, dtype=dtype, device=device), mean, std, generator=generator)
 */

static bool check_weights(Tensor *self, int64_t count, bool replacement) {
    if (self->ndim != 1 && self->ndim != 2)
        return fail(PyExc_RuntimeError,
                    "multinomial: prob_dist must be 1 or 2 dim, but has shape %s",
                    SHAPE_TEXT(self));
    if (!is_floating(self->dtype))
        return fail(PyExc_RuntimeError,
                    "multinomial only supports floating-point dtypes for input, got: %s",
                    dtype_info[self->dtype].legacy_name);
    if (count <= 0)
        return fail(PyExc_RuntimeError, "multinomial: cannot sample n_sample <= 0 samples, got %ld",
                    count);
    int64_t columns = self->sizes[self->ndim - 1];
    if (!replacement && count > columns)
        return fail(PyExc_RuntimeError,
                    "multinomial: cannot sample n_sample > prob_dist.size(-1) samples without "
                    "replacement, but got %ld > %ld",
                    count, columns);
    if (columns == 0)
        return fail(PyExc_RuntimeError,
                    "invalid multinomial distribution (sum of probabilities <= 0): shape %s has no "
                    "categories",
                    SHAPE_TEXT(self));
    TRY(check_values(self, 0, DBL_MAX,
                     "invalid multinomial distribution: the probability tensor contains either "
                     "`inf`, `nan` or element < 0"));
    OWNED Tensor *sums = TRY(mt_sum(self, INTS(-1), DROP_DIM, DTYPE_NONE));
    return check_values(sums, DBL_TRUE_MIN, INFINITY,
                        "invalid multinomial distribution (sum of probabilities <= 0): each row "
                        "needs a positive sum");
}

// Each index finishes a race after an exponential time, at the speed of its weight.
static Tensor *first_finishers(Tensor *weights, int64_t count, Generator *generator) {
    OWNED Tensor *times = TRY(tensor_empty_like(weights));
    DISCARD(mt_exponential_(times, 1, generator));
    OWNED Tensor *speeds = TRY(mt_div(weights, times));
    if (count == 1)
        return mt_argmax(speeds, SOME_INT(-1), KEEP_DIM);
    OWNED Tensors *fastest = TRY(mt_topk(speeds, count, -1, true, true));
    return RETAIN(tensors_at(fastest, 1));
}

/* op multinomial(Tensor self, int num_samples, bool replacement=False, *,
 *                Generator? generator=None) -> Tensor
 *   Indices drawn from each row, in proportion to its weights.
 *   forms: function method out
 *   d:     none
 */
static Tensor *multinomial(Tensor *self, int64_t count, bool replacement, Generator *generator) {
    TRY(check_weights(self, count, replacement));
    if (self->numel && (!replacement || count == 1))
        return first_finishers(self, count, generator);
    IntList shape = self->ndim == 1 ? INTS(count) : INTS(self->sizes[0], count);
    OWNED Tensor *result = TRY(tensor_empty(shape, DTYPE_INT64, self->device));
    OWNED Tensor *widened =
        TRY(mt_to_dtype(self, arithmetic_dtype(self->dtype), false, false, FORMAT_NONE));
    OWNED Tensor *weights = TRY(mt_contiguous(widened, FORMAT_CONTIGUOUS));
    TRY(run_weighted_choices(result, weights, TRY(stream_for(result, generator))));
    return RETAIN(result);
}

#include "generated/ops/random/distributions.inc"
