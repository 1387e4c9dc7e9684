// Python's operators on tensors. They skip the argument parser.
#include "bindings/objects.h"
#include "bindings/overrides.h"

PyObject *unary_slot(const Operator *op, PyObject *self) {
    if (UNLIKELY(has_override(self) || has_function_mode()))
        return call_method_overrides(op->name, &(Call){self, NULL, 0, NULL});
    DType dtype = ((Tensor *)self)->dtype;
    if (is_inexact(dtype) && strcmp(op->name, "bitwise_not") == 0)
        return fail(PyExc_TypeError,
                    "~ is only implemented on integer and Boolean-type tensors, not %s",
                    dtype_name(dtype));
    return call_operator(op, &(Value){.tensor = (Tensor *)self}, INTO_NEW);
}

static inline bool is_overridden_pair(PyObject *a, PyObject *b) {
    return has_override(a) || has_override(b) || has_function_mode();
}

// PyTorch takes a NumPy array only in `==`, `!=` and `array / tensor`. With the array on the right,
// other operators fall to NumPy's reflected methods.
static COLD bool takes_array(const Operator *op, bool on_left) {
    return !strcmp(op->name, "eq") || !strcmp(op->name, "ne") ||
           (on_left && !strcmp(op->name, "div"));
}

// One of the two is a tensor. The other may be a number, if the operator takes one there.
static inline PyObject *call_pair(const Operator *op, PyObject *a, PyObject *b, Form form) {
    Value args[2] = {{.object = a}, {.object = b}};
    int odd = !is_tensor(b) ? 1 : !is_tensor(a) ? 0 : -1;
    OWNED Tensor *wrapped = NULL;
    if (odd >= 0) {
        Scalar number;
        PyObject *object = args[odd].object;
        if (op->params[odd].type == PARAM_OPERAND && TRY_INT(match_number(object, &number)))
            wrapped = wrap_number(number);
        else if (is_numpy_array(object) && numpy_dtype_of(object) && takes_array(op, odd == 0))
            wrapped = tensor_from_numpy(object, true);
        else
            Py_RETURN_NOTIMPLEMENTED;
        args[odd].tensor = TRY(wrapped);
    }
    return call_operator(op, args, (Into){form, form == FORM_NEW ? NULL : (Tensor *)a});
}

// As for any operand that an operator cannot take, a TypeError gives the other side its turn.
static COLD PyObject *hand_over(const char *method, PyObject *self, PyObject *other) {
    PyObject *result = call_method_overrides(method, &(Call){self, &other, 1, NULL});
    if (result || is_tensor(other) || !PyErr_ExceptionMatches(PyExc_TypeError))
        return result;
    PyErr_Clear();
    Py_RETURN_NOTIMPLEMENTED;
}

PyObject *binary_slot(const Operator *op, PyObject *a, PyObject *b, const char *reflected) {
    if (UNLIKELY(is_overridden_pair(a, b)))
        return is_tensor(a) ? hand_over(op->name, a, b) : hand_over(reflected, b, a);
    return call_pair(op, a, b, FORM_NEW);
}

PyObject *in_place_slot(const Operator *op, PyObject *self, PyObject *other) {
    if (LIKELY(!is_overridden_pair(self, other)))
        return call_pair(op, self, other, FORM_IN_PLACE);
    Text method;
    snprintf(method.text, sizeof method.text, "%s_", op->name);
    return hand_over(method.text, self, other);
}

PyObject *compare_slot(PyObject *self, PyObject *other, int comparison) {
    return binary_slot(comparison_operators[comparison], self, other, NULL);
}
