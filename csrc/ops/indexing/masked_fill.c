// Filling by a mask. Unlike other pointwise results these are contiguous, as PyTorch's are, so that
// programs may view() them.
#include "generated/ops/indexing/masked_fill.h"

#include "ops/pointwise/rules.h"

/* op masked_fill.tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
 *   forms: function method inplace
 */
static Tensor *masked_fill_tensor(Tensor *self, Tensor *mask, Tensor *value) {
    if (is_complex(value->dtype) && !is_complex(self->dtype) && value->ndim == 0 &&
        !is_meta(value)) {
        Scalar number;
        TRY(read_scalar(value, &number) && check_scalar_fits("masked_fill", number, self->dtype));
    }
    OWNED Tensor *converted = TRY(fill_value("masked_fill", value, self->dtype));
    OWNED Tensor *result = TRY(mt_where(mask, converted, self));
    return mt_contiguous(result, FORMAT_CONTIGUOUS);
}

/* op masked_fill(Tensor self, Tensor mask, Scalar value) -> Tensor
 *   `value` where the mask holds, and `self` elsewhere.
 *   forms:  function method inplace
 *   d self: _masked_fill(grad, mask, 0)
 *   d mask: none
 */
static Tensor *masked_fill(Tensor *self, Tensor *mask, Scalar value, Into into) {
    if (into.tensor || (self->contiguous && mask->contiguous))
        return mt__masked_fill_into(self, mask, value, into);
    Shape shape;
    TRY(broadcast_shape("masked_fill", TENSORS(self, mask), &shape));
    OWNED Tensor *result =
        TRY(tensor_empty(shape_list(&shape), self->dtype, common_device(TENSORS(self, mask))));
    return mt__masked_fill_into(self, mask, value, (Into){FORM_OUT, result});
}

#include "generated/ops/indexing/masked_fill.inc"
