// Runs pointwise loops. A loop sees only contiguous data of its arithmetic type, so every strided,
// broadcast or differently typed operand passes through a buffer, one tile at a time.
#include "generated/cpu/pointwise.h"

#include "core/params/pointwise.h"
#include "cpu/isa.h"
#include "cpu/tiles.h"

enum { BUFFER_BYTES = 4096 };

typedef struct {
    Tiling tiling;
    PointwiseLoop loop;
    const char *fault;
    DType common;
    DType wanted[MAX_OPERANDS]; // as the loop sees each operand
    uint8_t packed;             // the operands whose rows are as the loop wants them
    uint8_t rounded;            // the inputs that must take the common dtype on their way
    _Alignas(16) char scalars[MAX_POINTWISE_SCALARS * 16];
} Job;

static inline PointwiseLoop find_loop(const PointwiseKernel *kernel, DType arithmetic) {
    PointwiseLoop loop = kernel->cpu_loops[cpu_isa][arithmetic];
    return loop ? loop : kernel->cpu_loops[ISA_BASELINE][arithmetic];
}

static inline void store_scalars(char *target, const PointwiseKernel *kernel, DType arithmetic,
                                 const Scalar *scalars) {
    for (int i = 0; i < kernel->n_scalars; i++)
        scalar_store(target + i * dtype_size(arithmetic), arithmetic, scalars[i]);
}

static uint8_t find_packed(const Job *job, const Plan *plan) {
    uint8_t packed = 0;
    for (int i = 0; i < plan->count; i++)
        packed |=
            (plan->dtypes[i] == job->wanted[i] && plan->strides[0][i] == dtype_size(job->wanted[i]))
            << i;
    return packed & ~job->rounded;
}

static inline bool is_ready(const Job *job, const Tile *tile, int i) {
    const Plan *plan = job->tiling.plan;
    return has_bit(job->packed, i) &&
           (tile->rows == 1 || plan->strides[1][i] == tile->columns * plan->strides[0][i]);
}

static void convert(const Job *job, const Tile *tile, int i, char *buffer) {
    const Plan *plan = job->tiling.plan;
    _Alignas(64) char narrow[BUFFER_BYTES];
    bool rounded = has_bit(job->rounded, i);
    DType dtype = rounded ? job->common : job->wanted[i];
    int64_t size = dtype_size(dtype);
    cpu_cast_tile(rounded ? narrow : buffer, dtype, size, size * tile->columns, tile->data[i],
                  plan->dtypes[i], plan->strides[0][i], plan->strides[1][i], tile->columns,
                  tile->rows);
    if (rounded)
        cpu_cast(buffer, job->wanted[i], narrow, dtype, tile->columns * tile->rows);
}

// A broadcast column is loaded anew for each row, so it takes the shortest way.
static inline void load(const Job *job, const Tile *tile, int i, char *buffer) {
    const Plan *plan = job->tiling.plan;
    if (tile->rows == 1 && plan->strides[0][i] == 0 && !has_bit(job->rounded, i))
        cpu_repeat(buffer, job->wanted[i], tile->data[i], plan->dtypes[i], tile->columns);
    else
        convert(job, tile, i, buffer);
}

static Status run_tiles(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Plan *plan = job->tiling.plan;
    _Alignas(64) char buffers[MAX_OPERANDS][BUFFER_BYTES + 64]; // staggered across cache sets
    struct {
        const char *data;
        int64_t columns, rows;
    } loaded[MAX_OPERANDS] = {0};
    const void *inputs[MAX_OPERANDS];
    Tile tile;
    for (tile_seek(&tile, &job->tiling, begin, end); tile_next(&tile);) {
        for (int i = 1; i < plan->count; i++) {
            bool ready = is_ready(job, &tile, i);
            inputs[i - 1] = ready ? tile.data[i] : buffers[i];
            // A broadcast operand is still in its buffer from the tile before.
            if (ready || (loaded[i].data == tile.data[i] && loaded[i].columns == tile.columns &&
                          loaded[i].rows == tile.rows))
                continue;
            load(job, &tile, i, buffers[i]);
            loaded[i].data = tile.data[i];
            loaded[i].columns = tile.columns;
            loaded[i].rows = tile.rows;
        }
        bool direct = is_ready(job, &tile, 0);
        if (job->loop(tile.columns * tile.rows, direct ? tile.data[0] : buffers[0], inputs,
                      job->scalars))
            return kernel_error(STATUS_RUNTIME_ERROR, "%s", job->fault);
        if (!direct) {
            int64_t size = dtype_size(job->wanted[0]);
            cpu_cast_tile(tile.data[0], plan->dtypes[0], plan->strides[0][0], plan->strides[1][0],
                          buffers[0], job->wanted[0], size, size * tile.columns, tile.columns,
                          tile.rows);
        }
    }
    return STATUS_OK;
}

