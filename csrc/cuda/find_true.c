// Finding the true elements of a mask: each block counts its share, and then lists it after those of
// the blocks before.
#include "generated/cuda/find_true.h"

#include "core/params/reduce.h"
#include "cuda/kernels/find_true.h"
#include "cuda/strided.h"
#include "cuda/teams.h"

enum { ROUND = TEAM_THREADS * MASK_RUN, LEAST_SHARE = 4 * ROUND };

typedef struct {
    FindArguments arguments;
    int64_t blocks;
    DType index;
} Search;

static Status plan_search(Search *search, In mask, In offsets) {
    FindArguments *a = &search->arguments;
    int64_t share = ceil_div(mask->numel, 8 * (int64_t)cuda_device()->multiprocessors);
    *a = (FindArguments){.mask = mask->data,
                         .numel = mask->numel,
                         .share = max_int(round_up(share, ROUND), LEAST_SHARE)};
    TRY_STATUS(strided_init(&a->elements, offsets ? LOGICAL_ORDER : MEMORY_ORDER, ~(DimMask)0, mask,
                            offsets, NULL));
    a->packed =
        (mask->contiguous || (a->elements.ndim == 1 && a->elements.dims[0].strides[0] == 1)) &&
        (uintptr_t)mask->data % MASK_RUN == 0;
    search->blocks = max_int(ceil_div(mask->numel, a->share), 1);
    search->index =
        index_dtype(max_int(array_extent(mask), array_extent(offsets ? offsets : mask)));
    return STATUS_OK;
}

static Status launch(const char *function, const Search *search) {
    return cuda_launch(&(Program){"find_true", function, .types = {search->index}},
                       GRID(search->blocks), TEAM_THREADS, &search->arguments);
}

KERNEL(count_true, Out count, In mask) {
    Search search;
    TRY_STATUS(plan_search(&search, mask, NULL));
    CUDA_SCRATCH int64_t *counts =
        search.blocks > 1 ? TRY_CUDA_SCRATCH(search.blocks, sizeof(int64_t)) : NULL;
    search.arguments.counts = counts ? counts : count->data;
    TRY_STATUS(launch("count_true", &search));
    if (!counts)
        return STATUS_OK;
    Array parts;
    array_init(&parts, counts, DTYPE_INT64, INTS(search.blocks), NULL);
    return cuda_reduce(count, &parts, (ReduceParams){REDUCE_SUM, 1, 1, false});
}

KERNEL(find_true, Out found, In mask, const int64_t *weights) {
    if (found->numel == 0)
        return STATUS_OK;
    Array offsets;
    array_init(&offsets, NULL, DTYPE_UINT8, array_shape(mask), weights);
    Search search;
    TRY_STATUS(plan_search(&search, mask, &offsets));
    CUDA_SCRATCH int64_t *counts =
        search.blocks > 1 ? TRY_CUDA_SCRATCH(search.blocks, sizeof(int64_t)) : NULL;
    search.arguments.counts = counts;
    search.arguments.found = found->data;
    search.arguments.capacity = found->numel;
    if (counts)
        TRY_STATUS(launch("count_true", &search));
    return launch("find_true", &search);
}
