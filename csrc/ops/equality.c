// Comparing whole tensors, with a Python bool for the answer.
#include "generated/ops/equality.h"

static PyObject *holds_everywhere(Tensor *mask) {
    OWNED Tensor *count = TRY(mt_sum(mask, NO_INTS, DROP_DIM, DTYPE_NONE));
    Scalar value;
    TRY(read_scalar(count, &value));
    return PyBool_FromLong(value.integer == mask->numel);
}

/* op equal(Tensor self, Tensor other) -> bool
 *   Whether the shapes and all values are the same. NaN equals nothing.
 */
static PyObject *equal(Tensor *self, Tensor *other) {
    if (!same_shape(self, other))
        Py_RETURN_FALSE;
    OWNED Tensor *same = TRY(mt_eq(self, other));
    return holds_everywhere(same);
}

#include "generated/ops/equality.inc"
