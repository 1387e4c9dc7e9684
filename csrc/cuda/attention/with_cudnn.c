// Fused attention on cuDNN. Its engines recognise a graph that spells out the mathematics, with
// these very operations and types between them, and never store the scores.
#include "generated/cuda/attention/with_cudnn.h"

#include <math.h>

#include "core/switches.h"
#include "cuda/attention/job.h"
#include "cuda/cudnn/graph.h"
#include "cuda/staging.h"

// Keys are given transposed, and in the backward pass the values too.
enum {
    QUERY,
    KEY,
    VALUE,
    OUTPUT,
    STATISTICS,
    MASK,
    SCALE,
    HIDDEN, // the score of a later key, if attention is causal
    GRAD,
    GRAD_QUERY,
    GRAD_KEY,
    GRAD_VALUE,
    ONE,
    ROW_MEANS,
    QUERY_SUMS, // float32 scratch
};

// Before 9.16 the backward pass is wrong for some lengths unless it is given a padding mask.
enum { LEAST_VERSION = 91600, WIDEST_HEAD = 128, ALIGNMENT = 16, MOST_BLOCKS = 65535 };

static bool has(const Graph *g, Node operand) { return g->tensors[operand].dtype != DTYPE_NONE; }

// float32, with a row for each query.
static Node new_rows(Graph *g, int64_t columns) {
    const int64_t *sizes = g->tensors[QUERY].sizes;
    return graph_virtual(g, DTYPE_FLOAT32, INTS(sizes[0], sizes[1], sizes[2], columns), NULL);
}

static Node masked_scores(Graph *g) {
    Node scores = graph_matmul(g, new_rows(g, g->tensors[KEY].sizes[3]), QUERY, KEY);
    scores = graph_apply(g, CUDNN_POINTWISE_MUL, scores, SCALE);
    return has(g, MASK) ? graph_apply(g, CUDNN_POINTWISE_ADD, scores, MASK) : scores;
}

static Node hide_later_keys(Graph *g, Node scores) {
    if (!has(g, HIDDEN))
        return scores;
    Node row = graph_positions(g, scores, 2);
    Node column = graph_positions(g, scores, 3);
    Node seen = graph_pointwise(g, CUDNN_POINTWISE_CMP_GE, graph_like(g, scores, DTYPE_BOOL), row,
                                column, NO_NODE);
    return graph_pointwise(g, CUDNN_POINTWISE_BINARY_SELECT, graph_like(g, scores, DTYPE_FLOAT32),
                           scores, HIDDEN, seen);
}

static void build_forward(Graph *g, UNUSED const int64_t *settings) {
    Node scores = hide_later_keys(g, masked_scores(g));
    Node largest = graph_reduce(g, CUDNN_REDUCE_TENSOR_MAX, new_rows(g, 1), scores);
    Node gaps = graph_apply(g, CUDNN_POINTWISE_SUB, scores, largest);
    Node powers = graph_apply(g, CUDNN_POINTWISE_EXP, gaps, NO_NODE);
    Node total = graph_reduce(g, CUDNN_REDUCE_TENSOR_ADD, new_rows(g, 1), powers);
    Node logarithm = graph_apply(g, CUDNN_POINTWISE_LOG, total, NO_NODE);
    graph_pointwise(g, CUDNN_POINTWISE_ADD, STATISTICS, largest, logarithm, NO_NODE);
    Node weights =
        graph_pointwise(g, CUDNN_POINTWISE_DIV, graph_like(g, scores, g->tensors[QUERY].dtype),
                        powers, total, NO_NODE);
    graph_matmul(g, OUTPUT, weights, VALUE);
}

// grad = scores.mT @ rows, summed over the queries' heads that share one of keys.
static void add_key_grad(Graph *g, Node grad, Node scores, Node rows) {
    const int64_t *sizes = g->tensors[grad].sizes;
    int64_t heads = g->tensors[QUERY].sizes[1];
    DType dtype = g->tensors[QUERY].dtype;
    Node columns = graph_transpose(g, scores, dtype);
    if (heads == sizes[1]) {
        graph_matmul(g, grad, columns, rows);
        return;
    }
    Node each = graph_virtual(g, dtype, INTS(sizes[0], heads, sizes[2], sizes[3]), NULL);
    graph_reduce(g, CUDNN_REDUCE_TENSOR_ADD, grad, graph_matmul(g, each, columns, rows));
}

static void build_backward(Graph *g, UNUSED const int64_t *settings) {
    Node terms = graph_apply(g, CUDNN_POINTWISE_MUL, GRAD, OUTPUT);
    Node means = graph_reduce(g, CUDNN_REDUCE_TENSOR_ADD, new_rows(g, 1), terms);
    graph_pointwise(g, CUDNN_POINTWISE_MUL, ROW_MEANS, means, ONE, NO_NODE); // dropout's place
    Node gaps = graph_apply(g, CUDNN_POINTWISE_SUB, masked_scores(g), STATISTICS);
    Node weights = graph_apply(g, CUDNN_POINTWISE_EXP, hide_later_keys(g, gaps), NO_NODE);
    add_key_grad(g, GRAD_VALUE, weights, GRAD);
    Node slopes = graph_matmul(g, graph_like(g, weights, DTYPE_FLOAT32), GRAD, VALUE);
    slopes = graph_apply(g, CUDNN_POINTWISE_SUB, slopes, ROW_MEANS);
    slopes = graph_apply(g, CUDNN_POINTWISE_MUL, slopes, weights);
    slopes = graph_apply(g, CUDNN_POINTWISE_MUL, slopes, SCALE);
    add_key_grad(g, GRAD_KEY, slopes, QUERY);
    graph_matmul(g, QUERY_SUMS, slopes, graph_transpose(g, KEY, DTYPE_FLOAT32));
    graph_pointwise(g, CUDNN_POINTWISE_IDENTITY, GRAD_QUERY, QUERY_SUMS, NO_NODE, NO_NODE);
}

