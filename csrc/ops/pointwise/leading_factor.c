// Old signatures with the factor in front, which third-party optimizers still call.
#include "generated/ops/pointwise/leading_factor.h"

static bool warn_of_order(const char *name, const char *keyword) {
    return warn(PyExc_UserWarning,
                "This overload of %s is deprecated: pass the number last, as `%s=`", name, keyword);
}

/* op add.leading(Tensor self, Scalar alpha, Tensor other) -> Tensor
 *   forms: function method inplace out
 */
static Tensor *add_leading(Tensor *self, Scalar alpha, Tensor *other, Into into) {
    TRY(warn_of_order("add", "alpha"));
    return mt_add_scaled_into(self, other, alpha, into);
}

/* op sub.leading(Tensor self, Scalar alpha, Tensor other) -> Tensor
 *   forms: function method inplace out
 */
static Tensor *sub_leading(Tensor *self, Scalar alpha, Tensor *other, Into into) {
    TRY(warn_of_order("sub", "alpha"));
    return mt_sub_scaled_into(self, other, alpha, into);
}

/* op addcmul.leading(Tensor self, Scalar value, Tensor tensor1, Tensor tensor2) -> Tensor
 *   forms: function method inplace out
 */
static Tensor *addcmul_leading(Tensor *self, Scalar value, Tensor *a, Tensor *b, Into into) {
    TRY(warn_of_order("addcmul", "value"));
    return mt_addcmul_into(self, a, b, value, into);
}

/* op addcdiv.leading(Tensor self, Scalar value, Tensor tensor1, Tensor tensor2) -> Tensor
 *   forms: function method inplace out
 */
static Tensor *addcdiv_leading(Tensor *self, Scalar value, Tensor *a, Tensor *b, Into into) {
    TRY(warn_of_order("addcdiv", "value"));
    return mt_addcdiv_into(self, a, b, value, into);
}

#include "generated/ops/pointwise/leading_factor.inc"
