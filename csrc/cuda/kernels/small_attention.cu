// Attention that stores no scores, for problems so small that launches are most of their cost.
// T0 is the type of the operands and T1 that of the mask. A lane holds N0 packs of a row.
#define MOST_THREADS 128
#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/small_attention.h"

using Arguments = SmallAttentionArguments;

enum { TOGETHER = 4 }; // steps whose loads and shuffles overlap

template <class T> INLINE T *row_of(const RowSource &source, int batch, int head, int row) {
    const int64_t *strides = source.strides;
    return (T *)source.data + batch * strides[0] + head * strides[1] + row * strides[2];
}

// This lane's share of a row, which is 0 past the row's end.
struct Share {
    float items[N0 * PACK_ITEMS] = {};

    static int start(int pack) {
        return (pack * TEAM_LANES + threadIdx.x % TEAM_LANES) * PACK_ITEMS;
    }

    static Share load(const RowSource &source, int batch, int head, int row, int width) {
        Share share;
        for (int p = 0; p < N0; p++)
            if (start(p) < width) {
                auto pack = *(const Pack<T0, PACK_ITEMS> *)(row_of<T0>(source, batch, head, row) +
                                                            start(p));
                for (int i = 0; i < PACK_ITEMS; i++)
                    share.items[p * PACK_ITEMS + i] = widen(pack[i]);
            }
        return share;
    }

    void store(T0 *row, int width, float factor) const {
        for (int p = 0; p < N0; p++) {
            Pack<T0, PACK_ITEMS> pack;
            for (int i = 0; i < PACK_ITEMS; i++)
                pack[i] = convert<T0>(items[p * PACK_ITEMS + i] * factor);
            if (start(p) < width)
                *(Pack<T0, PACK_ITEMS> *)(row + start(p)) = pack;
        }
    }

    // Of the whole rows. The whole warp must call it.
    float dot(const Share &other) const {
        float sum = 0;
        for (int i = 0; i < N0 * PACK_ITEMS; i++)
            sum = mt_fma(items[i], other.items[i], sum);
        return warp_sum(sum, TEAM_LANES);
    }

    void add(float factor, const Share &other) {
        for (int i = 0; i < N0 * PACK_ITEMS; i++)
            items[i] = mt_fma(factor, other.items[i], items[i]);
    }

    void multiply(float factor) {
        for (float &item : items)
            item *= factor;
    }
};

// The row of this thread's team. A warp has rows of one head, from `first` on; a team that is left
// over repeats the last, since it must take part in shuffles, and stores nothing.
struct Place {
    int batch, head, first, row;
    bool stores;

    Place(int batches, int heads, int rows) {
        int warps = (rows + WARP_TEAMS - 1) / WARP_TEAMS, warp = (int)(thread_index() / WARP);
        batch = warp / warps / heads, head = warp / warps % heads,
        first = warp % warps * WARP_TEAMS;
        row = first + (int)(threadIdx.x % WARP / TEAM_LANES);
        stores = row < rows && batch < batches;
        row = row < rows ? row : rows - 1, batch = batch < batches ? batch : batches - 1;
    }
};

// One query and one key.
struct Pair {
    float score, survival;

    Pair() = default;
    Pair(const Arguments &a, int batch, int head, int query, int key, float dot, bool exists) {
        score = dot * a.scale, survival = 1;
        if (a.mask.data)
            score += widen(row_of<T1>(a.mask, batch, head, query)[key * a.mask.strides[3]]);
        if (!exists || (a.causal && key > query))
            score = -INFINITY;
        if (a.kept.data)
            survival = row_of<uint8_t>(a.kept, batch, head, query)[key] * a.kept_scale;
    }
};

// A softmax that takes its scores as they come.
struct Softmax {
    float largest = -INFINITY, total = 0;

    float shift() const { return largest == -INFINITY ? 0 : largest; }
    float inverse() const { return total == 0 ? 0 : 1 / total; } // 0 where no key is seen

    // Gives the factor for what was summed so far, and turns the scores into powers.
    float take(Pair (&pairs)[TOGETHER]) {
        float before = largest;
        for (const Pair &pair : pairs)
            largest = pair.score > largest ? pair.score : largest;
        float factor = mt_exp(before - shift());
        total *= factor;
        for (Pair &pair : pairs)
            total += pair.score = mt_exp(pair.score - shift());
        return factor;
    }
};

struct Query : Place {
    const Arguments &a;
    int key_head, seen; // keys that some query of the warp sees
    Share own;

