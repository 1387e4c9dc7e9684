// The logarithm of the sum of three exponentials, without branches.
#pragma once

#include "math/scalar/real.h"

#define DEFINE_LOG_SUM(type)                                                                       \
    INLINE type log_sum_##type(type a, type b, type c) {                                           \
        type top = a > b ? a : b;                                                                  \
        top = top > c ? top : c;                                                                   \
        top = top == -INFINITY ? 0 : top;                                                          \
        return top + mt_log(mt_exp(a - top) + mt_exp(b - top) + mt_exp(c - top));                  \
    }

DEFINE_LOG_SUM(float)
DEFINE_LOG_SUM(double)

#define log_sum(a, b, c) PASTE(log_sum_, real)(a, b, c)
