// Runs the rejection samplers on MT19937.
#include "generated/cpu/rejection.h"

#include "cpu/twister.h"

typedef RandomState Source;
#define uniform_from next_double
#define normal_from next_normal
#include "math/scalar/samplers.h"

// The arrays are contiguous float64 of one shape. Only the binomial has `second`.
EXCLUSIVE_KERNEL(draw_each, Out out, In first, In second, int sampler, RandomState *state) {
    double *samples = out->data;
    const double *a = first->data, *b = second ? second->data : a;
    for (int64_t i = 0; i < out->numel; i++)
        samples[i] = sample_with(state, sampler, a[i], b[i]);
    return STATUS_OK;
}
