// Sums over any set of dimensions.
#include "generated/cpu/vector/sum.h"

// `out` has the shape of `in` with 1 at each summed dimension, and both have one dtype.
KERNEL(sum, Out out, In in) {
    bool exact = !is_inexact(in->dtype);
    SCRATCH Scalar *totals = TRY_SCRATCH(out->numel, sizeof(Scalar));
    for (int64_t i = 0; i < out->numel; i++)
        totals[i] = exact ? scalar_int(0) : scalar_float(0);
    Array positions;
    array_init(&positions, NULL, DTYPE_UINT8, array_shape(out), NULL);
    Plan plan;
    plan_init(&plan, MEMORY_ORDER, 2, (const Array *[]){in, &positions});
    Runs run;
    for (runs_init(&run, &plan, 0, plan.numel); runs_next(&run);) {
        for (int64_t i = 0; i < run.length; i++) {
            Scalar *total = &totals[(intptr_t)run.data[1] + i * run.strides[1]];
            *total = scalar_add(*total, scalar_load(run.data[0] + i * run.strides[0], in->dtype));
        }
    }
    for (int64_t i = 0; i < out->numel; i++)
        scalar_store((char *)out->data + i * dtype_size(out->dtype), out->dtype, totals[i]);
    return STATUS_OK;
}
