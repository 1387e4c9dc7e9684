// Sampling at the points of a grid. A derivative by a coordinate is the same sampling with other
// weights, so two primitives, each the transpose of the other, give derivatives of every order.
#include "generated/ops/nn/grid_sample.h"

#include "core/params/grid.h"
#include "ops/reductions/reduction.h"

static GridSampling plan_sampling(IntList shape, const Tensor *grid, int64_t mode, int64_t padding,
                                  bool align_corners, int64_t orders) {
    GridSampling plan = {
        .channels = shape.items[1],
        .groups = ceil_div(shape.items[1], GRID_GROUP),
        .area = product(shape.items, 2, shape.count),
        .points = product(grid->sizes, 1, grid->ndim - 1),
        .rank = (int)shape.count - 2,
        .mode = mode,
        .padding = padding,
        .align_corners = align_corners,
        .orders = (int)orders,
    };
    for (int axis = 0; axis < plan.rank; axis++)
        plan.sizes[axis] = (int32_t)shape.items[shape.count - 1 - axis];
    return plan;
}

static int64_t block_count(const Tensor *grid) {
    int64_t block = grid->device.type == DEVICE_CPU ? CPU_GRID_BLOCK : CUDA_GRID_BLOCK;
    return ceil_div(product(grid->sizes, 1, grid->ndim - 1), block);
}

// The gradient by the grid of the sum of `factors` times the samples of `input`.
static Tensor *grid_gradient(Tensor *factors, Tensor *input, Tensor *grid, int64_t mode,
                             int64_t padding, bool align_corners, int64_t orders) {
    GridSampling plan = plan_sampling(shape_of(input), grid, mode, padding, align_corners, orders);
    if (is_recording()) {
        OWNED Tensors *parts = TRY(tensors_new(plan.rank));
        for (int axis = 0; axis < plan.rank; axis++) {
            OWNED Tensor *slopes = TRY(mt__sample_grid(input, grid, mode, padding, align_corners,
                                                       orders + (1 << axis * ORDER_BITS)));
            OWNED Tensor *terms = TRY(mt_mul(factors, slopes));
            TRY(tensors_put(parts, axis, mt_sum(terms, INTS(1), DROP_DIM, DTYPE_NONE)));
        }
        return mt_stack(tensors_list(parts), -1);
    }
    OWNED Tensor *out = TRY(mt_zeros(shape_of(grid), grid->dtype, grid->device));
    if (mode == GRID_NEAREST)
        return RETAIN(out);
    OWNED Tensor *plain_factors = TRY(mt_resolve_neg(factors));
    OWNED Tensor *plain_input = TRY(mt_resolve_neg(input));
    OWNED Tensor *plain_grid = TRY(mt_resolve_neg(grid));
    TRY(run_grid_slopes(grid->sizes[0], block_count(grid), out, plain_factors, plain_input,
                        plain_grid, plan));
    return RETAIN(out);
}

/* op _sample_grid(Tensor input, Tensor grid, int mode, int padding, bool align_corners, int orders)
 *       -> Tensor
 *   See GridSampling.
 *   forms:   none
 *   node:    GridSamplerBackward0
 *   d input: _splat_grid(grad, grid, input.shape, mode, padding, align_corners, orders)
 *   d grid:  grid_gradient(grad, input, grid, mode, padding, align_corners, orders)
 */
static Tensor *sample(Tensor *input, Tensor *grid, int64_t mode, int64_t padding,
                      bool align_corners, int64_t orders) {
    GridSampling plan = plan_sampling(shape_of(input), grid, mode, padding, align_corners, orders);
    Shape shape;
    shape_assign(&shape, shape_of(input));
    copy_ints(shape.sizes + 2, grid->sizes + 1, plan.rank);
    OWNED Tensor *out = TRY(tensor_empty(shape_list(&shape), input->dtype, input->device));
    TRY(run_sample_grid(grid->sizes[0] * plan.groups, block_count(grid), out, input, grid, plan));
    return RETAIN(out);
}

/* op _splat_grid(Tensor samples, Tensor grid, int[] shape, int mode, int padding,
 *                bool align_corners, int orders) -> Tensor
 *   forms:     none
 *   d samples: _sample_grid(grad, grid, mode, padding, align_corners, orders)
 *   d grid:    grid_gradient(samples, grad, grid, mode, padding, align_corners, orders)
 */
