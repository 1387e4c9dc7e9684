// Reductions over any set of dimensions. The outputs are cut into tiles, and where those are too
// few for the threads, the values of each are cut into parts. Both cuts depend on the geometry
// alone, so results are the same for any number of threads.
#include "generated/cpu/reduce.h"

#include <math.h>

#include "cpu/fold.h"

enum { MAX_WIDTH = 1024, BUFFER_BYTES = 16384, ENOUGH_TASKS = 64 };

typedef struct {
    Out out, places;
    In centers;
    ReduceParams params;
    DType work, wide; // of the values as they are folded, and of the totals
    Plan kept;        // over the input and the output
    Plan reduced;     // over the input
    bool along_lines, direct;
    int64_t width, across, tiles, parts;
    char *partials; // `width` totals for each part of each tile
} Job;

typedef struct {
    const char *values;
    int64_t outputs;
    int64_t first, spacing; // of its outputs, in elements
} OutputTile;

static void start_totals(const Job *job, void *totals, int64_t count) {
    static const double reals[REDUCE_KINDS] = {0, 1, -INFINITY, INFINITY};
    static const int64_t integers[REDUCE_KINDS] = {0, 1, INT64_MIN, INT64_MAX};
    ReduceKind kind = job->params.kind;
    union {
        double real;
        int64_t integer;
    } first = {reals[kind]};
    if (job->wide == DTYPE_INT64)
        first.integer = job->work == DTYPE_BOOL ? kind == REDUCE_MIN : integers[kind];
    int64_t *words = totals;
    if (job->wide == DTYPE_COMPLEX128)
        for (int64_t i = 0; i < 2 * count; i++)
            words[i] = i % 2 ? 0 : first.integer;
    else
        for (int64_t i = 0; i < count; i++)
            words[i] = first.integer;
}

static void store_totals(const Job *job, double *totals, const OutputTile *tile) {
    int64_t size = dtype_size(job->out->dtype), wide = dtype_size(job->wide);
    if (job->params.divisor != 1 && is_inexact(job->wide))
        for (int64_t i = 0; i < tile->outputs * wide / 8; i++)
            totals[i] /= job->params.divisor;
    if (job->params.root)
        for (int64_t i = 0; i < tile->outputs; i++)
            totals[i] = sqrt(totals[i]);
    cpu_cast_strided((char *)job->out->data + tile->first * size, job->out->dtype,
                     tile->spacing * size, totals, job->wide, wide, tile->outputs);
}

static OutputTile find_tile(const Job *job, int64_t index) {
    const int64_t *strides = job->kept.strides[0];
    int64_t column = index % job->across * job->width, size = dtype_size(job->out->dtype);
    Cursor cursor;
    cursor_seek(&cursor, &job->kept, 1, index / job->across);
    return (OutputTile){
        cursor.data[0] + column * strides[0], min_int(job->width, job->kept.sizes[0] - column),
        (cursor.data[1] + column * strides[1] - job->kept.data[1]) / size, strides[1] / size};
}

// Folds `length` values of each output, through a buffer if they are strided or of another type.
static void fold_run(const Job *job, Fold *fold, const char *values, int64_t length) {
    DType from = job->reduced.dtypes[0];
    int64_t stride = job->reduced.strides[0][0], spacing = job->kept.strides[0][0];
    int64_t size = dtype_size(job->work), outputs = fold->outputs;
    if (job->direct) {
        fold->values = values;
        fold->step = (job->along_lines ? spacing : stride) / size;
        fold->length = length;
        cpu_fold(fold);
        return;
    }
    _Alignas(64) char buffer[BUFFER_BYTES];
    int64_t most = BUFFER_BYTES / (size * outputs);
    most -= most > 8 ? most % 8 : 0; // the loops take eight at a time
    for (int64_t done = 0; done < length; done += most, fold->first += most) {
        fold->values = buffer;
        fold->length = min_int(most, length - done);
        fold->step = job->along_lines ? fold->length : outputs;
        if (job->along_lines)
            cpu_cast_tile(buffer, job->work, size, fold->step * size, values + done * stride, from,
                          stride, spacing, fold->length, outputs);
        else
            cpu_cast_tile(buffer, job->work, size, fold->step * size, values + done * stride, from,
                          spacing, stride, outputs, fold->length);
        cpu_fold(fold);
    }
}

