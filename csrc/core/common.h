// Limits and compiler helpers that every layer uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MAX_DIMS 64 // a set of dimensions fits one DimMask

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

// Runs the statement once for each set bit of `mask`, lowest first, with its position in `i`.
#define FOR_EACH_BIT(i, mask)                                                                      \
    for (uint64_t i##_rest = (mask), i; i##_rest && (i = __builtin_ctzll(i##_rest), true);         \
         i##_rest &= i##_rest - 1)

static inline int64_t min_int(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_int(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }
static inline bool has_bit(uint64_t mask, int64_t bit) { return mask >> bit & 1; }

// A short string returned by value, for error messages.
typedef struct {
    char text[200];
} Text;
