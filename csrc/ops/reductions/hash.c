// A digest of a tensor's values.
#include "generated/ops/reductions/hash.h"

#include "ops/reductions/reduction.h"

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
    bool floating = is_floating(self->dtype);
    OWNED Tensor *wide = TRY(floating ? mt_double(self, FORMAT_NONE) : mt_long(self, FORMAT_NONE));
    OWNED Tensor *bits = TRY(mt_view_dtype(wide, DTYPE_INT64));
    OWNED Tensor *result = TRY(reduce_to(DTYPE_INT64, bits, &reduction, REDUCE_XOR));
    return mt_to_dtype(result, DTYPE_UINT64, false, false, FORMAT_NONE);
}

#include "generated/ops/reductions/hash.inc"