// Rows must be dense, distinct, and start on 16 bytes. Only a mask may be broadcast, over heads or
// the batch.
static bool has_usable_rows(const Array *array, bool is_mask) {
    if (!array)
        return true;
    int64_t multiple = ALIGNMENT / dtype_size(array->dtype);
    for (int d = 0; d < 3; d++)
        if (array->sizes[d] > 1 && !(is_mask && d < 2 && array->strides[d] == 0) &&
            (array->strides[d] % multiple || array->strides[d] < array->sizes[3]))
            return false;
    return array->strides[3] == 1 && (uintptr_t)array->data % ALIGNMENT == 0 &&
           strides_extent(array_shape(array), array->strides) <= INT32_MAX;
}

static bool suits_cudnn(const AttentionJob *job) {
    const int64_t *sizes = job->query->sizes;
    int64_t keys = job->key->sizes[2], value_width = job->value->sizes[3];
    float scale = (float)job->settings.scale;
    // The backward pass sums the gradient of the queries with atomics.
    if (!job->statistics || cuda_device()->major < 8 ||
        (job->grad && (switches.deterministic || switches.cudnn_deterministic)))
        return false;
    if ((sizes[3] | value_width) % 8 || max_int(sizes[3], value_width) > WIDEST_HEAD ||
        max_int(sizes[0], sizes[1]) > MOST_BLOCKS || min_int(sizes[2], keys) < 2 ||
        (job->settings.causal && sizes[2] != keys) || !isnormal(scale) || scale < 0)
        return false;
    const Array *arrays[] = {job->query,      job->key,      job->value,     job->output,
                             job->grad_query, job->grad_key, job->grad_value};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        if (!has_usable_rows(arrays[i], false))
            return false;
    return has_usable_rows(job->mask, true);
}

// A broadcast dimension has size 1, and cuDNN checks even that one's stride.
static void set_rows(CudnnProblem *problem, int index, const Array *array, bool transposed) {
    int64_t sizes[4], strides[4], extent = array->sizes[3];
    copy_ints(sizes, array->sizes, 4);
    copy_ints(strides, array->strides, 4);
    for (int d = 2; d >= 0; d--) {
        if (sizes[d] == 1 || strides[d] == 0)
            sizes[d] = 1, strides[d] = extent;
        extent = max_int(extent, sizes[d] * strides[d]);
    }
    Array rows, columns;
    view_into(&rows, array, 0, (IntList){sizes, 4}, strides);
    cudnn_set_array(problem, index, transposed ? view_transposed(&columns, &rows) : &rows);
}

static Status run_backward(CudnnProblem *problem, const AttentionJob *job, bool *done) {
    static const _Alignas(ALIGNMENT) float one = 1;
    STAGED(grad); // the engines address it as they do the output
    STAGED(means);
    STAGED(sums);
    const Array *output = job->output;
    if ((uintptr_t)job->grad->data % ALIGNMENT)
        return STATUS_OK;
    TRY_STATUS(stage_input(&grad, job->grad, output->dtype, output->strides));
    TRY_STATUS(stage_new(&means, array_shape(job->statistics), DTYPE_FLOAT32, NULL));
    TRY_STATUS(stage_new(&sums, array_shape(job->query), DTYPE_FLOAT32, NULL));
    set_rows(problem, GRAD, &grad.array, false);
    set_rows(problem, GRAD_QUERY, job->grad_query, false);
    set_rows(problem, GRAD_KEY, job->grad_key, false);
    set_rows(problem, GRAD_VALUE, job->grad_value, false);
    cudnn_set_number(problem, ONE, &one);
    cudnn_set_array(problem, ROW_MEANS, &means.array);
    cudnn_set_array(problem, QUERY_SUMS, &sums.array);
    return cudnn_run(problem, done);
}

Status attend_with_cudnn(const AttentionJob *job, bool *done) {
    if (!suits_cudnn(job) || !cudnn_is_usable() || cudnn_version() < LEAST_VERSION)
        return STATUS_OK;
    static const _Alignas(ALIGNMENT) float hidden = -INFINITY;
    _Alignas(ALIGNMENT) float scale = (float)job->settings.scale;
    CudnnProblem problem = {.build = job->grad ? build_backward : build_forward};
    set_rows(&problem, QUERY, job->query, false);
    set_rows(&problem, KEY, job->key, true);
    set_rows(&problem, VALUE, job->value, job->grad);
    set_rows(&problem, OUTPUT, job->output, false);
    set_rows(&problem, STATISTICS, job->statistics, false);
    if (job->mask)
        set_rows(&problem, MASK, job->mask, false);
    cudnn_set_number(&problem, SCALE, &scale);
    if (job->settings.causal)
        cudnn_set_number(&problem, HIDDEN, &hidden);
    return job->grad ? run_backward(&problem, job, done) : cudnn_run(&problem, done);
}
