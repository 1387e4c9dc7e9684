// Reductions over any set of dimensions. Where the outputs are too few to fill the device, the values
// of each are cut into parts, and a second launch reduces those. No atomics are involved.
#include "generated/cuda/reduce.h"

#include "core/params/reduce.h"
#include "cuda/kernels/reduce.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

typedef struct {
    Out out, places;
    In in, centers;
    ReduceParams params;
    const int64_t *origins;
    bool second_pass;
} Job;

static Status plan_dims(ReduceArguments *a, const Job *job) {
    In in = job->in;
    Shape kept;
    kept.ndim = in->ndim;
    for (int d = 0; d < in->ndim; d++)
        kept.sizes[d] = has_bit(job->params.dims, d) ? 1 : in->sizes[d];
    Array out;
    array_init(&out, NULL, job->out->dtype, shape_list(&kept), NULL);
    TRY_STATUS(strided_init(&a->kept, MEMORY_ORDER, ~job->params.dims, in, &out, NULL));
    return strided_init(&a->reduced, job->places ? LOGICAL_ORDER : MEMORY_ORDER, job->params.dims,
                        in, NULL, NULL);
}

// A number that a pack's width must divide, if packs are to lie along the first dimension of `packed`.
static int64_t pack_period(const Strided *packed, const Strided *other, bool ragged) {
    if (packed->dims[0].strides[0] != 1)
        return 1;
    int64_t bits = ragged ? 0 : packed->dims[0].size.value;
    for (int d = 1; d < packed->ndim; d++)
        bits |= packed->dims[d].strides[0];
    for (int d = 0; d < other->ndim; d++)
        bits |= other->dims[d].strides[0];
    return bits;
}

static Status reduce(Job job) {
    if (job.out->numel == 0)
        return STATUS_OK;
    ReduceKind kind = job.params.kind;
    DType dtype = job.out->dtype, work = is_inexact(dtype) ? arithmetic_dtype(dtype) : DTYPE_INT64;
    if (dtype == DTYPE_BOOL) {
        kind = kind == REDUCE_SUM || kind == REDUCE_MAX ? REDUCE_MAX : REDUCE_MIN;
        work = DTYPE_BOOL;
    }
    ReduceArguments a = {.in = job.in->data,
                         .centers = data_or_null(job.centers),
                         .out = job.out->data,
                         .places = data_or_null(job.places),
                         .origins = job.origins,
                         .outputs = job.out->numel,
                         .count = job.in->numel / job.out->numel,
                         .divisor = job.params.divisor,
                         .root = job.params.root};
    TRY_STATUS(plan_dims(&a, &job));

    int64_t stride = a.reduced.dims[0].strides[0], spacing = a.kept.dims[0].strides[0];
    bool along = a.outputs == 1 || (stride > 0 && (stride < spacing || spacing == 0));
    int widest = PACK_WIDTH(0, job.in);
    int64_t period = along ? pack_period(&a.reduced, &a.kept, a.reduced.ndim == 1)
                           : pack_period(&a.kept, &a.reduced, false);
    int width = period % widest || job.second_pass ? 1 : widest;
    a.split = (job.second_pass ? split_whole : split_in_parts)(
        along ? a.outputs : a.outputs / width, along ? a.count / width : a.count,
        along ? STEPS_ADJACENT : UNITS_ADJACENT);
    DType index = index_dtype(max_int(array_extent(job.in), a.outputs));
    Program program = {"reduce", "reduce", .types = {job.in->dtype, dtype, work, index},
                       .numbers = {width, along && width > 1, kind, job.places != NULL}};
    if (a.split.parts == 1)
        return cuda_launch(&program, GRID(split_blocks(&a.split)), TEAM_THREADS, &a);

    Array parts;
    int64_t count = a.split.parts * a.outputs;
    CUDA_SCRATCH void *totals = TRY_CUDA_SCRATCH(count, dtype_size(work));
    CUDA_SCRATCH int64_t *origins = job.places ? TRY_CUDA_SCRATCH(count, sizeof(int64_t)) : NULL;
    array_init(&parts, totals, work, INTS(a.split.parts, a.outputs), NULL);
    a.out = totals;
    a.places = origins;
    a.divisor = 1;
    a.root = false;
    program.types[1] = work;
    TRY_STATUS(cuda_launch(&program, GRID(split_blocks(&a.split)), TEAM_THREADS, &a));
    ReduceParams rest = {MERGING_KIND(kind), 1, job.params.divisor, job.params.root};
    return reduce((Job){job.out, job.places, &parts, NULL, rest, origins, true});
}

KERNEL(reduce, Out out, In in, ReduceParams params) {
    return reduce((Job){.out = out, .in = in, .params = params});
}

KERNEL(reduce_about, Out out, In in, In centers, ReduceParams params) {
    return reduce((Job){.out = out, .in = in, .centers = centers, .params = params});
}

KERNEL(reduce_to_range, Out least, Out most, In in, DimMask dims) {
    TRY_STATUS(reduce((Job){.out = least, .in = in, .params = {REDUCE_MIN, dims, 1, false}}));
    return reduce((Job){.out = most, .in = in, .params = {REDUCE_MAX, dims, 1, false}});
}

KERNEL(reduce_with_places, Out out, Out places, In in, ReduceParams params) {
    return reduce((Job){.out = out, .places = places, .in = in, .params = params});
}
