// Convolution in general. A transposed convolution is the input gradient of an ordinary one, so the
// three products of input, weight and output are each other's derivatives.
#include "generated/ops/nn/convolution.h"

#include "ops/nn/window.h"

static bool check_channels(const Tensor *input, const Tensor *weight, const Tensor *bias,
                           bool transposed, int64_t groups) {
    if (groups <= 0)
        return fail(PyExc_RuntimeError,
                    "convolution: non-positive groups is not supported, but got %ld", groups);
    if (weight->sizes[0] < groups || weight->sizes[0] % groups)
        return fail(PyExc_RuntimeError,
                    "convolution: Given groups=%ld, expected weight to be %s %ld at dimension 0, "
                    "but got weight of size %s instead",
                    groups, weight->sizes[0] < groups ? "at least" : "divisible by", groups,
                    SHAPE_TEXT(weight));
    int64_t from = transposed ? weight->sizes[0] : weight->sizes[1] * groups;
    int64_t to = transposed ? weight->sizes[1] * groups : weight->sizes[0];
    if (input->sizes[1] != from)
        return fail(PyExc_RuntimeError,
                    "convolution: Given %sgroups=%ld, weight of size %s, expected input%s to have "
                    "%ld channels, but got %ld channels instead",
                    transposed ? "transposed=1, " : "", groups, SHAPE_TEXT(weight),
                    SHAPE_TEXT(input), from, input->sizes[1]);
    if (bias && (bias->ndim != 1 || bias->sizes[0] != to))
        return fail(PyExc_RuntimeError,
                    "convolution: Given weight of size %s, expected bias to be 1-dimensional with "
                    "%ld elements, but got bias of size %s instead",
                    SHAPE_TEXT(weight), to, SHAPE_TEXT(bias));
    return true;
}

static bool check_operands(const Tensor *input, const Tensor *weight, const Tensor *bias) {
    if (weight->ndim < 3 || weight->ndim > 2 + WINDOW_AXES)
        return fail(PyExc_RuntimeError,
                    "convolution: weight should have 3 to 5 dimensions, but has shape %s",
                    SHAPE_TEXT(weight));
    if (input->ndim != weight->ndim)
        return fail(PyExc_RuntimeError,
                    "convolution: Expected %d-dimensional input for %d-dimensional weight %s, but "
                    "got %d-dimensional input of size %s instead",
                    weight->ndim, weight->ndim, SHAPE_TEXT(weight), input->ndim, SHAPE_TEXT(input));
    if (input->numel == 0 && input->sizes[0] && input->sizes[1])
        return fail(PyExc_RuntimeError,
                    "convolution: Only zero batch or zero channel inputs are supported, but got "
                    "input shape: %s",
                    SHAPE_TEXT(input));
    const Tensor *odd = bias && bias->dtype != input->dtype ? bias : weight;
    if (odd->dtype != input->dtype)
        return fail(
            PyExc_RuntimeError, "convolution: Input type (%s) and %s type (%s) should be the same",
            dtype_name(input->dtype), odd == bias ? "bias" : "weight", dtype_name(odd->dtype));
    return check_kind("convolution", input, KIND_INTEGER | KINDS_INEXACT);
}

// The ordinary convolution from the shape `input` to the shape `output`.
static bool describe(Convolution *c, IntList input, IntList output, IntList weight, IntList stride,
                     IntList padding, IntList dilation, int64_t groups) {
    int64_t rank = input.count - 2;
    *c = (Convolution){input.items[0], groups, input.items[1], output.items[1], {0}};
    TRY(window_init(&c->window, "convolution", (IntList){input.items + 2, rank},
                    (WindowOptions){{weight.items + 2, rank}, stride, padding, dilation}));
    for (int64_t d = 0; d < rank; d++)
        c->window.axes[WINDOW_AXES - rank + d].output = output.items[2 + d];
    return true;
}

static bool ordinary_sizes(const Window *window, int64_t *sizes) {
    for (int64_t d = 0; d < window->rank; d++)
        if ((sizes[d] = window_positions(&used_axes(window)[d])) <= 0)
            return fail(
                PyExc_RuntimeError,
                "convolution: Kernel size can't be greater than actual input size: the "
                "input has size %s and padding %s, the kernel size %s and dilation %s",
                INTS_TEXT(WINDOW_LIST(window, input)), INTS_TEXT(WINDOW_LIST(window, padding)),
                INTS_TEXT(WINDOW_LIST(window, kernel)), INTS_TEXT(WINDOW_LIST(window, dilation)));
    return true;
}

