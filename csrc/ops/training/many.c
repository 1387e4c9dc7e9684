#include "generated/ops/training/many.h"

#include "ops/training/many.h"

static bool lies_like(const Tensor *tensor, const Tensor *model) {
    if (tensor->contiguous && model->contiguous)
        return true;
    for (int d = 0; d < model->ndim; d++)
        if (model->sizes[d] > 1 && tensor->strides[d] != model->strides[d])
            return false;
    return is_dense(model);
}

Tensors *packed_like(TensorList tensors, TensorList models) {
    OWNED Tensors *packed = TRY(tensors_from(tensors));
    for (int64_t i = 0; i < tensors.count; i++) {
        Tensor *tensor = tensors.items[i],
               *model = models.count > 0 ? models.items[i % models.count] : tensor;
        if (LIKELY(lies_like(tensor, model)))
            continue;
        TRY(tensors_put(packed, i, tensor_empty_like(model)));
        TRY(run_copy(tensors_at(packed, i), tensor));
    }
    return RETAIN(packed);
}

bool write_back(TensorList tensors, Tensors *packed) {
    for (int64_t i = 0; i < tensors.count; i++)
        if (tensors_at(packed, i) != tensors.items[i])
            TRY(run_copy(tensors.items[i], tensors_at(packed, i)));
    return true;
}

bool check_single(const char *name, const char *parameter, const Tensor *tensor, DType dtype) {
    if (!tensor || (tensor->numel == 1 && tensor->dtype == dtype))
        return true;
    return fail(PyExc_RuntimeError,
                "%s: %s must be a 1-element %s tensor, but it is %s of shape %s", name, parameter,
                dtype_name(dtype), dtype_name(tensor->dtype), SHAPE_TEXT(tensor));
}
