// Softmax and its logarithm along one dimension.
#include "generated/cuda/softmax.h"

#include "cuda/kernels/softmax.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

static Status run(Out out, In in, In grad, int dim, bool logarithm) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t length = line_length(in, dim), inner = product(in->sizes, dim + 1, in->ndim);
    int64_t count = in->numel / length;
    int width = inner == 1 ? PACK_WIDTH(length, out, in, grad) : 1;
    Rows rows = inner == 1
                    ? plan_rows(count, length, width, SOFTMAX_THREADS)
                    : (Rows){split_whole(count, length, UNITS_ADJACENT).teams, count, length};
    SoftmaxArguments a = {out->data, in->data, data_or_null(grad), rows, make_divisor(inner)};
    Program program = {
        "softmax", "softmax",
        .types = {in->dtype, out->dtype, (grad ? grad : in)->dtype, index_dtype(in->numel)},
        .numbers = {width, logarithm, grad != NULL}};
    return cuda_launch(&program, GRID(row_blocks(&rows)), row_threads(&rows), &a);
}

KERNEL(softmax, Out out, In in, int dim, bool logarithm) {
    return run(out, in, NULL, dim, logarithm);
}

KERNEL(softmax_backward, Out out, In grad, In result, int dim, bool logarithm) {
    return run(out, result, grad, dim, logarithm);
}
