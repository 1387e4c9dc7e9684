// Pooling of any window. The loops run across channels, which all share the window's bounds, so
// blocks of contiguous planes are transposed on the way in and out.
#include "generated/cpu/vector/pooling.h"

#include <math.h>

#include "cpu/gemm/gemm.h"
#include "cpu/vector/fold_line.h"
#include "cpu/vector/pool_windows.h"

enum { MAX_LANES = 32 };

// Each matrix has a row for each position, in which the channels lie side by side. In a backward
// pass `output` is the output's gradient.
typedef struct {
    int64_t lanes;
    Matrix input, output, indices, grad_input;
} Block;

#define LOWEST (-INFINITY)
#define IS_NAN(x) ((x) != (x))
#define real float
#define place int32_t
#include "cpu/vector/pool_loops.h"
#define real double
#define place int64_t
#include "cpu/vector/pool_loops.h"
#undef LOWEST
#undef IS_NAN

#define FORWARD_ONLY
#define LOWEST INT64_MIN
#define IS_NAN(x) false
#define real int64_t
#define place int64_t
#include "cpu/vector/pool_loops.h"

typedef struct {
    const Window *window;
    const Averaging *averaging; // NULL for the maximum
    In input, output;
    Out indices, grad_input;
    DType type;
    bool interleaved;
    int64_t channels, lanes; // the planes of a whole contiguous batch count as one image's channels
} Pool;

// One operand's part of a block: where it lies, and where the loops find it.
typedef struct {
    Matrix home, near;
    int64_t positions;
    void *buffer;
} Operand;

static void release_operand(Operand *operand) { scratch_release(&operand->buffer); }

#define OPERAND(name) __attribute__((cleanup(release_operand))) Operand name = {0}

static Status locate(Operand *o, const Pool *p, const Array *array, DType type, int64_t block) {
    if (!array)
        return STATUS_OK;
    int64_t per_image = ceil_div(p->channels, p->lanes);
    o->positions = product(array->sizes, array->ndim - p->window->rank, array->ndim);
    Matrix all = p->interleaved ? row_major(array->data, array->dtype, p->channels)
                                : transposed(row_major(array->data, array->dtype, o->positions));
    o->near = o->home =
        submatrix(all, block / per_image * o->positions, block % per_image * p->lanes);
    if (array->dtype == type && (p->interleaved || p->lanes == 1))
        return STATUS_OK;
    if (!o->buffer)
        o->buffer = TRY_SCRATCH(o->positions, p->lanes * dtype_size(type));
    o->near = row_major(o->buffer, type, p->lanes);
    return STATUS_OK;
}

static void fetch(const Operand *o, int64_t lanes) {
    if (o->buffer)
        cpu_copy_matrix(o->near, o->home, o->positions, lanes);
}

static void deliver(const Operand *o, int64_t lanes) {
    if (o->buffer && o->home.column_stride == 1)
        cpu_copy_matrix(o->home, o->near, o->positions, lanes);
    else if (o->buffer)
        cpu_copy_matrix(transposed(o->home), transposed(o->near), lanes, o->positions);
}

static void clear(const Operand *o, int64_t lanes) {
    int64_t size = dtype_size(o->near.dtype);
    if (o->buffer || o->near.row_stride == lanes)
        memset(o->near.data, 0, o->positions * o->near.row_stride * size);
    else
        for (int64_t at = 0; at < o->positions; at++)
            memset(submatrix(o->near, at, 0).data, 0, lanes * size);
}

static void pool_block(const Pool *p, Block block) {
    bool single = p->type == DTYPE_FLOAT32, integer = p->type == DTYPE_INT64;
    if (p->grad_input && p->averaging)
        (single ? average_pool_backward_float : average_pool_backward_double)(block, p->window,
                                                                              *p->averaging);
    else if (p->grad_input)
        (single ? max_pool_backward_float : max_pool_backward_double)(block, p->window);
    else if (p->averaging)
        (single    ? average_pool_float
         : integer ? average_pool_int64_t
                   : average_pool_double)(block, p->window, *p->averaging);
    else
        (single ? max_pool_float : integer ? max_pool_int64_t : max_pool_double)(block, p->window);
}

