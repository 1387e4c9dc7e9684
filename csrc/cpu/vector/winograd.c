// 3 x 3 convolutions with stride 1 by Winograd's F(2 x 2, 3 x 3): 16 products for a tile of four
// outputs instead of 36. Tiles and filters are transformed to 16 points, and each point is a matrix
// product over the channels. Larger tiles would save more, but round worse, are inexact on integer
// values, and let an input disturb outputs whose windows do not hold it.
#include "generated/cpu/vector/winograd.h"

#include <stdatomic.h>

#include "cpu/convolution/job.h"
#include "cpu/gemm/lanes.h"
#include "cpu/vector/winograd_tiles.h"

enum { POINTS = 16, PANEL = 2 * LANES, ROWS = 6, CHUNK = 48 };

// Floats between the points of a panel's products. The extra line spreads them over the cache sets.
enum { PRODUCT_STEP = CHUNK * PANEL + 16 };

// Channels are taken a vector or a panel at a time, the last overlapping the one before.
typedef struct {
    Grid grid;
    In source, target; // the tiles cover `target`
    int64_t top, left; // the padding of `source`
    const float *bias;
    float *weights;
    int64_t to_stride, from_stride, row_stride, column_stride; // of `weights`
    int64_t from, to, panels, pitch, parts;
    float *filters; // [part][panel][point][from][PANEL]: transformed weights, or their gradients
    atomic_bool *not_finite;
} Winograd;

static int64_t panel_start(const Winograd *w, int64_t panel) {
    return min_int(panel * PANEL, w->to - PANEL);
}

static float *filters_at(const Winograd *w, int64_t part, int64_t panel, int64_t point) {
    return w->filters + ((part * w->panels + panel) * POINTS + point) * w->from * PANEL;
}

static float *weight_at(const Winograd *w, int64_t to, int64_t from, int tap) {
    return w->weights + to * w->to_stride + from * w->from_stride + tap / 3 * w->row_stride +
           tap % 3 * w->column_stride;
}

static int64_t point_step(const Winograd *w) { return CHUNK * w->pitch + 16; }

#define AT(pointer) (*(Lanes *)(pointer))

// The transforms subtract, which would turn an infinity into NaN. Such work is done again directly.
static void check_finite(const Winograd *w, Lanes zeros) {
    if (sum_lanes(zeros) != 0)
        *w->not_finite = true;
}

// `rows` is constant. `b` and `c` have rows of PANEL floats.
INLINE void multiply_rows(int rows, float *c, const float *a, int64_t row_step, int64_t depth_step,
                          const float *b, int64_t depth, bool accumulate) {
    Lanes sums[ROWS][2];
    UNROLL for (int r = 0; r < ROWS; r++) { sums[r][0] = sums[r][1] = (Lanes){0}; }
    for (int64_t k = 0; k < depth; k++, a += depth_step, b += PANEL) {
        Lanes low = AT(b), high = AT(b + LANES);
        UNROLL for (int r = 0; r < rows; r++) {
            Lanes factor = splat(a[r * row_step]);
            sums[r][0] = multiply_add(factor, low, sums[r][0]);
            sums[r][1] = multiply_add(factor, high, sums[r][1]);
        }
    }
    UNROLL for (int r = 0; r < rows; r++, c += PANEL) {
        AT(c) = accumulate ? AT(c) + sums[r][0] : sums[r][0];
        AT(c + LANES) = accumulate ? AT(c + LANES) + sums[r][1] : sums[r][1];
    }
}

// Kept out of line, where it has the registers to itself.
static __attribute__((noinline)) void multiply(float *c, const float *a, int64_t rows,
                                               int64_t row_step, int64_t depth_step, const float *b,
                                               int64_t depth, bool accumulate) {
    for (int64_t taken; rows > 0; rows -= taken, a += taken * row_step, c += taken * PANEL) {
        taken = rows >= ROWS && rows != 8 ? ROWS : rows >= 4 ? 4 : 1;
        if (taken == ROWS)
            multiply_rows(ROWS, c, a, row_step, depth_step, b, depth, accumulate);
        else if (taken == 4)
            multiply_rows(4, c, a, row_step, depth_step, b, depth, accumulate);
        else
            multiply_rows(1, c, a, row_step, depth_step, b, depth, accumulate);
    }
}

// Each of these maps a line with the step `s` to one with the same step.

INLINE void input_line(Lanes *v, int s) {
    Lanes a = v[0], b = v[s], c = v[2 * s], d = v[3 * s];
    v[0] = a - c, v[s] = b + c, v[2 * s] = c - b, v[3 * s] = b - d;
}