// Whether the plan is one run, in which each operand is ready for the loop or is a single value.
static bool is_one_run(const Job *job) {
    const Plan *plan = job->tiling.plan;
    bool simple = plan->sizes[0] == plan->numel;
    for (int i = 0; simple && i < plan->count; i++)
        simple = has_bit(job->packed, i) || (i > 0 && plan->strides[0][i] == 0);
    return simple;
}

// Such a plan needs no walk over tiles, which costs the cheapest loops a third of their time.
static Status run_straight(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const Plan *plan = job->tiling.plan;
    _Alignas(64) char buffers[MAX_OPERANDS][BUFFER_BYTES + 64];
    const void *inputs[MAX_OPERANDS];
    int64_t columns = job->tiling.columns, stop = min_int(end * columns, plan->numel), step = stop;
    Tile tile;
    tile_seek(&tile, &job->tiling, 0, 1);
    tile_next(&tile);
    for (int i = 1; i < plan->count; i++) {
        if (plan->strides[0][i] == 0) {
            load(job, &tile, i, buffers[i]);
            step = columns;
        }
    }
    for (int64_t at = begin * columns; at < stop; at += step) {
        const int64_t *strides = plan->strides[0];
        for (int i = 1; i < plan->count; i++)
            inputs[i - 1] = strides[i] ? plan->data[i] + at * strides[i] : buffers[i];
        if (job->loop(min_int(step, stop - at), plan->data[0] + at * strides[0], inputs,
                      job->scalars))
            return kernel_error(STATUS_RUNTIME_ERROR, "%s", job->fault);
    }
    return STATUS_OK;
}

// The inputs broadcast to `out` and are converted to `common`. `out` may be exactly one of them.
KERNEL(pointwise, Out out, InList inputs, const PointwiseKernel *kernel, DType common,
       const Scalar *scalars) {
    if (out->numel == 0)
        return STATUS_OK;
    DType arithmetic = find_loop(kernel, common) ? common : arithmetic_dtype(common);
    Job job;
    job.loop = find_loop(kernel, arithmetic);
    job.fault = kernel->fault;
    job.common = common;
    job.rounded = 0;
    job.wanted[0] = pointwise_result_dtype(kernel, arithmetic);
    store_scalars(job.scalars, kernel, arithmetic, scalars);

    const Array *operands[MAX_OPERANDS] = {out};
    for (int i = 0; i < inputs.count; i++) {
        bool mask = has_bit(kernel->masks, i);
        operands[i + 1] = &inputs.items[i];
        job.wanted[i + 1] = mask ? DTYPE_BOOL : arithmetic;
        job.rounded |= (!mask && needs_rounding(kernel, &inputs.items[i], common)) << (i + 1);
    }
    Plan plan;
    plan_init(&plan, MEMORY_ORDER, (int)inputs.count + 1, operands);
    job.packed = find_packed(&job, &plan);
    tiling_init(&job.tiling, &plan,
                BUFFER_BYTES / max_int(dtype_size(arithmetic), dtype_size(job.wanted[0])));
    return parallel_for(job.tiling.count, grain_for(job.tiling.columns * job.tiling.rows),
                        is_one_run(&job) ? run_straight : run_tiles, &job);
}

// The short cut for small calls: all operands are contiguous and as the loop wants them. Returns
// whether the body reported a fault.
ROUTINE(bool, pointwise_flat, const PointwiseKernel *kernel, DType arithmetic, int64_t count,
        void *out, const void *const *inputs, const Scalar *scalars) {
    _Alignas(16) char values[MAX_POINTWISE_SCALARS * 16];
    store_scalars(values, kernel, arithmetic, scalars);
    return find_loop(kernel, arithmetic)(count, out, inputs, values);
}
