// Reading through indices, N0 bytes at a time.
#include "cuda/kernels/index.cuh"

typedef Pack<uint8_t, N0> Item;

GLOBAL(index_read, IndexArguments) {
    char *data[3]; // out, table, index
    if (!locate_own(a.walk, data))
        return;
    int64_t offset = checked_offset(a, data[2]);
    *(Item *)data[0] = offset < 0 ? Item{} : *(const Item *)(data[1] + offset);
}

// A sum that has met a bad index stays negative, so that nothing is read or written through it.
GLOBAL(add_offsets, IndexArguments) {
    char *data[2];
    if (!locate_own(a.walk, data))
        return;
    int64_t offset = checked_offset(a, data[1]), *sum = (int64_t *)data[0];
    *sum = offset < 0 || *sum < 0 ? -1 : *sum + offset;
}
