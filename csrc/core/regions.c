#include "core/regions.h"

int64_t place_part(Array *place, Out out, const Array *part, int64_t dim, int64_t start) {
    bool stacked = part->ndim < out->ndim;
    int64_t strides[MAX_DIMS];
    for (int d = 0; d < part->ndim; d++)
        strides[d] = out->strides[d + (stacked && d >= dim)];
    array_init(place, (char *)out->data + start * out->strides[dim] * dtype_size(out->dtype),
               out->dtype, array_shape(part), strides);
    return stacked ? 1 : part->sizes[dim];
}

void mirror_array(Array *mirror, In in, DimMask dims) {
    array_init(mirror, in->data, in->dtype, array_shape(in), in->strides);
    FOR_EACH_BIT (d, dims) {
        mirror->data =
            (char *)mirror->data + (in->sizes[d] - 1) * in->strides[d] * dtype_size(in->dtype);
        mirror->strides[d] = -in->strides[d];
        mirror->contiguous = false;
    }
}

void lookup_operands(Array operands[3], In values, In table, In index, const Lookup *lookup) {
    IntList shape = shape_list(&lookup->shape);
    int64_t strides[MAX_DIMS] = {0};
    for (int d = 0, own = values->ndim - lookup->shape.ndim; d < shape.count; d++, own++)
        strides[d] = own >= 0 && values->sizes[own] != 1 ? values->strides[own] : 0;
    array_init(&operands[VALUES], values->data, values->dtype, shape, strides);
    array_init(&operands[TABLE], table->data, table->dtype, shape, lookup->table_strides);
    array_init(&operands[INDEX], index->data, index->dtype, shape, lookup->index_strides);
}

void plan_lookup(Plan *plan, PlanOrder order, In values, In table, In index, const Lookup *lookup) {
    Array arrays[3];
    lookup_operands(arrays, values, table, index, lookup);
    plan_init(plan, order, 3, (const Array *[]){arrays, arrays + 1, arrays + 2});
}
