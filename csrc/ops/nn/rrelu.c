// The leaky rectifier with random slopes.
#include "generated/ops/nn/rrelu.h"

#include "ops/random/generator.h"

// On the CPU only the elements that need a slope draw one, as a double, which is PyTorch's stream.
// Elsewhere all do, since counting them would wait for the device.
static Tensor *draw_slopes(Tensor *self, double lower, double upper, Generator *generator) {
    if (self->device.type != DEVICE_CPU) {
        OWNED Tensor *slopes = TRY(tensor_empty_like(self));
        return mt_uniform_(slopes, lower, upper, generator);
    }
    OWNED Tensor *zero = TRY(wrap_number(scalar_int(0)));
    OWNED Tensor *leaking = TRY(mt_le(self, zero));
    OWNED Tensor *total = TRY(mt_count_nonzero(leaking, NO_INTS));
    Scalar count;
    TRY(read_scalar(total, &count));
    OWNED Tensor *drawn = TRY(tensor_empty(INTS(count.integer), DTYPE_FLOAT64, self->device));
    DISCARD(mt_uniform_(drawn, lower, upper, generator));
    OWNED Tensor *rounded = TRY(mt_to_dtype(drawn, self->dtype, false, false, FORMAT_NONE));
    OWNED Tensor *slopes = TRY(mt_ones(shape_of(self), self->dtype, self->device));
    return mt_masked_scatter_(slopes, leaking, rounded);
}

/* op rrelu(Tensor self, float lower=0.125, float upper=0.3333333333333333, bool training=False,
 *          Generator? generator=None) -> Tensor
 *   Scales each negative value by a slope from [lower, upper): a random one in training, and
 *   otherwise the middle one.
 *   forms: function inplace_function
 */
static Tensor *rrelu(Tensor *self, double lower, double upper, bool training, Generator *generator,
                     Into into) {
    TRY(check_kind("rrelu", self, KIND_FLOATING));
    if (!(lower <= upper) || !isfinite(upper - lower))
        return fail(PyExc_RuntimeError,
                    "rrelu: Lower bound should be less than or equal to the upper bound, and both "
                    "finite, but got %g and %g",
                    lower, upper);
    OWNED Tensor *slopes = TRY(training ? draw_slopes(self, lower, upper, generator)
                                        : wrap_number(scalar_float((lower + upper) / 2)));
    return mt__leaky_relu_into(self, slopes, into);
}

/* op rrelu.nn(Tensor self, float lower=0.125, float upper=0.3333333333333333, bool training=False,
 *             object inplace=False) -> Tensor
 *   Scales each negative value by a slope from [lower, upper): a random one in training, and
 *   otherwise the middle one.
 *   module: nn
 */
static Tensor *rrelu_nn(Tensor *self, double lower, double upper, bool training,
                        PyObject *inplace) {
    Into into = TRY_INT(PyObject_IsTrue(inplace)) ? (Into){FORM_IN_PLACE, self} : INTO_NEW;
    return mt_rrelu_into(self, lower, upper, training, NULL, into);
}

#include "generated/ops/nn/rrelu.inc"
