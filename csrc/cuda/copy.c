// Copying within one device, with broadcasting and conversion.
#include "generated/cuda/copy.h"

#include "cuda/kernels/transpose.h"
#include "cuda/numbers.h"
#include "cuda/pointwise.h"
#include "cuda/walk.h"

// The dimension along which the input is contiguous, if the output is so along another, or 0.
static int transposed_dim(const Plan *plan) {
    const int64_t least = TRANSPOSE_TILE / 2;
    if (plan->strides[0][0] != dtype_size(plan->dtypes[0]) || plan->sizes[0] < least ||
        plan->strides[0][1] <= dtype_size(plan->dtypes[1]) || plan->ndim > WALK_DIMS)
        return 0;
    for (int d = 1; d < plan->ndim; d++)
        if (plan->strides[d][1] == dtype_size(plan->dtypes[1]) && plan->sizes[d] >= least)
            return d;
    return 0;
}

// Returns false, with the plan as it was, if the tiles are too many for one launch.
static bool plan_tiles(Plan plan, int dim, TransposeArguments *arguments) {
    plan_swap_dims(&plan, 1, dim);
    arguments->columns = plan.sizes[0];
    arguments->rows = plan.sizes[1];
    arguments->out_row_step = plan.strides[1][0] / dtype_size(plan.dtypes[0]);
    arguments->in_column_step = plan.strides[0][1] / dtype_size(plan.dtypes[1]);
    for (int d = 0; d < 2; d++) {
        plan.sizes[d] = ceil_div(plan.sizes[d], TRANSPOSE_TILE);
        plan.strides[d][0] *= TRANSPOSE_TILE;
        plan.strides[d][1] *= TRANSPOSE_TILE;
    }
    plan.numel = product(plan.sizes, 0, plan.ndim);
    Walks walks;
    walks_init(&walks, &plan);
    return walks_next(&walks, &arguments->corners) && arguments->corners.numel == plan.numel;
}

HOST_AWARE_KERNEL(copy, Out out, In in) {
    if (in->on_host)
        return cuda_fill(out, scalar_load(in->data, in->dtype));
    if (out->numel == 0)
        return STATUS_OK;
    bool moves = out->dtype == in->dtype;
    DType to = moves ? dtype_for_moving(out->dtype) : out->dtype, from = moves ? to : in->dtype;
    Plan plan;
    plan_init(&plan, MEMORY_ORDER, 2, (const Array *[]){out, in});
    TransposeArguments tiles;
    int dim = transposed_dim(&plan);
    if (dim && plan_tiles(plan, dim, &tiles))
        return cuda_launch(&(Program){"transpose", "transpose", .types = {to, from}},
                           GRID(tiles.corners.numel), TRANSPOSE_THREADS, &tiles);
    PointwiseArguments arguments;
    return launch_pointwise(&(Program){"copy", "pointwise", .types = {to, to, to, from}}, &plan,
                            &arguments);
}

KERNEL(fill, Out out, Scalar value) {
    DType type = dtype_for_moving(out->dtype);
    PointwiseArguments arguments;
    scalar_store(&arguments.given[0], out->dtype, value);
    Array given;
    array_init(&given, NULL, out->dtype, EMPTY_INTS, NULL);
    Plan plan;
    plan_init(&plan, MEMORY_ORDER, 2, (const Array *[]){out, &given});
    return launch_pointwise(&(Program){"copy", "pointwise", .types = {type, type, type}}, &plan,
                            &arguments);
}

Status cuda_send_number(Array *array, void *target) {
    Scalar value = scalar_load(array->data, array->dtype);
    array->data = target;
    array->on_host = false;
    return cuda_fill(array, value);
}
