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

// The halving has no branch on the values, which could not be predicted. Each step waits for the
// one before, so a batch of searches takes its steps together.
INLINE void search_with(DType dtype, bool right, const Job *job, int64_t begin, int64_t end) {
    enum { BATCH = 64 };
    const void *sorted = job->sorted->data, *values = job->values->data;
    int64_t row = begin / job->per_row, column = begin % job->per_row, length = job->length;
    for (int64_t first = begin; first < end; first += BATCH) {
        int64_t count = min_int(BATCH, end - first), starts[BATCH], at[BATCH];
        for (int64_t k = 0; k < count; k++) {
            at[k] = starts[k] = row * length;
            if (++column == job->per_row)
                column = 0, row++;
        }
        for (int64_t left = length; left > 0; left /= 2) {
            for (int64_t k = 0; k < count; k++) {
                int64_t middle = at[k] + left / 2;
                int64_t before = right ? !is_less(dtype, values, first + k, sorted, middle)
                                       : is_less(dtype, sorted, middle, values, first + k);
                __asm__("" : "+r"(before)); // or the compiler makes a branch of it
                at[k] += before * (left - left / 2);
            }
        }
        for (int64_t k = 0; k < count; k++)
            ((int64_t *)job->out->data)[first + k] = at[k] - starts[k];
    }
}

INLINE void search_as(DType dtype, const Job *job, int64_t begin, int64_t end) {
    if (job->right)
        search_with(dtype, true, job, begin, end);
    else
        search_with(dtype, false, job, begin, end);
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
