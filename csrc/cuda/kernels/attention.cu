// The softmax of attention and its derivative, a warp to a row. T0 is the type of the weights, which
// enter the next product, and T1 that of the mask.
#include "cuda/kernels/attention.h"
#include "cuda/kernels/prelude.cuh"

#define FOR_EACH_ROW(index)                                                                        \
    for (int64_t index = thread_index() / WARP; index < a.batches * a.heads * a.rows;              \
         index += thread_total() / WARP)
#define FOR_OWN_COLUMNS(j, count) for (int64_t j = threadIdx.x % WARP; j < (count); j += WARP)

struct Row {
    const AttentionArguments &a;
    int64_t batch, head, query, start, seen;
    const uint8_t *kept;
    float shift, inverse;

    Row(const AttentionArguments &a, int64_t index)
        : a(a), batch(index / a.rows / a.heads), head(index / a.rows % a.heads),
          query(index % a.rows), start(index * a.step),
          seen(a.visible + query < a.columns ? a.visible + query : a.columns),
          kept(within<const uint8_t>(a.kept)) {
        const T1 *mask = within<const T1>(a.mask);
        float *scores = a.scores + start, largest = -INFINITY, total = 0;
        FOR_OWN_COLUMNS(j, seen) {
            if (mask)
                scores[j] += widen(mask[j * a.mask.strides[3]]);
            largest = scores[j] > largest ? scores[j] : largest;
        }
        largest = warp_reduce(largest, [](float x, float y) { return x > y ? x : y; });
        shift = largest == -INFINITY ? 0 : largest;
        FOR_OWN_COLUMNS(j, seen) total += mt_exp(scores[j] - shift);
        total = warp_sum(total);
        inverse = total == 0 ? 0 : 1 / total; // a query that sees no key
        float *statistic = within<float>(a.statistics);
        if (statistic && threadIdx.x % WARP == 0)
            *statistic = shift + mt_log(total);
    }

    template <class T> T *within(const RowSource &source) const {
        const int64_t *strides = source.strides;
        return source.data
                   ? (T *)source.data + batch * strides[0] + head * strides[1] + query * strides[2]
                   : nullptr;
    }

    float weight(int64_t j) const {
        return j < seen ? mt_exp(a.scores[start + j] - shift) * inverse : 0;
    }

    float survival(int64_t j) const { return kept ? kept[j] * a.kept_scale : 1; }
};

GLOBAL(weigh_rows, AttentionArguments) {
    FOR_EACH_ROW(index) {
        Row row(a, index);
        FOR_OWN_COLUMNS(j, a.columns) {
            ((T0 *)a.weights)[row.start + j] = convert<T0>(row.weight(j) * row.survival(j));
        }
    }
}

// Also turns `slopes`, the gradient of the weights, into that of the scores.
GLOBAL(differentiate_rows, AttentionArguments) {
    FOR_EACH_ROW(index) {
        Row row(a, index);
        const float *slopes = a.slopes + row.start;
        float mean = 0;
        FOR_OWN_COLUMNS(j, row.seen) mean += slopes[j] * row.survival(j) * row.weight(j);
        mean = warp_sum(mean);
        FOR_OWN_COLUMNS(j, a.columns) {
            float weight = row.weight(j), survival = row.survival(j);
            float grad = j < row.seen ? weight * (slopes[j] * survival - mean) : 0;
            ((T0 *)a.grad_scores)[row.start + j] = convert<T0>(grad);
            ((T0 *)a.weights)[row.start + j] = convert<T0>(weight * survival);
        }
    }
}
