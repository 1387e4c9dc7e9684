// The usual max pool: 2 x 2 windows that do not overlap, on contiguous planes.
#include "generated/cpu/vector/halving_pool.h"

#include "core/params/window.h"

// Rows are often short, so the vectors are, and the last of a row overlaps the one before.
enum { LANES = 4 };

typedef float Floats __attribute__((vector_size(16), aligned(4)));
typedef int32_t Mask __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Mask){__VA_ARGS__})
#endif

typedef struct {
    Floats values;
    Mask later; // where the second candidate won
} Choice;

INLINE Choice choose_larger(Floats first, Floats second) {
    Mask later = (second > first) | (second != second);
    return (Choice){(Floats)(((Mask)second & later) | ((Mask)first & ~later)), later};
}

INLINE Choice choose_in_pairs(const float *row) {
    Floats low = *(const Floats *)row, high = *(const Floats *)(row + LANES);
    return choose_larger(SHUFFLE(low, high, 0, 2, 4, 6), SHUFFLE(low, high, 1, 3, 5, 7));
}

INLINE void route_in_pairs(float *row, Mask grad, Mask later) {
    Floats even = (Floats)(grad & ~later), odd = (Floats)(grad & later);
    *(Floats *)row = SHUFFLE(even, odd, 0, 4, 1, 5);
    *(Floats *)(row + LANES) = SHUFFLE(even, odd, 2, 6, 3, 7);
}

// With `grad_input`, `output` is the gradient that is read.
INLINE void halve_plane(float *grad_input, float *output, const float *input, int64_t height,
                        int64_t width) {
    int64_t half = width / 2;
    for (int64_t y = 0; y + 1 < height; y += 2, output += half) {
        for (int64_t next = 0; next < half; next += LANES) {
            int64_t x = min_int(next, half - LANES), at = y * width + 2 * x;
            Choice upper = choose_in_pairs(input + at), lower = choose_in_pairs(input + at + width);
            Choice best = choose_larger(upper.values, lower.values);
            if (!grad_input) {
                *(Floats *)(output + x) = best.values;
                continue;
            }
            Mask grad = (Mask) * (const Floats *)(output + x);
            route_in_pairs(grad_input + at, grad & ~best.later, upper.later);
            route_in_pairs(grad_input + at + width, grad & best.later, lower.later);
        }
        if (grad_input && width % 2)
            grad_input[(y + 1) * width - 1] = grad_input[(y + 2) * width - 1] = 0;
    }
    if (grad_input && height % 2)
        memset(grad_input + (height - 1) * width, 0, width * sizeof(float));
}

typedef struct {
    Out grad_input, output;
    In input;
    int64_t height, width;
} Halving;

static void *plane_at(const Array *array, int64_t size, int64_t plane) {
    return (char *)array->data + plane * size * dtype_size(array->dtype);
}

static Status halve_planes(const void *context, int64_t begin, int64_t end) {
    const Halving *h = context;
    DType dtype = h->input->dtype;
    int64_t large = h->height * h->width, small = (h->height / 2) * (h->width / 2);
    SCRATCH float *wide =
        dtype == DTYPE_FLOAT32 ? NULL : TRY_SCRATCH(2 * large + small, sizeof(float));
    for (int64_t plane = begin; plane < end; plane++) {
        void *input = plane_at(h->input, large, plane), *output = plane_at(h->output, small, plane);
        float *x = wide ? wide : input, *y = wide ? wide + 2 * large : output;
        if (wide)
            cpu_cast(x, DTYPE_FLOAT32, input, dtype, large);
        if (!h->grad_input) {
            halve_plane(NULL, y, x, h->height, h->width);
            if (wide)
                cpu_cast(output, dtype, y, DTYPE_FLOAT32, small);
            continue;
        }
        void *grad_input = plane_at(h->grad_input, large, plane);
        if (wide)
            cpu_cast(y, DTYPE_FLOAT32, output, dtype, small);
        halve_plane(wide ? wide + large : grad_input, y, x, h->height, h->width);
        if (wide)
            cpu_cast(grad_input, dtype, wide + large, DTYPE_FLOAT32, large);
    }
    return STATUS_OK;
}

ROUTINE(bool, is_halving, const Window *window, DType dtype) {
    bool halving = window->rank == 2 && arithmetic_dtype(dtype) == DTYPE_FLOAT32;
    for (const Axis *axis = window->axes + 1; axis < window->axes + WINDOW_AXES; axis++)
        halving &= axis->kernel == 2 && axis->stride == 2 && axis->padding == 0 &&
                   axis->dilation == 1 && axis->output == axis->input / 2;
    return halving && window->axes[2].output >= LANES;
}

// max_pool, or with `grad_input` max_pool_backward, where is_halving() holds.
ROUTINE(Status, halve_planes, const Array *grad_input, const Array *output, const Array *input,
        const Window *window) {
    Halving h = {grad_input, output, input, window->axes[1].input, window->axes[2].input};
    int64_t size = h.height * h.width;
    return parallel_for(input->numel / size, grain_for(size), halve_planes, &h);
}
