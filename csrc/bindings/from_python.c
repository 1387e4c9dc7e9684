// Tensors from Python data: numbers, nested sequences, arrays and other tensors.
#include "generated/bindings/from_python.h"

#include "bindings/overrides.h"
#include "tensor/attribute.h"

// A tensor inside a sequence counts as one number.
static bool is_nested(PyObject *object) {
    if (PyList_Check(object) || PyTuple_Check(object))
        return true;
    return !PyFloat_Check(object) && PySequence_Check(object) && !PyUnicode_Check(object) &&
           !is_tensor(object) && !is_numpy_array(object);
}

// Follows the first items down. The depth is bounded, so endless nesting ends here.
static bool find_shape(PyObject *data, Shape *shape) {
    OWNED PyObject *level = Py_NewRef(data);
    for (shape->ndim = 0; is_nested(level);) {
        if (shape->ndim == MAX_DIMS)
            return fail(PyExc_ValueError,
                        "too many dimensions '%s': the data is nested more than %d deep",
                        class_name(level), MAX_DIMS);
        if ((shape->sizes[shape->ndim++] = TRY_INT(PySequence_Size(level))) == 0)
            return true;
        REPLACE(level, TRY(PySequence_GetItem(level, 0)));
    }
    if (is_numpy_array(level)) {
        OWNED Tensor *block = TRY(tensor_from_numpy(level, true));
        TRY(check_rank("tensor", shape->ndim + block->ndim));
        copy_ints(shape->sizes + shape->ndim, block->sizes, block->ndim);
        shape->ndim += block->ndim;
    }
    return true;
}

typedef struct {
    const Shape *shape;
    DType dtype; // while inferring: the promotion of all met so far
    char *next;  // NULL while inferring
} Walk;

static bool widen_dtype(Walk *walk, PyObject *item) {
    DType dtype = PyFloat_CheckExact(item) ? default_dtype
                  : is_tensor(item)        ? ((Tensor *)item)->dtype
                                           : numpy_dtype_of(item);
    if (!dtype) {
        Kind kind = PyBool_Check(item)      ? KIND_BOOL
                    : PyLong_Check(item)    ? KIND_INTEGER
                    : PyFloat_Check(item)   ? KIND_FLOATING
                    : PyComplex_Check(item) ? KIND_COMPLEX
                                            : 0;
        if (!kind)
            return fail(PyUnicode_Check(item) || is_nested(item) ? PyExc_TypeError
                                                                 : PyExc_RuntimeError,
                        "Could not infer dtype of %s", class_name(item));
        dtype = default_dtype_of(kind);
    }
    DType before = walk->dtype;
    walk->dtype = before ? promote_dtypes(before, dtype) : dtype;
    return walk->dtype ||
           fail(PyExc_RuntimeError, "tensor: Promotion is not supported for %s and %s",
                dtype_name(before), dtype_name(dtype));
}

static bool read_item(PyObject *item, DType dtype, Scalar *value) {
    if (PyLong_Check(item) && is_inexact(dtype)) { // it may be wider than 64 bits
        *value = scalar_float(PyLong_AsDouble(item));
        return !PyErr_Occurred();
    }
    if (TRY_INT(match_number(item, value)))
        return true;
    if (is_tensor(item)) {
        if (((Tensor *)item)->numel != 1)
            return fail(PyExc_ValueError,
                        "only one element tensors can be converted to Python scalars, but one has "
                        "shape %s; use stack()",
                        SHAPE_TEXT((Tensor *)item));
        return read_scalar((Tensor *)item, value);
    }
    if (!PyNumber_Check(item))
        return fail(PyExc_TypeError, "tensor: an element must be a number, not %s",
                    class_name(item));
    OWNED PyObject *number = TRY(is_inexact(dtype) || !PyIndex_Check(item) ? PyNumber_Float(item)
                                                                           : PyNumber_Index(item));
    return match_number(number, value) == MATCH_YES;
}

static bool store_item(Walk *walk, PyObject *item) {
    Scalar value;
    TRY(read_item(item, walk->dtype, &value));
    if (value.kind == KIND_COMPLEX && !is_complex(walk->dtype) && walk->dtype != DTYPE_BOOL)
        return fail(PyExc_TypeError,
                    "tensor: an element of a %s tensor must be a real number, not complex",
                    dtype_name(walk->dtype));
    if (is_integer(walk->dtype))
        TRY(check_scalar_fits("tensor", value, walk->dtype));
    scalar_store(walk->next, walk->dtype, value);
    walk->next += dtype_size(walk->dtype);
    return true;
}

static bool store_array(Walk *walk, PyObject *array, int depth) {
    IntList expected = {walk->shape->sizes + depth, walk->shape->ndim - depth};
    OWNED Tensor *block = TRY(tensor_from_numpy(array, true));
    if (!ints_equal(shape_of(block), expected))
        return fail(PyExc_ValueError, "expected an array of shape %s at dim %d (got %s)",
                    INTS_TEXT(expected), depth, SHAPE_TEXT(block));
    if (!walk->next)
        return widen_dtype(walk, array);
    OWNED Tensor *packed = TRY(tensor_empty(expected, walk->dtype, CPU_DEVICE));
    TRY(run_copy(packed, block));
    memcpy(walk->next, TRY(tensor_data(packed)), packed->reach);
    walk->next += packed->reach;
    return true;
}

