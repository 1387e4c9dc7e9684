#include "generated/cuda/staging.h"

#include "cuda/staging.h"

Status stage_new(Staged *staged, IntList sizes, DType dtype, const int64_t *strides) {
    staged->memory = cuda_scratch(product(sizes.items, 0, sizes.count) * dtype_size(dtype));
    if (!staged->memory)
        return latest_status();
    array_init(&staged->array, staged->memory, dtype, sizes, strides);
    return STATUS_OK;
}

static bool has_strides(const Array *array, const int64_t *strides) {
    if (!strides)
        return array->contiguous;
    for (int d = 0; d < array->ndim; d++)
        if (array->sizes[d] != 1 && array->strides[d] != strides[d])
            return false;
    return true;
}

Status stage_result(Staged *staged, Out original, DType dtype, const int64_t *strides) {
    if (original->dtype != dtype || !has_strides(original, strides))
        return stage_new(staged, array_shape(original), dtype, strides);
    array_init(&staged->array, original->data, dtype, array_shape(original), strides);
    return STATUS_OK;
}

Status stage_input(Staged *staged, In original, DType dtype, const int64_t *strides) {
    TRY_STATUS(stage_result(staged, original, dtype, strides));
    return staged->memory ? cuda_copy(&staged->array, original) : STATUS_OK;
}

Status finish_result(const Staged *staged, Out original) {
    return staged->memory ? cuda_copy(original, &staged->array) : STATUS_OK;
}

const Array *view_transposed(Array *view, const Array *array) {
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS];
    for (int d = 0, last = array->ndim - 1; d <= last; d++) {
        int from = d < last - 1 ? d : 2 * last - 1 - d;
        sizes[d] = array->sizes[from], strides[d] = array->strides[from];
    }
    return view_into(view, array, 0, (IntList){sizes, array->ndim}, strides);
}
