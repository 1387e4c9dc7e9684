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
 *   forms: function out factory
 *   is:    full(size, 0.0, dtype=dtype, device=device)
 */

/* op ones(int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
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
 *   forms: function factory
 */
static Tensor *full_like(Tensor *self, Scalar value, DType dtype, Device device,
                         MemoryFormat format) {
    return filled(empty_like(self, dtype, device, format), value);
}

/* op zeros_like(Tensor self, *, DType? dtype=None, Device? device=None,
 *               MemoryFormat? memory_format=None) -> Tensor
 *   forms: function factory
 *   is:    full_like(self, 0, dtype=dtype, device=device, memory_format=memory_format)
 */

/* op ones_like(Tensor self, *, DType? dtype=None, Device? device=None,
 *              MemoryFormat? memory_format=None) -> Tensor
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
 *   forms: method factory
 */
static Tensor *new_full(Tensor *self, IntList size, Scalar value, DType dtype, Device device) {
    return filled(new_empty(self, size, dtype, device), value);
}

/* op new_zeros(Tensor self, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   forms: method factory
 *   is:    new_full(self, size, 0, dtype=dtype, device=device)
 */

/* op new_ones(Tensor self, int[] size, *, DType? dtype=None, Device? device=None) -> Tensor
 *   forms: method factory
 *   is:    new_full(self, size, 1, dtype=dtype, device=device)
 */

#include "generated/ops/creation/create.inc"
