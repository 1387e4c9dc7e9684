#include "mpi/reductions.h"

#include "core/small_floats.h"

#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
// Which zero wins must not depend on the order either.
#define MIN(a, b) ((a) < (b) || (a) != (a) ? (a) : (a) == (b) && (a) == 0 ? -(-(a) - (b)) : (b))
#define MAX(a, b) ((a) > (b) || (a) != (a) ? (a) : (a) == (b) && (a) == 0 ? (a) + (b) : (b))

#define EXTREMES(X, ...) X(MIN, __VA_ARGS__) X(MAX, __VA_ARGS__)
#define ALL(X, ...) X(SUM, __VA_ARGS__) X(PRODUCT, __VA_ARGS__) EXTREMES(X, __VA_ARGS__)
#define REDUCTIONS(X)                                                                              \
    ALL(X, float16, uint16_t, float16_to_float, float_to_float16)                                  \
    ALL(X, bfloat16, uint16_t, bfloat16_to_float, float_to_bfloat16)                               \
    EXTREMES(X, float32, float, +, +)                                                              \
    EXTREMES(X, float64, double, +, +)

#define DEFINE(op, dtype, type, widen, narrow)                                                     \
    static void op##_##dtype(const void *theirs, void *ours, const int *count,                     \
                             const void *datatype UNUSED) {                                        \
        for (int i = 0, n = *count; i < n; i++) {                                                  \
            __auto_type a = widen(((const type *)theirs)[i]);                                      \
            __auto_type b = widen(((type *)ours)[i]);                                              \
            ((type *)ours)[i] = narrow(op(a, b));                                                  \
        }                                                                                          \
    }
REDUCTIONS(DEFINE)

#define ROW(op, dtype, ...) {#op "_" #dtype, op##_##dtype},

Reduction *find_reduction(const char *name) {
    static const struct {
        const char *name;
        Reduction *function;
    } table[] = {REDUCTIONS(ROW)};
    for (int i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].name, name) == 0)
            return table[i].function;
    return NULL;
}
