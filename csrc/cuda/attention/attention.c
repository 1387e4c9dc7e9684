// Attention runs in one kernel if it is small, on cuDNN where that is safe, and else as products.
#include "generated/cuda/attention/attention.h"

#include "cuda/attention/job.h"

static Status run_job(const AttentionJob *job) {
    bool done = false;
    TRY_STATUS(attend_if_small(job, &done));
    if (!done)
        TRY_STATUS(attend_with_cudnn(job, &done));
    return done ? STATUS_OK : attend_with_gemm(job);
}

KERNEL(attention, Out output, Out statistics, In query, In key, In value, In mask, In kept,
       Attention settings) {
    return run_job(
        &(AttentionJob){query, key, value, mask, kept, output, statistics, .settings = settings});
}

KERNEL(attention_backward, Out grad_query, Out grad_key, Out grad_value, In grad, In output,
       In statistics, In query, In key, In value, In mask, In kept, Attention settings) {
    return run_job(&(AttentionJob){query, key, value, mask, kept, output, statistics, settings,
                                   grad, grad_query, grad_key, grad_value});
}
