// Reducing a line of values in independent lanes, which the compiler keeps in vector registers.
// The number of lanes is fixed, so every instruction set combines the values in the same order.
#pragma once

#include "cpu/kernel.h"

#define PLUS(a, b) ((a) + (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

// Combines `term`, an expression in `i`, over begin <= i < end.
#define FOLD_LINE(type, combine, identity, i, begin, end, term)                                    \
    ({                                                                                             \
        type folded_ = (identity), few_[8], many_[32];                                             \
        int64_t at_ = (begin), end_ = (end);                                                       \
        if (end_ - at_ >= 8) {                                                                     \
            if (end_ - at_ >= 32) {                                                                \
                START_LANES(type, combine, many_, i, term);                                        \
                FOLD_STEPS(type, combine, many_, i, term);                                         \
                EACH_LANE(16, many_[lane_] = combine(many_[lane_], many_[lane_ + 16]));            \
                EACH_LANE(8, few_[lane_] = combine(many_[lane_], many_[lane_ + 8]));               \
            } else {                                                                               \
                START_LANES(type, combine, few_, i, term);                                         \
            }                                                                                      \
            FOLD_STEPS(type, combine, few_, i, term);                                              \
            EACH_LANE(4, few_[lane_] = combine(few_[lane_], few_[lane_ + 4]));                     \
            type even_ = combine(few_[0], few_[2]), odd_ = combine(few_[1], few_[3]);              \
            folded_ = combine(even_, odd_);                                                        \
        }                                                                                          \
        for (int64_t i = at_; i < end_; i++) {                                                     \
            type term_ = (term);                                                                   \
            folded_ = combine(folded_, term_);                                                     \
            __asm__(""); /* too few are left to be worth vectorising */                            \
        }                                                                                          \
        folded_;                                                                                   \
    })

#define EACH_LANE(count, ...)                                                                      \
    SIMD for (int64_t lane_ = 0; lane_ < (count); lane_++) { __VA_ARGS__; }

// A plain copy would become a memcpy in halves, and the first whole load would then stall.
#define START_LANES(type, combine, lanes, i, term)                                                 \
    EACH_LANE(COUNT_OF(lanes), int64_t i = at_ + lane_; type term_ = (term);                       \
              (lanes)[lane_] = combine(folded_, term_));                                           \
    at_ += COUNT_OF(lanes)

#define FOLD_STEPS(type, combine, lanes, i, term)                                                  \
    for (; at_ + COUNT_OF(lanes) <= end_; at_ += COUNT_OF(lanes))                                  \
    EACH_LANE(COUNT_OF(lanes), int64_t i = at_ + lane_; type term_ = (term);                       \
              (lanes)[lane_] = combine((lanes)[lane_], term_))

// Lanes add this many terms in all before their sum moves to a double, which bounds the error.
enum { SUM_BLOCK = 2048 };

// The sum of `term` over 0 <= i < length, as a double.
#define SUM_LINE(type, i, length, term)                                                            \
    ({                                                                                             \
        double sum_ = 0;                                                                           \
        for (int64_t block_ = 0; block_ < (length); block_ += SUM_BLOCK)                           \
            sum_ +=                                                                                \
                FOLD_LINE(type, PLUS, 0, i, block_, min_int(block_ + SUM_BLOCK, length), term);    \
        sum_;                                                                                      \
    })

// A header of loops is included once per type, with `real` defined. This names its functions.
#define TYPED(name) PASTE(name##_, real)
