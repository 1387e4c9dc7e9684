// Batch normalization: a pass that sums over each channel, and one that maps each element.
#include "generated/cpu/vector/batch_norm.h"

#include <math.h>

#include "cpu/vector/fold_line.h"

enum { PIECE = 2048 };    // elements that are converted from 16 bits at a time
enum { LEAST_ROW = 256 }; // shorter rows of channels are joined

// Short planes cost more to start than to sum, so with these a row is a whole image.
enum { SHORT_PLANE = 64, SMALL_IMAGE = 8192, MANY_IMAGES = 32 };

// The data is rows that are each a plane of one channel, or that cycle through the channels.
// With `out`, a pass writes (input - center) * scale + offset, or (that + grad) * grad_scale.
// Otherwise it sums a factor, which is grad or else input - center, and that times input - center.
typedef struct {
    In input, grad;
    Out out;
    DType type;
    bool planar;
    int64_t channels, row, parts;
    int64_t span;  // how many slots in a row one channel has
    int64_t slots; // the channels, repeated as often as a row repeats them
    void *center, *scale, *offset, *grad_scale; // for each slot, in `type`
    double *sums;                               // two for each part and slot
} Pass;

// A run within one row. It starts at `channel`, and stays there if the pass is planar.
typedef struct {
    const void *input, *grad;
    void *out;
    int64_t channel, length;
} Segment;

#define real float
#include "cpu/vector/batch_norm_loops.h"
#undef real
#define real double
#include "cpu/vector/batch_norm_loops.h"
#undef real

static char *element(const Array *array, int64_t index) {
    return (char *)array->data + index * dtype_size(array->dtype);
}

static char *widened(const Array *array, int64_t index, int64_t count, float *buffer) {
    if (!is_16_bit_float(array->dtype))
        return element(array, index);
    cpu_cast(buffer, DTYPE_FLOAT32, element(array, index), array->dtype, count);
    return (char *)buffer;
}

static void run_part(const Pass *p, int64_t part) {
    _Alignas(64) float buffers[3][PIECE];
    int64_t share = round_up(ceil_div(p->input->numel, p->parts), 16), size = dtype_size(p->type);
    int64_t begin = part * share, end = min_int(begin + share, p->input->numel);
    int64_t column = begin % p->row, plane = begin / p->row % p->channels;
    bool narrow = p->input->dtype != p->type;
    for (int64_t at = begin, count; at < end; at += count) {
        count = narrow ? min_int(PIECE, end - at) : end - at;
        char *input = widened(p->input, at, count, buffers[0]);
        char *grad = p->grad ? widened(p->grad, at, count, buffers[1]) : NULL;
        char *out = !p->out ? NULL : narrow ? (char *)buffers[2] : element(p->out, at);
        for (int64_t done = 0, length; done < count; done += length) {
            length = min_int(count - done, p->row - column);
            Segment segment = {input + done * size, grad ? grad + done * size : NULL,
                               out ? out + done * size : NULL, p->planar ? plane : column, length};
            (p->type == DTYPE_FLOAT32 ? run_segment_float : run_segment_double)(
                p, segment, p->sums + 2 * part * p->slots);
            if ((column += length) == p->row) {
                column = 0;
                plane = plane + 1 == p->channels ? 0 : plane + 1;
            }
        }
        if (out && narrow)
            cpu_cast(element(p->out, at), p->out->dtype, out, p->type, count);
    }
}

static Status run_parts(const void *context, int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; part++)
        run_part(context, part);
    return STATUS_OK;
}

static void release_pass(Pass *p) { scratch_release(&p->sums); }

#define PASS(name) __attribute__((cleanup(release_pass))) Pass name = {0}

static Status pass_init(Pass *p, In input) {
    p->input = input;
    p->type = arithmetic_dtype(input->dtype);
    p->channels = input->sizes[1];
    int64_t plane = product(input->sizes, 2, input->ndim);
    p->span = input->contiguous ? plane : 1;
    p->planar = p->span > 1 && (plane >= SHORT_PLANE || plane * p->channels > SMALL_IMAGE ||
                                input->sizes[0] < MANY_IMAGES);
    p->span = p->planar ? 1 : p->span;
    p->slots =
        p->planar ? p->channels : round_up(min_int(LEAST_ROW, input->numel), p->channels * p->span);
    p->row = p->planar ? plane : p->slots;
    p->parts = max_int(min_int(available_threads(), input->numel / GRAIN), 1);
    void **coefficients[] = {&p->center, &p->scale, &p->offset, &p->grad_scale};
    int64_t rows = 2 * p->parts + COUNT_OF(coefficients);
    p->sums = TRY_SCRATCH(rows * p->slots, sizeof(double));
    memset(p->sums, 0, rows * p->slots * sizeof(double));
    for (int i = 0; i < COUNT_OF(coefficients); i++)
        *coefficients[i] = p->sums + (2 * p->parts + i) * p->slots;
    return STATUS_OK;
}

