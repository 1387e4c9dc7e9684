// A thread per output. T0 is the dtype, T1 that of the weights, and N0 says that it only copies.
// N1 says that the output has fewer than 2^31 elements, so that indices divide quickly.
#define MOST_THREADS 256
#include "cuda/kernels/prelude.cuh"

#include "cuda/kernels/resample.h"

#if N1
typedef uint32_t Index;
#else
typedef uint64_t Index;
#endif

struct Span {
    int64_t first, count;
    const T1 *weights;
};

#if !N0
// The weighted sum of `cell(i)` over a span. Bytes are rounded after each axis.
template <class F> INLINE T1 weigh(Span span, F cell) {
    if (!span.weights)
        return cell(span.first);
    T1 sum = 0;
    for (int64_t k = 0; k < span.count; k++)
        sum += span.weights[k] * cell(span.first + k);
#ifdef T0_IS_uint8
    sum = (T1)min_int(max_int((sum + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS, 0), 255);
#endif
    return sum;
}
#endif

GLOBAL(resample, ResampleArguments) {
    const int64_t *from = a.plan.in, channels = a.plan.channels;
    FOR_EACH_ITEM (item, a.count) {
        Index rest = (Index)item / (Index)channels, channel = (Index)item - rest * (Index)channels;
        Span spans[RESAMPLE_AXES];
#pragma unroll
        for (int d = RESAMPLE_AXES - 1; d >= 0; d--) {
            int64_t i = rest % (Index)a.plan.out[d];
            rest /= (Index)a.plan.out[d];
            const T1 *weights = a.weights[d] ? (const T1 *)a.weights[d] + i * a.taps[d] : nullptr;
            spans[d] = a.spans[d] ? Span{a.spans[d][2 * i], a.spans[d][2 * i + 1], weights}
                                  : Span{i, 1, nullptr};
        }
        const T0 *plane =
            (const T0 *)a.in + rest * from[0] * from[1] * from[2] * channels + channel;
        auto at = [&](int64_t z, int64_t y, int64_t x) {
            return plane[((z * from[1] + y) * from[2] + x) * channels];
        };
#if N0
        ((T0 *)a.out)[item] = at(spans[0].first, spans[1].first, spans[2].first);
#else
        ((T0 *)a.out)[item] = convert<T0>(weigh(spans[0], [&](int64_t z) {
            return weigh(spans[1], [&](int64_t y) {
                return weigh(spans[2], [&](int64_t x) { return convert<T1>(at(z, y, x)); });
            });
        }));
#endif
    }
}
