// Evenly spaced numbers.
#include "generated/cuda/progression.h"

#include "cuda/kernels/progression.h"

enum { THREADS = 256 };

KERNEL(progression, Out out, Scalar start, Scalar step, int64_t origin) {
    ProgressionArguments a = {
        out->data,     out->numel,   out->strides[0], origin,   step.kind == KIND_INTEGER,
        start.integer, step.integer, start.real,      step.real};
    return cuda_launch(&(Program){"progression", "progression", .types = {out->dtype}},
                       grid_for(out->numel, THREADS), THREADS, &a);
}