// Leaves the totals where the first part has its sums.
static Status sum_channels(Pass *p) {
    TRY_STATUS(parallel_for(p->parts, 1, run_parts, p));
    for (int64_t part = 1; part < p->parts; part++)
        for (int64_t i = 0; i < 2 * p->slots; i++)
            p->sums[i] += p->sums[2 * part * p->slots + i];
    int64_t cycle = p->channels * p->span;
    for (double *sums = p->sums; sums < p->sums + 2 * p->slots; sums += p->slots) {
        for (int64_t i = p->slots - 1; i >= cycle; i--)
            sums[i - cycle] += sums[i];
        for (int64_t c = 0; p->span > 1 && c < p->channels; c++)
            sums[c] = SUM_LINE(double, i, p->span, sums[c * p->span + i]);
    }
    return STATUS_OK;
}

static Status map_elements(Pass *p, Out out) {
    p->out = out;
    return parallel_for(p->parts, 1, run_parts, p);
}

// Returns the value as it was stored.
static double set_coefficient(const Pass *p, void *coefficients, int64_t channel, double value) {
    for (int64_t first = channel * p->span; first < p->slots; first += p->channels * p->span) {
        for (int64_t slot = first; slot < first + p->span; slot++) {
            if (p->type == DTYPE_FLOAT32)
                ((float *)coefficients)[slot] = (float)value;
            else
                ((double *)coefficients)[slot] = value;
        }
    }
    return p->type == DTYPE_FLOAT32 ? (float)value : value;
}

static double value_at(In array, int64_t index) {
    const char *at = element(array, index);
    return array->dtype == DTYPE_FLOAT32 ? *(const float *)at : scalar_load(at, array->dtype).real;
}

static double entry(In vector, int64_t channel, double absent) {
    return vector ? value_at(vector, channel * vector->strides[0]) : absent;
}

static void set_entry(Out vector, int64_t channel, double value) {
    if (vector)
        scalar_store(element(vector, channel * vector->strides[0]), vector->dtype,
                     scalar_float(value));
}

// The sums are taken about one of the channel's values, which keeps them small.
static double sample_of(In input, int64_t channel) {
    double value = value_at(input, channel * input->strides[1]);
    return isfinite(value) ? value : 0;
}

// `input` is not empty, and it and `out` are both contiguous or both channels-last. The others are
// vectors of any floating dtype with an entry per channel. `mean` and `invstd` get the statistics
// that were used: the fixed ones if given, and else the batch's, towards which the updated ones move.
// The other vectors are optional.
KERNEL(batch_norm, Out out, Out mean, Out invstd, Out updated_mean, Out updated_var, In input,
       In weight, In bias, In fixed_mean, In fixed_var, double momentum, double eps) {
    PASS(p);
    TRY_STATUS(pass_init(&p, input));
    int64_t population = input->numel / p.channels;
    double count = (double)population;
    if (!fixed_mean) {
        for (int64_t c = 0; c < p.channels; c++)
            set_coefficient(&p, p.center, c, sample_of(input, c));
        TRY_STATUS(sum_channels(&p));
    }
    for (int64_t c = 0; c < p.channels; c++) {
        double gap = p.sums[c] / count, spread = p.sums[p.slots + c] - p.sums[c] * gap;
        double center = entry(fixed_mean, c, sample_of(input, c) + gap);
        double variance = entry(fixed_var, c, spread < 0 ? 0 : spread / count);
        double inverse = !fixed_var && variance + eps == 0 ? 0 : 1 / sqrt(variance + eps);
        double scale = inverse * entry(weight, c, 1),
               rounded = set_coefficient(&p, p.center, c, center);
        set_coefficient(&p, p.scale, c, scale);
        set_coefficient(&p, p.offset, c,
                        entry(bias, c, 0) + (rounded == center ? 0 : (rounded - center) * scale));
        set_entry(mean, c, center);
        set_entry(invstd, c, inverse);
        set_entry(updated_mean, c, (1 - momentum) * entry(updated_mean, c, 0) + momentum * center);
        set_entry(updated_var, c,
                  (1 - momentum) * entry(updated_var, c, 0) +
                      momentum * variance * count / (count - 1));
    }
    return map_elements(&p, out);
}

// Laid out as for batch_norm, whose `mean` and `invstd` it takes. Each result is optional.
KERNEL(batch_norm_backward, Out grad_input, Out grad_weight, Out grad_bias, In grad, In input,
       In weight, In mean, In invstd, bool training) {
    PASS(p);
    TRY_STATUS(pass_init(&p, input));
    p.grad = grad;
    int64_t population = input->numel / p.channels;
    for (int64_t c = 0; c < p.channels; c++)
        set_coefficient(&p, p.center, c, entry(mean, c, 0));
    if (training || grad_weight || grad_bias)
        TRY_STATUS(sum_channels(&p));
    for (int64_t c = 0; c < p.channels; c++) {
        double inverse = entry(invstd, c, 0), scale = inverse * entry(weight, c, 1);
        double total = p.sums[c], along = p.sums[p.slots + c] * inverse;
        set_entry(grad_weight, c, along);
        set_entry(grad_bias, c, total);
        if (training) {
            set_coefficient(&p, p.scale, c, -along * inverse / (double)population);
            set_coefficient(&p, p.offset, c, -total / (double)population);
            set_coefficient(&p, p.grad_scale, c, scale);
        } else {
            set_coefficient(&p, p.center, c, 0);
            set_coefficient(&p, p.scale, c, scale);
        }
    }
    if (!training) { // fixed statistics only scale the gradient
        p.input = grad;
        p.grad = NULL;
    }
    return grad_input ? map_elements(&p, grad_input) : STATUS_OK;
}
