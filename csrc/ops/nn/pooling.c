// Max and average pooling over sliding or adaptive windows.
#include "generated/ops/nn/pooling.h"

#include "ops/nn/pooling.h"

static MemoryFormat pool_format(Tensor *self, IntList window) {
    return self->ndim == list_as_window(window)->rank + 2 ? format_of(self) : FORMAT_CONTIGUOUS;
}

// A tensor with the batch and channels of `like`.
static Tensor *empty_planes(Tensor *like, IntList spatial, DType dtype, MemoryFormat format) {
    Shape shape;
    IntList leading = {like->sizes, like->ndim - spatial.count};
    return tensor_empty_format(join_sizes(&shape, leading, spatial), dtype, like->device, format);
}

// What `values` has at the places where `self` has its maxima.
static Tensor *at_maxima(Tensor *values, Tensor *self, IntList window) {
    OWNED Tensor *plain = TRY(mt_detach(self));
    OWNED Tensors *pooled = TRY(mt_max_pool(plain, window, true));
    Tensor *indices = tensors_at(pooled, 1);
    int64_t first = -list_as_window(window)->rank;
    OWNED Tensor *zero = TRY(wrap_number(scalar_int(0)));
    OWNED Tensor *places = TRY(mt_flatten(indices, first, -1));
    OWNED Tensor *in_padding = TRY(mt_lt(places, zero));
    OWNED Tensor *valid = TRY(mt_maximum(places, zero));
    OWNED Tensor *planes = TRY(mt_flatten(values, first, -1));
    OWNED Tensor *picked = TRY(mt_gather(planes, -1, valid, false));
    OWNED Tensor *masked = TRY(mt_where(in_padding, zero, picked));
    return mt_view(masked, shape_of(indices));
}

/* op max_pool_backward(Tensor grad_output, Tensor self, int[] window) -> Tensor
 *   Finds the maxima again, which is cheaper than writing, keeping and reading their indices.
 *   forms:         none
 *   d grad_output: at_maxima(grad, self, window)
 *   d self:        none
 */
static Tensor *max_pool_backward(Tensor *grad_output, Tensor *self, IntList window) {
    MemoryFormat format = pool_format(self, window);
    OWNED Tensor *input = TRY(mt_contiguous(self, format));
    OWNED Tensor *grad = TRY(mt_contiguous(grad_output, format));
    OWNED Tensor *result = TRY(tensor_empty_as(self, self->dtype, self->device, format));
    return run_max_pool_backward(result, grad, input, list_as_window(window)) ? RETAIN(result)
                                                                              : NULL;
}

// Not so for contiguous planes on the CPU, where the search needs them transposed, unless the windows
// are the usual 2 x 2. Dilation could leave an index of -1.
static bool wants_indices(Tensor *self, const Window *window) {
    bool dilated = false, halving = window->rank == 2;
    for (const Axis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++) {
        dilated |= axis->dilation > 1;
        halving &= axis == window->axes || (axis->kernel == 2 && axis->stride == 2);
    }
    return self->device.type == DEVICE_CPU && !dilated && !halving &&
           !is_16_bit_float(self->dtype) &&
           pool_format(self, window_as_list(window)) == FORMAT_CONTIGUOUS;
}

static Tensor *max_pool_grad(Tensor *grad, Tensor *self, Tensor *indices, IntList window) {
    if (!indices || !wants_indices(self, list_as_window(window)))
        return mt_max_pool_backward(grad, self, window);
    int64_t first = -list_as_window(window)->rank;
    OWNED Tensor *places = TRY(mt_flatten(indices, first, -1));
    OWNED Tensor *amounts = TRY(mt_flatten(grad, first, -1));
    OWNED Tensor *result = TRY(mt_zeros(shape_of(self), grad->dtype, grad->device));
    OWNED Tensor *planes = TRY(mt_flatten(result, first, -1));
    DISCARD(mt_scatter_add_(planes, -1, places, amounts));
    return RETAIN(result);
}