static bool transposed_sizes(const Window *window, IntList output_padding, int64_t *sizes) {
    int64_t extra[WINDOW_AXES];
    TRY(read_per_axis("convolution", "output_padding", output_padding, window->rank, 0, extra));
    for (int64_t d = 0; d < window->rank; d++) {
        const Axis *axis = &used_axes(window)[d];
        if (extra[d] >= max_int(axis->stride, axis->dilation))
            return fail(PyExc_RuntimeError,
                        "convolution: output padding must be smaller than either stride or "
                        "dilation, but got output_padding %ld, stride %ld and dilation %ld",
                        extra[d], axis->stride, axis->dilation);
        if (__builtin_mul_overflow(axis->input - 1, axis->stride, &sizes[d]) ||
            __builtin_add_overflow(sizes[d], kernel_extent(axis) + extra[d] - 2 * axis->padding,
                                   &sizes[d]))
            return fail(PyExc_RuntimeError,
                        "convolution: input size %ld times stride %ld overflows", axis->input,
                        axis->stride);
        if (sizes[d] <= 0)
            return fail(PyExc_RuntimeError,
                        "convolution: Output size is too small: input size %s gives %ld in "
                        "dimension %ld",
                        INTS_TEXT(WINDOW_LIST(window, input)), sizes[d], d + 2);
    }
    return true;
}

static MemoryFormat common_format(const Tensor *a, const Tensor *b) {
    return format_of(a) == FORMAT_CONTIGUOUS ? format_of(b) : format_of(a);
}

// The output, of the given shape, of the convolution from `input`.
static Tensor *convolve_to(IntList shape, Tensor *input, Tensor *weight, IntList stride,
                           IntList padding, IntList dilation, int64_t groups) {
    OWNED Tensor *result =
        TRY(mt_convolution(input, weight, NULL, stride, padding, dilation, false, INTS(0), groups));
    // A transposed convolution's output_padding may have made room for further windows.
    for (int d = 2; d < result->ndim; d++)
        if (result->sizes[d] > shape.items[d])
            REPLACE(result, TRY(mt_narrow(result, d, 0, shape.items[d])));
    return RETAIN(result);
}

// The gradient of the input, of the given shape, from that of the output.
static Tensor *spread_to(IntList shape, Tensor *output, Tensor *weight, IntList stride,
                         IntList padding, IntList dilation, int64_t groups) {
    Convolution c;
    int64_t extra[WINDOW_AXES];
    TRY(describe(&c, shape, shape_of(output), shape_of(weight), stride, padding, dilation, groups));
    for (int64_t d = 0; d < c.window.rank; d++) {
        const Axis *axis = &used_axes(&c.window)[d];
        extra[d] = axis->input + 2 * axis->padding - kernel_extent(axis) -
                   (axis->output - 1) * axis->stride;
    }
    return mt_convolution(output, weight, NULL, stride, padding, dilation, true,
                          (IntList){extra, c.window.rank}, groups);
}

/* op convolution_weight_grad(Tensor output, Tensor input, int[] shape, int[] stride, int[] padding,
 *                            int[] dilation, int groups) -> Tensor
 *   forms:    none
 *   d output: convolve_to(output.shape, conj(input), grad, stride, padding, dilation, groups)
 *   d input:  spread_to(input.shape, conj(output), grad, stride, padding, dilation, groups)
 */
static Tensor *convolution_weight_grad(Tensor *output, Tensor *input, IntList shape, IntList stride,
                                       IntList padding, IntList dilation, int64_t groups) {
    Convolution c;
    TRY(describe(&c, shape_of(input), shape_of(output), shape, stride, padding, dilation, groups));
    OWNED Tensor *result =
        TRY(tensor_empty_format(shape, input->dtype, input->device, common_format(input, output)));
    return run_convolution_backward(NULL, result, output, input, NULL, &c) ? RETAIN(result) : NULL;
}

enum { INPUT, WEIGHT, BIAS };

