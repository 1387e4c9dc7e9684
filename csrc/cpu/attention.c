// Attention, a block of queries at a time, so that the whole matrix of weights never exists.
//
// A block holds entire rows of weights. The backward pass computes them again, which needs nothing
// saved, and stays exact under masks so negative that a saved logsumexp would be rounded away.
#include "generated/cpu/attention.h"

#include "core/params/attention.h"
#include "cpu/gemm/gemm.h"

enum { ROW_PADDING = 16, FEWEST_ROWS = 16, MOST_ROWS = 96, BLOCK_FLOATS = 48 * 1024 };

typedef struct {
    In query, key, value, mask, kept;
    In output; // in the backward pass, its gradient
    Out grad_query, grad_key, grad_value;
    Attention settings;
    int64_t heads, group; // of queries: in all, and for each head of keys
    int64_t queries, keys, width, value_width;
    int64_t block_rows, blocks, step; // `step` separates the rows of weights
} Job;

// Some queries of one head, and how many keys they can see.
typedef struct {
    int64_t head, first, rows, columns;
} Block;

static void plan_blocks(Job *job) {
    job->heads = job->query->sizes[0] * job->query->sizes[1];
    job->group = job->query->sizes[1] / job->key->sizes[1];
    job->queries = job->query->sizes[2], job->keys = job->key->sizes[2];
    job->width = job->query->sizes[3], job->value_width = job->value->sizes[3];
    job->step = round_up(job->keys, ROW_PADDING) | ROW_PADDING; // an odd count of cache lines
    int64_t rows = min_int(max_int(BLOCK_FLOATS / job->step, MOST_ROWS / 2), MOST_ROWS);
    if (job->settings.causal) // lower blocks skip more of the hidden triangle
        rows = min_int(rows, job->queries / 8);
    job->block_rows = max_int(rows / FEWEST_ROWS, 1) * FEWEST_ROWS;
    job->blocks = ceil_div(job->queries, job->block_rows);
}

static int64_t block_work(const Job *job) {
    return (min_int(job->block_rows, job->queries) + 1) * job->keys * (job->width / 8 + 1);
}

static Block block_at(const Job *job, int64_t head, int64_t index) {
    int64_t first = index * job->block_rows, rows = min_int(job->block_rows, job->queries - first);
    return (Block){head, first, rows,
                   job->settings.causal ? min_int(first + rows, job->keys) : job->keys};
}

// Heads are numbered through the whole batch.
static Matrix head_matrix(const Array *array, int64_t head, int64_t first_row) {
    if (!array)
        return (Matrix){0};
    int64_t offset = head / array->sizes[1] * array->strides[0] +
                     head % array->sizes[1] * array->strides[1] + first_row * array->strides[2];
    return (Matrix){(char *)array->data + offset * dtype_size(array->dtype), array->dtype,
                    array->strides[2], array->strides[3]};
}

static Matrix block_matrix(const Array *array, const Block *block) {
    return head_matrix(array, block->head, block->first);
}

// Hands out the next part of a scratch buffer.
static Matrix take(float **memory, int64_t rows, int64_t step) {
    Matrix matrix = row_major(*memory, DTYPE_FLOAT32, step);
    *memory += round_up(rows * step, ROW_PADDING);
    return matrix;
}

// An operand that several blocks will read is worth making dense float32 rows, once.
static Matrix stage(const Job *job, Matrix buffer, Matrix source, int64_t rows, int64_t columns) {
    if (job->blocks == 1)
        return source;
    cpu_pack_matrix(buffer.data, buffer.row_stride, &source, rows, columns);
    return buffer;
}

static Status find_weights(const Job *job, const Block *block, Matrix key_columns, Matrix weights) {
    TRY_STATUS(cpu_gemm(&(Gemm){
        block->rows, block->columns, job->width, block_matrix(job->query, block), key_columns,
        weights, block_matrix(job->mask, block), .alpha = scalar_float(job->settings.scale)}));
    cpu_attention_softmax(weights.data, job->step, block->rows, block->columns,
                          job->settings.causal ? block->first + 1 : block->columns);
    return STATUS_OK;
}

static void drop(const Job *job, const Block *block, Matrix values) {
    if (job->kept)
        cpu_attention_drop(values.data, job->step, block_matrix(job->kept, block).data, job->keys,
                           block->rows, block->columns, (float)job->settings.kept_scale);
}

static Status attend_blocks(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    int64_t staged = job->blocks > 1, staged_head = -1;
    SCRATCH float *memory = TRY_SCRATCH(
        (job->block_rows + staged * (job->width + job->value_width)) * job->step, sizeof(float));
    float *next = memory;
    Matrix weights = take(&next, job->block_rows, job->step);
    Matrix key_buffer = take(&next, staged * job->width, job->step), key_columns = {0};
    Matrix value_buffer = take(&next, staged * job->keys, job->value_width), values = {0};
    for (int64_t item = begin; item < end; item++) {
        // Early and late blocks alternate, so that threads which share a causal head work equally.
        int64_t turn = item % job->blocks;
        Block block =
            block_at(job, item / job->blocks, turn % 2 ? job->blocks - 1 - turn / 2 : turn / 2);
        if (block.head / job->group != staged_head) {
            staged_head = block.head / job->group;
            key_columns = stage(job, key_buffer, transposed(head_matrix(job->key, staged_head, 0)),
                                job->width, job->keys);
            values = stage(job, value_buffer, head_matrix(job->value, staged_head, 0), job->keys,
                           job->value_width);
        }
        TRY_STATUS(find_weights(job, &block, key_columns, weights));
        drop(job, &block, weights);
        TRY_STATUS(cpu_gemm(&(Gemm){block.rows, job->value_width, block.columns, weights, values,
                                    .c = block_matrix(job->output, &block)}));
    }
    return STATUS_OK;
}

