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