INLINE void filter_line(Lanes *v, int s) {
    Lanes ends = v[0] + v[2 * s], middle = v[s];
    v[3 * s] = v[2 * s], v[s] = (ends + middle) * 0.5f, v[2 * s] = (ends - middle) * 0.5f;
}

INLINE void filter_line_adjoint(Lanes *v, int s) {
    Lanes even = (v[s] + v[2 * s]) * 0.5f, odd = (v[s] - v[2 * s]) * 0.5f;
    v[0] += even, v[s] = odd, v[2 * s] = even + v[3 * s];
}

INLINE void output_line(Lanes *v, int s) {
    v[0] += v[s] + v[2 * s], v[s] = v[s] - v[2 * s] - v[3 * s];
}

INLINE void output_line_adjoint(Lanes *v, int s) {
    Lanes a = v[0], b = v[s];
    v[s] = a + b, v[2 * s] = a - b, v[3 * s] = -b;
}

#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

// Transforms the top left of a 4 x 4 square: its first `before` rows, and then `after` columns.
#define TRANSFORM(square, line, before, after)                                                     \
    do {                                                                                           \
        EACH(row_, before) { line((square) + 4 * row_, 1); }                                       \
        EACH(column_, after) { line((square) + column_, 4); }                                      \
    } while (0)

static Status transform_filters(const void *context, int64_t begin, int64_t end) {
    const Winograd *w = context;
    for (int64_t at = begin; at < end; at++) {
        int64_t panel = at / w->from, c = at % w->from;
        for (int half = 0; half < PANEL; half += LANES) {
            Lanes v[POINTS];
            EACH(tap, 9) {
                const float *first = weight_at(w, panel_start(w, panel) + half, c, tap);
                Lanes gathered = {0};
                EACH(l, LANES) { gathered[l] = first[l * w->to_stride]; }
                v[tap / 3 * 4 + tap % 3] = gathered;
            }
            TRANSFORM(v, filter_line, 3, 4);
            EACH(i, POINTS) { AT(filters_at(w, 0, panel, i) + c * PANEL + half) = v[i]; }
        }
    }
    return STATUS_OK;
}

// `points` is [point][tile][channel].
static void transform_inputs(const Winograd *w, float *points, const Pixels *source,
                             const Band *band, TilePlace t, int64_t tiles) {
    int64_t step = point_step(w), channels = w->from;
    for (; tiles > 0; tiles--, points += w->pitch, tile_advance(&t, band, &w->grid)) {
        float *pixels[POINTS];
        tile_pixels(pixels, 4, source, band, t);
        for (int64_t next = 0; next < channels; next += LANES) {
            int64_t c = min_int(next, channels - LANES);
            Lanes v[POINTS];
            EACH(i, POINTS) { v[i] = AT(pixels[i] + c); }
            TRANSFORM(v, input_line, 4, 4);
            EACH(i, POINTS) { AT(points + i * step + c) = v[i]; }
        }
    }
}

// `products` is [point][tile][PANEL]. Both of these return the place of the next tile.
static TilePlace transform_outputs(const Winograd *w, const float *products, int64_t channel,
                                   const Pixels *target, const Band *band, TilePlace t,
                                   int64_t tiles) {
    Lanes zeros = {0};
    for (; tiles > 0; tiles--, tile_advance(&t, band, &w->grid)) {
        float *pixels[4];
        tile_pixels(pixels, 2, target, band, t);
        for (int64_t c = channel; c < channel + PANEL; c += LANES, products += LANES) {
            Lanes v[POINTS], bias = w->bias ? AT(w->bias + c) : (Lanes){0};
            EACH(i, POINTS) { v[i] = AT(products + i * PRODUCT_STEP); }
            TRANSFORM(v, output_line, 4, 2);
            zeros += ((v[0] + v[1]) + (v[4] + v[5])) * 0;
            EACH(i, 4) { AT(pixels[i] + c) = v[i / 2 * 4 + i % 2] + bias; }
        }
    }
    check_finite(w, zeros);
    return t;
}

static TilePlace transform_output_grads(const Winograd *w, float *products, int64_t channel,
                                        const Pixels *target, const Band *band, TilePlace t,
                                        int64_t tiles) {
    for (; tiles > 0; tiles--, tile_advance(&t, band, &w->grid)) {
        float *pixels[4];
        tile_pixels(pixels, 2, target, band, t);
        for (int64_t c = channel; c < channel + PANEL; c += LANES, products += LANES) {
            Lanes v[POINTS];
            EACH(i, 4) { v[i / 2 * 4 + i % 2] = AT(pixels[i] + c); }
            TRANSFORM(v, output_line_adjoint, 2, 4);
            EACH(i, POINTS) { AT(products + i * PRODUCT_STEP) = v[i]; }
        }
    }
    return t;
}

