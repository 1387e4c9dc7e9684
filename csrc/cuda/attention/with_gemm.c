// Attention as matrix products around a softmax, a block of queries at a time, in bounded memory.
//
// Scores are float32; 16-bit weights are rounded before the next product, as in fused kernels. As
// on the CPU, the backward pass computes the softmax again. It always gives the same bits.
#include "generated/cuda/attention/with_gemm.h"

#include "core/switches.h"
#include "cuda/attention/job.h"
#include "cuda/kernels/attention.h"
#include "cuda/products/product.h"
#include "cuda/staging.h"
#include "cuda/transfer.h"

enum { THREADS = 128, LANES = 32, ROW_PADDING = 8 }; // tensor cores want rows of 16 bytes

// Some queries of every head of some of the batch, and how many keys they can see.
typedef struct {
    const AttentionJob *job;
    int64_t batch, batches, first, rows, columns;
} Block;

static const Array *some_rows(Array *view, const Array *array, int64_t batch, int64_t batches,
                              int64_t first, int64_t rows) {
    return view_into(view, array, batch * array->strides[0] + first * array->strides[2],
                     INTS(batches, array->sizes[1], rows, array->sizes[3]), array->strides);
}

static const Array *own_queries(Array *view, const Block *b, const Array *array) {
    return some_rows(view, array, b->batch, b->batches, b->first, b->rows);
}

static const Array *seen_keys(Array *view, const Block *b, const Array *array) {
    return some_rows(view, array, b->batch, b->batches, 0, b->columns);
}

// Contiguous rows of queries, with those that share a head of keys as one matrix.
static const Array *by_key_head(Array *view, const Block *b, const Array *rows, int64_t columns) {
    int64_t heads = b->job->key->sizes[1], height = rows->sizes[1] / heads * b->rows;
    int64_t step = rows->sizes[3];
    return view_into(view, rows, 0, INTS(b->batches, heads, height, columns),
                     (const int64_t[]){heads * height * step, height * step, step, 1});
}

// A number for each query and key: first in float32, and then in the dtype of the queries.
typedef struct {
    Staged memory[2];
    Array wide, narrow;
} Scores;

static void release_scores(Scores *scores) {
    release_staged(&scores->memory[0]);
    release_staged(&scores->memory[1]);
}

#define SCORES(name)                                                                               \
    __attribute__((cleanup(release_scores))) Scores name;                                          \
    name.memory[0].memory = name.memory[1].memory = NULL

static Status multiply(Out out, In a, In b, In addend, double alpha) {
    return multiply_arrays(out, a, b, addend, alpha, switches.matmul_tf32);
}

// scores = alpha * rows @ keys.mT, where `keys` may also be the values.
static Status find_scores(Scores *scores, const Block *b, In rows, In keys, double alpha) {
    IntList sizes =
        INTS(b->batches, b->job->query->sizes[1], b->rows, round_up(b->columns, ROW_PADDING));
    TRY_STATUS(stage_new(&scores->memory[0], sizes, DTYPE_FLOAT32, NULL));
    TRY_STATUS(stage_result(&scores->memory[1], &scores->memory[0].array, rows->dtype, NULL));
    by_key_head(&scores->wide, b, &scores->memory[0].array, b->columns);
    by_key_head(&scores->narrow, b, &scores->memory[1].array, b->columns);
    Array seen, columns;
    return multiply(&scores->wide, rows, view_transposed(&columns, seen_keys(&seen, b, keys)), NULL,
                    alpha);
}

static RowSource row_source(const Block *b, const Array *array) {
    RowSource source = {0};
    Array part;
    if (array) {
        source.data = own_queries(&part, b, array)->data;
        copy_ints(source.strides, array->strides, 4);
    }
    return source;
}

static Status weigh_rows(const Block *b, const Scores *weights, const Scores *slopes) {
    const AttentionJob *job = b->job;
    AttentionArguments arguments = {weights->wide.data,
                                    slopes ? slopes->wide.data : NULL,
                                    weights->narrow.data,
                                    slopes ? slopes->narrow.data : NULL,
                                    row_source(b, job->mask),
                                    row_source(b, job->kept),
                                    row_source(b, slopes ? NULL : job->statistics),
                                    b->batches,
                                    job->query->sizes[1],
                                    b->rows,
                                    b->columns,
                                    weights->wide.strides[2],
                                    job->settings.causal ? b->first + 1 : b->columns,
                                    (float)job->settings.kept_scale};
    Program program = {"attention", slopes ? "differentiate_rows" : "weigh_rows",
                       .types = {job->query->dtype, job->mask ? job->mask->dtype : DTYPE_FLOAT32}};
    return cuda_launch(&program, grid_for(b->batches * arguments.heads * b->rows * LANES, THREADS),
                       THREADS, &arguments);
}