static Status pool_blocks(const void *context, int64_t begin, int64_t end) {
    const Pool *p = context;
    OPERAND(input);
    OPERAND(output);
    OPERAND(indices);
    OPERAND(grad_input);
    for (int64_t block = begin; block < end; block++) {
        int64_t first = block % ceil_div(p->channels, p->lanes) * p->lanes;
        int64_t lanes = min_int(p->lanes, p->channels - first);
        TRY_STATUS(locate(&input, p, p->input, p->type, block));
        TRY_STATUS(locate(&output, p, p->output, p->type, block));
        TRY_STATUS(locate(&indices, p, p->indices, DTYPE_INT64, block));
        TRY_STATUS(locate(&grad_input, p, p->grad_input, p->type, block));
        fetch(&input, lanes);
        if (p->grad_input) {
            fetch(&output, lanes);
            clear(&grad_input, lanes);
        }
        pool_block(p, (Block){lanes, input.near, output.near, indices.near, grad_input.near});
        deliver(p->grad_input ? &grad_input : &output, lanes);
        deliver(&indices, lanes);
    }
    return STATUS_OK;
}

// The maxima of whole channels-last uint8 images, as quantized convolutions give them.
static Status pool_bytes(const void *context, int64_t begin, int64_t end) {
    const Pool *p = context;
    int64_t channels = p->input->sizes[1];
    for (int64_t image = begin; image < end; image++) {
        const uint8_t *from = (const uint8_t *)p->input->data + image * p->input->strides[0];
        uint8_t *to = (uint8_t *)p->output->data + image * p->output->strides[0];
        memset(to, 0, WINDOW_VOLUME(p->window, output) * channels);
        Box box;
        for (box_first(&box, p->window); box_is_valid(&box); box_next(&box), to += channels) {
            FOR_EACH_TAP(at, &box) {
                const uint8_t *tap = from + at * channels;
                SIMD for (int64_t i = 0; i < channels; i++) to[i] = tap[i] > to[i] ? tap[i] : to[i];
            }
        }
    }
    return STATUS_OK;
}

static Status run_pool(Pool p) {
    In image = p.input ? p.input : p.grad_input;
    if (p.output->numel == 0)
        return p.grad_input ? cpu_fill(p.grad_input, scalar_int(0)) : STATUS_OK;
    p.interleaved = !image->contiguous || !p.output->contiguous;
    if (!p.averaging && !p.indices && !p.interleaved && cpu_is_halving(p.window, image->dtype))
        return cpu_halve_planes(p.grad_input, p.output, p.input, p.window);
    if (!p.averaging && !p.indices && p.interleaved && image->dtype == DTYPE_UINT8)
        return parallel_for(image->sizes[0], grain_for(image->numel / image->sizes[0] / 8),
                            pool_bytes, &p);
    int64_t positions = WINDOW_VOLUME(p.window, input), planes = image->numel / positions;
    p.type = is_integer(image->dtype) ? DTYPE_INT64
             : positions > INT32_MAX  ? DTYPE_FLOAT64
                                      : arithmetic_dtype(image->dtype);
    p.channels = p.interleaved ? image->sizes[1] : planes;
    p.lanes = min_int(min_int(MAX_LANES, p.channels), ceil_div(planes, available_threads()));
    return parallel_for(planes / p.channels * ceil_div(p.channels, p.lanes),
                        grain_for(positions * p.lanes), pool_blocks, &p);
}

// The arrays are all contiguous or all channels-last, and of one real dtype, but for the optional
// int64 `indices`. The last NaN wins, or else the first of the maxima. A window with no tap in the
// input gives the index -1, and -inf or an unspecified integer.
KERNEL(max_pool, Out output, Out indices, In input, const Window *window) {
    return run_pool((Pool){window, NULL, input, output, .indices = indices});
}

// Sends each gradient to the element that max_pool chose.
KERNEL(max_pool_backward, Out grad_input, In grad_output, In input, const Window *window) {
    return run_pool((Pool){window, NULL, input, grad_output, .grad_input = grad_input});
}

// Laid out as for max_pool. An integer quotient is truncated.
KERNEL(average_pool, Out output, In input, const Window *window, Averaging averaging) {
    return run_pool((Pool){window, &averaging, input, .output = output});
}

KERNEL(average_pool_backward, Out grad_input, In grad_output, const Window *window,
       Averaging averaging) {
    return run_pool((Pool){window, &averaging, NULL, grad_output, .grad_input = grad_input});
}
