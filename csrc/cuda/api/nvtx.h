// The part of NVTX that we use, under NVIDIA's names.
// header: nvtx3/nvToolsExt.h
// library: libnvtx3interop.so.1
#pragma once

#include <stdint.h>

typedef uint64_t nvtxRangeId_t;

// clang-format off
#define NVTX_FUNCTIONS(X)                                                                          \
    X(void, nvtxMarkA, const char *)                                                               \
    X(int, nvtxRangePushA, const char *)                                                           \
    X(int, nvtxRangePop, void)                                                                     \
    X(nvtxRangeId_t, nvtxRangeStartA, const char *)                                                \
    X(void, nvtxRangeEnd, nvtxRangeId_t)
// clang-format on
