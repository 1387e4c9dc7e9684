// Finding the true elements of a mask, whose dtype is bool or uint8.
#include "generated/cpu/find_true.h"

enum { CHUNK = 1 << 16 };

typedef struct {
    Plan plan;       // the mask, and for finding also the offsets, as if they were addresses
    int64_t *starts; // per chunk, and one more: how many true elements come before it
    int64_t *found, capacity;
} Search;

static int64_t count_run(const char *mask, int64_t step, int64_t length) {
    int64_t count = 0, i = 0;
    for (; step == 1 && i + 128 <= length; i += 128) {
        uint8_t few = 0; // sums of bytes fill a vector register best
        for (int k = 0; k < 128; k++)
            few += mask[i + k] != 0;
        count += few;
    }
    for (; i < length; i++)
        count += mask[i * step] != 0;
    return count;
}

static void visit_chunk(Runs *run, const Search *search, int64_t chunk) {
    runs_init(run, &search->plan, chunk * CHUNK, min_int((chunk + 1) * CHUNK, search->plan.numel));
}

static Status count_chunks(const void *context, int64_t begin, int64_t end) {
    const Search *search = context;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        int64_t count = 0;
        Runs run;
        for (visit_chunk(&run, search, chunk); runs_next(&run);)
            count += count_run(run.data[0], run.strides[0], run.length);
        search->starts[chunk + 1] = count;
    }
    return STATUS_OK;
}

static Status find_starts(Search *search, int64_t chunks) {
    TRY_STATUS(parallel_for(chunks, 4, count_chunks, search));
    search->starts[0] = 0;
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        search->starts[chunk + 1] += search->starts[chunk];
    return STATUS_OK;
}

// Sets the int64 `count` to the number of true elements.
KERNEL(count_true, Out count, In mask) {
    int64_t chunks = ceil_div(mask->numel, CHUNK);
    SCRATCH int64_t *starts = TRY_SCRATCH(chunks + 1, sizeof(int64_t));
    Search search;
    search.starts = starts;
    plan_init(&search.plan, MEMORY_ORDER, 1, &mask);
    TRY_STATUS(find_starts(&search, chunks));
    *(int64_t *)count->data = starts[chunks];
    return STATUS_OK;
}

// Every offset is written and only a true element keeps it, which leaves no branch to mispredict.
static int64_t *find_in_run(const Runs *run, int64_t first, int64_t *next, const int64_t *last) {
    const char *mask = run->data[0];
    int64_t step = run->strides[0], gap = run->strides[1], length = run->length;
    for (int64_t i = 0; i < length;) {
        int64_t block[2], end = min_int(i + (int64_t)sizeof block, length);
        if (step == 1 && end - i == sizeof block) {
            memcpy(block, mask + i, sizeof block);
            i = block[0] | block[1] ? i : end;
        }
        for (; i < end; i++) {
            if (next == last)
                return next;
            *next = first + i * gap;
            next += mask[i * step] != 0;
        }
    }
    return next;
}

static Status find_in_chunks(const void *context, int64_t begin, int64_t end) {
    const Search *search = context;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        int64_t *next = search->found + min_int(search->starts[chunk], search->capacity),
                *last = search->found + min_int(search->starts[chunk + 1], search->capacity);
        Runs run;
        for (visit_chunk(&run, search, chunk); next < last && runs_next(&run);)
            next = find_in_run(&run, run.data[1] - search->plan.data[1], next, last);
        memset(next, 0, (last - next) * sizeof *next); // another thread has changed the mask
    }
    return STATUS_OK;
}

// For each true element in row-major order, writes the dot product of its position and `weights`.
// `found` is a contiguous int64 vector with the length that count_true gave.
KERNEL(find_true, Out found, In mask, const int64_t *weights) {
    if (found->numel == 0)
        return STATUS_OK;
    int64_t chunks = ceil_div(mask->numel, CHUNK);
    SCRATCH int64_t *starts = TRY_SCRATCH(chunks + 1, sizeof(int64_t));
    Array offsets;
    array_init(&offsets, mask->data, DTYPE_UINT8, array_shape(mask), weights);
    Search search;
    search.starts = starts;
    search.found = found->data;
    search.capacity = found->numel;
    plan_init(&search.plan, LOGICAL_ORDER, 2, (const Array *[]){mask, &offsets});
    TRY_STATUS(find_starts(&search, chunks));
    starts[chunks] = found->numel;
    return parallel_for(chunks, 1, find_in_chunks, &search);
}
