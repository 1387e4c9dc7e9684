// The pooling functions of each rank.
#include "generated/ops/nn/pooling_ranks.h"

#include "ops/nn/pooling.h"

static PyObject *values_or_both(Tensors *pooled) {
    OWNED Tensors *pair = TRY(pooled);
    return Py_NewRef(tensors_at(pair, 1) ? (PyObject *)pair : (PyObject *)tensors_at(pair, 0));
}

static Tensors *maxima(const char *name, int64_t rank, Tensor *self, IntList kernel_size,
                       IntList stride, IntList padding, IntList dilation, bool ceil_mode,
                       bool with_indices) {
    return sliding_max_pool(name, rank, self,
                            (WindowOptions){kernel_size, stride, padding, dilation}, ceil_mode,
                            with_indices);
}

static Tensor *averages(const char *name, int64_t rank, Tensor *self, IntList kernel_size,
                        IntList stride, IntList padding, bool ceil_mode, bool count_include_pad,
                        OptionalInt divisor) {
    return sliding_average_pool(name, rank, self,
                                (WindowOptions){kernel_size, stride, padding, NO_INTS}, ceil_mode,
                                count_include_pad, divisor);
}

// One integer, or a sequence in which None keeps the input's size.
static bool read_output_size(const char *name, int64_t rank, Tensor *self, PyObject *given,
                             int64_t *sizes) {
    bool many = PyTuple_Check(given) || PyList_Check(given);
    OWNED PyObject *items = many ? TRY(PySequence_Tuple(given)) : NULL;
    if (many && rank > 1 && self->ndim <= PyTuple_GET_SIZE(items))
        return fail(PyExc_ValueError,
                    "%s: Input dimension should be at least %ld, but its shape is %s", name,
                    (int64_t)PyTuple_GET_SIZE(items) + 1, SHAPE_TEXT(self));
    if (many && PyTuple_GET_SIZE(items) != rank)
        return fail(PyExc_RuntimeError, "%s: output_size must be %ld numbers, but got %ld", name,
                    rank, (int64_t)PyTuple_GET_SIZE(items));
    for (int64_t d = 0; d < rank; d++) {
        PyObject *item = many ? PyTuple_GET_ITEM(items, d) : given;
        if (many && item == Py_None) {
            sizes[d] = self->ndim >= rank ? last_sizes(self, rank).items[d] : 0;
            continue;
        }
        if (!PyIndex_Check(item))
            return fail(PyExc_TypeError, "%s: output_size must hold integers, but got %s", name,
                        Py_TYPE(item)->tp_name);
        if ((sizes[d] = PyNumber_AsSsize_t(item, NULL)) == -1 && PyErr_Occurred())
            return false;
        if (sizes[d] < 0)
            return fail(
                PyExc_RuntimeError,
                "%s: elements of output_size must be greater than or equal to 0, but got %ld", name,
                sizes[d]);
    }
    return true;
}

static Tensor *adaptive_averages(const char *name, int64_t rank, Tensor *self,
                                 PyObject *output_size) {
    int64_t sizes[WINDOW_AXES];
    TRY(read_output_size(name, rank, self, output_size, sizes));
    return adaptive_average_pool(name, rank, self, (IntList){sizes, rank});
}

static Tensors *adaptive_maxima(const char *name, int64_t rank, Tensor *self, PyObject *output_size,
                                bool with_indices) {
    int64_t sizes[WINDOW_AXES];
    TRY(read_output_size(name, rank, self, output_size, sizes));
    return adaptive_max_pool(name, rank, self, (IntList){sizes, rank}, with_indices);
}

/* op max_pool1d(Tensor self, int[1] kernel_size, int[1]? stride=None, int[1] padding=0,
 *               int[1] dilation=1, bool ceil_mode=False) -> Tensor
 *   The largest element of each window.
 *   forms: function
 *   is: maxima("max_pool1d", 1, self, kernel_size, stride, padding, dilation, ceil_mode, False)[0]
 */

/* op max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1]? stride=None,
 *                            int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor[]
 *   The largest element of each window, and its index within its channel.
 *   forms: function
 *   is: maxima("max_pool1d", 1, self, kernel_size, stride, padding, dilation, ceil_mode, True)
 */

/* op max_pool1d.nn(Tensor self, int[1] kernel_size, int[1]? stride=None, int[1] padding=0,
 *                  int[1] dilation=1, bool ceil_mode=False, bool return_indices=False) -> object
 *   The largest element of each window, and on request its flat index within its channel.
 *   module: nn
 */
static PyObject *max_pool1d(Tensor *self, IntList kernel_size, IntList stride, IntList padding,
                            IntList dilation, bool ceil_mode, bool return_indices) {
    if (!return_indices)
        return (PyObject *)mt_max_pool1d(self, kernel_size, stride, padding, dilation, ceil_mode);
    return values_or_both(
        maxima("max_pool1d", 1, self, kernel_size, stride, padding, dilation, ceil_mode, true));
}

/* op max_pool2d(Tensor self, int[2] kernel_size, int[2]? stride=None, int[2] padding=0,
 *               int[2] dilation=1, bool ceil_mode=False) -> Tensor
 *   The largest element of each window.
 *   forms: function
 *   is: maxima("max_pool2d", 2, self, kernel_size, stride, padding, dilation, ceil_mode, False)[0]
 */

/* op max_pool2d.nn(Tensor self, int[2] kernel_size, int[2]? stride=None, int[2] padding=0,
 *                  int[2] dilation=1, bool ceil_mode=False, bool return_indices=False) -> object
 *   The largest element of each window, and on request its flat index within its channel.
 *   module: nn
 */
