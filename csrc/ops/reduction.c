#include "generated/ops/reduction.h"

#include "ops/reduction.h"

static bool plan_for_shape(const char *name, IntList shape, IntList dim, Reduction *reduction) {
    TRY(wrap_dims(name, dim, shape.count, &reduction->dims));
    reduction->dims = (dim.count > 0 ? reduction->dims : ~(DimMask)0) & all_dims(shape.count);
    reduction->count = 1;
    shape_assign(&reduction->kept, shape);
    FOR_EACH_BIT (d, reduction->dims) {
        reduction->count *= shape.items[d];
        reduction->kept.sizes[d] = 1;
    }
    return true;
}

bool plan_reduction(const char *name, const Tensor *self, IntList dim, Reduction *reduction) {
    return plan_for_shape(name, shape_of(self), dim, reduction);
}

Tensor *finish_reduction(Tensor *result, const Reduction *reduction, bool keepdim) {
    if (!keepdim) {
        int64_t sizes[MAX_DIMS], ndim = 0;
        FOR_EACH_BIT (d, all_dims(reduction->kept.ndim) & ~reduction->dims) {
            sizes[ndim++] = reduction->kept.sizes[d];
        }
        TRY(tensor_set_geometry(result, 0, (IntList){sizes, ndim}, NULL));
    }
    return RETAIN(result);
}

Tensor *unreduce(Tensor *reduced, IntList shape, IntList dim) {
    if (reduced->ndim == 0 || reduced->ndim == shape.count)
        return mt_expand(reduced, shape);
    Reduction reduction;
    TRY(plan_for_shape("unreduce", shape, dim, &reduction));
    OWNED Tensor *kept = TRY(mt_view(reduced, shape_list(&reduction.kept)));
    return mt_expand(kept, shape);
}