static void pixels_transpose(const Pixels *p, const Band *b, bool inwards) {
    enum { STREAMS = 8 }; // planes that are read at once, few enough for the prefetcher to follow
    const int64_t *sizes = p->array->sizes;
    int64_t channels = sizes[1], plane = sizes[2] * sizes[3], count = p->lines * sizes[3];
    for (int64_t i = 0; p->buffer && i < b->images; i++) {
        Matrix home = submatrix(row_major(p->array->data, DTYPE_FLOAT32, plane),
                                (b->image + i) * channels, p->first * sizes[3]);
        Matrix near = row_major(p->buffer + i * count * channels, DTYPE_FLOAT32, channels);
        if (!inwards)
            cpu_copy_matrix(home, transposed(near), channels, count);
        for (int64_t next = 0; inwards && next < channels; next += STREAMS) {
            int64_t c = min_int(next, channels - STREAMS);
            cpu_copy_matrix(submatrix(near, 0, c), transposed(submatrix(home, c, 0)), count,
                            STREAMS);
        }
    }
}

// Writes `target`; or with a part that is not negative, reads it and adds to that part's gradients.
static Status run_rows(const Winograd *w, int64_t begin, int64_t end, int64_t part) {
    PIXELS(source, w->source, w->top, w->left, .side = 4);
    PIXELS(target, w->target, .side = 2);
    TRY_STATUS(pixels_allocate(&source, &w->grid));
    TRY_STATUS(pixels_allocate(&target, &w->grid));
    int64_t step = point_step(w);
    SCRATCH float *points = TRY_SCRATCH(POINTS * (step + PRODUCT_STEP), sizeof(float));
    float *products = points + POINTS * step;
    bool started = false;
    for (Band band = {.next = begin, .end = end}; band_next(&band, &w->grid);) {
        pixels_seek(&source, &band);
        pixels_seek(&target, &band);
        pixels_transpose(&source, &band, true);
        if (part >= 0)
            pixels_transpose(&target, &band, true);
        TilePlace place = {0}, next = {0};
        int64_t left = band.images * band.rows * w->grid.across;
        for (int64_t tiles; left > 0; left -= tiles, place = next, started = true) {
            tiles = min_int(round_up(ceil_div(left, ceil_div(left, CHUNK)), ROWS), left);
            transform_inputs(w, points, &source, &band, place, tiles);
            for (int64_t panel = 0; panel < w->panels && part < 0; panel++) {
                for (int64_t i = 0; i < POINTS; i++)
                    multiply(products + i * PRODUCT_STEP, points + i * step, tiles, w->pitch, 1,
                             filters_at(w, 0, panel, i), w->from, false);
                next = transform_outputs(w, products, panel_start(w, panel), &target, &band, place,
                                         tiles);
            }
            for (int64_t panel = 0; panel < w->panels && part >= 0; panel++) {
                next = transform_output_grads(w, products, panel_start(w, panel), &target, &band,
                                              place, tiles);
                for (int64_t i = 0; i < POINTS; i++)
                    multiply(filters_at(w, part, panel, i), points + i * step, w->from, 1, w->pitch,
                             products + i * PRODUCT_STEP, tiles, started);
            }
        }
        if (part < 0)
            pixels_transpose(&target, &band, false);
    }
    return STATUS_OK;
}

static Status convolve_rows(const void *context, int64_t begin, int64_t end) {
    return run_rows(context, begin, end, -1);
}

static Status correlate_parts(const void *context, int64_t begin, int64_t end) {
    const Winograd *w = context;
    int64_t rows = w->grid.batch * w->grid.down;
    for (int64_t part = begin; part < end; part++)
        TRY_STATUS(run_rows(w, rows * part / w->parts, rows * (part + 1) / w->parts, part));
    return STATUS_OK;
}

static Status collect_filter_grads(const void *context, int64_t begin, int64_t end) {
    const Winograd *w = context;
    Lanes zeros = {0};
    for (int64_t at = begin; at < end; at++) {
        int64_t panel = at / w->from, c = at % w->from;
        for (int half = 0; half < PANEL; half += LANES) {
            Lanes v[POINTS] = {0};
            for (int64_t part = 0; part < w->parts; part++)
                EACH(i, POINTS) { v[i] += AT(filters_at(w, part, panel, i) + c * PANEL + half); }
            TRANSFORM(v, filter_line_adjoint, 4, 3);
            int64_t channel = panel_start(w, panel) + half;
            for (int tap = 0; tap < 9; tap++) {
                const Lanes *grads = &v[tap / 3 * 4 + tap % 3];
                float *first = weight_at(w, channel, c, tap);
                zeros += *grads * 0;
                for (int64_t l = max_int(panel * PANEL - channel, 0); l < LANES; l++)
                    first[l * w->to_stride] = (*grads)[l];
            }
        }
    }
    check_finite(w, zeros);
    return STATUS_OK;
}

