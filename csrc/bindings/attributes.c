// What a tensor says of its shape, type and place.
#include "generated/bindings/attributes.h"

#include "bindings/objects.h"

/* property shape -> Size
 *   The size of each dimension.
 */
static PyObject *get_shape(Tensor *self) { return size_object(shape_of(self)); }

/* property ndim -> int
 *   The number of dimensions, which is 0 for a single number.
 */
static PyObject *get_ndim(Tensor *self) { return PyLong_FromLong(self->ndim); }

/* property dtype -> dtype
 *   The type of the elements.
 */
static PyObject *get_dtype(Tensor *self) { return dtype_object(self->dtype); }

/* property device -> device
 *   Where the data lives.
 */
static PyObject *get_device(Tensor *self) { return device_object(self->device); }

/* property layout -> layout
 *   Always `strided`, since every tensor is dense.
 */
static PyObject *get_layout(Tensor *self UNUSED) { return Py_NewRef(strided_layout()); }

/* property is_cpu -> bool
 *   Whether the data is in the host's memory.
 */
static PyObject *get_is_cpu(Tensor *self) {
    return PyBool_FromLong(self->device.type == DEVICE_CPU);
}

/* property is_cuda -> bool
 *   Whether the data is on a GPU.
 */
static PyObject *get_is_cuda(Tensor *self) {
    return PyBool_FromLong(self->device.type == DEVICE_CUDA);
}

/* property is_meta -> bool
 *   Whether there is only a shape and a dtype, and no data.
 */
static PyObject *get_is_meta(Tensor *self) { return PyBool_FromLong(is_meta(self)); }

/* property itemsize -> int
 *   The bytes in one element.
 */
static PyObject *get_itemsize(Tensor *self) { return PyLong_FromLongLong(dtype_size(self->dtype)); }

/* property nbytes -> int
 *   The size of the elements in bytes. The storage may be larger or smaller.
 */
static PyObject *get_nbytes(Tensor *self) {
    OWNED PyObject *count = TRY(PyLong_FromLongLong(self->numel));
    OWNED PyObject *each = TRY(get_itemsize(self));
    return PyNumber_Multiply(count, each); // for an expanded tensor it can exceed int64
}

/* def get_device(Tensor self) -> int
 *   The index of the tensor's GPU, or -1.
 *   forms: function method
 */
static PyObject *device_index(Tensor *self) {
    return PyLong_FromLong(self->device.type == DEVICE_CUDA ? self->device.index : -1);
}

static PyObject *item_at(IntList list, int64_t dim) {
    if (list.count == 0)
        return fail(PyExc_IndexError, "Dimension specified as %ld but tensor has no dimensions",
                    dim);
    return PyLong_FromLongLong(list.items[TRY_INT(wrap_dim(dim, list.count))]);
}

/* stub TensorBase
 * @overload
 * def size(self, dim: None = None) -> Size: "The length of every dimension."
 * @overload
 * def size(self, dim: builtins.int) -> builtins.int: "The length of one dimension."
 * @overload
 * def stride(self, dim: None = None) -> tuple[builtins.int, ...]: "The step of every dimension."
 * @overload
 * def stride(self, dim: builtins.int) -> builtins.int: "The step of one dimension."
 */

/* def size(Tensor self, int? dim=None) -> Size | int
 *   The shape, or the size of one dimension.
 */
static PyObject *size(Tensor *self, OptionalInt dim) {
    return dim.given ? item_at(shape_of(self), dim.value) : get_shape(self);
}

/* def stride(Tensor self, int? dim=None) -> tuple[int, ...] | int
 *   How many elements apart the neighbours along each dimension are, or along one.
 */
static PyObject *stride(Tensor *self, OptionalInt dim) {
    return dim.given ? item_at(strides_of(self), dim.value) : ints_tuple(strides_of(self));
}

/* def dim(Tensor self) -> int
 *   The number of dimensions, which is 0 for a single number.
 *   alias: ndimension
 */
static PyObject *dim(Tensor *self) { return get_ndim(self); }

