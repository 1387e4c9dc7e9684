// Evenly spaced numbers.
#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/progression.h"

GLOBAL(progression, ProgressionArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        int64_t steps = i - a.origin;
        ((T0 *)a.out)[i * a.stride] =
            a.exact ? convert<T0>((int64_t)(a.whole_start + a.whole_step * steps))
                    : convert<T0>(a.start + a.step * (double)steps);
    }
}