// [batch, heads, 1, columns] as [batch, heads / group, group, columns].
static In heads_as_rows(Array *view, In array, int64_t group) {
    if (!array)
        return NULL;
    const int64_t *sizes = array->sizes, *strides = array->strides;
    array_init(view, array->data, array->dtype,
               (IntList){(int64_t[]){sizes[0], sizes[1] / group, group, sizes[3]}, 4},
               (int64_t[]){strides[0], strides[1] * group, strides[1], strides[3]});
    return view;
}

// output = (softmax(scale * query @ key.mT + mask) * kept * kept_scale) @ value. All are non-empty
// [batch, heads, rows, columns] in float32 or a 16-bit float, and consecutive heads of queries share
// a head of keys and values. `mask` and the contiguous bool `kept` are optional and have the full
// shape of the weights. A query that sees no key gives zeros.
//
// `statistics`, float32 [batch, heads, rows, 1], is optional and for GPUs only. It receives each
// row's logsumexp, and lets cuDNN do the work. With it the dtype is a 16-bit float, there is no
// `kept`, and a mask has that dtype too, is finite, and is 0 at its largest in every row.
KERNEL(attention, Out output, Out statistics, In query, In key, In value, In mask, In kept,
       Attention settings) {
    (void)statistics;
    Job job = {query, key, value, mask, kept, output, .settings = settings};
    // In decoding, the heads that share keys and values then read them once.
    Array views[4];
    In *by_query[] = {&job.query, &job.mask, &job.kept, &job.output};
    for (int i = 0; query->sizes[2] == 1 && !settings.causal && i < COUNT_OF(views); i++)
        *by_query[i] = heads_as_rows(&views[i], *by_query[i], query->sizes[1] / key->sizes[1]);
    plan_blocks(&job);
    return parallel_for(job.heads * job.blocks, grain_for(block_work(&job)), attend_blocks, &job);
}

// What the blocks that share a head of keys and values read and add to.
typedef struct {
    Matrix keys, key_columns, value_columns;
    Matrix grad_keys, grad_values;
    Matrix weights, slopes;
} Workspace;

static Status differentiate_block(const Job *job, const Block *block, const Workspace *w) {
    int64_t rows = block->rows, columns = block->columns;
    Matrix grad = block_matrix(job->output, block);
    Scalar scale = scalar_float(job->settings.scale);
    TRY_STATUS(find_weights(job, block, w->key_columns, w->weights));
    TRY_STATUS(
        cpu_gemm(&(Gemm){rows, columns, job->value_width, grad, w->value_columns, .c = w->slopes}));
    drop(job, block, w->slopes);
    cpu_attention_softmax_backward(w->slopes.data, w->weights.data, job->step, rows, columns);
    drop(job, block, w->weights);
    TRY_STATUS(cpu_gemm(&(Gemm){columns, job->value_width, rows, transposed(w->weights), grad,
                                w->grad_values, .addend = w->grad_values}));
    TRY_STATUS(cpu_gemm(&(Gemm){columns, job->width, rows, transposed(w->slopes),
                                block_matrix(job->query, block), w->grad_keys, w->grad_keys,
                                .alpha = scale}));
    return cpu_gemm(&(Gemm){rows, job->width, columns, w->slopes, w->keys,
                            block_matrix(job->grad_query, block), .alpha = scale});
}

static Status differentiate_heads(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    int64_t keys = job->keys, width = job->width, value_width = job->value_width;
    SCRATCH float *memory =
        TRY_SCRATCH((2 * job->block_rows + 3 * width + 2 * value_width) * job->step, sizeof(float));
    for (int64_t head = begin; head < end; head++) {
        Matrix key = head_matrix(job->key, head, 0), value = head_matrix(job->value, head, 0);
        float *next = memory;
        Workspace w;
        w.grad_keys = take(&next, keys, width);
        w.grad_values = take(&next, keys, value_width);
        memset(memory, 0, (next - memory) * sizeof(float));
        w.weights = take(&next, job->block_rows, job->step);
        w.slopes = take(&next, job->block_rows, job->step);
        w.keys = stage(job, take(&next, keys, width), key, keys, width);
        w.key_columns = stage(job, take(&next, width, job->step), transposed(key), width, keys);
        w.value_columns =
            stage(job, take(&next, value_width, job->step), transposed(value), value_width, keys);
        for (int64_t item = 0; item < job->group * job->blocks; item++) {
            Block block = block_at(job, head * job->group + item / job->blocks, item % job->blocks);
            TRY_STATUS(differentiate_block(job, &block, &w));
        }
        cpu_copy_matrix(head_matrix(job->grad_key, head, 0), w.grad_keys, keys, width);
        cpu_copy_matrix(head_matrix(job->grad_value, head, 0), w.grad_values, keys, value_width);
    }
    return STATUS_OK;
}

// The gradients of `attention`, given that of its output. If it wrote `statistics`, they and its
// `output` are passed too.
KERNEL(attention_backward, Out grad_query, Out grad_key, Out grad_value, In grad, In output,
       In statistics, In query, In key, In value, In mask, In kept, Attention settings) {
    (void)output, (void)statistics;
    Job job = {query, key,        value,    mask,       kept,
               grad,  grad_query, grad_key, grad_value, .settings = settings};
    plan_blocks(&job);
    return parallel_for(job.heads / job.group,
                        grain_for(2 * job.group * job.blocks * block_work(&job)),
                        differentiate_heads, &job);
}