static Status reduce_tiles(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    _Alignas(64) double totals[2 * MAX_WIDTH], centers[MAX_WIDTH];
    int64_t places[MAX_WIDTH], size = dtype_size(job->work), wide = dtype_size(job->wide);
    int64_t count = job->reduced.numel, share = ceil_div(count, job->parts);
    for (int64_t task = begin; task < end; task++) {
        OutputTile tile = find_tile(job, task % job->tiles);
        Fold fold = {.kind = job->params.kind,
                     .dtype = job->work,
                     .along_lines = job->along_lines,
                     .outputs = tile.outputs,
                     .totals = totals,
                     .centers = centers,
                     .places = job->places ? places : NULL};
        start_totals(job, totals, tile.outputs);
        if (job->places)
            memset(places, 0, tile.outputs * sizeof places[0]);
        if (job->centers)
            cpu_cast_strided(centers, job->work, size,
                             (char *)job->centers->data + tile.first * size, job->work,
                             tile.spacing * size, tile.outputs);
        else if (fold.kind == REDUCE_SQUARES)
            memset(centers, 0, tile.outputs * size);

        Runs run;
        int64_t first = task / job->tiles * share;
        for (runs_init(&run, &job->reduced, first, min_int(first + share, count));
             runs_next(&run);) {
            fold.first = run.position;
            fold_run(job, &fold, tile.values + (run.data[0] - job->reduced.data[0]), run.length);
        }

        if (job->parts > 1)
            memcpy(job->partials + task * job->width * wide, totals, tile.outputs * wide);
        else
            store_totals(job, totals, &tile);
        for (int64_t k = 0; job->places && k < tile.outputs; k++)
            ((int64_t *)job->places->data)[tile.first + k * tile.spacing] = places[k];
    }
    return STATUS_OK;
}

static void merge_parts(const Job *job) {
    _Alignas(64) double totals[2 * MAX_WIDTH];
    for (int64_t index = 0; index < job->tiles; index++) {
        OutputTile tile = find_tile(job, index);
        start_totals(job, totals, tile.outputs);
        cpu_fold(&(Fold){.kind = MERGING_KIND(job->params.kind),
                         .dtype = job->wide,
                         .values = job->partials + index * job->width * dtype_size(job->wide),
                         .step = job->tiles * job->width,
                         .outputs = tile.outputs,
                         .length = job->parts,
                         .totals = totals});
        store_totals(job, totals, &tile);
    }
}

static void make_plans(Job *job, In in) {
    Shape kept, reduced;
    kept.ndim = reduced.ndim = in->ndim;
    for (int d = 0; d < in->ndim; d++) {
        kept.sizes[d] = has_bit(job->params.dims, d) ? 1 : in->sizes[d];
        reduced.sizes[d] = has_bit(job->params.dims, d) ? in->sizes[d] : 1;
    }
    Array part, out;
    array_init(&part, in->data, in->dtype, shape_list(&reduced), in->strides);
    plan_init(&job->reduced, job->places ? LOGICAL_ORDER : MEMORY_ORDER, 1,
              (const Array *[]){&part});
    array_init(&part, in->data, in->dtype, shape_list(&kept), in->strides);
    array_init(&out, job->out->data, job->out->dtype, shape_list(&kept), NULL);
    plan_init(&job->kept, MEMORY_ORDER, 2, (const Array *[]){&part, &out});
    // Tiny tiles would cost more to find than to fold.
    for (int d = 1; d < job->kept.ndim; d++)
        if (job->kept.sizes[0] * job->reduced.numel < 64 && job->kept.sizes[d] > job->kept.sizes[0])
            plan_swap_dims(&job->kept, 0, d);
}

static void choose_tiles(Job *job, In in) {
    int64_t stride = job->reduced.strides[0][0], length = job->reduced.sizes[0];
    int64_t spacing = job->kept.strides[0][0], outputs = job->kept.sizes[0];
    int64_t count = job->reduced.numel;
    job->along_lines = outputs == 1 || (stride > 0 && (stride < spacing || spacing == 0));
    job->direct =
        in->dtype == job->work && (job->along_lines ? stride : spacing) == dtype_size(in->dtype);
    int64_t most = job->direct ? MAX_WIDTH : BUFFER_BYTES / 8 / dtype_size(job->work);
    most = min_int(most, MAX_WIDTH);
    if (job->along_lines)
        most = min_int(most, ceil_div(BUFFER_BYTES / dtype_size(job->work), max_int(length, 1)));
    job->across = ceil_div(outputs, most);
    job->width = min_int(most, round_up(ceil_div(outputs, job->across), 16));
    job->across = ceil_div(outputs, job->width);
    job->width = min_int(job->width, outputs);
    job->tiles = job->across * (job->kept.numel / outputs);
    job->parts = 1;
    while (!job->places && job->tiles * job->parts < ENOUGH_TASKS && count / job->parts >= 128 &&
           count / job->parts * job->width >= 2 * GRAIN)
        job->parts *= 2;
}

