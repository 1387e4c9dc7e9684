// Sorting and selection. Values of every type become integer keys of the same order, with NaN
// last, so one stable sort serves them all: by merging for short lines, and by radix for long ones.
#include "generated/cpu/sort.h"

#include "cpu/lines.h"
#include "cpu/sort_keys.h"

enum { VERY_FEW_ITEMS = 4, MERGED_ITEMS = 1024, CACHED_ITEMS = 1 << 16, MAX_DIGIT_BITS = 11 };
enum { BUNDLE = 16 };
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

// Merges from both ends at once, without a branch on the keys. `from` is two sorted runs, the first
// of `split` items.
static void merge(Item *to, const Item *from, int64_t split, int64_t count) {
    int64_t a = 0, b = split, last_a = split - 1, last_b = count - 1, at = 0;
    for (int64_t steps = min_int(split, count - split); at < steps; at++) {
        int64_t second = from[b].key < from[a].key, first = from[last_b].key < from[last_a].key;
        to[at] = from[a + ((b - a) & -second)];
        to[count - 1 - at] = from[last_b + ((last_a - last_b) & -first)];
        a += 1 - second, b += second;
        last_a -= first, last_b -= 1 - first;
    }
    while (a <= last_a || b <= last_b)
        to[at++] = a > last_a || (b <= last_b && from[b].key < from[a].key) ? from[b++] : from[a++];
}

// Returns whichever of the two arrays ends up sorted. Runs differ in length by one at most.
static Item *merge_sort(Item *items, Item *spare, int64_t count) {
    int levels = 0;
    while (count > FEW_ITEMS << levels)
        levels++;
    for (int64_t i = 0; i < 1 << levels; i++) {
        int64_t begin = i * count >> levels, end = (i + 1) * count >> levels;
        cpu_sort_few(spare + begin, items + begin, end - begin);
    }
    for (; levels > 0; levels--) {
        for (int64_t i = 0; i < 1 << levels; i += 2) {
            int64_t begin = i * count >> levels;
            merge(items + begin, spare + begin, ((i + 1) * count >> levels) - begin,
                  ((i + 2) * count >> levels) - begin);
        }
        Item *sorted = items;
        items = spare;
        spare = sorted;
    }
    return spare;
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
    if (count <= FEW_ITEMS)
        return merge_sort(items, spare, count);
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
    if (count <= MERGED_ITEMS && high - low > 2 * widest)
        return merge_sort(items, spare, count);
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
static Item *first_items(const SortJob *job, const char *line, int64_t stride, Item *items,
                         Item *spare) {
    int64_t length = job->lines.lengths[IN], wanted = job->lines.lengths[VALUES], count = 0;
    int64_t bound = INT64_MAX;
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

INLINE void write_line(const Lines *lines, const Item *items, const char *in, int64_t stride,
                       char *values, char *indices, int size) {
    int64_t value_stride = lines->strides[VALUES], index_stride = lines->strides[INDICES];
    for (int64_t i = 0, count = lines->lengths[VALUES]; i < count; i++) {
        memcpy(values + i * value_stride, in + items[i].index * stride, size);
        *(int64_t *)(indices + i * index_stride) = items[i].index;
    }
}

// Lines that lie side by side are first packed, a bundle at a time, so that each cache line is
// fetched once. This is inlined for each size of element.
INLINE Status sort_sized(const SortJob *job, int64_t begin, int64_t end, int size) {
    const Lines *lines = &job->lines;
    int64_t length = lines->lengths[IN], stride = lines->strides[IN],
            pitch = (length + BUNDLE) * size;
    bool pack = lines->starts.strides[0][IN] == size && lines->starts.sizes[0] >= BUNDLE &&
                length <= CACHED_ITEMS / 4;
    SCRATCH Item *space = TRY_SCRATCH(job->capacity, 2 * sizeof(Item));
    SCRATCH char *packed = pack ? TRY_SCRATCH(BUNDLE, pitch) : NULL;
    Runs run;
    for (runs_init(&run, &lines->starts, begin, end); runs_next(&run);) {
        for (int64_t line = 0; line < run.length; line++) {
            const char *in = run.data[IN] + line * run.strides[IN];
            if (pack && line % BUNDLE == 0)
                for (int64_t i = 0, count = min_int(BUNDLE, run.length - line); i < length; i++)
                    for (int64_t k = 0; k < count; k++)
                        memcpy(packed + k * pitch + i * size, in + i * stride + k * size, size);
            in = pack ? packed + line % BUNDLE * pitch : in;
            const Item *items =
                first_items(job, in, pack ? size : stride, space, space + job->capacity);
            write_line(lines, items, in, pack ? size : stride,
                       run.data[VALUES] + line * run.strides[VALUES],
                       run.data[INDICES] + line * run.strides[INDICES], size);
        }
    }
    return STATUS_OK;
}

static Status sort_lines(const void *context, int64_t begin, int64_t end) {
    const SortJob *job = context;
    switch (dtype_size(job->lines.starts.dtypes[IN])) {
    case 1: return sort_sized(job, begin, end, 1);
    case 2: return sort_sized(job, begin, end, 2);
    case 4: return sort_sized(job, begin, end, 4);
    default: return sort_sized(job, begin, end, 8);
    }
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
