// The inner loops of reductions.
#include "generated/cpu/vector/fold.h"

#include <math.h>

#include "core/small_floats.h"
#include "cpu/fold.h"
#include "cpu/vector/fold_line.h"

enum { SEARCH_BLOCK = 256 };

#define IS_EXTREME(kind) ((kind) == REDUCE_MAX || (kind) == REDUCE_MIN)
#define IS_NAN(a) ((a) != (a))
#define BEYOND(a, b) (kind == REDUCE_MAX ? (a) > (b) : (a) < (b))
#define BEATS(a, b) (BEYOND(a, b) | (IS_NAN(a) & !IS_NAN(b)))
#define FURTHER(a, b) (BEYOND(a, b) ? (a) : (b))
#define COMBINE(a, b)                                                                              \
    (IS_EXTREME(kind)         ? ((BEYOND(a, b) | IS_NAN(a)) ? (a) : (b))                           \
     : kind == REDUCE_XOR     ? (int64_t)(a) ^ (int64_t)(b)                                        \
     : kind == REDUCE_PRODUCT ? (a) * (b)                                                          \
                              : (a) + (b))

#define LOOP_OF(name) PASTE(name##_, element)

// Bias gradients under autocast are sums of bfloat16, which is worth reading without a buffer.
typedef uint16_t bfloat16;
#define element bfloat16
#define real float
#define total double
#include "cpu/vector/fold_loops.h"
#define element float
#define real float
#define total double
#include "cpu/vector/fold_loops.h"
#define element double
#define real double
#define total double
#include "cpu/vector/fold_loops.h"
#define element int64_t
#define real int64_t
#define total int64_t
#include "cpu/vector/fold_loops.h"
#define element uint8_t
#define real uint8_t
#define total int64_t
#include "cpu/vector/fold_loops.h"

// One function per loop, since each wants all the registers.
#define LOOP(name, type, kind)                                                                     \
    static void name##_##type##_##kind(const Fold *fold) { name##_##type(REDUCE_##kind, fold); }
#define ORDERED_LOOPS(type)                                                                        \
    LOOP(fold, type, SUM)                                                                          \
    LOOP(fold, type, PRODUCT)                                                                      \
    LOOP(fold, type, MAX)                                                                          \
    LOOP(fold, type, MIN)                                                                          \
    LOOP(place, type, MAX)                                                                         \
    LOOP(place, type, MIN)
#define ORDERED_ENTRIES(type)                                                                      \
    [REDUCE_SUM] = {fold_##type##_SUM}, [REDUCE_PRODUCT] = {fold_##type##_PRODUCT},                \
    [REDUCE_MAX] = {fold_##type##_MAX, place_##type##_MAX},                                        \
    [REDUCE_MIN] = {fold_##type##_MIN, place_##type##_MIN}

ORDERED_LOOPS(float)
ORDERED_LOOPS(double)
ORDERED_LOOPS(int64_t)
LOOP(fold, float, SQUARES)
LOOP(fold, double, SQUARES)
LOOP(fold, float, NANSUM)
LOOP(fold, double, NANSUM)
LOOP(fold, int64_t, XOR)
LOOP(fold, bfloat16, SUM)
LOOP(fold, bfloat16, MAX)
LOOP(fold, bfloat16, MIN)
LOOP(fold, uint8_t, MAX)
LOOP(fold, uint8_t, MIN)

// Adds `length` rows of `outputs` complex numbers as rows of twice as many real ones.
static void sum_complex_rows(DType dtype, const void *values, int64_t step, int64_t outputs,
                             int64_t length, void *totals) {
    (dtype == DTYPE_COMPLEX64 ? fold_float_SUM : fold_double_SUM)(&(Fold){.values = values,
                                                                          .step = 2 * step,
                                                                          .outputs = 2 * outputs,
                                                                          .length = length,
                                                                          .totals = totals});
}

static void fold_complex(const Fold *fold) {
    enum { LANES = 16 };
    double _Complex *totals = fold->totals;
    bool sum = fold->kind == REDUCE_SUM;
    if (sum && !fold->along_lines) {
        sum_complex_rows(fold->dtype, fold->values, fold->step, fold->outputs, fold->length,
                         totals);
        return;
    }
    int64_t rows = sum && fold->length >= 4 * LANES ? fold->length / LANES : 0;
    for (int64_t k = 0; k < fold->outputs; k++) {
        double _Complex total = totals[k];
        if (rows) {
            double _Complex lanes[LANES] = {0};
            sum_complex_rows(fold->dtype,
                             (const char *)fold->values + k * fold->step * dtype_size(fold->dtype),
                             LANES, LANES, rows, lanes);
            for (int l = 0; l < LANES; l++)
                total += lanes[l];
        }
        for (int64_t i = rows * LANES; i < fold->length; i++) {
            int64_t at = fold->along_lines ? k * fold->step + i : i * fold->step + k;
            double _Complex value = fold->dtype == DTYPE_COMPLEX64
                                        ? ((const float _Complex *)fold->values)[at]
                                        : ((const double _Complex *)fold->values)[at];
            total = sum ? total + value : total * value;
        }
        totals[k] = total;
    }
}

ROUTINE(void, fold, const Fold *fold) {
    static void (*const loops[DTYPE_COUNT][REDUCE_KINDS][2])(const Fold *) = {
        [DTYPE_FLOAT32] = {ORDERED_ENTRIES(float), [REDUCE_SQUARES] = {fold_float_SQUARES},
                           [REDUCE_NANSUM] = {fold_float_NANSUM}},
        [DTYPE_FLOAT64] = {ORDERED_ENTRIES(double), [REDUCE_SQUARES] = {fold_double_SQUARES},
                           [REDUCE_NANSUM] = {fold_double_NANSUM}},
        [DTYPE_BFLOAT16] = {[REDUCE_SUM] = {fold_bfloat16_SUM},
                            [REDUCE_MAX] = {fold_bfloat16_MAX},
                            [REDUCE_MIN] = {fold_bfloat16_MIN}},
        [DTYPE_INT64] = {ORDERED_ENTRIES(int64_t), [REDUCE_XOR] = {fold_int64_t_XOR}},
        [DTYPE_BOOL] = {[REDUCE_MAX] = {fold_uint8_t_MAX}, [REDUCE_MIN] = {fold_uint8_t_MIN}},
    };
    if (is_complex(fold->dtype))
        fold_complex(fold);
    else
        loops[fold->dtype][fold->kind][fold->places != NULL](fold);
}
