// Binary search, with a thread to a value.
#include "cuda/kernels/search.h"

#include "cuda/kernels/order.cuh"

GLOBAL(search_sorted, SearchArguments) {
    FOR_EACH_ITEM (i, a.count) {
        const T0 *row = static_cast<const T0 *>(a.sorted) + i / a.per_row * a.length;
        auto sought = sort_key(static_cast<const T0 *>(a.values)[i]);
        int64_t at = 0;
        for (int64_t left = a.length; left > 0; left /= 2) {
            auto key = sort_key(row[at + left / 2]);
            if (a.right ? key <= sought : key < sought)
                at += left - left / 2;
        }
        a.out[i] = at;
    }
}
