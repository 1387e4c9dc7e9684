// Runs the rejection samplers on Philox.
#include "generated/cuda/rejection.h"

#include "cuda/kernels/rejection.h"
#include "cuda/philox.h"

KERNEL(draw_each, Out out, In first, In second, int sampler, RandomState *state) {
    if (out->numel == 0)
        return STATUS_OK;
    RejectionArguments a = {out->data, first->data, (second ? second : first)->data,
                            .numel = out->numel};
    TRY_STATUS(philox_ticket(state->philox, &a.ticket));
    return cuda_launch(&(Program){"rejection", "draw_each", {DTYPE_FLOAT64}, {sampler}},
                       grid_for(a.numel, REJECTION_THREADS), REJECTION_THREADS, &a);
}