// One call for both gradients, so that the kernel prepares `grad` once.
static bool fused_grads(Tensors *grads, Tensor *grad, Tensor *input, Tensor *weight,
                        const Convolution *c, int64_t needs) {
    if (has_bit(needs, INPUT))
        TRY(tensors_put(
            grads, INPUT,
            tensor_empty_as(input, input->dtype, input->device, common_format(input, weight))));
    if (has_bit(needs, WEIGHT))
        TRY(tensors_put(grads, WEIGHT,
                        tensor_empty_as(weight, weight->dtype, weight->device, format_of(weight))));
    return run_convolution_backward(tensors_at(grads, INPUT), tensors_at(grads, WEIGHT), grad,
                                    input, weight, c);
}

static Tensors *convolution_grads(Tensor *grad, Tensor *input, Tensor *weight, IntList stride,
                                  IntList padding, IntList dilation, bool transposed,
                                  int64_t groups, int64_t needs) {
    OWNED Tensors *grads = TRY(tensors_new(3));
    if (has_bit(needs, BIAS)) {
        IntList dims = {(const int64_t[]){0, 2, 3, 4}, grad->ndim - 1};
        TRY(tensors_put(grads, BIAS, mt_sum(grad, dims, DROP_DIM, DTYPE_NONE)));
    }
    if (!is_recording() && !transposed && is_floating(grad->dtype) && !grad->neg && !input->neg &&
        !weight->neg) {
        Convolution c;
        TRY(describe(&c, shape_of(input), shape_of(grad), shape_of(weight), stride, padding,
                     dilation, groups));
        return fused_grads(grads, grad, input, weight, &c, needs) ? RETAIN(grads) : NULL;
    }
    if (has_bit(needs, INPUT)) {
        OWNED Tensor *filters = TRY(mt_conj(weight));
        TRY(tensors_put(grads, INPUT,
                        (transposed ? convolve_to : spread_to)(shape_of(input), grad, filters,
                                                               stride, padding, dilation, groups)));
    }
    if (has_bit(needs, WEIGHT)) {
        OWNED Tensor *values = TRY(mt_conj(input));
        TRY(tensors_put(grads, WEIGHT,
                        mt_convolution_weight_grad(transposed ? values : grad,
                                                   transposed ? grad : values, shape_of(weight),
                                                   stride, padding, dilation, groups)));
    }
    return RETAIN(grads);
}

/* op convolution(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding,
 *                int[] dilation, bool transposed, int[] output_padding, int groups) -> Tensor
 *   The general form of conv1d to conv_transpose3d, for input with a batch dimension.
 *   autocast: cuda=lower
 *   d input, weight, bias: convolution_grads(grad, input, weight, stride, padding, dilation,
 *       transposed, groups, needs)
 */
static Tensor *convolution(Tensor *input, Tensor *weight, Tensor *bias, IntList stride,
                           IntList padding, IntList dilation, bool transposed,
                           IntList output_padding, int64_t groups) {
    TRY(check_operands(input, weight, bias));
    TRY(check_channels(input, weight, bias, transposed, groups));
    if (!stride.count || !padding.count || !dilation.count)
        return fail(PyExc_RuntimeError,
                    "convolution: stride, padding and dilation cannot be empty");
    int64_t rank = input->ndim - 2;
    Window window;
    TRY(window_init(&window, "convolution", last_sizes(input, rank),
                    (WindowOptions){last_sizes(weight, rank), stride, padding, dilation}));
    int64_t sizes[2 + WINDOW_AXES] = {input->sizes[0],
                                      transposed ? weight->sizes[1] * groups : weight->sizes[0]};
    TRY(transposed ? transposed_sizes(&window, output_padding, sizes + 2)
                   : ordinary_sizes(&window, sizes + 2));
    OWNED Tensor *result = TRY(tensor_empty_format((IntList){sizes, input->ndim}, input->dtype,
                                                   input->device, common_format(input, weight)));
    Convolution c;
    TRY(describe(&c, shape_of(transposed ? result : input), shape_of(transposed ? input : result),
                 shape_of(weight), stride, padding, dilation, groups));
    TRY(transposed ? run_convolution_backward(result, NULL, input, NULL, weight, &c)
                   : run_convolution(result, input, weight, bias, &c));
    if (!transposed || !bias)
        return RETAIN(result);
    OWNED Tensor *column =
        TRY(mt_view(bias, (IntList){(const int64_t[]){sizes[1], 1, 1, 1}, rank + 1}));
    return mt_add_(result, column);
}

#include "generated/ops/nn/convolution.inc"
