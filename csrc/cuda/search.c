// Binary search in sorted rows.
#include "generated/cuda/search.h"

#include "cuda/kernels/search.h"

enum { THREADS = 256 };

KERNEL(search_sorted, Out out, In sorted, In values, bool right) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t rows = product(sorted->sizes, 0, sorted->ndim - 1);
    SearchArguments a = {
        out->data,         sorted->data, values->data, out->numel, sorted->sizes[sorted->ndim - 1],
        out->numel / rows, right};
    return cuda_launch(&(Program){"search", "search_sorted", .types = {sorted->dtype}},
                       grid_for(out->numel, THREADS), THREADS, &a);
}