// A small contiguous input that is a matrix, reduced along its rows or columns, needs no plans.
static bool reduce_matrix(const Job *job, In in) {
    static const double zeros[MAX_WIDTH];
    DimMask dims = job->params.dims;
    int64_t outputs = job->out->numel;
    if (in->numel >= GRAIN || !in->contiguous || in->dtype != job->work || outputs > MAX_WIDTH ||
        dims == 0)
        return false;
    bool trailing = __builtin_ctzll(dims) + __builtin_popcountll(dims) == in->ndim;
    if (!trailing && (dims & (dims + 1)))
        return false;
    _Alignas(64) double totals[2 * MAX_WIDTH];
    int64_t length = in->numel / outputs;
    start_totals(job, totals, outputs);
    if (job->places)
        memset(job->places->data, 0, outputs * sizeof(int64_t));
    cpu_fold(&(Fold){.kind = job->params.kind,
                     .dtype = job->work,
                     .along_lines = trailing,
                     .values = in->data,
                     .step = trailing ? length : outputs,
                     .outputs = outputs,
                     .length = length,
                     .totals = totals,
                     .centers = job->centers ? job->centers->data : zeros,
                     .places = job->places ? job->places->data : NULL});
    store_totals(job, totals, &(OutputTile){.outputs = outputs, .spacing = 1});
    return true;
}

static void init_job(Job *job, Out out, Out places, In in, In centers, ReduceParams params) {
    job->out = out;
    job->places = places;
    job->centers = centers;
    job->params = params;
    job->work = is_inexact(out->dtype) ? arithmetic_dtype(out->dtype) : DTYPE_INT64;
    job->wide = is_complex(job->work)    ? DTYPE_COMPLEX128
                : is_floating(job->work) ? DTYPE_FLOAT64
                                         : DTYPE_INT64;
    bool any = params.kind == REDUCE_SUM || params.kind == REDUCE_MAX;
    if (out->dtype == DTYPE_BOOL && !places) {
        job->params.kind = any ? REDUCE_MAX : REDUCE_MIN;
        job->work = DTYPE_BOOL;
    }
    if (in->dtype == DTYPE_BFLOAT16 && job->work == DTYPE_FLOAT32 && !places &&
        (any || params.kind == REDUCE_MIN))
        job->work = DTYPE_BFLOAT16;
}

// Two jobs take turns, so that the second finds each part in the cache.
static Status reduce_in_turns(const void *context, int64_t begin, int64_t end) {
    const Job *jobs = context;
    for (int64_t task = begin; task < end; task++) {
        reduce_tiles(&jobs[0], task, task + 1);
        reduce_tiles(&jobs[1], task, task + 1);
    }
    return STATUS_OK;
}

// One job, or two that differ only in their kind and their output.
static Status run_jobs(Job *jobs, int count, In in) {
    if (jobs->out->numel == 0 ||
        (reduce_matrix(jobs, in) && (count == 1 || reduce_matrix(&jobs[1], in))))
        return STATUS_OK;
    for (int j = 0; j < count; j++) {
        make_plans(&jobs[j], in);
        choose_tiles(&jobs[j], in);
    }
    int64_t tasks = jobs->tiles * jobs->parts, room = jobs->width * dtype_size(jobs->wide);
    SCRATCH char *partials = jobs->parts > 1 ? TRY_SCRATCH(count * tasks, room) : NULL;
    for (int j = 0; partials && j < count; j++)
        jobs[j].partials = partials + j * tasks * room;
    TRY_STATUS(parallel_for(tasks, grain_for(in->numel / tasks / 2),
                            count == 1 ? reduce_tiles : reduce_in_turns, jobs));
    for (int j = 0; partials && j < count; j++)
        merge_parts(&jobs[j]);
    return STATUS_OK;
}

static Status reduce(Out out, Out places, In in, In centers, ReduceParams params) {
    Job job;
    init_job(&job, out, places, in, centers, params);
    return run_jobs(&job, 1, in);
}

// `out` is contiguous, with an element for each index of the dimensions that are kept. `in` has any
// strides and dtype, and is converted to the arithmetic type of `out`; for bool, a sum is `any` and
// a product `all`.
KERNEL(reduce, Out out, In in, ReduceParams params) { return reduce(out, NULL, in, NULL, params); }

// As reduce, for REDUCE_SQUARES about `centers`, which is laid out like `out` in its arithmetic type.
KERNEL(reduce_about, Out out, In in, In centers, ReduceParams params) {
    return reduce(out, NULL, in, centers, params);
}

// As reduce, for both extremes.
KERNEL(reduce_to_range, Out least, Out most, In in, DimMask dims) {
    Job jobs[2];
    init_job(&jobs[0], least, NULL, in, NULL, (ReduceParams){REDUCE_MIN, dims, 1, false});
    init_job(&jobs[1], most, NULL, in, NULL, (ReduceParams){REDUCE_MAX, dims, 1, false});
    return run_jobs(jobs, 2, in);
}

// As reduce, for an extreme. The int64 `places` get its first position, counted in row-major order
// over the reduced dimensions.
KERNEL(reduce_with_places, Out out, Out places, In in, ReduceParams params) {
    return reduce(out, places, in, NULL, params);
}