static Tensor *splat(Tensor *samples, Tensor *grid, IntList shape, int64_t mode, int64_t padding,
                     bool align_corners, int64_t orders) {
    GridSampling plan = plan_sampling(shape, grid, mode, padding, align_corners, orders);
    OWNED Tensor *out = TRY(mt_zeros(shape, samples->dtype, samples->device));
    TRY(run_splat_grid(grid->sizes[0] * plan.groups, block_count(grid), out, samples, grid, plan));
    return RETAIN(out);
}

// `ndim` is the rank that the input must have, or 0 for either.
static Tensor *checked_sample(const char *name, int64_t ndim, Tensor *input, Tensor *grid,
                              int64_t mode, int64_t padding, bool align_corners) {
    const char *problem = NULL;
    if (grid->ndim != input->ndim ||
        (ndim ? input->ndim != ndim : input->ndim < 4 || input->ndim > 5))
        problem = ndim == 4   ? "expected 4D input and grid"
                  : ndim == 5 ? "expected 5D input and grid"
                              : "expected 4D or 5D input and grid with same number of dimensions";
    else if (grid->sizes[0] != input->sizes[0])
        problem = "expected grid and input to have same batch size";
    else if (grid->sizes[grid->ndim - 1] != input->ndim - 2)
        problem = input->ndim == 4 ? "expected grid to have size 2 in last dimension"
                                   : "expected grid to have size 3 in last dimension";
    else if (product(input->sizes, 2, input->ndim) == 0)
        problem = "expected input to have non-empty spatial dimensions";
    else if (product(input->sizes, 2, input->ndim) > INT32_MAX / 2)
        problem = "a channel must have fewer than 2**30 elements";
    else if (mode == GRID_CUBIC && input->ndim != 4)
        problem = "bicubic interpolation only supports 4D input";
    if (problem)
        return fail(PyExc_RuntimeError,
                    "%s: %s, but got input with sizes %s and grid with sizes %s", name, problem,
                    SHAPE_TEXT(input), SHAPE_TEXT(grid));
    if (mode < 0 || mode > GRID_CUBIC || padding < 0 || padding > OUTSIDE_REFLECTION)
        return fail(
            PyExc_RuntimeError,
            "%s: interpolation_mode and padding_mode must be 0, 1 or 2, but got %ld and %ld", name,
            mode, padding);
    TRY(check_kind(name, input, KIND_FLOATING) &&
        check_same_dtype(name, "input", input, "grid", grid));
    return mt__sample_grid(input, grid, mode, padding, align_corners, 0);
}

/* op grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode,
 *                 bool align_corners) -> Tensor
 *   nn.functional.grid_sample, with numbers for its modes.
 *   autocast: cpu=float32 cuda=promote
 *   is: checked_sample("grid_sampler", 0, input, grid, interpolation_mode, padding_mode, align_corners)
 */

/* op grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode,
 *                    bool align_corners) -> Tensor
 *   grid_sampler for images.
 *   autocast: cpu=float32
 *   is: checked_sample("grid_sampler_2d", 4, input, grid, interpolation_mode, padding_mode,
 *                      align_corners)
 */

/* op grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode,
 *                    bool align_corners) -> Tensor
 *   grid_sampler for volumes.
 *   autocast: cpu=float32
 *   is: checked_sample("grid_sampler_3d", 5, input, grid, interpolation_mode, padding_mode,
 *                      align_corners)
 */

// 1, 0, or -1 with an exception.
static int corners_aligned(const char *name, PyObject *given) {
    if (given && given != Py_None)
        return PyObject_IsTrue(given);
    return warn(PyExc_UserWarning,
                "%s: align_corners is False by default, but was True in old versions of PyTorch. "
                "Please specify it.",
                name)
               ? 0
               : -1;
}

/* op grid_sample(Tensor input, Tensor grid, str mode="bilinear", str padding_mode="zeros",
 *                object align_corners=None) -> Tensor
 *   The values of images or volumes at the points (x, y[, z]) of `grid`, where -1 and 1 are the
 *   outer edges, or with `align_corners` the centres of the outer cells.
 *   module: nn
 */
static Tensor *grid_sample(Tensor *input, Tensor *grid, const char *mode, const char *padding_mode,
                           PyObject *align_corners) {
    const char *name = "grid_sample";
    int blend = TRY_INT(choose(name, "mode", mode, "bilinear|nearest|bicubic", PyExc_ValueError));
    int padding = TRY_INT(
        choose(name, "padding_mode", padding_mode, "zeros|border|reflection", PyExc_ValueError));
    return mt_grid_sampler(input, grid, blend, padding,
                           TRY_INT(corners_aligned(name, align_corners)));
}

