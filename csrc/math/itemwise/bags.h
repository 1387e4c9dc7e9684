// Bags of embeddings.
#include "core/params/bags.h"

// A column per bag: its size, and its number for each member. Padding keeps the owner it has.
// fault: RuntimeError offsets must start at 0 and rise to at most the input's length
ITEMWISE(bag_members, floating, int64_t *owners, int64_t *sizes, const int64_t *indices,
         const int64_t *offsets, Bags bags) {
    sizes[column] = 0;
    int64_t begin, end;
    FAULT_IF(!open_bag(&bags, offsets, column, &begin, &end));
    for (int64_t i = begin; i < end; i++)
        if (indices[i] != bags.padding) {
            owners[i] = column;
            sizes[column]++;
        }
}

// A row per bag, and a column per chunk of features. `shares` may be absent.
// fault: RuntimeError offsets must start at 0 and rise to at most the input's length, and indices
// must be in the range [0, num_embeddings)
ITEMWISE(sum_bags, floating, real *out, const real *table, const real *shares,
         const int64_t *indices, const int64_t *offsets, Bags bags, bool mean) {
    int64_t begin, end;
    FAULT_IF(!open_bag(&bags, offsets, row, &begin, &end));
    table += column * BAG_CHUNK;
    out += row * bags.width + column * BAG_CHUNK;
    WITH_COUNT(count, min_int(BAG_CHUNK, bags.width - column * BAG_CHUNK), {
        real sums[BAG_CHUNK] = {0};
        int64_t size = 0;
        for (int64_t i = begin; i < end; i++) {
            FAULT_IF(indices[i] < 0 || indices[i] >= bags.vectors);
            if (indices[i] == bags.padding)
                continue;
            const real *vector = table + (bags.gathered ? i : indices[i]) * bags.width;
            prefetch_chunk(&bags, table, indices, i, sizeof(real));
            real share = shares ? shares[i] : 1;
            for (int j = 0; j < count; j++)
                sums[j] += share * vector[j];
            size++;
        }
        real divisor = mean && size ? (real)size : 1;
        for (int j = 0; j < count; j++)
            out[j] = sums[j] / divisor;
    })
}

// The same grid. For each feature, the index that has its greatest value, or -1 in an empty bag.
// fault: RuntimeError offsets must start at 0 and rise to at most the input's length, and indices
// must be in the range [0, num_embeddings)
ITEMWISE(bag_winners, floating, int64_t *out, const real *table, const int64_t *indices,
         const int64_t *offsets, Bags bags) {
    int count = (int)min_int(BAG_CHUNK, bags.width - column * BAG_CHUNK);
    out += row * bags.width + column * BAG_CHUNK;
    for (int j = 0; j < count; j++)
        out[j] = -1;
    int64_t begin, end;
    FAULT_IF(!open_bag(&bags, offsets, row, &begin, &end));
    real best[BAG_CHUNK] = {0};
    for (int64_t i = begin; i < end; i++) {
        int64_t index = indices[i];
        FAULT_IF(index < 0 || index >= bags.vectors);
        if (index == bags.padding)
            continue;
        const real *vector = table + (bags.gathered ? i : index) * bags.width + column * BAG_CHUNK;
        for (int j = 0; j < count; j++) {
            bool wins = (out[j] < 0) | (vector[j] > best[j]);
            best[j] = wins ? vector[j] : best[j];
            out[j] = wins ? index : out[j];
        }
    }
}

// The transpose of sum_bags, which adds to `out`. A row per chunk, and a column per index.
ITEMWISE(spread_bags, floating, real *out, const real *totals, const real *shares,
         const int64_t *indices, const int64_t *owners, Bags bags) {
    if (owners[column] < 0 || indices[column] < 0 || indices[column] >= bags.vectors)
        return;
    int count = (int)min_int(BAG_CHUNK, bags.width - row * BAG_CHUNK);
    real share = shares ? shares[column] : 1;
    out += indices[column] * bags.width + row * BAG_CHUNK;
    totals += owners[column] * bags.width + row * BAG_CHUNK;
    FOR_EACH_FEATURE(j, count, ACCUMULATE(out + j, share * totals[j]));
}