/* op max_pool(Tensor self, int[] window, bool with_indices) -> (Tensor values, Tensor? indices)
 *   forms:  none
 *   d self: max_pool_grad(grad_values, self, indices, window)
 */
static Tensors *max_pool(Tensor *self, IntList window, bool with_indices) {
    const Window *w = list_as_window(window);
    MemoryFormat format = pool_format(self, window);
    IntList sizes = WINDOW_LIST(w, output);
    OWNED Tensor *input = TRY(mt_contiguous(self, format));
    OWNED Tensor *values = TRY(empty_planes(self, sizes, self->dtype, format));
    OWNED Tensor *indices =
        with_indices ? TRY(empty_planes(self, sizes, DTYPE_INT64, format)) : NULL;
    return run_max_pool(values, indices, input, w) ? PACK(values, indices) : NULL;
}

/* op average_pool_backward(Tensor grad_output, int[] window, int divisor, bool count_padding,
 *                          MemoryFormat format) -> Tensor
 *   forms:         none
 *   d grad_output: average_pool(grad, window, divisor, count_padding)
 */
static Tensor *average_pool_backward(Tensor *grad_output, IntList window, int64_t divisor,
                                     bool count_padding, MemoryFormat format) {
    const Window *w = list_as_window(window);
    OWNED Tensor *grad = TRY(mt_contiguous(grad_output, format));
    OWNED Tensor *result = TRY(empty_planes(grad, WINDOW_LIST(w, input), grad->dtype, format));
    TRY(run_average_pool_backward(result, grad, w, (Averaging){divisor, count_padding}));
    return RETAIN(result);
}

/* op average_pool(Tensor self, int[] window, int divisor, bool count_padding) -> Tensor
 *   forms:  none
 *   d self: average_pool_backward(grad, window, divisor, count_padding,
 *       pool_format(outline(self), window))
 */
static Tensor *average_pool(Tensor *self, IntList window, int64_t divisor, bool count_padding) {
    const Window *w = list_as_window(window);
    MemoryFormat format = pool_format(self, window);
    OWNED Tensor *input = TRY(mt_contiguous(self, format));
    OWNED Tensor *result = TRY(empty_planes(self, WINDOW_LIST(w, output), self->dtype, format));
    TRY(run_average_pool(result, input, w, (Averaging){divisor, count_padding}));
    return RETAIN(result);
}

// The last `filled` dimensions must not be empty.
static bool check_input(const char *name, int64_t rank, Tensor *self, int64_t filled, int kinds) {
    if (self->ndim != rank + 1 && self->ndim != rank + 2)
        return fail(PyExc_RuntimeError,
                    "%s: Expected %ldD or %ldD (batch mode) tensor with optional 0 dim batch size "
                    "for input, but got shape %s",
                    name, rank + 1, rank + 2, SHAPE_TEXT(self));
    for (int64_t d = self->ndim - filled; d < self->ndim; d++)
        if (self->sizes[d] == 0)
            return fail(PyExc_RuntimeError,
                        "%s: Expected input to have non-zero size for non-batch dimensions, but "
                        "input has sizes %s with dimension %ld being empty",
                        name, SHAPE_TEXT(self), d);
    return check_kind(name, self, kinds);
}

static int64_t pooled_size(const Axis *axis, bool ceil_mode) {
    int64_t room = axis->input + 2 * axis->padding - kernel_extent(axis);
    room += ceil_mode ? axis->stride - 1 : 0;
    if (room < 0)
        return 0;
    // Rounding up never adds a window that starts beyond the input.
    int64_t last = room / axis->stride;
    return last + !(ceil_mode && last * axis->stride >= axis->input + axis->padding);
}

