// Pointwise operators. Each is compiled for its operands' dtypes, so casts cost no pass of their own.
#include "generated/cuda/pointwise.h"

#include "core/params/pointwise.h"
#include "cuda/pointwise.h"
#include "cuda/walk.h"

_Static_assert(POINTWISE_NUMBERS == MAX_POINTWISE_SCALARS, "the arguments carry every number");

enum { PACK_BYTES = 16, WIDEST_PACK = 8, FIRST_INPUT_TYPE = 3 };

// Whether each run of `width` elements is aligned and contiguous, or one value, in every operand.
static bool allows_packs(const Walk *walk, const Plan *plan, int width) {
    if (walk->ndim > 1 && walk->sizes[0].divisor % width)
        return false;
    for (int i = 0; i < plan->count; i++) {
        int64_t size = dtype_size(plan->dtypes[i]), offsets = (int64_t)walk->data[i];
        if (i > 0 && walk->strides[0][i] == 0)
            continue;
        for (int d = 1; d < walk->ndim; d++)
            offsets |= walk->strides[d][i];
        if (walk->strides[0][i] != size || offsets % (size * width))
            return false;
    }
    return true;
}

Status launch_pointwise(Program *program, const Plan *plan, PointwiseArguments *arguments) {
    int64_t widest = dtype_size(plan->dtypes[0]);
    for (int i = 1; i < plan->count; i++)
        widest = max_int(widest, dtype_size(program->types[FIRST_INPUT_TYPE + i - 1]));
    int width = program->numbers[1] = (int)min_int(PACK_BYTES / widest, WIDEST_PACK);
    Walk *walk = &arguments->walk;
    Walks walks;
    for (walks_init(&walks, plan); walks_next(&walks, walk);) {
        arguments->packs = width > 1 && allows_packs(walk, plan, width) ? walk->numel / width : 0;
        arguments->threads = walk->numel - arguments->packs * (width - 1);
        TRY_STATUS(cuda_launch(program, GRID(ceil_div(arguments->threads, POINTWISE_THREADS)),
                               POINTWISE_THREADS, arguments));
    }
    return STATUS_OK;
}

HOST_AWARE_KERNEL(pointwise, Out out, InList inputs, const PointwiseKernel *kernel, DType common,
                  const Scalar *scalars) {
    DType arithmetic = arithmetic_dtype(common);
    Program program = {kernel->program, "pointwise", .types = {arithmetic, common, out->dtype}};
    PointwiseArguments arguments;
    const Array *operands[MAX_OPERANDS] = {out};
    for (int i = 0; i < inputs.count; i++) {
        const Array *input = operands[i + 1] = &inputs.items[i];
        bool mask = has_bit(kernel->masks, i);
        bool rounded = !mask && needs_rounding(kernel, input, common);
        if (!input->on_host) {
            program.types[FIRST_INPUT_TYPE + i] = input->dtype;
            program.numbers[0] |= rounded << i;
            continue;
        }
        Scalar value = scalar_load(input->data, input->dtype);
        if (rounded) {
            scalar_store(&arguments.given[i], common, value);
            value = scalar_load(&arguments.given[i], common);
        }
        scalar_store(&arguments.given[i], mask ? DTYPE_BOOL : arithmetic, value);
    }
    for (int i = 0; i < kernel->n_scalars; i++)
        scalar_store(&arguments.numbers[i], arithmetic, scalars[i]);
    if (kernel->fault) {
        arguments.fault_slot = cuda_fault_slot();
        arguments.fault_code = cuda_fault_code(STATUS_RUNTIME_ERROR, kernel->fault);
    }
    Plan plan;
    plan_init(&plan, MEMORY_ORDER, (int)inputs.count + 1, operands);
    return launch_pointwise(&program, &plan, &arguments);
}
