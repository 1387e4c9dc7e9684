// Copying with broadcasting and conversion.
#include "generated/cpu/copy.h"

#include "cpu/tiles.h"

enum { TILE = 4096 };

static Status copy_tiles(const void *context, int64_t begin, int64_t end) {
    const Tiling *tiling = context;
    const Plan *plan = tiling->plan;
    Tile tile;
    for (tile_seek(&tile, tiling, begin, end); tile_next(&tile);) {
        cpu_cast_tile(tile.data[0], plan->dtypes[0], plan->strides[0][0], plan->strides[1][0],
                      tile.data[1], plan->dtypes[1], plan->strides[0][1], plan->strides[1][1],
                      tile.columns, tile.rows);
    }
    return STATUS_OK;
}

// `in` broadcasts to `out`. They have any dtypes and strides, and do not overlap.
KERNEL(copy, Out out, In in) {
    if (out->numel == 0)
        return STATUS_OK;
    if (out->numel < GRAIN && out->contiguous &&
        (in->numel == 1 || (in->contiguous && in->numel == out->numel))) {
        int64_t stride = in->numel == out->numel ? dtype_size(in->dtype) : 0;
        cpu_cast_strided(out->data, out->dtype, dtype_size(out->dtype), in->data, in->dtype, stride,
                         out->numel);
        return STATUS_OK;
    }
    Plan plan;
    Tiling tiling;
    plan_init(&plan, MEMORY_ORDER, 2, (const Array *[]){out, in});
    tiling_init(&tiling, &plan, TILE);
    return parallel_for(tiling.count, grain_for(tiling.columns * tiling.rows / 2), copy_tiles,
                        &tiling);
}

KERNEL(fill, Out out, Scalar value) {
    _Alignas(16) char element[16];
    Array in;
    scalar_store(element, out->dtype, value);
    array_init(&in, element, out->dtype, EMPTY_INTS, NULL);
    return cpu_copy(out, &in);
}
