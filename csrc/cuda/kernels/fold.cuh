// What reductions and scans carry from one value to the next, for each ReduceKind.
#pragma once

#include "core/params/reduce.h"
#include "cuda/kernels/prelude.cuh"

// Integers are carried as int64, and wrap.
template <int KIND, class T> struct Fold {
    static T identity() {
        if constexpr (KIND != REDUCE_MAX && KIND != REDUCE_MIN)
            return convert<T>(KIND == REDUCE_PRODUCT ? 1.0f : 0.0f);
        else if constexpr (is_same<T, bool>)
            return KIND == REDUCE_MIN;
        else if constexpr (is_same<T, int64_t>)
            return KIND == REDUCE_MAX ? INT64_MIN : INT64_MAX;
        else
            return KIND == REDUCE_MAX ? -INFINITY : INFINITY;
    }

    // NaN beats every number.
    static bool beats(T a, T b) {
        return (KIND == REDUCE_MAX ? a > b : a < b) || (a != a && b == b);
    }

    T operator()(T a, T b) const {
        if constexpr (KIND == REDUCE_MAX || KIND == REDUCE_MIN)
            return beats(b, a) ? b : a;
        else if constexpr (KIND == REDUCE_XOR)
            return a ^ b;
        else if constexpr (is_same<T, int64_t>)
            return KIND == REDUCE_PRODUCT ? uint64_t(a) * uint64_t(b) : uint64_t(a) + uint64_t(b);
        else
            return KIND == REDUCE_PRODUCT ? a * b : a + b;
    }
};

enum Tie { NO_PLACE, FIRST_PLACE, LAST_PLACE }; // which of equal extremes counts

// An extreme and its place.
template <int KIND, class T, class Index, Tie PLACE> struct PlacedFold {
    using Values = Fold<KIND, T>;

    struct Total {
        T value;
        Index place;
    };

    static Total identity() {
        return {Values::identity(), Index(PLACE == LAST_PLACE  ? -1
                                          : sizeof(Index) == 4 ? INT32_MAX
                                                               : INT64_MAX)};
    }

    Total operator()(Total a, Total b) const {
        bool preferred = PLACE == LAST_PLACE ? b.place > a.place : b.place < a.place;
        return (preferred ? !Values::beats(a.value, b.value) : Values::beats(b.value, a.value)) ? b
                                                                                                : a;
    }
};

// A fold that ignores places, with the interface of one that keeps them.
template <int KIND, class T, class Index> struct PlacedFold<KIND, T, Index, NO_PLACE> {
    struct Total {
        T value;
        Total() = default;
        Total(T value, Index) : value(value) {}
    };

    static Total identity() { return {Fold<KIND, T>::identity(), 0}; }
    Total operator()(Total a, Total b) const { return {Fold<KIND, T>()(a.value, b.value), 0}; }
};
