// The negative log-likelihood. One block serves a small batch, in one launch each way.
#include "generated/cuda/nll_loss.h"

#include "cuda/kernels/nll_loss.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

enum { SMALL_BATCH = 4 * NLL_THREADS };

static NllArguments describe(In scores, In losses, In target, In weight, LossReduction reduction,
                             int64_t ignore_index) {
    static int fault_code;
    if (!fault_code)
        fault_code = cuda_fault_code(
            STATUS_INDEX_ERROR,
            "nll_loss: Target %ld is out of bounds. There are %ld classes (sample %ld).");
    int class_dim = scores->ndim > 1;
    int64_t samples = target->numel, most = 4 * (int64_t)cuda_device()->multiprocessors;
    return (NllArguments){
        .scores = scores->data,
        .losses = losses->data,
        .target = target->data,
        .weight = data_or_null(weight),
        .parts = samples <= SMALL_BATCH ? 1 : (int)min_int(ceil_div(samples, NLL_THREADS), most),
        .reduction = reduction,
        .samples = samples,
        .classes = scores->sizes[class_dim],
        .ignore_index = ignore_index,
        .batch_stride = class_dim ? scores->strides[0] : 0,
        .class_stride = scores->strides[class_dim],
        .position_stride = scores->ndim > 2 ? scores->strides[2] : 0,
        .positions = make_divisor(scores->ndim > 2 ? scores->sizes[2] : 1),
        .fault_slot = cuda_fault_slot(),
        .fault_code = fault_code};
}

static Status launch(const char *function, In scores, In weight, int blocks,
                     const NllArguments *a) {
    Program program = {"nll_loss", function,
                       .types = {scores->dtype, (weight ? weight : scores)->dtype}};
    return cuda_launch(&program, GRID(blocks), NLL_THREADS, a);
}

KERNEL(nll_loss, Out out, In scores, In target, In weight, LossReduction reduction,
       int64_t ignore_index) {
    NllArguments a = describe(scores, out, target, weight, reduction, ignore_index);
    CUDA_SCRATCH double *sums = a.parts > 1 && reduction != LOSS_NONE
                                    ? TRY_CUDA_SCRATCH(a.parts, 2 * sizeof(double))
                                    : NULL;
    a.sums = sums;
    TRY_STATUS(launch("nll_loss", scores, weight, a.parts, &a));
    return sums ? launch("nll_loss_total", scores, weight, 1, &a) : STATUS_OK;
}

KERNEL(nll_loss_backward, Out out, In grad, In target, In weight, LossReduction reduction,
       int64_t ignore_index) {
    NllArguments a = describe(out, grad, target, weight, reduction, ignore_index);
    CUDA_SCRATCH double *sums = a.parts > 1 && reduction == LOSS_MEAN
                                    ? TRY_CUDA_SCRATCH(a.parts, 2 * sizeof(double))
                                    : NULL;
    a.sums = sums;
    if (sums)
        TRY_STATUS(launch("nll_loss_weights", out, weight, a.parts, &a));
    return launch("nll_loss_backward", out, weight, a.parts, &a);
}
