// Reading and writing through indices. An index out of range is reported as a fault; it reads zero
// or writes nothing, while the others take effect.
#include "generated/cuda/index.h"

#include "core/regions.h"
#include "core/switches.h"
#include "cuda/kernels/index.h"
#include "cuda/walk.h"

enum { WIDEST_ITEM = 16 };

// `walk` is a member of `arguments`.
static Status launch_walks(const Program *program, const Plan *plan, Walk *walk, void *arguments) {
    Walks walks;
    for (walks_init(&walks, plan); walks_next(&walks, walk);)
        TRY_STATUS(cuda_launch(program, GRID(ceil_div(walk->numel, INDEX_THREADS)), INDEX_THREADS,
                               arguments));
    return STATUS_OK;
}

static Status launch_lookup(const Program *program, const Plan *plan, IndexedDim dim) {
    static int code;
    code = code ? code : cuda_fault_code(STATUS_INDEX_ERROR, INDEX_COMPLAINT);
    IndexArguments a;
    a.dim = dim, a.fault_slot = cuda_fault_slot(), a.fault_code = code;
    return launch_walks(program, plan, &a.walk, &a);
}

// Where one index picks a packed row, neighbouring elements move together. Returns the bytes.
static int widen_items(Plan *plan, IndexedDim dim) {
    int64_t size = dtype_size(plan->dtypes[TABLE]), *steps = plan->strides[0];
    if (steps[INDEX] || steps[TABLE] != size || steps[VALUES] != size)
        return (int)size;
    int64_t offsets = WIDEST_ITEM | plan->sizes[0] * size | dim.stride;
    for (int i = VALUES; i <= TABLE; i++) {
        offsets |= (int64_t)plan->data[i];
        for (int d = 1; d < plan->ndim; d++)
            offsets |= plan->strides[d][i];
    }
    int64_t width = max_int(offsets & -offsets, size);
    plan->sizes[0] /= width / size;
    plan->numel /= width / size;
    return (int)(steps[TABLE] = steps[VALUES] = width);
}

KERNEL(index_read, Out out, In table, In index, const Lookup *lookup) {
    if (out->numel == 0)
        return STATUS_OK;
    Plan plan;
    plan_lookup(&plan, MEMORY_ORDER, out, table, index, lookup);
    IndexedDim dim = lookup->indexed;
    dim.stride *= dtype_size(table->dtype);
    Program program = {"index_read", "index_read", .numbers = {widen_items(&plan, dim)}};
    return launch_lookup(&program, &plan, dim);
}

KERNEL(add_offsets, Out offsets, In index, IndexedDim dim) {
    Plan plan;
    plan_init(&plan, LOGICAL_ORDER, 2, (const Array *[]){offsets, index});
    return launch_lookup(&(Program){"index_read", "add_offsets", .numbers = {4}}, &plan, dim);
}

// Only positions that differ in no dimension of the table can meet.
typedef enum { LINES, WRITES, SLICE, ROLE_COUNT } Role;

static Role role_of(const Lookup *lookup, int d) {
    return lookup->table_strides[d] == 0 ? WRITES : lookup->index_strides[d] ? LINES : SLICE;
}

// The operand's dimensions of roles up to `last`, in the order of the roles. Those of WRITES become
// one, with a stride of 0, if `merged`.
static void arrange(Array *arranged, In operand, const Lookup *lookup, Role last, bool merged) {
    int64_t sizes[MAX_DIMS], strides[MAX_DIMS], ndim = 0;
    for (Role role = LINES; role <= last; role++) {
        bool merging = merged && role == WRITES;
        if (merging)
            sizes[ndim] = 1, strides[ndim++] = 0;
        for (int d = 0; d < operand->ndim; d++) {
            if (operand->sizes[d] == 1 || role_of(lookup, d) != role)
                continue;
            if (merging)
                sizes[ndim - 1] *= operand->sizes[d];
            else
                sizes[ndim] = operand->sizes[d], strides[ndim++] = operand->strides[d];
        }
    }
    array_init(arranged, operand->data, operand->dtype, (IntList){sizes, ndim}, strides);
}

