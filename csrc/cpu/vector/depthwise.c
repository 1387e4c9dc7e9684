// Depthwise convolution in one or two dimensions, with a vector of channels for each pixel.
//
// A band of lines of those channels is staged with its padding, which serves both memory formats
// and the 16-bit types, and leaves no edges in the loops.
#include "generated/cpu/vector/depthwise.h"

#include "cpu/convolution/job.h"
#include "cpu/gemm/lanes.h"

// Sums that are taken at once: of pixels, by which most images divide, or of weights.
enum { PIXEL_RUN = 7, TAP_RUN = 9 };
enum { BAND_VECTORS = 1024 };

typedef enum { OUTPUT, INPUT_GRAD, WEIGHT_GRAD } Result;

// The windows slide over `source`, and there is one for each pixel of `target`.
typedef struct {
    Result result;
    In source, target, weight, bias;
    Axis down, across;
    int64_t spread_down, spread_across; // the distance at which the source's pixels are staged
    int64_t channels, blocks, taps;
    int64_t band, pitch; // lines of the target; vectors between staged lines
    Lanes *weight_grads; // [image][block][tap]
} Pass;

// A vector of channels of one image.
typedef struct {
    int64_t image, first, count;
    Lanes *staged, *flat, *filter;
} Block;

static Block block_at(const Pass *p, int64_t index) {
    int64_t first = index % p->blocks * LANES;
    return (Block){index / p->blocks, first, .count = min_int(LANES, p->channels - first)};
}

// With a row for each pixel from the start of a line.
static Matrix pixels_of(const Pass *p, const Block *b, In array, int64_t line) {
    int64_t size = array->numel / array->sizes[0];
    Matrix image = {(char *)array->data + b->image * size * dtype_size(array->dtype), array->dtype,
                    array->contiguous ? 1 : p->channels,
                    array->contiguous ? size / p->channels : 1};
    return submatrix(image, line * array->sizes[array->ndim - 1], b->first);
}

static Matrix taps_of(const Block *b, In array, int64_t taps) {
    return submatrix((Matrix){array->data, array->dtype, 1, taps}, 0, b->first);
}

static bool has_vectors(const Block *b, Matrix m) {
    return m.dtype == DTYPE_FLOAT32 && m.column_stride == 1 && b->count == LANES;
}

// Steps count floats.
static void copy_vectors(void *to, int64_t to_step, const void *from, int64_t from_step,
                         int64_t count) {
    for (int64_t i = 0; i < count; i++)
        *(Lanes *)((float *)to + i * to_step) = load_lanes(DTYPE_FLOAT32, from, i * from_step);
}

static void load(Lanes *to, const Block *b, Matrix from, int64_t count) {
    if (has_vectors(b, from))
        copy_vectors(to, LANES, from.data, from.row_stride, count);
    else
        cpu_pack_matrix((float *)to, LANES, &from, count, b->count);
}

static void store(Matrix to, const Block *b, const Lanes *from, int64_t count) {
    Matrix vectors = row_major(from, DTYPE_FLOAT32, LANES);
    if (has_vectors(b, to))
        copy_vectors(to.data, to.row_stride, from, LANES, count);
    else if (to.row_stride == 1)
        cpu_copy_matrix(transposed(to), transposed(vectors), b->count, count);
    else
        cpu_copy_matrix(to, vectors, count, b->count);
}

static int64_t lines_under(const Pass *p, int64_t lines) {
    return (lines - 1) * p->down.stride + kernel_extent(&p->down);
}

// Stages what lies under some lines of the target. The other places in a line stay zero.
static void stage(const Pass *p, const Block *b, int64_t line, int64_t lines) {
    int64_t top = line * p->down.stride - p->down.padding, height = lines_under(p, lines);
    int64_t width = p->across.input, first = ceil_div(max_int(top, 0), p->spread_down);
    int64_t end = min_int(ceil_div(top + height, p->spread_down), p->down.input);
    Matrix pixels = pixels_of(p, b, p->source, first);
    if (first < end && !has_vectors(b, pixels)) {
        load(b->flat, b, pixels, (end - first) * width);
        pixels = row_major(b->flat, DTYPE_FLOAT32, LANES);
    }
    for (int64_t i = 0, y = first; i < height; i++) {
        Lanes *to = b->staged + i * p->pitch;
        if (y < end && top + i == y * p->spread_down)
            copy_vectors(to + p->across.padding, p->spread_across * LANES,
                         submatrix(pixels, (y++ - first) * width, 0).data, pixels.row_stride,
                         width);
        else
            memset(to, 0, p->pitch * sizeof(Lanes));
    }
}

