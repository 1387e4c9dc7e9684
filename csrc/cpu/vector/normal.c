// Normal samples in bulk: Box-Muller on groups of 16, where element j pairs with element j + 8.
#include "generated/cpu/vector/normal.h"

#include "cpu/twister.h"
#include "math/scalar/real.h"

enum { GROUP = 16, HALF = GROUP / 2, GROUPS_AT_ONCE = 32 };

// The float functions use the polynomials of the Cephes library, in the order of operations that
// reproduces PyTorch's samples. The narrow domains also make them cheaper than mt_log and mt_sin.

// For x in (0, 1].
INLINE float log_of_unit(float x) {
    uint32_t bits = float_to_bits(x);
    float fraction = bits_to_float((bits & 0x007FFFFF) | 0x3F000000);
    bool doubled = fraction < 0.707106781f;
    float exponent = (float)((int32_t)(bits >> 23) - 126) - (doubled ? 1.0f : 0.0f);
    float t = fraction - 1.0f + (doubled ? fraction : 0.0f), square = t * t;
    float p = mt_fma(7.0376836292e-2f, t, -1.1514610310e-1f);
    p = mt_fma(p, t, 1.1676998740e-1f);
    p = mt_fma(p, t, -1.2420140846e-1f);
    p = mt_fma(p, t, 1.4249322787e-1f);
    p = mt_fma(p, t, -1.6668057665e-1f);
    p = mt_fma(p, t, 2.0000714765e-1f);
    p = mt_fma(p, t, -2.4999993993e-1f);
    p = mt_fma(p, t, 3.3333331174e-1f);
    p = mt_fma(p * t, square, exponent * -2.12194440e-4f);
    return mt_fma(exponent, 0.693359375f, t + mt_fma(square, -0.5f, p));
}

// For an angle in [0, 2 pi].
INLINE void sine_and_cosine(float angle, float *sine, float *cosine) {
    int32_t eighths = ((int32_t)(angle * 1.27323954473516f) + 1) & ~1;
    float turns = (float)eighths, t = mt_fma(turns, -0.78515625f, angle);
    t = mt_fma(turns, -3.77489497744594108e-8f, mt_fma(turns, -2.4187564849853515625e-4f, t));
    float square = t * t;
    float even = mt_fma(2.443315711809948e-5f, square, -1.388731625493765e-3f);
    even = mt_fma(even, square, 4.166664568298827e-2f) * square;
    even = mt_fma(even, square, square * -0.5f) + 1.0f;
    float odd = mt_fma(-1.9515295891e-4f, square, 8.3321608736e-3f);
    odd = mt_fma(mt_fma(odd, square, -1.6666654611e-1f) * square, t, t);
    *sine = bits_to_float(float_to_bits(eighths & 2 ? even : odd) ^ (uint32_t)(eighths & 4) << 29);
    *cosine = bits_to_float(float_to_bits(eighths & 2 ? odd : even) ^ (uint32_t)((eighths + 2) & 4)
                                                                          << 29);
}

// `data` holds the stream's words, and each is replaced by a sample.
typedef struct {
    void *data;
    double mean, std;
} Groups;

// Short loops over a buffer overlap better in the processor than one long chain per group would.
static Status transform_floats(const void *context, int64_t begin, int64_t end) {
    const Groups *groups = context;
    float mean = (float)groups->mean, std = (float)groups->std;
    for (; begin < end; begin += GROUPS_AT_ONCE) {
        int64_t count = min_int(GROUPS_AT_ONCE, end - begin);
        float *data = (float *)groups->data + begin * GROUP;
        float first[GROUPS_AT_ONCE * HALF], second[GROUPS_AT_ONCE * HALF];
        for (int64_t i = 0; i < count * GROUP; i++)
            data[i] = unit_float(float_to_bits(data[i]));
        for (int64_t g = 0; g < count; g++) {
            memcpy(first + g * HALF, data + g * GROUP, HALF * sizeof(float));
            memcpy(second + g * HALF, data + g * GROUP + HALF, HALF * sizeof(float));
        }
        for (int64_t i = 0; i < count * HALF; i++)
            first[i] = mt_sqrt(-2.0f * log_of_unit(1.0f - first[i]));
        for (int64_t i = 0; i < count * HALF; i++) {
            float radius = first[i], sine, cosine;
            sine_and_cosine((float)(2 * M_PI) * second[i], &sine, &cosine);
            first[i] = mt_fma(radius * cosine, std, mean);
            second[i] = mt_fma(radius * sine, std, mean);
        }
        for (int64_t g = 0; g < count; g++) {
            memcpy(data + g * GROUP, first + g * HALF, HALF * sizeof(float));
            memcpy(data + g * GROUP + HALF, second + g * HALF, HALF * sizeof(float));
        }
    }
    return STATUS_OK;
}

static Status transform_doubles(const void *context, int64_t begin, int64_t end) {
    const Groups *groups = context;
    for (int64_t g = begin; g < end; g++) {
        double *data = (double *)groups->data + g * GROUP, units[GROUP];
        for (int j = 0; j < GROUP; j++)
            units[j] = unit_double((const uint32_t *)(data + j));
        for (int j = 0; j < HALF; j++) {
            double radius = sqrt(-2 * log(1 - units[j])), angle = 2 * M_PI * units[j + HALF];
            data[j] = mt_fma(radius * cos(angle), groups->std, groups->mean);
            data[j + HALF] = mt_fma(radius * sin(angle), groups->std, groups->mean);
        }
    }
    return STATUS_OK;
}

// Fills the whole groups among `count` floats or doubles. The words of the rest are used up.
static Status fill_groups(Groups groups, DType dtype, int64_t count, RandomState *state) {
    bool wide = dtype == DTYPE_FLOAT64;
    take_words(state, groups.data, count << wide);
    return parallel_for(count / GROUP, grain_for(wide ? 16 * GROUP : 2 * GROUP),
                        wide ? transform_doubles : transform_floats, &groups);
}

// Fills at least 16 contiguous elements. A ragged end is a fresh group that overlaps the last one.
ROUTINE(Status, normal_in_groups, void *data, DType dtype, int64_t count, double mean, double std,
        RandomState *state) {
    DType computed = arithmetic_dtype(dtype);
    SCRATCH float *widened = computed == dtype ? NULL : TRY_SCRATCH(count, sizeof(float));
    char *samples = widened ? (char *)widened : data;
    TRY_STATUS(fill_groups((Groups){samples, mean, std}, computed,
                           widened ? count - count % GROUP : count, state));
    char *last = samples + (count - GROUP) * dtype_size(computed);
    if (count % GROUP)
        TRY_STATUS(fill_groups((Groups){last, mean, std}, computed, GROUP, state));
    if (widened)
        cpu_cast(data, dtype, widened, computed, count);
    return STATUS_OK;
}
