// Fills dense memory from a distribution. A thread turns one Philox block into N1 elements.
#define MOST_THREADS RANDOM_THREADS
#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/random.h"

typedef T0 Output;
typedef T1 real;
constexpr DrawKind KIND = (DrawKind)N0;
constexpr int EACH = N1;

// Box-Muller, which makes samples j and j ^ 1 from the same two uniform numbers.
INLINE real standard_normal(const Words &words, int j) {
    real sine, cosine, radius = mt_sqrt(-2 * mt_log(open_unit<real>(words, j & ~1)));
#ifdef T1_IS_float32
    sincospif(2 * unit<real>(words, j | 1), &sine, &cosine);
#else
    sincospi(2 * unit<real>(words, j | 1), &sine, &cosine);
#endif
    return radius * (j & 1 ? sine : cosine);
}

template <class T> INLINE T sample(const Distribution &d, const Words &words, int j) {
    real a = (real)d.a, b = (real)d.b;
    if constexpr (KIND == DRAW_INTEGERS) {
        uint64_t bits = wide_word(words, j);
        return convert<T>((int64_t)(d.base + (d.range ? __umul64hi(bits, d.range) : bits)));
    } else if constexpr (KIND == DRAW_BERNOULLI) {
        return convert<T>(words.at[j] < (uint64_t)(d.a * 0x1p32));
    } else if constexpr (KIND ==
                         DRAW_UNIFORM) { // a value that rounds up to the end becomes the start
        T value = convert<T>(mt_fma(unit<real>(words, j), b - a, a));
        return widen(value) == widen(convert<T>(b)) ? convert<T>(a) : value;
    } else if constexpr (KIND == DRAW_NORMAL || KIND == DRAW_LOG_NORMAL) {
        real value = mt_fma(standard_normal(words, j), b, a);
        return convert<T>(KIND == DRAW_NORMAL ? value : mt_exp(value));
    } else if constexpr (KIND == DRAW_CAUCHY) {
        return convert<T>(
            mt_fma(b, mt_tan((real)M_PI * (open_unit<real>(words, j) - (real)0.5)), a));
    } else if constexpr (KIND == DRAW_EXPONENTIAL) {
        return convert<T>(-mt_log(open_unit<real>(words, j)) / a);
    } else {
        return convert<T>(mt_ceil(mt_log(open_unit<real>(words, j)) / mt_log1p(-a)));
    }
}

GLOBAL(draw, DrawArguments) {
    typedef Pack<Output, EACH> Samples;
    FOR_EACH_ITEM (item, ceil_div(a.numel, EACH)) {
        Words words = philox(a.ticket, item);
        Samples samples;
#pragma unroll
        for (int j = 0; j < EACH; j++)
            samples[j] = sample<Output>(a.distribution, words, j);
        Output *out = (Output *)a.out + item * EACH;
        if ((item + 1) * EACH <= a.numel && (uintptr_t)out % alignof(Samples) == 0) {
            *(Samples *)out = samples;
            continue;
        }
#pragma unroll
        for (int j = 0; j < EACH; j++)
            if (item * EACH + j < a.numel)
                out[j] = samples[j];
    }
}
