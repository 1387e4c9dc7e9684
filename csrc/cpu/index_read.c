// Reading through indices.
#include "generated/cpu/index_read.h"

#include "cpu/lookup.h"

typedef struct {
    Plan plan;
    IndexedDim dim; // its stride is in bytes
    int64_t item_size;
} Reading;

INLINE Status read_run(const Runs *run, IndexedDim dim, int64_t item_size) {
    char *out = run->data[VALUES];
    const char *table = run->data[TABLE], *index = run->data[INDEX];
    int64_t out_step = run->strides[VALUES], table_step = run->strides[TABLE],
            index_step = run->strides[INDEX];
    int64_t i = 0, length = run->length;
    if (out_step == item_size && table_step == 0 && index_step == sizeof(int64_t))
        for (uint64_t at; i < length && (at = ((const uint64_t *)index)[i]) < (uint64_t)dim.size;
             i++)
            memcpy(out + i * item_size, table + at * dim.stride, item_size);
    for (; i < length; i++) {
        uint64_t at = resolve_index(index + i * index_step, dim);
        if (UNLIKELY(at >= (uint64_t)dim.size))
            return refuse_index(index + i * index_step, dim);
        memcpy(out + i * out_step, table + i * table_step + at * dim.stride, item_size);
    }
    return STATUS_OK;
}

static Status read_range(const void *context, int64_t begin, int64_t end) {
    const Reading *reading = context;
    Runs run;
    for (runs_init(&run, &reading->plan, begin, end); runs_next(&run);) {
        switch (reading->item_size) { // a constant size turns memcpy into one move
        case 1: TRY_STATUS(read_run(&run, reading->dim, 1)); break;
        case 2: TRY_STATUS(read_run(&run, reading->dim, 2)); break;
        case 4: TRY_STATUS(read_run(&run, reading->dim, 4)); break;
        case 8: TRY_STATUS(read_run(&run, reading->dim, 8)); break;
        default: TRY_STATUS(read_run(&run, reading->dim, reading->item_size));
        }
    }
    return STATUS_OK;
}

// A packed row that one index picks is copied as a single large item.
static void fold_rows(Reading *reading) {
    Plan *plan = &reading->plan;
    const int64_t *steps = plan->strides[0];
    if (steps[INDEX] || steps[TABLE] != reading->item_size || steps[VALUES] != reading->item_size)
        return;
    reading->item_size *= plan->sizes[0];
    plan->numel /= plan->sizes[0];
    plan->sizes[0] = 1;
    for (int d = 1; d < plan->ndim; d++)
        plan_swap_dims(plan, d - 1, d);
}

// Fills `out`, which has the lookup's shape and the table's dtype. Indices are int64, and one that
// is out of range gives STATUS_INDEX_ERROR.
KERNEL(index_read, Out out, In table, In index, const Lookup *lookup) {
    if (out->numel == 0)
        return STATUS_OK;
    Reading reading;
    plan_lookup(&reading.plan, MEMORY_ORDER, out, table, index, lookup);
    reading.item_size = dtype_size(table->dtype);
    reading.dim = lookup->indexed;
    reading.dim.stride *= reading.item_size;
    fold_rows(&reading);
    return parallel_for(reading.plan.numel, grain_for(2 + reading.item_size / 8), read_range,
                        &reading);
}

typedef struct {
    Plan plan;
    IndexedDim dim;
} Offsets;

static Status add_offset_range(const void *context, int64_t begin, int64_t end) {
    const Offsets *offsets = context;
    IndexedDim dim = offsets->dim;
    Runs run;
    for (runs_init(&run, &offsets->plan, begin, end); runs_next(&run);) {
        int64_t *sums = (int64_t *)run.data[0], step = run.strides[1];
        for (int64_t i = 0, length = run.length; i < length; i++) {
            uint64_t at = resolve_index(run.data[1] + i * step, dim);
            if (UNLIKELY(at >= (uint64_t)dim.size))
                return refuse_index(run.data[1] + i * step, dim);
            sums[i] += (int64_t)at * dim.stride;
        }
    }
    return STATUS_OK;
}

// Adds to each of the contiguous `offsets` how many elements into the table its index leads. Both
// are int64, and `index` broadcasts. An index out of range gives STATUS_INDEX_ERROR.
KERNEL(add_offsets, Out offsets, In index, IndexedDim dim) {
    if (offsets->numel == 0)
        return STATUS_OK;
    Offsets task;
    task.dim = dim;
    plan_init(&task.plan, LOGICAL_ORDER, 2, (const Array *[]){offsets, index});
    return parallel_for(offsets->numel, GRAIN, add_offset_range, &task);
}
