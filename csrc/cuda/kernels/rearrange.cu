// Kernels that only move items of N0 bytes.
#include "cuda/kernels/rearrange.h"

#define MOST_THREADS REARRANGE_THREADS
#include "cuda/kernels/prelude.cuh"

typedef Pack<uint8_t, N0> Item;

// Takes the remainder off `*rest`. Dividing 64 bits is several times slower.
INLINE int64_t split_off(int64_t *rest, int64_t size) {
    int64_t whole = *rest;
    *rest = (whole | size) >> 32 ? whole / size : (uint32_t)whole / (uint32_t)size;
    return whole - *rest * size;
}

GLOBAL(cat, CatArguments) {
    const auto &part = a.parts[blockIdx.y];
    FOR_EACH_ITEM (i, part.numel) {
        uint32_t row = divide((uint32_t)i, part.length);
        ((Item *)part.out)[row * a.row_length + (i - row * part.length.divisor)] =
            ((const Item *)part.in)[i];
    }
}

GLOBAL(pad, PadArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        int64_t rest = i, offset = 0, stride = 1, from = 0;
        for (int d = 0; d < a.ndim && from >= 0; stride *= a.dims[d++].in) {
            from = source_index(split_off(&rest, a.dims[d].out) - a.dims[d].before, a.dims[d].in,
                                a.mode);
            offset += from * stride;
        }
        Item item;
        memcpy(&item, &a.value, sizeof item);
        ((Item *)a.out)[i] = from < 0 ? item : ((const Item *)a.in)[offset];
    }
}

GLOBAL(triangle, TriangleArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        int64_t rest = i, column = split_off(&rest, a.columns),
                above = column - split_off(&rest, a.rows);
        bool kept = a.upper ? above >= a.diagonal : above <= a.diagonal;
        ((Item *)a.out)[i] = kept ? ((const Item *)a.in)[i] : Item{};
    }
}