// The homogeneous coordinates of the cells of an image or volume, as [cells, rank + 1].
static Tensor *cell_centres(IntList sizes, bool align_corners, DType dtype, Device device) {
    int rank = (int)sizes.count;
    int64_t shape[4] = {0};
    copy_ints(shape, sizes.items, rank);
    shape[rank] = rank + 1;
    OWNED Tensor *points = TRY(mt_ones((IntList){shape, rank + 1}, dtype, device));
    for (int d = 0; d < rank; d++) {
        double count = (double)sizes.items[d],
               end = align_corners && count > 1 ? 1 : (count - 1) / count;
        OWNED Tensor *line =
            TRY(mt_linspace(scalar_float(-end), scalar_float(end), sizes.items[d], dtype, device));
        OWNED Tensor *coordinate = TRY(mt_select(points, rank, rank - 1 - d));
        OWNED Tensor *along = TRY(mt_transpose(coordinate, d, -1));
        DISCARD(mt_copy_(along, line, false));
    }
    return mt_flatten(points, 0, -2);
}

/* op affine_grid_generator(Tensor theta, int[] size, bool align_corners) -> Tensor
 *   nn.functional.affine_grid.
 *   autocast: cuda=promote
 */
static Tensor *affine_points(Tensor *theta, IntList size, bool align_corners) {
    int64_t rank = size.count - 2, shape[5];
    bool fits = (rank == 2 || rank == 3) &&
                ints_equal(shape_of(theta), INTS(size.items[0], rank, rank + 1));
    for (int64_t d = 0; fits && d < rank; d++)
        fits = (shape[1 + d] = size.items[2 + d]) > 0;
    if (!fits)
        return fail(PyExc_RuntimeError,
                    "affine_grid: expected theta [N, 2, 3] with size [N, C, H, W], or [N, 3, 4] "
                    "with [N, C, D, H, W], but got %s with %s",
                    SHAPE_TEXT(theta), INTS_TEXT(size));
    TRY(check_kind("affine_grid", theta, KIND_FLOATING));
    shape[0] = size.items[0];
    shape[1 + rank] = rank;
    OWNED Tensor *wide = TRY(widened(theta));
    OWNED Tensor *maps = TRY(mt_transpose(wide, 1, 2));
    OWNED Tensor *cells =
        TRY(cell_centres((IntList){shape + 1, rank}, align_corners, wide->dtype, wide->device));
    OWNED Tensor *batch = TRY(mt_expand(cells, INTS(shape[0], -1, -1)));
    OWNED Tensor *points = TRY(mt_bmm(batch, maps));
    if (points->dtype == wide->dtype) // otherwise autocast has chosen
        REPLACE(points, TRY(mt_to_dtype(points, theta->dtype, false, false, FORMAT_NONE)));
    return mt_view(points, (IntList){shape, size.count});
}

/* op affine_grid(Tensor theta, int[] size, object align_corners=None) -> Tensor
 *   The grid for grid_sample that applies a batch of affine maps to an output of shape `size`.
 *   module: nn
 */
static Tensor *affine_grid(Tensor *theta, IntList size, PyObject *align_corners) {
    bool aligned = TRY_INT(corners_aligned("affine_grid", align_corners));
    int64_t rank = size.count - 2;
    if (!is_floating(theta->dtype))
        return fail(PyExc_ValueError,
                    "affine_grid: Expected theta to have floating point type, but got %s",
                    dtype_name(theta->dtype));
    if (rank != 2 && rank != 3)
        return fail(PyExc_NotImplementedError,
                    "affine_grid only supports 4D and 5D sizes, but got size %s", INTS_TEXT(size));
    if (theta->ndim != 3 || theta->sizes[1] != rank || theta->sizes[2] != rank + 1)
        return fail(PyExc_ValueError,
                    "affine_grid: Expected a batch of %ldD affine matrices of shape Nx%ldx%ld for "
                    "size %s. Got %s.",
                    rank, rank, rank + 1, INTS_TEXT(size), SHAPE_TEXT(theta));
    for (int64_t d = 0; d < size.count; d++)
        if (size.items[d] <= 0)
            return fail(PyExc_ValueError,
                        "affine_grid: Expected non-zero, positive output size. Got %s",
                        INTS_TEXT(size));
    return mt_affine_grid_generator(theta, size, aligned);
}

#include "generated/ops/nn/grid_sample.inc"
