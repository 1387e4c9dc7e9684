#include "generated/bindings/exchange/foreign.h"

#include "bindings/exchange/foreign.h"
#include "cuda/api/driver_pointers.h"
#include "cuda/context.h"

// The array as it lies in memory, with each reversed dimension turned round.
static Tensor *outline_of(const ForeignArray *array, Shape *reversed) {
    int64_t strides[MAX_DIMS];
    TRY(check_rank("a foreign array", array->sizes.count));
    reversed->ndim = 0;
    for (int d = 0; array->strides && d < array->sizes.count; d++) {
        int64_t stride = max_int(array->strides[d], -INT64_MAX);
        strides[d] = stride < 0 ? -stride : stride;
        if (stride < 0 && array->sizes.items[d] > 1)
            reversed->sizes[reversed->ndim++] = d;
    }
    return tensor_empty_strided(array->sizes, array->strides ? strides : NULL, array->dtype,
                                META_DEVICE);
}

// `storage` only holds the owner so far.
static Tensor *show(const ForeignArray *array, bool may_copy, Storage *storage) {
    Shape reversed;
    TRY(check_device(&storage->device));
    OWNED Tensor *outline = TRY(outline_of(array, &reversed));
    if (!outline->numel)
        return tensor_empty(array->sizes, array->dtype, storage->device);
    if (!array->data || (uintptr_t)array->data % dtype_size(real_dtype(array->dtype)))
        return fail(PyExc_BufferError, "an array of %s cannot start at the address %p",
                    dtype_name(array->dtype), (void *)array->data);
    if (reversed.ndim && !may_copy)
        return fail(PyExc_BufferError, "an array with the negative strides %s must be copied",
                    INTS_TEXT(((IntList){array->strides, array->sizes.count})));
    int64_t below = 0;
    for (int i = 0; i < reversed.ndim; i++)
        below += (outline->sizes[reversed.sizes[i]] - 1) * outline->strides[reversed.sizes[i]];
    storage->data = array->data - below * dtype_size(array->dtype);
    storage->nbytes = outline->reach;
    storage->read_only = array->read_only;
    OWNED Tensor *shown =
        TRY(tensor_on_storage(storage, array->dtype, 0, array->sizes, outline->strides));
    return reversed.ndim ? mt_flip(shown, shape_list(&reversed)) : RETAIN(shown);
}

Tensor *tensor_from_foreign(const ForeignArray *array, bool may_copy, Deleter release,
                            void *owner) {
    Storage *storage = storage_borrow(NULL, 0, array->device, release, owner);
    if (!storage) {
        release(NULL, 0, owner);
        return fail_status(latest_status(), NULL);
    }
    Tensor *tensor = show(array, may_copy, storage);
    storage_release(storage);
    return tensor;
}

static bool find_device(int64_t address, Device *device) {
    static FUNCTION_TABLE(DRIVER_POINTER_FUNCTIONS) pointers;
    static Library library = LIBRARY("The NVIDIA driver", "libcuda.so.1", pointers,
                                     DRIVER_POINTER_FUNCTIONS, .is_driver = true);
    TRY_OK(cuda_enter(-1));
    TRY_OK(library_open(&library));
    int index = -1;
    if (address && pointers.cuPointerGetAttribute(&index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                  address) != CUDA_SUCCESS)
        return fail(PyExc_ValueError, "the address %#lx is not in the memory of a GPU", address);
    *device = (Device){DEVICE_CUDA, (int8_t)index};
    return true;
}

/* def _device_of_address(int address) -> device
 *   The GPU that holds this address, or the current one for 0.
 *   module: _C
 */
static PyObject *device_of_address(int64_t address) {
    Device device;
    TRY(find_device(address, &device));
    TRY(check_device(&device));
    return device_object(device);
}

static void release_owner(void *data UNUSED, int64_t nbytes UNUSED, void *owner) {
    Py_DECREF(owner);
}

/* def _tensor_at_address(object owner, int address, Device device, DType dtype, int[] size,
 *                        int[]? stride, bool read_only) -> Tensor
 *   A tensor on memory that lasts as long as `owner`.
 *   module: _C
 */
static Tensor *at_address(PyObject *owner, int64_t address, Device device, DType dtype,
                          IntList size, IntList stride, bool read_only) {
    if (stride.count >= 0 && stride.count != size.count)
        return fail(PyExc_ValueError, "the strides %s do not suit the shape %s", INTS_TEXT(stride),
                    INTS_TEXT(size));
    ForeignArray array = {
        (char *)address, device, dtype, size, stride.count < 0 ? NULL : stride.items, read_only};
    return tensor_from_foreign(&array, true, release_owner, Py_NewRef(owner));
}

#include "generated/bindings/exchange/foreign.inc"
