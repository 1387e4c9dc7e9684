// A digest of a tensor's values.
#include "generated/ops/reductions/hash.h"

#include "ops/reductions/reduction.h"

// Folds the second half of a dimension onto the first, until one element is left.
static Tensor *xor_along(Tensor *bits, int dim) {
    for (int64_t length = bits->sizes[dim]; length > 1; length -= length / 2) {
        OWNED Tensor *low = TRY(mt_narrow(bits, dim, 0, length / 2));
        OWNED Tensor *high = TRY(mt_narrow(bits, dim, length - length / 2, length / 2));
        DISCARD(mt_bitwise_xor_(low, high));
    }
    return mt_narrow(bits, dim, 0, 1);
}

/* op hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor
 *   The exclusive or, as uint64, of the bits of the values widened to 64 bits.
 *   forms: function method out
 *   d:     none
 */
static Tensor *hash_tensor(Tensor *self, IntList dim, bool keepdim, int64_t mode) {
    if (mode != 0)
        return fail(PyExc_RuntimeError, "Unknown hash_tensor mode: %ld", mode);
    Reduction reduction;
    TRY(plan_reduction("hash_tensor", shape_of(self), dim, keepdim, &reduction));
    TRY(check_not_empty("hash_tensor", self, dim, &reduction));
    TRY(!is_complex(self->dtype) || refuse_dtype("hash_tensor", self->dtype));
    DType dtype = is_floating(self->dtype) ? DTYPE_FLOAT64 : DTYPE_INT64;
    OWNED Tensor *wide = TRY(mt_to_dtype(self, dtype, false, true, FORMAT_CONTIGUOUS));
    OWNED Tensor *bits = TRY(mt_view_dtype(wide, DTYPE_INT64));
    FOR_EACH_BIT (d, reduction.dims) {
        REPLACE(bits, TRY(xor_along(bits, (int)d)));
    }
    OWNED Tensor *result = TRY(mt_to_dtype(bits, DTYPE_UINT64, false, true, FORMAT_CONTIGUOUS));
    TRY(tensor_set_geometry(result, 0, shape_list(&reduction.shape), NULL));
    return RETAIN(result);
}

#include "generated/ops/reductions/hash.inc"
