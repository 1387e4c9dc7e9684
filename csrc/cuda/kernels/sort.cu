// The passes of a sort. Items are ordered by key and then by index, so no two are equal, and any
// method is stable.
#include "cuda/kernels/sort.h"

#define MOST_THREADS SORT_THREADS
#include "cuda/kernels/order.cuh"
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

using Value = T0;
using Index = T1;
using Key = decltype(sort_key(Value{}));

struct alignas(sizeof(Key) + sizeof(Index) > 8 ? 16 : 8) Item {
    Key key;
    Index index;

    bool operator<(Item other) const {
        return key < other.key || (key == other.key && index < other.index);
    }
};
static_assert(sizeof(Item) == N0);

INLINE Value value_at(const SortArguments &a, Index line, Index at) {
    return static_cast<const Value *>(a.in)[offset_in(a.starts, line) + at * Index(a.strides[0])];
}

INLINE Item load(const SortArguments &a, Index line, Index at) {
    if (a.from)
        return static_cast<const Item *>(a.from)[line * Index(a.length) + at];
    Key key = sort_key(value_at(a, line, at));
    return {a.descending ? ~key : key, at};
}

INLINE void store(const SortArguments &a, Index line, Index group, Index rank, Item item) {
    if (a.to) {
        Index at = group * Index(smaller(a.wanted, a.group)) + rank;
        static_cast<Item *>(a.to)[line * Index(a.kept) + at] = item;
        return;
    }
    static_cast<Value *>(a.values)[offset_in(a.starts, line, 1) + rank * Index(a.strides[1])] =
        value_at(a, line, item.index);
    a.indices[offset_in(a.starts, line, 2) + rank * Index(a.strides[2])] = item.index;
}

// One step of a sorting network, in each run of 2^run_bits items among the first `count`: for each i
// below 2^pair_bits, it orders the two items at the places that pair(i) gives.
template <class Places>
INLINE void order_pairs(Item *items, int count, int run_bits, int pair_bits, Places places) {
    for (int p = threadIdx.x; p < count >> run_bits << pair_bits; p += SORT_THREADS) {
        Item *run = items + (p >> pair_bits << run_bits);
        Pair<int> at = places(p & ((1 << pair_bits) - 1));
        Item low = run[at.first], high = run[at.second];
        if (high < low)
            run[at.first] = high, run[at.second] = low;
    }
    __syncthreads();
}

// A bitonic sort of each group, which orders only the items that can still be among those wanted.
INLINE void sort_groups(Item *items, int count, int group_bits, int wanted_bits) {
    for (int bits = 1; bits <= group_bits; bits++) {
        int half = 1 << (bits - 1), live = smaller(bits - 1, wanted_bits);
        order_pairs(items, count, bits, live,
                    [&](int i) { return Pair<int>{i, half + (1 << live) - 1 - i}; });
        for (int gap = 1 << live >> 1; gap > 0; gap /= 2)
            order_pairs(items, count, bits, smaller(bits, wanted_bits) - 1, [&](int i) {
                int low = i + (i & -gap);
                return Pair<int>{low, low + gap};
            });
    }
}

// Sorts groups that fit in shared memory, several to a block if they are short.
GLOBAL(sort_tiles, SortArguments) {
    __shared__ Item items[SORT_TILE];
    int count = int(a.tiles) << a.group_bits;
    // Calls visit(slot, line, group, rank in the group, whether an item is there) for a thread's slots.
    auto each_slot = [&](auto visit) {
        for (int slot = threadIdx.x; slot < count; slot += SORT_THREADS) {
            Index line = Index(blockIdx.x) * Index(a.tiles) + (slot >> a.group_bits);
            Index group = take_digit(line, a.groups), rank = slot & ((1 << a.group_bits) - 1);
            visit(slot, line, group, rank,
                  line < Index(a.lines) && group * Index(a.group) + rank < Index(a.length));
        }
    };
    each_slot([&](int slot, Index line, Index group, Index rank, bool present) {
        items[slot] = present ? load(a, line, group * Index(a.group) + rank)
                              : Item{~Key(0), Index(sizeof(Index) == 4 ? INT32_MAX : INT64_MAX)};
    });
    __syncthreads();
    sort_groups(items, count, a.group_bits, a.wanted_bits);
    each_slot([&](int slot, Index line, Index group, Index rank, bool present) {
        if (present && rank < Index(a.wanted))
            store(a, line, group, rank, items[slot]);
    });
}

// The first place in begin..end at which `holds` does not.
template <class T, class Holds> INLINE T first_failing(T begin, T end, Holds holds) {
    while (begin < end) {
        T middle = begin + (end - begin) / 2;
        if (holds(middle))
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

// Merges the two sorted halves of each group. A block makes one tile of the result.
GLOBAL(merge_runs, SortArguments) {
    __shared__ Item items[SORT_TILE];
    __shared__ Index taken[2]; // from the left half, before the tile's start and its end
    Index line = blockIdx.x / a.tiles, group = take_digit(line, a.groups), half = a.group / 2;
    int64_t start = group * a.group;
    Index size = smaller(a.group, a.length - start), lefts = smaller(half, size);
    Index begin = blockIdx.x % a.tiles * SORT_TILE;
    Index end = smaller(begin + SORT_TILE, smaller(size, Index(a.wanted)));
    if (begin >= end)
        return;
    const Item *left = static_cast<const Item *>(a.from) + line * a.length + start,
               *right = left + lefts;
    if (threadIdx.x < 2) {
        Index rank = threadIdx.x ? end : begin;
        taken[threadIdx.x] =
            first_failing(larger(Index(0), rank - (size - lefts)), smaller(rank, lefts),
                          [&](Index i) { return left[i] < right[rank - 1 - i]; });
    }
    __syncthreads();
    int count = end - begin, split = taken[1] - taken[0];
    for (int i = threadIdx.x; i < count; i += SORT_THREADS)
        items[i] = i < split ? left[taken[0] + i] : right[begin - taken[0] + i - split];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += SORT_THREADS) {
        Item item = items[i];
        int others = first_failing(i < split ? split : 0, i < split ? count : split,
                                   [&](int k) { return items[k] < item; });
        store(a, line, group, begin + i + others - split, item);
    }
}
