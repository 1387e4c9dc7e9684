// Tensors that are empty or filled with one value.
#include "generated/ops/creation/create.h"

static Tensor *filled(Tensor *empty, Scalar value) {
    OWNED Tensor *result = TRY(empty);
    TRY(check_scalar_fits("full", value, result->dtype));
    TRY(run_fill(result, value));
    return RETAIN(result);
}

/* op empty(int[] size, *, DType? dtype=None, Device? device=None,
 *          MemoryFormat? memory_format=None) -> Tensor
 *   A tensor whose values are not initialised.
 *   forms: function out factory
 */
static Tensor *empty(IntList size, DType dtype, Device device, MemoryFormat format) {
    if (format == FORMAT_PRESERVE)
        return fail(PyExc_RuntimeError,
                    "empty: preserve_format needs a tensor to follow; use empty_like");
    return tensor_empty_format(size, dtype_or(dtype, default_dtype), device_or_default(device),
                               format);
}

/* op empty_strided(int[] size, int[] stride, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A tensor with the given strides, whose values are not initialised.
 *   forms: function factory
 */
static Tensor *empty_strided(IntList size, IntList stride, DType dtype, Device device) {
    if (size.count != stride.count)
        return fail(PyExc_RuntimeError,
                    "empty_strided: dimensionality of sizes %s must match that of strides %s",
                    INTS_TEXT(size), INTS_TEXT(stride));
    return tensor_empty_strided(size, stride.items, dtype_or(dtype, default_dtype),
                                device_or_default(device));
}

/* op full(int[] size, Scalar fill_value, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A tensor filled with one value, whose kind gives the default dtype.
 *   forms: function out factory
 */
static Tensor *full(IntList size, Scalar value, DType dtype, Device device) {
    return filled(empty(size, dtype_or(dtype, default_dtype_of(value.kind)), device, FORMAT_NONE),
                  value);
}

/* op zeros(int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A new tensor of zeros, in the default floating dtype unless one is given.
 *   forms: function out factory
 *   is:    full(size, 0.0, dtype=dtype, device=device)
 */

/* op ones(int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A new tensor of ones, in the default floating dtype unless one is given.
 *   forms: function out factory
 *   is:    full(size, 1.0, dtype=dtype, device=device)
 */

/* op empty_like(Tensor self, *, DType? dtype=None, Device? device=None,
 *               MemoryFormat? memory_format=None) -> Tensor
 *   A tensor of the same shape, whose values are not initialised.
 *   forms: function factory
 */
static Tensor *empty_like(Tensor *self, DType dtype, Device device, MemoryFormat format) {
    return tensor_empty_as(self, dtype_or(dtype, self->dtype), device_or(device, self->device),
                           format);
}

/* op full_like(Tensor self, Scalar fill_value, *, DType? dtype=None, Device? device=None,
 *              MemoryFormat? memory_format=None) -> Tensor
 *   A new tensor of one value, with the input's shape and, by default, dtype and device.
 *   forms: function factory
 */
static Tensor *full_like(Tensor *self, Scalar value, DType dtype, Device device,
                         MemoryFormat format) {
    return filled(empty_like(self, dtype, device, format), value);
}

/* op zeros_like(Tensor self, *, DType? dtype=None, Device? device=None,
 *               MemoryFormat? memory_format=None) -> Tensor
 *   Zeros in the input's shape and, by default, with its dtype and device.
 *   forms: function factory
 *   is:    full_like(self, 0, dtype=dtype, device=device, memory_format=memory_format)
 */

/* op ones_like(Tensor self, *, DType? dtype=None, Device? device=None,
 *              MemoryFormat? memory_format=None) -> Tensor
 *   Ones in the input's shape and, by default, with its dtype and device.
 *   forms: function factory
 *   is:    full_like(self, 1, dtype=dtype, device=device, memory_format=memory_format)
 */

/* op new_empty(Tensor self, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   Like empty(), by default with this tensor's dtype and device.
 *   forms: method factory
 */
static Tensor *new_empty(Tensor *self, IntList size, DType dtype, Device device) {
    return tensor_empty(size, dtype_or(dtype, self->dtype), device_or(device, self->device));
}

/* op new_full(Tensor self, int[] size, Scalar fill_value, *, DType? dtype=None,
 *             Device? device=None) -> Tensor
 *   A new tensor of one value, by default with this one's dtype and device.
 *   forms: method factory
 */
static Tensor *new_full(Tensor *self, IntList size, Scalar value, DType dtype, Device device) {
    return filled(new_empty(self, size, dtype, device), value);
}

/* op new_zeros(Tensor self, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A new tensor of zeros, by default with this one's dtype and device.
 *   forms: method factory
 *   is:    new_full(self, size, 0, dtype=dtype, device=device)
 */

/* op new_ones(Tensor self, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A new tensor of ones, by default with this one's dtype and device.
 *   forms: method factory
 *   is:    new_full(self, size, 1, dtype=dtype, device=device)
 */

/* op new_empty_strided(Tensor self, int[] size, int[] stride, *, DType? dtype=None,
 *                      Device? device=None) -> Tensor
 *   As `empty_strided`, by default with this tensor's dtype and device.
 *   forms: method factory
 */
static Tensor *new_empty_strided(Tensor *self, IntList size, IntList stride, DType dtype,
                                 Device device) {
    return mt_empty_strided(size, stride, dtype_or(dtype, self->dtype),
                            device_or(device, self->device));
}

/* op empty_permuted(int[] size, int[] physical_layout, *, DType? dtype=None, Device? device=None)
 *     -> Tensor
 *   An uninitialised dense tensor whose dimensions lie in memory in the given order, outermost first.
 *   forms: function factory
 */
static Tensor *empty_permuted(IntList size, IntList order, DType dtype, Device device) {
    TRY(check_rank("empty_permuted", size.count));
    int64_t strides[MAX_DIMS], step = 1;
    DimMask seen = 0;
    for (int64_t i = order.count - 1; i >= 0 && order.count == size.count; i--) {
        int64_t d = order.items[i];
        if (d >= 0 && d < size.count) {
            seen |= (DimMask)1 << d;
            strides[d] = step;
            step *= max_int(size.items[d], 1);
        }
    }
    if (order.count != size.count || seen != all_dims(size.count))
        return fail(PyExc_RuntimeError,
                    "empty_permuted: physical_layout %s must name each dimension of size %s once",
                    INTS_TEXT(order), INTS_TEXT(size));
    return mt_empty_strided(size, (IntList){strides, size.count}, dtype, device);
}

/* op scalar_tensor(Scalar s, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A 0-d tensor, of the default dtype whatever the kind of the number.
 *   forms: function factory
 */
static Tensor *scalar_tensor(Scalar value, DType dtype, Device device) {
    return mt_full(EMPTY_INTS, value, dtype_or(dtype, default_dtype), device);
}

/* op fill.from_tensor(Tensor self, Tensor value) -> Tensor
 *   A tensor like this one that holds one value throughout.
 *   forms: function
 *   is:    fill_(clone(self), value)
 */

/* op fill.from_number(Tensor self, Scalar value) -> Tensor
 *   forms:  function
 *   is:     full_like(self, value)
 *   d self: zeros_like(grad)
 */

#include "generated/ops/creation/create.inc"