// Describes `data` with the shape of `table`, given its strides by line, write and slice element.
static void spread_like(Array *array, void *data, DType dtype, In table, int write_dim,
                        int64_t line, int64_t write, int64_t element) {
    int64_t strides[MAX_DIMS];
    for (int d = table->ndim - 1; d >= 0; d--) {
        int64_t *step = d > write_dim ? &element : d == write_dim ? &write : &line;
        strides[d] = *step;
        *step *= table->sizes[d];
    }
    array_init(array, data, dtype, array_shape(table), strides);
}

static Status write_in_order(Program program, const Array operands[3], const Lookup *lookup) {
    Array index, values, packed, arrays[SORTED_OPERANDS], *table = &arrays[SORTED_TABLE];
    arrange(&index, &operands[INDEX], lookup, WRITES, false);
    arrange(&values, &operands[VALUES], lookup, SLICE, false);
    arrange(table, &operands[TABLE], lookup, SLICE, true);
    int write_dim = 0;
    while (table->strides[write_dim])
        write_dim++;
    int64_t count = index.numel, writes = table->sizes[write_dim], slice = values.numel / count;

    CUDA_SCRATCH int64_t *offsets = cuda_scratch(3 * count * (int64_t)sizeof(int64_t));
    CUDA_SCRATCH void *room =
        offsets ? cuda_scratch(values.numel * dtype_size(values.dtype)) : NULL;
    if (!room)
        return latest_status();
    array_init(&packed, room, values.dtype, array_shape(&values), NULL);
    TRY_STATUS(cuda_copy(&packed, &values));
    array_init(&packed, offsets, DTYPE_INT64, array_shape(&index), NULL);
    TRY_STATUS(cuda_fill(&packed, scalar_int(0)));
    TRY_STATUS(cuda_add_offsets(&packed, &index, lookup->indexed));
    Array lines[3]; // as they come, sorted, and their order
    for (int i = 0; i < 3; i++)
        array_init(&lines[i], offsets + i * count, DTYPE_INT64, INTS(count / writes, writes), NULL);
    TRY_STATUS(cuda_sort(&lines[1], &lines[2], &lines[0], 1, false));

    spread_like(&arrays[SORTED_OFFSETS], lines[1].data, DTYPE_INT64, table, write_dim, writes, 1,
                0);
    spread_like(&arrays[SORTED_ORDER], lines[2].data, DTYPE_INT64, table, write_dim, writes, 1, 0);
    spread_like(&arrays[SORTED_VALUES], room, values.dtype, table, write_dim, writes * slice, 0, 1);
    spread_like(&arrays[SORTED_PLACE], NULL, DTYPE_UINT8, table, write_dim, 0, 1, 0);
    Plan plan;
    plan_init(&plan, LOGICAL_ORDER, SORTED_OPERANDS,
              (const Array *[]){arrays, arrays + 1, arrays + 2, arrays + 3, arrays + 4});
    SortedArguments a = {.writes = writes, .slice = slice};
    program.function = "write_sorted";
    return launch_walks(&program, &plan, &a.walk, &a);
}

static bool needs_order(DType dtype, Combine combine) {
    if (combine == COMBINE_MULTIPLY && is_complex(dtype))
        return true; // no atomic is wide enough
    return switches.deterministic &&
           (combine == COMBINE_ASSIGN || (combine < COMBINE_MAX && is_inexact(dtype)));
}

KERNEL(index_write, Out table, In index, In values, const Lookup *lookup, Combine combine) {
    if (product(lookup->shape.sizes, 0, lookup->shape.ndim) == 0)
        return STATUS_OK;
    DType type = combine == COMBINE_ASSIGN ? dtype_for_moving(table->dtype) : table->dtype;
    Program program = {"index_write", "index_write", {type}, {combine}};
    if (needs_order(table->dtype, combine)) {
        Array operands[3];
        lookup_operands(operands, values, table, index, lookup);
        return write_in_order(program, operands, lookup);
    }
    Plan plan;
    plan_lookup(&plan, LOGICAL_ORDER, values, table, index, lookup);
    IndexedDim dim = lookup->indexed;
    dim.stride *= dtype_size(table->dtype);
    return launch_lookup(&program, &plan, dim);
}
