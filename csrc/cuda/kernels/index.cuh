// What the kernels that read and write through indices share.
#pragma once

#include "cuda/kernels/index.h"

#define MOST_THREADS INDEX_THREADS
#include "cuda/kernels/prelude.cuh"

// Finds this thread's element of each operand. Returns false if it has none.
template <int N> INLINE bool locate_own(const Walk &walk, char *(&data)[N]) {
    uint32_t item = blockIdx.x * INDEX_THREADS + threadIdx.x;
    if (item < walk.numel)
        locate(walk, item, data);
    return item < walk.numel;
}

// How far the index leads into the table, or -1 after reporting a fault.
INLINE int64_t checked_offset(const IndexArguments &a, const char *index) {
    uint64_t at = resolve_index(index, a.dim);
    if (at < (uint64_t)a.dim.size)
        return (int64_t)at * a.dim.stride;
    report_fault(a.fault_slot, a.fault_code, *(const int64_t *)index, a.dim.dim, a.dim.size);
    return -1;
}