typedef enum { OUTPUT, INPUT_GRAD, WEIGHT_GRAD } Result;

static Winograd describe(const ConvolutionJob *job, Result result, In source, In target,
                         In weight) {
    const Axis *axes = job->shape->window.axes;
    const int64_t *s = weight->strides;
    Winograd w = {{target->sizes[0], ceil_div(target->sizes[2], 2), ceil_div(target->sizes[3], 2)},
                  source,
                  target,
                  axes[1].padding,
                  axes[2].padding,
                  job->bias ? job->bias->data : NULL,
                  weight->data,
                  s[0],
                  s[1],
                  s[2],
                  s[3],
                  .from = source->sizes[1],
                  .to = target->sizes[1],
                  .parts = 1};
    if (result == INPUT_GRAD) { // a convolution with the filters transposed and turned around
        w.top = 2 - w.top, w.left = 2 - w.left;
        w.weights += 2 * (s[2] + s[3]);
        w.to_stride = s[1], w.from_stride = s[0], w.row_stride = -s[2], w.column_stride = -s[3];
    }
    w.panels = ceil_div(w.to, PANEL);
    w.pitch = round_up(w.from, LANES) + (w.from % 128 ? 0 : 16); // as for PRODUCT_STEP
    return w;
}

// Transforming the filters must be a small part of each thread's work, and padding of the tiles'.
static bool is_worthwhile(const Winograd *w, const Window *window) {
    enum { LEAST_CHANNELS = 16, LEAST_TILES = 96, LARGEST_FILTERS = 512 * 512 };
    int64_t tiles = w->grid.down * w->grid.across, threads = available_threads();
    return w->from >= LEAST_CHANNELS && w->to >= max_int(PANEL, LEAST_CHANNELS) &&
           w->from * w->to <= LARGEST_FILTERS && w->grid.batch * tiles >= LEAST_TILES * threads &&
           w->grid.batch * w->grid.down >= threads &&
           5 * tiles * POINTS * w->panels * PANEL <= 4 * WINDOW_VOLUME(window, output) * 9 * w->to;
}

static Status compute(ConvolutionJob *job, Result result, In source, In target, In weight,
                      Out *wanted) {
    if (!*wanted)
        return STATUS_OK;
    Winograd w = describe(job, result, source, target, weight);
    if (!is_worthwhile(&w, &job->shape->window))
        return STATUS_OK;
    atomic_bool not_finite = false;
    w.not_finite = &not_finite;
    w.parts = result == WEIGHT_GRAD ? available_threads() : 1;
    int64_t filters = w.panels * w.from, grain = grain_for(POINTS * PANEL);
    SCRATCH float *block = TRY_SCRATCH(w.parts * filters, sizeof(float) * POINTS * PANEL);
    w.filters = block;
    if (result == WEIGHT_GRAD) {
        TRY_STATUS(parallel_for(w.parts, 1, correlate_parts, &w));
        TRY_STATUS(parallel_for(filters, grain, collect_filter_grads, &w));
    } else {
        TRY_STATUS(parallel_for(filters, grain, transform_filters, &w));
        TRY_STATUS(parallel_for(w.grid.batch * w.grid.down, 1, convolve_rows, &w));
    }
    if (!not_finite)
        *wanted = NULL;
    return STATUS_OK;
}

ROUTINE(Status, convolve_with_winograd, ConvolutionJob *job) {
    const Window *window = &job->shape->window;
    bool suits = job->dtype == DTYPE_FLOAT32 && job->shape->groups == 1 && window->rank == 2;
    for (const Axis *axis = window->axes + 1; axis < window->axes + WINDOW_AXES; axis++)
        suits &=
            axis->kernel == 3 && axis->stride == 1 && axis->dilation == 1 && axis->padding <= 2;
    if (!suits)
        return STATUS_OK;
    TRY_STATUS(compute(job, OUTPUT, job->input, job->output, job->weight, &job->output));
    TRY_STATUS(
        compute(job, INPUT_GRAD, job->grad_output, job->grad_input, job->weight, &job->grad_input));
    return compute(job, WEIGHT_GRAD, job->input, job->grad_output, job->grad_weight,
                   &job->grad_weight);
}
