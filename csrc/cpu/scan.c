// Running sums, products and extremes along one dimension, carried in 64 bits.
#include "generated/cpu/scan.h"

#include <math.h>

#include "core/params/reduce.h"
#include "cpu/lines.h"

// Neighbouring lines move together, so that each cache line of a column scan is fetched once.
enum { BUNDLE = 16, BLOCK = 128 };
enum { IN, OUT, PLACES };

typedef struct {
    Lines lines;
    ReduceKind kind;
    DType wide;
} Job;

typedef union {
    double reals[BLOCK];
    int64_t integers[BLOCK];
    double _Complex complexes[BLOCK];
} Block;

// What a line has come to so far.
typedef struct {
    double real;
    int64_t integer, place;
    double _Complex complex_total;
} Carry;

static void accumulate(const Job *job, Block *x, Carry *carry, int64_t count) {
    bool sum = job->kind == REDUCE_SUM;
    Carry c = *carry;
    if (job->wide == DTYPE_FLOAT64)
        for (int64_t i = 0; i < count; i++)
            x->reals[i] = c.real = sum ? c.real + x->reals[i] : c.real * x->reals[i];
    else if (job->wide == DTYPE_INT64)
        for (int64_t i = 0; i < count; i++)
            x->integers[i] = c.integer =
                sum ? c.integer + x->integers[i] : c.integer * x->integers[i];
    else
        for (int64_t i = 0; i < count; i++)
            x->complexes[i] = c.complex_total =
                sum ? c.complex_total + x->complexes[i] : c.complex_total * x->complexes[i];
    *carry = c;
}

// Of equal extremes the latest counts.
static void track_extreme(const Job *job, Block *x, Carry *carry, char *places, int64_t first,
                          int64_t count) {
    bool max = job->kind == REDUCE_MAX;
    Carry c = *carry;
    for (int64_t i = 0; i < count; i++) {
        bool taken = first + i == 0;
        if (job->wide == DTYPE_FLOAT64) {
            double value = x->reals[i];
            taken |= isnan(value) || (max ? value >= c.real : value <= c.real);
            x->reals[i] = c.real = taken ? value : c.real;
        } else {
            int64_t value = x->integers[i];
            taken |= max ? value >= c.integer : value <= c.integer;
            x->integers[i] = c.integer = taken ? value : c.integer;
        }
        c.place = taken ? first + i : c.place;
        *(int64_t *)(places + (first + i) * job->lines.strides[PLACES]) = c.place;
    }
    *carry = c;
}

static void scan_bundle(const Job *job, const Runs *run, int64_t line, int64_t count) {
    const DType *dtypes = job->lines.starts.dtypes;
    const int64_t *strides = job->lines.strides, *spacings = run->strides;
    int64_t length = job->lines.lengths[IN], wide = dtype_size(job->wide);
    int identity = job->kind == REDUCE_PRODUCT;
    Block blocks[BUNDLE];
    Carry carries[BUNDLE];
    for (int64_t k = 0; k < count; k++)
        carries[k] = (Carry){identity, identity, 0, identity};
    for (int64_t first = 0; first < length; first += BLOCK) {
        int64_t part = min_int(BLOCK, length - first);
        cpu_cast_tile((char *)blocks, job->wide, wide, sizeof(Block),
                      run->data[IN] + line * spacings[IN] + first * strides[IN], dtypes[IN],
                      strides[IN], spacings[IN], part, count);
        for (int64_t k = 0; k < count; k++) {
            if (job->lines.starts.count > PLACES)
                track_extreme(job, &blocks[k], &carries[k],
                              run->data[PLACES] + (line + k) * spacings[PLACES], first, part);
            else
                accumulate(job, &blocks[k], &carries[k], part);
        }
        cpu_cast_tile(run->data[OUT] + line * spacings[OUT] + first * strides[OUT], dtypes[OUT],
                      strides[OUT], spacings[OUT], (char *)blocks, job->wide, wide, sizeof(Block),
                      part, count);
    }
}

static Status scan_lines(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    Runs run;
    for (runs_init(&run, &job->lines.starts, begin, end); runs_next(&run);)
        for (int64_t line = 0; line < run.length; line += BUNDLE)
            scan_bundle(job, &run, line, min_int(BUNDLE, run.length - line));
    return STATUS_OK;
}

// All have one shape and any strides. `in` is converted to the kind of `out`. The int64 `places`,
// which say where each extreme is, are present exactly for REDUCE_MAX and REDUCE_MIN.
KERNEL(scan, Out out, Out places, In in, int dim, ReduceKind kind) {
    if (in->numel == 0)
        return STATUS_OK;
    Job job;
    job.kind = kind;
    job.wide = is_complex(out->dtype)    ? DTYPE_COMPLEX128
               : is_floating(out->dtype) ? DTYPE_FLOAT64
                                         : DTYPE_INT64;
    lines_init(&job.lines, dim, places ? 3 : 2, (const Array *[]){in, out, places});
    return parallel_for(job.lines.starts.numel, grain_for(job.lines.lengths[IN]), scan_lines, &job);
}
