// What the sources that python/mytorch/compiler/_fusion/cuda.py writes may use.
#pragma once

#include "cuda/kernels/fused.h"
#include "cuda/kernels/pointwise_body.cuh"

#define SHORTCUT(condition, value)
#define INPUT(i) input##i
#define NUMBER(i) number##i

template <class T> INLINE T slot_as(const FusedArguments &a, int slot) {
    T value;
    memcpy(&value, &a.slots[slot], sizeof value);
    return value;
}

// The ways to fold. An extreme is NaN if any value is.
struct Sum {
    template <class T> static T start() { return 0; }
    template <class T> T operator()(T x, T y) const { return x + y; }
};

template <bool LARGEST> struct Extreme {
    template <class T> static T start() {
        if constexpr (is_floating_type<T>)
            return LARGEST ? -(T)INFINITY : (T)INFINITY;
        else
            return LARGEST ? -0x7FFFFFFFFFFFFFFF - 1 : 0x7FFFFFFFFFFFFFFF;
    }
    template <class T> T operator()(T x, T y) const {
        return x != x || (LARGEST ? x > y : x < y) ? x : y;
    }
};

typedef Extreme<true> Largest;
typedef Extreme<false> Smallest;