/* def numel(Tensor self) -> int
 *   The number of elements: the product of the sizes.
 *   forms: function method
 */
static PyObject *numel(Tensor *self) { return PyLong_FromLongLong(self->numel); }

/* def nelement(Tensor self) -> int
 *   The number of elements, as `numel` gives it.
 */
static PyObject *nelement(Tensor *self) { return numel(self); }

/* def storage_offset(Tensor self) -> int
 *   Where the first element lies in the storage, counted in elements.
 */
static PyObject *storage_offset(Tensor *self) { return PyLong_FromLongLong(self->offset); }

/* def element_size(Tensor self) -> int
 *   The bytes in one element.
 */
static PyObject *element_size(Tensor *self) { return get_itemsize(self); }

/* def data_ptr(Tensor self) -> int
 *   The address of the first element, or 0 if there is none.
 *   alias: const_data_ptr
 */
static PyObject *data_ptr(Tensor *self) {
    bool absent = is_meta(self) || self->numel == 0 || self->storage->nbytes == 0;
    return PyLong_FromVoidPtr(absent ? NULL : TRY(tensor_exposed_data(self)));
}

/* def is_contiguous(Tensor self, *, MemoryFormat memory_format=contiguous_format) -> bool
 *   Whether the elements lie without gaps, in the order of `memory_format`.
 */
static PyObject *is_contiguous(Tensor *self, MemoryFormat format) {
    return PyBool_FromLong(has_format(self, format));
}

/* def is_floating_point(Tensor self) -> bool
 *   Whether the dtype is a real floating one. A complex dtype is not.
 *   forms: function method
 */
static PyObject *tensor_is_floating(Tensor *self) {
    return PyBool_FromLong(is_floating(self->dtype));
}

/* def is_complex(Tensor self) -> bool
 *   Whether the elements have a real and an imaginary part.
 *   forms: function method
 */
static PyObject *tensor_is_complex(Tensor *self) {
    return PyBool_FromLong(is_complex(self->dtype));
}

/* def is_signed(Tensor self) -> bool
 *   Whether the dtype has negative values.
 *   forms: function method
 */
static PyObject *tensor_is_signed(Tensor *self) {
    OWNED PyObject *dtype = TRY(get_dtype(self));
    return PyObject_GetAttrString(dtype, "is_signed");
}

/* def is_nonzero(Tensor self) -> bool
 *   The truth of the only element.
 *   forms: function method
 */
static PyObject *is_nonzero(Tensor *self) {
    return PyObject_CallOneArg((PyObject *)&PyBool_Type, (PyObject *)self);
}

/* def is_same_size(Tensor self, Tensor other) -> bool
 *   Whether the shapes are equal, without broadcasting.
 *   forms: function method
 */
static PyObject *is_same_size(Tensor *self, Tensor *other) {
    return PyBool_FromLong(same_shape(self, other));
}

/* def is_set_to(Tensor self, Tensor tensor) -> bool
 *   Whether the two show the same memory in the same way.
 */
static PyObject *is_set_to(Tensor *self, Tensor *other) {
    return PyBool_FromLong(self->storage == other->storage && self->offset == other->offset &&
                           same_shape(self, other) &&
                           !memcmp(self->strides, other->strides, self->ndim * sizeof(int64_t)));
}

/* def is_conj(Tensor self) -> bool
 *   Whether this is a view that conjugates its data when read.
 *   forms: function method
 */
static PyObject *is_conj(Tensor *self) { return PyBool_FromLong(self->conj); }

/* def is_neg(Tensor self) -> bool
 *   Whether this is a view that negates its data when read.
 *   forms: function method
 */
static PyObject *is_neg(Tensor *self) { return PyBool_FromLong(self->neg); }

/* def is_distributed(Tensor self) -> bool
 *   Always False: a tensor's data is in one process.
 *   forms: function method
 */
static PyObject *is_distributed(Tensor *self UNUSED) { Py_RETURN_FALSE; }

#include "generated/bindings/attributes.inc"
