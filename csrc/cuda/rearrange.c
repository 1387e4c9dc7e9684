// Joining, padding, reversing and blanking.
#include "generated/cuda/rearrange.h"

#include "core/regions.h"
#include "cuda/kernels/rearrange.h"

enum { WIDEST_ITEM = 16, MOST_BLOCKS_A_PART = 4096 };

static Status launch_moves(const char *function, int64_t width, Grid grid, const void *arguments) {
    return cuda_launch(&(Program){"rearrange", function, .numbers = {(int32_t)width}}, grid,
                       REARRANGE_THREADS, arguments);
}

// The widest item that every piece is made of, in bytes, or 0 if the parts need copies of their own.
static int64_t joining_width(Out out, InList parts, int64_t rows) {
    int64_t offsets = WIDEST_ITEM | (int64_t)out->data;
    for (const Array *part = parts.items; part < parts.items + parts.count; part++) {
        if (part->numel == 0)
            continue;
        if (!part->contiguous || part->dtype != out->dtype || part->numel > 1 << 26)
            return 0;
        offsets |= (int64_t)part->data | part->numel / rows * dtype_size(out->dtype);
    }
    return out->contiguous ? offsets & -offsets : 0;
}

static Status join_pieces(Out out, InList parts, int64_t rows, int64_t width) {
    int64_t size = dtype_size(out->dtype);
    CatArguments a;
    a.row_length = out->numel / rows * size / width;
    char *next = out->data;
    for (int64_t i = 0; i < parts.count;) {
        int64_t count = 0, largest = 0;
        for (; i < parts.count && count < CAT_PARTS; i++) {
            uint32_t items = (uint32_t)(parts.items[i].numel * size / width);
            if (items == 0)
                continue;
            a.parts[count].out = next, a.parts[count].in = parts.items[i].data;
            a.parts[count].numel = items, a.parts[count++].length = divider_for(items / rows);
            next += items / rows * width;
            largest = max_int(largest, items);
        }
        Grid grid = {min_int(ceil_div(largest, REARRANGE_THREADS), MOST_BLOCKS_A_PART), count, 1};
        TRY_STATUS(launch_moves("cat", width, grid, &a));
    }
    return STATUS_OK;
}

KERNEL(cat, Out out, InList parts, int64_t dim) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t rows = product(out->sizes, 0, dim), width = joining_width(out, parts, rows), start = 0;
    if (width)
        return join_pieces(out, parts, rows, width);
    for (const Array *part = parts.items; part < parts.items + parts.count; part++) {
        if (part->numel == 0)
            continue;
        Array place;
        start += place_part(&place, out, part, dim, start);
        TRY_STATUS(cuda_copy(&place, part));
    }
    return STATUS_OK;
}

KERNEL(pad, Out out, In in, const int64_t *before, PadMode mode, Scalar value) {
    if (in->numel == 0)
        return cuda_fill(out, value);
    PadArguments a = {out->data, in->data, out->numel, .mode = mode};
    scalar_store(&a.value, out->dtype, value);
    for (int d = out->ndim - 1; d >= 0; d--) {
        if (a.ndim && out->sizes[d] == in->sizes[d] &&
            a.dims[a.ndim - 1].out == a.dims[a.ndim - 1].in) {
            a.dims[a.ndim - 1].out = a.dims[a.ndim - 1].in *= in->sizes[d];
            continue;
        }
        a.dims[a.ndim].out = out->sizes[d], a.dims[a.ndim].in = in->sizes[d];
        a.dims[a.ndim++].before = before[d];
    }
    return launch_moves("pad", dtype_size(out->dtype), grid_for(a.numel, REARRANGE_THREADS), &a);
}

KERNEL(flip, Out out, In in, uint64_t dims) {
    if (out->numel == 0)
        return STATUS_OK;
    Array mirror;
    mirror_array(&mirror, in, dims);
    return cuda_copy(out, &mirror);
}

KERNEL(triangle, Out out, In in, int64_t diagonal, bool upper) {
    TriangleArguments a = {
        out->data, in->data, out->numel, out->sizes[out->ndim - 2], out->sizes[out->ndim - 1],
        diagonal,  upper};
    return launch_moves("triangle", dtype_size(out->dtype), grid_for(a.numel, REARRANGE_THREADS),
                        &a);
}
