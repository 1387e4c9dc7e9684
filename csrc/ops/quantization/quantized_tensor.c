#include "generated/ops/quantization/quantized_tensor.h"

#include "ops/quantization/quantized_tensor.h"
#include "tensor/attribute.h"

static Tensor *blank; // an instance without data, of which all others are aliases
static PyObject *codes_slot, *grid_slot;

/* def _set_blank_quantized(Tensor instance) -> None
 *   module: _C
 */
static bool set_blank_quantized(Tensor *instance) {
    OWNED PyObject *codes = TRY(attribute_of((PyObject *)Py_TYPE(instance), "_codes"));
    OWNED PyObject *grid = TRY(attribute_of((PyObject *)Py_TYPE(instance), "_grid"));
    if (!Py_IS_TYPE(codes, &PyMemberDescr_Type) || !Py_IS_TYPE(grid, &PyMemberDescr_Type))
        return fail(PyExc_TypeError, "_codes and _grid must be slots");
    REPLACE(blank, RETAIN(instance));
    REPLACE(codes_slot, Py_NewRef(codes));
    REPLACE(grid_slot, Py_NewRef(grid));
    return true;
}

/* def _on_grid(Tensor codes, object grid) -> Any
 *   The quantized tensor that shares these codes. Nothing is checked.
 *   module: _C
 */
PyObject *on_grid(Tensor *codes, PyObject *grid) {
    if (!blank)
        return fail(PyExc_RuntimeError, "mytorch._quantized has not been imported");
    OWNED PyObject *tensor = (PyObject *)TRY(tensor_alias_as(blank, Py_TYPE(blank)));
    TRY_INT(PyMemberDescr_Type.tp_descr_set(codes_slot, tensor, (PyObject *)codes));
    TRY_INT(PyMemberDescr_Type.tp_descr_set(grid_slot, tensor, grid));
    return Py_NewRef(tensor);
}

bool is_plain_grid(PyObject *grid, PlainGrid *numbers) {
    if (!PyTuple_Check(grid) || PyTuple_GET_SIZE(grid) != 4)
        return false;
    PyObject *scale = PyTuple_GET_ITEM(grid, 1), *zero_point = PyTuple_GET_ITEM(grid, 2);
    if (!PyFloat_Check(scale) || !PyLong_Check(zero_point))
        return false;
    int overflow;
    *numbers = (PlainGrid){PyTuple_GET_ITEM(grid, 0), PyFloat_AS_DOUBLE(scale),
                           PyLong_AsLongLongAndOverflow(zero_point, &overflow)};
    return !overflow;
}

Tensor *plain_codes(PyObject *tensor, PlainGrid *numbers) {
    if (!blank || Py_TYPE(tensor) != Py_TYPE(blank))
        return NULL;
    OWNED PyObject *codes = PyMemberDescr_Type.tp_descr_get(codes_slot, tensor, NULL);
    OWNED PyObject *grid = codes ? PyMemberDescr_Type.tp_descr_get(grid_slot, tensor, NULL) : NULL;
    if (!grid)
        PyErr_Clear();
    return grid && is_tensor(codes) && is_plain_grid(grid, numbers) ? RETAIN((Tensor *)codes)
                                                                    : NULL;
}

#include "generated/ops/quantization/quantized_tensor.inc"
