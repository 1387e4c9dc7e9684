// A mean and a variance from one pass over the data.
#pragma once

#include "cuda/kernels/prelude.cuh"

template <class Real> INLINE Real finite_or_zero(Real x) { return x - x == 0 ? x : 0; }

// A thread sums about a point among its own values, which keeps the sums small however far the data is
// from zero. Threads then move their sums to a common centre, and add them.
template <class Real> struct Moments {
    Real origin = 0, sum = 0, squares = 0;

    void start_at(Real first) { origin = finite_or_zero(first); }

    void add(Real x) {
        sum += x - origin;
        squares += (x - origin) * (x - origin);
    }

    // Moves the origin to the mean so far, since the first value may have been an outlier.
    void recenter(Real count) {
        Real mean = finite_or_zero(origin + sum * (1 / count));
        squares = squares_about(mean, count);
        sum = sum_about(mean, count);
        origin = mean;
    }

    template <class T> T sum_about(T center, T count) const {
        return sum + count * (origin - center);
    }

    template <class T> T squares_about(T center, T count) const {
        T gap = origin - center;
        return count == 0 ? 0 : squares + gap * (2 * T(sum) + count * gap);
    }
};
