// Sorting and selection. Tiles are sorted in shared memory, and longer runs merged in pairs. Every pass
// drops the items that cannot be among those wanted, so when those are few, what is left of the tiles
// is simply sorted as tiles again.
#include "generated/cuda/sort.h"

#include "cuda/kernels/sort.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

static int bits_for(int64_t count) { return count > 1 ? 64 - __builtin_clzll(count - 1) : 0; }

// How many items a pass over groups of this size leaves in a line.
static int64_t kept_by(const SortArguments *a, int64_t group) {
    return a->length / group * min_int(a->wanted, group) + min_int(a->wanted, a->length % group);
}

// Returns the number of blocks.
static int64_t plan_pass(SortArguments *a, int64_t group, bool merging) {
    int64_t groups = ceil_div(a->length, group);
    a->group = group;
    a->groups = make_divisor(groups);
    a->kept = kept_by(a, group);
    if (merging) {
        a->tiles = ceil_div(min_int(a->wanted, group), SORT_TILE);
        return a->lines * groups * a->tiles;
    }
    a->group_bits = bits_for(min_int(group, a->length));
    a->wanted_bits = bits_for(a->wanted);
    a->tiles = max_int(1, 2 * SORT_THREADS >> a->group_bits); // a pair for every thread
    return ceil_div(a->lines * groups, a->tiles);
}

KERNEL(sort, Out values, Out indices, In in, int dim, bool descending) {
    if (values->numel == 0)
        return STATUS_OK;
    SortArguments a = {
        .lines = in->numel / line_length(in, dim),
        .length = line_length(in, dim),
        .wanted = line_length(values, dim),
        .descending = descending,
        .in = in->data,
        .values = values->data,
        .indices = indices->data,
        .strides = {line_stride(in, dim), line_stride(values, dim), line_stride(indices, dim)}};
    TRY_STATUS(strided_init(&a.starts, MEMORY_ORDER, all_but(dim), in, values, indices));
    DType index = index_dtype(
        max_int(array_extent(in), max_int(array_extent(values), array_extent(indices))));
    int item_size = dtype_size(in->dtype) == 8 || index == DTYPE_INT64 ? 16 : 8;
    int64_t bytes = a.lines * kept_by(&a, SORT_TILE) * item_size;
    CUDA_SCRATCH char *space = a.length > SORT_TILE ? TRY_CUDA_SCRATCH(2, bytes) : NULL;

    for (int64_t run = 0;; run = min_int(a.wanted, a.group)) {
        bool merging = run > SORT_TILE / 4;
        int64_t blocks = plan_pass(&a, merging ? 2 * run : SORT_TILE, merging);
        a.to = a.length <= a.group ? NULL : a.from == space ? space + bytes : space;
        Program program = {"sort", merging ? "merge_runs" : "sort_tiles",
                           .types = {in->dtype, index}, .numbers = {item_size}};
        TRY_STATUS(cuda_launch(&program, GRID(blocks), SORT_THREADS, &a));
        if (!a.to)
            return STATUS_OK;
        a.from = a.to;
        a.length = a.kept;
    }
}
