// conv1d to conv_transpose3d: convolution with optional batches and named padding.
#include "generated/ops/nn/convolution_ranks.h"

#include "ops/nn/window.h"

static bool check_batch(Tensor *input, int64_t rank, bool transposed) {
    if (input->ndim == rank + 1 || input->ndim == rank + 2)
        return true;
    return fail(PyExc_RuntimeError,
                "Expected %ldD (unbatched) or %ldD (batched) input to conv%s%ldd, but got input of "
                "size: %s",
                rank + 1, rank + 2, transposed ? "_transpose" : "", rank, SHAPE_TEXT(input));
}

static Tensor *convolve(int64_t rank, Tensor *input, Tensor *weight, Tensor *bias, IntList stride,
                        IntList padding, IntList dilation, bool transposed, IntList output_padding,
                        int64_t groups) {
    TRY(check_batch(input, rank, transposed));
    bool batched = input->ndim == rank + 2;
    OWNED Tensor *batch = TRY(batched ? RETAIN(input) : mt_unsqueeze(input, 0));
    OWNED Tensor *result = TRY(mt_convolution(batch, weight, bias, stride, padding, dilation,
                                              transposed, output_padding, groups));
    return batched ? RETAIN(result) : mt_squeeze(result, INTS(0));
}

static Tensor *convolve_named(int64_t rank, Tensor *input, Tensor *weight, Tensor *bias,
                              IntList stride, const char *padding, IntList dilation,
                              int64_t groups) {
    bool same = strcmp(padding, "same") == 0;
    if (!same && strcmp(padding, "valid") != 0)
        return fail(PyExc_RuntimeError,
                    "conv%ldd: Invalid padding string: '%s'; expected 'same' or 'valid'", rank,
                    padding);
    if (!same || weight->ndim != rank + 2) // convolution() refuses such a weight
        return convolve(rank, input, weight, bias, stride, INTS(0), dilation, false, INTS(0),
                        groups);
    TRY(check_batch(input, rank, false));
    Window window;
    TRY(window_init(&window, "convolution", last_sizes(input, rank),
                    (WindowOptions){last_sizes(weight, rank), stride, NO_INTS, dilation}));
    int64_t halves[WINDOW_AXES], odd[2 * WINDOW_AXES] = {0};
    bool uneven = false;
    for (int64_t d = 0; d < rank; d++) {
        const Axis *axis = &used_axes(&window)[d];
        if (axis->stride != 1)
            return fail(PyExc_RuntimeError,
                        "conv%ldd: padding='same' is not supported for strided convolutions, but "
                        "got stride %s",
                        rank, INTS_TEXT(stride));
        halves[d] = (kernel_extent(axis) - 1) / 2;
        uneven |= odd[2 * (rank - d) - 1] = (kernel_extent(axis) - 1) % 2;
    }
    OWNED Tensor *padded =
        TRY(uneven ? mt_constant_pad_nd(input, (IntList){odd, 2 * rank}, scalar_int(0))
                   : RETAIN(input));
    return convolve(rank, padded, weight, bias, stride, (IntList){halves, rank}, dilation, false,
                    INTS(0), groups);
}

/* op conv1d(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1, int[1] padding=0,
 *           int[1] dilation=1, int groups=1) -> Tensor
 *   Slides the filters in `weight` over input of shape ([batch,] channels, length).
 *   autocast: lower
 *   is: convolve(1, input, weight, bias, stride, padding, dilation, False, [0], groups)
 */

/* op conv1d.named(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1,
 *                 str padding="valid", int[1] dilation=1, int groups=1) -> Tensor
 *   autocast: lower
 *   is: convolve_named(1, input, weight, bias, stride, padding, dilation, groups)
 */

/* op conv2d(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0,
 *           int[2] dilation=1, int groups=1) -> Tensor
 *   Slides the filters in `weight` over input of shape ([batch,] channels, height, width).
 *   autocast: lower
 *   is: convolve(2, input, weight, bias, stride, padding, dilation, False, [0], groups)
 */

/* op conv2d.named(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1,
 *                 str padding="valid", int[2] dilation=1, int groups=1) -> Tensor
 *   autocast: lower
 *   is: convolve_named(2, input, weight, bias, stride, padding, dilation, groups)
 */

/* op conv3d(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1, int[3] padding=0,
 *           int[3] dilation=1, int groups=1) -> Tensor
 *   Slides the filters in `weight` over input of shape ([batch,] channels, depth, height, width).
 *   autocast: lower
 *   is: convolve(3, input, weight, bias, stride, padding, dilation, False, [0], groups)
 */

/* op conv3d.named(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1,
 *                 str padding="valid", int[3] dilation=1, int groups=1) -> Tensor
 *   autocast: lower
 *   is: convolve_named(3, input, weight, bias, stride, padding, dilation, groups)
 */

/* op conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, int[1] stride=1,
 *                     int[1] padding=0, int[1] output_padding=0, int groups=1,
 *                     int[1] dilation=1) -> Tensor
 *   The adjoint of conv1d: each input element adds a copy of the filters to the output.
 *   autocast: lower
 *   is: convolve(1, input, weight, bias, stride, padding, dilation, True, output_padding, groups)
 */

/* op conv_transpose2d(Tensor input, Tensor weight, Tensor? bias=None, int[2] stride=1,
 *                     int[2] padding=0, int[2] output_padding=0, int groups=1,
 *                     int[2] dilation=1) -> Tensor
 *   The adjoint of conv2d: each input element adds a copy of the filters to the output.
 *   autocast: lower
 *   is: convolve(2, input, weight, bias, stride, padding, dilation, True, output_padding, groups)
 */

/* op conv_transpose3d(Tensor input, Tensor weight, Tensor? bias=None, int[3] stride=1,
 *                     int[3] padding=0, int[3] output_padding=0, int groups=1,
 *                     int[3] dilation=1) -> Tensor
 *   The adjoint of conv3d: each input element adds a copy of the filters to the output.
 *   autocast: lower
 *   is: convolve(3, input, weight, bias, stride, padding, dilation, True, output_padding, groups)
 */

#include "generated/ops/nn/convolution_ranks.inc"
