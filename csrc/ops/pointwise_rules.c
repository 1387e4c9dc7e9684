#include "ops/pointwise_rules.h"

#include "ops/op.h"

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
