// Softmax and its logarithm along one dimension. Long packed lines are vectorised one at a time;
// short or interleaved ones are laid side by side in a buffer, a line to a lane.
#include "generated/cpu/vector/softmax.h"

#include "cpu/vector/fold_line.h"
#include "math/scalar/real.h"

enum { WIDTH = 32, SHORT_LINE = 32, FEW_LINES = 8 };

// The lines come in groups. Distances are in elements.
typedef struct {
    Out out;
    In in, grad;
    bool logarithm;
    DType arithmetic;
    int64_t length, stride;   // of a line
    int64_t lines, spacing;   // in a group
    int64_t width, per_group; // lines in a tile, and tiles in a group
} Job;

// exp(x) * 2^64 for x <= 0. The factor, which cancels, spares the steps that subnormals need.
INLINE float scaled_exp_float(float x) {
    const float vanishing = -132.4f; // here the power of two has an exponent field of 0
    x = vanishing > x ? vanishing : x;
    float rounded = round_to_ln2(x);
    return exp_reduced(rest_of_ln2(x, rounded)) * power_of_two(rounded, 64);
}

#define scaled_exp(x) FOR_REAL(x, scaled_exp_float(x), mt_exp(x))
#define log_of_scaled(x) mt_log((x) * FOR_REAL(x, 0x1p-64f, 1))

#define real float
#include "cpu/vector/softmax_loops.h"
#undef real
#define real double
#include "cpu/vector/softmax_loops.h"
#undef real

static bool is_direct(const Job *job, In array) {
    return job->width == 1 && job->stride == 1 && array->dtype == job->arithmetic;
}

static char *element(In array, int64_t offset) {
    return (char *)array->data + offset * dtype_size(array->dtype);
}

static char *load(const Job *job, In array, int64_t offset, int64_t lines, char *buffer) {
    if (is_direct(job, array))
        return element(array, offset);
    int64_t size = dtype_size(array->dtype), wide = dtype_size(job->arithmetic);
    if (lines < job->width)
        memset(buffer, 0, job->length * job->width * wide);
    cpu_cast_tile(buffer, job->arithmetic, wide, job->width * wide, element(array, offset),
                  array->dtype, (job->width == 1 ? job->stride : job->spacing) * size,
                  job->stride * size, lines, job->length);
    return buffer;
}

static void store(const Job *job, int64_t offset, int64_t lines, const char *buffer) {
    DType dtype = job->out->dtype;
    int64_t size = dtype_size(dtype), wide = dtype_size(job->arithmetic);
    if (job->stride == 1 || job->width == 1)
        cpu_cast_tile(element(job->out, offset), dtype, job->stride * size, job->spacing * size,
                      buffer, job->arithmetic, job->width * wide, wide, job->length, lines);
    else
        cpu_cast_tile(element(job->out, offset), dtype, size, job->stride * size, buffer,
                      job->arithmetic, wide, job->width * wide, lines, job->length);
}

static Status softmax_tiles(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    int64_t bytes = round_up(job->length * job->width * dtype_size(job->arithmetic), 64);
    SCRATCH char *first = TRY_SCRATCH(2, bytes);
    char *second = first + bytes;
    int64_t group = begin / job->per_group, line = begin % job->per_group * job->width;
    for (int64_t tile = begin; tile < end; tile++) {
        int64_t offset = group * job->lines * job->length + line * job->spacing;
        int64_t lines = min_int(job->width, job->lines - line);
        char *x = load(job, job->in, offset, lines, first);
        char *grad = job->grad ? load(job, job->grad, offset, lines, second) : NULL;
        char *out = is_direct(job, job->out) ? element(job->out, offset) : first;
        (job->arithmetic == DTYPE_FLOAT32 ? compute_float : compute_double)(job, out, x, grad,
                                                                            second);
        if (out == first)
            store(job, offset, lines, first);
        if ((line += job->width) >= job->lines) {
            line = 0;
            group++;
        }
    }
    return STATUS_OK;
}

static Status run(Out out, In in, In grad, int dim, bool logarithm) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t length = in->ndim ? in->sizes[dim] : 1, inner = product(in->sizes, dim + 1, in->ndim);
    int64_t outer = product(in->sizes, 0, dim), lines = inner > 1 ? inner : outer;
    int64_t width = lines >= FEW_LINES && (inner > 1 || length < SHORT_LINE) ? WIDTH : 1;
    Job job = {.out = out,
               .in = in,
               .grad = grad,
               .logarithm = logarithm,
               .arithmetic = arithmetic_dtype(out->dtype),
               .length = length,
               .stride = inner,
               .lines = lines,
               .spacing = inner > 1 ? 1 : length,
               .width = width,
               .per_group = ceil_div(lines, width)};
    return parallel_for((inner > 1 ? outer : 1) * job.per_group, grain_for(2 * length * width),
                        softmax_tiles, &job);
}

// Both are contiguous, floating and of one shape. The arithmetic is that of `out`.
KERNEL(softmax, Out out, In in, int dim, bool logarithm) {
    return run(out, in, NULL, dim, logarithm);
}

// The gradient of the input, from the forward `result` and its gradient. All are as in softmax.
KERNEL(softmax_backward, Out out, In grad, In result, int dim, bool logarithm) {
    return run(out, result, grad, dim, logarithm);
}
