// What the host side of every CUDA kernel includes.
//
// KERNEL(name, parameters) is the twin of the CPU's kernel of that name, whose comment is the
// contract of both. It runs with the GIL and with its arrays' device entered, and only queues work.
#pragma once

#include "core/plan.h"
#include "core/scalar.h"
#include "cuda/context.h"
#include "cuda/faults.h"
#include "cuda/launch.h"
#include "cuda/memory.h"

#define KERNEL(name, ...) Status cuda_##name(__VA_ARGS__)

// A kernel that takes CPU numbers as they are (`on_host`). Any other gets a copy on the device.
#define HOST_AWARE_KERNEL KERNEL

// A function for other CUDA code only: it gets `cuda_name`, but no launcher.
#define ROUTINE(type, name, ...) type cuda_##name(__VA_ARGS__)

static inline Status unsupported_dtype(DType dtype) {
    return kernel_error(STATUS_NOT_IMPLEMENTED, "not implemented for '%s'",
                        dtype_info[dtype].legacy_name);
}

// Kernels that only move elements serve every dtype of one size with the same build.
static inline DType dtype_for_moving(DType dtype) {
    switch (dtype_size(dtype)) {
    case 1: return DTYPE_UINT8;
    case 2: return DTYPE_INT16;
    case 4: return dtype == DTYPE_COMPLEX32 ? dtype : DTYPE_INT32;
    case 8: return dtype == DTYPE_COMPLEX64 ? dtype : DTYPE_INT64; // its alignment may be 4
    default: return DTYPE_COMPLEX128;
    }
}
