// Resizing by tables.
#include "generated/cuda/resample.h"

#include "cuda/kernel.h"
#include "cuda/kernels/resample.h"

enum { THREADS = 256 };

static Status launch(Out out, In in, InList spans, const InList *weights, Resampling plan) {
    ResampleArguments arguments = {
        .out = out->data, .in = in->data, .count = out->numel, .plan = plan};
    for (int a = 0; a < RESAMPLE_AXES; a++) {
        arguments.spans[a] = spans.items[a].data;
        arguments.weights[a] = weights ? weights->items[a].data : NULL;
        arguments.taps[a] = weights ? weights->items[a].numel / plan.out[a] : 0;
    }
    DType wide = !weights || in->dtype == DTYPE_UINT8 ? DTYPE_INT32 : arithmetic_dtype(in->dtype);
    Program program = {"resample", "resample",
                       .types = {weights ? in->dtype : dtype_for_moving(in->dtype), wide},
                       .numbers = {!weights, out->numel <= INT32_MAX}};
    return cuda_launch(&program, grid_for(out->numel, THREADS), THREADS, &arguments);
}

KERNEL(resample, Out out, In in, InList spans, InList weights, Resampling plan) {
    return launch(out, in, spans, &weights, plan);
}

KERNEL(resample_nearest, Out out, In in, InList spans, Resampling plan) {
    return launch(out, in, spans, NULL, plan);
}