static bool sliding_window(Window *window, const char *name, int64_t rank, Tensor *self,
                           WindowOptions options, bool ceil_mode) {
    TRY(check_input(name, rank, self, rank + 1, KIND_INTEGER | KIND_FLOATING));
    TRY(window_init(window, name, last_sizes(self, rank), options));
    for (Axis *axis = window->axes; axis < window->axes + WINDOW_AXES; axis++) {
        if (axis->padding > axis->kernel / 2)
            return fail(
                PyExc_RuntimeError,
                "%s: pad should be at most half of effective kernel size, but got padding %ld "
                "and kernel_size %ld",
                name, axis->padding, axis->kernel);
        axis->output = pooled_size(axis, ceil_mode);
        if (axis->output <= 0)
            return fail(PyExc_RuntimeError,
                        "%s: Output size is too small: input of shape %s leaves no room for "
                        "kernel_size %s with dilation %s and padding %s",
                        name, SHAPE_TEXT(self), INTS_TEXT(WINDOW_LIST(window, kernel)),
                        INTS_TEXT(WINDOW_LIST(window, dilation)),
                        INTS_TEXT(WINDOW_LIST(window, padding)));
    }
    return true;
}

static bool adaptive_window(Window *window, const char *name, int64_t rank, Tensor *self,
                            IntList output_size) {
    TRY(check_input(name, rank, self, rank, KIND_FLOATING));
    int64_t sizes[WINDOW_AXES];
    TRY(read_per_axis(name, "output_size", output_size, rank, 0, sizes));
    TRY(window_init(window, name, last_sizes(self, rank), (WindowOptions){.kernel_size = INTS(1)}));
    for (int64_t d = 0; d < rank; d++) {
        Axis *axis = &window->axes[WINDOW_AXES - rank + d];
        axis->output = sizes[d];
        bool even = axis->output && axis->input % axis->output == 0; // then the windows slide
        axis->kernel = axis->stride = even ? axis->input / axis->output : 0;
    }
    return true;
}

Tensors *sliding_max_pool(const char *name, int64_t rank, Tensor *self, WindowOptions options,
                          bool ceil_mode, bool with_indices) {
    Window window;
    TRY(sliding_window(&window, name, rank, self, options, ceil_mode));
    with_indices |= is_differentiated(self) && wants_indices(self, &window);
    return mt_max_pool(self, window_as_list(&window), with_indices);
}

Tensors *adaptive_max_pool(const char *name, int64_t rank, Tensor *self, IntList output_size,
                           bool with_indices) {
    Window window;
    TRY(adaptive_window(&window, name, rank, self, output_size));
    return mt_max_pool(self, window_as_list(&window), with_indices);
}

Tensor *sliding_average_pool(const char *name, int64_t rank, Tensor *self, WindowOptions options,
                             bool ceil_mode, bool count_include_pad, OptionalInt divisor) {
    if (divisor.given && divisor.value == 0)
        return fail(PyExc_RuntimeError, "%s: divisor must be not zero", name);
    Window window;
    TRY(sliding_window(&window, name, rank, self, options, ceil_mode));
    return mt_average_pool(self, window_as_list(&window), int_or(divisor, 0), count_include_pad);
}

// The mean of each plane, with the strides of the input's format.
static Tensor *global_average(Tensor *self, const Window *window) {
    int64_t rank = window->rank;
    IntList dims = {(const int64_t[]){-1, -2, -3}, rank};
    OWNED Tensor *mean = TRY(mt_mean(self, dims, KEEP_DIM, DTYPE_NONE));
    if (pool_format(self, window_as_list(window)) == FORMAT_CONTIGUOUS)
        return RETAIN(mean);
    int64_t sizes[] = {self->sizes[0], 1, 1, 1, 1};
    sizes[rank + 1] = self->sizes[1];
    OWNED Tensor *rows = TRY(mt_reshape(mean, (IntList){sizes, rank + 2}));
    return mt_permute(rows, (IntList){(const int64_t[]){0, -1, 1, 2, 3}, rank + 2});
}

Tensor *adaptive_average_pool(const char *name, int64_t rank, Tensor *self, IntList output_size) {
    Window window;
    TRY(adaptive_window(&window, name, rank, self, output_size));
    const Axis *axes = window.axes;
    if (axes[0].output == 1 && axes[1].output == 1 && axes[2].output == 1)
        return global_average(self, &window);
    return mt_average_pool(self, window_as_list(&window), 0, false);
}

#include "generated/ops/nn/pooling.inc"
