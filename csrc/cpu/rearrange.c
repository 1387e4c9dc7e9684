// Copies that reverse or blank parts of an array.
#include "generated/cpu/rearrange.h"

#include "core/regions.h"

// Copies `in` with the dimensions in `dims` reversed.
KERNEL(flip, Out out, In in, uint64_t dims) {
    if (out->numel == 0)
        return STATUS_OK;
    Array mirror;
    mirror_array(&mirror, in, dims);
    return cpu_copy(out, &mirror);
}

typedef struct {
    char *out;
    const char *in;
    int64_t rows, columns, item_size, diagonal;
    bool upper;
} Triangle;

static Status triangle_rows(const void *context, int64_t begin, int64_t end) {
    const Triangle *t = context;
    int64_t width = t->columns * t->item_size;
    for (int64_t i = begin; i < end; i++) {
        int64_t column = i % t->rows + t->diagonal + !t->upper;
        int64_t cut = min_int(max_int(column, 0), t->columns) * t->item_size;
        int64_t kept = t->upper ? cut : 0, length = t->upper ? width - cut : cut;
        memcpy(t->out + i * width + kept, t->in + i * width + kept, length);
        memset(t->out + i * width + (t->upper ? 0 : cut), 0, width - length);
    }
    return STATUS_OK;
}

// Copies each matrix on and above `diagonal`, or on and below it, with zeros elsewhere. Both arrays
// are contiguous.
KERNEL(triangle, Out out, In in, int64_t diagonal, bool upper) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t rows = out->sizes[out->ndim - 2], columns = out->sizes[out->ndim - 1];
    diagonal = min_int(max_int(diagonal, -rows), columns);
    Triangle triangle = {out->data, in->data, rows, columns, dtype_size(out->dtype),
                         diagonal,  upper};
    return parallel_for(out->numel / columns, grain_for(columns / 2), triangle_rows, &triangle);
}