static bool visit(Walk *walk, PyObject *item, int depth) {
    if (!PyFloat_CheckExact(item) && !PyLong_CheckExact(item) && is_numpy_array(item))
        return store_array(walk, item, depth);
    if (depth == walk->shape->ndim)
        return walk->next ? store_item(walk, item) : widen_dtype(walk, item);
    if (!is_nested(item))
        return fail(PyExc_TypeError,
                    "tensor: expected a sequence at dim %d, but a %s is not a sequence", depth,
                    class_name(item));
    OWNED PyObject *items = TRY(PySequence_Fast(item, "not a sequence"));
    int64_t length = walk->shape->sizes[depth];
    // Reading an item can run Python code, which may change the list: look at its length each time.
    for (int64_t i = 0; Py_SIZE(items) == length; i++) {
        if (i == length)
            return true;
        OWNED PyObject *inner = Py_NewRef(PySequence_Fast_GET_ITEM(items, i));
        TRY(visit(walk, inner, depth + 1));
    }
    return fail(PyExc_ValueError, "expected sequence of length %ld at dim %d (got %zd)", length,
                depth, Py_SIZE(items));
}

static Tensor *from_nested(PyObject *data, DType dtype) {
    Shape shape;
    TRY(find_shape(data, &shape));
    Walk walk = {&shape, dtype, NULL};
    if (!dtype)
        TRY(visit(&walk, data, 0));
    walk.dtype = dtype_or(walk.dtype, default_dtype);
    OWNED Tensor *result = TRY(tensor_empty(shape_list(&shape), walk.dtype, CPU_DEVICE));
    walk.next = TRY(tensor_mutable_data(result));
    TRY(visit(&walk, data, 0));
    return RETAIN(result);
}

// A tensor on the memory of another library's CUDA array, or None for any other object.
static PyObject *from_cuda_array(PyObject *data) {
    if (PyList_Check(data) || PyTuple_Check(data) || PyFloat_Check(data) || PyLong_Check(data))
        Py_RETURN_NONE;
    OWNED PyObject *interface = attribute_of(data, "__cuda_array_interface__");
    if (!interface) {
        TRY(PyErr_ExceptionMatches(PyExc_AttributeError));
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    OWNED PyObject *module = TRY(PyImport_ImportModule("mytorch.cuda._exchange"));
    return PyObject_CallMethod(module, "tensor_on", "OO", data, interface);
}

Tensor *tensor_from_data(PyObject *data, DType dtype, Device device, bool copy) {
    if (is_tensor(data))
        return mt_to((Tensor *)data, device_or(device, thread_state.default_device), dtype, false,
                     copy, FORMAT_PRESERVE);
    bool shared = is_numpy_array(data);
    OWNED PyObject *on_gpu = shared ? NULL : TRY(from_cuda_array(data));
    if (on_gpu && is_tensor(on_gpu))
        return tensor_from_data(on_gpu, dtype, device, copy);
    OWNED Tensor *source = TRY(shared ? tensor_from_numpy(data, true) : from_nested(data, dtype));
    return mt_to(source, device_or_default(device), dtype, false, copy && shared, FORMAT_PRESERVE);
}

// Under `compile`, the stand-in for an array must not be read element by element. The failure hands
// the call over to it.
static bool refuse_stand_in(PyObject *data) {
    return !thread_state.deferring || is_tensor(data) || !has_override(data) ||
           fail(PyExc_TypeError, "cannot make a tensor from %s here", class_name(data));
}

/* def tensor(object data, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A new tensor with a copy of the data, and no history.
 *   forms: function factory
 */
static Tensor *tensor(PyObject *data, DType dtype, Device device) {
    TRY(refuse_stand_in(data));
    if (is_tensor(data))
        TRY(warn(PyExc_UserWarning, "To copy construct from a tensor, use source.detach().clone(): "
                                    "it makes plain that the copy has no history."));
    SCOPED_SET(thread_state.grad_disabled, true);
    return tensor_from_data(data, dtype, device, true);
}

/* def as_tensor(object data, DType? dtype=None, Device? device=None) -> Tensor
 *   The data as a tensor. It shares memory and history where it can.
 */
static Tensor *as_tensor(PyObject *data, DType dtype, Device device) {
    TRY(refuse_stand_in(data));
    return tensor_from_data(data, dtype, device, false);
}

/* def new_tensor(Tensor self, object data, *, DType? dtype=None, Device? device=None) -> Tensor
 *   A copy of the data, by default with this tensor's dtype and device.
 *   forms: method factory
 */
static Tensor *new_tensor(Tensor *self, PyObject *data, DType dtype, Device device) {
    return tensor(data, dtype_or(dtype, self->dtype), device_or(device, self->device));
}

#include "generated/bindings/from_python.inc"
