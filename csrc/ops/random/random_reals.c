// Samples of continuous distributions.
#include "generated/ops/random/random_reals.h"

#include "ops/random/generator.h"

static bool check_positive(const char *name, const char *parameter, double value) {
    return value > 0 || fail(PyExc_RuntimeError, "%s expects %s > 0.0, but found %s=%g", name,
                             parameter, parameter, value);
}

/* op uniform_(Tensor! self, float from=0, float to=1, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with numbers from [from, to).
 *   d: none
 */
static Tensor *uniform_(Tensor *self, double from, double to, Generator *generator) {
    TRY(check_kind("uniform_", self, KINDS_INEXACT));
    double largest = largest_float(self->dtype);
    if (!(fabs(from) <= largest && fabs(to) <= largest))
        return fail(PyExc_RuntimeError, "uniform_: %s is out of bounds for %s (from=%g, to=%g)",
                    fabs(from) <= largest ? "to" : "from", dtype_name(self->dtype), from, to);
    if (from > to)
        return fail(PyExc_RuntimeError,
                    "uniform_ expects to return a [from, to) range, but found from=%g > to=%g",
                    from, to);
    if (to - from > largest)
        return fail(PyExc_RuntimeError,
                    "uniform_ expects to-from <= %g, the largest %s, but found from=%g and to=%g",
                    largest, dtype_name(self->dtype), from, to);
    return draw_into(self, (Distribution){DRAW_UNIFORM, .a = from, .b = to}, generator);
}

/* op rand(int[] size, *, Generator? generator=None, DType? dtype=None,
 *         Device? device=None) -> Tensor
 *   Uniform numbers from [0, 1).
 *   forms: function out factory
 *   is:    uniform_(empty(size, dtype=dtype, device=device), generator=generator)
 */

/* op rand_like(Tensor self, *, Generator? generator=None, DType? dtype=None, Device? device=None,
 *              MemoryFormat? memory_format=None) -> Tensor
 *   Uniform numbers in [0, 1), in the input's shape.
 *   forms: function factory
 *   is:    uniform_(empty_like(self, dtype=dtype, device=device, memory_format=memory_format),
 *              generator=generator)
 */

/* op normal_(Tensor! self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with normal samples. The parts of a complex one share the variance.
 *   d: none
 */
static Tensor *normal_(Tensor *self, double mean, double std, Generator *generator) {
    if (!(std >= 0))
        return fail(PyExc_RuntimeError, "normal expects std >= 0.0, but found std %g", std);
    TRY(check_kind("normal_", self, KINDS_INEXACT));
    std = is_complex(self->dtype) ? std / M_SQRT2 : std;
    return draw_into(self, (Distribution){DRAW_NORMAL, .a = mean, .b = std}, generator);
}

/* op randn(int[] size, *, Generator? generator=None, DType? dtype=None,
 *          Device? device=None) -> Tensor
 *   Normal samples with mean 0 and variance 1.
 *   forms: function out factory
 *   is:    normal_(empty(size, dtype=dtype, device=device), generator=generator)
 */

/* op randn_like(Tensor self, *, Generator? generator=None, DType? dtype=None, Device? device=None,
 *               MemoryFormat? memory_format=None) -> Tensor
 *   Normal numbers of mean 0 and variance 1, in the input's shape.
 *   forms: function factory
 *   is:    normal_(empty_like(self, dtype=dtype, device=device, memory_format=memory_format),
 *              generator=generator)
 */

/* op log_normal_(Tensor! self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with samples whose logarithm has the given mean and standard deviation.
 *   d: none
 */
static Tensor *log_normal_(Tensor *self, double mean, double std, Generator *generator) {
    TRY(check_positive("log_normal_", "std", std));
    TRY(check_kind("log_normal_", self, KIND_FLOATING));
    return draw_into(self, (Distribution){DRAW_LOG_NORMAL, .a = mean, .b = std}, generator);
}

/* op exponential_(Tensor! self, float lambd=1, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with exponential samples, whose mean is 1 / lambd.
 *   d: none
 */
static Tensor *exponential_(Tensor *self, double rate, Generator *generator) {
    TRY(check_positive("exponential_", "lambda", rate));
    TRY(check_kind("exponential_", self, KIND_FLOATING));
    return draw_into(self, (Distribution){DRAW_EXPONENTIAL, .a = rate}, generator);
}

/* op cauchy_(Tensor! self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor
 *   Fills this tensor with samples of the Cauchy distribution.
 *   d: none
 */
static Tensor *cauchy_(Tensor *self, double median, double sigma, Generator *generator) {
    TRY(check_positive("cauchy_", "sigma", sigma));
    TRY(check_kind("cauchy_", self, KIND_FLOATING));
    return draw_into(self, (Distribution){DRAW_CAUCHY, .a = median, .b = sigma}, generator);
}

#include "generated/ops/random/random_reals.inc"
