#include "generated/ops/pointwise/rules.h"

#include "ops/pointwise/rules.h"

bool check_alpha(const char *name, Tensor *const *inputs UNUSED, const Scalar *scalars,
                 DType common) {
    Kind kind = scalars[0].kind;
    if (kind == KIND_BOOL && common != DTYPE_BOOL)
        return fail(PyExc_RuntimeError,
                    "%s: Boolean alpha only supported for Boolean results, not %s", name,
                    dtype_name(common));
    if (kind > KIND_INTEGER && kind > dtype_kind(common))
        return fail(PyExc_RuntimeError,
                    "%s: For %s input tensors, argument alpha must not be a %s number, but got %s",
                    name, dtype_name(common), kind == KIND_COMPLEX ? "complex" : "floating point",
                    scalar_text(scalars[0]).text);
    return true;
}

bool check_subtraction(const char *name, Tensor *const *inputs, const Scalar *scalars,
                       DType common) {
    if (inputs[0]->dtype == DTYPE_BOOL || inputs[1]->dtype == DTYPE_BOOL)
        return fail(PyExc_RuntimeError, "Subtraction, the `-` operator, with a bool tensor is not "
                                        "supported. Use `~` to invert a mask, "
                                        "or `^` to compare two.");
    return !scalars || check_alpha(name, inputs, scalars, common);
}

bool check_negation(const char *name UNUSED, Tensor *const *inputs UNUSED,
                    const Scalar *scalars UNUSED, DType common) {
    return common != DTYPE_BOOL ||
           fail(PyExc_NotImplementedError, "Negation, the `-` operator, on a bool tensor is not "
                                           "supported. Use `~` to invert a mask.");
}

bool check_scalar_operand(const char *name, Tensor *const *inputs UNUSED, const Scalar *scalars,
                          DType common) {
    return check_scalar_fits(name, scalars[0], common);
}

bool check_factor(const char *name, Tensor *const *inputs UNUSED, const Scalar *scalars,
                  DType common) {
    return check_scalar_fits(name, scalars[0], arithmetic_dtype(common));
}

bool check_addcdiv(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common) {
    if (!is_inexact(inputs[1]->dtype) && !is_inexact(inputs[2]->dtype))
        return fail(PyExc_RuntimeError,
                    "Integer division with addcdiv is no longer supported, but got %s and %s",
                    dtype_name(inputs[1]->dtype), dtype_name(inputs[2]->dtype));
    return check_factor(name, inputs, scalars, common);
}

bool check_lerp(const char *name, Tensor *const *inputs, const Scalar *scalars UNUSED,
                DType common UNUSED) {
    for (int i = 1; i <= (inputs[2]->ndim ? 2 : 1); i++)
        if (inputs[i]->dtype != inputs[0]->dtype)
            return fail(PyExc_RuntimeError, "%s: expected dtype %s for `%s` but got dtype %s", name,
                        dtype_name(inputs[0]->dtype), i == 1 ? "end" : "weight",
                        dtype_name(inputs[i]->dtype));
    return true;
}

bool check_same_dtypes(const char *name, Tensor *const *inputs, const Scalar *scalars UNUSED,
                       DType common UNUSED) {
    return check_same_dtype(name, "the first input", inputs[0], "the second", inputs[1]);
}

bool check_complex_parts(const char *name, Tensor *const *inputs, const Scalar *scalars,
                         DType common) {
    if (common == DTYPE_BFLOAT16)
        return refuse_dtype(name, common);
    return check_same_dtypes(name, inputs, scalars, common);
}

// A bound that wrapped around in an integer dtype would clamp to the wrong side.
static bool check_bound(const char *name, Tensor *bound, DType common) {
    Scalar value;
    if (!bound->wrapped || !is_integer(common))
        return true;
    return read_scalar(bound, &value) && check_scalar_fits(name, value, common);
}

bool check_bounds(const char *name, Tensor *const *inputs, const Scalar *scalars UNUSED,
                  DType common) {
    return check_bound(name, inputs[1], common);
}

bool check_both_bounds(const char *name, Tensor *const *inputs, const Scalar *scalars UNUSED,
                       DType common) {
    return check_bound(name, inputs[1], common) && check_bound(name, inputs[2], common);
}

bool check_scalar_bounds(const char *name, Tensor *const *inputs UNUSED, const Scalar *scalars,
                         DType common) {
    return !is_integer(common) || (check_scalar_fits(name, scalars[0], common) &&
                                   check_scalar_fits(name, scalars[1], common));
}

bool check_order(const char *name, Tensor *const *inputs UNUSED, const Scalar *scalars,
                 DType common UNUSED) {
    return scalars[0].integer >= 0 ||
           fail(PyExc_RuntimeError, "%s(n, x) does not support negative n, but got %ld", name,
                scalars[0].integer);
}

Tensor *one_minus(Tensor *x) {
    Scalar value;
    if (x->wrapped)
        return read_scalar(x, &value) ? wrap_number(scalar_sub(scalar_int(1), value)) : NULL;
    OWNED Tensor *one = TRY(wrap_number(scalar_int(1)));
    return mt_sub(one, x);
}

Tensor *fill_value(const char *name, Tensor *value, DType dtype) {
    if (value->ndim)
        return fail(PyExc_RuntimeError,
                    "%s only supports a 0-dimensional value tensor, but got tensor with %d "
                    "dimension(s).",
                    name, value->ndim);
    Scalar number;
    if (value->dtype != dtype && value->device.type == DEVICE_CPU) // a GPU would have to wait
        TRY(read_scalar(value, &number) && check_scalar_fits(name, number, dtype));
    return mt_to_dtype(value, dtype, false, false, FORMAT_NONE);
}

Tensor *real_only(const char *name, Tensor *self) {
    if (is_complex(self->dtype))
        return fail(PyExc_RuntimeError, "%s is not supported for complex tensors", name);
    return RETAIN(self);
}

Tensor *no_derivative(const char *name) {
    return fail(PyExc_RuntimeError, "derivative for %s is not implemented", name);
}

Tensor *missing_derivative(const char *name) {
    return fail(PyExc_NotImplementedError, "the derivative for '%s' is not implemented.", name);
}

// Only the part of the gradient across the ray through `self` turns the result.
Tensor *sgn_gradient(Tensor *grad, Tensor *self, Tensor *result) {
    OWNED Tensor *unturn = TRY(mt_conj(result));
    OWNED Tensor *aligned = TRY(mt_mul(grad, unturn));
    OWNED Tensor *along = TRY(mt_real(aligned));
    OWNED Tensor *radial = TRY(mt_mul(along, result));
    OWNED Tensor *across = TRY(mt_sub(grad, radial));
    OWNED Tensor *size = TRY(mt_abs(self));
    OWNED Tensor *scaled = TRY(mt_div(across, size));
    OWNED Tensor *at_zero = TRY(mt_logical_not(size));
    return mt_masked_fill(scaled, at_zero, scalar_int(0));
}
