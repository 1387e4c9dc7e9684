// Pooling of any window, in either layout. No pass uses atomics.
#include "generated/cuda/pooling.h"

#include "cuda/kernels/pooling.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

// `image` and `pooled` are shaped like the pool's input and output, and `places` like `pooled`.
typedef struct {
    const Window *window;
    In image, pooled;
    void *places;
    DType place_dtype;
    Averaging averaging;
} Pool;

static Status run(const Pool *p, PoolPass pass, In from, Out to) {
    bool backward = pass == POOL_MAX_BACKWARD || pass == POOL_AVERAGE_BACKWARD;
    if (p->pooled->numel == 0)
        return backward ? cuda_fill(to, scalar_int(0)) : STATUS_OK;
    int64_t channels = p->image->contiguous && p->pooled->contiguous ? 1 : p->image->sizes[1];
    int width = PACK_WIDTH(channels, p->image, p->pooled);
    PoolArguments a = {.from = from->data,
                       .to = data_or_null(to),
                       .places = p->places,
                       .threads = (backward ? p->image : p->pooled)->numel / width,
                       .channels = channels,
                       .packs = make_divisor(channels / width),
                       .averaging = p->averaging};
    int64_t extent = max_int(p->image->numel, p->pooled->numel);
    bool adaptive = false;
    for (int d = 0; d < WINDOW_AXES; d++) {
        const Axis *axis = &p->window->axes[d];
        a.axes[d] = *axis;
        a.sizes[d] = make_divisor(backward ? axis->input : axis->output);
        a.strides[d] = make_divisor(axis->stride);
        adaptive |= axis->kernel == 0;
        extent = max_int(extent, axis->input + 2 * axis->padding + axis->stride + axis->dilation +
                                     kernel_extent(axis));
    }
    DType dtype = from->dtype, work = is_integer(dtype) ? DTYPE_INT64 : arithmetic_dtype(dtype);
    Program program = {
        "pooling", "pool",
        .types = {dtype, dtype_or(p->place_dtype, DTYPE_INT64), work, index_dtype(extent)},
        .numbers = {width, pass, p->window->rank < WINDOW_AXES, adaptive}};
    return cuda_launch(&program, GRID(ceil_div(a.threads, POOL_THREADS)), POOL_THREADS, &a);
}

KERNEL(max_pool, Out output, Out indices, In input, const Window *window) {
    return run(&(Pool){window, input, output, .places = data_or_null(indices)}, POOL_MAX, input,
               output);
}

// Finds the maxima again, and keeps their places in as few bytes as will do.
KERNEL(max_pool_backward, Out grad_input, In grad_output, In input, const Window *window) {
    int64_t positions = WINDOW_VOLUME(window, input);
    DType dtype = positions <= INT16_MAX ? DTYPE_INT16 : index_dtype(positions);
    CUDA_SCRATCH void *places = TRY_CUDA_SCRATCH(grad_output->numel, dtype_size(dtype));
    Pool p = {window, input, grad_output, .places = places, .place_dtype = dtype};
    TRY_STATUS(run(&p, POOL_MAX, input, NULL));
    p.image = grad_input;
    return run(&p, POOL_MAX_BACKWARD, grad_output, grad_input);
}

KERNEL(average_pool, Out output, In input, const Window *window, Averaging averaging) {
    return run(&(Pool){window, input, output, .averaging = averaging}, POOL_AVERAGE, input, output);
}

KERNEL(average_pool_backward, Out grad_input, In grad_output, const Window *window,
       Averaging averaging) {
    return run(&(Pool){window, grad_input, grad_output, .averaging = averaging},
               POOL_AVERAGE_BACKWARD, grad_output, grad_input);
}
