// The part of NVRTC's interface that we use, under NVIDIA's names.
// header: nvrtc.h
// library: libnvrtc.so.13
#pragma once

#include <stddef.h>

typedef struct _nvrtcProgram *nvrtcProgram;

typedef enum {
    NVRTC_SUCCESS = 0,
} nvrtcResult;

// clang-format off
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcResult, nvrtcVersion, int *, int *)                                                     \
    X(const char *, nvrtcGetErrorString, nvrtcResult)                                              \
    X(nvrtcResult, nvrtcCreateProgram, nvrtcProgram *, const char *, const char *, int,            \
      const char *const *, const char *const *)                                                    \
    X(nvrtcResult, nvrtcCompileProgram, nvrtcProgram, int, const char *const *)                    \
    X(nvrtcResult, nvrtcGetProgramLogSize, nvrtcProgram, size_t *)                                 \
    X(nvrtcResult, nvrtcGetProgramLog, nvrtcProgram, char *)                                       \
    X(nvrtcResult, nvrtcGetCUBINSize, nvrtcProgram, size_t *)                                      \
    X(nvrtcResult, nvrtcGetCUBIN, nvrtcProgram, char *)                                            \
    X(nvrtcResult, nvrtcDestroyProgram, nvrtcProgram *)
// clang-format on
