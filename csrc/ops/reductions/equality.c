// Comparing whole tensors, with a Python bool for the answer.
#include "generated/ops/reductions/equality.h"

static PyObject *holds_everywhere(Tensor *mask) {
    OWNED Tensor *all = TRY(mt_all(mask, NO_INTS, DROP_DIM));
    Scalar value;
    TRY(read_scalar(all, &value));
    return PyBool_FromLong(value.integer);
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

/* op allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False)
 *     -> bool
 *   Whether `isclose` holds for all values.
 */
static PyObject *allclose(Tensor *self, Tensor *other, double rtol, double atol, bool equal_nan) {
    OWNED Tensor *close = TRY(mt_isclose(self, other, rtol, atol, equal_nan));
    return holds_everywhere(close);
}

#include "generated/ops/reductions/equality.inc"
