// The kernels of GradScaler.
#include "generated/cpu/vector/loss_scale.h"

#include <float.h>
#include <stdatomic.h>
#include <tgmath.h>

#include "cpu/many.h"

enum { BLOCK = 2048 };

// Multiplies in place, and says whether a product is NaN or beyond `limit`.
#define DEFINE_SCALE(name, real, Flag)                                                             \
    static bool name(real *values, int64_t count, real factor, real limit) {                       \
        Flag spoiled = 0;                                                                          \
        if (factor == 1)                                                                           \
            for (int64_t i = 0; i < count; i++)                                                    \
                spoiled |= -(Flag) !(fabs(values[i]) <= limit);                                    \
        else                                                                                       \
            _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) spoiled |=                 \
                -(Flag) !(fabs(values[i] *= factor) <= limit);                                     \
        return spoiled;                                                                            \
    }

DEFINE_SCALE(scale_floats, float, int32_t)
DEFINE_SCALE(scale_doubles, double, int64_t)

typedef struct {
    ArrayList grads;
    float factor;
    atomic_bool *spoiled;
} Job;

static bool scale_block(void *values, DType dtype, int64_t count, float factor) {
    if (dtype == DTYPE_FLOAT32)
        return scale_floats(values, count, factor, FLT_MAX);
    if (dtype == DTYPE_FLOAT64)
        return scale_doubles(values, count, factor, DBL_MAX);
    _Alignas(64) float wide[BLOCK];
    cpu_cast(wide, DTYPE_FLOAT32, values, dtype, count);
    bool spoiled = scale_floats(wide, count, factor, dtype == DTYPE_FLOAT16 ? 65504 : 0x1.FEp127f);
    if (factor != 1)
        cpu_cast(values, dtype, wide, DTYPE_FLOAT32, count);
    return spoiled;
}

static Status scale_part(const void *context, int64_t index, int64_t begin, int64_t end) {
    const Job *job = context;
    const Array *grad = &job->grads.items[index];
    DType dtype = real_dtype(grad->dtype);
    for (int64_t at = begin; at < end; at += BLOCK)
        if (scale_block((char *)grad->data + at * dtype_size(dtype), dtype,
                        min_int(BLOCK, end - at), job->factor))
            *job->spoiled = true;
    return STATUS_OK;
}

// Multiplies dense gradients by a float32 factor, and sets the float32 `found_inf`, if it is given,
// to 1 if a result is not finite. It does nothing if `unless` is given and not zero.
KERNEL(unscale, OutList grads, In factor, Out found_inf, In unless) {
    if (unless && *(const float *)unless->data != 0)
        return STATUS_OK;
    atomic_bool spoiled = false;
    TRY_STATUS(for_each_part(grads, 2 * GRAIN, scale_part,
                             &(Job){grads, *(const float *)factor->data, &spoiled}));
    if (spoiled && found_inf)
        *(float *)found_inf->data = 1;
    return STATUS_OK;
}

// The float32 scale stays a normal number, so that its inverse is finite too. `tracker` is the int32
// count of good steps in a row.
KERNEL(update_scale, Out scale, Out tracker, In found_inf, double growth, double backoff,
       int64_t interval) {
    float *value = scale->data;
    int32_t *good_steps = tracker->data;
    bool spoiled = *(const float *)found_inf->data != 0;
    if (!spoiled && ++*good_steps < interval)
        return STATUS_OK;
    float next = (float)(*value * (spoiled ? backoff : growth));
    *value = isnormal(next) && next > 0 ? next : *value;
    *good_steps = 0;
    return STATUS_OK;
}
