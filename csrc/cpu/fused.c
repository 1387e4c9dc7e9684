// Runs a fused kernel: the loops of the single operators, in turn, on blocks that stay in the cache.
#include "generated/cpu/fused.h"

#include <math.h>

#include "core/params/fused.h"
#include "cpu/fold.h"
#include "cpu/isa.h"
#include "cpu/prefetch.h"

typedef struct {
    PointwiseLoop loop;
    _Alignas(16) char scalars[MAX_POINTWISE_SCALARS * 16];
} Call;

typedef struct {
    const FusedLoops *loops;
    char *data[FUSED_TENSORS];
    int64_t units[FUSED_AXES]; // along each axis
    int64_t steps_per_element;
    const Call *calls; // one for each step
} Job;

// The position is counted from the unit's corner.
typedef struct {
    int64_t column, row, columns, rows;
} Block;

typedef struct {
    const char *source;
    int64_t columns, rows;
} Moved;

typedef struct {
    const Job *job;
    char **corners; // of the unit, for each place
    Moved *moved;   // for each step
} Worker;

INLINE char *locate(const Worker *worker, int64_t index, const Block *block) {
    const FusedPlace *place = &worker->job->loops->places[index];
    return worker->corners[index] + block->column * place->column_step +
           block->row * place->row_step;
}

INLINE int64_t row_stride(const FusedPlace *place, const Block *block) {
    return place->row_stride == PACKED ? block->columns * place->column_stride : place->row_stride;
}

static void move(char *target, const FusedPlace *to, const char *source, const FusedPlace *from,
                 const Block *block) {
    int64_t to_step = row_stride(to, block), from_step = row_stride(from, block);
    if (block->columns == 1)
        cpu_cast_strided(target, to->dtype, to_step, source, from->dtype, from_step, block->rows);
    else
        cpu_cast_tile(target, to->dtype, to->column_stride, to_step, source, from->dtype,
                      from->column_stride, from_step, block->columns, block->rows);
}

static void start_totals(void *totals, DType dtype, ReduceKind kind, int64_t count) {
    union {
        double real;
        int64_t integer;
    } first = {kind == REDUCE_SUM ? 0 : kind == REDUCE_MAX ? -INFINITY : INFINITY};
    if (dtype == DTYPE_INT64 && kind != REDUCE_SUM)
        first.integer = kind == REDUCE_MAX ? INT64_MIN : INT64_MAX;
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)totals)[i] = first.integer;
}

static void fold(const FusedStep *step, void *totals, const FusedPlace *to, const void *values,
                 const FusedPlace *from, const Block *block) {
    bool along = step->action == FUSED_FOLD_ALONG;
    int64_t outputs = along ? block->rows : block->columns;
    if ((along ? block->column : block->row) == 0)
        start_totals(totals, to->dtype, step->reduce.kind, outputs);
    cpu_fold(&(Fold){.kind = step->reduce.kind,
                     .dtype = from->dtype,
                     .along_lines = along,
                     .values = values,
                     .step = row_stride(from, block) / dtype_size(from->dtype),
                     .outputs = outputs,
                     .length = along ? block->columns : block->rows,
                     .totals = totals});
}

static void divide(double *totals, int64_t count, const ReduceParams *params) {
    for (int64_t i = 0; i < count; i++)
        totals[i] = params->root ? sqrt(totals[i] / params->divisor) : totals[i] / params->divisor;
}

// Returns whether a pointwise body reported a fault.
INLINE bool run_step(const Worker *worker, int index, const Block *block) {
    const FusedLoops *loops = worker->job->loops;
    const FusedStep *step = &loops->steps[index];
    const FusedPlace *to = &loops->places[step->places[0]], *from = &loops->places[step->places[1]];
    char *target = locate(worker, step->places[0], block),
         *source = locate(worker, step->places[1], block);
    switch (step->action) {
    case FUSED_APPLY: {
        const void *inputs[MAX_OPERANDS];
        inputs[0] = source;
        for (int i = 1; i < step->kernel->n_inputs; i++)
            inputs[i] = locate(worker, step->places[i + 1], block);
        const Call *call = &worker->job->calls[index];
        return call->loop(block->columns * block->rows, target, inputs, call->scalars);
    }
    case FUSED_MOVE_STEADY: {
        Moved *last = &worker->moved[index];
        if (last->source != source || last->columns != block->columns || last->rows < block->rows) {
            *last = (Moved){source, block->columns, block->rows};
            move(target, to, source, from, block);
        }
        break;
    }
    case FUSED_SPREAD:
        if (block->column == 0)
            move(target, to, source, from, block);
        break;
    case FUSED_MOVE: move(target, to, source, from, block); break;
    case FUSED_STREAM:
        cpu_stream(target, source, block->columns * block->rows * dtype_size(to->dtype));
        break;
    case FUSED_FOLD_ALONG:
    case FUSED_FOLD_ACROSS: fold(step, target, to, source, from, block); break;
    case FUSED_DIVIDE: divide((double *)target, block->rows, &step->reduce); break;
    }
    return false;
}

