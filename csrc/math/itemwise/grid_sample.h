// Sampling at the points of a grid, which are the columns. The input is [batch, channels, area],
// the grid [batch, points, rank], and the samples [batch, channels, points].
#include "math/scalar/grid_taps.h"

// A row is a group of channels of one image.
ITEMWISE(sample_grid, floating, real *out, const real *in, const real *grid, GridSampling plan) {
    int64_t image = row / plan.groups, first = row % plan.groups * GRID_GROUP,
            width = plan.sizes[0];
    int64_t count = min_int(GRID_GROUP, plan.channels - first);
    const real *point = grid + (image * columns + column) * plan.rank;
    in += (image * plan.channels + first) * plan.area;
    out += (image * plan.channels + first) * columns + column;
    FOR_GRID(Square) square;
    if (FOR_GRID(find_square)(&square, &plan, point)) {
        real x = square.right, y = square.below;
        in += square.cell;
        for (int64_t c = 0; c < count; c++, in += plan.area)
            out[c * columns] = (in[0] * (1 - x) + in[1] * x) * (1 - y) +
                               (in[width] * (1 - x) + in[width + 1] * x) * y;
        return;
    }
    FOR_GRID(Taps) taps;
    FOR_GRID(find_taps)(&taps, &plan, point, plan.orders);
    // As in PyTorch, blending in an image at a point that is not finite gives NaN, and not zero.
    bool blends = plan.rank == 2 && plan.mode != GRID_NEAREST && plan.padding == OUTSIDE_ZEROS;
    real empty = blends ? point[0] * 0 + point[1] * 0 : 0;
    for (int64_t c = 0; c < count; c++)
        out[c * columns] = empty + FOR_GRID(weigh_taps)(&taps, in + c * plan.area);
}

// The transpose, which adds to `out`.
ITEMWISE(splat_grid, floating, real *out, const real *samples, const real *grid,
         GridSampling plan) {
    int64_t image = row / plan.groups, first = row % plan.groups * GRID_GROUP,
            width = plan.sizes[0];
    int64_t count = min_int(GRID_GROUP, plan.channels - first);
    const real *point = grid + (image * columns + column) * plan.rank;
    out += (image * plan.channels + first) * plan.area;
    samples += (image * plan.channels + first) * columns + column;
    FOR_GRID(Square) square;
    if (FOR_GRID(find_square)(&square, &plan, point)) {
        real x = square.right, y = square.below;
        out += square.cell;
        for (int64_t c = 0; c < count; c++, out += plan.area) {
            real upper = samples[c * columns] * (1 - y), lower = samples[c * columns] * y;
            ACCUMULATE(out, upper * (1 - x));
            ACCUMULATE(out + 1, upper * x);
            ACCUMULATE(out + width, lower * (1 - x));
            ACCUMULATE(out + width + 1, lower * x);
        }
        return;
    }
    FOR_GRID(Taps) taps;
    FOR_GRID(find_taps)(&taps, &plan, point, plan.orders);
    for (int64_t c = 0; c < count; c++)
        for (int k = 0; k < taps.count; k++)
            ACCUMULATE(out + c * plan.area + taps.cells[k], taps.weights[k] * samples[c * columns]);
}

// Each group's part of the grid's gradient: `out` is [batch, groups, points, rank].
ITEMWISE(grid_slopes, floating, real *out, const real *grad, const real *in, const real *grid,
         GridSampling plan) {
    int64_t image = row / plan.groups, first = row % plan.groups * GRID_GROUP,
            width = plan.sizes[0];
    int64_t count = min_int(GRID_GROUP, plan.channels - first);
    const real *point = grid + (image * columns + column) * plan.rank;
    in += (image * plan.channels + first) * plan.area;
    grad += (image * plan.channels + first) * columns + column;
    out += (row * columns + column) * plan.rank;
    FOR_GRID(Square) square;
    if (FOR_GRID(find_square)(&square, &plan, point)) {
        real x = square.right, y = square.below, by_x = 0, by_y = 0;
        in += square.cell;
        for (int64_t c = 0; c < count; c++, in += plan.area) {
            by_x +=
                grad[c * columns] * ((in[1] - in[0]) * (1 - y) + (in[width + 1] - in[width]) * y);
            by_y +=
                grad[c * columns] * ((in[width] - in[0]) * (1 - x) + (in[width + 1] - in[1]) * x);
        }
        out[0] = by_x * FOR_GRID(scale_of)(&plan, 0);
        out[1] = by_y * FOR_GRID(scale_of)(&plan, 1);
        return;
    }
    for (int axis = 0; axis < plan.rank; axis++) {
        FOR_GRID(Taps) taps;
        FOR_GRID(find_taps)(&taps, &plan, point, plan.orders + (1 << axis * ORDER_BITS));
        real sum = 0;
        for (int64_t c = 0; c < count; c++)
            sum += grad[c * columns] * FOR_GRID(weigh_taps)(&taps, in + c * plan.area);
        out[axis] = sum;
    }
}
