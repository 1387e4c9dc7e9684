// Layer, group and RMS normalisation. Where a team can hold a row of a layer norm, the backward pass
// reads the input and its gradient once for all three results.
#include "generated/cuda/normalize.h"

#include "core/params/normalize.h"
#include "cuda/channels.h"
#include "cuda/kernels/normalize.h"

// The threads that a multiprocessor has registers for, when each keeps the sums of its parameters.
enum { SUMMING_THREADS = 512 };

static DType dtype_of(In array, In fallback) { return (array ? array : fallback)->dtype; }

static NormalizeArguments describe(Out out, In statistics, In in, In weight, RowNorm norm,
                                   int width) {
    return (NormalizeArguments){
        .out = data_or_null(out),
        .statistics = statistics->data,
        .in = in->data,
        .weight = data_or_null(weight),
        .eps = norm.eps,
        .centered = norm.centered,
        .rows =
            plan_rows(statistics->numel / 2, norm.channels * norm.repeat, width, NORMALIZE_THREADS),
        .groups = make_divisor(norm.groups),
        .repeat = make_divisor(norm.repeat),
        .channels = norm.channels};
}

// A pack lies within one channel if those repeat, and else goes with a pack of each parameter.
static int width_for(RowNorm norm, In first, In second, In third, In weight, In bias) {
    return norm.repeat > 1 ? PACK_WIDTH(norm.repeat, first, second, third)
                           : PACK_WIDTH(norm.channels, first, second, third, weight, bias);
}

KERNEL(normalize_rows, Out out, Out statistics, In in, In weight, In bias, RowNorm norm) {
    if (in->numel == 0)
        return STATUS_OK;
    int width = width_for(norm, out, in, NULL, weight, bias);
    NormalizeArguments a = describe(out, statistics, in, weight, norm, width);
    a.bias = data_or_null(bias);
    Program program = {
        "normalize", "normalize",
        .types = {in->dtype, dtype_of(weight, in), dtype_of(bias, in), index_dtype(in->numel)},
        .numbers = {width, norm.repeat > 1}};
    return cuda_launch(&program, GRID(row_blocks(&a.rows)), row_threads(&a.rows), &a);
}

// Adds up `sums`, which is [parts, count, 2] in `real`. With no parts, the gradients are zero.
static Status add_parts(Out weight_grad, Out bias_grad, const void *sums, DType real,
                        int64_t parts) {
    Out either = weight_grad ? weight_grad : bias_grad;
    int64_t count = either->numel;
    if (count == 0)
        return STATUS_OK;
    NormalizeParametersArguments a = {
        .weight_grad = data_or_null(weight_grad),
        .bias_grad = data_or_null(bias_grad),
        .in = sums,
        .parameters = {split_whole(count, parts, UNITS_ADJACENT), count, 1, make_divisor(1)}};
    Program program = {"normalize_parameters", "normalize_parameters",
                       .types = {real, dtype_of(weight_grad, either), dtype_of(bias_grad, either),
                                 index_dtype(max_int(parts, 1) * count)},
                       .numbers = {1, false, true}};
    return cuda_launch(&program, GRID(split_blocks(&a.parameters.split)), TEAM_THREADS, &a);
}

static Status parameter_grads(Out weight_grad, Out bias_grad, In grad, In in, In statistics,
                              RowNorm norm) {
    Out either = weight_grad ? weight_grad : bias_grad;
    int width = width_for(norm, grad, in, NULL, NULL, NULL);
    NormalizeParametersArguments a = {
        .weight_grad = data_or_null(weight_grad),
        .bias_grad = data_or_null(bias_grad),
        .in = in->data,
        .grad = grad->data,
        .statistics = statistics->data,
        .groups = norm.groups,
        .group_channels = make_divisor(norm.channels),
        .parameters = plan_channels(in->numel, either->numel, norm.repeat, width)};
    int64_t parts = a.parameters.split.parts;
    CUDA_SCRATCH void *sums =
        parts > 1 ? TRY_CUDA_SCRATCH(2 * parts * either->numel, dtype_size(statistics->dtype))
                  : NULL;
    a.sums = sums;
    Program program = {"normalize_parameters", "normalize_parameters",
                       .types = {in->dtype, dtype_of(weight_grad, either),
                                 dtype_of(bias_grad, either), index_dtype(in->numel)},
                       .numbers = {width, norm.repeat > 1}};
    TRY_STATUS(cuda_launch(&program, GRID(split_blocks(&a.parameters.split)), TEAM_THREADS, &a));
    return sums ? add_parts(weight_grad, bias_grad, sums, statistics->dtype, parts) : STATUS_OK;
}

KERNEL(normalize_rows_backward, Out in_grad, Out weight_grad, Out bias_grad, In grad, In in,
       In statistics, In weight, RowNorm norm) {
    bool parameters = weight_grad || bias_grad;
    if (in->numel == 0)
        return parameters ? add_parts(weight_grad, bias_grad, NULL, statistics->dtype, 0)
                          : STATUS_OK;
    if (in_grad) {
        int width = width_for(norm, in_grad, grad, in, weight, NULL);
        NormalizeArguments a = describe(in_grad, statistics, in, weight, norm, width);
        a.grad = grad->data;
        int threads = row_threads(&a.rows);
        int64_t blocks = row_blocks(&a.rows), held = (PACKS_HELD(width) * width)
                                                     << a.rows.teams.size_bits;
        bool fused = parameters && norm.groups == 1 && norm.repeat == 1 && norm.channels <= held;
        if (fused)
            blocks = min_int(blocks, cuda_device()->multiprocessors * SUMMING_THREADS / threads);
        CUDA_SCRATCH void *sums =
            fused ? TRY_CUDA_SCRATCH(2 * blocks * norm.channels, dtype_size(statistics->dtype))
                  : NULL;
        a.sums = sums;
        Program program = {
            "normalize", "normalize",
            .types = {in->dtype, dtype_of(weight, in), in->dtype, index_dtype(in->numel)},
            .numbers = {width, norm.repeat > 1, true, fused}};
        TRY_STATUS(cuda_launch(&program, GRID(blocks), threads, &a));
        if (fused)
            return add_parts(weight_grad, bias_grad, sums, statistics->dtype, blocks);
    }
    return parameters ? parameter_grads(weight_grad, bias_grad, grad, in, statistics, norm)
                      : STATUS_OK;
}
