// Layer, group and RMS normalisation. The variance comes from a second pass over the row, about its
// mean, so it stays accurate far from zero.
#include "generated/cpu/vector/normalize.h"

#include "core/params/normalize.h"
#include "core/params/reduce.h"
#include "cpu/vector/fold_line.h"
#include "math/scalar/real.h"

enum { BLOCK = 2048, MAX_PARTS = 64 };

typedef struct {
    RowNorm norm;
    Out out, statistics;
    In in, grad;
    DType arithmetic;
    int64_t rows, length, parameters;
    void *weight, *bias; // in the arithmetic type, with ones and zeros for absent ones
    int64_t parts;       // of the rows in the backward pass, whatever the number of threads
    char *sums;          // the parameters' gradients from each part
} Job;

static inline int64_t parameter_offset(const Job *job, int64_t row) {
    return job->norm.groups == 1 ? 0 : row % job->norm.groups * job->norm.channels;
}

#define real float
#include "cpu/vector/normalize_loops.h"
#undef real
#define real double
#include "cpu/vector/normalize_loops.h"
#undef real

static char *row_of(const Job *job, In array, int64_t row) {
    return (char *)array->data + row * job->length * dtype_size(array->dtype);
}

static char *load(const Job *job, In array, int64_t first, int64_t rows, char *buffer) {
    if (array->dtype == job->arithmetic)
        return row_of(job, array, first);
    cpu_cast(buffer, job->arithmetic, row_of(job, array, first), array->dtype, rows * job->length);
    return buffer;
}

// The forward pass, or with `sums` the backward one.
static Status run_rows(const Job *job, int64_t begin, int64_t end, void *sums) {
    bool single = job->arithmetic == DTYPE_FLOAT32;
    bool direct = job->out && job->out->dtype == job->arithmetic;
    int64_t block = ceil_div(BLOCK, job->length);
    int64_t bytes = round_up(block * job->length * dtype_size(job->arithmetic), 64);
    SCRATCH char *buffer = direct ? NULL : TRY_SCRATCH(2, bytes);
    for (int64_t first = begin; first < end; first += block) {
        int64_t rows = min_int(block, end - first);
        char *x = load(job, job->in, first, rows, buffer);
        char *out = direct ? row_of(job, job->out, first) : buffer;
        if (sums) {
            char *grad = load(job, job->grad, first, rows, direct ? NULL : buffer + bytes);
            (single ? backward_float : backward_double)(job, out, sums, grad, x, first, rows);
        } else {
            (single ? forward_float : forward_double)(job, out, x, first, rows);
        }
        if (job->out && !direct)
            cpu_cast(row_of(job, job->out, first), job->out->dtype, out, job->arithmetic,
                     rows * job->length);
    }
    return STATUS_OK;
}

static Status forward_rows(const void *job, int64_t begin, int64_t end) {
    return run_rows(job, begin, end, NULL);
}

static Status backward_parts(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    int64_t share = ceil_div(job->rows, job->parts);
    int64_t bytes = 2 * job->parameters * dtype_size(job->arithmetic);
    for (int64_t part = begin; part < end; part++) {
        char *sums = memset(job->sums + part * bytes, 0, bytes);
        TRY_STATUS(run_rows(job, part * share, min_int((part + 1) * share, job->rows), sums));
    }
    return STATUS_OK;
}

static Job make_job(Out out, Out statistics, In in, RowNorm norm) {
    return (Job){.norm = norm,
                 .out = out,
                 .statistics = statistics,
                 .in = in,
                 .arithmetic = statistics->dtype,
                 .rows = statistics->numel / 2,
                 .length = norm.channels * norm.repeat,
                 .parameters = norm.groups * norm.channels};
}

static void *load_parameter(const Job *job, In parameter, double absent, char *buffer) {
    if (parameter && parameter->dtype == job->arithmetic)
        return parameter->data;
    if (parameter)
        cpu_cast(buffer, job->arithmetic, parameter->data, parameter->dtype, job->parameters);
    else
        cpu_cast_strided(buffer, job->arithmetic, dtype_size(job->arithmetic), &absent,
                         DTYPE_FLOAT64, 0, job->parameters);
    return buffer;
}

// All are contiguous, and `out` is like `in`. `statistics` is [rows, 2] in their arithmetic type,
// and gets each row's mean and reciprocal deviation. The parameters are optional, of any real type.
KERNEL(normalize_rows, Out out, Out statistics, In in, In weight, In bias, RowNorm norm) {
    if (in->numel == 0)
        return STATUS_OK;
    Job job = make_job(out, statistics, in, norm);
    int64_t bytes = round_up(job.parameters * dtype_size(job.arithmetic), 64);
    SCRATCH char *buffer = TRY_SCRATCH(2, bytes);
    job.weight = load_parameter(&job, weight, 1, buffer);
    job.bias = load_parameter(&job, bias, 0, buffer + bytes);
    return parallel_for(job.rows, grain_for(job.length), forward_rows, &job);
}

// The gradients of the input and of the parameters, each optional. `grad` is like `in`.
KERNEL(normalize_rows_backward, Out in_grad, Out weight_grad, Out bias_grad, In grad, In in,
       In statistics, In weight, RowNorm norm) {
    Job job = make_job(in_grad, statistics, in, norm);
    int64_t size = dtype_size(job.arithmetic);
    SCRATCH char *buffer = TRY_SCRATCH(job.parameters, size);
    job.weight = load_parameter(&job, weight, 1, buffer);
    job.grad = grad;
    job.parts = in->numel > 0;
    while (job.parts && job.parts < MAX_PARTS && in->numel / job.parts >= GRAIN &&
           in->numel / job.parts >= 16 * job.parameters)
        job.parts *= 2;
    SCRATCH char *sums = TRY_SCRATCH(2 * job.parts * job.parameters, size);
    job.sums = sums;
    TRY_STATUS(parallel_for(job.parts, 1, backward_parts, &job));

    Out outs[] = {weight_grad, bias_grad};
    for (int i = 0; i < 2; i++) {
        Array parts;
        array_init(&parts, sums + i * job.parameters * size, job.arithmetic,
                   INTS(job.parts, job.parameters), (int64_t[]){2 * job.parameters, 1});
        if (outs[i])
            TRY_STATUS(cpu_reduce(outs[i], &parts, (ReduceParams){REDUCE_SUM, 1, 1, false}));
    }
    return STATUS_OK;
}
