// Dropout: a byte mask is drawn, and one pointwise operator applies it and keeps it for backward.
#include "generated/ops/nn/dropout.h"

#include "autograd/history.h"
#include "ops/random/generator.h"

// The value at which SELU saturates, negated.
#define SELU_FLOOR 1.7580993408473766

typedef struct {
    bool channels; // one draw for each position in the first two dimensions
    bool alpha;    // keeps the mean and variance of SELU's outputs
    bool in_place;
} Variant;

static bool check_probability(double p, PyObject *type) {
    return (p >= 0 && p <= 1) ||
           fail(type, "dropout probability has to be between 0 and 1, but got %g", p);
}

static Tensor *draw_mask(Tensor *self, double p, bool channels) {
    if (channels && self->ndim < 2)
        return fail(PyExc_RuntimeError,
                    "Feature dropout requires at least 2 dimensions in the input, but got shape %s",
                    SHAPE_TEXT(self));
    int64_t sizes[MAX_DIMS];
    for (int d = 0; channels && d < self->ndim; d++)
        sizes[d] = d < 2 ? self->sizes[d] : 1;
    OWNED Tensor *mask =
        TRY(channels ? tensor_empty((IntList){sizes, self->ndim}, DTYPE_BOOL, self->device)
                     : tensor_empty_as(self, DTYPE_BOOL, self->device, FORMAT_PRESERVE));
    return draw_into(mask, (Distribution){DRAW_BERNOULLI, .a = 1 - p}, NULL);
}

// 1 / (1 - p) as a tensor of this dtype would compute and hold it.
static Scalar survivor_scale(double p, DType dtype) {
    double element, scale = dtype == DTYPE_FLOAT64 ? 1 / (1 - p) : 1 / (float)(1 - p);
    scalar_store(&element, dtype, scalar_float(scale));
    return scalar_load(&element, dtype);
}

static Tensor *apply_alpha(Tensor *self, Tensor *mask, double p, Into into) {
    double gain = 1 / sqrt((SELU_FLOOR * SELU_FLOOR * p + 1) * (1 - p)), depth = SELU_FLOOR * gain;
    OWNED Tensor *offset =
        TRY(mt_full_like(mask, scalar_float(depth * (p - 1)), self->dtype, NO_DEVICE, FORMAT_NONE));
    DISCARD(mt_masked_fill_(offset, mask, scalar_float(depth * p)));
    OWNED Tensor *scaled = TRY(mt__masked_scale_into(self, mask, scalar_float(gain), into));
    return mt_add_(scaled, offset);
}

static Tensor *drop(Tensor *self, double p, bool train, Variant variant) {
    TRY(check_probability(p, PyExc_RuntimeError));
    if (!train || p == 0 || self->numel == 0)
        return RETAIN(self);
    Into into = variant.in_place ? (Into){FORM_IN_PLACE, self} : INTO_NEW;
    if (p == 1) {
        OWNED Tensor *zero = TRY(mt_zeros(EMPTY_INTS, self->dtype, self->device));
        return mt_mul_into(self, zero, into);
    }
    TRY(check_kind("dropout", self, KIND_FLOATING));
    if (variant.in_place) // before the stream moves
        TRY(check_in_place(self, is_recording() && needs_grad(self)));
    OWNED Tensor *mask = TRY(draw_mask(self, p, variant.channels));
    return variant.alpha ? apply_alpha(self, mask, p, into)
                         : mt__masked_scale_into(self, mask, survivor_scale(p, self->dtype), into);
}

/* op dropout(Tensor self, float p, bool train) -> Tensor
 *   In training, zeroes each element with probability p and divides the others by 1 - p.
 *   forms: function inplace_function
 */
static Tensor *dropout(Tensor *self, double p, bool train, Into into) {
    return drop(self, p, train, (Variant){.in_place = into.tensor});
}

/* op feature_dropout(Tensor self, float p, bool train) -> Tensor
 *   Dropout of whole channels of an (N, C, ...) tensor.
 *   forms: function inplace_function
 */
static Tensor *feature_dropout(Tensor *self, double p, bool train, Into into) {
    return drop(self, p, train, (Variant){.channels = true, .in_place = into.tensor});
}

/* op alpha_dropout(Tensor self, float p, bool train) -> Tensor
 *   The dropout for SELU networks, which keeps a mean of 0 and a variance of 1.
 *   forms: function inplace_function
 */
static Tensor *alpha_dropout(Tensor *self, double p, bool train, Into into) {
    return drop(self, p, train, (Variant){.alpha = true, .in_place = into.tensor});
}

/* op feature_alpha_dropout(Tensor self, float p, bool train) -> Tensor
 *   Alpha dropout of whole channels of an (N, C, ...) tensor.
 *   forms: function inplace_function
 */
static Tensor *feature_alpha_dropout(Tensor *self, double p, bool train, Into into) {
    return drop(self, p, train,
                (Variant){.channels = true, .alpha = true, .in_place = into.tensor});
}

/* op dropout.nn(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
 *   In training, zeroes each element with probability p and divides the others by 1 - p.
 *   module: nn
 */
static Tensor *dropout_nn(Tensor *self, double p, bool training, bool inplace) {
    TRY(check_probability(p, PyExc_ValueError));
    return drop(self, p, training, (Variant){.in_place = inplace});
}

/* op native_dropout(Tensor self, float p, bool? train) -> Tensor[]
 *   Dropout that also returns which elements it kept. None for `train` means True.
 *   forms: function
 */
static Tensors *native_dropout(Tensor *self, double p, OptionalInt train) {
    TRY(check_probability(p, PyExc_RuntimeError));
    TRY(check_kind("native_dropout", self, KIND_FLOATING));
    bool training = int_or(train, true);
    OWNED Tensor *mask = TRY(training ? draw_mask(self, p, false)
                                      : mt_ones_like(self, DTYPE_BOOL, NO_DEVICE, FORMAT_NONE));
    OWNED Tensor *result =
        TRY(mt__masked_scale(self, mask, scalar_float(training && p < 1 ? 1 / (1 - p) : 1)));
    return PACK(result, mask);
}

#include "generated/ops/nn/dropout.inc"