// A dense grid of factors, and the steps between the staged vectors that they multiply.
typedef struct {
    const Lanes *factors;
    int64_t rows, columns, down, across;
} Grid;

// Lays the grid at `count` places.
INLINE void correlate(int count, Lanes *to, const Grid *g, const Lanes *staged,
                      const int64_t *places, Lanes start) {
    Lanes sums[TAP_RUN];
    _Pragma("GCC unroll 9") for (int r = 0; r < count; r++) sums[r] = start;
    const Lanes *factor = g->factors;
    for (int64_t i = 0; i < g->rows; i++, staged += g->down) {
        const Lanes *at = staged;
        for (const Lanes *end = factor + g->columns; factor < end; factor++, at += g->across) {
            __asm__("" : "+r"(at)); // one pointer addresses all the places
            _Pragma("GCC unroll 9") for (int r = 0; r < count; r++) {
                sums[r] = multiply_add(*factor, at[places[r]], sums[r]);
            }
        }
    }
    _Pragma("GCC unroll 9") for (int r = 0; r < count; r++) to[r] = sums[r];
}

// A line's last run spills into the next line, or into spare room.
static void convolve_band(const Pass *p, const Block *b, int64_t lines, Lanes bias) {
    static const int64_t places[][PIXEL_RUN] = {{0, 1, 2, 3, 4, 5, 6}, {0, 2, 4, 6, 8, 10, 12}};
    Grid filter = {b->filter, p->down.kernel, p->across.kernel, p->down.dilation * p->pitch,
                   p->across.dilation};
    int64_t width = p->across.output, stride = p->across.stride;
    for (int64_t y = 0; y < lines; y++) {
        const Lanes *line = b->staged + y * p->down.stride * p->pitch;
        Lanes *to = b->flat + y * width;
        for (int64_t x = 0; x < width; x += PIXEL_RUN) {
            if (stride == 1)
                correlate(PIXEL_RUN, to + x, &filter, line + x, places[0], bias);
            else
                correlate(PIXEL_RUN, to + x, &filter, line + 2 * x, places[1], bias);
        }
    }
}

static void add_weight_grads(const Pass *p, const Block *b, int64_t lines, Lanes *totals) {
    Grid grads = {b->flat, lines, p->across.output, p->down.stride * p->pitch, p->across.stride};
    for (int64_t first = 0; first < p->taps; first += TAP_RUN) {
        int64_t places[TAP_RUN] = {0}, count = min_int(TAP_RUN, p->taps - first);
        for (int64_t r = 0; r < count; r++)
            places[r] = (first + r) / p->across.kernel * p->down.dilation * p->pitch +
                        (first + r) % p->across.kernel * p->across.dilation;
        Lanes sums[TAP_RUN];
        correlate(TAP_RUN, sums, &grads, b->staged, places, (Lanes){0});
        for (int64_t r = 0; r < count; r++)
            totals[first + r] += sums[r];
    }
}

static void load_filter(const Pass *p, const Block *b) {
    load(b->filter, b, taps_of(b, p->weight, p->taps), p->taps);
    for (int64_t i = 0, j = p->taps - 1; p->result == INPUT_GRAD && i < j; i++, j--) {
        Lanes first = b->filter[i];
        b->filter[i] = b->filter[j], b->filter[j] = first;
    }
}

static void run_band(const Pass *p, int64_t index, int64_t line, Lanes *memory, int64_t room) {
    Block b = block_at(p, index);
    b.staged = memory, b.flat = memory + room, b.filter = memory + 2 * room;
    int64_t lines = min_int(p->band, p->down.output - line), pixels = lines * p->across.output;
    Matrix target = pixels_of(p, &b, p->target, line);
    stage(p, &b, line, lines);
    if (p->result == WEIGHT_GRAD) {
        load(b.flat, &b, target, pixels);
        add_weight_grads(p, &b, lines, p->weight_grads + index * p->taps);
        return;
    }
    Lanes bias = {0};
    if (p->bias)
        load(&bias, &b, taps_of(&b, p->bias, 1), 1);
    load_filter(p, &b);
    convolve_band(p, &b, lines, bias);
    store(target, &b, b.flat, pixels);
}

