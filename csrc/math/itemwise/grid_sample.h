// Sampling at the points of a grid. A column is a block of points. The input is [batch, channels,
// area], the grid [batch, points, rank], and the samples [batch, channels, points].
#include "math/scalar/grid_taps.h"

// A row is a group of channels of one image.
ITEMWISE(sample_grid, floating, real *out, const real *in, const real *grid, GridSampling plan) {
    int64_t image = row / plan.groups, first = row % plan.groups * GRID_GROUP,
            start = column * GRID_BLOCK;
    int count = (int)min_int(GRID_BLOCK, plan.points - start);
    const real *points = grid + (image * plan.points + start) * plan.rank;
    FOR_GRID(Taps) taps;
    FOR_GRID(find_taps)(&taps, &plan, points, count, plan.orders);
    // As in PyTorch, blending in an image at a point that is not finite gives NaN, and not zero.
    real empty[GRID_BLOCK] = {0};
    if (plan.rank == 2 && plan.mode != GRID_NEAREST && plan.padding == OUTSIDE_ZEROS)
        for (int p = 0; p < count; p++)
            empty[p] += points[2L * p] * 0 + points[2L * p + 1] * 0;
    for (int64_t c = first; c < min_int(first + GRID_GROUP, plan.channels); c++) {
        const real *plane = in + (image * plan.channels + c) * plan.area;
        real sums[GRID_BLOCK];
        FOR_EACH_POINT (p)
            sums[p] = empty[p];
        for (int k = 0; k < taps.count; k++)
            FOR_EACH_POINT (p)
                sums[p] += FOR_GRID(weighted)(taps.weights[k][p], plane[taps.cells[k][p]]);
        real *samples = out + (image * plan.channels + c) * plan.points + start;
        if (count == GRID_BLOCK)
            FOR_EACH_POINT (p)
                samples[p] = sums[p];
        else
            memcpy(samples, sums, count * sizeof(real));
    }
}

// The transpose, which adds to `out`.
ITEMWISE(splat_grid, floating, real *out, const real *samples, const real *grid,
         GridSampling plan) {
    int64_t image = row / plan.groups, first = row % plan.groups * GRID_GROUP,
            start = column * GRID_BLOCK;
    int count = (int)min_int(GRID_BLOCK, plan.points - start);
    FOR_GRID(Taps) taps;
    FOR_GRID(find_taps)(&taps, &plan, grid + (image * plan.points + start) * plan.rank, count,
                        plan.orders);
    for (int64_t c = first; c < min_int(first + GRID_GROUP, plan.channels); c++) {
        real *plane = out + (image * plan.channels + c) * plan.area;
        real values[GRID_BLOCK], terms[GRID_BLOCK];
        FOR_GRID(read_block)(values, samples + (image * plan.channels + c) * plan.points + start,
                             count, 1);
        for (int k = 0; k < taps.count; k++) {
            FOR_EACH_POINT (p)
                terms[p] = FOR_GRID(weighted)(taps.weights[k][p], values[p]);
            for (int p = 0; p < count; p++)
                ACCUMULATE(plane + taps.cells[k][p], terms[p]);
        }
    }
}

// The gradient by the grid. A row is an image.
ITEMWISE(grid_slopes, floating, real *out, const real *grad, const real *in, const real *grid,
         GridSampling plan) {
    int64_t start = column * GRID_BLOCK, at = (row * plan.points + start) * plan.rank;
    int count = (int)min_int(GRID_BLOCK, plan.points - start);
    real products[16][GRID_BLOCK], values[GRID_BLOCK];
    for (int axis = 0; axis < plan.rank; axis++) {
        FOR_GRID(Taps) taps;
        FOR_GRID(find_taps)(&taps, &plan, grid + at, count, plan.orders + (1 << axis * ORDER_BITS));
        for (int k = 0; k < taps.count && axis == 0; k++) // the cells are the same for each axis
            FOR_EACH_POINT (p)
                products[k][p] = 0;
        for (int64_t c = 0; c < plan.channels && axis == 0; c++) {
            const real *plane = in + (row * plan.channels + c) * plan.area;
            FOR_GRID(read_block)(values, grad + (row * plan.channels + c) * plan.points + start,
                                 count, 1);
            for (int k = 0; k < taps.count; k++)
                FOR_EACH_POINT (p)
                    products[k][p] += values[p] * plane[taps.cells[k][p]];
        }
        FOR_EACH_POINT (p)
            values[p] = 0;
        for (int k = 0; k < taps.count; k++)
            FOR_EACH_POINT (p)
                values[p] += FOR_GRID(weighted)(taps.weights[k][p], products[k][p]);
        for (int p = 0; p < count; p++)
            out[at + (int64_t)p * plan.rank + axis] = values[p];
    }
}
