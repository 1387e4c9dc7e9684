// Random choices among indices.
#include "generated/cpu/choose.h"

#include "cpu/twister.h"

enum { BLOCK = 512 };

// From this length on, PyTorch shuffles with 64 bits a step, and from the inside out.
#define LONG_PERMUTATION (UINT32_MAX / 20)

static void swap_items(int64_t *items, int64_t i, int64_t j) {
    int64_t item = items[i];
    items[i] = items[j];
    items[j] = item;
}

// `out` is contiguous int64, and gets a random order of 0 .. numel - 1.
EXCLUSIVE_KERNEL(permutation, Out out, RandomState *state) {
    int64_t *items = out->data, count = out->numel;
    bool wide = count >= LONG_PERMUTATION;
    for (int64_t i = 0; i < count; i++)
        items[i] = i;
    for (int64_t begin = 0, steps = count - !wide; begin < steps; begin += BLOCK) {
        uint32_t words[2 * BLOCK];
        int64_t length = min_int(BLOCK, steps - begin);
        take_words(state, words, length << wide);
        for (int64_t k = 0, i = begin; k < length; k++, i++)
            swap_items(items, i,
                       wide ? (int64_t)(wide_bits(words + 2 * k) % (uint64_t)(i + 1))
                            : i + temper(words[k]) % (uint32_t)(count - i));
    }
    return STATUS_OK;
}

// The first position whose share of the sum reaches `target`. The last one always does.
static int64_t first_reaching(const double *totals, int64_t count, double target, bool narrow) {
    int64_t first = 0;
    double sum = totals[count - 1];
    while (count > 1) {
        int64_t half = count / 2;
        double share = totals[first + half - 1] / sum;
        first += (narrow ? (float)share : share) < target ? half : 0;
        count -= half;
    }
    return first;
}

// Each row of `out` gets independent choices among the columns of that row of `weights`. Both are
// contiguous. The weights are float32 or float64, and each row has a positive sum.
EXCLUSIVE_KERNEL(weighted_choices, Out out, In weights, RandomState *state) {
    int64_t columns = weights->sizes[weights->ndim - 1], samples = out->sizes[out->ndim - 1];
    bool narrow = weights->dtype == DTYPE_FLOAT32; // round as float32 arithmetic would
    SCRATCH double *totals = TRY_SCRATCH(columns, sizeof(double));
    for (int64_t row = 0; row < out->numel / samples; row++) {
        const void *line = (char *)weights->data + row * columns * dtype_size(weights->dtype);
        float single = 0;
        double sum = 0;
        for (int64_t i = 0; i < columns; i++)
            totals[i] =
                narrow ? (single += ((const float *)line)[i]) : (sum += ((const double *)line)[i]);
        int64_t *choices = (int64_t *)out->data + row * samples;
        for (int64_t i = 0; i < samples; i++)
            choices[i] = first_reaching(totals, columns, next_double(state), narrow);
    }
    return STATUS_OK;
}
