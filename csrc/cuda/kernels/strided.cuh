#pragma once

#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/strided.h"

// For numbers that are not negative.
INLINE int32_t quotient(int32_t n, const Divisor &by) {
    return divide(n, Divider{uint32_t(by.value), by.magic, by.shift});
}

INLINE int64_t quotient(int64_t n, const Divisor &by) { return n / by.value; }

// Divides `n` in place, and returns the remainder.
template <class Index> INLINE Index take_digit(Index &n, const Divisor &base) {
    Index whole = n;
    n = quotient(whole, base);
    return whole - n * Index(base.value);
}

template <class Index>
INLINE Index offset_in(const Strided &strided, Index number, int operand = 0) {
    if (strided.ndim == 1)
        return number * Index(strided.dims[0].strides[operand]);
    Index offset = 0;
#pragma unroll 1
    for (int d = 0; d < strided.ndim - 1; d++)
        offset +=
            take_digit(number, strided.dims[d].size) * Index(strided.dims[d].strides[operand]);
    return offset + number * Index(strided.dims[strided.ndim - 1].strides[operand]);
}
