// Moves the patches of an image to the columns of a matrix and back: im2col and col2im.
#include "generated/cpu/convolution/patches.h"

#include "cpu/convolution/job.h"

// Adds a contiguous run to one with a step. `size` is constant, and an element is one or two reals.
#define ADD_RUN(Real)                                                                              \
    for (int64_t i = 0, n = size / sizeof(Real); i < count; i++)                                   \
        for (int64_t part = 0; part < n; part++)                                                   \
    ((Real *)to)[i * step * n + part] += ((const Real *)from)[i * n + part]

INLINE void add_run(char *restrict to, int64_t step, const char *restrict from, DType real,
                    int64_t size, int64_t count) {
    if (real == DTYPE_FLOAT32)
        ADD_RUN(float);
    else if (real == DTYPE_FLOAT64)
        ADD_RUN(double);
    else
        ADD_RUN(int64_t);
}

// to += from, for int64 or an inexact arithmetic type.
ROUTINE(void, add_elements, void *to, const void *from, DType dtype, int64_t count) {
    DType real = real_dtype(dtype);
    count *= is_complex(dtype) ? 2 : 1;
    if (real == DTYPE_FLOAT32)
        add_run(to, 1, from, DTYPE_FLOAT32, 4, count);
    else
        add_run(to, 1, from, real, 8, count);
}

// Short runs are the rule, and a call to memcpy would cost more than they do.
INLINE void copy_run(char *restrict to, const char *restrict from, int64_t step, int64_t size,
                     int64_t count) {
    enum { CHUNK = 16 };
    int64_t bytes = count * size;
    if (step == 1 && bytes >= CHUNK) {
        for (int64_t at = 0; at + CHUNK < bytes; at += CHUNK) {
            memcpy(to + at, from + at, CHUNK);
            __asm__("");
        }
        memcpy(to + bytes - CHUNK, from + bytes - CHUNK, CHUNK);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * step * size, size);
}

// One row of the matrix: a tap of one channel. `real` is DTYPE_NONE to gather.
INLINE void move_row(const Patches *p, char *row, char *plane, const int64_t *offsets, DType real,
                     int64_t size) {
    const Axis depth = p->window->axes[0], height = p->window->axes[1], width = p->window->axes[2];
    // Outputs first..last of a line read from inside the image.
    int64_t last = min_int(ceil_div(width.input - offsets[2], width.stride), width.output);
    int64_t first = offsets[2] < 0 ? ceil_div(-offsets[2], width.stride) : 0;
    int64_t z = p->first_line / height.output, y = p->first_line % height.output;
    for (int64_t line = p->lines; line > 0 && first < last; line--, row += width.output * size) {
        int64_t in_z = z * depth.stride + offsets[0], in_y = y * height.stride + offsets[1];
        if (++y == height.output)
            y = 0, z++;
        if (in_z < 0 || in_z >= depth.input || in_y < 0 || in_y >= height.input)
            continue;
        int64_t at = (in_z * height.input + in_y) * width.input + first * width.stride + offsets[2];
        if (real == DTYPE_NONE)
            copy_run(row + first * size, plane + at * size, width.stride, size, last - first);
        else if (width.stride == 1)
            add_run(plane + at * size, 1, row + first * size, real, size, last - first);
        else
            add_run(plane + at * size, width.stride, row + first * size, real, size, last - first);
    }
}

INLINE void move_patches(const Patches *p, DType real, int64_t size) {
    const Axis *axes = p->window->axes;
    int64_t row_bytes = p->lines * axes[2].output * size, taps = WINDOW_VOLUME(p->window, kernel);
    bool padded = axes[0].padding || axes[1].padding || axes[2].padding;
    char *row = p->columns, *plane = p->image;
    for (int64_t c = 0; c < p->channels; c++, plane += WINDOW_VOLUME(p->window, input) * size) {
        int64_t tap[WINDOW_AXES] = {0}, offsets[WINDOW_AXES];
        for (int64_t t = 0; t < taps; t++, row += row_bytes) {
            for (int a = 0; a < WINDOW_AXES; a++)
                offsets[a] = tap[a] * axes[a].dilation - axes[a].padding;
            if (real == DTYPE_NONE && padded)
                memset(row, 0, row_bytes);
            move_row(p, row, plane, offsets, real, size);
            for (int a = WINDOW_AXES - 1; a >= 0 && ++tap[a] == axes[a].kernel; a--)
                tap[a] = 0;
        }
    }
}

// Fills the columns from the image, of any dtype.
ROUTINE(void, gather_patches, const Patches *patches) {
    int64_t size = dtype_size(patches->dtype);
    if (size == 4)
        move_patches(patches, DTYPE_NONE, 4);
    else if (size == 8)
        move_patches(patches, DTYPE_NONE, 8);
    else
        move_patches(patches, DTYPE_NONE, size);
}

// Adds the columns to the image, which is int64 or of an inexact arithmetic type.
ROUTINE(void, scatter_patches, const Patches *patches) {
    if (patches->dtype == DTYPE_FLOAT32)
        move_patches(patches, DTYPE_FLOAT32, 4);
    else if (patches->dtype == DTYPE_FLOAT64)
        move_patches(patches, DTYPE_FLOAT64, 8);
    else
        move_patches(patches, real_dtype(patches->dtype), dtype_size(patches->dtype));
}

typedef struct {
    Patches all;
    void (*move)(const Patches *patches);
} Unfolding;

static Status move_planes(const void *context, int64_t begin, int64_t end) {
    const Unfolding *u = context;
    Patches part = u->all;
    int64_t size = dtype_size(part.dtype);
    part.channels = end - begin;
    part.image = (char *)part.image + begin * WINDOW_VOLUME(part.window, input) * size;
    part.columns = (char *)part.columns + begin * WINDOW_VOLUME(part.window, kernel) *
                                              WINDOW_VOLUME(part.window, output) * size;
    u->move(&part);
    return STATUS_OK;
}

static Status move_all(const Array *image, const Array *columns, const Window *window,
                       void (*move)(const Patches *patches)) {
    if (columns->numel == 0)
        return STATUS_OK;
    int64_t work = WINDOW_VOLUME(window, kernel) * WINDOW_VOLUME(window, output);
    Unfolding u = {{window, image->dtype, 0, 0, window->axes[0].output * window->axes[1].output,
                    image->data, columns->data},
                   move};
    return parallel_for(columns->numel / work, grain_for(work), move_planes, &u);
}

// Both are contiguous. `columns` has a row for each plane of `image` and tap of the window.
KERNEL(im2col, Out columns, In image, const Window *window) {
    return move_all(image, columns, window, cpu_gather_patches);
}

// The reverse, which adds to `image`. The dtype is int64 or an inexact arithmetic type.
KERNEL(col2im, Out image, In columns, const Window *window) {
    return move_all(image, columns, window, cpu_scatter_patches);
}
