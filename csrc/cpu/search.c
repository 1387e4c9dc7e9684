// Binary search in sorted rows.
#include "generated/cpu/search.h"

#include <math.h>

typedef struct {
    Out out;
    In sorted, values;
    int64_t length, per_row;
    bool right;
} Job;

// NaN is the largest value, as in sorting.
INLINE bool is_less(DType dtype, const void *a, int64_t i, const void *b, int64_t j) {
    if (dtype == DTYPE_INT64)
        return ((const int64_t *)a)[i] < ((const int64_t *)b)[j];
    double x = dtype == DTYPE_FLOAT32 ? ((const float *)a)[i] : ((const double *)a)[i];
    double y = dtype == DTYPE_FLOAT32 ? ((const float *)b)[j] : ((const double *)b)[j];
    return !(x >= y) & !isnan(x);
}

// The halving has no branch on the values, which could not be predicted.
INLINE void search_as(DType dtype, const Job *job, int64_t begin, int64_t end) {
    const void *sorted = job->sorted->data, *values = job->values->data;
    for (int64_t i = begin; i < end; i++) {
        int64_t start = i / job->per_row * job->length, at = start;
        for (int64_t left = job->length; left > 0; left /= 2) {
            int64_t middle = at + left / 2;
            bool before = job->right ? !is_less(dtype, values, i, sorted, middle)
                                     : is_less(dtype, sorted, middle, values, i);
            at += -(int64_t)before & (left - left / 2);
        }
        ((int64_t *)job->out->data)[i] = at - start;
    }
}

static Status search_values(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    switch (job->sorted->dtype) {
    case DTYPE_INT64: search_as(DTYPE_INT64, job, begin, end); break;
    case DTYPE_FLOAT32: search_as(DTYPE_FLOAT32, job, begin, end); break;
    default: search_as(DTYPE_FLOAT64, job, begin, end);
    }
    return STATUS_OK;
}

// For each of `values`, how many elements of its row of `sorted` come before it, or with `right` do
// not come after it. The rows share the values evenly. All are contiguous; `out` is int64, and the
// others are both int64, float32 or float64.
KERNEL(search_sorted, Out out, In sorted, In values, bool right) {
    if (out->numel == 0)
        return STATUS_OK;
    int64_t rows = product(sorted->sizes, 0, sorted->ndim - 1);
    Job job = {out, sorted, values, sorted->sizes[sorted->ndim - 1], out->numel / rows, right};
    return parallel_for(out->numel, grain_for(16), search_values, &job);
}
