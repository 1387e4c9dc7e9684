// The rules of type promotion, for Python.
#include "generated/bindings/promotion.h"

#include "bindings/objects.h"

/* def result_type(Operand tensor, Operand other) -> dtype
 *   The dtype that arithmetic on two tensors or numbers gives.
 */
static PyObject *result_type(Tensor *tensor, Tensor *other) {
    return dtype_object(TRY(common_dtype("result_type", TENSORS(tensor, other))));
}

/* def promote_types(DType type1, DType type2) -> dtype
 *   The smallest dtype that is no smaller, and of no lower kind, than either.
 */
static PyObject *promote_types(DType a, DType b) {
    DType common = promote_dtypes(a, b);
    return common
               ? dtype_object(common)
               : fail(PyExc_RuntimeError, "promote_types: Promotion is not supported for %s and %s",
                      dtype_name(a), dtype_name(b));
}

/* def can_cast(DType from_, DType to) -> bool
 *   Whether a result of one dtype may be written to a tensor of another.
 */
static PyObject *is_castable(DType from, DType to) { return PyBool_FromLong(can_cast(from, to)); }

#include "generated/bindings/promotion.inc"
