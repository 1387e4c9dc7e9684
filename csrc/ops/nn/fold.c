// Between images and the columns of their patches.
#include "generated/ops/nn/fold.h"

#include "ops/nn/window.h"

/* op im2col(Tensor self, int[] window) -> Tensor
 *   forms:  none
 *   d self: col2im(grad, window)
 */
static Tensor *im2col(Tensor *self, IntList window) {
    const Window *w = list_as_window(window);
    const Axis *axes = used_axes(w);
    Shape shape;
    IntList apart = INTS(axes[0].kernel, axes[1].kernel, axes[0].output, axes[1].output);
    OWNED Tensor *image = TRY(mt_contiguous(self, FORMAT_CONTIGUOUS));
    OWNED Tensor *patches =
        TRY(tensor_empty(join_sizes(&shape, (IntList){self->sizes, self->ndim - 2}, apart),
                         self->dtype, self->device));
    IntList joined =
        INTS(self->sizes[self->ndim - 3] * WINDOW_VOLUME(w, kernel), WINDOW_VOLUME(w, output));
    TRY(tensor_set_geometry(
        patches, 0, join_sizes(&shape, (IntList){self->sizes, self->ndim - 3}, joined), NULL));
    return run_im2col(patches, image, w) ? RETAIN(patches) : NULL;
}

/* op col2im(Tensor self, int[] window) -> Tensor
 *   forms:  none
 *   d self: im2col(grad, window)
 */
static Tensor *col2im(Tensor *self, IntList window) {
    const Window *w = list_as_window(window);
    DType wide = is_inexact(self->dtype) ? arithmetic_dtype(self->dtype) : DTYPE_INT64;
    Shape shape;
    IntList planes = INTS(self->sizes[self->ndim - 2] / WINDOW_VOLUME(w, kernel), w->axes[1].input,
                          w->axes[2].input);
    OWNED Tensor *dense = TRY(mt_contiguous(self, FORMAT_CONTIGUOUS));
    OWNED Tensor *columns = TRY(mt_to_dtype(dense, wide, false, false, FORMAT_NONE));
    OWNED Tensor *image = TRY(mt_zeros(
        join_sizes(&shape, (IntList){self->sizes, self->ndim - 2}, planes), wide, self->device));
    TRY(run_col2im(image, columns, w));
    return mt_to_dtype(image, self->dtype, false, false, FORMAT_NONE);
}

// `rank` counts the dimensions of one sample.
static bool check_samples(const char *name, Tensor *self, int rank) {
    if ((self->ndim != rank && self->ndim != rank + 1) ||
        product(self->sizes, self->ndim - rank, self->ndim) == 0)
        return fail(PyExc_RuntimeError,
                    "%s: Expected %dD or %dD (batch mode) tensor with possibly 0 batch size and "
                    "other non-zero dimensions for input, but got: %s",
                    name, rank, rank + 1, SHAPE_TEXT(self));
    return check_kind(name, self, KINDS_ALL);
}

static bool patch_window(Window *window, const char *name, IntList image, WindowOptions options) {
    TRY(window_init(window, name, image, options));
    for (Axis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++)
        if ((axis->output = window_positions(axis)) <= 0)
            return fail(PyExc_RuntimeError,
                        "%s: an image of size %s has no room for sliding blocks of kernel_size %s "
                        "with dilation %s and padding %s",
                        name, INTS_TEXT(image), INTS_TEXT(options.kernel_size),
                        INTS_TEXT(options.dilation), INTS_TEXT(options.padding));
    return true;
}

/* op unfold.nn(Tensor self, int[2] kernel_size, int[2] dilation=1, int[2] padding=0,
 *              int[2] stride=1) -> Tensor
 *   Each window of ([batch,] channels, height, width) as a column of channels times taps.
 *   module: nn
 */
static Tensor *unfold_image(Tensor *self, IntList kernel_size, IntList dilation, IntList padding,
                            IntList stride) {
    Window window;
    TRY(check_samples("unfold", self, 3));
    TRY(patch_window(&window, "unfold", last_sizes(self, 2),
                     (WindowOptions){kernel_size, stride, padding, dilation}));
    return mt_im2col(self, window_as_list(&window));
}

/* op fold(Tensor self, int[2] output_size, int[2] kernel_size, int[2] dilation=1, int[2] padding=0,
 *         int[2] stride=1) -> Tensor
 *   Puts the columns that unfold makes back into an image, and adds where they overlap.
 *   module: nn
 */
static Tensor *fold(Tensor *self, IntList output_size, IntList kernel_size, IntList dilation,
                    IntList padding, IntList stride) {
    Window window;
    int64_t image[2], blocks;
    TRY(check_samples("fold", self, 2));
    TRY(read_per_axis("fold", "output_size", output_size, 2, 0, image));
    TRY(patch_window(&window, "fold", (IntList){image, 2},
                     (WindowOptions){kernel_size, stride, padding, dilation}));
    const int64_t *sizes = last_sizes(self, 2).items;
    if (sizes[0] % WINDOW_VOLUME(&window, kernel))
        return fail(PyExc_RuntimeError,
                    "fold: Expected size of input's dimension 1 to be divisible by the product of "
                    "kernel_size, but got %ld and kernel_size %s",
                    sizes[0], INTS_TEXT(kernel_size));
    if (__builtin_mul_overflow(window.axes[1].output, window.axes[2].output, &blocks) ||
        blocks != sizes[1])
        return fail(PyExc_RuntimeError,
                    "fold: expected size of input's dimension 2 to match the calculated number of "
                    "sliding blocks %ld * %ld, but got %ld",
                    window.axes[1].output, window.axes[2].output, sizes[1]);
    return mt_col2im(self, window_as_list(&window));
}

#include "generated/ops/nn/fold.inc"
