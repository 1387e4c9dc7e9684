// Sorting and selection. Values of every type become integer keys of the same order, with NaN
// last, so one stable radix sort serves them all.
#include "generated/cpu/sort.h"

#include "cpu/lines.h"
#include "cpu/sort_keys.h"

enum { VERY_FEW_ITEMS = 4, CACHED_ITEMS = 1 << 16, MAX_DIGIT_BITS = 11 };
enum { IN, VALUES, INDICES };

typedef SortItem Item;

static void insertion_sort(Item *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        Item item = items[i];
        int64_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

// Some bits of how far a key lies above the least.
typedef struct {
    int64_t least;
    int shift, bits;
} Digit;

INLINE int64_t digit_of(Item item, Digit digit) {
    return (int64_t)((uint64_t)(item.key - digit.least) >> digit.shift & ((1u << digit.bits) - 1));
}

// A stable counting sort by one digit. `ends` gets where each value of the digit ends.
static void distribute(Item *to, const Item *from, int64_t count, Digit digit, int64_t *ends) {
    memset(ends, 0, sizeof ends[0] << digit.bits);
    for (int64_t i = 0; i < count; i++)
        ends[digit_of(from[i], digit)]++;
    for (int64_t value = 0, before = 0; value < 1 << digit.bits; value++) {
        int64_t size = ends[value];
        ends[value] = before;
        before += size;
    }
    for (int64_t i = 0; i < count; i++)
        to[ends[digit_of(from[i], digit)]++] = from[i];
}

static Item *sort_items(Item *items, Item *spare, int64_t count);

typedef struct {
    Item *items, *spare;
    const int64_t *ends;
} Buckets;

// Sorts, in place, the buckets that start among the items begin..end.
static Status sort_buckets(const void *context, int64_t begin, int64_t end) {
    const Buckets *buckets = context;
    for (int64_t i = 0, start = 0; start < end; start = buckets->ends[i++]) {
        Item *bucket = buckets->items + start;
        int64_t count = start < begin ? 0 : buckets->ends[i] - start;
        Item *sorted = sort_items(bucket, buckets->spare + start, count);
        if (sorted != bucket)
            memcpy(bucket, sorted, count * sizeof(Item));
    }
    return STATUS_OK;
}

// Returns whichever of the two arrays ends up sorted. Only the bits in which keys differ take
// passes. A long line is first split by its top digit, into buckets for the cache and the threads.
static Item *sort_items(Item *items, Item *spare, int64_t count) {
    if (count <= VERY_FEW_ITEMS) {
        insertion_sort(items, count);
        return items;
    }
    if (count <= FEW_ITEMS) {
        cpu_sort_few(spare, items, count);
        return spare;
    }
    int64_t least = INT64_MAX, most = INT64_MIN, varying = 0;
    for (int64_t i = 0; i < count; i++) {
        least = items[i].key < least ? items[i].key : least;
        most = items[i].key > most ? items[i].key : most;
        varying |= items[i].key ^ items[0].key;
    }
    if (!varying)
        return items;
    int low = __builtin_ctzll(varying), high = 64 - __builtin_clzll(most - least);
    int widest = (int)min_int(MAX_DIGIT_BITS, 64 - __builtin_clzll(count));
    int64_t ends[1 << MAX_DIGIT_BITS];
    if (count > CACHED_ITEMS && high - low > widest) {
        distribute(spare, items, count, (Digit){least, high - widest, widest}, ends);
        parallel_for(count, GRAIN, sort_buckets, &(Buckets){spare, items, ends});
        return spare;
    }
    int bits = (int)ceil_div(high - low, ceil_div(high - low, widest));
    for (int shift = low; shift < high; shift += bits) {
        distribute(spare, items, count, (Digit){least, shift, bits}, ends);
        Item *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

typedef struct {
    Lines lines;
    bool descending;
    int64_t capacity; // how many candidates are gathered before the worst are dropped
} SortJob;

// The first `wanted` items of a line, in order. Only those that pass a screening are sorted.
static Item *first_items(const SortJob *job, const char *line, Item *items, Item *spare) {
    int64_t length = job->lines.lengths[IN], wanted = job->lines.lengths[VALUES], count = 0;
    int64_t stride = job->lines.strides[IN], bound = INT64_MAX;
    _Alignas(64) int64_t keys[KEY_BLOCK];
    uint64_t marks[KEY_BLOCK / 64];
    for (int64_t first = 0; first < length; first += KEY_BLOCK) {
        int64_t part = min_int(KEY_BLOCK, length - first);
        cpu_make_keys(keys, line + first * stride, job->lines.starts.dtypes[IN], stride, part,
                      job->descending);
        if (wanted == length) {
            for (int64_t i = 0; i < part; i++)
                items[count++] = (Item){keys[i], first + i};
            continue;
        }
        bound = cpu_screen_keys(marks, keys, part, wanted, bound);
        for (int64_t word = 0; word * 64 < part; word++) {
            for (uint64_t left = marks[word]; left; left &= left - 1) {
                int64_t i = word * 64 + __builtin_ctzll(left);
                if (UNLIKELY(count == job->capacity)) {
                    if (sort_items(items, spare, count) == spare)
                        memcpy(items, spare, wanted * sizeof(Item));
                    count = wanted;
                    if (items[wanted - 1].key == INT64_MIN)
                        return items;
                    bound = min_int(bound, items[wanted - 1].key - 1); // a later equal one loses
                }
                items[count] = (Item){keys[i], first + i};
                count += keys[i] <= bound;
            }
        }
    }
    return sort_items(items, spare, count);
}

// Inlined for each size of element.
INLINE void write_line(const Lines *lines, const Item *items, const char *in, char *values,
                       char *indices, int size) {
    int64_t strides[] = {lines->strides[IN], lines->strides[VALUES], lines->strides[INDICES]};
    for (int64_t i = 0, count = lines->lengths[VALUES]; i < count; i++) {
        memcpy(values + i * strides[VALUES], in + items[i].index * strides[IN], size);
        *(int64_t *)(indices + i * strides[INDICES]) = items[i].index;
    }
}

static Status sort_lines(const void *context, int64_t begin, int64_t end) {
    const SortJob *job = context;
    const Lines *lines = &job->lines;
    SCRATCH Item *space = TRY_SCRATCH(job->capacity, 2 * sizeof(Item));
    Cursor at;
    cursor_seek(&at, &lines->starts, 0, begin);
    for (int64_t line = begin; line < end; line++, cursor_next(&at)) {
        char *in = at.data[IN], *values = at.data[VALUES], *indices = at.data[INDICES];
        const Item *items = first_items(job, in, space, space + job->capacity);
        switch (dtype_size(lines->starts.dtypes[IN])) {
        case 1: write_line(lines, items, in, values, indices, 1); break;
        case 2: write_line(lines, items, in, values, indices, 2); break;
        case 4: write_line(lines, items, in, values, indices, 4); break;
        default: write_line(lines, items, in, values, indices, 8);
        }
    }
    return STATUS_OK;
}

// The first values of each line along `dim` in sorted order, as many as `values` has room for, and
// their int64 indices. The dtype is real, NaN is the largest, and equal values keep their order.
KERNEL(sort, Out values, Out indices, In in, int dim, bool descending) {
    if (values->numel == 0)
        return STATUS_OK;
    SortJob job;
    lines_init(&job.lines, dim, 3, (const Array *[]){in, values, indices});
    int64_t length = job.lines.lengths[IN], wanted = job.lines.lengths[VALUES];
    job.descending = descending;
    job.capacity = wanted >= length / 4 ? length : 2 * wanted + 16;
    return parallel_for(job.lines.starts.numel, grain_for(4 * length), sort_lines, &job);
}
