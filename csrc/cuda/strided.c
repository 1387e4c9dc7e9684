#include "cuda/strided.h"

Divisor make_divisor(int64_t value) {
    if (value <= 1 || value > INT32_MAX) // a kernel with such large sizes divides in 64 bits
        return (Divisor){value, 0, 0};
    Divider divider = divider_for((uint32_t)value);
    return (Divisor){value, divider.magic, divider.shift};
}

Status strided_init(Strided *strided, PlanOrder order, DimMask dims, const Array *first,
                    const Array *second, const Array *third) {
    const Array *operands[] = {first, second, third};
    int count = !second ? 1 : !third ? 2 : 3;
    Shape shape;
    shape.ndim = first->ndim;
    for (int d = 0; d < first->ndim; d++)
        shape.sizes[d] = has_bit(dims, d) ? first->sizes[d] : 1;
    Array parts[STRIDED_OPERANDS];
    for (int i = 0; i < count; i++) // of bytes, so that the plan's strides count elements
        array_init(&parts[i], NULL, DTYPE_UINT8, shape_list(&shape), operands[i]->strides);
    Plan plan;
    plan_init(&plan, order, count, (const Array *[]){&parts[0], &parts[1], &parts[2]});
    strided->ndim = plan.ndim - (plan.sizes[plan.ndim - 1] == 1);
    if (strided->ndim > STRIDED_DIMS)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "tensor has too many (>%d) dims: %d of them cannot be merged",
                            STRIDED_DIMS, strided->ndim);
    for (int d = 0; d < strided->ndim; d++) {
        strided->dims[d].size = make_divisor(plan.sizes[d]);
        for (int i = 0; i < STRIDED_OPERANDS; i++)
            strided->dims[d].strides[i] = i < count ? plan.strides[d][i] : 0;
    }
    return STATUS_OK;
}