// The block's part of `result` = alpha * scores @ keys.
static Status mix_keys(const Block *b, Out result, const Scores *scores, In keys, double alpha) {
    Array part, rows, seen;
    STAGED(mixed);
    TRY_STATUS(stage_result(&mixed, own_queries(&part, b, result), result->dtype, NULL));
    TRY_STATUS(multiply(by_key_head(&rows, b, &mixed.array, result->sizes[3]), &scores->narrow,
                        seen_keys(&seen, b, keys), NULL, alpha));
    return finish_result(&mixed, &part);
}

static Status stage_queries(Staged *staged, Array *rows, const Block *b, In array) {
    Array part;
    TRY_STATUS(stage_input(staged, own_queries(&part, b, array), array->dtype, NULL));
    by_key_head(rows, b, &staged->array, array->sizes[3]);
    return STATUS_OK;
}

// The gradient of the keys or the values of a block's part of the batch.
typedef struct {
    const Array *array;
    bool accumulated; // from zeros; else one block writes it all
} KeySum;

static Status add_to_keys(const Block *b, KeySum sum, const Scores *scores, In rows, double alpha) {
    Array seen, columns;
    some_rows(&seen, sum.array, 0, b->batches, 0, b->columns);
    return multiply(&seen, view_transposed(&columns, &scores->narrow), rows,
                    sum.accumulated ? &seen : NULL, alpha);
}

static Status run_block(const Block *b, KeySum grad_keys, KeySum grad_values) {
    const AttentionJob *job = b->job;
    double scale = job->settings.scale;
    Array queries, grads;
    STAGED(staged_queries);
    STAGED(staged_grads);
    SCORES(weights);
    SCORES(slopes);
    TRY_STATUS(stage_queries(&staged_queries, &queries, b, job->query));
    TRY_STATUS(find_scores(&weights, b, &queries, job->key, scale));
    if (!job->grad) {
        TRY_STATUS(weigh_rows(b, &weights, NULL));
        return mix_keys(b, job->output, &weights, job->value, 1);
    }
    TRY_STATUS(stage_queries(&staged_grads, &grads, b, job->grad));
    TRY_STATUS(find_scores(&slopes, b, &grads, job->value, 1));
    TRY_STATUS(weigh_rows(b, &weights, &slopes));
    TRY_STATUS(add_to_keys(b, grad_values, &weights, &grads, 1));
    TRY_STATUS(add_to_keys(b, grad_keys, &slopes, &queries, scale));
    return mix_keys(b, job->grad_query, &slopes, job->key, scale);
}

static Status start_sum(Staged *staged, Array *part, const Block *b, Out grad, bool accumulated) {
    some_rows(part, grad, b->batch, b->batches, 0, grad->sizes[2]);
    TRY_STATUS(stage_result(staged, part, accumulated ? DTYPE_FLOAT32 : grad->dtype, NULL));
    return accumulated ? cuda_zero(staged->array.data, part->numel * dtype_size(DTYPE_FLOAT32))
                       : STATUS_OK;
}

static Status run_batches(const AttentionJob *job, int64_t batch, int64_t batches, int64_t rows) {
    int64_t queries = job->query->sizes[2], keys = job->key->sizes[2];
    bool causal = job->settings.causal, accumulated = rows < queries || (causal && queries < keys);
    Block b = {job, batch, .batches = batches};
    Array key_part, value_part;
    STAGED(grad_keys);
    STAGED(grad_values);
    if (job->grad) {
        TRY_STATUS(start_sum(&grad_keys, &key_part, &b, job->grad_key, accumulated));
        TRY_STATUS(start_sum(&grad_values, &value_part, &b, job->grad_value, accumulated));
    }
    for (b.first = 0; b.first < queries; b.first += rows) {
        b.rows = min_int(rows, queries - b.first);
        b.columns = causal ? min_int(b.first + b.rows, keys) : keys;
        TRY_STATUS(run_block(&b, (KeySum){&grad_keys.array, accumulated},
                             (KeySum){&grad_values.array, accumulated}));
    }
    TRY_STATUS(finish_result(&grad_keys, &key_part));
    return finish_result(&grad_values, &value_part);
}

// A block is some whole members of the batch, or some queries of one.
Status attend_with_gemm(const AttentionJob *job) {
    const int64_t *sizes = job->query->sizes;
    int64_t room = switches.scratch_bytes / dtype_size(DTYPE_FLOAT32);
    int64_t rows = max_int(room / sizes[1] / round_up(job->key->sizes[2], ROW_PADDING), 1);
    int64_t batches = max_int(rows / sizes[2], 1);
    if (rows > ROW_PADDING && rows < sizes[2])
        rows -= rows % ROW_PADDING;
    for (int64_t batch = 0; batch < sizes[0]; batch += batches)
        TRY_STATUS(run_batches(job, batch, min_int(batches, sizes[0] - batch), rows));
    return STATUS_OK;
}