// The processor fetches ahead only while a step waits for memory, and most steps never do. So each
// step asks for its share of what comes next.
static void fetch_ahead(const Worker *worker, int64_t row, int64_t begin, int64_t end) {
    const FusedLoops *loops = worker->job->loops;
    for (int i = 0; i < loops->fetched; i++) {
        int64_t size = loops->places[i].column_stride;
        const char *start = locate(worker, i, &(Block){.row = row});
        prefetch_bytes(start + (loops->fetch_lead + begin) * size, (end - begin) * size);
    }
}

static Status run_rows(const Worker *worker, int64_t row, int64_t rows, int64_t columns) {
    const FusedLoops *loops = worker->job->loops;
    int64_t work = 0, fetched = 0;
    for (const FusedSweep *sweep = loops->sweeps; sweep < loops->sweeps + loops->sweep_count;
         sweep++) {
        int64_t length = sweep->per_row ? 1 : columns;
        for (int64_t column = 0; column < length; column += loops->block_columns) {
            Block block = {column, row, min_int(loops->block_columns, length - column), rows};
            for (int i = sweep->first; i < sweep->end; i++) {
                if (loops->fetched && !sweep->per_row) {
                    work += block.columns * rows;
                    int64_t due = work / worker->job->steps_per_element & -16;
                    fetch_ahead(worker, row, fetched, due);
                    fetched = due;
                }
                if (UNLIKELY(run_step(worker, i, &block)))
                    return kernel_error(STATUS_RUNTIME_ERROR, "%s", loops->steps[i].kernel->fault);
            }
        }
    }
    return STATUS_OK;
}

static Status run_units(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const FusedLoops *loops = job->loops;
    SCRATCH char *scratch = TRY_SCRATCH(loops->scratch_bytes, 1);
    char *corners[loops->place_count];
    Moved moved[loops->step_count];
    memset(moved, 0, sizeof moved);
    Worker worker = {job, corners, moved};
    int64_t index[FUSED_AXES] = {0};
    for (int64_t axis = 0, rest = begin; axis < loops->axes; rest /= job->units[axis++])
        index[axis] = rest % job->units[axis];

    Status status = STATUS_OK;
    for (int64_t unit = begin; unit < end && status == STATUS_OK; unit++) {
        for (int i = 0; i < loops->place_count; i++) {
            const FusedPlace *place = &loops->places[i];
            corners[i] =
                (place->tensor == IN_SCRATCH ? scratch : job->data[place->tensor]) + place->offset;
            for (int axis = 0; place->tensor != IN_SCRATCH && axis < loops->axes; axis++)
                corners[i] += index[axis] * place->unit_steps[axis];
        }
        int64_t columns =
            min_int(loops->unit_columns, loops->sizes[0] - index[0] * loops->unit_columns);
        int64_t rows = min_int(loops->unit_rows, loops->sizes[1] - index[1] * loops->unit_rows);
        for (int64_t row = 0; row < rows && status == STATUS_OK; row += loops->block_rows)
            status = run_rows(&worker, row, min_int(loops->block_rows, rows - row), columns);
        for (int axis = 0; axis < loops->axes && ++index[axis] == job->units[axis]; axis++)
            index[axis] = 0;
    }
    cpu_finish_streams();
    return status;
}

static void prepare_call(Call *call, const FusedStep *step, const Array *tensors) {
    const PointwiseKernel *kernel = step->kernel;
    call->loop = kernel->cpu_loops[cpu_isa][step->arithmetic];
    if (!call->loop)
        call->loop = kernel->cpu_loops[ISA_BASELINE][step->arithmetic];
    for (int i = 0; i < kernel->n_scalars; i++) {
        const Array *number = &tensors[step->scalars[i]];
        scalar_store(call->scalars + i * dtype_size(step->arithmetic), step->arithmetic,
                     scalar_load(number->data, number->dtype));
    }
}

// The tensors have the geometry that the program was planned for, and the outputs overlap nothing.
KERNEL(fused, OutList outputs, InList inputs, const FusedProgram *program) {
    const FusedLoops *loops = &program->loops;
    const Array *tensors = outputs.items; // the launcher puts the inputs right after them
    Call calls[loops->step_count];
    Job job = {.loops = loops, .calls = calls};
    for (int i = 0; i < outputs.count + inputs.count; i++)
        job.data[i] = tensors[i].data;
    for (int i = 0; i < loops->step_count; i++)
        if (loops->steps[i].action == FUSED_APPLY)
            prepare_call(&calls[i], &loops->steps[i], tensors);
    for (int i = 0; i < loops->sweep_count; i++)
        if (!loops->sweeps[i].per_row)
            job.steps_per_element += loops->sweeps[i].end - loops->sweeps[i].first;
    copy_ints(job.units, loops->sizes, loops->axes);
    job.units[0] = ceil_div(loops->sizes[0], loops->unit_columns);
    job.units[1] = ceil_div(loops->sizes[1], loops->unit_rows);
    return parallel_for(product(job.units, 0, loops->axes),
                        grain_for(loops->unit_columns * loops->unit_rows), run_units, &job);
}
