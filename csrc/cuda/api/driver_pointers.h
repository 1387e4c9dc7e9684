// The driver's query for addresses that other libraries hand us, under NVIDIA's names.
// header: cuda.h
// library: libcuda.so.1
#pragma once

#include "cuda/api/driver.h"

typedef enum {
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
} CUpointer_attribute;

// clang-format off
#define DRIVER_POINTER_FUNCTIONS(X)                                                                \
    X(CUresult, cuPointerGetAttribute, void *, CUpointer_attribute, CUdeviceptr)
// clang-format on
