// Moves the patches of images to the columns of a matrix and back: im2col and col2im.
#include "generated/cuda/convolution/patches.h"

#include "cuda/convolution/job.h"
#include "cuda/kernels/patches.h"
#include "cuda/staging.h"

enum { THREADS = 256 };

static PatchAxis patch_axis(const Axis *axis) {
    return (PatchAxis){axis->input,  axis->output,  axis->kernel,
                       axis->stride, axis->padding, axis->dilation};
}

static Status move_patches(const char *function, int64_t items, const Array *images,
                           const Array *columns, const Window *window, int64_t first,
                           int64_t count) {
    PatchArguments arguments = {images->data,
                                columns->data,
                                images->sizes[0],
                                images->sizes[1],
                                first,
                                count,
                                images->strides[0],
                                images->strides[1],
                                images->strides[images->ndim - 1],
                                patch_axis(&window->axes[0]),
                                patch_axis(&window->axes[1]),
                                patch_axis(&window->axes[2])};
    return cuda_launch(&(Program){"patches", function, .types = {images->dtype, columns->dtype}},
                       grid_for(items, THREADS), THREADS, &arguments);
}

Status gather_patches(Out columns, In images, const Window *window, int64_t first, int64_t count) {
    return move_patches("gather_patches", images->sizes[0] * images->sizes[1] * count, images,
                        columns, window, first, count);
}

Status scatter_patches(Out images, In columns, const Window *window, int64_t first, int64_t count) {
    return move_patches("scatter_patches", images->numel, images, columns, window, first, count);
}

// All planes as the channels of one image.
static const Array *as_one_image(Array *view, const Array *image, const Array *columns,
                                 const Window *w) {
    int64_t planes = columns->numel / WINDOW_VOLUME(w, kernel) / WINDOW_VOLUME(w, output);
    return view_into(view, image, 0, INTS(1, planes, WINDOW_VOLUME(w, input)), NULL);
}

KERNEL(im2col, Out columns, In image, const Window *window) {
    if (columns->numel == 0)
        return STATUS_OK;
    Array view;
    return gather_patches(columns, as_one_image(&view, image, columns, window), window, 0,
                          WINDOW_VOLUME(window, output));
}

KERNEL(col2im, Out image, In columns, const Window *window) {
    if (columns->numel == 0)
        return STATUS_OK;
    Array view;
    return scatter_patches(as_one_image(&view, image, columns, window), columns, window, 0,
                           WINDOW_VOLUME(window, output));
}
