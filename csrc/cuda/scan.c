// Running sums, products and extremes along one dimension, carried in 64 bits as on the CPU. Few long
// lines are cut into parts, whose totals a first launch finds.
#include "generated/cuda/scan.h"

#include "core/params/reduce.h"
#include "cuda/kernels/scan.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

KERNEL(scan, Out out, Out places, In in, int dim, ReduceKind kind) {
    if (in->numel == 0)
        return STATUS_OK;
    ScanArguments a = {
        .in = in->data,
        .places = data_or_null(places),
        .length = line_length(in, dim),
        .strides = {line_stride(in, dim), line_stride(out, dim), line_stride(places, dim)}};
    TRY_STATUS(strided_init(&a.lines, MEMORY_ORDER, all_but(dim), in, out, places));
    int64_t lines = in->numel / a.length, spacing = a.lines.dims[0].strides[0];
    a.split =
        split_in_parts(lines, ceil_div(a.length, SCAN_RUN),
                       spacing == 0 || a.strides[0] < spacing ? STEPS_ADJACENT : UNITS_ADJACENT);
    DType work = is_complex(out->dtype)    ? DTYPE_COMPLEX128
                 : is_floating(out->dtype) ? DTYPE_FLOAT64
                                           : DTYPE_INT64;
    int64_t extent =
        max_int(array_extent(in), max_int(array_extent(out), array_extent(places ? places : out)));
    Program program = {"scan", "scan", .types = {in->dtype, out->dtype, work, index_dtype(extent)},
                       .numbers = {kind}};
    CUDA_SCRATCH void *totals =
        a.split.parts > 1 ? TRY_CUDA_SCRATCH(lines * a.split.parts, SCAN_TOTAL_BYTES) : NULL;
    a.totals = totals;
    if (totals)
        TRY_STATUS(cuda_launch(&program, GRID(split_blocks(&a.split)), TEAM_THREADS, &a));
    a.out = out->data;
    return cuda_launch(&program, GRID(split_blocks(&a.split)), TEAM_THREADS, &a);
}