static Status run_blocks(const void *context, int64_t begin, int64_t end) {
    const Pass *p = context;
    int64_t room = lines_under(p, p->band) * p->pitch;
    SCRATCH Lanes *memory = TRY_SCRATCH(2 * room + p->taps, sizeof(Lanes));
    memset(memory, 0, (2 * room + p->taps) * sizeof(Lanes));
    if (p->weight_grads)
        memset(p->weight_grads + begin * p->taps, 0, (end - begin) * p->taps * sizeof(Lanes));
    // The blocks of a channels-last image share its cache lines, so they take each band together.
    for (int64_t stop; begin < end; begin = stop) {
        stop = p->source->contiguous ? begin + 1 : min_int(round_up(begin + 1, p->blocks), end);
        for (int64_t line = 0; line < p->down.output; line += p->band)
            for (int64_t index = begin; index < stop; index++)
                run_band(p, index, line, memory, room);
    }
    return STATUS_OK;
}

// Adds the images' shares in their order, so that the number of threads does not matter.
static void collect_weight_grads(const Pass *p) {
    int64_t size = p->blocks * p->taps;
    for (int64_t image = 1; image < p->source->sizes[0]; image++)
        for (int64_t i = 0; i < size; i++)
            p->weight_grads[i] += p->weight_grads[image * size + i];
    for (int64_t index = 0; index < p->blocks; index++) {
        Block b = block_at(p, index);
        store(taps_of(&b, p->weight, p->taps), &b, p->weight_grads + index * p->taps, p->taps);
    }
}

// The input's gradient is a convolution of the output's, spread out, with the filter turned around.
static Axis reversed(Axis a) {
    return (Axis){a.output, a.input, a.kernel, 1, kernel_extent(&a) - 1 - a.padding, a.dilation};
}

static Status run_pass(const ConvolutionJob *job, Result result, In source, In target, In weight) {
    const Convolution *c = job->shape;
    const Axis *axes = c->window.axes;
    Pass p = {result,
              source,
              target,
              weight,
              job->bias,
              axes[1],
              axes[2],
              1,
              1,
              c->in_channels,
              ceil_div(c->in_channels, LANES),
              .taps = WINDOW_VOLUME(&c->window, kernel)};
    if (result == INPUT_GRAD) {
        p.down = reversed(axes[1]), p.across = reversed(axes[2]);
        p.spread_down = axes[1].stride, p.spread_across = axes[2].stride;
    }
    p.pitch =
        max_int(p.across.padding + p.across.input * p.spread_across,
                round_up(p.across.output, PIXEL_RUN) * p.across.stride + kernel_extent(&p.across));
    int64_t lines = max_int(BAND_VECTORS / p.pitch, 4 * kernel_extent(&p.down)) / p.down.stride;
    p.band = ceil_div(p.down.output, ceil_div(p.down.output, lines));
    int64_t count = c->batch * p.blocks;
    SCRATCH Lanes *shares = p.weight_grads =
        result == WEIGHT_GRAD ? TRY_SCRATCH(count * p.taps, sizeof(Lanes)) : NULL;
    TRY_STATUS(
        parallel_for(count, grain_for(p.down.output * p.pitch * (p.taps + LANES)), run_blocks, &p));
    if (shares)
        collect_weight_grads(&p);
    return STATUS_OK;
}

// Finishes a job of rank 1 or 2 in float32 or a 16-bit float, with a filter for each channel,
// strides of 1 or 2, and less padding than the filters' extent.
ROUTINE(Status, convolve_depthwise, ConvolutionJob *job) {
    if (job->output)
        TRY_STATUS(run_pass(job, OUTPUT, job->input, job->output, job->weight));
    if (job->grad_input)
        TRY_STATUS(run_pass(job, INPUT_GRAD, job->grad_output, job->grad_input, job->weight));
    if (job->grad_weight)
        TRY_STATUS(run_pass(job, WEIGHT_GRAD, job->input, job->grad_output, job->grad_weight));
    job->output = job->grad_input = job->grad_weight = NULL;
    return STATUS_OK;
}