static PyObject *max_pool2d(Tensor *self, IntList kernel_size, IntList stride, IntList padding,
                            IntList dilation, bool ceil_mode, bool return_indices) {
    if (!return_indices)
        return (PyObject *)mt_max_pool2d(self, kernel_size, stride, padding, dilation, ceil_mode);
    return values_or_both(
        maxima("max_pool2d", 2, self, kernel_size, stride, padding, dilation, ceil_mode, true));
}

/* op max_pool3d(Tensor self, int[3] kernel_size, int[3]? stride=None, int[3] padding=0,
 *               int[3] dilation=1, bool ceil_mode=False) -> Tensor
 *   The largest element of each window.
 *   forms: function
 *   autocast: cpu=float32
 *   is: maxima("max_pool3d", 3, self, kernel_size, stride, padding, dilation, ceil_mode, False)[0]
 */

/* op max_pool3d.nn(Tensor self, int[3] kernel_size, int[3]? stride=None, int[3] padding=0,
 *                  int[3] dilation=1, bool ceil_mode=False, bool return_indices=False) -> object
 *   The largest element of each window, and on request its flat index within its channel.
 *   module: nn
 */
static PyObject *max_pool3d(Tensor *self, IntList kernel_size, IntList stride, IntList padding,
                            IntList dilation, bool ceil_mode, bool return_indices) {
    if (!return_indices)
        return (PyObject *)mt_max_pool3d(self, kernel_size, stride, padding, dilation, ceil_mode);
    return values_or_both(
        maxima("max_pool3d", 3, self, kernel_size, stride, padding, dilation, ceil_mode, true));
}

/* op avg_pool1d(Tensor self, int[1] kernel_size, int[1]? stride=None, int[1] padding=0,
 *               bool ceil_mode=False, bool count_include_pad=True) -> Tensor
 *   The mean of each window.
 *   forms: function
 *   is: averages("avg_pool1d", 1, self, kernel_size, stride, padding, ceil_mode,
 *       count_include_pad, None)
 */

/* op avg_pool2d(Tensor self, int[2] kernel_size, int[2]? stride=None, int[2] padding=0,
 *               bool ceil_mode=False, bool count_include_pad=True,
 *               int? divisor_override=None) -> Tensor
 *   The mean of each window.
 *   module: nn
 *   is: averages("avg_pool2d", 2, self, kernel_size, stride, padding, ceil_mode,
 *       count_include_pad, divisor_override)
 */

/* op avg_pool3d(Tensor self, int[3] kernel_size, int[3]? stride=None, int[3] padding=0,
 *               bool ceil_mode=False, bool count_include_pad=True,
 *               int? divisor_override=None) -> Tensor
 *   The mean of each window.
 *   module: nn
 *   autocast: cpu=float32
 *   is: averages("avg_pool3d", 3, self, kernel_size, stride, padding, ceil_mode,
 *       count_include_pad, divisor_override)
 */

/* op adaptive_avg_pool1d(Tensor self, object output_size) -> Tensor
 *   The mean of each of `output_size` windows that together cover the input.
 *   forms: function
 *   is: adaptive_averages("adaptive_avg_pool1d", 1, self, output_size)
 */

/* op adaptive_avg_pool2d(Tensor self, object output_size) -> Tensor
 *   The mean of each of `output_size` windows that together cover the input.
 *   module: nn
 *   is: adaptive_averages("adaptive_avg_pool2d", 2, self, output_size)
 */

/* op adaptive_avg_pool3d(Tensor self, object output_size) -> Tensor
 *   The mean of each of `output_size` windows that together cover the input.
 *   module: nn
 *   autocast: cpu=float32
 *   is: adaptive_averages("adaptive_avg_pool3d", 3, self, output_size)
 */

/* op adaptive_max_pool1d(Tensor self, object output_size) -> Tensor[]
 *   The largest element of each of `output_size` windows that cover the input, and its index.
 *   forms: function
 *   is:    adaptive_maxima("adaptive_max_pool1d", 1, self, output_size, True)
 */

/* op adaptive_max_pool1d.nn(Tensor self, object output_size, bool return_indices=False) -> object
 *   The largest element of each of `output_size` windows that together cover the input.
 *   module: nn
 */
static PyObject *adaptive_max_pool1d(Tensor *self, PyObject *output_size, bool return_indices) {
    return values_or_both(
        adaptive_maxima("adaptive_max_pool1d", 1, self, output_size, return_indices));
}

/* op adaptive_max_pool2d.nn(Tensor self, object output_size, bool return_indices=False) -> object
 *   The largest element of each of `output_size` windows that together cover the input.
 *   module: nn
 */
static PyObject *adaptive_max_pool2d(Tensor *self, PyObject *output_size, bool return_indices) {
    return values_or_both(
        adaptive_maxima("adaptive_max_pool2d", 2, self, output_size, return_indices));
}

/* op adaptive_max_pool3d.nn(Tensor self, object output_size, bool return_indices=False) -> object
 *   The largest element of each of `output_size` windows that together cover the input.
 *   module: nn
 *   autocast: cpu=float32
 */
static PyObject *adaptive_max_pool3d(Tensor *self, PyObject *output_size, bool return_indices) {
    return values_or_both(
        adaptive_maxima("adaptive_max_pool3d", 3, self, output_size, return_indices));
}

#include "generated/ops/nn/pooling_ranks.inc"
