#include "generated/ops/reductions/reduction.h"

#include "ops/dispatch/kernel_log.h"
#include "ops/reductions/reduction.h"

bool plan_reduction(const char *name, IntList shape, IntList dim, bool keepdim,
                    Reduction *reduction) {
    TRY(wrap_dims(name, dim, shape.count, &reduction->dims));
    reduction->dims = (dim.count > 0 ? reduction->dims : ~(DimMask)0) & all_dims(shape.count);
    reduction->count = 1;
    reduction->shape.ndim = 0;
    for (int d = 0; d < shape.count; d++) {
        bool reduced = has_bit(reduction->dims, d);
        reduction->count *= reduced ? shape.items[d] : 1;
        if (keepdim || !reduced)
            reduction->shape.sizes[reduction->shape.ndim++] = reduced ? 1 : shape.items[d];
    }
    return true;
}

bool check_not_empty(const char *name, const Tensor *self, IntList dim,
                     const Reduction *reduction) {
    if (reduction->count)
        return true;
    if (dim.count <= 0)
        return fail(PyExc_RuntimeError,
                    "%s(): Expected reduction dim to be specified for input.numel() == 0, but got "
                    "only a tensor of shape %s",
                    name, SHAPE_TEXT(self));
    int empty = 0;
    while (self->sizes[empty] || !has_bit(reduction->dims, empty))
        empty++;
    return fail(PyExc_IndexError,
                "%s(): Expected reduction dim %d to have non-zero size, but got shape %s", name,
                empty, SHAPE_TEXT(self));
}

Tensor *reduce_with(DType dtype, Tensor *self, const Reduction *reduction, ReduceParams params) {
    OWNED Tensor *result = TRY(tensor_empty(shape_list(&reduction->shape), dtype, self->device));
    if (UNLIKELY(is_meta(self)))
        TRY(log_reduce(result, TENSORS(self), params));
    return run_reduce(result, self, params) ? RETAIN(result) : NULL;
}

Tensor *reduce_to(DType dtype, Tensor *self, const Reduction *reduction, ReduceKind kind) {
    return reduce_with(dtype, self, reduction, (ReduceParams){kind, reduction->dims, 1, false});
}

Tensor *reduce_squares(DType dtype, Tensor *self, const Reduction *reduction, ReduceParams params) {
    if (!is_complex(self->dtype))
        return reduce_with(dtype, self, reduction, params);
    OWNED Tensor *parts = TRY(mt_view_as_real(self));
    params.dims |= (DimMask)1 << self->ndim;
    return reduce_with(dtype, parts, reduction, params);
}

Tensor *rounded_to(Tensor *self, DType dtype) {
    if (dtype == self->dtype || promote_dtypes(self->dtype, dtype) == dtype)
        return RETAIN(self);
    return mt_to_dtype(self, dtype, false, false, FORMAT_NONE);
}

Tensor *widened(Tensor *self) {
    return is_16_bit_float(self->dtype) ? mt_float(self, FORMAT_NONE) : RETAIN(self);
}

Tensor *restore_dims(Tensor *reduced, IntList shape, IntList dim) {
    if (reduced->ndim == 0 || reduced->ndim == shape.count)
        return RETAIN(reduced);
    Reduction reduction;
    TRY(plan_reduction("restore_dims", shape, dim, KEEP_DIM, &reduction));
    return mt_view(reduced, shape_list(&reduction.shape));
}

Tensor *unreduce(Tensor *reduced, IntList shape, IntList dim) {
    OWNED Tensor *kept = TRY(restore_dims(reduced, shape, dim));
    return mt_expand(kept, shape);
}

int64_t reduced_count(IntList shape, IntList dim) {
    if (dim.count <= 0 || shape.count == 0)
        return product(shape.items, 0, shape.count);
    int64_t count = 1;
    for (int64_t i = 0; i < dim.count; i++)
        count *= shape.items[(dim.items[i] + shape.count) % shape.count];
    return count;
}

Tensor *share_among(Tensor *chosen, Tensor *grad, IntList dim) {
    OWNED Tensor *count = TRY(mt_sum(chosen, dim, KEEP_DIM, DTYPE_NONE));
    OWNED Tensor *whole = TRY(restore_dims(grad, shape_of(chosen), dim));
    OWNED Tensor *share = TRY(mt_div(whole, count));
    return mt_mul(share, chosen);
}

Tensor *send_to_indices(Tensor *grad, IntList shape, int64_t dim, Tensor *indices) {
    bool dropped = grad->ndim < shape.count;
    OWNED Tensor *source = dropped ? TRY(mt_unsqueeze(grad, dim)) : RETAIN(grad);
    OWNED Tensor *places = dropped ? TRY(mt_unsqueeze(indices, dim)) : RETAIN(indices);
    OWNED Tensor *zeros = TRY(mt_zeros(shape, grad->dtype, grad->device));
    return mt_scatter_add_(zeros, dim, places, source);
}

Tensor *divide_unless_zero(Tensor *grad, Tensor *length) {
    OWNED Tensor *zero = TRY(mt_logical_not(length));
    OWNED Tensor *divisor = TRY(mt_masked_fill(length, zero, scalar_int(1)));
    OWNED Tensor *quotient = TRY(mt_div(grad, divisor));
    return mt_masked_fill(quotient, zero, scalar_int(0));
}