    explicit Query(const Arguments &a)
        : Place(a.batches, a.heads, a.queries), a(a), key_head(head / (a.heads / a.key_heads)),
          seen(a.causal && first + WARP_TEAMS < a.keys ? first + WARP_TEAMS : a.keys),
          own(Share::load(a.query, batch, head, row, a.width)) {}

    int clamp(int j) const { return j < seen ? j : seen - 1; }
    Share key(int j) const { return Share::load(a.key, batch, key_head, clamp(j), a.width); }
    Share value(int j) const {
        return Share::load(a.value, batch, key_head, clamp(j), a.value_width);
    }
    Pair pair(int j) const {
        return Pair(a, batch, head, row, clamp(j), own.dot(key(j)), j < seen);
    }
};

GLOBAL(attend, Arguments) {
    Query q(a);
    Softmax softmax;
    Share sum;
    for (int j = 0; j < q.seen; j += TOGETHER) {
        Pair pairs[TOGETHER];
        for (int t = 0; t < TOGETHER; t++)
            pairs[t] = q.pair(j + t);
        sum.multiply(softmax.take(pairs));
        for (int t = 0; t < TOGETHER; t++)
            sum.add(pairs[t].score * pairs[t].survival, q.value(j + t));
    }
    if (q.stores)
        sum.store(row_of<T0>(a.output, q.batch, q.head, q.row), a.value_width, softmax.inverse());
    if (q.stores && a.statistics.data && threadIdx.x % TEAM_LANES == 0)
        *row_of<float>(a.statistics, q.batch, q.head, q.row) =
            softmax.shift() + mt_log(softmax.total);
}

// What is known of a query once it has met every key. `mean` is the weighted mean of the slopes,
// which are the gradients of the weights.
struct alignas(16) Summary {
    float shift, inverse, mean;

    float weight(const Pair &pair) const { return mt_exp(pair.score - shift) * inverse; }
    float grad_score(const Pair &pair, float slope) const {
        return weight(pair) * (slope * pair.survival - mean);
    }
};

GLOBAL(differentiate_queries, Arguments) {
    Query q(a);
    Share grad = Share::load(a.grad, q.batch, q.head, q.row, a.value_width), sum;
    Softmax softmax;
    float slopes = 0;
    for (int j = 0; j < q.seen; j += TOGETHER) {
        Pair pairs[TOGETHER];
        for (int t = 0; t < TOGETHER; t++)
            pairs[t] = q.pair(j + t);
        slopes *= softmax.take(pairs);
        for (int t = 0; t < TOGETHER; t++)
            slopes += pairs[t].score * pairs[t].survival * grad.dot(q.value(j + t));
    }
    Summary summary = {softmax.shift(), softmax.inverse(), slopes * softmax.inverse()};
    for (int j = 0; j < q.seen; j += TOGETHER)
        for (int t = 0; t < TOGETHER; t++) {
            Pair pair = q.pair(j + t);
            sum.add(summary.grad_score(pair, grad.dot(q.value(j + t))), q.key(j + t));
        }
    if (q.stores)
        sum.store(row_of<T0>(a.grad_query, q.batch, q.head, q.row), a.width, a.scale);
    if (q.stores && threadIdx.x % TEAM_LANES == 0)
        *(Summary *)row_of<float>(a.summaries, q.batch, q.head, q.row) = summary;
}

GLOBAL(differentiate_keys, Arguments) {
    Place at(a.batches, a.key_heads, a.keys);
    Share key = Share::load(a.key, at.batch, at.head, at.row, a.width), grad_key;
    Share value = Share::load(a.value, at.batch, at.head, at.row, a.value_width), grad_value;
    int group = a.heads / a.key_heads;
    for (int head = at.head * group; head < (at.head + 1) * group; head++)
        for (int first = a.causal ? at.first : 0; first < a.queries; first += TOGETHER)
            for (int t = 0; t < TOGETHER; t++) {
                int i = first + t < a.queries ? first + t : a.queries - 1;
                Share query = Share::load(a.query, at.batch, head, i, a.width);
                Share grad = Share::load(a.grad, at.batch, head, i, a.value_width);
                Summary summary = *(Summary *)row_of<float>(a.summaries, at.batch, head, i);
                Pair pair(a, at.batch, head, i, at.row, query.dot(key), first + t < a.queries);
                grad_key.add(summary.grad_score(pair, grad.dot(value)), query);
                grad_value.add(summary.weight(pair) * pair.survival, grad);
            }
    if (at.stores) {
        grad_key.store(row_of<T0>(a.grad_key, at.batch, at.head, at.row), a.width, a.scale);
        grad_value.store(row_of<T0>(a.grad_value, at.batch, at.head, at.row), a.value_width, 1);
    }
}
