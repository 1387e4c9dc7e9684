// Running sums, products and extremes along one dimension, carried in 64 bits.
#include "generated/cpu/scan.h"

#include <math.h>

#include "core/params/reduce.h"
#include "cpu/lines.h"

// Neighbouring lines move together, so that each cache line of a column scan is fetched once.
enum { BUNDLE = 16, BLOCK = 128, ROW = 512 };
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

// Where the lines lie side by side, a whole row of totals takes each step at once.
static void scan_rows(const Job *job, const Runs *run, int64_t line, int64_t count) {
    const DType *dtypes = job->lines.starts.dtypes;
    const int64_t *strides = job->lines.strides, *spacings = run->strides;
    bool sum = job->kind == REDUCE_SUM, real = job->wide == DTYPE_FLOAT64;
    _Alignas(64) union {
        double reals[ROW];
        int64_t integers[ROW];
    } totals, x;
    for (int64_t k = 0; k < count; k++) {
        if (real)
            totals.reals[k] = !sum;
        else
            totals.integers[k] = !sum;
    }
    for (int64_t i = 0; i < job->lines.lengths[IN]; i++) {
        cpu_cast_strided(&x, job->wide, 8, run->data[IN] + line * spacings[IN] + i * strides[IN],
                         dtypes[IN], spacings[IN], count);
        if (real)
            for (int64_t k = 0; k < count; k++)
                totals.reals[k] = sum ? totals.reals[k] + x.reals[k] : totals.reals[k] * x.reals[k];
        else
            for (int64_t k = 0; k < count; k++)
                totals.integers[k] =
                    sum ? totals.integers[k] + x.integers[k] : totals.integers[k] * x.integers[k];
        cpu_cast_strided(run->data[OUT] + line * spacings[OUT] + i * strides[OUT], dtypes[OUT],
                         spacings[OUT], &totals, job->wide, 8, count);
    }
}

// Packed lines need no buffer. Two go together, since each step waits for the one before it.
#define PAIR_SCANNER(name, type, wide, identity, operator)                                         \
    static void name(const Job *job, const Runs *run, int64_t line, int64_t count) {               \
        int64_t last = line + count - 1, length = job->lines.lengths[IN];                          \
        const type *x = (type *)(run->data[IN] + line * run->strides[IN]);                         \
        const type *y = (type *)(run->data[IN] + last * run->strides[IN]);                         \
        type *x_out = (type *)(run->data[OUT] + line * run->strides[OUT]);                         \
        type *y_out = (type *)(run->data[OUT] + last * run->strides[OUT]);                         \
        wide a = identity, b = identity;                                                           \
        for (int64_t i = 0; i < length; i++) {                                                     \
            a = a operator x[i];                                                                   \
            b = b operator y[i];                                                                   \
            x_out[i] = (type)a;                                                                    \
            y_out[i] = (type)b;                                                                    \
        }                                                                                          \
    }

PAIR_SCANNER(sum_floats, float, double, 0, +)
PAIR_SCANNER(sum_doubles, double, double, 0, +)
PAIR_SCANNER(sum_integers, int64_t, int64_t, 0, +)
PAIR_SCANNER(multiply_floats, float, double, 1, *)
PAIR_SCANNER(multiply_doubles, double, double, 1, *)

typedef struct {
    void (*scan)(const Job *job, const Runs *run, int64_t line, int64_t count);
    int64_t most; // lines in a call
} Scanner;

static Scanner choose_scanner(const Job *job) {
    static const Scanner pairs[DTYPE_COUNT][REDUCE_MIN + 1] = {
        [DTYPE_FLOAT32] = {{sum_floats, 2}, {multiply_floats, 2}},
        [DTYPE_FLOAT64] = {{sum_doubles, 2}, {multiply_doubles, 2}},
        [DTYPE_INT64] = {{sum_integers, 2}},
    };
    const Plan *starts = &job->lines.starts;
    const int64_t *strides = job->lines.strides;
    DType dtype = starts->dtypes[OUT];
    if (pairs[dtype][job->kind].scan && starts->dtypes[IN] == dtype &&
        strides[IN] == dtype_size(dtype) && strides[OUT] == dtype_size(dtype))
        return pairs[dtype][job->kind];
    if (starts->count <= PLACES && !is_complex(dtype) && starts->sizes[0] >= BUNDLE &&
        starts->strides[0][OUT] < strides[OUT])
        return (Scanner){scan_rows, ROW};
    return (Scanner){scan_bundle, BUNDLE};
}

static Status scan_lines(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    Scanner scanner = choose_scanner(job);
    Runs run;
    for (runs_init(&run, &job->lines.starts, begin, end); runs_next(&run);)
        for (int64_t line = 0; line < run.length; line += scanner.most)
            scanner.scan(job, &run, line, min_int(scanner.most, run.length - line));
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
