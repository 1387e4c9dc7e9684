// Python's and NumPy's numbers as C values.
#include "bindings/objects.h"

static Match read_integer(PyObject *integer, Scalar *value) {
    int overflow;
    *value = scalar_int(PyLong_AsLongLongAndOverflow(integer, &overflow));
    if (overflow > 0) {
        value->integer = (int64_t)PyLong_AsUnsignedLongLong(integer);
        value->above_int64 = true;
    }
    if (overflow < 0 || (overflow && PyErr_Occurred())) {
        PyErr_Clear();
        set_error(PyExc_OverflowError,
                  "Overflow when unpacking long: an integer does not fit in 64 bits");
        return MATCH_ERROR;
    }
    return MATCH_YES;
}

static Match read_as(Kind kind, PyObject *object, Scalar *value) {
    if (kind == KIND_INTEGER) {
        OWNED PyObject *integer = PyNumber_Index(object);
        return integer ? read_integer(integer, value) : MATCH_ERROR;
    }
    if (kind == KIND_COMPLEX) {
        Py_complex parts = PyComplex_AsCComplex(object);
        *value = scalar_complex(parts.real, parts.imag);
    } else {
        *value = kind == KIND_BOOL ? scalar_bool(PyObject_IsTrue(object) > 0)
                                   : scalar_float(PyFloat_AsDouble(object));
    }
    return matched_if(!PyErr_Occurred());
}

Match match_number(PyObject *object, Scalar *value) {
    if (PyFloat_CheckExact(object)) {
        *value = scalar_float(PyFloat_AS_DOUBLE(object));
        return MATCH_YES;
    }
    if (PyBool_Check(object)) {
        *value = scalar_bool(object == Py_True);
        return MATCH_YES;
    }
    if (PyLong_Check(object))
        return read_integer(object, value);
    if (!Py_TYPE(object)->tp_as_number || is_tensor(object))
        return MATCH_NO;
    if (PyFloat_Check(object) || PyComplex_Check(object))
        return read_as(PyFloat_Check(object) ? KIND_FLOATING : KIND_COMPLEX, object, value);
    DType dtype = is_numpy_array(object) ? DTYPE_NONE : numpy_dtype_of(object);
    return dtype ? read_as(dtype_kind(dtype), object, value) : MATCH_NO;
}

Match match_scalar(PyObject *object, Scalar *value) {
    if (PyFloat_CheckExact(object) || PyLong_Check(object) || !is_tensor(object))
        return match_number(object, value);
    Tensor *tensor = (Tensor *)object;
    return tensor->ndim == 0 && !needs_grad(tensor) && !has_any_tangent(tensor) && !is_meta(tensor)
               ? matched_if(read_scalar(tensor, value))
               : MATCH_NO;
}

Match match_int(PyObject *object, int64_t *value) {
    Scalar number;
    Match match;
    if (PyLong_Check(object))
        match = read_integer(object, &number);
    else if (is_tensor(object))
        match = ((Tensor *)object)->numel == 1 && is_integer(((Tensor *)object)->dtype)
                    ? matched_if(read_scalar((Tensor *)object, &number))
                    : MATCH_NO;
    else if (!PyIndex_Check(object))
        return MATCH_NO;
    else if ((match = read_as(KIND_INTEGER, object, &number)) == MATCH_ERROR &&
             PyErr_ExceptionMatches(PyExc_TypeError))
        return PyErr_Clear(), MATCH_NO; // an array has __index__ whatever its shape
    if (match != MATCH_YES)
        return match;
    if (number.above_int64)
        return set_error(PyExc_OverflowError,
                         "Overflow when unpacking long: %s does not fit in int64",
                         scalar_text(number).text),
               MATCH_ERROR;
    *value = number.integer;
    return MATCH_YES;
}
