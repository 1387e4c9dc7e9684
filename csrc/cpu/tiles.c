#include "cpu/tiles.h"

enum { SQUARE_SIDE = 32, SHORT_ROW = 128, CACHE_LINE = 64 };

// The outer dimension along which some operand is packed while the inner one jumps, or 0.
static int transposed_dim(const Plan *plan) {
    for (int i = 1; i < plan->count; i++) {
        if (plan->strides[0][i] < CACHE_LINE)
            continue;
        for (int d = 1; d < plan->ndim; d++)
            if (plan->strides[d][i] == dtype_size(plan->dtypes[i]))
                return d;
    }
    return 0;
}

void tiling_init(Tiling *tiling, Plan *plan, int64_t capacity) {
    int transposed = transposed_dim(plan);
    if (transposed)
        plan_swap_dims(plan, 1, transposed);
    tiling->plan = plan;
    tiling->columns = min_int(plan->sizes[0], transposed ? SQUARE_SIDE : capacity);
    tiling->rows =
        tiling->columns < SHORT_ROW ? min_int(plan->sizes[1], capacity / tiling->columns) : 1;
    tiling->across = ceil_div(plan->sizes[0], tiling->columns);
    tiling->down = ceil_div(plan->sizes[1], tiling->rows);
    tiling->count = tiling->across * tiling->down * product(plan->sizes, 2, plan->ndim);
}

void tile_seek(Tile *tile, const Tiling *tiling, int64_t begin, int64_t end) {
    tile->tiling = tiling;
    tile->left = end - begin;
    tile->column = begin % tiling->across * tiling->columns;
    tile->row = begin / tiling->across % tiling->down * tiling->rows;
    cursor_seek(&tile->plane, tiling->plan, 2, begin / tiling->across / tiling->down);
}

bool tile_next(Tile *tile) {
    if (tile->left-- == 0)
        return false;
    const Plan *plan = tile->tiling->plan;
    tile->columns = min_int(tile->tiling->columns, plan->sizes[0] - tile->column);
    tile->rows = min_int(tile->tiling->rows, plan->sizes[1] - tile->row);
    for (int i = 0; i < plan->count; i++)
        tile->data[i] = tile->plane.data[i] + tile->column * plan->strides[0][i] +
                        tile->row * plan->strides[1][i];
    if ((tile->column += tile->columns) == plan->sizes[0]) {
        tile->column = 0;
        if ((tile->row += tile->rows) == plan->sizes[1]) {
            tile->row = 0;
            cursor_next(&tile->plane);
        }
    }
    return true;
}
