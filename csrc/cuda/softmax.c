// Softmax and its logarithm along one dimension, and the two ends of the fused cross-entropy.
#include "generated/cuda/softmax.h"

#include "core/params/loss.h"
#include "cuda/kernels/cross_entropy.h"
#include "cuda/kernels/softmax.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

static Status run(Out out, In in, In grad, int dim, bool logarithm, Out picked, In target) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t length = line_length(in, dim), inner = product(in->sizes, dim + 1, in->ndim);
    int64_t count = in->numel / length;
    int width = inner == 1 ? PACK_WIDTH(length, out, in, grad) : 1;
    Rows rows = inner == 1
                    ? plan_rows(count, length, width, SOFTMAX_THREADS)
                    : (Rows){split_whole(count, length, UNITS_ADJACENT).teams, count, length};
    SoftmaxArguments a = {out->data,
                          in->data,
                          data_or_null(grad),
                          data_or_null(picked),
                          data_or_null(target),
                          rows,
                          make_divisor(inner)};
    Program program = {
        "softmax", "softmax",
        .types = {in->dtype, out->dtype, (grad ? grad : in)->dtype, index_dtype(in->numel)},
        .numbers = {width, logarithm, grad != NULL}};
    return cuda_launch(&program, GRID(row_blocks(&rows)), row_threads(&rows), &a);
}

KERNEL(softmax, Out out, In in, int dim, bool logarithm) {
    return run(out, in, NULL, dim, logarithm, NULL, NULL);
}

KERNEL(softmax_backward, Out out, In grad, In result, int dim, bool logarithm) {
    return run(out, result, grad, dim, logarithm, NULL, NULL);
}

// The softmax of the rows of a matrix. `picked`, in the arithmetic type, gets its logarithm at each
// row's int64 `target`, or any number if that is no column. All are contiguous.
KERNEL(softmax_picking, Out out, Out picked, In in, In target) {
    return run(out, in, NULL, 1, false, picked, target);
}

// The gradient of the input of softmax_picking, from that of the nll_loss of what it picked.
KERNEL(cross_entropy_backward, Out out, In grad, In probabilities, In picked, In target, In weight,
       LossReduction reduction, int64_t ignore_index) {
    CUDA_SCRATCH void *slopes = TRY_CUDA_SCRATCH(picked->numel, dtype_size(picked->dtype));
    Array spread;
    array_init(&spread, slopes, picked->dtype, array_shape(out), (int64_t[]){1, 0});
    TRY_STATUS(cuda_nll_loss_backward(&spread, grad, target, weight, reduction, ignore_index));
    int width = PACK_WIDTH(out->sizes[1], out, probabilities);
    CrossEntropyArguments a = {out->data,
                               probabilities->data,
                               picked->data,
                               slopes,
                               target->data,
                               ignore_index,
                               plan_rows(out->sizes[0], out->sizes[1], width, SOFTMAX_THREADS)};
    Program program = {"cross_entropy", "cross_entropy_backward",
                       .types = {out->dtype, index_dtype(out->numel)}, .numbers = {width}};
    return cuda_launch(&program, GRID(row_blocks(&a.rows)), row_threads(&a.rows), &a);
}
